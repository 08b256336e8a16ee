//! The files that the user has added to a recording, which outlast a visit to another page.

use std::cell::RefCell;

use js_sys::Set;
use web_sys::File;
use yew::prelude::*;

use super::choices::Choices;
use crate::route::{Route, use_query};

thread_local! {
    /// By the address of the recording that they were given for.
    static KEPT: RefCell<Vec<(String, Extras)>> = const { RefCell::new(Vec::new()) };
}

/// What the user has given beside the recording.
#[derive(Clone, Default, PartialEq)]
pub struct Extras {
    pub added: Vec<File>,

    /// Those that were opened with the recording, and are no longer wanted.
    pub removed: Vec<File>,
    pub force: bool,
}

impl Extras {
    /// A file that is given again takes the place of the first.
    pub fn add(&mut self, files: Vec<File>) {
        let mut names: Vec<String> = files.iter().map(identity).collect();
        names.sort();
        self.added
            .retain(|file| names.binary_search(&identity(file)).is_err());
        self.added.extend(files);
    }

    /// All files to read.
    pub fn with(&self, opened: &[File]) -> Vec<File> {
        let removed = set_of(&self.removed);
        let opened = opened.iter().filter(|file| !removed.has(file));
        opened.chain(&self.added).cloned().collect()
    }

    pub fn remove(&mut self, files: Vec<File>) {
        let unwanted = set_of(&files);
        self.added.retain(|file| !unwanted.has(file));

        self.removed.extend(files);
        // The next file of another build is asked about again.
        self.force &= !self.added.is_empty();
    }
}

/// A folder has too many files to search them for each other file.
fn set_of(files: &[File]) -> Set {
    Set::new(&files.iter().collect::<js_sys::Array>())
}

fn identity(file: &File) -> String {
    let modified = file.last_modified() as u64;
    format!("{} {modified} {}", file.size() as u64, file.name())
}

/// The extras of the recording that the address names.
#[derive(Clone)]
pub struct Given {
    pub address: String,
    redraw: UseForceUpdateHandle,
}

impl Given {
    pub fn get(&self) -> Extras {
        KEPT.with_borrow(|kept| {
            let found = kept.iter().find(|(address, _)| *address == self.address);
            found.map(|(_, extras)| extras.clone()).unwrap_or_default()
        })
    }

    /// A callback that changes the extras as they are by then.
    pub fn change(&self, change: fn(&mut Extras, Vec<File>)) -> Callback<Vec<File>> {
        let this = self.clone();
        Callback::from(move |files| {
            let mut extras = this.get();
            change(&mut extras, files);
            KEPT.with_borrow_mut(|kept| {
                kept.retain(|(address, _)| *address != this.address);
                kept.push((this.address.clone(), extras));
            });
            this.redraw.force_update();
        })
    }
}

#[hook]
pub fn use_given() -> Given {
    let query = use_query::<Choices>();
    let route = yew_router::hooks::use_route().unwrap_or(Route::Recording);
    Given {
        address: route.href_with(&query.of_same_files()),
        redraw: use_force_update(),
    }
}
