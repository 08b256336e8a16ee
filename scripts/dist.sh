#!/bin/bash
# Packs what `make build` left into archives in target/dist. Run it through `make dist`, which sets the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(target/release/pmuscope --version | cut -d' ' -f2)
out=target/dist
rm -rf "$out"
mkdir -p "$out"

# Starts the folder NAME with the licences, and that of the event data.
start() {
    mkdir "$out/$1"
    cp LICENSE-MIT LICENSE-APACHE "$out/$1"
    target/release/pmuscope catalog info --catalog dist/pmuscope.catalog | tail -n +2 >"$out/$1/NOTICE-event-data"
}

pack() {
    tar --create --gzip --owner=0 --group=0 --sort=name --directory "$out" --file "$out/$1.tar.gz" "$1"
    rm -r "${out:?}/$1"
    echo "$out/$1.tar.gz"
}

for machine in ${MACHINES:-x86_64 aarch64}; do
    triple=$machine-unknown-linux-gnu
    compiler=$([ "$machine" = "$(uname -m)" ] && echo cc || echo "$machine-linux-gnu-gcc")
    if ! command -v "$compiler" >/dev/null; then
        echo "The $machine binary needs $compiler. Install it, or leave that machine out with MACHINES=$(uname -m)." >&2
        exit 1
    fi
    echo "==> Building for $machine" >&2
    # With the C library inside it, the binary does not depend on the version of the target's.
    cargo build --release --locked --target "$triple" --config "target.$triple.linker='$compiler'" \
        --config "target.$triple.rustflags=['-C', 'target-feature=+crt-static']"

    name=pmuscope-$version-$machine-linux
    start "$name"
    mkdir "$out/$name"/{completions,man1}
    cp -r "target/$triple/release/pmuscope" README.md docs "$out/$name"
    target/release/pmuscope manual "$out/$name/man1"
    target/release/pmuscope completions bash >"$out/$name/completions/pmuscope.bash"
    target/release/pmuscope completions zsh >"$out/$name/completions/_pmuscope"
    target/release/pmuscope completions fish >"$out/$name/completions/pmuscope.fish"
    pack "$name"
done

start "pmuscope-$version-site"
cp -r dist/. "$out/pmuscope-$version-site"
pack "pmuscope-$version-site"
