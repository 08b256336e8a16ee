//! The tokens' files.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::store;

/// A token as a file or a variable holds it, which may be with a byte order mark or a line end.
pub fn parse_token(text: &str) -> Result<String> {
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(!token.is_empty(), "the token is empty");
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "a token is one word of ASCII characters"
    );
    Ok(token.into())
}

pub(super) fn random() -> io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(hex::encode(bytes))
}

/// The token in the file `name` of the data directory, which is made on first use.
pub(super) fn kept(data: &Path, name: &str) -> Result<String> {
    let path = data.join(name);
    let read = || {
        if !path.exists() {
            store::files::replace(data, name, format!("{}\n", random()?).as_bytes())?;
        }
        let file = File::open(&path)?;
        // Whoever made or can read the file could use the server, which may be root's.
        let found = file.metadata()?;
        // SAFETY: `geteuid` has no arguments and cannot fail.
        let is_private = found.uid() == unsafe { libc::geteuid() } && found.mode() & 0o077 == 0;
        ensure!(
            is_private,
            "it must be this user's alone: run `chmod 600` on it, or delete it to have a new one \
             made"
        );
        parse_token(&io::read_to_string(file)?)
    };
    read().with_context(|| path.display().to_string())
}
