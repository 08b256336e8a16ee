//! Finds the path that a thread is about to take, by interpreting its code on a copy of its state.
//!
//! This is pure code: it sees the thread only through [`Pages`]. Any value may be unknown, which is
//! `None` throughout. Nothing is guessed, so the path ends where an unknown value would decide it.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod float;
mod memory;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "unsupported.rs"]
mod native;
#[cfg(test)]
mod tests;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use pmuscope_shared::perfdata::Branch;

#[cfg(target_arch = "aarch64")]
use self::aarch64 as native;
pub use self::memory::{Copies, Memory, Pages, Permissions};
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
    /// The thread got a CPU again, so its memory no longer fits the path.
    RanOn,
}

/// The result of an instruction, or of a part of one.
pub type Step<T = ()> = Result<T, End>;

/// The way that a thread will go.
pub struct PredictedPath {
    /// The taken branches, oldest first.
    pub branches: Vec<Branch>,
    pub end: End,
    /// The instruction that ended the path. If an unknown value did, this is the last instruction
    /// that was not interpreted, which is the likeliest source.
    pub culprit: Option<String>,
}

/// A timer finds a thread where it is slow, as just after a mispredicted branch or a cache miss.
/// The start of a path shares that bias, so the branches of this many instructions are left out.
const SKIPPED: usize = 500;
/// The instructions of a stretch, after which the thread must be found still held.
const STRETCH: usize = 3000;
/// Paths are equal in instructions and not in branches, or code with few branches would count for
/// too much. They are long because most of their cost is in the first touch of each page.
const STRETCHES: usize = 8;

/// Interprets from `registers` until the path ends. `is_held` tells whether the thread has stood
/// still so far.
pub fn look_ahead(
    interpreter: &mut Interpreter,
    mut registers: Registers,
    memory: &mut Memory,
    is_held: &dyn Fn() -> bool,
) -> PredictedPath {
    let mut run = |instructions, branches: &mut Vec<Branch>| {
        let before = branches.len();
        let stepped = (0..instructions).try_for_each(|_| {
            branches.extend(interpreter.step(&mut registers, memory)?);
            Ok(())
        });
        if !is_held() {
            branches.truncate(before);
            return Err(End::RanOn);
        }
        stepped
    };

    let mut branches = Vec::with_capacity(STRETCH);
    let start = run(SKIPPED, &mut branches);
    let skipped = branches.len();
    let rest = start.and_then(|()| (0..STRETCHES).try_for_each(|_| run(STRETCH, &mut branches)));
    let end = rest.err().unwrap_or(End::Complete);

    // Code that makes frequent system calls has only short paths, and must not vanish.
    branches.drain(..skipped.min(branches.len() / 4));
    PredictedPath {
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
