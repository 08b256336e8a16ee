//! Branch stacks and their entries.

use serde::{Deserialize, Serialize};

use super::RuntimeAddress;
use super::bytes::Order;

pub(super) const ENTRY_SIZE: usize = 24;

/// The last taken branches before a sample, newest first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BranchStack<'a>(pub(super) &'a [[u8; ENTRY_SIZE]]);

impl<'a> BranchStack<'a> {
    /// The entries, newest first.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Branch> + ExactSizeIterator + 'a {
        self.0.iter().map(Branch::from_bytes)
    }

    /// The stack without its newest entry.
    #[inline]
    pub fn without_newest(self) -> Self {
        BranchStack(self.0.get(1..).unwrap_or_default())
    }

    /// The stack without its `count` oldest entries.
    #[inline]
    pub fn without_oldest(self, count: usize) -> Self {
        BranchStack(&self.0[..self.0.len().saturating_sub(count)])
    }
}

#[inline]
fn words(entry: &[u8; ENTRY_SIZE]) -> [[u8; 8]; 3] {
    let (words, _) = entry.as_chunks();
    [words[0], words[1], words[2]]
}

/// One taken branch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Branch {
    pub from: RuntimeAddress,
    pub to: RuntimeAddress,
    pub flags: BranchFlags,
}

/// What a branch instruction does, if the recording or the binary shows that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchKind {
    Conditional = 1,
    Jump = 2,
    IndirectJump = 3,
    Call = 4,
    IndirectCall = 5,
    Return = 6,
    /// A system call, an interrupt or a fault, or the return from one.
    System = 7,
}

impl BranchKind {
    /// The kind with the kernel's `PERF_BR_*` number.
    pub fn from_number(number: u8) -> Option<Self> {
        use BranchKind::*;
        Some(match number {
            1 => Conditional,
            2 => Jump,
            3 => IndirectJump,
            4 | 9 => Call,
            5 => IndirectCall,
            6 | 10 => Return,
            7 | 8 | 11..=13 => System,
            _ => return None,
        })
    }

    /// The kind in words.
    pub fn name(self) -> &'static str {
        [
            "conditional",
            "jump",
            "indirect jump",
            "call",
            "indirect call",
            "return",
            "system",
        ][self as usize - 1]
    }
}

/// The bit fields of an entry's flags, as (position, width).
const MISPREDICTED: (u32, u32) = (0, 1);
const PREDICTED: (u32, u32) = (1, 1);
const CYCLES: (u32, u32) = (4, 16);
const KIND: (u32, u32) = (20, 4);
const SPECULATION: (u32, u32) = (24, 2);
const WRONG_PATH: u64 = 1;

impl Branch {
    /// A branch of which nothing else is known.
    pub fn new(from: u64, to: u64) -> Self {
        Self::from_words([from, to, 0])
    }

    /// Marks the branch as predicted or mispredicted.
    pub fn with_prediction(self, mispredicted: bool) -> Self {
        self.with(
            if mispredicted {
                MISPREDICTED
            } else {
                PREDICTED
            },
            1,
        )
    }

    /// Sets the cycles since the previous branch.
    pub fn with_cycles(self, cycles: u16) -> Self {
        self.with(CYCLES, cycles.into())
    }

    /// Sets the kind of the branch's instruction.
    pub fn with_kind(self, kind: BranchKind) -> Self {
        self.with(KIND, kind as u64)
    }

    /// Marks the branch as speculated and then thrown away.
    pub fn on_wrong_path(self) -> Self {
        self.with(SPECULATION, WRONG_PATH)
    }

    fn with(self, (at, _): (u32, u32), value: u64) -> Self {
        Branch {
            flags: BranchFlags(self.flags.0 | (value as u32) << at),
            ..self
        }
    }

    #[inline]
    fn from_words([from, to, flags]: [u64; 3]) -> Self {
        Branch {
            from: RuntimeAddress(from),
            to: RuntimeAddress(to),
            flags: BranchFlags(flags as u32),
        }
    }

    #[inline]
    fn from_bytes(entry: &[u8; ENTRY_SIZE]) -> Self {
        Self::from_words(words(entry).map(u64::from_le_bytes))
    }

    pub(super) fn from_big_endian(entry: &[u8; ENTRY_SIZE]) -> Self {
        let [from, to, flags] = words(entry).map(u64::from_be_bytes);
        [MISPREDICTED, PREDICTED, CYCLES, KIND, SPECULATION]
            .into_iter()
            .fold(Branch::new(from, to), |branch, bits| {
                branch.with(bits, Order::Big.bit_field(flags, bits.0, bits.1))
            })
    }

    pub(super) fn to_bytes(self) -> [u8; ENTRY_SIZE] {
        let mut bytes = [0; ENTRY_SIZE];
        bytes.copy_from_slice(
            [self.from.0, self.to.0, self.flags.0.into()]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        bytes
    }
}

/// What the hardware recorded about a branch besides its source and target.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BranchFlags(u32);

impl BranchFlags {
    /// Whether the branch was mispredicted. This is also false if the hardware does not record
    /// predictions.
    #[inline]
    pub fn mispredicted(self) -> bool {
        self.get(MISPREDICTED) == 1
    }

    /// Whether the hardware recorded the outcome of the prediction.
    #[inline]
    pub fn has_prediction(self) -> bool {
        self.get(MISPREDICTED) | self.get(PREDICTED) == 1
    }

    /// The cycles since the previous branch, or 0 if the hardware does not record them.
    #[inline]
    pub fn cycles(self) -> u16 {
        self.get(CYCLES) as u16
    }

    /// The number for [`BranchKind::from_number`].
    #[inline]
    pub fn kind_number(self) -> u8 {
        self.get(KIND) as u8
    }

    /// Whether the branch was speculated and then thrown away.
    #[inline]
    pub fn is_wrong_path(self) -> bool {
        self.get(SPECULATION) == WRONG_PATH
    }

    #[inline]
    fn get(self, (at, width): (u32, u32)) -> u64 {
        Order::Little.bit_field(self.0.into(), at, width)
    }
}
