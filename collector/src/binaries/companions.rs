//! Looking for the `.dwo`, `.dwp` and `dwz` files that debug information refers to.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pmuscope_shared::symbols::{Binary, Companion, FindCompanion};

use super::debuginfod::{Debuginfod, Wanted};
use super::{Places, open};

/// Looks for the companions of the module with this `program`.
pub fn finder(places: &Places, debuginfod: Option<Debuginfod>, program: &Binary) -> FindCompanion {
    let places = places.clone();
    let program = PathBuf::from(&program.name);
    let opened = RefCell::new(HashMap::new());

    Rc::new(move |referrer, wanted| {
        let mut opened = opened.borrow_mut();
        let mut read = |path: PathBuf| {
            let entry = opened.entry(path);
            entry
                .or_insert_with_key(|path: &PathBuf| open(path).ok())
                .clone()
        };
        let paths = paths(&places, &program, Path::new(&referrer.name), wanted);
        let mut found: Vec<Rc<Binary>> = paths.into_iter().filter_map(&mut read).collect();

        if let (Companion::Supplementary { build_id, .. }, Some(debuginfod)) = (wanted, &debuginfod)
            && !found
                .iter()
                .any(|file| file.build_id.as_ref() == Some(build_id))
        {
            found.extend(debuginfod.get(build_id, Wanted::DebugInfo).and_then(read));
        }
        found
    })
}

fn paths(places: &Places, program: &Path, referrer: &Path, wanted: &Companion) -> Vec<PathBuf> {
    let below_symfs = |path: PathBuf| places.rooted(&path.to_string_lossy());
    match wanted {
        Companion::Package => {
            Vec::from([program, referrer].map(|path| path.with_added_extension("dwp")))
        }
        Companion::SplitUnit { path, folder } => {
            let name = Path::new(path).file_name().unwrap_or_default();
            vec![
                below_symfs(Path::new(folder).join(path)),
                program.with_file_name(path),
                program.with_file_name(name),
            ]
        }
        Companion::Supplementary { path, build_id } => {
            // A debug file is often reached through a link, and its path starts at its real place.
            let real = referrer.canonicalize().unwrap_or(referrer.into());
            let at_path = match path.starts_with('/') {
                true => places.rooted(path),
                false => real.with_file_name(path),
            };
            [at_path]
                .into_iter()
                .chain(places.installed(Some(build_id)))
                .collect()
        }
        _ => Vec::new(),
    }
}
