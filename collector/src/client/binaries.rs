//! The programs and symbols that a server keeps by build id.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pmuscope_shared::perfdata::BuildId;
use ureq::http::{Method, StatusCode};

use super::{Call, Client, Refusal};
use crate::store::{FileKind, files};

/// The size of a binary is not known beforehand, so the server gets the time for a large one.
const ASSUMED_BYTES: u64 = 1 << 30;

impl Client {
    fn call_for(&self, method: Method, id: &BuildId, kind: FileKind) -> Call<'_> {
        let what = match method {
            Method::PUT => "the upload of a binary",
            _ => "the request for a binary",
        };
        self.call(method, &format!("binaries/{id}/{}", kind.name()), what)
    }

    pub fn has_binary(&self, id: &BuildId, kind: FileKind) -> Result<bool> {
        match self.call_for(Method::HEAD, id, kind).exchange(())?.status() {
            StatusCode::OK => Ok(true),
            StatusCode::NOT_FOUND => Ok(false),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                bail!("{} does not take this token for binaries", self.base)
            }
            other => bail!("{} answered {other} when asked for a binary", self.base),
        }
    }

    pub fn upload_binary(&self, id: &BuildId, kind: FileKind, file: File) -> Result<()> {
        self.call_for(Method::PUT, id, kind)
            .send_file(file)
            .map(drop)
    }

    /// A copy in this user's cache, which is fetched if need be. `None` if the server lacks the
    /// file.
    pub fn binary(&self, id: &BuildId, kind: FileKind) -> Result<Option<PathBuf>> {
        let cache = dirs::cache_dir().context("there is no home folder for a cache of binaries")?;
        let folder = cache
            .join("pmuscope/binaries")
            .join(hex::encode(id.significant()));
        let path = folder.join(kind.name());
        if path.exists() {
            return Ok(Some(path));
        }

        let response = match self
            .call_for(Method::GET, id, kind)
            .moving(ASSUMED_BYTES)
            .send(())
        {
            Err(error) if Refusal::status_of(&error) == Some(StatusCode::NOT_FOUND) => {
                return Ok(None);
            }
            other => other?,
        };
        files::make_private(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        io::copy(&mut response.into_body().into_reader(), &mut file)?;
        fs::rename(file.path(), &path)?;
        Ok(Some(path))
    }
}
