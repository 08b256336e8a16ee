//! Small loops whose instructions, branches, mispredicts and cache misses are known.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "unsupported.rs"
)]
mod arch;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// The jumps in one round of [`Loop::Jumps`], and the bytes from each to the next.
pub const JUMPS: u64 = 255;
pub const JUMP_STRIDE: u64 = 16;
/// The rounds between two looks at the clock. Those cost a few hundred instructions.
const ROUNDS_AT_ONCE: u64 = 100_000;
/// The multiplier of Knuth's generator for MMIX, whose top bit no branch predictor can learn.
const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
/// The cache lines that [`Loop::PointerChase`] goes through: 64 MiB.
const LINES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loop {
    /// Independent additions, which keep the pipeline full.
    Arithmetic,
    /// A branch on a random bit, which is mispredicted in every second round.
    CoinToss,
    /// Loads that each wait for the one before, and miss the first-level cache.
    PointerChase,
    /// Nothing but taken jumps, of which a front end can follow only one or two in a cycle.
    Jumps,
}

impl Loop {
    pub fn name(self) -> &'static str {
        match self {
            Loop::Arithmetic => "additions",
            Loop::CoinToss => "random branches",
            Loop::PointerChase => "pointer chasing",
            Loop::Jumps => "jumps",
        }
    }

    /// The instructions of one round, which are as many on each architecture.
    pub fn instructions(self) -> u64 {
        match self {
            Loop::Arithmetic => 34,
            Loop::CoinToss => 7,
            Loop::PointerChase => 3,
            Loop::Jumps => JUMPS + 2,
        }
    }

    /// The branches of one round, taken or not.
    pub fn branches(self) -> u64 {
        match self {
            Loop::Arithmetic | Loop::PointerChase => 1,
            Loop::CoinToss => 3,
            Loop::Jumps => JUMPS + 1,
        }
    }
}

/// What runs the loops: this CPU or, in tests, a simulated one.
pub trait Runner: Sync {
    /// Does what `known` needs and must not be counted.
    fn prepare(&self, known: Loop);
    /// Runs `known` for about `time`, and gives the number of rounds.
    fn run(&self, known: Loop, time: Duration) -> u64;
    /// The address of the first jump of [`Loop::Jumps`].
    fn first_jump(&self) -> u64;
}

/// A cache line that holds the address of the next.
#[repr(align(64))]
struct Line(usize);

/// Runs the loops on the calling thread.
pub struct ThisCpu {
    chain: OnceLock<Vec<Line>>,
}

impl ThisCpu {
    /// `None` on an architecture that has no loops.
    pub fn new() -> Option<Self> {
        arch::HAS_LOOPS.then(|| ThisCpu {
            chain: OnceLock::new(),
        })
    }

    /// Lines that are linked into one cycle, in an order that no prefetcher follows.
    fn chain(&self) -> &[Line] {
        self.chain.get_or_init(|| {
            let mut lines: Vec<Line> = Vec::with_capacity(LINES);
            let start = lines.as_ptr().expose_provenance();
            for at in 0..LINES {
                // This generator visits every number below a power of two before it repeats.
                let next = (at.wrapping_mul(MULTIPLIER as usize) + 1) % LINES;
                lines.push(Line(start + next * size_of::<Line>()));
            }
            lines
        })
    }
}

impl Runner for ThisCpu {
    fn prepare(&self, known: Loop) {
        if known == Loop::PointerChase {
            self.chain();
        }
    }

    fn run(&self, known: Loop, time: Duration) -> u64 {
        let end = Instant::now() + time;
        let mut state = match known {
            Loop::PointerChase => self.chain()[0].0 as u64,
            _ => 1,
        };
        let mut rounds = 0;
        while rounds == 0 || Instant::now() < end {
            match known {
                Loop::Arithmetic => arch::arithmetic(ROUNDS_AT_ONCE),
                Loop::CoinToss => state = arch::coin_toss(ROUNDS_AT_ONCE, state),
                // SAFETY: `state` is the address of a line of the chain, as is what each line
                // holds.
                Loop::PointerChase => state = unsafe { arch::chase(ROUNDS_AT_ONCE, state) },
                Loop::Jumps => state = arch::jumps(ROUNDS_AT_ONCE),
            }
            rounds += ROUNDS_AT_ONCE;
        }
        rounds
    }

    fn first_jump(&self) -> u64 {
        arch::jumps(1)
    }
}
