//! Writes the files that a profile needs one after another, with their index. `pack` puts that
//! behind a recording, and `--open` serves it beside one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use pmuscope_shared::Explorer;
use pmuscope_shared::address::ModuleId;
use pmuscope_shared::perfdata::BuildId;
use pmuscope_shared::perfdata::attachments::{self, Attachment, Entry, Kind};
use pmuscope_shared::symbols::Binary;
use pmuscope_shared::text::{bytes, counted};
use sha2::{Digest, Sha256};

use super::sources::{Compiled, NoSource};
use super::{SourceSearch, modified, vdso};
use crate::terminal;

pub struct Bundle<'a> {
    out: &'a mut File,
    entries: Vec<Entry>,
    /// The index of each entry, by its path and a digest that tells builds or versions apart.
    known: BTreeMap<(String, Vec<u8>), usize>,
    /// The source files that were left out, since they were edited after the build.
    edited: BTreeSet<String>,
    absent_sources: BTreeSet<String>,
}

impl<'a> Bundle<'a> {
    /// Writes from the position of `out` on.
    pub fn new(out: &'a mut File) -> Self {
        Bundle {
            out,
            entries: Vec::new(),
            known: BTreeMap::new(),
            edited: BTreeSet::new(),
            absent_sources: BTreeSet::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds a module's program and all of its debug information that the profile needs.
    pub fn add_binaries(&mut self, explorer: &Explorer, module: ModuleId) -> Result<()> {
        let image = explorer.image(module);
        let described = &explorer.symbolized().profile().modules[module as usize];
        if let Some(program) = &image.program {
            // A program goes by its module's path, by which it is found again if it has no build
            // id.
            let has_path = described.is_file() || described.path == vdso::NAME;
            self.add_binary(
                if has_path {
                    &described.path
                } else {
                    &program.name
                },
                program,
            )?;
        }
        if let Some(debug) = &image.debug {
            self.add_binary(&debug.name, debug)?;
        }

        // Asking for the source files has each unit read that is needed.
        explorer.source_files(module);
        for companion in image.files().flat_map(|file| file.companions.used()) {
            self.add_binary(&companion.name, &companion)?;
        }
        Ok(())
    }

    fn add_binary(&mut self, path: &str, binary: &Binary) -> Result<()> {
        let version = match &binary.build_id {
            Some(id) => id.bytes().into(),
            None => Sha256::digest(binary.content()).to_vec(),
        };
        // A program and its debug file have one id, and may have one name.
        let version = [version, binary.content().len().to_le_bytes().into()].concat();
        self.add(path, Kind::Binary, version, binary.content())
            .map(drop)
    }

    /// Adds a file that gives symbols, as it is.
    pub fn add_symbols(&mut self, path: &str, content: &[u8]) -> Result<()> {
        self.add(path, Kind::Binary, Vec::new(), content).map(drop)
    }

    /// Adds the source files that `recording` holds already.
    pub fn keep_sources(&mut self, recording: &[u8]) -> Result<()> {
        let entries = attachments::entries(recording)?;
        let content = |file: &Attachment| &recording[file.offset as usize..][..file.size as usize];
        let id_of = |entry: &Entry| {
            let file = object::File::parse(content(&entry.file)).ok()?;
            BuildId::new(object::Object::build_id(&file).ok()??)
        };
        // The first release did not say which programs a source is of.
        let binaries = entries
            .iter()
            .filter(|entry| entry.file.kind == Kind::Binary);
        let ids: Vec<Option<BuildId>> = binaries.map(id_of).collect();
        let all_builds: Vec<BuildId> = ids.iter().flatten().cloned().collect();

        for entry in entries
            .iter()
            .filter(|entry| entry.file.kind == Kind::Source)
        {
            let builds = entry.builds.as_ref().unwrap_or(&all_builds);
            self.add_source(&entry.file.path, builds, content(&entry.file))?;
            if entry.builds.is_none() && ids.contains(&None) {
                self.add_source(&entry.file.path, &[], content(&entry.file))?;
            }
        }
        Ok(())
    }

    /// Adds the source files of the code that ran in a module. It was built no later than
    /// `recorded`.
    pub fn add_sources(
        &mut self,
        explorer: &Explorer,
        module: ModuleId,
        search: &SourceSearch,
        recorded: Option<SystemTime>,
    ) -> Result<()> {
        let files = explorer.image(module).files();
        let times = files.filter_map(|file| modified(Path::new(&file.name)));
        let built = times.chain(recorded).min();
        let build_id = explorer.build_id(module);
        let builds = Vec::from_iter(build_id.cloned());
        let checksums = explorer.source_checksums(module);

        for path in explorer.source_files(module) {
            if self.has_source(&path, build_id) {
                continue;
            }
            let compiled = Compiled {
                path: &path,
                checksum: checksums.get(&path).copied(),
                build_id,
                built,
            };
            match search.read(&compiled) {
                Ok(content) => self.add_source(&path, &builds, &content)?,
                Err(NoSource::Edited) => drop(self.edited.insert(path)),
                Err(NoSource::Absent) => drop(self.absent_sources.insert(path)),
            }
        }
        Ok(())
    }

    fn has_source(&self, path: &str, build: Option<&BuildId>) -> bool {
        let at_path = self.known.range((path.to_string(), Vec::new())..);
        let at_path = at_path.take_while(|((known, _), _)| known == path);
        let mut lists = at_path.filter_map(|(_, &index)| self.entries[index].builds.as_ref());
        lists.any(|builds| build.map_or(builds.is_empty(), |build| builds.contains(build)))
    }

    fn add_source(&mut self, path: &str, builds: &[BuildId], content: &[u8]) -> Result<()> {
        // Programs without build ids go by path alone, so they share no entry with the others.
        let version = [&Sha256::digest(content)[..], &[builds.is_empty().into()]].concat();
        let entry = self.add(path, Kind::Source, version, content)?;
        let known = entry.builds.get_or_insert_default();
        known.extend_from_slice(builds);
        known.sort();
        known.dedup();
        Ok(())
    }

    fn add(
        &mut self,
        path: &str,
        kind: Kind,
        version: Vec<u8>,
        content: &[u8],
    ) -> Result<&mut Entry> {
        let next = self.entries.len();
        let index = *self.known.entry((path.into(), version)).or_insert(next);
        if index == next {
            let file = Attachment {
                path: path.into(),
                kind,
                offset: self.out.stream_position()?,
                size: content.len() as u64,
            };
            self.out.write_all(content)?;
            self.entries.push(Entry::new(file, None));
        }
        Ok(&mut self.entries[index])
    }

    /// Writes the index, and warns of the sources that are left out. Gives the number and the size
    /// of the files, and their paths with a line end before each.
    pub fn finish(self) -> Result<(String, String)> {
        self.out
            .write_all(&attachments::trailer_of(&self.entries)?)?;
        if !self.edited.is_empty() {
            terminal::warn(format_args!(
                "these source files are left out, since they were edited after the build. --force \
                 takes them anyway:{}",
                lines(&self.edited)
            ));
        }
        if let Some(first) = self.absent_sources.first() {
            terminal::note(format_args!(
                "{} could not be read, such as {first}. --source-map OLD=NEW tells where a \
                 build's sources are now",
                counted(self.absent_sources.len(), "source file")
            ));
        }

        let size = self.entries.iter().map(|entry| entry.file.size).sum();
        let amount = format!("{} ({})", counted(self.entries.len(), "file"), bytes(size));
        Ok((
            amount,
            lines(self.entries.iter().map(|entry| &entry.file.path)),
        ))
    }
}

fn lines<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    paths
        .into_iter()
        .map(|path| format!("\n  {path}"))
        .collect()
}

/// Adds files of our own, each a name and its content, to those that a recording holds. They go as
/// source files, which every release carries along.
pub fn append_texts(recording: &Path, texts: &[(&str, &[u8])]) -> Result<()> {
    let mut entries = attachments::entries(&super::map(recording)?)?;
    let mut file = File::options().append(true).open(recording)?;
    if let Some(Entry { file: last, .. }) = entries.last() {
        file.set_len(last.offset + last.size)?;
    }
    for (name, content) in texts {
        let attachment = Attachment {
            path: name.to_string(),
            kind: Kind::Source,
            offset: file.metadata()?.len(),
            size: content.len() as u64,
        };
        file.write_all(content)?;
        entries.push(Entry::new(attachment, Some(Vec::new())));
    }
    Ok(file.write_all(&attachments::trailer_of(&entries)?)?)
}
