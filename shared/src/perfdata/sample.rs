//! Sample records.

use super::bytes::{Cursor, Order};
use super::event::Places;
use super::layout::{branch, field, misc, read};
use super::stack::ENTRY_SIZE;
use super::{Branch, BranchStack, Event, RuntimeAddress};

/// What we use of a sample. A field that the event does not record is `None`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<'a> {
    /// An index into the recording's events.
    pub event: usize,
    pub ip: Option<RuntimeAddress>,
    pub pid: Option<u32>,
    /// In nanoseconds.
    pub time: Option<u64>,
    /// Whether it was taken in a virtual machine, where the host's mappings don't apply.
    pub guest: bool,
    pub branches: BranchStack<'a>,
}

impl<'a> Sample<'a> {
    /// `None` if the record is shorter than its fields. `scratch` takes a big-endian stack, turned round.
    #[inline(always)]
    pub(super) fn parse(
        (index, event): (usize, &Event),
        flags: u16,
        mut body: Cursor<'a>,
        scratch: &'a mut Vec<[u8; ENTRY_SIZE]>,
    ) -> Option<Self> {
        let Places {
            ip,
            pid,
            time,
            varying,
            ..
        } = event.places;
        let fixed = Cursor::new(body.take(varying.into())?, body.order);
        let (ip, pid, time) = (
            fixed.at(ip).u64().map(RuntimeAddress),
            fixed.at(pid).u32(),
            fixed.at(time).u64(),
        );
        let mut entries: &[[u8; ENTRY_SIZE]] = &[];
        if event.has(field::BRANCH_STACK) {
            skip_to_branches(event, &mut body)?;
            let count = body.u64()?;
            body.skip_words((event.branch_sample_type & branch::HW_INDEX != 0).into())?;
            entries = body
                .take(count.checked_mul(ENTRY_SIZE as u64)?)?
                .as_chunks()
                .0;
            if body.order == Order::Big {
                scratch.clear();
                scratch.extend(
                    entries
                        .iter()
                        .map(|entry| Branch::from_big_endian(entry).to_bytes()),
                );
                entries = scratch;
            }
        }
        let guest = matches!(flags & misc::MODE, misc::GUEST_KERNEL | misc::GUEST_USER);
        Some(Sample {
            event: index,
            ip,
            pid,
            time,
            guest,
            branches: BranchStack(entries),
        })
    }
}

/// Passes over the fields of varying size that come before the branch stack.
#[inline]
fn skip_to_branches(event: &Event, body: &mut Cursor) -> Option<()> {
    if event.has(field::READ) {
        let count = |bits: u64| u64::from((event.read_format & bits).count_ones());
        let members = if event.read_format & read::GROUP != 0 {
            body.u64()?
        } else {
            1
        };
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
