//! Sample records and their branch stacks.

use serde::{Deserialize, Serialize};

use super::bytes::{Cursor, Order};
use super::layout::{branch, field, misc, read};
use super::{Event, RuntimeAddress};

const ENTRY_SIZE: usize = 24;

/// What we use of a sample. A field that the event does not record is `None`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<'a> {
    /// An index into the recording's events.
    pub event: usize,
    pub ip: Option<RuntimeAddress>,
    pub pid: Option<u32>,
    /// In nanoseconds.
    pub time: Option<u64>,
    /// How many events the sample stands for.
    pub period: Option<u64>,
    /// Whether it was taken in a virtual machine, where the host's mappings don't apply.
    pub guest: bool,
    pub branches: BranchStack<'a>,
}

impl<'a> Sample<'a> {
    /// `None` if the record is shorter than its fields. `scratch` takes a big-endian stack, turned round.
    #[inline]
    pub(super) fn parse(
        (index, event): (usize, &Event),
        flags: u16,
        mut body: Cursor<'a>,
        scratch: &'a mut Vec<[u8; ENTRY_SIZE]>,
    ) -> Option<Self> {
        body.skip_words(event.count(field::IDENTIFIER))?;
        let ip = if event.has(field::IP) { Some(RuntimeAddress(body.u64()?)) } else { None };
        let pid = if event.has(field::TID) { Some((body.u32()?, body.u32()?).0) } else { None };
        let time = if event.has(field::TIME) { Some(body.u64()?) } else { None };
        body.skip_words(event.count(field::ADDR | field::ID | field::STREAM_ID | field::CPU))?;
        let period = if event.has(field::PERIOD) { Some(body.u64()?) } else { event.period };
        let mut entries: &[[u8; ENTRY_SIZE]] = &[];
        if event.has(field::BRANCH_STACK) {
            skip_to_branches(event, &mut body)?;
            let count = body.u64()?;
            body.skip_words((event.branch_sample_type & branch::HW_INDEX != 0).into())?;
            entries = body.take(count.checked_mul(ENTRY_SIZE as u64)?)?.as_chunks().0;
            if body.order == Order::Big {
                scratch.clear();
                scratch.extend(entries.iter().map(|entry| Branch::from_big_endian(entry).to_bytes()));
                entries = scratch;
            }
        }
        let guest = matches!(flags & misc::MODE, misc::GUEST_KERNEL | misc::GUEST_USER);
        Some(Sample { event: index, ip, pid, time, period, guest, branches: BranchStack(entries) })
    }
}

/// Passes over the fields of varying size that come before the branch stack.
#[inline]
fn skip_to_branches(event: &Event, body: &mut Cursor) -> Option<()> {
    if event.has(field::READ) {
        let count = |bits: u64| u64::from((event.read_format & bits).count_ones());
        let members = if event.read_format & read::GROUP != 0 { body.u64()? } else { 1 };
        body.skip_words(count(read::TIME_ENABLED | read::TIME_RUNNING))?;
        body.skip_words(members.checked_mul(1 + count(read::ID | read::LOST))?)?;
    }
    if event.has(field::CALLCHAIN) {
        let depth = body.u64()?;
        body.skip_words(depth)?;
    }
    if event.has(field::RAW) {
        let size = body.u32()?;
        body.take(size.into())?;
    }
    Some(())
}

/// The last taken branches before a sample, newest first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BranchStack<'a>(&'a [[u8; ENTRY_SIZE]]);

impl<'a> BranchStack<'a> {
    /// The entries, newest first.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Branch> + ExactSizeIterator + Clone + 'a {
        self.0.iter().map(|entry| Branch::from_words(words(entry).map(u64::from_le_bytes)))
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
    flags: u64,
}

/// What a branch instruction does, where the recording or the program tells.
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
        ["conditional", "jump", "indirect jump", "call", "indirect call", "return", "system"][self as usize - 1]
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

    /// With the predictor's verdict.
    pub fn with_prediction(self, mispredicted: bool) -> Self {
        self.with(if mispredicted { MISPREDICTED } else { PREDICTED }, 1)
    }

    /// With the cycles since the branch before.
    pub fn with_cycles(self, cycles: u16) -> Self {
        self.with(CYCLES, cycles.into())
    }

    /// With the kind of its instruction.
    pub fn with_kind(self, kind: BranchKind) -> Self {
        self.with(KIND, kind as u64)
    }

    /// Marked as speculated and then thrown away.
    pub fn on_wrong_path(self) -> Self {
        self.with(SPECULATION, WRONG_PATH)
    }

    /// Whether the predictor was wrong. Also false where the hardware does not tell.
    #[inline]
    pub fn mispredicted(self) -> bool {
        self.get(MISPREDICTED) == 1
    }

    /// Whether the hardware told how the predictor did.
    #[inline]
    pub fn has_prediction(self) -> bool {
        self.get(MISPREDICTED) | self.get(PREDICTED) == 1
    }

    /// The cycles since the branch before, or 0 where the hardware does not tell.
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
        Order::Little.bit_field(self.flags, at, width)
    }

    fn with(self, (at, _): (u32, u32), value: u64) -> Self {
        Branch { flags: self.flags | value << at, ..self }
    }

    #[inline]
    fn from_words([from, to, flags]: [u64; 3]) -> Self {
        Branch { from: RuntimeAddress(from), to: RuntimeAddress(to), flags }
    }

    fn from_big_endian(entry: &[u8; ENTRY_SIZE]) -> Self {
        let [from, to, flags] = words(entry).map(u64::from_be_bytes);
        [MISPREDICTED, PREDICTED, CYCLES, KIND, SPECULATION]
            .into_iter()
            .fold(Branch::new(from, to), |branch, bits| branch.with(bits, Order::Big.bit_field(flags, bits.0, bits.1)))
    }

    pub(super) fn to_bytes(self) -> [u8; ENTRY_SIZE] {
        let mut bytes = [0; ENTRY_SIZE];
        bytes.copy_from_slice([self.from.0, self.to.0, self.flags].map(u64::to_le_bytes).as_flattened());
        bytes
    }
}
