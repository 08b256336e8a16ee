#!/bin/bash
# Compiles each release's own collector, pages and fuzz targets against today's pmuscope-shared. They are programs
# that were written against that release, so an error here is a broken promise. It needs the repository's history.
set -euo pipefail
cd "$(dirname "$0")/.."

releases=(91a2585)

for release in "${releases[@]}"; do
    echo "==> Compiling the programs of $release"
    folder=target/compat/$release
    rm -rf "$folder"
    mkdir -p "$folder"
    git archive "$release" Cargo.toml collector web tests fuzz static | tar -x -C "$folder"
    cp -R Cargo.lock shared "$folder"
    CARGO_TARGET_DIR=$PWD/target PMUSCOPE_SITE=none cargo check --manifest-path "$folder/Cargo.toml" --workspace --all-targets
done
