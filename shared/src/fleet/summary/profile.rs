//! A profile in the form in which it is stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::address::{BuildId, FileOffset, RuntimeAddress, Spot};
use crate::perfdata::BranchKind;
use crate::profile::{
    Activity, Edge, ExecutedRange, FirstSeen, FrameId, Profile, SampleSum, SampledAddress,
    SampledEvent, StackEnd, StackFrame, StackId, StackNode, StackSum, Stacks, Summary, Weight,
};
use crate::session::{Anchor, EventId, Module, Thread, ThreadId};

/// No real profile's counts add up to this, and below it no sum of them overflows.
const MAX_TOTAL_COUNT: u128 = 1 << 60;

/// The stored number of each is its index here.
const STACK_ENDS: [StackEnd; 9] = [
    StackEnd::NotRecorded,
    StackEnd::Root,
    StackEnd::FramePointers,
    StackEnd::Lbr,
    StackEnd::DepthLimit,
    StackEnd::StackCopy,
    StackEnd::NoBinary,
    StackEnd::NoUnwindInformation,
    StackEnd::NoUserStack,
];

/// A number of samples, and the sum of their periods.
type StoredSum = (u64, u64);
/// A module's index, and an offset in it.
type StoredSpot = (u32, u64);

#[derive(Serialize, Deserialize)]
pub struct Overview {
    /// This type is released, so its fields never change.
    summary: Summary,
    modules: Vec<StoredModule>,
    events: Vec<StoredEvent>,
    addresses: Vec<StoredAddress>,
}

#[derive(Serialize, Deserialize)]
pub struct Detail {
    threads: Vec<StoredThread>,
    activities: Vec<StoredActivity>,
    edges: Vec<StoredEdge>,
    ranges: Vec<StoredRange>,
    frames: Vec<StoredFrame>,
    /// For each stack but the empty one: how far back its parent is, and its frame.
    nodes: Vec<(u32, u32)>,
    stacks: Vec<StoredStack>,
}

