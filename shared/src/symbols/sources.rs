//! Finding a source file among those that came with a recording.

use std::collections::BTreeSet;

use crate::address::BuildId;

struct Packed<T> {
    /// As the debug information has it.
    path: String,
    /// The builds that it is a source of, with `None` for any that has no build id.
    builds: Vec<Option<BuildId>>,
    file: T,
}

/// The source files at hand, each with whatever the caller reads it by.
pub struct Sources<T> {
    packed: Vec<Packed<T>>,
    /// By their names, with as many of their folders as the browser tells.
    named: Vec<(String, T)>,
}

/// What is at hand for a path of the debug information.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub enum SourceMatch<'a, T> {
    /// It was checked against the program when it was packed.
    Packed(&'a T),
    /// The one file of the user's that fits the path, and fits no other path as well.
    Named(&'a str, &'a T),
    /// The user's files that may be the one. There may be none.
    Unsure(Vec<(&'a str, &'a T)>),
}

impl<T> Default for Sources<T> {
    fn default() -> Self {
        Sources {
            packed: Vec::new(),
            named: Vec::new(),
        }
    }
}

/// How many parts two paths have in common at their ends.
pub(crate) fn shared_parts(a: &str, b: &str) -> usize {
    parts(a).zip(parts(b)).take_while(|(a, b)| a == b).count()
}

/// From the file's name outward.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').filter(|part| !matches!(*part, "" | "."))
}

impl<T> Sources<T> {
    pub fn add_packed(&mut self, path: String, builds: Vec<Option<BuildId>>, file: T) {
        self.packed.push(Packed { path, builds, file });
    }

    pub fn add_named(&mut self, name: String, file: T) {
        self.named.push((name, file));
    }

    /// The file for a `path` in the debug information of `build`, among whose sources are
    /// `all_paths`.
    pub fn find(
        &self,
        path: &str,
        build: Option<&BuildId>,
        all_paths: &BTreeSet<String>,
    ) -> SourceMatch<'_, T> {
        let is_of_build = |packed: &&Packed<T>| match build {
            Some(build) => packed.builds.iter().flatten().any(|it| it.matches(build)),
            None => packed.builds.contains(&None),
        };
        let mut at_path = self.packed.iter().filter(|packed| packed.path == path);
        if let Some(packed) = at_path.find(is_of_build) {
            return SourceMatch::Packed(&packed.file);
        }

        // How well a file fits the other sources tells whether it is rather one of those.
        let rival = |name: &str| {
            let others = all_paths.iter().filter(|other| *other != path);
            others
                .map(|other| shared_parts(name, other))
                .max()
                .unwrap_or(0)
        };
        let mut candidates: Vec<(&str, &T)> = Vec::new();
        for (name, file) in &self.named {
            let fit = shared_parts(name, path);
            if fit > 0 && fit >= rival(name) {
                candidates.push((name, file));
            }
        }
        let best = candidates
            .iter()
            .map(|(name, _)| shared_parts(name, path))
            .max();
        candidates.retain(|(name, _)| Some(shared_parts(name, path)) == best);

        match (&candidates[..], best) {
            // A file whose own folder is another than the path's may be an unrelated one.
            (&[(name, file)], Some(fit))
                if fit > rival(name) && (fit > 1 || parts(name).count() == 1) =>
            {
                SourceMatch::Named(name, file)
            }
            _ => SourceMatch::Unsure(candidates),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVAL: &str = "/work/src/eval/mod.rs";
    const LEXER: &str = "/work/src/lexer/mod.rs";

    fn named(names: &[&str]) -> Sources<usize> {
        let mut sources = Sources::default();
        for (number, name) in names.iter().enumerate() {
            sources.add_named(name.to_string(), number);
        }
        sources
    }

    fn paths(paths: &[&str]) -> BTreeSet<String> {
        paths.iter().map(|path| path.to_string()).collect()
    }

    #[test]
    fn a_file_is_matched_by_the_longest_run_of_its_path() {
        let both = paths(&[EVAL, LEXER]);
        let sources = named(&[
            "copy/src/lexer/mod.rs",
            "copy/src/eval/mod.rs",
            "copy/src/mod.rs",
        ]);
        assert_eq!(
            sources.find(EVAL, None, &both),
            SourceMatch::Named("copy/src/eval/mod.rs", &1)
        );

        let only_lexer = named(&["lexer/mod.rs"]);
        assert_eq!(
            only_lexer.find(EVAL, None, &both),
            SourceMatch::Unsure(Vec::new())
        );
    }

    #[test]
    fn a_match_that_could_be_another_file_is_left_to_the_user() {
        let bare = named(&["mod.rs"]);
        assert_eq!(
            bare.find(EVAL, None, &paths(&[EVAL])),
            SourceMatch::Named("mod.rs", &0)
        );
        let unsure = SourceMatch::Unsure(vec![("mod.rs", &0)]);
        assert_eq!(bare.find(EVAL, None, &paths(&[EVAL, LEXER])), unsure);

        let twins = named(&["mod.rs", "mod.rs"]);
        let unsure = SourceMatch::Unsure(vec![("mod.rs", &0), ("mod.rs", &1)]);
        assert_eq!(twins.find(EVAL, None, &paths(&[EVAL])), unsure);

        let elsewhere = named(&["lexer/mod.rs"]);
        let unsure = SourceMatch::Unsure(vec![("lexer/mod.rs", &0)]);
        assert_eq!(elsewhere.find(EVAL, None, &paths(&[EVAL])), unsure);
    }

    #[test]
    fn each_build_has_its_own_packed_file_which_no_dropped_one_replaces() {
        let [old, new, third] = [1, 2, 3].map(|byte| BuildId::new(&[byte; 20]).unwrap());
        let mut sources = named(&["mod.rs"]);
        sources.add_packed(EVAL.into(), vec![Some(old.clone())], 7);
        sources.add_packed(EVAL.into(), vec![Some(new.clone())], 8);

        let find = |build| sources.find(EVAL, Some(build), &paths(&[EVAL]));
        assert_eq!(
            [find(&old), find(&new)],
            [SourceMatch::Packed(&7), SourceMatch::Packed(&8)]
        );
        assert_eq!(find(&third), SourceMatch::Named("mod.rs", &0));
    }
}
