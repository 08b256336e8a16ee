//! Taking from a folder only what the recording names. The rest of it is never read.

use std::collections::{BTreeSet, HashSet};

use pmuscope_shared::Explorer;
use pmuscope_shared::profile::Profile;
use pmuscope_shared::symbols::Format;
use web_sys::Blob;

use super::files::{Content, Others};
use super::read;
use super::sources::MAX_SOURCE;
use crate::widgets::folder::is_skipped;

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Others {
    /// Takes the folders' binaries that have the name and the build id of a module. Gives whether
    /// there are any.
    pub async fn take_binaries_of(&mut self, profile: &Profile) -> bool {
        let mut found = false;
        let mut split_files = Vec::new();
        for at in 0..self.given.len() {
            let file = self.given[at].file.clone();
            if !matches!(self.given[at].content, Content::Unread) {
                continue;
            }
            let path = file.name();
            if path.ends_with(".dwo") || path.ends_with(".dwp") {
                split_files.push(at);
            }
            let stem = base_name(&path).trim_end_matches(".debug");
            let namesakes = profile.modules.iter().filter(|it| it.name() == stem);
            let ids: Vec<_> = namesakes.map(|it| it.build_id.as_ref()).collect();
            if ids.is_empty() {
                continue;
            }
            let start = read::bytes(&file, 0, 512).await.unwrap_or_default();
            if Format::of(&path, &start).is_none() {
                continue;
            }

            let Some(binary) = self.load(&path, &file).await else {
                continue;
            };
            let own = binary.build_id.as_ref();
            let fits = ids
                .iter()
                .any(|id| id.is_none_or(|id| own.is_some_and(|own| own.matches(id))));
            found |= fits;
            self.given[at].content = if fits {
                self.keep_binary(&file, binary)
            } else {
                Content::OtherBuild
            };
        }

        // Only a program's debug information tells which split files are its own.
        for at in split_files.into_iter().filter(|_| found) {
            let file = self.given[at].file.clone();
            if let Some(binary) = self.load(&file.name(), &file).await {
                self.given[at].content = self.keep_binary(&file, binary);
            }
        }
        found
    }

    /// Takes the folders' files that have the name of one of the `compiled` sources.
    pub fn take_sources_among(&mut self, compiled: &[BTreeSet<String>]) {
        let names: HashSet<&str> = compiled.iter().flatten().map(|it| base_name(it)).collect();
        for given in &mut self.given {
            let file = &given.file;
            if matches!(given.content, Content::Unread)
                && !is_skipped(file)
                && names.contains(base_name(&file.name()))
                && file.size() as u64 <= MAX_SOURCE
            {
                self.sources.files.add_named(file.name(), Blob::clone(file));
                given.content = Content::Text;
            }
        }
    }

    /// The source paths of each module, unless no file of the user's could be one.
    pub fn compiled_sources(&self, explorer: &Explorer) -> Vec<BTreeSet<String>> {
        let mut contents = self.given.iter().map(|given| &given.content);
        if !contents.any(|content| matches!(content, Content::Text | Content::Unread)) {
            return Vec::new();
        }
        let modules = 0..explorer.symbolized().profile().modules.len() as u32;
        modules.map(|it| explorer.source_files(it)).collect()
    }
}
