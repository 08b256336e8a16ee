//! Summing stretches into findings, and putting those in words.

use std::collections::{BTreeMap, BTreeSet};

use super::classify::{Stretch, classify};
use super::place::{CodeSite, Reader};
use super::share::share_out;
use super::{Diagnosis, Facts, Finding, Kind, MIN_SECONDS, Part, VERSION};
use crate::profile::waits::{Group, Span};
use crate::profile::{OFF_CPU, Profile, WALL_TIME};
use crate::report::Symbolized;
use crate::session::ThreadId;
use crate::session::spelling::is_name_of;
use crate::text::{counted, number, percent};

const MIN_SHARE: f64 = 0.03;
const MAX_FINDINGS: usize = 6;

/// Explains the wall time of a recording. `None` if it does not tell when its threads ran.
pub fn diagnose(symbolized: &Symbolized, facts: &Facts) -> Option<Diagnosis> {
    let profile = symbolized.profile();
    let waits = &profile.waits;
    let pid_of = |thread: ThreadId| profile.threads[thread.0 as usize].pid;
    let root = facts.pid.or(pid_of(waits.spent.first()?.thread))?;
    let mut reader = Reader::new(symbolized);
    let mut explain = |is_member: &dyn Fn(ThreadId) -> bool, group: Group, span: Span| {
        let mut stretches = classify(profile, &mut reader, facts, is_member);
        share_out(&mut stretches, profile, group, span);
        stretches
    };

    let &(_, mut span) = waits
        .processes
        .iter()
        .find(|(pid, span)| *pid == root && span.alive > 0)?;
    let mut stretches = explain(&|thread| pid_of(thread) == Some(root), Group::Process, span);

    let mut notes = Vec::new();
    let mut in_children = None;
    if waits.processes.len() > 1 {
        let all = explain(&|_| true, Group::Recording, waits.whole);
        if is_wrapper(&stretches) {
            notes.push(
                "It mostly waits for the programs that it starts, so the findings are theirs."
                    .into(),
            );
            stretches = all;
            span = waits.whole;
        } else {
            let theirs =
                Vec::from_iter(all.into_iter().filter(|it| pid_of(it.thread) != Some(root)));
            in_children = Wording {
                symbolized,
                facts,
                in_children: None,
            }
            .findings(&theirs)
            .into_iter()
            .next();
        }
    }

    let mut split = BTreeMap::<Kind, f64>::new();
    for stretch in stretches.iter().filter(|it| it.share > 0.0) {
        *split.entry(stretch.kind).or_default() += stretch.share;
    }
    let mut split = Vec::from_iter(split.into_iter().map(|(kind, share)| Part { kind, share }));
    split.sort_by(|a, b| b.share.total_cmp(&a.share));

    let seconds = span.alive as f64 / 1e9;
    let wording = Wording {
        symbolized,
        facts,
        in_children,
    };
    let findings = if seconds < MIN_SECONDS {
        Vec::new()
    } else {
        wording.findings(&stretches)
    };

    let is_in_kernel = |it: &Finding| matches!(it.kind, Kind::SystemCalls | Kind::PageFaults);
    if waits.hides_kernel && findings.iter().any(is_in_kernel) {
        notes.push(
            "The kernel may not be sampled by this user, so its time is inferred from what the \
             samples miss. Root sees it directly."
                .into(),
        );
    }
    if findings
        .iter()
        .any(|it| it.function.is_some() && it.source.is_none())
    {
        notes.push(
            "Some findings have no source line: build with -g, or install the debug package."
                .into(),
        );
    }

    Some(Diagnosis {
        findings,
        split,
        subject: facts.subject.clone(),
        seconds,
        notes,
        version: VERSION,
    })
}

