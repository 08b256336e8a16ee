//! The user-mode registers and stack that a sample saves, so that it can be unwound later.

use super::Event;
use super::bytes::ByteCursor;

/// Values of the word that leads the registers.
const ABI_NONE: u64 = 0;
const ABI_64: u64 = 2;

pub(crate) enum UserState<'a> {
    /// The sample is of a kernel thread.
    Absent,
    /// The process has 32-bit code, or registers in a layout that is newer than this reader.
    Foreign,
    Saved(SavedState<'a>),
}

pub(crate) struct SavedState<'a> {
    /// A bit for each register that was saved, by the kernel's numbers for this architecture.
    pub mask: u64,
    values: ByteCursor<'a>,
    /// The bytes from the stack pointer upward.
    pub stack: &'a [u8],
    /// Whether the copy filled its buffer, so that the stack may go on beyond it.
    pub is_full: bool,
}

impl<'a> UserState<'a> {
    /// Returns `None` if the record is shorter than these fields.
    pub(super) fn parse(event: &Event, mut body: ByteCursor<'a>) -> Option<Self> {
        match body.u64()? {
            ABI_NONE => return Some(UserState::Absent),
            ABI_64 => {}
            _ => return Some(UserState::Foreign),
        }
        let mask = event.user_registers;
        let values = ByteCursor::new(body.take(8 * u64::from(mask.count_ones()))?, body.order);

        // The room is followed by the size of the part that the kernel filled, unless there is no
        // room.
        let room = body.u64()?;
        let stack = body.take(room)?;
        let filled = if room == 0 { 0 } else { body.u64()? };
        Some(UserState::Saved(SavedState {
            mask,
            values,
            stack: &stack[..filled.min(room) as usize],
            is_full: filled >= room,
        }))
    }
}

impl SavedState<'_> {
    /// The kernel's number and the value of each register.
    pub fn registers(&self) -> impl Iterator<Item = (u32, u64)> {
        let mut left = self.mask;
        self.values.words().map(move |value| {
            let number = left.trailing_zeros();
            left &= left - 1;
            (number, value)
        })
    }
}
