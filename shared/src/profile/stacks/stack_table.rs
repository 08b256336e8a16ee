//! Interning stacks, and summing their samples.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::slices::Slices;
use super::{FrameId, LoggedSample, StackEnd, StackFrame, StackId, StackNode, StackSum, Stacks};
use crate::address::Spot;
use crate::profile::SampleSum;
use crate::session::{EventId, ThreadId};

/// The stacks of one or more recordings so far.
pub(crate) struct StackTable {
    stacks: Stacks,
    /// By the parent and the whole frame, in two words, so that a known stack takes one lookup a
    /// frame.
    nodes: HashMap<(u64, u64), StackId>,
    frames: HashMap<StackFrame, FrameId>,
    sums: HashMap<(StackId, EventId, StackEnd), u32>,
    slices: Slices,
}

impl Default for StackTable {
    fn default() -> Self {
        StackTable {
            stacks: Stacks {
                nodes: vec![StackNode::default()],
                ..Stacks::default()
            },
            nodes: HashMap::default(),
            frames: HashMap::default(),
            sums: HashMap::default(),
            slices: Slices::default(),
        }
    }
}

impl StackTable {
    /// How many distinct things are held, for a caller that bounds its memory. A frame and a sum
    /// each take about as much as a node, and a slice a quarter of that.
    pub fn held(&self) -> usize {
        self.nodes.len() + self.frames.len() + self.sums.len() + self.slices.held() / 4
    }

    pub fn logged(&self) -> usize {
        self.stacks.log.len()
    }

    /// The stack in which `parent` has called `frame`.
    #[inline]
    pub fn child(&mut self, parent: StackId, frame: StackFrame) -> StackId {
        // The limit on modules keeps their numbers far below 31 bits.
        let module = frame.module.map_or(0, |module| module + 1);
        let kind = module << 1 | u32::from(frame.is_return_address);
        let key = (u64::from(parent.0) << 32 | u64::from(kind), frame.address);

        let Stacks { frames, nodes, .. } = &mut self.stacks;
        *self.nodes.entry(key).or_insert_with(|| {
            let frame = *self.frames.entry(frame).or_insert_with(|| {
                frames.push(frame);
                FrameId(frames.len() as u32 - 1)
            });
            nodes.push(StackNode { parent, frame });
            StackId(nodes.len() as u32 - 1)
        })
    }

    /// Adds samples to a stack, and gives the index of its sum.
    #[inline]
    pub fn add(&mut self, more: StackSum) -> u32 {
        let sums = &mut self.stacks.sums;
        match self.sums.entry((more.stack, more.event, more.end)) {
            Entry::Occupied(known) => {
                sums[*known.get() as usize].sum += more.sum;
                *known.get()
            }
            Entry::Vacant(new) => {
                sums.push(more);
                *new.insert(sums.len() as u32 - 1)
            }
        }
    }

    /// Adds a sample of the sum at this index to the slice of its time.
    pub fn add_to_slice(&mut self, sum: u32, nanoseconds: u64, period: u64) {
        self.slices.add(sum, nanoseconds, period);
    }

    /// The instruction that a stack ends in, if it is in a module.
    pub fn innermost(&self, stack: StackId) -> Option<Spot> {
        self.stacks
            .frame(self.stacks.frames_of(stack).next()?)
            .instruction()
    }

    pub fn log(&mut self, sample: LoggedSample) {
        self.stacks.log.push(sample);
    }

    /// Adds the stacks of another recording, whose frames have this table's modules already. The
    /// slices give the numbers that its events and threads have here.
    pub fn merge(&mut self, other: &Stacks, events: &[EventId], threads: &[ThreadId]) {
        let mut stacks = vec![StackId::EMPTY];
        for node in other.nodes.iter().skip(1) {
            stacks.push(self.child(stacks[node.parent.0 as usize], other.frame(node.frame)));
        }

        let mut sums = Vec::with_capacity(other.sums.len());
        for sum in &other.sums {
            let event = events[sum.event.0 as usize];
            sums.push(self.add(StackSum {
                event,
                stack: stacks[sum.stack.0 as usize],
                ..*sum
            }));
        }

        for sample in &other.log {
            let thread = threads[sample.thread.0 as usize];
            self.log(LoggedSample {
                thread,
                sum: sums[sample.sum as usize],
                ..*sample
            });
        }
    }

    pub fn finish(self) -> Stacks {
        Stacks {
            slices: self.slices.finish(),
            ..self.stacks
        }
    }
}

impl StackSum {
    pub(super) fn of_one(event: EventId, stack: StackId, end: StackEnd, period: u64) -> Self {
        StackSum {
            event,
            stack,
            end,
            sum: SampleSum::of_one(period),
        }
    }
}
