//! Telling what each of the user's files is.

use std::error::Error;
use std::rc::Rc;

use pmuscope_shared::perfdata::attachments::{self, FOOTER_SIZE, Kind};
use pmuscope_shared::session::Offered;
use pmuscope_shared::symbols::{Binary, Format, Sources};
use pmuscope_shared::text;
use web_sys::{Blob, File};

use super::read;
use crate::recording::protocol::Remark;

/// A binary is held in memory, of which a worker has 4 GiB at most.
const MAX_BINARY: u64 = 3 << 29;
pub const MAX_SOURCE: u64 = 4 << 20;

/// The files other than recordings.
#[derive(Default)]
pub struct Others {
    pub binaries: Offered,
    /// They are read when they are shown.
    pub sources: Sources<Blob>,
    pub remarks: Vec<Remark>,
}

impl Others {
    /// Keeps what is not a recording, and gives the recordings. If there are none it gives the first file, so that
    /// reading it tells what it is instead.
    pub async fn sort_out(&mut self, files: &[File]) -> Vec<File> {
        let mut recordings = Vec::new();
        for file in files {
            let taken = if read::is_recording(file).await {
                recordings.push(file.clone());
                self.unpack(file).await
            } else {
                self.take(file).await
            };
            self.remarks.extend(
                taken
                    .err()
                    .map(|error| format!("{}: {error}", file.name()).into()),
            );
        }
        if recordings.is_empty() {
            files.iter().take(1).cloned().collect()
        } else {
            recordings
        }
    }

    async fn take(&mut self, file: &File) -> Result<(), Box<dyn Error>> {
        let start = read::bytes(file, 0, 512).await?;
        if Format::of(&file.name(), &start).is_some() {
            if let Some(binary) = self.load(&file.name(), file).await {
                self.binaries.add_named(binary);
            }
        } else if !start.contains(&0) && file.size() as u64 <= MAX_SOURCE {
            self.sources.add_named(file.name(), Blob::clone(file));
        } else {
            let limit = text::bytes(MAX_SOURCE);
            return Err(format!(
                "it is not a perf.data, an ELF file, a list of symbols, or source text of at most {limit}"
            )
            .into());
        }
        Ok(())
    }

    async fn unpack(&mut self, recording: &File) -> Result<(), Box<dyn Error>> {
        let size = recording.size() as u64;
        let footer = read::bytes(recording, size.saturating_sub(FOOTER_SIZE), size).await?;
        let Some(index) = attachments::find_index(&footer, size)? else {
            return Ok(());
        };
        for file in attachments::parse_index(
            &read::bytes(recording, index.start, index.end).await?,
            index.start,
        )? {
            let blob = read::slice(recording, file.offset, file.offset + file.size)?;
            match file.kind {
                Kind::Binary => {
                    if let Some(binary) = self.load(&file.path, &blob).await {
                        self.binaries.add_packed(binary);
                    }
                }
                Kind::Source => self.sources.add_packed(file.path, blob),
            }
        }
        Ok(())
    }

    /// Reads a binary, or remarks on why it can't be used.
    async fn load(&mut self, name: &str, blob: &Blob) -> Option<Rc<Binary>> {
        match load(name, blob).await {
            Ok(binary) => Some(Rc::new(binary)),
            Err(error) => {
                self.remarks
                    .push(format!("{name} is not used: {error}").into());
                None
            }
        }
    }
}

async fn load(name: &str, blob: &Blob) -> Result<Binary, Box<dyn Error>> {
    if blob.size() as u64 > MAX_BINARY {
        return Err(format!(
            "the page takes binaries of up to {}; the command line has no limit",
            text::bytes(MAX_BINARY)
        )
        .into());
    }
    Ok(Binary::parse(
        name.into(),
        Rc::new(read::bytes(blob, 0, MAX_BINARY).await?),
    )?)
}
