//! Small files that a crash must leave whole, and the folders that hold them.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Context;
use tempfile::NamedTempFile;

/// Writes a file that only this user can read, so that a crash leaves the old one or the new one.
pub fn replace(directory: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(directory.join(name))?;
    sync(directory)
}

/// Waits until a file, or the names in a directory, are on the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Makes a directory that only this user can read, unless it is there.
pub fn make_private(directory: &Path) -> anyhow::Result<()> {
    let made = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory);
    made.with_context(|| format!("can't make {}", directory.display()))
}

/// Keeps other processes from locking `directory` for as long as the file is open. `None` if one
/// has.
pub fn lock(directory: &Path) -> io::Result<Option<File>> {
    let lock = File::open(directory)?;
    // A file system that has no locks is used without one.
    let is_taken = matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock));
    Ok((!is_taken).then_some(lock))
}

/// Removes the temporary directories that an earlier process has left in `directory`.
pub fn clear_temporary(directory: &Path) -> io::Result<()> {
    for left in fs::read_dir(directory)? {
        let left = left?;
        if left.file_name().as_encoded_bytes().starts_with(b".tmp") {
            fs::remove_dir_all(left.path())?;
        }
    }
    Ok(())
}

/// When a file was last written, in milliseconds since 1970 UTC.
pub fn modified_ms(file: &fs::Metadata) -> io::Result<u64> {
    let age = file.modified()?.duration_since(SystemTime::UNIX_EPOCH);
    Ok(age.unwrap_or_default().as_millis() as u64)
}

/// Turns the absence of a file into `None`.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
