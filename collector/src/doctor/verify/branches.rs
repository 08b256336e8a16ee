//! The branch stacks of a loop whose edges are known.

use std::time::Duration;

use anyhow::Result;
use pmuscope_shared::counters::Rate;
use pmuscope_shared::perfdata::layout::branch;
use pmuscope_shared::perfdata::{Access, Branch, Event, Reader, Record, Sink};
use pmuscope_shared::text::{percent, thousands};

use super::Outcome;
use crate::doctor::loops::{JUMP_STRIDE, JUMPS, Loop};
use crate::doctor::rig::Rig;
use crate::recorder::{Options, Recorder};

const TIME: Duration = Duration::from_millis(50);
/// At one jump a cycle, this gives some hundreds of samples, which fit in a ring buffer.
const PERIOD: u64 = 500_009;
/// The rest are those of the code around the loop.
const LEAST_SHARE: f64 = 0.9;

/// Counts the entries of branch stacks, and those that are edges of the loop.
struct Tally {
    first_jump: u64,
    entries: u64,
    edges: u64,
}

impl Tally {
    fn is_edge(&self, branch: Branch) -> bool {
        let from = branch.from.0.wrapping_sub(self.first_jump);
        let to = branch.to.0.wrapping_sub(self.first_jump);
        let end = JUMPS * JUMP_STRIDE;
        let is_jump = from < end && from.is_multiple_of(JUMP_STRIDE) && to == from + JUMP_STRIDE;
        let is_back_edge = (end..end + JUMP_STRIDE).contains(&from) && to == 0;
        is_jump || is_back_edge
    }
}

impl Sink for Tally {
    fn record(&mut self, _: &[Event], record: Record) {
        if let Record::Sample(sample) = record {
            for branch in sample.branches.iter() {
                self.entries += 1;
                self.edges += u64::from(self.is_edge(branch));
            }
        }
    }
}

pub fn check(rig: &Rig) -> Outcome {
    let Tally { entries, edges, .. } = match record(rig) {
        Ok(tally) => tally,
        Err(error) => return Outcome::skipped(format!("{error:#}")),
    };
    let expected = format!("{} or more are the loop's edges", percent(LEAST_SHARE));
    let measured = format!("{} of {} entries", thousands(edges), thousands(entries));
    let is_right = entries > 0 && edges as f64 >= LEAST_SHARE * entries as f64;
    Outcome::judged(is_right, expected, measured)
}

fn record(rig: &Rig) -> Result<Tally> {
    let options = Options {
        rate: Some(Rate::Period(PERIOD)),
        branches: Some(branch::ANY | branch::USER),
        ..Options::default()
    };
    let recorder = Recorder::open(rig.machine, &rig.target, rig.catalog, &options)?;
    let file = tempfile::NamedTempFile::new()?;
    recorder.record_during(file.path(), || {
        rig.runner.run(Loop::Jumps, TIME);
    })?;

    let tally = Tally {
        first_jump: rig.runner.first_jump(),
        entries: 0,
        edges: 0,
    };
    let bytes = std::fs::read(file.path())?;
    let mut reader = Reader::new(Access::Random, tally);
    while let Some(offset) = reader.wanted() {
        reader.feed(offset, bytes.get(offset as usize..).unwrap_or_default())?;
    }
    Ok(reader.finish()?.0)
}
