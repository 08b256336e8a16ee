//! Makes the folders that `assets.rs` embeds: the site, and its code compressed with Brotli.
//!
//! The site is `PMUSCOPE_SITE`, else the workspace's `dist/`. A release build that has neither, as
//! under `cargo install`, builds the web app itself if trunk is at hand.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use brotli::enc::BrotliEncoderParams;

const CATALOG: &str = "pmuscope.catalog";

fn main() -> io::Result<()> {
    let path = |name| env::var_os(name).map(PathBuf::from);
    let workspace = path("CARGO_MANIFEST_DIR")
        .and_then(|it| Some(it.parent()?.to_owned()))
        .expect("cargo sets this");
    let out = path("OUT_DIR").expect("cargo sets this");
    let mut site =
        path("PMUSCOPE_SITE").map_or(workspace.join("dist"), |named| workspace.join(named));
    println!("cargo::rerun-if-env-changed=PMUSCOPE_SITE");
    // A debug build reads the site when it runs, and so has no compressed copy, which would grow
    // stale.
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        // cargo takes a missing path for a changed one.
        if site.exists() {
            println!("cargo::rerun-if-changed={}", site.display());
        } else if path("PMUSCOPE_SITE").is_none() {
            site = build_site(&workspace, &out);
        }
        compress(
            &site,
            inflated_catalog(&workspace, &site),
            &out.join("brotli"),
        )?;
    }
    println!("cargo::rustc-env=PMUSCOPE_SITE={}", site.display());
    Ok(())
}

fn build_site(workspace: &Path, out: &Path) -> PathBuf {
    let site = out.join("site");
    let mut trunk = Command::new("trunk");
    trunk
        .args(["build", "--release", "--dist"])
        .arg(&site)
        .current_dir(workspace)
        .stdout(io::stderr());
    // The outer cargo holds the lock of its own target folder, and its flags are for another
    // target.
    trunk
        .env("CARGO_TARGET_DIR", out.join("wasm"))
        .env_remove("CARGO_ENCODED_RUSTFLAGS");
    match trunk.status() {
        Ok(status) => assert!(
            status.success(),
            "the web app did not build. PMUSCOPE_SITE=none builds without it"
        ),
        Err(_) => {
            println!("cargo::warning=trunk is not on the PATH, so this binary will have no web app")
        }
    }
    site
}

/// The site's catalog without its own compression, if `make` has left that. The catalog's blocks
/// are compressed one by one, and Brotli makes the whole a third smaller than they are.
fn inflated_catalog(workspace: &Path, site: &Path) -> Option<PathBuf> {
    let made = workspace.join("target").join(CATALOG);
    let is_the_site_s = fs::read(site.join(CATALOG)).ok()? == fs::read(&made).ok()?;
    Some(made.with_added_extension("inflated")).filter(|it| is_the_site_s && it.exists())
}

/// At its best, Brotli makes the page's module a quarter smaller than gzip does, and takes far too
/// long for a request.
fn compress(site: &Path, catalog: Option<PathBuf>, folder: &Path) -> io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir(folder)?;
    if !site.exists() {
        return Ok(());
    }

    std::thread::scope(|scope| {
        let mut jobs = Vec::new();
        if let Some(catalog) = catalog {
            jobs.push(scope.spawn(move || compress_file(&catalog, &folder.join(CATALOG))));
        }
        for entry in fs::read_dir(site)? {
            let entry = entry?;
            let file = entry.path();
            if file
                .extension()
                .is_some_and(|kind| kind == "wasm" || kind == "js" || kind == "css")
            {
                jobs.push(
                    scope.spawn(move || compress_file(&file, &folder.join(entry.file_name()))),
                );
            }
        }
        jobs.into_iter()
            .try_for_each(|job| job.join().expect("Brotli does not panic"))
    })
}

fn compress_file(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = fs::File::open(from)?;
    let mut to = fs::File::create(to)?;
    brotli::BrotliCompress(&mut from, &mut to, &BrotliEncoderParams::default())?;
    Ok(())
}
