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
use pmuscope_shared::session::{Leniency, Offered};
use web_sys::File;

use super::files::Others;
use super::read;
use super::sources::SourceFiles;
use crate::recording::protocol::{Download, Opened, Options, Remark};

/// The threads that get a timeline of their own.
const MAX_TIMELINES: usize = 60;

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
    async fn read(
        &self,
        recordings: &[File],
        options: &PassOptions,
        progress: impl Fn(f64),
    ) -> Result<Profile, String> {
        let new_pass = || {
            let binaries = self.binaries.clone();
            let force = self.options.force;
            Pass::new(
                Access::Random,
                options.clone(),
                Box::new(move |module, _| binaries.image_of(module, force)),
            )
        };
        read::recordings(recordings, new_pass, progress).await
    }

    /// Gives `explorer` the binaries, and remarks on those that it has no use for.
    fn attach(&self, explorer: &mut Explorer) -> Vec<Remark> {
        let refused = explorer.add_offered(
            &self.binaries,
            Leniency {
                module: None,
                force: self.options.force,
            },
        );
        let remarks = refused.into_iter().map(|(binary, why)| Remark {
            text: format!("{} is not used: {why}", binary.name),
            can_force: why.can_be_forced(),
        });
        remarks.collect()
    }
}

impl Session {
    pub async fn open(
        files: &[File],
        options: Options,
        progress: impl Fn(f64),
    ) -> Result<(Session, Opened), String> {
        let (baseline, files) = files.split_at(options.baseline);
        let mut others = Others::default();
        let recordings = others.sort_out(files).await;
        let baseline = others.sort_out(baseline).await;
        let Others {
            binaries,
            sources,
            mut remarks,
        } = others;
        let inputs = Inputs {
            recordings,
            binaries: Rc::new(binaries),
            options,
        };

        let mut explorer = Explorer::of(
            inputs
                .read(&inputs.recordings, &inputs.options.pass, &progress)
                .await?,
        );
        if !baseline.is_empty() {
            let mut options = inputs.options.pass.clone();
            options.stacks = false;
            let baseline = inputs.read(&baseline, &options, &progress).await?;
            if baseline.summary.samples_used() == 0 {
                remarks.push(
                    "The baseline has no samples to compare with."
                        .to_owned()
                        .into(),
                );
            } else {
                explorer.compare_with(baseline);
            }
        }

        // With no sample left there are no modules, and that the files match none would only mislead.
        if explorer.symbolized().profile().summary.samples_used() > 0 {
            remarks.extend(inputs.attach(&mut explorer));
            remarks.extend(explorer.warnings().into_iter().map(Remark::from));
        }
        let opened = describe(&explorer, remarks);
        Ok((
            Session {
                explorer,
                inputs,
                sources,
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
            let mut explorer = Explorer::of(
                self.inputs
                    .read(&self.inputs.recordings, &options, |_| {})
                    .await?,
            );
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

fn describe(explorer: &Explorer, remarks: Vec<Remark>) -> Opened {
    let symbolized = explorer.symbolized();
    let profile = symbolized.profile();
    let has_branch_stacks = profile.events.iter().any(|event| event.has_branch_stacks);
    let facts = if has_branch_stacks {
        profile.summary.facts()
    } else {
        stack_facts(symbolized)
    };

    Opened {
        summary: profile.summary.clone(),
        modules: profile
            .modules
            .iter()
            .map(|module| module.name().into())
            .collect(),
        main_module: explorer.main_module(),
        has_binaries: explorer.has_binaries(),
        has_baseline: explorer.baseline.is_some(),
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
    }
}
