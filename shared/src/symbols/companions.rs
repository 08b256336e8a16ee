//! The further files that a binary's debug information is spread over.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::Binary;
use crate::address::BuildId;

/// A file that a binary's debug information refers to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Companion {
    /// A `.dwo` file. A relative `path` starts at the `folder` in which it was compiled.
    SplitUnit { path: String, folder: String },
    /// A `.dwp` file, which is named for the program.
    Package,
    /// The file into which `dwz` has moved what several binaries share. A relative `path` starts at
    /// the folder of the file that refers to it.
    Supplementary { path: String, build_id: BuildId },
}

/// Gives the files that may be a companion of a binary. Each is then checked by its id.
pub type FindCompanion = Rc<dyn Fn(&Binary, &Companion) -> Vec<Rc<Binary>>>;

/// Where a binary's companions come from, and which have been needed so far.
#[derive(Default)]
pub struct Companions {
    finders: RefCell<Vec<FindCompanion>>,
    used: RefCell<Vec<Rc<Binary>>>,
    missing: RefCell<BTreeSet<String>>,
}

impl Companions {
    /// Adds a place to look in. It must come before the binary's source lines are asked for.
    pub fn look_in(&self, finder: &FindCompanion) {
        let mut finders = self.finders.borrow_mut();
        if !finders.iter().any(|known| Rc::ptr_eq(known, finder)) {
            finders.push(finder.clone());
        }
    }

    /// The files that have been read.
    pub fn used(&self) -> Vec<Rc<Binary>> {
        self.used.borrow().clone()
    }

    /// The paths of those that were needed, and are absent or of another build.
    pub fn missing(&self) -> BTreeSet<String> {
        self.missing.borrow().clone()
    }

    pub(super) fn candidates(&self, binary: &Binary, wanted: &Companion) -> Vec<Rc<Binary>> {
        let finders = self.finders.borrow();
        finders
            .iter()
            .flat_map(|find| find(binary, wanted))
            .collect()
    }

    pub(super) fn note(&self, wanted: &Companion, found: Option<&Rc<Binary>>) {
        let mut used = self.used.borrow_mut();
        match (found, wanted) {
            (Some(file), _) if used.iter().rev().any(|known| Rc::ptr_eq(known, file)) => {}
            (Some(file), _) => used.push(file.clone()),
            (None, Companion::SplitUnit { path, .. } | Companion::Supplementary { path, .. }) => {
                self.missing.borrow_mut().insert(path.clone());
            }
            (None, Companion::Package) => {}
        }
    }
}
