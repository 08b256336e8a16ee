# The toolchain for machines where rustup cannot add the WebAssembly target. scripts/toolchain.sh installs it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.94.0
  - rust-std-wasm32-unknown-unknown=1.94.0
  - rust-std-aarch64-unknown-linux-gnu=1.94.0
  - trunk=0.21.14
