//! The rules by which a sample's fields become the addresses of its call stack.

use super::{StackEnd, StackUnwinder};
use crate::perfdata::SampleRecord;
use crate::perfdata::layout::{context, field};
use crate::session::Session;

/// The kernel's limit on a chain's entries, `perf_event_max_stack`, unless the event has its own.
const DEFAULT_MAX_DEPTH: usize = 127;

/// An address in a stack, as the process saw it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RawFrame {
    pub address: u64,
    pub is_return_address: bool,
}

impl RawFrame {
    /// The address of an instruction that was running.
    pub fn exact(address: u64) -> Self {
        RawFrame {
            address,
            is_return_address: false,
        }
    }
}

/// What reading a call chain came to.
struct ChainOutcome {
    end: StackEnd,
    has_user_frames: bool,
}

/// Puts a sample's stack into `frames`, starting at the sampled address.
pub(super) fn walk(
    record: &SampleRecord,
    session: &mut Session,
    unwinder: Option<&mut StackUnwinder>,
    frames: &mut Vec<RawFrame>,
) -> StackEnd {
    frames.clear();
    frames.extend(record.sample.ip.map(|ip| RawFrame::exact(ip.0)));

    let event = record.event();
    if event.records_lbr_call_stacks() {
        let chain = follow_chain(record, 1, frames);
        follow_lbr(record, chain, frames);
        return StackEnd::Lbr;
    }
    if let Some(unwinder) = unwinder.filter(|_| event.records_user_stacks()) {
        follow_chain(record, 0, frames);
        return unwinder.unwind(record, session, frames);
    }
    if !event.has(field::CALLCHAIN) && !event.embeds_waits() {
        return StackEnd::NotRecorded;
    }
    follow_chain(record, usize::MAX, frames).end
}

/// Appends the kernel's entries of the call chain, and at most `max_user_entries` of the others.
#[inline]
fn follow_chain(
    record: &SampleRecord,
    max_user_entries: usize,
    frames: &mut Vec<RawFrame>,
) -> ChainOutcome {
    let mut entries = 0;
    let mut user_entries = 0;
    let mut is_user = !record.is_in_kernel();
    // The first entry after a marker is where that side was interrupted, and not a return address.
    let mut follows_marker = true;

    for address in record.call_chain() {
        if address == context::USER_DEFERRED {
            // What follows is a cookie for a later record, and not an address.
            return ChainOutcome {
                end: StackEnd::NoUserStack,
                has_user_frames: false,
            };
        }
        if address >= context::FIRST {
            is_user = address == context::USER;
            follows_marker = true;
            continue;
        }
        if is_user && user_entries == max_user_entries {
            break;
        }

        // The first entry stands for the sampled address, which a precise event knows better.
        if entries > 0 || frames.is_empty() {
            frames.push(RawFrame {
                address,
                is_return_address: !follows_marker,
            });
        }
        entries += 1;
        user_entries += usize::from(is_user);
        follows_marker = false;
    }

    let limit = record
        .event()
        .max_stack
        .map_or(DEFAULT_MAX_DEPTH, usize::from);
    ChainOutcome {
        end: if entries == limit {
            StackEnd::DepthLimit
        } else {
            StackEnd::FramePointers
        },
        has_user_frames: user_entries > 0,
    }
}

/// Appends the calls that had not returned, which the hardware kept in place of the last branches.
fn follow_lbr(record: &SampleRecord, chain: ChainOutcome, frames: &mut Vec<RawFrame>) {
    let calls = record
        .sample
        .branches
        .iter()
        .filter(|call| call.from.0 != 0);
    let mut calls = calls.peekable();

    // If nothing else tells which function entered the kernel, it is the one that was called last.
    if let Some(newest) = calls.peek()
        && record.is_in_kernel()
        && !chain.has_user_frames
    {
        frames.push(RawFrame::exact(newest.to.0));
    }
    frames.extend(calls.map(|call| RawFrame::exact(call.from.0)));
}
