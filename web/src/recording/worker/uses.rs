//! What each of the user's files is used for, and which files are still lacking.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pmuscope_shared::Explorer;
use pmuscope_shared::session::{Evidence, Mismatch};
use pmuscope_shared::symbols::{Binary, SourceMatch};
use pmuscope_shared::text::counted;

use super::files::{Content, GivenFile, Others};
use crate::recording::protocol::{Fetchable, FileUse, Remark};
use crate::widgets::folder::{is_from_folder, is_skipped};

/// More names than this are only counted.
const MAX_NAMES: usize = 4;

/// What a file is used for, or why it is not.
type Purpose = Result<String, String>;

/// An explorer that has been given the user's files.
pub struct Outcome<'a> {
    pub explorer: &'a Explorer,
    pub others: &'a Others,
    pub refused: &'a [(Rc<Binary>, Mismatch)],
    /// The source paths of each module.
    pub compiled: &'a [BTreeSet<String>],
}

impl Outcome<'_> {
    /// An entry for each file but the recordings that are shown, and one for each folder.
    pub fn uses(&self) -> Vec<FileUse> {
        let sources = self.source_paths();
        let mut uses = Vec::new();
        let mut folders = BTreeMap::<String, Vec<&GivenFile>>::new();
        for given in &self.others.given {
            let name = given.file.name();
            if is_from_folder(&given.file) {
                let folder = name.split('/').next().unwrap_or_default();
                folders.entry(format!("{folder}/")).or_default().push(given);
            } else if let Some(purpose) = self.purpose(given, &sources) {
                uses.push(entry(name, purpose, vec![given.index]));
            }
        }
        for (name, members) in folders {
            let indexes = members.iter().map(|member| member.index).collect();
            uses.push(entry(name, self.of_folder(&members, &sources), indexes));
        }
        uses
    }

    /// The refusals that the user can act on.
    pub fn remarks(&self) -> Vec<Remark> {
        let is_worth_telling = |(binary, why): &&(Rc<Binary>, Mismatch)| {
            let is_it = |given: &&GivenFile| matches!(&given.content, Content::Binary(it) if Rc::ptr_eq(it, binary));
            let given = self.others.given.iter().find(is_it);
            given.is_some_and(|given| !is_from_folder(&given.file)) && self.excuse(why).is_none()
        };
        let remark = |(binary, why): &(Rc<Binary>, Mismatch)| Remark {
            text: format!("{} is not used: {why}", binary.name),
            can_force: why.can_be_forced(),
        };
        let refused = self.refused.iter().filter(is_worth_telling);
        refused.map(remark).collect()
    }

    /// Why a refusal needs no warning, if it needs none.
    fn excuse(&self, why: &Mismatch) -> Option<&'static str> {
        let profile = self.explorer.symbolized().profile();
        let Mismatch::OtherBuild { path, .. } = why else {
            let is_filtered = profile.summary.dropped.filtered_samples > 0;
            return is_filtered
                .then_some("none of its code is in the samples that pass the filter");
        };
        let mut modules = profile.modules.iter().zip(0..);
        let has_its_own = modules
            .any(|(module, at)| module.path == *path && self.explorer.image(at).program.is_some());
        has_its_own.then_some("it is another build, and the right one is at hand")
    }

    /// The compiled path that each of the user's files is, or may be, the text of.
    fn source_paths(&self) -> BTreeMap<&str, Purpose> {
        let mut found = BTreeMap::new();
        for (paths, module) in self.compiled.iter().zip(0..) {
            let build = self.explorer.build_id(module);
            for path in paths {
                match self.others.sources.files.find(path, build, paths) {
                    SourceMatch::Named(name, _) => {
                        found.insert(name, Ok(format!("the source {path}")));
                    }
                    SourceMatch::Unsure(candidates) => {
                        for (name, _) in candidates {
                            let purpose = Ok(format!("perhaps the source {path}"));
                            found.entry(name).or_insert(purpose);
                        }
                    }
                    _ => {}
                }
            }
        }
        found
    }

    fn purpose(&self, given: &GivenFile, sources: &BTreeMap<&str, Purpose>) -> Option<Purpose> {
        Some(match &given.content {
            Content::Recording | Content::Packed => return None,
            Content::Binary(binary) => self.of_binary(binary),
            Content::Text => match sources.get(given.file.name().as_str()) {
                Some(purpose) => purpose.clone(),
                None if !self.explorer.has_binaries() => {
                    Err("only the program's file can tell whether it is a source".into())
                }
                None => Err("the shown code needs no source of this name".into()),
            },
            Content::Unread | Content::OtherBuild | Content::Unusable => {
                Err("it can't be read as anything of use".into())
            }
        })
    }

    fn of_binary(&self, binary: &Rc<Binary>) -> Purpose {
        if binary.is_companion() {
            return Ok("split debug information, for any program that names it".into());
        }
        let is_it = |file: &Option<Rc<Binary>>| file.iter().any(|it| Rc::ptr_eq(it, binary));
        let explorer = self.explorer;
        for (module, at) in explorer.symbolized().profile().modules.iter().zip(0..) {
            let image = explorer.image(at);
            let name = module.name();
            if is_it(&image.debug) {
                return Ok(format!("the debug information of {name}"));
            } else if is_it(&image.program) && image.evidence == Evidence::Forced {
                return Ok(format!("the symbols of {name}, by force"));
            } else if is_it(&image.program) {
                return Ok(format!("the symbols of {name}"));
            }
        }

        let refusal = self.refused.iter().find(|(it, _)| Rc::ptr_eq(it, binary));
        let why = match refusal {
            Some((_, why)) => self.excuse(why).unwrap_or("it matches no module"),
            None if self.explorer.symbolized().profile().modules.is_empty() => "no sample is shown",
            None => "another file takes its place",
        };
        Err(why.into())
    }

    fn of_folder(&self, members: &[&GivenFile], sources: &BTreeMap<&str, Purpose>) -> Purpose {
        let mut used = Vec::new();
        let mut skipped = Vec::new();
        let mut other_builds = Vec::new();
        let mut unrelated = 0;
        for member in members {
            let name = member.file.name();
            if is_skipped(&member.file) {
                skipped.push(name);
            } else if matches!(member.content, Content::OtherBuild) {
                other_builds.push(name);
            } else if matches!(self.purpose(member, sources), Some(Ok(_))) {
                used.push(name);
            } else {
                unrelated += 1;
            }
        }

        let mut parts = Vec::new();
        if !used.is_empty() {
            parts.push(format!("Used: {}.", some_of(&used)));
        }
        if unrelated > 0 {
            let files = counted(unrelated, "file");
            parts.push(format!(
                "Left out: {files} that the shown code does not name."
            ));
        }
        if !other_builds.is_empty() {
            parts.push(format!("Of another build: {}.", some_of(&other_builds)));
        }
        if !skipped.is_empty() {
            parts.push(format!("Not looked at: {}.", some_of(&skipped)));
        }
        match used.is_empty() {
            true => Err(parts.join(" ")),
            false => Ok(parts.join(" ")),
        }
    }
}

fn entry(name: String, purpose: Purpose, indexes: Vec<usize>) -> FileUse {
    FileUse {
        name,
        is_used: purpose.is_ok(),
        purpose: purpose.unwrap_or_else(|why| format!("not used: {why}")),
        indexes,
    }
}

fn some_of(names: &[String]) -> String {
    let shown = names[..names.len().min(MAX_NAMES)].join(", ");
    match names.len().saturating_sub(MAX_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The programs and the debug information that the modules lack, and that have a build id to ask
/// for.
pub fn lacking(explorer: &Explorer) -> Vec<Fetchable> {
    let mut lacking = Vec::new();
    for (described, module) in explorer.symbolized().profile().modules.iter().zip(0..) {
        if !described.is_file() || explorer.build_id(module).is_none() {
            continue;
        }
        let image = explorer.image(module);
        let is_forced = image.evidence == Evidence::Forced;
        let mut want = |route: &str, extension: &str| {
            lacking.push(Fetchable {
                module,
                route: route.into(),
                name: format!("{}{extension}", described.name()),
            })
        };
        if image.program.is_none() || is_forced {
            want("executable", "");
        }
        if !image.has_lines() || is_forced {
            want("debuginfo", ".debug");
        }
    }
    lacking
}
