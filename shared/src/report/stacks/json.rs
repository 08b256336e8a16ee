//! The whole profile of samples, for programs.

use serde::{Serialize, Serializer};

use super::completeness::{Completeness, cause_name};
use crate::address::{FileOffset, ModuleId};
use crate::perfdata::Info;
use crate::profile::{Dropped, StackId, Stacks};
use crate::report::Symbolized;
use crate::session::{EventId, Module};

/// What `report --format json` prints. The frames are written as it is serialized, and never all
/// held.
#[derive(Serialize)]
pub struct StackJson<'a> {
    recordings: u64,
    samples: u64,
    seconds: Option<f64>,
    info: &'a Info,
    dropped: Dropped,
    warnings: &'a [String],
    events: Vec<Event<'a>>,
    modules: &'a [Module],
    stacks: Vec<Stack<'a>>,
}

#[derive(Serialize)]
struct Event<'a> {
    name: &'a str,
    samples: u64,
    period: u64,
    has_periods: bool,
    has_call_stacks: bool,
}

#[derive(Serialize)]
struct Stack<'a> {
    event: EventId,
    samples: u64,
    period: u64,
    incomplete: Option<&'static str>,
    frames: Frames<'a>,
}

struct Frames<'a>(&'a Stacks, StackId);

impl Serialize for Frames<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Frames(stacks, stack) = *self;
        let frames = stacks.frames_of(stack).map(|frame| stacks.frame(frame));
        serializer.collect_seq(frames.map(|frame| (frame.module, FileOffset(frame.address))))
    }
}

/// The stacks of every event that the filter admits. With a `module`, those that were sampled in
/// it.
pub fn stack_json(symbolized: &Symbolized, module: Option<ModuleId>) -> StackJson<'_> {
    let profile = symbolized.profile();
    let summary = &profile.summary;
    let stacks = &profile.stacks;
    let completeness = Completeness::of(symbolized);

    let events = profile.events.iter().map(|event| Event {
        name: &event.name,
        samples: event.kept.samples,
        period: event.kept.period,
        has_periods: event.has_periods,
        has_call_stacks: event.has_call_stacks,
    });
    let sampled_in = |stack| stacks.frame(stacks.frames_of(stack).next()?).module;
    let sums = stacks
        .sums
        .iter()
        .filter(|sum| module.is_none() || sampled_in(sum.stack) == module);
    let sums = sums.map(|sum| Stack {
        event: sum.event,
        samples: sum.sum.samples,
        period: sum.sum.period,
        incomplete: completeness.cause(sum.stack, sum.end).map(cause_name),
        frames: Frames(stacks, sum.stack),
    });

    StackJson {
        recordings: summary.recordings,
        samples: summary.samples,
        seconds: summary.seconds,
        info: &summary.info,
        dropped: summary.dropped,
        warnings: &summary.warnings,
        events: events.collect(),
        modules: &profile.modules,
        stacks: sums.collect(),
    }
}
