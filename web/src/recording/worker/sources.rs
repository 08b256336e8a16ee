//! The text of a source file, unless there is reason to doubt that it is the one that was compiled.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use pmuscope_shared::Explorer;
use pmuscope_shared::address::ModuleId;
use pmuscope_shared::symbols::{SourceChecksum, SourceMatch, Sources};
use pmuscope_shared::text;
use wasm_bindgen::JsCast;
use web_sys::{Blob, File};

use super::read;
use crate::recording::protocol::{SourceRequest, SourceText};

pub const MAX_SOURCE: u64 = 4 << 20;

/// What a module's debug information tells of its sources.
struct Compiled {
    paths: BTreeSet<String>,
    checksums: BTreeMap<String, SourceChecksum>,
}

/// The source files at hand. They are read when they are shown.
#[derive(Default)]
pub struct SourceFiles {
    pub files: Sources<Blob>,
    /// When each of the user's binaries was last written, by its name, in milliseconds since 1970.
    pub binary_times: HashMap<String, f64>,
    compiled: RefCell<HashMap<ModuleId, Rc<Compiled>>>,
}

impl SourceFiles {
    pub async fn text(
        &self,
        explorer: &Explorer,
        request: &SourceRequest,
    ) -> Result<SourceText, &'static str> {
        let SourceRequest {
            module,
            path,
            chosen,
        } = request;
        let compiled = self.compiled(explorer, *module);
        let (candidates, is_sure) =
            match self
                .files
                .find(path, explorer.build_id(*module), &compiled.paths)
            {
                SourceMatch::Packed(file) => return found(file).await,
                SourceMatch::Named(name, file) => (vec![(name, file)], true),
                SourceMatch::Unsure(candidates) => (candidates, false),
                _ => (Vec::new(), false),
            };
        if let Some((_, file)) = chosen.and_then(|index| candidates.get(index)) {
            return found(file).await;
        }

        let checksum = compiled.checksums.get(path);
        if let Some(&checksum) = checksum {
            for (_, file) in &candidates {
                if SourceChecksum::of(&read::bytes(file, 0, MAX_SOURCE).await?) == checksum {
                    return found(file).await;
                }
            }
        }
        match candidates[..] {
            [] => Ok(SourceText::Absent),
            [(name, file)]
                if checksum.is_some() || (is_sure && self.is_newer(file, explorer, *module)) =>
            {
                Ok(SourceText::Edited {
                    name: name.into(),
                    is_certain: checksum.is_some(),
                })
            }
            [(_, file)] if is_sure => found(file).await,
            _ => Ok(SourceText::Ambiguous(
                candidates
                    .iter()
                    .map(|(name, _)| name.to_string())
                    .collect(),
            )),
        }
    }

    /// The text of the source at `path`, in whichever module has it, if nothing speaks against it.
    pub async fn sure_text(&self, explorer: &Explorer, path: &str) -> Option<String> {
        let has_it = |&module: &ModuleId| self.compiled(explorer, module).paths.contains(path);
        let request = SourceRequest {
            module: explorer.modules(None).find(has_it)?,
            path: path.into(),
            chosen: None,
        };
        match self.text(explorer, &request).await {
            Ok(SourceText::Found(text)) => Some(text),
            _ => None,
        }
    }

    fn compiled(&self, explorer: &Explorer, module: ModuleId) -> Rc<Compiled> {
        let read = || {
            Rc::new(Compiled {
                paths: explorer.source_files(module),
                checksums: explorer.source_checksums(module),
            })
        };
        self.compiled
            .borrow_mut()
            .entry(module)
            .or_insert_with(read)
            .clone()
    }

    /// Whether `source` was written after a file of the module that the user gave.
    fn is_newer(&self, source: &Blob, explorer: &Explorer, module: ModuleId) -> bool {
        let edited = source.dyn_ref().map(File::last_modified);
        let mut built = explorer
            .image(module)
            .files()
            .filter_map(|file| self.binary_times.get(&file.name));
        built.any(|&built| edited.is_some_and(|edited| edited > built))
    }
}

async fn found(file: &Blob) -> Result<SourceText, &'static str> {
    let bytes = read::bytes(file, 0, MAX_SOURCE).await?;
    Ok(SourceText::Found(text::decode(&bytes).into_owned()))
}
