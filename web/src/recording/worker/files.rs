//! Telling what each of the user's files is.

use std::error::Error;
use std::rc::Rc;

use pmuscope_shared::perfdata::attachments::{self, Attachment, FOOTER_SIZE, Kind};
use pmuscope_shared::session::Offered;
use pmuscope_shared::symbols::{Binary, Format};
use pmuscope_shared::text;
use pmuscope_shared::why::{COUNTS_FILE, Diagnosis, FINDINGS_FILE};
use web_sys::{Blob, File};

use super::read;
use super::sources::{MAX_SOURCE, SourceFiles};
use crate::recording::protocol::Remark;
use crate::widgets::folder::is_from_folder;

/// A binary is held in memory, of which a worker has 4 GiB at most.
const MAX_BINARY: u64 = 3 << 29;

/// What a file has turned out to be.
pub enum Content {
    Recording,
    /// The files that were packed for a recording.
    Packed,
    Binary(Rc<Binary>),
    Text,
    /// It came in a folder, and nothing has named it.
    Unread,
    /// It came in a folder, and has a module's name but not its build id.
    OtherBuild,
    Unusable,
}

/// One of the user's files.
pub struct GivenFile {
    /// Its place among them.
    pub index: usize,
    pub file: File,
    pub content: Content,
}

/// The files other than recordings.
#[derive(Default)]
pub struct Others {
    pub binaries: Offered,
    pub sources: SourceFiles,
    pub remarks: Vec<Remark>,
    pub given: Vec<GivenFile>,
    /// What a result of `why` holds beside its recording.
    pub diagnosis: Option<Diagnosis>,
    pub counts: Option<Vec<u8>>,
}

impl Others {
    /// Keeps what is not a recording, and gives the recordings. If
    /// there is no recording and the first file is of no known kind it gives that, so that reading
    /// it tells why.
    pub async fn sort_out(&mut self, files: &[File]) -> Vec<File> {
        let mut recordings = Vec::new();
        let mut unknown = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let taken = if is_from_folder(file) {
                Ok(Content::Unread)
            } else if read::is_recording(file).await {
                recordings.push(file.clone());
                if let Err(error) = self.unpack(file).await {
                    self.remarks
                        .push(format!("{}: {error}", file.name()).into());
                }
                Ok(Content::Recording)
            } else {
                self.take(file).await
            };
            let content = taken.unwrap_or_else(|error| {
                self.remarks
                    .push(format!("{}: {error}", file.name()).into());
                Content::Unusable
            });

            if index == 0 && matches!(content, Content::Text | Content::Unusable) {
                unknown.push(file.clone());
            }
            let file = file.clone();
            self.given.push(GivenFile {
                index,
                file,
                content,
            });
        }
        if recordings.is_empty() {
            unknown
        } else {
            recordings
        }
    }

    pub(super) fn keep_binary(&mut self, file: &File, binary: Rc<Binary>) -> Content {
        self.sources
            .binary_times
            .insert(file.name(), file.last_modified());
        self.binaries.add_named(binary.clone());
        Content::Binary(binary)
    }

    async fn take(&mut self, file: &File) -> Result<Content, Box<dyn Error>> {
        // `report --open` sends the packed files apart from their recording.
        if self.unpack(file).await? {
            return Ok(Content::Packed);
        }
        let start = read::bytes(file, 0, 512).await?;
        if Format::of(&file.name(), &start).is_some() {
            let binary = self.load(&file.name(), file).await;
            Ok(binary.map_or(Content::Unusable, |binary| self.keep_binary(file, binary)))
        } else if !start.contains(&0) && file.size() as u64 <= MAX_SOURCE {
            self.sources.files.add_named(file.name(), Blob::clone(file));
            Ok(Content::Text)
        } else {
            let limit = text::bytes(MAX_SOURCE);
            Err(format!(
                "it is not a perf.data, an ELF file, a list of symbols, or source text of at most \
                 {limit}"
            )
            .into())
        }
    }

    /// Takes the files that are packed into `holder`, and gives whether it has an index of such.
    async fn unpack(&mut self, holder: &File) -> Result<bool, Box<dyn Error>> {
        let size = holder.size() as u64;
        let footer = read::bytes(holder, size.saturating_sub(FOOTER_SIZE), size).await?;
        let Some(index) = attachments::find_index(&footer, size)? else {
            return Ok(false);
        };
        let index_bytes = read::bytes(holder, index.start, index.end).await?;
        let entries = attachments::parse_entries(&index_bytes, index.start)?;
        let blob = |file: &Attachment| read::slice(holder, file.offset, file.offset + file.size);

        let mut all_builds = Vec::new();
        for entry in entries
            .iter()
            .filter(|entry| entry.file.kind == Kind::Binary)
        {
            if let Some(binary) = self.load(&entry.file.path, &blob(&entry.file)?).await {
                all_builds.push(binary.build_id.clone());
                self.binaries.add_packed(binary);
            }
        }
        for entry in entries
            .iter()
            .filter(|entry| entry.file.kind == Kind::Source)
        {
            let content = async || read::bytes(&blob(&entry.file)?, 0, MAX_SOURCE).await;
            match entry.file.path.as_str() {
                FINDINGS_FILE => match Diagnosis::read(&content().await?) {
                    Ok(diagnosis) => self.diagnosis = Some(diagnosis),
                    Err(why) => self
                        .remarks
                        .push(format!("{}: {why}", holder.name()).into()),
                },
                COUNTS_FILE => self.counts = Some(content().await?),
                _ => {}
            }

            // The first release did not say which programs a source is of, so it may be of any.
            let builds = match &entry.builds {
                Some(builds) if builds.is_empty() => vec![None],
                Some(builds) => builds.iter().cloned().map(Some).collect(),
                None => all_builds.clone(),
            };
            let path = entry.file.path.clone();
            self.sources
                .files
                .add_packed(path, builds, blob(&entry.file)?);
        }
        Ok(true)
    }

    /// Reads a binary, or remarks on why it can't be used.
    pub(super) async fn load(&mut self, name: &str, blob: &Blob) -> Option<Rc<Binary>> {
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
