//! Chooses the folder that `assets.rs` embeds: `PMUSCOPE_SITE`, else the workspace's `dist/`. A release build that has
//! neither, as under `cargo install`, builds the web app itself if trunk is at hand.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let path = |name| env::var_os(name).map(PathBuf::from);
    let workspace = path("CARGO_MANIFEST_DIR").and_then(|it| Some(it.parent()?.to_owned())).expect("cargo sets this");
    let is_release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    let mut site = path("PMUSCOPE_SITE").unwrap_or(workspace.join("dist"));
    println!("cargo::rerun-if-env-changed=PMUSCOPE_SITE");
    // A debug build reads the folder when it runs, and cargo takes a missing path for a changed one.
    if is_release && site.exists() {
        println!("cargo::rerun-if-changed={}", site.display());
    } else if is_release && path("PMUSCOPE_SITE").is_none() {
        site = build_site(&workspace, &path("OUT_DIR").expect("cargo sets this"));
    }
    println!("cargo::rustc-env=PMUSCOPE_SITE={}", site.display());
}

fn build_site(workspace: &Path, out: &Path) -> PathBuf {
    let site = out.join("site");
    let mut trunk = Command::new("trunk");
    trunk.args(["build", "--release", "--dist"]).arg(&site).current_dir(workspace).stdout(std::io::stderr());
    // The outer cargo holds the lock of its own target folder, and its flags are for another target.
    trunk.env("CARGO_TARGET_DIR", out.join("wasm")).env_remove("CARGO_ENCODED_RUSTFLAGS");
    match trunk.status() {
        Ok(status) => assert!(status.success(), "the web app did not build. PMUSCOPE_SITE=none builds without it"),
        Err(_) => println!("cargo::warning=trunk is not on the PATH, so this binary will have no web app"),
    }
    site
}
