//! The runs in what was pasted or dropped.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};

use pmuscope_shared::compare::{Measurement, Side};
use pmuscope_shared::counters::Spread;
use pmuscope_shared::perfstat::{self, Remarks, StatRun};
use pmuscope_shared::{run, text};
use web_sys::File;

use crate::widgets::{read_bytes, read_text};

/// The limit on the size of an input. A larger one would freeze the page while it is read, and is
/// left to `pmuscope eval`.
const MAX_BYTES: usize = 64 << 20;
/// How many bytes at the start of a file are enough to recognize a stored run.
const START: usize = 64;

/// What the user gave, and the runs in it.
#[derive(Default)]
pub struct Input {
    /// The pasted text, which is empty if files were dropped.
    pub text: String,
    pub runs: Vec<StatRun>,
    /// Where each run is from.
    pub origins: Vec<Origin>,
    /// The files that were dropped, in the order of their runs.
    pub files: Vec<File>,
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    /// What was left out of the text, or of each file.
    pub remarks: Vec<(String, Remarks)>,
    /// A hash that distinguishes this input from others.
    pub fingerprint: String,
}

/// What a comparison needs of a run beside its counts.
pub struct Origin {
    /// The name of its file, or else what perf says that it counted.
    pub title: String,
    pub spread: Option<Spread>,
    stored: Option<run::Run>,
}

type Runs = Result<Vec<(StatRun, Origin)>, Box<dyn Error>>;

impl Input {
    pub fn pasted(text: String) -> Self {
        let mut input = Input::default();
        if !text.trim().is_empty() {
            let runs = fits(text.len() as f64).and_then(|()| input.read("The text", &text));
            input.add("The text", runs);
        }
        Input {
            fingerprint: fingerprint(&text),
            text,
            ..input
        }
    }

    pub async fn dropped(files: Vec<File>) -> Self {
        let identity = |file: &File| (file.name(), file.last_modified().to_bits());
        let mut input = Input {
            fingerprint: fingerprint(files.iter().map(identity).collect::<Vec<_>>()),
            ..Input::default()
        };
        for file in &files {
            let mut runs = input.runs_in(file).await;
            for (_, origin) in runs.iter_mut().flatten() {
                origin.title = file.name();
            }
            input.add(&file.name(), runs);
        }
        Input { files, ..input }
    }

    /// The counts of `scope` in the runs at these indexes, as one side of a comparison.
    pub fn side(
        &self,
        name: String,
        runs: std::ops::Range<usize>,
        scope: Option<&str>,
    ) -> Result<Side<Measurement>, String> {
        let measurement = |at: usize| {
            let origin = &self.origins[at];
            let measurement = match &origin.stored {
                Some(run) => Measurement::of_run(run, scope),
                None => Measurement::of_pasted_run(&self.runs[at], origin.spread.as_ref(), scope),
            };
            measurement.map_err(|why| format!("{} can't be compared: {why}.", origin.title))
        };
        Ok(Side::new(
            name,
            runs.map(measurement).collect::<Result<_, _>>()?,
        ))
    }

    async fn runs_in(&mut self, file: &File) -> Runs {
        let start = file
            .slice_with_i32_and_i32(0, START as i32)
            .map_err(|_| "the browser cannot open it")?;
        let start = read_bytes(&start, START).await?;
        // Check this before the size, so that a large recording is reported as a recording and not
        // as too large.
        perfstat::refuse_recording(&start)?;
        fits(file.size())?;
        if !run::is_run(&start) {
            return self.read(&file.name(), &read_text(file, MAX_BYTES).await?);
        }

        let run = run::Run::parse(read_bytes(file, MAX_BYTES).await?)?;
        if run.ending.is_none() {
            self.warnings.push(format!(
                "{} was cut short, so these are only the counts that were saved by then.",
                file.name()
            ));
        }

        let counts = run.counts(run::View::STORED)?;
        let origin = Origin {
            title: file.name(),
            spread: run.spread(run::Scopes::Each),
            stored: Some(run),
        };
        Ok(vec![(
            StatRun {
                subject: None,
                counts,
            },
            origin,
        )])
    }

    /// The runs in the output of `perf stat`, which is called `what`.
    fn read(&mut self, what: &str, text: &str) -> Runs {
        let paste = perfstat::read(text)?;
        self.remarks.push((what.into(), paste.remarks));
        let with_origin = |(run, spread): (StatRun, _)| {
            let title = run.subject.clone().unwrap_or("counts".into());
            (
                run,
                Origin {
                    title,
                    spread,
                    stored: None,
                },
            )
        };
        Ok(paste
            .runs
            .into_iter()
            .zip(paste.spreads)
            .map(with_origin)
            .collect())
    }

    fn add(&mut self, what: &str, runs: Runs) {
        match runs {
            Ok(runs) => {
                for (run, origin) in runs {
                    self.runs.push(run);
                    self.origins.push(origin);
                }
            }
            Err(problem) => self
                .problems
                .push(format!("{what} cannot be read: {problem}.")),
        }
    }
}

fn fingerprint(content: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:08x}", hasher.finish() as u32)
}

fn fits(bytes: f64) -> Result<(), Box<dyn Error>> {
    let refusal = || {
        format!(
            "it is past the page's limit of {}; use `pmuscope eval`",
            text::bytes(MAX_BYTES as u64)
        )
    };
    if bytes <= MAX_BYTES as f64 {
        Ok(())
    } else {
        Err(refusal().into())
    }
}
