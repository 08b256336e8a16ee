//! Telling what each of the user's files is, and making one explorer of them all.

use std::collections::BTreeSet;
use std::error::Error;
use std::rc::Rc;

use pmuscope_shared::branch::{Explorer, Leniency};
use pmuscope_shared::elf::{Binary, Format};
use pmuscope_shared::perfdata::attachments::{self, FOOTER_SIZE, Kind};
use pmuscope_shared::text;
use web_sys::{Blob, File};

use super::read;
use crate::recording::protocol::{Opened, Options, Remark};

/// A binary is held in memory, of which a worker has 4 GiB at most.
const LARGEST_BINARY: u64 = 3 << 29;
const LARGEST_SOURCE: u64 = 4 << 20;

pub struct Session {
    pub explorer: Explorer,
    /// Each with its path, or as much of it as the browser tells. They are read when they are shown.
    sources: Vec<(String, Blob)>,
}

/// The files other than recordings.
#[derive(Default)]
struct Others {
    /// Each with whether the user gave it, as opposed to its being packed into a recording.
    binaries: Vec<(String, Blob, bool)>,
    sources: Vec<(String, Blob)>,
    remarks: Vec<Remark>,
}

impl Session {
    pub async fn open(
        files: &[File],
        options: Options,
        progress: impl Fn(f64),
    ) -> Result<(Session, Opened), String> {
        let (baseline, files) = files.split_at(options.baseline);
        let mut others = Others::default();
        let (recordings, baseline) = (
            others.sort_out(files).await,
            others.sort_out(baseline).await,
        );
        let mut explorer =
            Explorer::new(read::recordings(&recordings, &options.filter, &progress).await?);
        if !baseline.is_empty() {
            let baseline = read::recordings(&baseline, &options.filter, &progress).await?;
            if baseline.summary.samples_used() == 0 {
                others.remarks.push(
                    "The baseline has no samples to compare with."
                        .to_owned()
                        .into(),
                );
            } else {
                explorer.baseline = Some(Box::new(Explorer::new(baseline)));
            }
        }
        others.attach_binaries(&mut explorer, options.force).await;
        others
            .remarks
            .extend(explorer.warnings().into_iter().map(Remark::from));
        let profile = explorer.profile();
        let opened = Opened {
            summary: profile.summary.clone(),
            modules: profile
                .modules
                .iter()
                .map(|module| module.name().into())
                .collect(),
            main_module: explorer.main_module(),
            has_binaries: explorer.has_binaries(),
            has_baseline: explorer.baseline.is_some(),
            remarks: others.remarks,
        };
        Ok((
            Session {
                explorer,
                sources: others.sources,
            },
            opened,
        ))
    }

    /// The text of the source file that has this path or, of those that were dropped, this name.
    pub async fn source(&self, path: &str) -> Result<Option<String>, &'static str> {
        let find = |wanted: &str| self.sources.iter().rfind(|(known, _)| known == wanted);
        let Some((_, blob)) = path.rsplit('/').next().and_then(find).or(find(path)) else {
            return Ok(None);
        };
        Ok(Some(
            text::decode(&read::bytes(blob, 0, LARGEST_SOURCE).await?).into_owned(),
        ))
    }
}

impl Others {
    /// Keeps what is not a recording, and gives the recordings. If there are none it gives the first file, so that
    /// reading it tells what it is instead.
    async fn sort_out(&mut self, files: &[File]) -> Vec<File> {
        let mut recordings = Vec::new();
        for file in files {
            let taken = match read::is_recording(file).await {
                true => {
                    recordings.push(file.clone());
                    self.unpack(file).await
                }
                false => self.take(file).await,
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
        let (start, blob) = (read::bytes(file, 0, 512).await?, Blob::clone(file));
        if Format::of(&file.name(), &start).is_some() {
            self.binaries.push((file.name(), blob, true));
        } else if !start.contains(&0) && file.size() as u64 <= LARGEST_SOURCE {
            self.sources.push((file.name(), blob));
        } else {
            let limit = text::bytes(LARGEST_SOURCE);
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
                Kind::Binary => self.binaries.push((file.path, blob, false)),
                Kind::Source => self.sources.insert(0, (file.path, blob)),
            }
        }
        Ok(())
    }

    async fn attach_binaries(&mut self, explorer: &mut Explorer, force: bool) {
        let (mut binaries, mut seen) = (Vec::new(), BTreeSet::new());
        for (name, blob, is_given) in &self.binaries {
            match load(name, blob).await {
                // A fleet's recordings each bring the same program.
                Ok(binary)
                    if !seen.insert((name, binary.content().len(), binary.build_id.clone())) => {}
                Ok(binary) => binaries.push((Rc::new(binary), *is_given)),
                Err(error) => self
                    .remarks
                    .push(format!("{name} is not used: {error}").into()),
            }
        }
        binaries.sort_by_key(|(binary, is_given)| (!binary.has_code(), !is_given));
        for (binary, is_given) in binaries {
            let outcome = explorer.add_binary(
                &binary,
                Leniency {
                    module: None,
                    force: force && is_given,
                },
            );
            // A filter may have left a packed file's module out.
            if let Some(why) = outcome.err().filter(|_| is_given) {
                self.remarks.push(Remark {
                    text: format!("{} is not used: {why}", binary.name),
                    can_force: why.can_be_forced(),
                });
            }
        }
    }
}

async fn load(name: &str, blob: &Blob) -> Result<Binary, Box<dyn Error>> {
    if blob.size() as u64 > LARGEST_BINARY {
        return Err(format!(
            "the page takes binaries of up to {}; the command line has no limit",
            text::bytes(LARGEST_BINARY)
        )
        .into());
    }
    Ok(Binary::parse(
        name.into(),
        Rc::new(read::bytes(blob, 0, LARGEST_BINARY).await?),
    )?)
}
