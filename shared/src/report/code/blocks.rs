//! Cuts a module's ranges into basic blocks, which are entered only at the top and left only at
//! the bottom.

use super::kinds::kinds;
use crate::address::ModuleId;
use crate::perfdata::BranchKind;
use crate::profile::ExecutedRange;
use crate::report::Symbolized;
use crate::session::Image;

/// The size in bytes of the longest common x86 branch, a conditional jump with a 32-bit offset.
const MAX_BRANCH_SIZE: u64 = 6;
/// Four bytes is near the mean on x86, and exact on most other architectures.
const TYPICAL_INSTRUCTION_SIZE: u64 = 4;

/// A basic block. Only branches that the profile saw can begin or end one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    pub begin: u64,
    /// The first offset past the block.
    pub end: u64,
    pub count: u64,
    pub instructions: u64,
    /// The branch at its end, if that was ever taken.
    pub branch: Option<u64>,
    /// How many executions of the block ended by taking `branch`.
    pub taken: u64,
    /// The cycles of all timed executions. The hardware times whole ranges, so a range's cycles
    /// are divided among its blocks in proportion to their instructions.
    pub cycles: f64,
    /// How many executions were timed.
    pub timed: u64,
}

impl Block {
    pub fn executed(&self) -> u64 {
        self.count.saturating_mul(self.instructions)
    }

    /// The share of the block's executions that took its branch.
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
    /// The blocks that ran, sorted by offset.
    pub blocks: Vec<Block>,
    /// Whether instructions were counted, and not estimated from sizes.
    pub is_exact: bool,
    /// The size of every instruction, or 1 where they vary.
    pub step: u64,
    /// The total count of ranges that run past the end of their function. Real code does not do
    /// that, so either branch entries were lost or the binary is the wrong one.
    pub stray_ranges: u64,
    kinds: Vec<(u64, BranchKind)>,
}

