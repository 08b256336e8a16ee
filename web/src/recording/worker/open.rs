//! Making one explorer of the user's files.

use std::cell::RefCell;
use std::error::Error;
use std::rc::Rc;

use gloo_file::ObjectUrl;
use pmuscope_shared::Explorer;
use pmuscope_shared::export::{StackExport, StackFormat, write_stacks};
use pmuscope_shared::perfdata::Access;
use pmuscope_shared::profile::{Pass, PassOptions, Profile};
use pmuscope_shared::report::stacks::timeline;
use pmuscope_shared::report::{Reader, branch_notes, name_notes, stack_facts, stack_notes};
use pmuscope_shared::session::{Leniency, Mismatch, Offered};
use pmuscope_shared::symbols::Binary;
use pmuscope_shared::text::thousands;
use web_sys::File;

use super::files::Others;
use super::read;
use super::sources::SourceFiles;
use super::uses::{Outcome, lacking};
use crate::recording::protocol::{Download, FileUse, Opened, Options, Remark};

/// The threads that get a timeline of their own.
const MAX_TIMELINES: usize = 60;

const NO_RECORDING: &str = "There is no recording among these files, and a folder is not searched \
                            for one. They are kept: drop the perf.data that they are for.";

pub struct Session {
    pub explorer: Explorer,
    inputs: Inputs,
    pub sources: SourceFiles,
    /// The page saves a file after the answer has come, so its URL must outlive that.
    last_download: RefCell<Option<ObjectUrl>>,
}

/// What a profile is read from.
struct Inputs {
    recordings: Vec<File>,
    binaries: Rc<Offered>,
    options: Options,
}

impl Inputs {
    async fn read(&self, options: &PassOptions, progress: impl Fn(f64)) -> Result<Profile, String> {
        let new_pass = || {
            let binaries = self.binaries.clone();
            let force = self.options.force;
            Pass::new(
                Access::Random,
                options.clone(),
                Box::new(move |module, _| binaries.image_of(module, force)),
            )
        };
        read::recordings(&self.recordings, options, new_pass, progress).await
    }

    /// Gives `explorer` the binaries, and gives back those that it has no use for.
    fn attach(&self, explorer: &mut Explorer) -> Vec<(Rc<Binary>, Mismatch)> {
        let leniency = Leniency {
            module: None,
            force: self.options.force,
        };
        explorer.add_offered(&self.binaries, leniency)
    }
}

impl Session {
    pub async fn open(
        files: &[File],
        options: Options,
        progress: impl Fn(f64),
    ) -> Result<(Session, Opened), String> {
        let mut others = Others::default();
        let recordings = others.sort_out(files).await;
        if recordings.is_empty() {
            return Err(NO_RECORDING.into());
        }
        let mut remarks = Vec::new();
        let mut inputs = Inputs {
            recordings,
            binaries: Rc::new(others.binaries.clone()),
            options,
        };

        let pass = inputs.options.pass.clone();
        let mut profile = inputs.read(&pass, &progress).await?;
        if others.take_binaries_of(&profile).await {
            // Stacks are unwound as they are read, so they may be longer now.
            inputs.binaries = Rc::new(others.binaries.clone());
            profile = inputs.read(&pass, &progress).await?;
        }
        let mut explorer = Explorer::showing(profile, inputs.options.event.as_deref());

        // With no sample left there are no modules, and that the files match none would only
        // mislead.
        let mut refused = Vec::new();
        if explorer.symbolized().profile().summary.samples_used() > 0 {
            refused = inputs.attach(&mut explorer);
            remarks.extend(explorer.warnings().into_iter().map(Remark::from));
        }
        let compiled = others.compiled_sources(&explorer);
        others.take_sources_among(&compiled);

        let outcome = Outcome {
            explorer: &explorer,
            others: &others,
            refused: &refused,
            compiled: &compiled,
        };
        let uses = outcome.uses();
        remarks.splice(..0, outcome.remarks());
        remarks.splice(..0, others.remarks);
        let mut opened = describe(&explorer, remarks, uses);
        // The findings of one run say nothing of a sum of several.
        if inputs.recordings.len() == 1 {
            opened.diagnosis = others.diagnosis;
            opened.counts = others.counts;
        }
        Ok((
            Session {
                explorer,
                inputs,
                sources: others.sources,
                last_download: RefCell::new(None),
            },
            opened,
        ))
    }

