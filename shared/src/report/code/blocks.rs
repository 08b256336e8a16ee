//! Cutting a module's ranges into blocks, which are entered only at the top and left only at the bottom.

use super::kinds::kinds;
use crate::perfdata::BranchKind;
use crate::profile::Range;
use crate::report::Symbolized;
use crate::session::Image;

/// x86's longest usual branch.
const LONGEST_BRANCH: u64 = 6;
/// Near the mean on x86, and exact on most other machines.
const BYTES_IN_AN_INSTRUCTION: u64 = 4;

/// Code that ran as one piece, as far as the profile tells.
#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    pub begin: u64,
    /// The first offset past it.
    pub end: u64,
    pub count: u64,
    pub instructions: u64,
    /// The branch at its end, if that was ever taken.
    pub branch: Option<u64>,
    /// How many of its runs ended by taking it.
    pub taken: u64,
    /// Summed over the timed runs. The hardware times a range, whose cycles its blocks share by their instructions.
    pub cycles: f64,
    pub timed: u64,
}

impl Block {
    pub fn executed(&self) -> u64 {
        self.count.saturating_mul(self.instructions)
    }

    /// The share of its runs that took its branch.
    pub fn odds(&self) -> f64 {
        self.taken as f64 / self.count as f64
    }

    pub fn mean_cycles(&self) -> Option<f64> {
        (self.timed > 0).then(|| self.cycles / self.timed as f64)
    }

    pub fn ipc(&self) -> Option<f64> {
        self.mean_cycles()
            .map(|cycles| self.instructions as f64 / cycles)
    }
}

/// The blocks and branches of a module.
pub struct Flow {
    /// In order of address.
    pub blocks: Vec<Block>,
    /// Whether instructions were counted, and not estimated from sizes.
    pub is_exact: bool,
    /// The size of every instruction, or 1 where they vary.
    pub step: u64,
    /// The runs of ranges that leave their function, which no code does: entries were lost, or the binary is wrong.
    pub stray_ranges: u64,
    kinds: Vec<(u64, BranchKind)>,
}

impl Flow {
    pub fn of(symbolized: &Symbolized, module: u32) -> Flow {
        let (profile, image) = (symbolized.profile(), symbolized.image(module));
        let step = instruction_step(profile.summary.info.arch.as_deref());
        let stays = |range: &&Range| {
            image
                .function_at(range.begin.0)
                .is_none_or(|function| range.end.0 < function.end)
        };
        let (ranges, stray): (Vec<&Range>, Vec<_>) =
            profile.ranges_of(module).iter().partition(stays);
        let targets = profile.edges_inside(module).map(|edge| edge.to.0);
        let leaders = sorted(ranges.iter().map(|range| range.begin.0).chain(targets));
        let branches = sorted(ranges.iter().map(|range| range.end.0));
        let ends = ends_of(&branches, &leaders, image, step);
        let cuts = sorted(leaders.iter().chain(&ends).copied());
        let cut = |offset: u64| cuts.partition_point(|&at| at < offset);
        let spans: Vec<Span> = (ranges.iter())
            .map(|range| {
                (
                    *range,
                    cut(range.begin.0),
                    cut(ends[branches.partition_point(|&at| at < range.end.0)]),
                )
            })
            .filter(|(_, first, end)| first < end)
            .collect();

        let mut blocks: Vec<_> = cuts
            .windows(2)
            .map(|pair| Block {
                begin: pair[0],
                end: pair[1],
                ..Block::default()
            })
            .collect();
        let counts = spread(
            blocks.len(),
            spans
                .iter()
                .map(|&(range, first, end)| (first, end, range.count.into())),
        );
        let mut is_exact = true;
        for (block, count) in blocks.iter_mut().zip(counts) {
            block.count = count as u64;
            if block.count > 0 {
                let decoded = image
                    .decode(block.begin)
                    .map(|code| code.take_while(|(at, _)| *at < block.end).count());
                let estimate = (block.end - block.begin).div_ceil(BYTES_IN_AN_INSTRUCTION);
                is_exact &= decoded.is_some() || step == BYTES_IN_AN_INSTRUCTION;
                block.instructions = decoded.map_or(estimate, |count| count.max(1) as u64);
            }
        }
        share_cycles(&mut blocks, &spans);
        for (range, _, end) in spans {
            blocks[end - 1].branch = Some(range.end.0);
            blocks[end - 1].taken += range.count;
        }
        blocks.retain(|block| block.count > 0);
        let stray_ranges = stray.iter().map(|range| range.count).sum();
        let mut flow = Flow {
            blocks,
            is_exact,
            step,
            stray_ranges,
            kinds: Vec::new(),
        };
        flow.kinds = kinds(symbolized, module, &flow);
        flow
    }

