//! What a recording is, and what of it was left out.

use serde::{Deserialize, Serialize};

use crate::perfdata::Info;
use crate::text::{self, counted, thousands};

/// The figures of a whole profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many were merged.
    pub recordings: u64,
    /// All sample records, whether or not they passed the filter.
    pub samples: u64,
    /// The entries of branch stacks that were kept.
    pub branches: u64,
    /// From the first sample to the last, summed over the recordings. `None` if the samples have no
    /// times, or all the same.
    pub seconds: Option<f64>,
    /// Of merged recordings, what they all agree on.
    pub info: Info,
    pub events: Vec<EventSummary>,
    /// The most sampled first.
    pub processes: Vec<ProcessSummary>,
    pub dropped: Dropped,
    pub warnings: Vec<String>,
}

/// An event, with its samples before the filter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventSummary {
    pub name: String,
    pub samples: u64,
    pub branch_stacks: bool,
    /// Whether the stacks hold every taken branch, and so give ranges.
    pub every_branch: bool,
    /// Whether the stacks came of `record --step`.
    pub stepped: bool,
}

/// A process under one name, with its samples before the filter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProcessSummary {
    pub pid: u32,
    pub name: Option<String>,
    pub samples: u64,
}

macro_rules! dropped {
    ($($field:ident: $one:literal $what:literal, $why:literal;)*) => {
        /// How much was left out, by reason.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct Dropped {
            $(#[doc = concat!($what, ": ", $why, ".")] pub $field: u64,)*
        }

        impl Dropped {
            /// Each count that is not zero, with what it counts, why that was left out, and its
            /// field's name.
            pub fn reasons(&self) -> Vec<(u64, &'static str, &'static str, &'static str)> {
                [$((self.$field, if self.$field == 1 { $one } else { $what }, $why, stringify!($field))),*].into_iter().filter(|(count, ..)| *count > 0).collect()
            }
        }

        impl std::ops::AddAssign for Dropped {
            fn add_assign(&mut self, other: Dropped) {
                $(self.$field = self.$field.saturating_add(other.$field);)*
            }
        }
    };
}

dropped! {
    lost_samples: "sample" "samples", "lost by the kernel while recording";
    throttles: "pause" "pauses", "the kernel throttled sampling, which took too much of the CPU";
    unreadable_samples: "sample" "samples", "damaged, or of an event that the recording does not describe";
    filtered_samples: "sample" "samples", "outside the filter";
    guest_samples: "sample" "samples", "taken inside a virtual machine";
    unmapped_addresses: "address" "addresses", "sampled in no known mapping";
    repeated_entries: "entry" "entries", "the newest branch told twice, as some Intel CPUs do";
    wrong_path_entries: "entry" "entries", "speculated on a wrong path";
    empty_entries: "entry" "entries", "both addresses are zero";
    unmapped_edges: "edge" "edges", "an end is in no known mapping";
    unmapped_ranges: "range" "ranges", "the ends are not in one mapping";
    backward_ranges: "range" "ranges", "the end is before the beginning, as after an interrupt";
    long_ranges: "range" "ranges", "longer than 1 MiB";
    unknown_records: "record" "records", "of an unknown type";
    unreadable_records: "record" "records", "shorter than their fields";
    trace_bytes: "byte" "bytes", "hardware trace, which `perf inject --itrace=i1000il` turns into branch stacks";
}

impl Dropped {
    /// Without what only concerns branch stacks, or is shown in a call stack as an unknown frame.
    pub fn of_samples(&self) -> Dropped {
        Dropped {
            unmapped_addresses: 0,
            repeated_entries: 0,
            wrong_path_entries: 0,
            empty_entries: 0,
            unmapped_edges: 0,
            unmapped_ranges: 0,
            backward_ranges: 0,
            long_ranges: 0,
            ..*self
        }
    }
}

impl Summary {
    /// The samples that the profile was summed from.
    pub fn samples_used(&self) -> u64 {
        let Dropped {
            unreadable_samples,
            filtered_samples,
            guest_samples,
            ..
        } = self.dropped;
        self.samples
            .saturating_sub(unreadable_samples + filtered_samples + guest_samples)
    }

    /// Whether the stacks were made from an Arm ETM trace. It has no predictions, yet perf marks
    /// every branch as predicted.
    pub(crate) fn is_from_etm(&self) -> bool {
        self.events
            .iter()
            .any(|event| event.name.starts_with("cs_etm"))
    }

    /// Has each warning tell which file it is of, for when there are several.
    pub fn name_warnings(&mut self, file: &str) {
        for warning in &mut self.warnings {
            *warning = format!("{file}: {warning}");
        }
    }

