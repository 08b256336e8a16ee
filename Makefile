# `make run` and `make test` do all of their own set-up. docs/building.md explains each target.

BINARY  := target/release/pmuscope
CATALOG := target/pmuscope.catalog
# A kernel tree, tarball or pmu-events folder to take the event data from. Empty means: download it.
EVENTS  ?=
# More flags for `pmuscope serve`.
SERVE   ?=

sources = $(shell find $(1) -type f) Cargo.toml Cargo.lock

.PHONY: run build quick test test-firefox lint compat bench dist clean always
.DELETE_ON_ERROR:

run: build
	@$(BINARY) serve $(SERVE)

build: dist/pmuscope.catalog
	@echo "==> Building the binary"
	@cargo build --release --locked

# A debug binary reads dist/ when it runs. The old date has the next `make build` replace this site.
quick: $(CATALOG)
	@cargo build --locked -p pmuscope-web --bins --target wasm32-unknown-unknown --profile quick
	@trunk build --cargo-profile quick
	@cp $(CATALOG) dist/ && touch -d @0 dist/index.html
	@cargo build --locked

test: build
	@echo "==> Testing"
	@cargo test --workspace --locked --no-fail-fast

# The tests of the pages, in Firefox. `make test` runs them in Chromium.
FIREFOX_TESTS ?= catalog_pages catalog_choices metrics_page recording_page flame_page explorer_page page_manners
test-firefox: build
	@echo "==> Testing in Firefox"
	@PMUSCOPE_BROWSER=firefox cargo test --workspace --locked --no-fail-fast $(FIREFOX_TESTS:%=--test %)

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy -p pmuscope-web -p pmuscope-shared --target wasm32-unknown-unknown --locked -- -D warnings

compat:
	@scripts/compat.sh

BENCHMARKS ?= $(patsubst bench_%,%,$(basename $(notdir $(wildcard tests/examples/bench_*))))
# The large recordings of the reference material, where that is at hand.
ifneq ($(wildcard ../shared/tools/big-recording),)
export BIG_RECORDING ?= $(abspath ../shared/tools/big-recording)
export REPEAT_RECORDING ?= $(abspath ../shared/data/recordings/westmere-gzip.data)
export CHAINS_RECORDING ?= $(abspath ../shared/data/recordings/plain-call-chains.data)
endif
bench: build
	@set -e; for name in $(BENCHMARKS); do cargo run --quiet --release --locked -p pmuscope-tests --example bench_$$name; done

dist: build
	@scripts/dist.sh

clean:
	rm -rf target dist

# trunk would link the page and its worker one after the other, each on one core, so cargo builds both first.
dist/index.html: $(call sources,static web shared/src) Trunk.toml .cargo/config.toml
	@echo "==> Building the web app"
	@cargo build --locked -p pmuscope-web --bins --target wasm32-unknown-unknown --profile wasm
	@trunk build --release

dist/pmuscope.catalog: $(CATALOG) dist/index.html
	@cp $< $@

# The binary builds the catalog that it then embeds, so it is first built without one.
$(CATALOG): target/events-source
	@echo "==> Building the event catalog"
	@PMUSCOPE_SITE=$(abspath target/no-site) cargo build --release --locked
	@$(BINARY) catalog update $(EVENTS) --output $@
	@$(BINARY) catalog inflate --catalog $@ --output $@.inflated

# Changes only when EVENTS does.
target/events-source: always
	@mkdir -p target && echo '$(EVENTS)' | cmp -s - $@ || echo '$(EVENTS)' >$@

ifneq ($(MAKECMDGOALS),clean)
include target/toolchain.mk
endif
target/toolchain.mk: scripts/toolchain.sh environment.yml Cargo.lock
	@mkdir -p target
	@tools=$$(scripts/toolchain.sh) && echo "export PATH := $$tools:\$$(PATH)" >$@
