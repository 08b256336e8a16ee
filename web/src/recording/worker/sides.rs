//! The two sides of a comparison. Each recording is read with its own side's files.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use pmuscope_shared::compare::{Basis, Comparison, Digest, Side, compare_profiles};
use pmuscope_shared::export::write_change_svg;
use pmuscope_shared::session::Filter;
use web_sys::File;

use super::open::Session;
use super::read;
use crate::recording::protocol::{Compared, Opened, OpenedSides, Options, SideFiles};
use crate::widgets::folder::is_from_folder;

/// Of each table. More would only slow the page.
const MAX_ROWS: usize = 5000;
/// The busiest are offered as filters.
const MAX_PROCESSES: usize = 100;

pub struct Sides {
    digests: [Side<Digest>; 2],
    /// For each side, that of its first recording, which finds its sources.
    sessions: Vec<Session>,
    remarks: Remarks,
}

/// What the recordings tell beside their weights.
#[derive(Default)]
struct Remarks {
    warnings: BTreeSet<String>,
    notes: Vec<String>,
    /// The samples of each process, by its name. The ids differ from side to side.
    processes: BTreeMap<String, u64>,
    events: BTreeSet<String>,
}

impl Remarks {
    fn add(&mut self, side: &str, opened: Opened, is_first: bool) {
        for process in opened.summary.processes {
            if let Some(name) = process.name {
                *self.processes.entry(name).or_default() += process.samples;
            }
        }
        self.events
            .extend(opened.events.into_iter().map(|event| event.name));

        let on_side = |text: &str| format!("On the side {side}: {text}");
        self.warnings
            .extend(opened.remarks.iter().map(|remark| on_side(&remark.text)));
        if is_first {
            let unused = opened.files.iter().filter(|file| !file.is_used);
            self.notes.extend(unused.map(|file| {
                on_side(&format!(
                    "{} is {}.",
                    file.name,
                    file.purpose.trim_end_matches('.')
                ))
            }));
            self.notes
                .extend(opened.name_notes.iter().map(|note| on_side(note)));
        }
    }
}

impl Sides {
    /// `files` has each side's recordings and then its other files.
    pub async fn open(
        mut files: &[File],
        layout: [SideFiles; 2],
        filter: Filter,
        progress: impl Fn(f64),
    ) -> Result<(Sides, OpenedSides), String> {
        let count = (layout[0].recordings + layout[1].recordings) as f64;
        let mut options = Options {
            pass: Digest::pass_options(filter),
            event: None,
            force: false,
        };
        let mut sides = Sides {
            digests: layout
                .each_ref()
                .map(|side| Side::new(&side.name, Vec::new())),
            sessions: Vec::new(),
            remarks: Remarks::default(),
        };

        let mut done = 0.0;
        let mut can_filter = true;
        for (side, word) in ["before", "after"].into_iter().enumerate() {
            let recordings = files
                .split_off(..layout[side].recordings)
                .unwrap_or_default();
            let others = files.split_off(..layout[side].others).unwrap_or_default();
            for (at, recording) in recordings.iter().enumerate() {
                can_filter &= !read::is_summary(recording).await;
                let own = [&[loose(recording)?], others].concat();
                let report = |share| progress((done + share) / count);
                let (session, opened) = Session::open(&own, options.clone(), report).await?;
                done += 1.0;
                progress(done / count);

                let digest = Digest::of(session.explorer.symbolized()).ok_or_else(|| {
                    format!(
                        "{}, on the side {word}, has no samples to compare. {}",
                        recording.name(),
                        opened.stack_notes.join(" ")
                    )
                })?;
                options.event.get_or_insert_with(|| digest.event().into());
                sides.digests[side].inputs.push(digest);
                sides.remarks.add(word, opened, at == 0);
                if at == 0 {
                    sides.sessions.push(session);
                }
            }
        }

        if !can_filter {
            sides.remarks.processes.clear();
            sides.remarks.events.clear();
        }
        let mut processes = Vec::from_iter(&sides.remarks.processes);
        processes.sort_by_key(|&(_, samples)| std::cmp::Reverse(samples));
        let opened = OpenedSides {
            processes: processes
                .iter()
                .take(MAX_PROCESSES)
                .map(|(name, _)| name.to_string())
                .collect(),
            events: sides.remarks.events.iter().cloned().collect(),
        };
        Ok((sides, opened))
    }

    fn comparison(&self, basis: Basis) -> Comparison {
        let mut comparison = compare_profiles(&self.digests[0], &self.digests[1], basis, false);
        comparison
            .warnings
            .extend(self.remarks.warnings.iter().cloned());
        if let Some(profile) = &mut comparison.profile {
            profile.notes.extend(self.remarks.notes.iter().cloned());
        }
        comparison
    }

    pub fn changes(&self, basis: Basis) -> Option<Compared> {
        let mut comparison = self.comparison(basis);
        let profile = comparison.profile.as_mut()?;
        let totals = [
            profile.sampled_functions().len(),
            profile.cycles.len(),
            profile.branches.len(),
        ];
        profile.truncate(MAX_ROWS);
        Some(Compared {
            flame: std::mem::take(&mut profile.flame),
            comparison,
            totals,
        })
    }

    pub fn svg(&self, basis: Basis) -> Result<String, Box<dyn Error>> {
        let comparison = self.comparison(basis);
        let mut bytes = Vec::new();
        write_change_svg(
            &comparison,
            comparison.profile.as_ref().ok_or("there are no samples")?,
            &mut bytes,
        )?;
        Ok(String::from_utf8(bytes)?)
    }

    /// The text of each line, where the side has its source.
    pub async fn lines(&self, side: usize, places: &[(String, u32)]) -> Vec<Option<String>> {
        let session = &self.sessions[side];
        let mut texts = Vec::new();
        for places in places.chunk_by(|a, b| a.0 == b.0) {
            let source = session
                .sources
                .sure_text(&session.explorer, &places[0].0)
                .await;
            let line = |(_, number): &(String, u32)| {
                let line = source
                    .as_ref()?
                    .lines()
                    .nth(number.checked_sub(1)? as usize)?;
                Some(line.trim().to_owned())
            };
            texts.extend(places.iter().map(line));
        }
        texts
    }
}

/// A recording under its own name, without that of its folder. A session does not look in folders
/// for one.
fn loose(recording: &File) -> Result<File, String> {
    if !is_from_folder(recording) {
        return Ok(recording.clone());
    }
    let name = recording.name();
    let name = name.rsplit('/').next().unwrap_or_default();
    File::new_with_blob_sequence(&js_sys::Array::of1(recording), name)
        .map_err(|_| format!("{name} can't be read"))
}
