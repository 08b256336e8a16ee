//! The weight that has no function name: how much, in which modules, why, and what to do about it.

use std::collections::{BTreeMap, BTreeSet};

use super::Symbolized;
use super::notes::listed;
use crate::address::ModuleId;
use crate::profile::SampleSum;
use crate::text::percent;

/// A smaller share of the weight is not worth a note.
const MIN_NOTED_SHARE: f64 = 0.001;

/// Why a module's file is not used, as only the caller that looked for it can tell.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Absence {
    /// The file has another build id.
    OtherBuild,
    /// There are no build ids, and the file's inode or time shows that it is not the one that ran.
    Changed,
    /// kallsyms shows this user only zeros.
    HiddenAddresses,
}

/// Who reads the notes, which decides the cures that they name.
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Reader {
    CommandLine,
    Page,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Absent,
    OtherBuild,
    Changed,
    Stripped,
    HiddenKernel,
    AbsentKernel,
    JitCode,
    Unmapped,
}

impl Cause {
    fn of(symbolized: &Symbolized, module: ModuleId) -> Cause {
        let described = &symbolized.profile().modules[module as usize];
        let is_hidden = described
            .anchor
            .as_ref()
            .is_some_and(|it| it.address.0 == 0);
        match symbolized.absence(module) {
            _ if described
                .anonymous_of()
                .or(described.jit_dump_of())
                .is_some() =>
            {
                Cause::JitCode
            }
            _ if is_hidden => Cause::HiddenKernel,
            _ if symbolized.image(module).program.is_some() => Cause::Stripped,
            Some(Absence::OtherBuild) => Cause::OtherBuild,
            Some(Absence::Changed) => Cause::Changed,
            Some(Absence::HiddenAddresses) => Cause::HiddenKernel,
            None if described.is_kernel() => Cause::AbsentKernel,
            None => Cause::Absent,
        }
    }

    fn why(self) -> &'static str {
        match self {
            Cause::Absent => "the file is not at hand",
            Cause::OtherBuild => "the file at hand is another build",
            Cause::Changed => "the file has changed since it ran",
            Cause::Stripped => "the file is stripped, or has no symbol there",
            Cause::HiddenKernel => "the kernel's addresses were hidden",
            Cause::AbsentKernel => "the symbols of that kernel are not at hand",
            Cause::JitCode => "it is code that was made at run time",
            Cause::Unmapped => {
                "the recording has no mapping there, as when the kernel's addresses are hidden"
            }
        }
    }

    fn cure(self, reader: Reader) -> &'static str {
        use {Cause::*, Reader::*};
        match (self, reader) {
            (Absent, CommandLine) => {
                "Give it with --binary or --symfs, set DEBUGINFOD_URLS, or run `pmuscope pack` \
                 where it ran."
            }
            (Absent, Page) => "Drop it here, or run `pmuscope pack` on the recording where it ran.",
            (OtherBuild | Changed, CommandLine) => {
                "Give the build that ran with --binary, or record again."
            }
            (OtherBuild | Changed, Page) => "Drop the build that ran here, or record again.",
            (Stripped, CommandLine) => {
                "Install its debug package, give its debug file with --binary, or set \
                 DEBUGINFOD_URLS."
            }
            (Stripped, Page) => "Drop its debug file here.",
            (HiddenKernel | Unmapped, _) => {
                "Record and report as root, or after `sudo sysctl kernel.kptr_restrict=0 \
                 kernel.perf_event_paranoid=1`."
            }
            (AbsentKernel, CommandLine) => {
                "Give a copy of its /proc/kallsyms, or its vmlinux, with --binary."
            }
            (AbsentKernel, Page) => "Drop a copy of its /proc/kallsyms, or its vmlinux, here.",
            (JitCode, CommandLine) => {
                "Have the runtime list it, as with `node --perf-prof`, `java \
                 -XX:+DumpPerfMapAtExit` or `python -X perf`."
            }
            (JitCode, Page) => {
                "Drop its perf-PID.map or jit-PID.dump here, which `node --perf-prof`, `java \
                 -XX:+DumpPerfMapAtExit` and `python -X perf` write."
            }
        }
    }
}

/// A note for each cause of missing names, the weightiest first. Ask for them after the tables,
/// which may have shown that parts of the debug information are missing.
pub fn name_notes(symbolized: &Symbolized, reader: Reader) -> Vec<String> {
    let mut causes: Vec<_> = unnamed_by_cause(symbolized).into_iter().collect();
    let sum_of = |parts: &[(SampleSum, &str)]| parts.iter().map(|(sum, _)| *sum).sum::<SampleSum>();
    causes.sort_by_key(|(_, parts)| std::cmp::Reverse(sum_of(parts).period));

    let mut notes = Vec::new();
    for (cause, mut parts) in causes {
        let share = sum_of(&parts).share_of(symbolized.whole());
        if share < MIN_NOTED_SHARE {
            continue;
        }
        parts.sort_by_key(|(sum, _)| std::cmp::Reverse(sum.period));
        let names: Vec<&str> = parts.iter().map(|(_, name)| *name).collect();
        notes.push(format!(
            "{} of the weight has no function name, in {}: {}. {}",
            percent(share),
            listed(&names, "and"),
            cause.why(),
            cause.cure(reader)
        ));
    }
    notes.extend(missing_companions(symbolized, reader));
    notes
}

/// The samples without a name, and the name of their module.
fn unnamed_by_cause(symbolized: &Symbolized) -> BTreeMap<Cause, Vec<(SampleSum, &str)>> {
    let mut causes: BTreeMap<Cause, Vec<_>> = BTreeMap::new();
    for module in symbolized.modules(None) {
        let image = symbolized.image(module);
        let has_name = |offset| {
            image
                .function_at(offset)
                .is_some_and(|it| !it.symbol.is_empty())
        };
        let addresses = symbolized.addresses_of(module).iter();
        let unnamed = addresses.filter(|address| !has_name(address.spot.offset.0));
        let sum: SampleSum = unnamed.map(|address| address.sum).sum();
        if sum.samples > 0 {
            let parts = causes.entry(Cause::of(symbolized, module)).or_default();
            parts.push((sum, symbolized.module_name(module)));
        }
    }

    if symbolized.profile().summary.dropped.unmapped_addresses > 0 {
        let mapped: SampleSum = symbolized
            .addresses()
            .iter()
            .map(|address| address.sum)
            .sum();
        let mut unmapped = symbolized.whole();
        unmapped.samples = unmapped.samples.saturating_sub(mapped.samples);
        unmapped.period = unmapped.period.saturating_sub(mapped.period);
        causes.insert(Cause::Unmapped, vec![(unmapped, "[unknown]")]);
    }
    causes
}

fn missing_companions(symbolized: &Symbolized, reader: Reader) -> Option<String> {
    let files = symbolized
        .modules(None)
        .flat_map(|module| symbolized.image(module).files());
    let missing: BTreeSet<String> = files.flat_map(|file| file.companions.missing()).collect();
    let names: Vec<&str> = missing.iter().map(String::as_str).collect();
    let cure = match reader {
        Reader::CommandLine => "Give those files, or their .dwp, with --binary.",
        Reader::Page => "Drop those files, or their .dwp, here.",
    };
    (!names.is_empty()).then(|| {
        format!(
            "Some inlined functions are missing, since their debug information is absent or of \
             another build: {}. {cure}",
            listed(&names, "and")
        )
    })
}
