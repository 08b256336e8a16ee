//! The Firefox Profiler's processed format, which has each sample with its time and its thread.

use std::io::{self, Write};

use foldhash::HashMap;
use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, ProcessHandle, Profile,
    ReferenceTimestamp, SamplingInterval, StackHandle, ThreadHandle, Timestamp,
};

use crate::address::ModuleId;
use crate::profile::LoggedSample;
use crate::report::Symbolized;
use crate::report::stacks::{CodeKind, NamedStacks, NodeId};
use crate::session::{ThreadId, spelling};
use crate::text::thousands;

/// The colour of each kind of code, in the order of [`CodeKind::ALL`].
const COLOURS: [CategoryColor; 5] = [
    CategoryColor::Yellow,
    CategoryColor::LightBlue,
    CategoryColor::Green,
    CategoryColor::Purple,
    CategoryColor::Gray,
];

/// Returns what one unit of the profiler's weight is, since it calls them all samples.
pub(super) fn write(
    symbolized: &Symbolized,
    module: Option<ModuleId>,
    out: &mut dyn Write,
) -> io::Result<Option<String>> {
    let named = symbolized.named_stacks();
    let node_of = |sample: &LoggedSample| Some(named.sums[sample.sum as usize]?.node);
    let log = symbolized.profile().stacks.log.iter();
    let mut samples: Vec<(&LoggedSample, NodeId)> =
        log.filter_map(|it| Some((it, node_of(it)?))).collect();
    samples.retain(|(_, node)| named.is_sampled_in(node.0 as usize, module));
    samples.sort_by_key(|(sample, _)| sample.nanoseconds);

    let event = &symbolized.event().name;
    let (unit, is_exact) = weight_unit(samples.iter().map(|(sample, _)| sample.period));
    let nanoseconds = if spelling::is_clock(event) { " ns" } else { "" };
    let rounding = if is_exact { "" } else { ", rounded" };
    let meaning = format!(
        "one sample is {}{nanoseconds} of {event}{rounding}",
        thousands(unit)
    );

    let mut builder = Builder::new(symbolized, &meaning, typical_interval(&samples));
    for (sample, node) in samples {
        let time = Timestamp::from_nanos_since_reference(sample.nanoseconds);
        let thread = builder.thread(sample.thread, time);
        let stack = builder.stack(sample.thread, thread, node);
        let weight = (sample.period.saturating_add(unit / 2) / unit).min(i32::MAX as u64);
        builder
            .profile
            .add_sample(thread, time, stack, CpuDelta::ZERO, weight as i32);
    }
    serde_json::to_writer(&mut *out, &builder.profile)?;
    writeln!(out)?;
    Ok(Some(format!("In the Firefox Profiler, {meaning}.")))
}

/// The period that is written as a weight of 1, and whether all are multiples of it. The format's
/// weights have 31 bits, and with a fixed period they come out as plain counts of samples.
fn weight_unit(periods: impl Iterator<Item = u64>) -> (u64, bool) {
    let mut divisor = 0;
    let mut largest = 0;
    for period in periods {
        largest = largest.max(period);
        let mut rest = period;
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
    }
    let least = largest.div_ceil(i32::MAX as u64).max(1);
    (divisor.max(least), divisor >= least || largest == 0)
}

/// The median time between two samples of a thread, which is how wide the profiler draws one.
fn typical_interval(samples: &[(&LoggedSample, NodeId)]) -> SamplingInterval {
    let mut last = HashMap::default();
    let gaps = samples
        .iter()
        .filter_map(|(it, _)| Some(it.nanoseconds - last.insert(it.thread, it.nanoseconds)?));
    let mut gaps: Vec<u64> = gaps.filter(|&gap| gap > 0).collect();
    gaps.sort_unstable();
    SamplingInterval::from_nanos(gaps.get(gaps.len() / 2).copied().unwrap_or(1_000_000))
}

struct Builder<'a> {
    symbolized: &'a Symbolized,
    named: &'a NamedStacks,
    profile: Profile,
    categories: Vec<CategoryHandle>,
    processes: HashMap<(Option<u32>, &'a str), ProcessHandle>,
    threads: HashMap<ThreadId, ThreadHandle>,
    /// The format keeps each thread's stacks apart.
    stacks: HashMap<(ThreadId, usize), StackHandle>,
}

impl<'a> Builder<'a> {
    fn new(symbolized: &'a Symbolized, meaning: &str, interval: SamplingInterval) -> Self {
        // A recording's clock does not tell the date.
        let start = ReferenceTimestamp::from_millis_since_unix_epoch(0.0);
        let mut profile = Profile::new(&format!("pmuscope: {meaning}"), start, interval);
        profile.set_symbolicated(true);
        let kinds = CodeKind::ALL.into_iter().zip(COLOURS);
        Builder {
            symbolized,
            named: symbolized.named_stacks(),
            categories: kinds
                .map(|(kind, colour)| profile.add_category(kind.name(), colour))
                .collect(),
            profile,
            processes: HashMap::default(),
            threads: HashMap::default(),
            stacks: HashMap::default(),
        }
    }

    /// The handle of a thread, which begins at `time` if it is new.
    fn thread(&mut self, id: ThreadId, time: Timestamp) -> ThreadHandle {
        *self.threads.entry(id).or_insert_with(|| {
            let thread = &self.symbolized.profile().threads[id.0 as usize];
            let process_name = thread.process_name.as_deref().unwrap_or("?");
            let add_process = || {
                self.profile
                    .add_process(process_name, thread.pid.unwrap_or(0), time)
            };
            let process = *self
                .processes
                .entry((thread.pid, process_name))
                .or_insert_with(add_process);

            let handle = self.profile.add_thread(
                process,
                thread.tid.unwrap_or(0),
                time,
                thread.pid == thread.tid,
            );
            self.profile
                .set_thread_name(handle, thread.name.as_deref().unwrap_or(process_name));
            handle
        })
    }

    fn stack(&mut self, id: ThreadId, thread: ThreadHandle, leaf: NodeId) -> Option<StackHandle> {
        let mut stack = None;
        let mut new_nodes = Vec::new();
        for node in self.named.forest.ancestors(leaf.0 as usize) {
            stack = self.stacks.get(&(id, node)).copied();
            if stack.is_some() {
                break;
            }
            new_nodes.push(node);
        }

        for node in new_nodes.into_iter().rev() {
            let function = self.named.function(node);
            let frame = FrameInfo {
                frame: Frame::Label(self.profile.intern_string(&function.label())),
                category_pair: self.categories[function.kind as usize].into(),
                flags: FrameFlags::empty(),
            };
            let frame = self.profile.intern_frame(thread, frame);
            let handle = self.profile.intern_stack(thread, stack, frame);
            self.stacks.insert((id, node), handle);
            stack = Some(handle);
        }
        stack
    }
}
