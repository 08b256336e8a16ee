//! The functions that ran: from symbols, or where there are none from the shape of the edges.

use std::ops::Range;

use super::Block;
use crate::address::{FileOffset, ModuleId, Spot};
use crate::perfdata::BranchKind;
use crate::profile::{Edge, FirstSeen, SampleSum};
use crate::report::Symbolized;
use crate::symbols::demangle;

/// Without symbols, code that is further apart than this, with no jump between, is taken for two
/// functions.
const MAX_GAP: u64 = 256;
/// A longer jump is a tail call, or goes to a cold part.
const MAX_JUMP: u64 = 16 << 10;

#[derive(Clone)]
pub struct Function {
    pub module: ModuleId,
    pub begin: u64,
    /// The first offset past it.
    pub end: u64,
    /// As the linker knows it.
    pub symbol: Option<String>,
    /// Demangled, or made up from its offset.
    pub name: String,
    /// Indexes into its module's blocks.
    pub blocks: Range<usize>,
    pub instructions: u64,
    /// Of its timed runs.
    pub cycles: Option<f64>,
    /// How many of `instructions` those cycles are of.
    pub timed_instructions: u64,
    pub sampled: SampleSum,
    pub calls: u64,
    pub first_time: FirstSeen,
}

impl Function {
    /// The function with this extent, and all that the profile has in it. `symbol` may be empty.
    pub fn new(
        symbolized: &Symbolized,
        module: ModuleId,
        extent: Range<u64>,
        symbol: &[u8],
    ) -> Self {
        let Range { start: begin, end } = extent;
        let symbol = (!symbol.is_empty()).then(|| String::from_utf8_lossy(symbol).into_owned());

        let blocks = &symbolized.flow(module).blocks;
        let first = blocks.partition_point(|block| block.begin < begin);
        let last = blocks.partition_point(|block| block.begin < end);
        let own = &blocks[first..last];
        let timed_instructions = own
            .iter()
            .map(|block| block.timed * block.instructions)
            .sum();

        let leaving = symbolized.profile().edges_within(module, begin, end).iter();
        let edge_times = leaving
            .chain(symbolized.edges_into(module, begin, end))
            .map(|edge| edge.first_time);
        let addresses = symbolized.addresses_within(module, begin, end);
        let times = edge_times.chain(addresses.iter().map(|address| address.first_time));

        let mut function = Function {
            module,
            begin,
            end,
            name: symbol
                .as_deref()
                .map_or_else(|| format!("code_{begin:#x}"), demangle),
            symbol,
            blocks: first..last,
            instructions: own.iter().map(Block::executed).sum(),
            cycles: (timed_instructions > 0).then(|| own.iter().map(|block| block.cycles).sum()),
            timed_instructions,
            sampled: symbolized.sampled_within(module, begin, end),
            calls: 0,
            first_time: times.min().unwrap_or(FirstSeen::LAST),
        };
        let calls = symbolized
            .edges_into(module, begin, end)
            .filter(|edge| is_call(symbolized, edge, &function));
        function.calls = calls.map(|edge| edge.weight.count).sum();
        function
    }

    pub fn spot(&self) -> Spot {
        Spot {
            module: self.module,
            offset: FileOffset(self.begin),
        }
    }

    /// What functions are ranked by: the best measure that the recording has.
    pub fn heat(&self) -> (u64, u64, u64) {
        (self.instructions, self.sampled.period, self.calls)
    }

    pub fn holds(&self, spot: Spot) -> bool {
        spot.module == self.module && (self.begin..self.end).contains(&spot.offset.0)
    }

    pub fn ipc(&self) -> Option<f64> {
        self.cycles
            .map(|cycles| self.timed_instructions as f64 / cycles)
    }
}

pub(crate) fn blocks_of<'a>(symbolized: &'a Symbolized, function: &Function) -> &'a [Block] {
    &symbolized.flow(function.module).blocks[function.blocks.clone()]
}

