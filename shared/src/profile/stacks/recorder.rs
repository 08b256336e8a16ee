//! Turning each sample of a pass into an interned stack.

use super::walk::{RawFrame, walk};
use super::{LoggedSample, StackEnd, StackFrame, StackId, StackSum, StackTable, StackUnwinder};
use crate::address::RuntimeAddress;
use crate::perfdata::SampleRecord;
use crate::profile::PassOptions;
use crate::session::{Session, ThreadId, Weighed};

/// How many threads have their last stack remembered.
const RECENT_STACKS: usize = 64;

/// The last stack of a thread. The next one mostly has the same outer frames, which then need
/// neither their mappings nor their nodes looked up.
#[derive(Clone, Default)]
struct RecentStack {
    thread: ThreadId,
    /// That of the session when the addresses were looked up.
    generation: u64,
    /// The outermost first, each with the stack that ends in it.
    frames: Vec<(RawFrame, StackId)>,
}

pub(crate) struct StackRecorder {
    pub table: StackTable,
    logs_samples: bool,
    sums_slices: bool,
    recent: Vec<RecentStack>,
    /// The frames of the sample at hand.
    frames: Vec<RawFrame>,
}

impl StackRecorder {
    pub fn new(options: &PassOptions) -> Self {
        StackRecorder {
            table: StackTable::default(),
            logs_samples: options.log,
            sums_slices: options.slices,
            recent: vec![RecentStack::default(); RECENT_STACKS],
            frames: Vec::new(),
        }
    }

    /// The stack of a record. The session must have entered `thread`.
    #[inline]
    pub fn stack_of(
        &mut self,
        record: &SampleRecord,
        thread: ThreadId,
        session: &mut Session,
        unwinder: Option<&mut StackUnwinder>,
    ) -> (StackId, StackEnd) {
        let end = walk(record, session, unwinder, &mut self.frames);
        (self.intern(thread, session), end)
    }

    /// Adds the `samples` of a record to its stack.
    #[inline]
    pub fn add(
        &mut self,
        stack: StackId,
        end: StackEnd,
        samples: &[Weighed],
        thread: ThreadId,
        nanoseconds: u64,
    ) {
        for &Weighed { event, period } in samples {
            let sum = self.table.add(StackSum::of_one(event, stack, end, period));
            if self.sums_slices {
                self.table.add_to_slice(sum, nanoseconds, period);
            }
            if self.logs_samples {
                self.table.log(LoggedSample {
                    nanoseconds,
                    period,
                    thread,
                    sum,
                });
            }
        }
    }

    fn intern(&mut self, thread: ThreadId, session: &mut Session) -> StackId {
        let recent = &mut self.recent[thread.0 as usize % RECENT_STACKS];
        if recent.thread != thread || recent.generation != session.generation() {
            recent.thread = thread;
            recent.generation = session.generation();
            recent.frames.clear();
        }

        let pairs = self.frames.iter().rev().zip(&recent.frames);
        let shared = pairs.take_while(|(new, (old, _))| *new == old).count();
        recent.frames.truncate(shared);

        let mut stack = recent
            .frames
            .last()
            .map_or(StackId::EMPTY, |&(_, stack)| stack);
        for &raw in self.frames.iter().rev().skip(shared) {
            let spot = session.locate(RuntimeAddress(raw.address));
            let frame = StackFrame {
                module: spot.map(|spot| spot.module),
                address: spot.map_or(raw.address, |spot| spot.offset.0),
                is_return_address: raw.is_return_address,
            };
            stack = self.table.child(stack, frame);
            recent.frames.push((raw, stack));
        }
        stack
    }
}
