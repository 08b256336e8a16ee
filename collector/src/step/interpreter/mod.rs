//! Finds the path that a thread is about to take, by interpreting its code on a copy of its state.
//!
//! This is pure code: it sees the thread only through [`Pages`]. Any value may be unknown, which is
//! `None` throughout. Nothing is guessed, so the path ends where an unknown value would decide it.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod float;
mod memory;
#[cfg(test)]
mod tests;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use pmuscope_shared::perfdata::Branch;

#[cfg(target_arch = "aarch64")]
use self::aarch64 as native;
pub use self::memory::{Copies, Memory, PAGE_SIZE, Pages, Permissions};
pub use self::native::{Interpreter, Registers};
#[cfg(target_arch = "x86_64")]
use self::x86_64 as native;

/// Why a path goes no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// It is as long as was asked for.
    Complete,
    SystemCall,
    /// The thread is spinning until another one changes memory.
    SpinWait,
    /// A branch's condition or target is unknown.
    UnknownBranch,
    /// A store's address is unknown, so it could change anything.
    UnknownStore,
    /// The code is not in memory yet.
    UnknownCode,
    /// The instruction would raise a signal.
    Fault,
    /// The instruction's effects can't be bounded.
    Unsupported,
    /// Going on would take too many pages, or too long a copy.
    TooMuchMemory,
}

/// The result of an instruction, or of a part of one.
pub type Step<T = ()> = Result<T, End>;

/// The way that a thread will go.
pub struct Path {
    /// The taken branches, oldest first.
    pub branches: Vec<Branch>,
    pub end: End,
    /// The instruction that ended the path. If an unknown value did, this is the last instruction
    /// that was not interpreted, which is the likeliest source.
    pub culprit: Option<String>,
}

/// How far to look ahead.
#[derive(Clone, Copy)]
pub struct Reach {
    /// The instructions at the start whose branches are left out.
    pub skipped: usize,
    /// The instructions after those.
    pub kept: usize,
}

/// Interprets from `registers` until the path ends.
pub fn look_ahead(
    interpreter: &mut Interpreter,
    mut registers: Registers,
    memory: &mut Memory,
    reach: Reach,
) -> Path {
    let mut branches = Vec::with_capacity(reach.kept / 4);
    let mut end = End::Complete;
    let mut skipped_branches = usize::MAX;

    for count in 0..reach.skipped + reach.kept {
        if count == reach.skipped {
            skipped_branches = branches.len();
        }
        match interpreter.step(&mut registers, memory) {
            Ok(taken) => branches.extend(taken),
            Err(reason) => {
                end = reason;
                break;
            }
        }
    }

    // Code that makes frequent system calls has only short paths, and must not vanish.
    if end != End::Complete {
        skipped_branches = skipped_branches.min(branches.len() / 4);
    }
    branches.drain(..skipped_branches.min(branches.len()));

    Path {
        branches,
        end,
        culprit: interpreter.take_culprit(end),
    }
}

/// The low `size` bytes of a word.
#[inline]
fn mask(size: usize) -> u64 {
    u64::MAX >> (64 - 8 * size)
}

/// The low `size` bytes of `value`, as a signed number.
#[inline]
fn signed(value: u64, size: usize) -> i64 {
    let unused = 64 - 8 * size;
    (value << unused) as i64 >> unused
}

/// A word with its low `count` bits set, for a count up to 64.
#[inline]
fn low_bits(count: usize) -> u64 {
    ((1u128 << count) - 1) as u64
}
