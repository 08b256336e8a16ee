#!/bin/bash
# Installs Rust with its WebAssembly target, trunk and wasm-bindgen outside the checkout, unless they are there already,
# and prints the folders to put on the PATH. Progress goes to standard error.
set -euo pipefail
cd "$(dirname "$0")/.."
exec 3>&1 1>&2

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pmuscope
pinned() { sed -n "s/^  - $1=//p" environment.yml; }
rust=$(pinned rust)
trunk=$(pinned trunk)
bindgen=$(grep -A1 '^name = "wasm-bindgen"$' Cargo.lock | sed -n 's/^version = "\(.*\)"/\1/p')
conda=$cache/conda-$(cksum <environment.yml | cut -d' ' -f1)
client=$(command -v micromamba || command -v mamba || command -v conda || true)

with_rustup() {
    command -v rustup >/dev/null || return
    if ! rustup target list --installed --toolchain "$rust" 2>/dev/null | grep -q wasm32-unknown-unknown; then
        echo "==> Getting Rust $rust with rustup"
        rustup toolchain install "$rust" --no-self-update --profile minimal --component clippy,rustfmt \
            --target wasm32-unknown-unknown,aarch64-unknown-linux-gnu || return
    fi
    tools=$(dirname "$(rustup which --toolchain "$rust" cargo)")
}

with_conda() {
    [ -n "$client" ] || return
    echo "==> Getting Rust $rust and trunk from conda-forge"
    rm -rf "$conda"
    "$client" env create --yes --quiet --prefix "$conda" --file environment.yml || return
    tools=$conda/bin
}

if ! command -v cc >/dev/null; then
    echo "Rust needs a C compiler to link with. Install gcc or clang."
    exit 1
fi
if [ -x "$conda/bin/trunk" ]; then
    tools=$conda/bin
elif ! with_rustup && ! with_conda; then
    echo "Could not get Rust $rust. Install rustup (https://rustup.rs) or micromamba, and run make again."
    exit 1
fi

# Puts PROGRAM of CRATE at VERSION on the list, building it first if need be.
need() {
    local program=$1 crate=$2 version=$3 folder=$cache/$1-$3
    shift 3
    if [ ! -x "$folder/bin/$program" ]; then
        echo "==> Building $program $version (once; some minutes)"
        # Optimizing these tools would take minutes, and save seconds in each build.
        PATH=$tools:$PATH cargo install "$crate" --version "$version" --bin "$program" --root "$folder" \
            --debug --config profile.dev.debug=false --config profile.dev.debug-assertions=false "$@"
    fi
    tools=$tools:$folder/bin
}

if [ ! -x "$tools/trunk" ]; then
    if [ -n "$client" ] && [ ! -x "$cache/trunk-$trunk/bin/trunk" ]; then
        echo "==> Getting trunk $trunk from conda-forge"
        "$client" create --yes --quiet --prefix "$cache/trunk-$trunk" --channel conda-forge "trunk=$trunk" || true
    fi
    need trunk trunk "$trunk" --locked
fi
need wasm-bindgen wasm-bindgen-cli "$bindgen" --no-default-features
echo "$tools" >&3
