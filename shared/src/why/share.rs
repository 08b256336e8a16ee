//! Dividing the wall time among the stretches of several threads.
//!
//! While any thread can run, the time goes to the threads that can, and to those that a lock or a
//! disk keeps from it. A thread that waits for anything else meanwhile is idle, and gets none.
//! While none can run, the time goes to the waits that most likely hold the program up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Kind;
use super::classify::Stretch;
use crate::profile::Profile;
use crate::profile::waits::{Group, Span};
use crate::session::ThreadId;

/// Whether a thread that waits for this has work to do.
fn is_hindrance(kind: Kind) -> bool {
    matches!(kind, Kind::Lock | Kind::Io | Kind::PageFaults)
}

/// Of two waits, the one with the lower rank is taken for the cause of a stall.
fn rank(kind: Kind, group: Group) -> u8 {
    match (kind, group) {
        _ if is_hindrance(kind) => 0,
        // The other end is most likely among the recording's processes, and has its own reason.
        (Kind::Pipe, Group::Recording) => 2,
        (Kind::Thread | Kind::Blocked, _) => 3,
        (Kind::Child, Group::Recording) => 4,
        _ => 1,
    }
}

/// Sets the share of each of `stretches`, which are those of a `group` that lived for `span`.
pub fn share_out(stretches: &mut [Stretch], profile: &Profile, group: Group, span: Span) {
    let whole = span.alive as f64;
    let stalled = |stretch: &Stretch| stretch.length.stalled[group as usize];

    let busy = |stretch: &Stretch| match stretch.is_blocked {
        false => stretch.length.nanoseconds,
        true if is_hindrance(stretch.kind) => stretch.length.nanoseconds - stalled(stretch),
        true => 0.0,
    };
    let all_busy: f64 = stretches.iter().map(busy).sum();
    let busy_share = (span.alive - span.stalled) as f64 / whole;
    let mut ran = BTreeMap::<ThreadId, u64>::new();
    for stretch in stretches.iter_mut() {
        stretch.share = if all_busy > 0.0 {
            busy(stretch) / all_busy * busy_share
        } else {
            0.0
        };
        *ran.entry(stretch.thread).or_default() += if stretch.is_blocked {
            0
        } else {
            stretch.length.nanoseconds as u64
        };
    }

    // Within a rank, a process's first thread comes first, and then the threads that did most.
    let mut claims = BTreeMap::<_, Vec<usize>>::new();
    for (at, stretch) in stretches.iter().enumerate().filter(|(_, it)| it.is_blocked) {
        let thread = &profile.threads[stretch.thread.0 as usize];
        let rank = rank(stretch.kind, group);
        let order = (rank > 0).then(|| {
            (
                thread.pid != thread.tid,
                Reverse(ran[&stretch.thread]),
                stretch.thread,
            )
        });
        claims.entry((rank, order)).or_default().push(at);
    }
    let mut left = span.stalled as f64;
    for members in claims.values() {
        let claimed: f64 = members.iter().map(|&at| stalled(&stretches[at])).sum();
        let granted = claimed.min(left);
        left -= granted;
        for &at in members.iter().filter(|_| granted > 0.0) {
            stretches[at].share += stalled(&stretches[at]) / claimed * granted / whole;
        }
    }
}