    /// The index of the block that holds `offset`.
    pub fn index_at(&self, offset: u64) -> Option<usize> {
        let index = self.blocks.partition_point(|block| block.end <= offset);
        self.blocks
            .get(index)
            .is_some_and(|block| block.begin <= offset)
            .then_some(index)
    }

    pub fn block_at(&self, offset: u64) -> Option<&Block> {
        self.index_at(offset).map(|index| &self.blocks[index])
    }

    /// The block that ends with the branch at `offset`.
    pub fn block_of_branch(&self, offset: u64) -> Option<&Block> {
        self.block_at(offset)
            .filter(|block| block.branch == Some(offset))
    }

    /// Whether code ran into `offset` from just before it, as it never does into a function.
    pub fn is_run_into(&self, offset: u64) -> bool {
        let before = offset
            .checked_sub(1)
            .and_then(|before| self.block_at(before));
        before.is_some_and(|block| block.end > offset || block.taken < block.count)
    }

    /// The kind of a branch that was taken.
    pub fn kind_at(&self, offset: u64) -> Option<BranchKind> {
        self.kinds
            .binary_search_by_key(&offset, |&(at, _)| at)
            .ok()
            .map(|index| self.kinds[index].1)
    }
}

/// A range, with the indexes of its first block and of the one past its last.
type Span<'a> = (&'a Range, usize, usize);

/// The first offset past each of `branches`. Both lists are in order.
fn ends_of(branches: &[u64], leaders: &[u64], image: &Image, step: u64) -> Vec<u64> {
    let end = |&branch: &u64| {
        let next = |list: &[u64]| {
            list.get(list.partition_point(|&at| at <= branch))
                .copied()
                .unwrap_or(u64::MAX)
        };
        // Without the code, a block that starts just past a branch tells how long the branch is.
        let to_leader = Some(next(leaders))
            .filter(|&at| at <= next(branches))
            .map(|at| at - branch);
        let guess = to_leader
            .filter(|&size| step == 1 && size <= LONGEST_BRANCH)
            .unwrap_or(step);
        branch.saturating_add(
            image
                .instruction_at(branch)
                .map_or(guess, |instruction| instruction.size),
        )
    };
    branches.iter().map(end).collect()
}

/// Shares the cycles of each range among its blocks, by their instructions.
fn share_cycles(blocks: &mut [Block], spans: &[Span]) {
    // In fixed point, so that what a range adds where it begins is exactly what it takes off where it ends.
    const ONE: i128 = 1 << 32;
    let mut instructions_before = vec![0];
    for (index, block) in blocks.iter().enumerate() {
        instructions_before.push(instructions_before[index] + block.instructions);
    }
    let rates = spans.iter().map(|&(range, first, end)| {
        let instructions = instructions_before[end] - instructions_before[first];
        (
            first,
            end,
            i128::from(range.cycles.unwrap_or(0)) * ONE / i128::from(instructions),
        )
    });
    let timed = spread(
        blocks.len(),
        spans
            .iter()
            .map(|&(range, first, end)| (first, end, range.timed.into())),
    );
    for ((rate, timed), block) in spread(blocks.len(), rates).zip(timed).zip(blocks) {
        (block.cycles, block.timed) = (
            rate as f64 / ONE as f64 * block.instructions as f64,
            timed as u64,
        );
    }
}

fn instruction_step(arch: Option<&str>) -> u64 {
    let is_fixed = |arch: &str| {
        ["aarch64", "arm64", "ppc", "powerpc", "loongarch", "mips"]
            .iter()
            .any(|it| arch.starts_with(it))
    };
    if arch.is_some_and(is_fixed) {
        BYTES_IN_AN_INSTRUCTION
    } else {
        1
    }
}

fn sorted(offsets: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut offsets: Vec<u64> = offsets.collect();
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// For each of `count` pieces, the sum of the amounts whose spans cover it.
fn spread<I: Iterator<Item = (usize, usize, i128)>>(
    count: usize,
    spans: I,
) -> impl Iterator<Item = i128> + use<I> {
    let mut changes = vec![0; count + 1];
    for (first, end, amount) in spans {
        changes[first] += amount;
        changes[end] -= amount;
    }
    changes.into_iter().scan(0, |sum, change| {
        *sum += change;
        Some(*sum)
    })
}