    /// What a person wants to know of the recording, as titles and values.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Info {
            host,
            kernel,
            arch,
            cpus,
            cpu,
            command,
            ..
        } = &self.info;
        let joined =
            |parts: Vec<String>, between| Some(parts.join(between)).filter(|text| !text.is_empty());

        let kernel = kernel.as_ref().map(|release| format!("Linux {release}"));
        let cpus = cpus.map(|n| counted(n as usize, "CPU"));
        let sampled = self
            .events
            .iter()
            .filter(|event| event.samples > 0 || self.samples == 0);
        let events = sampled.map(|event| {
            let mark = if event.stepped { " (stepped)" } else { "" };
            format!("{}{mark}", event.name)
        });
        let machine = [host, &kernel, arch, &cpus].into_iter().flatten().cloned();
        let words = command
            .iter()
            .map(|word| text::shell_word(word).into_owned());
        let recordings = (self.recordings > 1).then(|| thousands(self.recordings));
        let duration = self
            .seconds
            .map(|seconds| format!("{} s", text::number(seconds)));

        let facts = [
            ("Recordings", recordings),
            ("Samples", Some(thousands(self.samples))),
            ("Branches", Some(thousands(self.branches))),
            ("Duration", duration),
            ("Events", joined(events.collect(), ", ")),
            ("CPU", cpu.clone()),
            ("Machine", joined(machine.collect(), ", ")),
            ("Command", joined(words.collect(), " ")),
        ];
        facts
            .into_iter()
            .filter_map(|(title, value)| Some((title, value?)))
            .collect()
    }

    /// What a reader of plain counts should know: above all why there are none, and what to do
    /// about it.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.branch_notes();
        if self.sampled_events().count() > 1 && self.dropped.filtered_samples == 0 {
            notes.push(
                "The samples of several events are counted together. A filter can choose one."
                    .into(),
            );
        }
        notes
    }

    fn sampled_events(&self) -> impl Iterator<Item = &EventSummary> {
        self.events.iter().filter(|event| event.samples > 0)
    }

    /// Why no sample is left to count, if none is.
    pub(crate) fn why_empty(&self) -> Option<Vec<String>> {
        if self.samples == 0 {
            return Some(vec![
                "The recording has no samples. Record for longer, or at a higher rate.".into(),
            ]);
        }
        if self.samples_used() > 0 {
            return None;
        }
        if self.dropped.filtered_samples == 0 {
            return Some(vec![
                "All samples are damaged, or were taken inside a virtual machine.".into(),
            ]);
        }

        let events: Vec<&str> = self
            .sampled_events()
            .map(|event| event.name.as_str())
            .collect();
        let mut notes = vec![format!(
            "No sample passes the filter. The recording's events are {}.",
            events.join(", ")
        )];
        let named = self
            .processes
            .iter()
            .filter_map(|it| Some(format!("{} ({})", it.name.as_ref()?, it.pid)));
        let processes: Vec<String> = named.take(5).collect();
        if !processes.is_empty() {
            notes.push(format!(
                "Its busiest processes are {}.",
                processes.join(", ")
            ));
        }
        Some(notes)
    }

    /// Why there are no edges or ranges, and what those that there are can't tell.
    pub(crate) fn branch_notes(&self) -> Vec<String> {
        let with_stacks = || self.sampled_events().filter(|event| event.branch_stacks);
        let mut notes = Vec::new();
        if let Some(why_empty) = self.why_empty() {
            notes = why_empty;
        } else if with_stacks().next().is_none() {
            notes.push(
                "The recording has no branch stacks, so only its sampled addresses are shown. \
                 Record them with `pmuscope record -b -- COMMAND` or `perf record -b -- COMMAND`, \
                 or on a machine without the hardware with `pmuscope record --step -- COMMAND`."
                    .into(),
            );
        } else if self.branches == 0 {
            notes.push(
                "Branch stacks were asked for, but none of these samples has an entry that can be \
                 kept."
                    .into(),
            );
        } else if with_stacks().all(|event| !event.every_branch) {
            notes.push(
                "Only some kinds of branch were recorded, so there are no ranges. `-b` records \
                 all."
                    .into(),
            );
        }

        if with_stacks().any(|event| event.stepped) {
            notes.push(
                "The branch stacks were stepped, so mispredicts and cycles are unknown. They are \
                 predicted paths, which other threads and signals can make differ from the real \
                 ones."
                    .into(),
            );
        }
        if self.branches > 0 && self.is_from_etm() {
            notes.push(
                "The branch stacks were made from an ETM trace, so mispredicts are unknown.".into(),
            );
        }
        notes
    }
}
