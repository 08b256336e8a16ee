//! Sides that are stored runs, in a server or in a data directory.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pmuscope_shared::run::api::{Entry, Kind, RunQuery};
use pmuscope_shared::text::{counted, thousands};

use super::files::Files;
use super::recordings::Recordings;
use crate::client::Client;
use crate::commands::stored::{Source, StoredArgs, describe, download};
use crate::{moments, terminal};

/// A server sums a side's recordings in this many batches, whose spread gives the noise.
const BATCHES: usize = 20;
/// Each run of counts is a download. More than this would narrow no interval that matters.
const MAX_COUNTS: usize = 1000;

#[derive(clap::Args)]
pub struct StoredSides {
    #[command(flatten)]
    both: StoredArgs,
    /// As the side before, the stored runs with this label; several with commas between
    #[arg(long, value_name = "KEY=VALUE", conflicts_with_all = ["before"], help_heading = "Stored runs")]
    before_label: Option<String>,
    /// The same for the side after
    #[arg(long, value_name = "KEY=VALUE", conflicts_with_all = ["after"], help_heading = "Stored runs")]
    after_label: Option<String>,
    /// Compare the stored runs from before this time with those since
    #[arg(long, value_name = "TIME", value_parser = moments::parse, conflicts_with_all = ["before", "after"], help_heading = "Stored runs")]
    split: Option<u64>,
    /// Without --server, the data directory that has them, if not the default one of `serve`
    #[arg(long, value_name = "DIR", conflicts_with_all = ["server"], help_heading = "Stored runs")]
    data: Option<PathBuf>,
}

impl StoredSides {
    pub fn client(&self) -> Result<Option<Client>> {
        self.both.client()
    }

    /// Refuses flags that would choose nothing.
    pub fn check(&self) -> Result<()> {
        ensure!(
            !self.both.are_given() || self.queries().iter().any(Option::is_some),
            "tell the stored runs before from those after, by --before-label and --after-label or \
             by --split TIME"
        );
        Ok(())
    }

    /// For each side that is of stored runs, its name and what finds them.
    fn queries(&self) -> [Option<(String, RunQuery)>; 2] {
        let mut before = self.both.query(None);
        let mut after = before.clone();
        if let Some(split) = self.split {
            before.until_ms = Some(before.until_ms.map_or(split, |until| until.min(split)));
            after.since_ms = after.since_ms.max(Some(split));
        }

        let side = |mut query: RunQuery, label: &Option<String>, word: &str| {
            let mut names = Vec::from_iter(label.clone());
            if let Some(label) = label {
                let all = [&query.filter.label, label]
                    .into_iter()
                    .filter(|it| !it.is_empty());
                query.filter.label = Vec::from_iter(all.cloned()).join(",");
            }
            if let Some(split) = self.split {
                names.push(format!("{word} {}", moments::text(split)));
            }
            (!names.is_empty()).then(|| (names.join(", "), query))
        };
        [
            side(before, &self.before_label, "before"),
            side(after, &self.after_label, "since"),
        ]
    }

    /// The files of each side that is of stored runs.
    pub fn sides(&self, needs_samples: bool) -> Result<[Option<Files>; 2]> {
        let source = self.both.source(self.data.as_deref())?;
        let side = |side: Option<(String, RunQuery)>| {
            let Some((name, query)) = side else {
                return Ok(None);
            };
            let files = match &source {
                Source::Server(server) => from_server(server, name, &query, needs_samples)?,
                Source::Directory(_) => Files::sorted(name, source.files(&query)?.paths)?,
            };
            ensure!(
                !files.counts.is_empty() || !files.recordings.is_empty(),
                "nothing is stored{}",
                describe(&query)
            );
            Ok(Some(files))
        };
        let [before, after] = self.queries();
        Ok([side(before)?, side(after)?])
    }
}

fn from_server(
    server: &Client,
    name: String,
    query: &RunQuery,
    needs_samples: bool,
) -> Result<Files> {
    let runs = server.list(query)?.into_iter().rev().map(|run| run.entry);
    let (mut counts, recordings): (Vec<Entry>, Vec<Entry>) =
        runs.partition(|run| run.kind == Kind::Counts);
    let mut files = Files {
        name,
        ..Files::default()
    };

    if counts.len() > MAX_COUNTS {
        files.notes.push(format!(
            "Of the {} of {}, a random {} are compared.",
            counted(counts.len(), "counted run"),
            files.name,
            thousands(MAX_COUNTS as u64)
        ));
        // An id is a hash.
        counts.sort_by(|a, b| a.id.cmp(&b.id));
        counts.truncate(MAX_COUNTS);
    }
    let downloaded = download(server, &counts)?;
    files.counts.clone_from(&downloaded.paths);
    files.downloads.push(downloaded);

    // With one recording the noise comes from its slices of time, which a summary lacks.
    if needs_samples || recordings.len() <= 1 {
        if recordings.len() > 1 {
            terminal::note(
                "a filter needs more than the server's summaries, so each recording is downloaded",
            );
        }
        let downloaded = download(server, &recordings)?;
        files.recordings = downloaded
            .paths
            .iter()
            .cloned()
            .map(Recordings::File)
            .collect();
        files.downloads.push(downloaded);
    } else {
        let batches = server.merged(query, Some(BATCHES))?.into_iter();
        files.recordings = batches
            .map(|batch| Recordings::Batch(batch.into()))
            .collect();
    }
    Ok(files)
}
