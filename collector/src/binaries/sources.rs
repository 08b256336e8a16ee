//! Looking for source files, and checking that each is the one that was compiled.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::SystemTime;

use pmuscope_shared::perfdata::BuildId;
use pmuscope_shared::symbols::SourceChecksum;

use super::debuginfod::{Debuginfod, Wanted};
use super::{Places, map, modified};

/// A larger file is not source that anyone reads.
const MAX_SOURCE: usize = 4 << 20;

/// `--source-map`: the sources that were compiled below one folder are now below another.
#[derive(Clone)]
pub struct SourceMap {
    old: PathBuf,
    new: PathBuf,
}

impl FromStr for SourceMap {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let folders = text
            .split_once('=')
            .filter(|(old, new)| !old.is_empty() && !new.is_empty());
        let (old, new) = folders.ok_or(
            "give the folder of the build and the one that has its sources, as in /build/app=src",
        )?;
        Ok(SourceMap {
            old: old.into(),
            new: new.into(),
        })
    }
}

/// A source file, as a module's debug information knows it.
pub struct Compiled<'a> {
    pub path: &'a str,
    pub checksum: Option<SourceChecksum>,
    pub build_id: Option<&'a BuildId>,
    /// The latest time at which the module can have been built.
    pub built: Option<SystemTime>,
}

/// Why a source file is not at hand.
#[derive(Clone, Copy, PartialEq)]
pub enum NoSource {
    Absent,
    /// It was edited after the build.
    Edited,
}

pub struct SourceSearch {
    pub places: Places,
    pub maps: Vec<SourceMap>,
    /// Take files that were edited after the build too.
    pub force: bool,
    pub debuginfod: Option<Debuginfod>,
}

impl SourceSearch {
    pub fn read(&self, compiled: &Compiled) -> Result<Vec<u8>, NoSource> {
        let mut why = NoSource::Absent;
        for path in self.paths(compiled.path) {
            let Some(content) = read_small(&path) else {
                continue;
            };
            let is_same = match compiled.checksum {
                Some(checksum) => SourceChecksum::of(&content) == checksum,
                None => modified(&path)
                    .zip(compiled.built)
                    .is_none_or(|(edited, built)| edited <= built),
            };
            if is_same || self.force {
                return Ok(content);
            }
            why = NoSource::Edited;
        }

        // A server has the sources of a build id, so their times do not matter.
        let from_server = || {
            let path = self
                .debuginfod
                .as_ref()?
                .get(compiled.build_id?, Wanted::Source(compiled.path))?;
            let is_same = |content: &Vec<u8>| {
                compiled
                    .checksum
                    .is_none_or(|it| SourceChecksum::of(content) == it)
            };
            read_small(&path).filter(is_same)
        };
        from_server().ok_or(why)
    }

    fn paths(&self, compiled: &str) -> Vec<PathBuf> {
        let moved = |map: &SourceMap| {
            Some(
                map.new
                    .join(Path::new(compiled).strip_prefix(&map.old).ok()?),
            )
        };
        let mut paths: Vec<PathBuf> = self.maps.iter().filter_map(moved).collect();
        paths.extend(
            self.places
                .symfs
                .as_ref()
                .map(|_| self.places.rooted(compiled)),
        );
        paths.push(compiled.into());
        paths
    }
}

fn read_small(path: &Path) -> Option<Vec<u8>> {
    let content = map(path).ok()?;
    (content.len() <= MAX_SOURCE).then(|| content.to_vec())
}