    /// The call stacks as a file.
    pub async fn export(
        &self,
        format: StackFormat,
        export: StackExport,
    ) -> Result<Download, Box<dyn Error>> {
        let mut bytes = Vec::new();
        let note = if format == StackFormat::Firefox {
            // Only this format wants every sample, so they are not kept until it is asked for.
            let mut options = self.inputs.options.pass.clone();
            options.log = true;
            let mut explorer = Explorer::of(self.inputs.read(&options, |_| {}).await?);
            self.inputs.attach(&mut explorer);
            write_stacks(explorer.symbolized(), format, export, &mut bytes)?
        } else {
            write_stacks(self.explorer.symbolized(), format, export, &mut bytes)?
        };

        let url = ObjectUrl::from(gloo_file::Blob::new_with_options(
            &bytes[..],
            Some("application/octet-stream"),
        ));
        let download = Download {
            url: url.to_string(),
            note,
        };
        self.last_download.replace(Some(url));
        Ok(download)
    }
}

/// Has each figure tell whether it is of the samples that pass the filter, or of all.
fn mark_filtered(facts: &mut [(&str, String)], profile: &Profile) {
    let all = thousands(profile.summary.samples);
    let used = thousands(profile.summary.samples_used());
    for (title, value) in facts {
        match *title {
            "Samples" if *value == all => *value = format!("{used} of {all}"),
            "Branches" => *value += " in the samples that pass the filter",
            "Duration" => *value += " for the whole recording",
            _ => {}
        }
    }
}

fn describe(explorer: &Explorer, remarks: Vec<Remark>, files: Vec<FileUse>) -> Opened {
    let symbolized = explorer.symbolized();
    let profile = symbolized.profile();
    let has_branch_stacks = profile.events.iter().any(|event| event.has_branch_stacks);
    let mut facts = if has_branch_stacks {
        profile.summary.facts()
    } else {
        stack_facts(symbolized)
    };
    if profile.summary.dropped.filtered_samples > 0 {
        mark_filtered(&mut facts, profile);
    }
    let build_id = |module| explorer.build_id(module).map(ToString::to_string);

    Opened {
        summary: profile.summary.clone(),
        modules: profile
            .modules
            .iter()
            .map(|module| module.name().into())
            .collect(),
        module_paths: profile
            .modules
            .iter()
            .map(|module| module.path.clone())
            .collect(),
        diagnosis: None,
        counts: None,
        has_several_events: profile
            .events
            .iter()
            .filter(|it| it.recorded.samples > 0 && !it.is_of_waits())
            .count()
            > 1,
        main_module: explorer.main_module(),
        has_binaries: explorer.has_binaries(),

        has_branch_stacks,
        has_call_stacks: symbolized.has_call_stacks(),
        has_cpus: profile.events.iter().any(|event| event.has_cpus),
        events: profile.event_choices(),
        event: symbolized.event().name.clone(),
        timeline: timeline(symbolized, MAX_TIMELINES),
        facts: facts
            .into_iter()
            .map(|(title, value)| (title.into(), value))
            .collect(),
        branch_notes: branch_notes(symbolized),
        stack_notes: stack_notes(symbolized),
        name_notes: name_notes(symbolized, Reader::Page),
        remarks,
        files,
        build_ids: (0..profile.modules.len() as u32).map(build_id).collect(),
        lacking: lacking(explorer),
    }
}
