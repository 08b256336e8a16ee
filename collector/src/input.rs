//! Files that are read whole.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::text;

/// The content of a file, or of standard input for `-`. More than `max_bytes` bytes are refused,
/// unread if the size is known.
pub fn read(path: &Path, max_bytes: usize) -> Result<Vec<u8>> {
    let read = |input: &mut dyn Read, size: u64| {
        let max_bytes = max_bytes as u64;
        let mut bytes = Vec::new();
        if size <= max_bytes {
            bytes.reserve_exact(size as usize);
            input.take(max_bytes + 1).read_to_end(&mut bytes)?;
        }
        ensure!(
            size.max(bytes.len() as u64) <= max_bytes,
            "it is past the limit of {}",
            text::bytes(max_bytes)
        );
        Ok(bytes)
    };
    let from_file = || File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let bytes = match path == "-" {
        true => read(&mut io::stdin(), 0),
        false => from_file()
            .map_err(Into::into)
            .and_then(|(size, mut file)| read(&mut file, size)),
    };
    bytes.with_context(|| format!("cannot read {}", path.display()))
}
