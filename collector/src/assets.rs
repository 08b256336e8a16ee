//! The web app and the catalog that `make build` puts inside the binary. A plain `cargo build` may have neither.

use rust_embed::{EmbeddedFile, RustEmbed};

/// The catalog's name beside `index.html`.
pub const CATALOG_FILE: &str = "pmuscope.catalog";

#[derive(RustEmbed)]
#[folder = "$PMUSCOPE_SITE"]
#[allow_missing = true]
struct Site;

/// A file of the built site, by its path without a leading `/`.
pub fn site_file(path: &str) -> Option<EmbeddedFile> {
    Site::get(path)
}
