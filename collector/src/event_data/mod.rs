//! Where the kernel's event data comes from, and where the catalog made of it is kept.

mod download;
mod tree;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use download::{KERNEL_REPOSITORY, KERNEL_TAG, download};
use pmuscope_shared::catalog::{Catalog, MAX_BYTES};
use tempfile::NamedTempFile;
pub use tree::EventTree;

use crate::assets;

/// Where `catalog update` leaves the user's catalog.
pub fn user_catalog() -> Result<PathBuf> {
    crate::store::user_file(assets::CATALOG_FILE)
        .context("there is no home folder to keep the catalog in; name a file with --output")
}

/// The file of the catalog to use: `named`, or else the user's last update. `None` means the
/// catalog that is built into the binary.
pub fn catalog_file(named: Option<&Path>) -> Option<PathBuf> {
    named
        .map(PathBuf::from)
        .or_else(|| user_catalog().ok().filter(|path| path.exists()))
}

/// Opens the catalog that [`catalog_file`] chooses.
pub fn open_catalog(named: Option<&Path>) -> Result<Catalog> {
    let Some(path) = catalog_file(named) else {
        let built_in = assets::site_file(assets::CATALOG_FILE).context(
            "this binary was built without a catalog; `pmuscope catalog update` gets one",
        )?;
        return Ok(Catalog::open(built_in.data)?);
    };
    Catalog::open(crate::input::read(&path, MAX_BYTES)?).with_context(|| path.display().to_string())
}

/// Writes a catalog atomically, so that a reader sees either the old one or the new one.
pub fn save_catalog(catalog: &Catalog, path: &Path) -> Result<()> {
    let save = || -> Result<()> {
        let folder = std::path::absolute(path)?
            .parent()
            .context("that is not a file's name")?
            .to_owned();
        std::fs::create_dir_all(&folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(catalog.bytes())?;

        file.as_file()
            .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    save().with_context(|| format!("cannot write {}", path.display()))
}
