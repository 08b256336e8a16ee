//! The web app and the catalog that `make build` puts inside the binary. A plain `cargo build` may
//! have neither.

use rust_embed::{EmbeddedFile, RustEmbed};

/// The catalog's name beside `index.html`.
pub const CATALOG_FILE: &str = "pmuscope.catalog";

#[derive(RustEmbed)]
#[folder = "$PMUSCOPE_SITE"]
#[allow_missing = true]
struct Site;

#[derive(RustEmbed)]
#[folder = "$OUT_DIR/brotli"]
#[allow_missing = true]
struct Compressed;

/// A file of the built site, by its path without a leading `/`.
pub fn site_file(path: &str) -> Option<EmbeddedFile> {
    Site::get(path)
}

/// The same file compressed with Brotli, if the build did that. The catalog then unpacks to
/// the same tables without compression of their own.
pub fn compressed_site_file(path: &str) -> Option<EmbeddedFile> {
    Compressed::get(path)
}