impl Flow {
    pub fn of(symbolized: &Symbolized, module: ModuleId) -> Flow {
        let profile = symbolized.profile();
        let image = symbolized.image(module);
        let step = instruction_step(profile.summary.info.arch.as_deref());

        let stays_in_function = |range: &&ExecutedRange| {
            image
                .function_at(range.begin.0)
                .is_none_or(|function| range.end.0 < function.end)
        };
        let (ranges, stray): (Vec<&ExecutedRange>, Vec<_>) = profile
            .ranges_of(module)
            .iter()
            .partition(stays_in_function);
        let targets = profile.edges_inside(module).map(|edge| edge.to.0);

        let (mut blocks, spans) = cut_into_blocks(&ranges, targets, image, step);
        count_executions(&mut blocks, &spans);
        let all_decoded = count_instructions(&mut blocks, image);
        share_cycles(&mut blocks, &spans);
        blocks.retain(|block| block.count > 0);

        let mut flow = Flow {
            blocks,
            is_exact: all_decoded || step == TYPICAL_INSTRUCTION_SIZE,
            step,
            stray_ranges: stray.iter().map(|range| range.count).sum(),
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

    /// Whether execution fell through into `offset`. It never falls into a function's entry.
    pub fn is_run_into(&self, offset: u64) -> bool {
        let before = offset
            .checked_sub(1)
            .and_then(|before| self.block_at(before));
        before.is_some_and(|block| block.end > offset || block.taken < block.count)
    }

    /// The kind of a branch that was taken.
    pub fn kind_at(&self, offset: u64) -> Option<BranchKind> {
        let index = self
            .kinds
            .binary_search_by_key(&offset, |&(at, _)| at)
            .ok()?;
        Some(self.kinds[index].1)
    }
}

/// The consecutive blocks that a range runs through.
struct BlockSpan<'a> {
    range: &'a ExecutedRange,
    /// The index of the first block.
    first: usize,
    /// The index past the last block.
    end: usize,
}

/// Cuts the code at the start of each range, at each branch target and after each taken branch.
/// The blocks have no counts yet, and include the gaps that never ran.
fn cut_into_blocks<'a>(
    ranges: &[&'a ExecutedRange],
    targets: impl Iterator<Item = u64>,
    image: &Image,
    step: u64,
) -> (Vec<Block>, Vec<BlockSpan<'a>>) {
    let leaders = sorted(ranges.iter().map(|range| range.begin.0).chain(targets));
    let branches = sorted(ranges.iter().map(|range| range.end.0));
    let branch_ends = branch_ends(&branches, &leaders, image, step);
    let cuts = sorted(leaders.iter().chain(&branch_ends).copied());

    let cut_index = |offset: u64| cuts.partition_point(|&at| at < offset);
    let mut spans = Vec::new();
    for &range in ranges {
        let branch = branches.partition_point(|&at| at < range.end.0);
        let first = cut_index(range.begin.0);
        let end = cut_index(branch_ends[branch]);
        if first < end {
            spans.push(BlockSpan { range, first, end });
        }
    }

    let blocks = cuts.windows(2).map(|pair| Block {
        begin: pair[0],
        end: pair[1],
        ..Block::default()
    });
    (blocks.collect(), spans)
}

/// The first offset past each of `branches`. Both lists must be sorted.
fn branch_ends(branches: &[u64], leaders: &[u64], image: &Image, step: u64) -> Vec<u64> {
    let end = |&branch: &u64| {
        let size = match image.instruction_at(branch) {
            Some(instruction) => instruction.size,
            None => guess_branch_size(branch, branches, leaders, step),
        };
        branch.saturating_add(size)
    };
    branches.iter().map(end).collect()
}

/// Without the code, a block that starts just past a branch shows how long the branch is.
fn guess_branch_size(branch: u64, branches: &[u64], leaders: &[u64], step: u64) -> u64 {
    let next_in = |offsets: &[u64]| {
        let index = offsets.partition_point(|&at| at <= branch);
        offsets.get(index).copied().unwrap_or(u64::MAX)
    };
    let next_leader = next_in(leaders);
    let distance = next_leader - branch;

    if step == 1 && next_leader <= next_in(branches) && distance <= MAX_BRANCH_SIZE {
        distance
    } else {
        step
    }
}

/// Sets how often each block ran, and how often it took the branch at its end.
fn count_executions(blocks: &mut [Block], spans: &[BlockSpan]) {
    let counts = sum_per_block(blocks.len(), spans, |span| span.range.count.into());
    for (block, count) in blocks.iter_mut().zip(counts) {
        block.count = count as u64;
    }

    for span in spans {
        let last = &mut blocks[span.end - 1];
        last.branch = Some(span.range.end.0);
        last.taken += span.range.count;
    }
}

/// Sets the number of instructions in each block that ran. Returns false if the code of any was
/// missing, so that its number had to be estimated from its size.
fn count_instructions(blocks: &mut [Block], image: &Image) -> bool {
    let mut all_decoded = true;
    for block in blocks.iter_mut().filter(|block| block.count > 0) {
        if let Some(code) = image.decode(block.begin) {
            let decoded = code.take_while(|(at, _)| *at < block.end).count();
            block.instructions = decoded.max(1) as u64;
        } else {
            block.instructions = (block.end - block.begin).div_ceil(TYPICAL_INSTRUCTION_SIZE);
            all_decoded = false;
        }
    }
    all_decoded
}

/// Divides the cycles of each range among its blocks, in proportion to their instructions.
fn share_cycles(blocks: &mut [Block], spans: &[BlockSpan]) {
    // The rates are in fixed point. With floats, what a range adds to the running sum at its start
    // would not cancel exactly at its end.
    const ONE: i128 = 1 << 32;

    let mut instructions_before = vec![0];
    for (index, block) in blocks.iter().enumerate() {
        instructions_before.push(instructions_before[index] + block.instructions);
    }

    let cycles_per_instruction = sum_per_block(blocks.len(), spans, |span| {
        let instructions = instructions_before[span.end] - instructions_before[span.first];
        i128::from(span.range.cycles.unwrap_or(0)) * ONE / i128::from(instructions)
    });
    let timed = sum_per_block(blocks.len(), spans, |span| span.range.timed.into());

    for (index, block) in blocks.iter_mut().enumerate() {
        let rate = cycles_per_instruction[index] as f64 / ONE as f64;
        block.cycles = rate * block.instructions as f64;
        block.timed = timed[index] as u64;
    }
}

/// For each block, the sum of `amount` over the spans that cover it. Taking prefix sums of the
/// changes keeps the work linear, however long the spans are.
fn sum_per_block(
    block_count: usize,
    spans: &[BlockSpan],
    amount: impl Fn(&BlockSpan) -> i128,
) -> Vec<i128> {
    let mut sums = vec![0; block_count + 1];
    for span in spans {
        let amount = amount(span);
        sums[span.first] += amount;
        sums[span.end] -= amount;
    }

    sums.truncate(block_count);
    for index in 1..block_count {
        sums[index] += sums[index - 1];
    }
    sums
}

/// The size of every instruction on `arch`, or 1 if sizes vary.
fn instruction_step(arch: Option<&str>) -> u64 {
    const FIXED_SIZE: [&str; 6] = ["aarch64", "arm64", "ppc", "powerpc", "loongarch", "mips"];

    let has_fixed_size = |arch: &str| FIXED_SIZE.iter().any(|name| arch.starts_with(name));
    if arch.is_some_and(has_fixed_size) {
        TYPICAL_INSTRUCTION_SIZE
    } else {
        1
    }
}

/// The distinct offsets, in ascending order.
fn sorted(offsets: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut offsets: Vec<u64> = offsets.collect();
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}
