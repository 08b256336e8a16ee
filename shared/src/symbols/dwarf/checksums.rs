//! The checksums of source files, which clang and rustc put in DWARF 5's line tables.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::HashSet;
use md5::{Digest, Md5};

use super::Slice;

/// The MD5 that a source file had when it was compiled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceChecksum([u8; 16]);

impl SourceChecksum {
    pub fn of(content: &[u8]) -> Self {
        SourceChecksum(Md5::digest(content).into())
    }
}

/// The checksums of those of `paths` that have one.
pub(super) fn of_files(
    dwarf: &gimli::Dwarf<Slice>,
    paths: &BTreeSet<String>,
) -> BTreeMap<String, SourceChecksum> {
    let last_part = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let names: HashSet<String> = paths.iter().map(|path| last_part(path)).collect();

    let mut checksums = BTreeMap::new();
    let mut headers = dwarf.units();
    while let Ok(Some(header)) = headers.next() {
        let Ok(unit) = dwarf.unit(header) else {
            continue;
        };
        let lines = unit.line_program.as_ref().map(|program| program.header());
        let Some(lines) = lines.filter(|lines| lines.file_has_md5()) else {
            continue;
        };

        let text = |value| Some(dwarf.attr_string(&unit, value).ok()?.to_string_lossy());
        let folder = unit
            .comp_dir
            .map(|it| it.to_string_lossy())
            .unwrap_or_default();
        for file in lines
            .file_names()
            .iter()
            .filter(|file| *file.md5() != [0; 16])
        {
            let Some(name) = text(file.path_name()).filter(|it| names.contains(&last_part(it)))
            else {
                continue;
            };
            // The first directory is the unit's own folder.
            let directory = file
                .directory(lines)
                .filter(|_| file.directory_index() != 0);
            let directory = directory.and_then(text).unwrap_or_default();
            let path = Path::new(&*folder).join(&*directory).join(&*name);
            if let Some(path) = paths.get(&*path.to_string_lossy()) {
                checksums.insert(path.clone(), SourceChecksum(*file.md5()));
            }
        }
    }
    checksums
}
