//! Chooses the folder that `assets.rs` embeds: `PMUSCOPE_SITE`, or else the workspace's `dist/`.

use std::env;
use std::path::PathBuf;

fn main() {
    let manifest = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets this"));
    let site = env::var_os("PMUSCOPE_SITE").map_or(manifest.with_file_name("dist"), PathBuf::from);
    println!("cargo::rustc-env=PMUSCOPE_SITE={}", site.display());
    println!("cargo::rerun-if-env-changed=PMUSCOPE_SITE");
    // A debug build reads the folder when it runs, and cargo takes a missing path for a changed one.
    if site.exists() && env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed={}", site.display());
    }
}
