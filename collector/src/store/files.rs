//! The store's small files, which a crash must leave whole.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use pmuscope_shared::run::api::Entry;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::terminal;

/// Of the directory's layout, and the file that holds it.
const LAYOUT_VERSION: u32 = 1;
const LAYOUT: &str = "version";
const ENTRY_VERSION: u32 = 1;
const ENTRY: &str = "entry.json";

/// Why a run's directory gives no entry.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(
        "its entry has version {0}, and this pmuscope reads version {ENTRY_VERSION}: use a newer pmuscope"
    )]
    Version(u32),
    #[error("its entry is damaged ({0}): uploading its file `data` again mends it")]
    Damaged(#[from] serde_json::Error),
    #[error("its entry can't be read: {0}")]
    Io(#[from] io::Error),
}

/// Refuses a store that a later release has laid out. Gives whether the store says its version.
pub fn check_layout(root: &Path) -> anyhow::Result<bool> {
    let path = root.join(LAYOUT);
    let version = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        read => read.with_context(|| format!("can't read {}", path.display()))?,
    };
    let version: u32 = version
        .trim()
        .parse()
        .with_context(|| format!("{} is not a store's version", path.display()))?;
    ensure!(
        version == LAYOUT_VERSION,
        "the store in {} has version {version}, and this pmuscope reads version {LAYOUT_VERSION}: use a newer pmuscope",
        root.display()
    );
    Ok(true)
}

pub fn write_layout(root: &Path) -> io::Result<()> {
    replace(root, LAYOUT, format!("{LAYOUT_VERSION}\n").as_bytes())
}

/// Every entry of the store at `root`, by id.
pub fn read_entries(root: &Path) -> anyhow::Result<HashMap<String, Entry>> {
    let runs = fs::read_dir(root.join("runs"))
        .with_context(|| format!("can't read the runs in {}", root.display()))?;
    let mut entries = HashMap::new();
    for directory in runs {
        let directory = directory?.path();
        match read_entry(&directory) {
            Ok(entry) => drop(entries.insert(entry.id.clone(), entry)),
            Err(error) => terminal::warn(format_args!(
                "{} is not listed: {error}",
                directory.display()
            )),
        }
    }
    Ok(entries)
}

pub fn read_entry(directory: &Path) -> Result<Entry, Unreadable> {
    /// Read alone first, since another version's fields may be anything.
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let (json, id) = (
        fs::read(directory.join(ENTRY))?,
        directory.file_name().unwrap_or_default().to_string_lossy(),
    );
    match serde_json::from_slice(&json)? {
        Versioned {
            version: ENTRY_VERSION,
        } => Ok(Entry {
            id: id.into(),
            ..serde_json::from_slice(&json)?
        }),
        Versioned { version } => Err(Unreadable::Version(version)),
    }
}

pub fn write_entry(directory: &Path, entry: &Entry) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<'a> {
        version: u32,
        #[serde(flatten)]
        entry: &'a Entry,
    }
    replace(
        directory,
        ENTRY,
        &serde_json::to_vec_pretty(&Versioned {
            version: ENTRY_VERSION,
            entry,
        })?,
    )
}

/// Writes a file that only this user can read, so that a crash leaves the old one or the new one.
pub fn replace(directory: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(directory.join(name))?;
    sync_directory(directory)
}

pub fn sync_directory(directory: &Path) -> io::Result<()> {
    File::open(directory)?.sync_all()
}