/// Whether a process is one such as a shell or make: it waits for others, in code that is not the
/// user's.
fn is_wrapper(stretches: &[Stretch]) -> bool {
    let is_idle = |it: &&Stretch| {
        let has_source = it
            .reading
            .own
            .as_ref()
            .is_some_and(|own| own.source.is_some());
        matches!(it.kind, Kind::Child | Kind::Pipe | Kind::Events) && !has_source
    };
    stretches
        .iter()
        .filter(is_idle)
        .map(|it| it.share)
        .sum::<f64>()
        > 0.5
}

/// The item with the largest sum of weights, and that sum.
fn heaviest<K: Ord, T>(items: impl Iterator<Item = (K, T, f64)>) -> Option<(T, f64)> {
    let mut sums = BTreeMap::<K, (T, f64)>::new();
    for (key, item, weight) in items {
        sums.entry(key).or_insert((item, 0.0)).1 += weight;
    }
    sums.into_values().max_by(|a, b| a.1.total_cmp(&b.1))
}

struct Wording<'a> {
    symbolized: &'a Symbolized,
    facts: &'a Facts,
    /// The first finding of the other processes.
    in_children: Option<Finding>,
}

impl Wording<'_> {
    fn findings(&self, stretches: &[Stretch]) -> Vec<Finding> {
        let mut groups = BTreeMap::<_, Vec<&Stretch>>::new();
        for stretch in stretches.iter().filter(|it| it.share > 0.0) {
            let function = stretch
                .reading
                .own
                .as_ref()
                .map(|own| (own.spot.module, own.function.as_str()));
            groups
                .entry((stretch.kind, function))
                .or_default()
                .push(stretch);
        }
        let share = |members: &[&Stretch]| members.iter().map(|it| it.share).sum::<f64>();
        let mut groups = Vec::from_iter(
            groups
                .into_values()
                .filter(|members| share(members) >= MIN_SHARE),
        );
        groups.sort_by(|a, b| share(b).total_cmp(&share(a)));
        groups
            .iter()
            .take(MAX_FINDINGS)
            .map(|members| self.finding(members, share(members)))
            .collect()
    }

    fn finding(&self, members: &[&Stretch], share: f64) -> Finding {
        let profile = self.symbolized.profile();
        let kind = members[0].kind;
        let lines = members
            .iter()
            .filter_map(|it| Some((it.reading.own.as_deref()?, it.share)));
        let place: Option<&CodeSite> =
            heaviest(lines.map(|(own, share)| (&own.source, own, share))).map(|it| it.0);
        let inferred: f64 = members
            .iter()
            .filter(|it| it.is_estimate)
            .map(|it| it.share)
            .sum();
        let bottleneck = self.facts.bottleneck.as_ref().filter(|it| it.kind == kind);

        Finding {
            kind,
            share,
            function: place.map(|place| place.function.clone()),
            module: place.map(|place| profile.modules[place.spot.module as usize].path.clone()),
            source: place.and_then(|place| place.source.clone()),
            offset: place.map(|place| place.spot.offset),
            estimate: inferred > share / 4.0,
            evidence: self.evidence(members, share),
            advice: kind.advice().into(),
            event: self.event(profile, members[0]),
            metric: bottleneck.map(|it| it.metric.clone()),
        }
    }

    fn event(&self, profile: &Profile, member: &Stretch) -> String {
        let wanted = match member.kind {
            _ if member.is_blocked => None,
            Kind::PageFaults => Some("page-faults"),
            Kind::CacheMisses | Kind::Mispredicts | Kind::FrontEnd => {
                self.facts.locating_event.as_deref()
            }
            _ => None,
        };
        let mut choices = profile.event_choices().into_iter();
        let found =
            wanted.and_then(|wanted| choices.find(|choice| is_name_of(wanted, &choice.name)));
        let otherwise = if member.kind.is_running() && !member.is_blocked {
            WALL_TIME
        } else {
            OFF_CPU
        };
        found.map_or(otherwise.into(), |choice| choice.name)
    }

    fn evidence(&self, members: &[&Stretch], share: f64) -> String {
        let kind = members[0].kind;
        let nanoseconds: f64 = members.iter().map(|it| it.length.nanoseconds).sum();
        // An inferred stack can give a thread a sliver of what its siblings did.
        let is_telling = |it: &&&Stretch| !it.is_estimate || it.share > share / 1000.0;
        let threads =
            BTreeSet::from_iter(members.iter().filter(is_telling).map(|it| it.thread)).len();
        let in_threads = if threads > 1 {
            format!(" in {threads} threads")
        } else {
            String::new()
        };

        // Inner names such as `__GI___lll_lock_wait` say less than the one that the user called.
        let callees = members
            .iter()
            .filter_map(|it| Some((it.reading.callees.first()?, it.share)));
        let callee = heaviest(callees.map(|(callee, share)| (&callee.function, callee, share)));
        let callee = callee.filter(|(_, part)| *part > share / 2.0);
        let inside = callee
            .map(|(callee, _)| format!(", inside `{}`", public_name(&callee.function)))
            .unwrap_or_default();

        let mut evidence = if members.iter().all(|it| it.is_blocked) {
            let waits = members
                .iter()
                .map(|it| it.length.count)
                .sum::<f64>()
                .round()
                .max(1.0);
            let each = if waits > 1.0 { " each on average" } else { "" };
            format!(
                "{} of {}{each}{in_threads}{inside}.",
                counted(waits as usize, "wait"),
                duration(nanoseconds / waits)
            )
        } else if kind.is_running() {
            // A page fault may have to wait for a disk.
            let blocked = members.iter().filter(|it| it.is_blocked);
            let blocked: f64 = blocked.map(|it| it.length.nanoseconds).sum();
            let waiting = (blocked > 0.0).then(|| format!(" and {} blocked", duration(blocked)));
            format!(
                "{} of CPU time{}{in_threads}{inside}.",
                duration(nanoseconds - blocked),
                waiting.unwrap_or_default()
            )
        } else {
            let cpus = self
                .facts
                .cpus
                .filter(|_| kind == Kind::CpuWait)
                .map(|cpus| format!(". It was given {}", counted(cpus, "CPU")));
            format!(
                "{} ready but not running{in_threads}{}.",
                duration(nanoseconds),
                cpus.unwrap_or_default()
            )
        };

        if let Some(bottleneck) = self.facts.bottleneck.as_ref().filter(|it| it.kind == kind) {
            evidence += &format!(
                " `{}` has {} of the pipeline's slots",
                bottleneck.metric,
                percent(bottleneck.share)
            );
            evidence += &match self
                .facts
                .locating_event
                .as_ref()
                .filter(|_| kind != Kind::Computing)
            {
                Some(event) => format!(", and `{event}` was sampled here."),
                None => " in the whole program.".into(),
            };
        }
        if let Some(child) = self
            .in_children
            .as_ref()
            .filter(|_| matches!(kind, Kind::Child | Kind::Pipe))
        {
            let function = child
                .function
                .as_ref()
                .map(|name| format!(" in `{name}`"))
                .unwrap_or_default();
            let place = child
                .short_place()
                .map(|place| format!(" ({place})"))
                .unwrap_or_default();
            evidence += &format!(
                " Its children are mostly {}{function}{place}.",
                child.kind.title()
            );
        }
        evidence
    }
}

/// A function of glibc by the name that programs call it by.
fn public_name(name: &str) -> &str {
    let name = name.split('@').next().unwrap_or(name);
    let bare = name.trim_start_matches("__GI_").trim_start_matches('_');
    bare.strip_prefix("libc_").unwrap_or(bare)
}

fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e6 => format!("{} µs", number((nanoseconds / 1e3).round())),
        ..1e9 => format!("{} ms", number(nanoseconds / 1e6)),
        _ => format!("{} s", number(nanoseconds / 1e9)),
    }
}