/// Whether an edge enters `target` as a call does: a jump to its start from elsewhere is a tail
/// call.
pub(crate) fn is_call(symbolized: &Symbolized, edge: &Edge, target: &Function) -> bool {
    match symbolized.kind_of(edge) {
        Some(BranchKind::Call | BranchKind::IndirectCall) => true,
        Some(BranchKind::Return | BranchKind::System) => false,
        _ => edge.to.0 == target.begin && !target.holds(edge.source()),
    }
}

/// The functions of a module that the profile touches, in order of address.
pub fn functions(symbolized: &Symbolized, module: ModuleId) -> Vec<Function> {
    let extents = extents(symbolized, module).into_iter();
    extents
        .map(|(extent, symbol)| Function::new(symbolized, module, extent, symbol))
        .collect()
}

/// Something that the profile touches.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    begin: u64,
    is_inside: bool,
    end: u64,
    /// How far a jump from or to here reaches.
    reach: u64,
}

fn extents(symbolized: &Symbolized, module: ModuleId) -> Vec<(Range<u64>, &[u8])> {
    let mut extents: Vec<(Range<u64>, &[u8])> = Vec::new();
    // Whether the last extent has no symbol, and how far its jumps reach.
    let mut is_guess = false;
    let mut reach = 0;
    for touch in touches(symbolized, module) {
        let last_end = extents.last().map_or(0, |(extent, _)| extent.end);
        if touch.begin < last_end && !is_guess {
            continue;
        }
        let known = symbolized.image(module).function_at(touch.begin);
        let is_near = touch.begin <= reach.max(last_end.saturating_add(MAX_GAP));
        match extents.last_mut() {
            Some((last, _))
                if is_guess
                    && known.is_none()
                    && (touch.is_inside && is_near || touch.begin == last.start) =>
            {
                last.end = last.end.max(touch.end);
                reach = reach.max(touch.reach);
            }
            last => {
                is_guess = known.is_none();
                reach = touch.reach;
                let (extent, symbol) = known.map_or((touch.begin..touch.end, &[][..]), |it| {
                    (it.begin..it.end, it.symbol)
                });
                if let Some((last, _)) = last {
                    last.end = last.end.min(extent.start).max(last.start);
                }
                extents.push((extent, symbol));
            }
        }
    }
    extents
}

fn touches(symbolized: &Symbolized, module: ModuleId) -> Vec<Touch> {
    let point = |FileOffset(begin), reach| Touch {
        begin,
        is_inside: true,
        end: begin.saturating_add(1),
        reach,
    };

    let reach = |edge: &Edge| {
        let is_jump = matches!(
            symbolized.kind_of(edge),
            None | Some(BranchKind::Conditional | BranchKind::Jump | BranchKind::IndirectJump)
        );
        let is_short =
            edge.from_module == edge.to_module && edge.from.0.abs_diff(edge.to.0) <= MAX_JUMP;
        if is_jump && is_short {
            edge.from.max(edge.to).0
        } else {
            0
        }
    };

    let from_kernel = |edge: &Edge| {
        symbolized.profile().modules[edge.from_module as usize]
            .anchor
            .is_some()
    };
    let target = |edge: &Edge| {
        let is_entry = match symbolized.kind_of(edge) {
            Some(BranchKind::Call | BranchKind::IndirectCall) => true,
            Some(BranchKind::Return | BranchKind::System) => false,
            // The kernel comes back from an interrupt to anywhere.
            _ => {
                edge.from_module != module
                    && !from_kernel(edge)
                    && !symbolized.flow(module).is_run_into(edge.to.0)
            }
        };
        Touch {
            is_inside: !is_entry,
            ..point(edge.to, reach(edge))
        }
    };

    let blocks = symbolized.flow(module).blocks.iter();
    let mut touches: Vec<_> = blocks
        .map(|block| Touch {
            end: block.end,
            ..point(FileOffset(block.begin), 0)
        })
        .collect();
    let edges_out = symbolized.profile().edges_from(module).iter();
    touches.extend(edges_out.map(|edge| point(edge.from, reach(edge))));
    touches.extend(symbolized.edges_into(module, 0, u64::MAX).map(target));
    let sampled = symbolized.addresses_of(module).iter();
    touches.extend(sampled.map(|address| point(address.spot.offset, 0)));

    touches.sort_unstable();
    touches
}
