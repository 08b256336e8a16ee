//! Call stacks, with the weight of the samples that had each.
//!
//! A stack is interned as its caller's stack and one more frame, so a profile holds a tree of
//! addresses. Only the distinct frames are ever given names.

mod dwarf;
mod recorder;
mod slices;
mod stack_table;
mod walk;

pub use self::dwarf::FindImage;
pub(crate) use self::dwarf::StackUnwinder;
pub(crate) use self::recorder::StackRecorder;
pub use self::slices::{MAX_SLICES, SliceSum};
pub(crate) use self::stack_table::StackTable;
use super::SampleSum;
use crate::address::{FileOffset, ModuleId, Spot};
use crate::session::{EventId, ThreadId};

/// An index into [`Stacks::nodes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub u32);

impl StackId {
    /// The stack that has no frames, from which all others descend.
    pub const EMPTY: StackId = StackId(0);
}

/// An index into [`Stacks::frames`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FrameId(pub u32);

/// An address in a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StackFrame {
    /// `None` for an address in no mapping.
    pub module: Option<ModuleId>,
    /// The offset in the module, or without one the run-time address.
    pub address: u64,
    /// Whether it is the address after a call, and not that of the instruction which was running.
    pub is_return_address: bool,
}

impl StackFrame {
    /// A byte of the instruction that the frame stands for. A return address may already belong to
    /// the next line, or after a call that never returns to the next function.
    pub fn instruction(&self) -> Option<Spot> {
        let offset = self.address.saturating_sub(self.is_return_address.into());
        Some(Spot {
            module: self.module?,
            offset: FileOffset(offset),
        })
    }
}

/// A stack: its innermost frame, and the stack of that frame's caller.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StackNode {
    pub parent: StackId,
    pub frame: FrameId,
}

/// Why a stack has no further frames, as far as the pass can tell without symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum StackEnd {
    /// The event records only the sampled address.
    NotRecorded,
    /// Unwinding reached a function that has no caller.
    Root,
    /// The kernel found no further frame pointer, as it does both at the root and in code without
    /// them.
    FramePointers,
    /// The hardware's call stack has no more entries.
    Lbr,
    /// The chain has as many entries as the kernel allows.
    DepthLimit,
    /// The callers lie beyond the part of the stack that the sample saved.
    StackCopy,
    /// The outermost frame is in a file that is not at hand.
    NoBinary,
    /// The outermost frame has no unwind information, or none that leads anywhere.
    NoUnwindInformation,
    /// The sample holds no user stack that can be read.
    NoUserStack,
}

/// The samples of one event that had one stack.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StackSum {
    pub event: EventId,
    pub stack: StackId,
    pub end: StackEnd,
    pub sum: SampleSum,
}

/// One sample, for a format that wants each.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoggedSample {
    /// From the recording's first sample.
    pub nanoseconds: u64,
    pub period: u64,
    pub thread: ThreadId,
    /// An index into [`Stacks::sums`].
    pub sum: u32,
}

/// The call stacks of a profile. They are empty unless the pass was asked for them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stacks {
    pub frames: Vec<StackFrame>,
    /// A node comes after its parent. The first is [`StackId::EMPTY`], whose fields mean nothing.
    pub nodes: Vec<StackNode>,
    /// In order of their first samples.
    pub sums: Vec<StackSum>,
    /// Empty unless the pass was asked for it.
    pub log: Vec<LoggedSample>,
    /// Empty unless the pass was asked for them, and in a sum of several recordings.
    pub slices: Vec<SliceSum>,
}

impl Stacks {
    /// The frames of a stack, starting at the sampled address.
    pub fn frames_of(&self, mut stack: StackId) -> impl Iterator<Item = FrameId> {
        std::iter::from_fn(move || {
            let node = self
                .nodes
                .get(stack.0 as usize)
                .filter(|_| stack != StackId::EMPTY)?;
            stack = node.parent;
            Some(node.frame)
        })
    }

    pub fn frame(&self, frame: FrameId) -> StackFrame {
        self.frames[frame.0 as usize]
    }
}
