//! From the ids in the address to each side's files.
//!
//! An id is that of a stored run, or `label:KEY=VALUE` for all stored runs with that label, or
//! `runs:FILTERS` for all that the API's filters find, or `local:TIME` for files that the user gave
//! this page.

use std::cell::RefCell;
use std::collections::HashSet;

use pmuscope_shared::run::api::{self as wire, Entry, Filter, Listing};
use pmuscope_shared::text::counted;
use pmuscope_shared::{fleet, perfdata, run};
use web_sys::File;

use super::stored::{self, RUNS};
use crate::metrics::Input;
use crate::runs::{api, entry_text};
use crate::widgets::folder::is_from_folder;
use crate::widgets::{Same, read_bytes};

pub const LABEL: &str = "label:";
const LOCAL: &str = "local:";
/// Each is a request, and a file that the browser holds.
const MAX_LABELLED: usize = 1000;

thread_local! {
    /// The files of each local id. They stay, so that Back finds them.
    static KEPT: RefCell<Vec<(String, Vec<File>)>> = const { RefCell::new(Vec::new()) };
}

/// Keeps files for a side, and gives their id. Files that are kept already have the same id again.
pub fn keep(files: Vec<File>) -> String {
    let identity = |file: &File| {
        (
            file.name(),
            file.size().to_bits(),
            file.last_modified().to_bits(),
        )
    };
    KEPT.with_borrow_mut(|kept| {
        let is_same = |known: &[File]| known.iter().map(identity).eq(files.iter().map(identity));
        if let Some((id, _)) = kept.iter().find(|(_, known)| is_same(known)) {
            return id.clone();
        }
        // The time keeps an address from before a reload from finding other files.
        let id = format!("{LOCAL}{}-{}", js_sys::Date::now() as u64, kept.len());
        kept.push((id.clone(), files));
        id
    })
}

/// What one id stands for.
pub struct Item {
    pub id: String,
    pub name: String,
    /// Why it has no files, if it has none.
    pub problem: Option<api::Error>,
}

/// One side's files, by what they are.
pub struct Files {
    pub items: Vec<Item>,
    pub counts: Same<Input>,
    pub recordings: Vec<File>,
    /// Binaries, sources and folders, for the recordings.
    pub others: Vec<File>,
}

impl Files {
    pub fn name(&self) -> String {
        let names = Vec::from_iter(self.items.iter().map(|item| item.name.as_str()));
        listed(&names)
    }
}

fn listed(names: &[&str]) -> String {
    match names {
        [first, others @ ..] if others.len() > 1 => {
            format!("{first} and {}", counted(others.len(), "other"))
        }
        few => few.join(" and "),
    }
}

pub async fn load(ids: Vec<String>) -> Files {
    let mut items = Vec::new();
    let mut files = Vec::new();
    let mut stored = HashSet::new();
    for id in ids {
        let (name, problem) = match find(&id, &mut stored).await {
            Ok((name, found)) => {
                files.extend(found);
                (name, None)
            }
            Err(problem) if id.starts_with(LOCAL) => (
                "Files from before the page was loaded".into(),
                Some(problem),
            ),
            Err(problem) => (id.clone(), Some(problem)),
        };
        items.push(Item { id, name, problem });
    }

    let mut kinds = Vec::new();
    for file in &files {
        kinds.push(kind_of(file).await);
    }
    // A folder beside a recording is one of sources, whatever old recordings lie in it.
    let is_measurement = |kind: &Kind| matches!(kind, Kind::Recording | Kind::Run);
    let has_loose = files
        .iter()
        .zip(&kinds)
        .any(|(file, kind)| is_measurement(kind) && !is_from_folder(file));
    let has_recordings = kinds.contains(&Kind::Recording);

    let mut counts = Vec::new();
    let mut recordings = Vec::new();
    let mut others = Vec::new();
    for (file, kind) in files.into_iter().zip(kinds) {
        match kind {
            _ if has_loose && is_from_folder(&file) => others.push(file),
            Kind::Recording => recordings.push(file),
            Kind::Run => counts.push(file),
            Kind::Text if !has_recordings => counts.push(file),
            Kind::Text | Kind::Other => others.push(file),
        }
    }
    Files {
        items,
        counts: Same(Input::dropped(counts).await.into()),
        recordings,
        others,
    }
}

/// An id's name and files. A run whose id is among the `stored` ones so far is not fetched again.
async fn find(id: &str, stored: &mut HashSet<String>) -> Result<(String, Vec<File>), api::Error> {
    if id.starts_with(LOCAL) {
        let files = KEPT.with_borrow(|kept| kept.iter().find(|(known, _)| known == id).cloned());
        let gone =
            || api::Error::Other("the browser does not keep files, so give them again".into());
        let (_, files) = files.ok_or_else(gone)?;

        // The files of a folder are named for the folder.
        let names = Vec::from_iter(files.iter().map(File::name));
        let mut names = Vec::from_iter(
            names
                .iter()
                .filter_map(|name| name.split_inclusive('/').next()),
        );
        names.dedup();
        return Ok((listed(&names), files));
    }

    if let Some(query) = id.strip_prefix(RUNS) {
        return stored::find(query).await;
    }

    let (name, entries, binaries) = match id.strip_prefix(LABEL) {
        Some(label) => {
            let entries = labelled(label).await?;
            (
                format!("{label} ({})", counted(entries.len(), "file")),
                entries,
                format!("binaries?label={}", js_sys::encode_uri_component(label)),
            )
        }
        None => {
            let entry = api::entry(id).await?;
            (
                entry_text(&entry),
                vec![entry],
                format!("runs/{id}/binaries"),
            )
        }
    };
    let mut files = Vec::new();
    for entry in entries
        .iter()
        .filter(|entry| stored.insert(entry.id.clone()))
    {
        files.push(api::download(entry).await?);
    }
    if entries
        .iter()
        .any(|entry| entry.kind == wire::Kind::Recording)
    {
        files.extend(api::binaries(&binaries).await?);
    }
    Ok((name, files))
}

/// Oldest first, which is the order of the command line.
async fn labelled(label: &str) -> Result<Vec<Entry>, api::Error> {
    let filter = Filter {
        label: label.into(),
        limit: Some(MAX_LABELLED + 1),
        ..Filter::default()
    };
    let query = serde_urlencoded::to_string(filter).expect("a filter is a flat struct");
    let Listing { mut runs } = api::get(&format!("runs?{query}")).await?;
    runs.reverse();
    match runs.len() {
        0 => Err(api::Error::Other(
            "nothing is stored with this label".into(),
        )),
        1..=MAX_LABELLED => Ok(runs),
        _ => Err(api::Error::Other(format!(
            "the page takes up to {} a side: use `pmuscope compare --server`",
            counted(MAX_LABELLED, "file")
        ))),
    }
}

#[derive(PartialEq)]
enum Kind {
    Recording,
    Run,
    Text,
    Other,
}

async fn kind_of(file: &File) -> Kind {
    // Only the top of a folder is looked at, since below it there may be thousands of sources.
    if file.name().matches('/').count() > 1 {
        return Kind::Other;
    }
    let start = match file.slice_with_i32_and_i32(0, 8) {
        Ok(start) => read_bytes(&start, 8).await.unwrap_or_default(),
        Err(_) => Vec::new(),
    };
    if perfdata::is_recording(&start) || fleet::is_summary(&start) {
        Kind::Recording
    } else if run::is_run(&start) {
        Kind::Run
    } else if start.starts_with(b"\x7fELF") {
        Kind::Other
    } else {
        Kind::Text
    }
}