#[derive(Serialize, Deserialize)]
struct StoredModule {
    path: String,
    build_id: Vec<u8>,
    anchor: Option<(String, u64)>,
    loaded_at: Option<u64>,
    branches: u64,
    samples: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct StoredEvent {
    name: String,
    sum: StoredSum,
    has_records: bool,
    has_call_stacks: bool,
    has_branch_stacks: bool,
    has_periods: bool,
    has_cpus: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredAddress {
    spot: StoredSpot,
    event: u32,
    sum: StoredSum,
    first_time: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredThread {
    pid: Option<u32>,
    tid: Option<u32>,
    process_name: Option<String>,
    name: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredActivity {
    thread: u32,
    event: u32,
    sum: StoredSum,
}

#[derive(Serialize, Deserialize)]
struct StoredEdge {
    from: StoredSpot,
    to: StoredSpot,
    /// These two types are released too.
    weight: Weight,
    kind: Option<BranchKind>,
    first_time: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredRange {
    begin: StoredSpot,
    length: u32,
    count: u64,
    cycles: Option<u64>,
    timed: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredFrame {
    module: Option<u32>,
    address: u64,
    is_return_address: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredStack {
    event: u32,
    node: u32,
    end: u8,
    sum: StoredSum,
}

fn stored_sum(sum: SampleSum) -> StoredSum {
    (sum.samples, sum.period)
}

fn stored_spot(spot: Spot) -> StoredSpot {
    (spot.module, spot.offset.0)
}

impl Overview {
    /// The profile must be of a pass without filters.
    pub fn of(profile: &Profile) -> Self {
        let module = |module: &Module| StoredModule {
            path: module.path.clone(),
            build_id: Vec::from(module.build_id.as_ref().map_or(&[][..], BuildId::bytes)),
            anchor: (module.anchor.clone()).map(|anchor| (anchor.symbol, anchor.address.0)),
            loaded_at: module.loaded_at.map(|address| address.0),
            branches: module.branches,
            samples: module.samples,
        };
        let event = |event: &SampledEvent| StoredEvent {
            name: event.name.clone(),
            sum: stored_sum(event.kept),
            has_records: event.has_records,
            has_call_stacks: event.has_call_stacks,
            has_branch_stacks: event.has_branch_stacks,
            has_periods: event.has_periods,
            has_cpus: event.has_cpus,
        };
        let address = |address: &SampledAddress| StoredAddress {
            spot: stored_spot(address.spot),
            event: address.event.0,
            sum: stored_sum(address.sum),
            first_time: address.first_time.0,
        };
        Overview {
            summary: profile.summary.clone(),
            modules: profile.modules.iter().map(module).collect(),
            events: profile.events.iter().map(event).collect(),
            addresses: profile.addresses.iter().map(address).collect(),
        }
    }
}

impl Detail {
    pub fn of(profile: &Profile) -> Self {
        let thread = |thread: &Thread| StoredThread {
            pid: thread.pid,
            tid: thread.tid,
            process_name: thread.process_name.as_deref().map(String::from),
            name: thread.name.as_deref().map(String::from),
        };
        let activity = |activity: &Activity| StoredActivity {
            thread: activity.thread.0,
            event: activity.event.0,
            sum: stored_sum(activity.kept),
        };
        let edge = |edge: &Edge| StoredEdge {
            from: stored_spot(edge.source()),
            to: stored_spot(edge.target()),
            weight: edge.weight,
            kind: edge.kind,
            first_time: edge.first_time.0,
        };
        let range = |range: &ExecutedRange| StoredRange {
            begin: (range.module, range.begin.0),
            length: range.end.0.wrapping_sub(range.begin.0) as u32,
            count: range.count,
            cycles: range.cycles,
            timed: range.timed,
        };
        let frame = |frame: &StackFrame| StoredFrame {
            module: frame.module,
            address: frame.address,
            is_return_address: frame.is_return_address,
        };
        let node = |(index, node): (u32, &StackNode)| (index - node.parent.0, node.frame.0);
        let stack = |sum: &StackSum| StoredStack {
            event: sum.event.0,
            node: sum.stack.0,
            end: (STACK_ENDS.iter().position(|&end| end == sum.end)).expect("all ends are listed")
                as u8,
            sum: stored_sum(sum.sum),
        };

        let stacks = &profile.stacks;
        Detail {
            threads: profile.threads.iter().map(thread).collect(),
            activities: profile.activities.iter().map(activity).collect(),
            edges: profile.edges.iter().map(edge).collect(),
            ranges: profile.ranges.iter().map(range).collect(),
            frames: stacks.frames.iter().map(frame).collect(),
            nodes: (0..).zip(&stacks.nodes).skip(1).map(node).collect(),
            stacks: stacks.sums.iter().map(stack).collect(),
        }
    }
}

/// Turns stored values into those of a profile, and checks each index and count on the way.
struct Restorer {
    modules: usize,
    events: usize,
    total_count: u128,
}

fn below(index: u32, count: usize) -> Option<u32> {
    ((index as usize) < count).then_some(index)
}

/// `None` if the values can't be those of a profile.
pub fn restore(overview: Overview, detail: Option<Detail>) -> Option<Profile> {
    let mut restorer = Restorer {
        modules: overview.modules.len(),
        events: overview.events.len(),
        total_count: 0,
    };
    let mut profile = restorer.overview(overview)?;
    if let Some(detail) = detail {
        restorer.threads(&mut profile, &detail)?;
        restorer.branches(&mut profile, &detail)?;
        profile.stacks = restorer.stacks(&detail)?;
    }
    (restorer.total_count < MAX_TOTAL_COUNT).then_some(profile)
}

impl Restorer {
    fn count(&mut self, count: u64) -> u64 {
        self.total_count += u128::from(count);
        count
    }

    fn sum(&mut self, (samples, period): StoredSum) -> SampleSum {
        SampleSum {
            samples: self.count(samples),
            period,
        }
    }

    fn spot(&self, (module, offset): StoredSpot) -> Option<Spot> {
        Some(Spot {
            module: below(module, self.modules)?,
            offset: FileOffset(offset),
        })
    }

    fn event(&self, event: u32) -> Option<EventId> {
        below(event, self.events).map(EventId)
    }

    fn overview(&mut self, overview: Overview) -> Option<Profile> {
        let mut profile = Profile::default();
        for module in overview.modules {
            profile.modules.push(Module {
                path: module.path,
                build_id: BuildId::new(&module.build_id),
                anchor: module.anchor.map(|(symbol, address)| Anchor {
                    symbol,
                    address: FileOffset(address),
                }),
                loaded_at: module.loaded_at.map(RuntimeAddress),
                branches: module.branches,
                samples: module.samples,
            });
        }
        for event in overview.events {
            let sum = self.sum(event.sum);
            profile.events.push(SampledEvent {
                name: event.name,
                recorded: sum,
                kept: sum,
                is_admitted: true,
                has_records: event.has_records,
                has_call_stacks: event.has_call_stacks,
                has_branch_stacks: event.has_branch_stacks,
                has_periods: event.has_periods,
                has_cpus: event.has_cpus,
                ..SampledEvent::default()
            });
        }
        for address in overview.addresses {
            profile.addresses.push(SampledAddress {
                spot: self.spot(address.spot)?,
                event: self.event(address.event)?,
                sum: self.sum(address.sum),
                first_time: FirstSeen(address.first_time),
            });
        }

        let summary = overview.summary;
        let of_events = summary.events.iter().map(|event| event.samples);
        let of_processes = summary.processes.iter().map(|process| process.samples);
        let dropped = &summary.dropped;
        let own = [
            summary.recordings,
            summary.samples,
            summary.branches,
            dropped.unreadable_samples,
            dropped.filtered_samples,
            dropped.guest_samples,
        ];
        for count in of_events.chain(of_processes).chain(own) {
            self.count(count);
        }
        profile.summary = summary;
        let is_sorted = profile.addresses.is_sorted_by_key(|address| address.spot);
        is_sorted.then_some(profile)
    }

    fn threads(&mut self, profile: &mut Profile, detail: &Detail) -> Option<()> {
        for thread in &detail.threads {
            profile.threads.push(Thread {
                pid: thread.pid,
                tid: thread.tid,
                process_name: thread.process_name.as_deref().map(Arc::from),
                name: thread.name.as_deref().map(Arc::from),
            });
        }
        for activity in &detail.activities {
            let sum = self.sum(activity.sum);
            profile.activities.push(Activity {
                thread: ThreadId(below(activity.thread, detail.threads.len())?),
                event: self.event(activity.event)?,
                recorded: sum,
                kept: sum,
                buckets: Vec::new(),
            });
        }
        profile.bucket_nanoseconds = crate::profile::FIRST_BUCKET_NANOSECONDS;
        Some(())
    }

    fn branches(&mut self, profile: &mut Profile, detail: &Detail) -> Option<()> {
        for edge in &detail.edges {
            let from = self.spot(edge.from)?;
            let to = self.spot(edge.to)?;
            let weight = edge.weight;
            let known = weight.mispredicts.into_iter().chain(weight.cycles);
            for count in known.chain([weight.count, weight.predictions, weight.timed]) {
                self.count(count);
            }
            profile.edges.push(Edge {
                from_module: from.module,
                from: from.offset,
                to_module: to.module,
                to: to.offset,
                weight,
                kind: edge.kind,
                first_time: FirstSeen(edge.first_time),
            });
        }
        for range in &detail.ranges {
            let begin = self.spot(range.begin)?;
            profile.ranges.push(ExecutedRange {
                module: begin.module,
                begin: begin.offset,
                end: FileOffset(begin.offset.0.checked_add(range.length.into())?),
                count: self.count(range.count),
                cycles: range.cycles.map(|cycles| self.count(cycles)),
                timed: self.count(range.timed),
            });
        }

        let ranges = &profile.ranges;
        let is_sorted = profile.edges.is_sorted_by_key(Edge::ends)
            && ranges.is_sorted_by_key(|range| (range.module, range.begin, range.end));
        // The analysis divides by the number of runs.
        let have_run = profile.edges.iter().all(|edge| edge.weight.count > 0)
            && ranges
                .iter()
                .all(|range| range.count > 0 && range.cycles.is_some() == (range.timed > 0));
        (is_sorted && have_run).then_some(())
    }

    fn stacks(&mut self, detail: &Detail) -> Option<Stacks> {
        let mut stacks = Stacks::default();
        for frame in &detail.frames {
            if let Some(module) = frame.module {
                below(module, self.modules)?;
            }
            stacks.frames.push(StackFrame {
                module: frame.module,
                address: frame.address,
                is_return_address: frame.is_return_address,
            });
        }

        stacks.nodes.push(StackNode::default());
        for (index, &(distance, frame)) in (1u32..).zip(&detail.nodes) {
            let parent = index.checked_sub(distance).filter(|_| distance > 0)?;
            stacks.nodes.push(StackNode {
                parent: StackId(parent),
                frame: FrameId(below(frame, stacks.frames.len())?),
            });
        }

        for stack in &detail.stacks {
            stacks.sums.push(StackSum {
                event: self.event(stack.event)?,
                stack: StackId(below(stack.node, stacks.nodes.len())?),
                end: *STACK_ENDS.get(usize::from(stack.end))?,
                sum: self.sum(stack.sum),
            });
        }
        Some(stacks)
    }
}
