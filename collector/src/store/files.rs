//! The store's small files, which a crash must leave whole.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, bail};
use pmuscope_shared::run::api::Entry;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::terminal;

const VERSION: u32 = 1;
const ENTRY: &str = "entry.json";

/// The contents of `entry.json`.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    entry: Entry,
}

/// Every entry of the store at `root`, by id.
pub fn read_entries(root: &Path) -> anyhow::Result<HashMap<String, Entry>> {
    let mut entries = HashMap::new();
    for directory in
        fs::read_dir(root.join("runs")).with_context(|| format!("can't read the runs in {}", root.display()))?
    {
        let directory = directory?;
        let id = directory.file_name().to_string_lossy().into_owned();
        match read_entry(&directory.path()) {
            Ok(entry) => drop(entries.insert(id.clone(), Entry { id, ..entry })),
            Err(error) => terminal::warn(format_args!("{} is not listed: {error}", directory.path().display())),
        }
    }
    Ok(entries)
}

fn read_entry(directory: &Path) -> anyhow::Result<Entry> {
    match serde_json::from_slice(&fs::read(directory.join(ENTRY))?)? {
        Stored { version: VERSION, entry } => Ok(entry),
        Stored { version, .. } => bail!("it has version {version}, and this pmuscope reads version {VERSION}"),
    }
}

pub fn write_entry(directory: &Path, entry: &Entry) -> io::Result<()> {
    replace(directory, ENTRY, &serde_json::to_vec_pretty(&Stored { version: VERSION, entry: entry.clone() })?)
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
