//! Tables that point at what to change.

use super::functions::is_estimate;
use crate::address::{FileOffset, Spot};
use crate::perfdata::BranchKind;
use crate::profile::{Edge, Weight};
use crate::report::Style::{Code, Count, Key, Number, Share, Short, Text};
use crate::report::code::{Block, loops_of};
use crate::report::totals::Totals;
use crate::report::{Cell, Scope, Symbolized, Table, share};

/// Hot code is the hottest blocks that together have this share of a module's executed instructions.
const HOT: f64 = 0.99;
const PAGE: u64 = 4 << 10;
const HUGE_PAGE: u64 = 2 << 20;

/// The edges of each branch.
fn branches_in(symbolized: &Symbolized, scope: Scope) -> impl Iterator<Item = &[Edge]> {
    let edges = symbolized
        .profile()
        .edges
        .chunk_by(|a, b| a.source() == b.source());
    edges.filter(move |edges| scope.holds(edges[0].from_module))
}

fn kind_name(symbolized: &Symbolized, edge: &Edge) -> Cell {
    symbolized.kind_of(edge).map(BranchKind::name).into()
}

pub(crate) fn mispredicts_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let total = symbolized
        .profile()
        .edges
        .iter()
        .filter_map(|edge| edge.weight.mispredicts)
        .sum();
    let branches = branches_in(symbolized, scope).map(|edges| {
        (
            &edges[0],
            edges.iter().map(|edge| edge.weight).sum::<Weight>(),
        )
    });
    Table::ranked(
        [
            ("Mispredicts", Count),
            ("Share", Share),
            ("Rate", Share),
            ("Taken", Share),
            ("Kind", Short),
            ("Branch", Code),
            ("Module", Key),
            ("In", Text),
            ("Source", Text),
        ],
        (
            branches.filter(|(_, weight)| weight.mispredicts > Some(0)),
            scope.limit,
        ),
        |(_, weight)| weight.mispredicts,
        |&(edge, weight)| {
            let cells = [
                weight.mispredicts.into(),
                share(weight.mispredicts.unwrap_or(0), total),
                weight.mispredict_rate().into(),
                symbolized
                    .flow(edge.from_module)
                    .block_of_branch(edge.from.0)
                    .map(Block::odds)
                    .into(),
                kind_name(symbolized, edge),
                edge.from.into(),
                symbolized.module_name(edge.from_module).into(),
                symbolized.label(edge.source()).into(),
                symbolized.short_line(edge.source()).into(),
            ];
            (Some(edge.source()), cells)
        },
    )
}

pub(crate) fn odds_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let branches = branches_in(symbolized, scope).filter_map(|edges| {
        let block = symbolized
            .flow(edges[0].from_module)
            .block_of_branch(edges[0].from.0)?;
        (symbolized.kind_of(&edges[0]) == Some(BranchKind::Conditional))
            .then_some((edges[0].source(), block))
    });
    Table::ranked(
        [
            ("Count", Count),
            ("Taken", Share),
            ("Branch", Code),
            ("Module", Key),
            ("In", Text),
            ("Source", Text),
        ],
        (branches, scope.limit),
        |(_, block)| block.count,
        |&(spot, block)| {
            let (label, line) = (
                symbolized.label(spot).into(),
                symbolized.short_line(spot).into(),
            );
            let module = symbolized.module_name(spot.module).into();
            (
                Some(spot),
                [
                    block.count.into(),
                    block.odds().into(),
                    spot.offset.into(),
                    module,
                    label,
                    line,
                ],
            )
        },
    )
}

pub(crate) fn blocks_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let totals = Totals::of(symbolized);
    let blocks = symbolized.modules(scope.module).flat_map(|module| {
        symbolized
            .flow(module)
            .blocks
            .iter()
            .map(move |block| (module, block))
    });
    Table::ranked(
        [
            ("Cycle share", Share),
            ("Mean cycles", Number),
            ("IPC", Number),
            ("Share", Share),
            ("Count", Count),
            ("Length", Count),
            ("Begin", Code),
            ("Module", Key),
            ("In", Text),
            ("Source", Text),
            ("Estimate", Short),
        ],
        (blocks, scope.limit),
        |(_, block)| (block.cycles as u64, block.executed()),
        |&(module, block)| {
            let spot = Spot {
                module,
                offset: FileOffset(block.begin),
            };
            let cells = [
                block
                    .mean_cycles()
                    .map(|_| block.cycles / totals.cycles)
                    .into(),
                block.mean_cycles().into(),
                block.ipc().into(),
                share(block.executed(), totals.instructions),
                block.count.into(),
                block.instructions.into(),
                spot.offset.into(),
                symbolized.module_name(module).into(),
                symbolized.label(spot).into(),
                symbolized.short_line(spot).into(),
                is_estimate(symbolized, module),
            ];
            (Some(spot), cells)
        },
    )
}

pub(crate) fn loops_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let totals = Totals::of(symbolized);
    let loops = symbolized.functions_in(scope.module).flat_map(|function| {
        loops_of(symbolized, function)
            .into_iter()
            .map(|found| (function.module, found))
    });
    Table::ranked(
        [
            ("Share", Share),
            ("Iterations", Count),
            ("Mean trips", Number),
            ("Blocks", Count),
            ("Header", Code),
            ("Module", Key),
            ("In", Text),
            ("Source", Text),
            ("Estimate", Short),
        ],
        (loops, scope.limit),
        |(_, found)| found.instructions,
        |&(module, ref found)| {
            let spot = Spot {
                module,
                offset: FileOffset(found.header.begin),
            };
            let cells = [
                share(found.instructions, totals.instructions),
                found.header.count.into(),
                found.mean_trips.into(),
                found.blocks.into(),
                spot.offset.into(),
                symbolized.module_name(module).into(),
                symbolized.label(spot).into(),
                symbolized.short_line(spot).into(),
                is_estimate(symbolized, module),
            ];
            (Some(spot), cells)
        },
    )
}

pub(crate) fn indirect_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let is_indirect = |edges: &&[Edge]| {
        matches!(
            symbolized.kind_of(&edges[0]),
            Some(BranchKind::IndirectCall | BranchKind::IndirectJump)
        )
    };
    let targets = branches_in(symbolized, scope)
        .filter(is_indirect)
        .flat_map(|edges| {
            let total: u64 = edges.iter().map(|edge| edge.weight.count).sum();
            edges.iter().map(move |edge| (edge, total))
        });
    Table::ranked(
        [
            ("Count", Count),
            ("Of branch", Share),
            ("Mispredicted", Share),
            ("Kind", Short),
            ("Branch", Code),
            ("Module", Key),
            ("In", Text),
            ("Target", Code),
            ("Target module", Key),
            ("Target in", Text),
        ],
        (targets, scope.limit),
        |&(edge, total)| (total, edge.source(), edge.weight.count),
        |&(edge, total)| {
            let cells = [
                edge.weight.count.into(),
                share(edge.weight.count, total),
                edge.weight.mispredict_rate().into(),
                kind_name(symbolized, edge),
                edge.from.into(),
                symbolized.module_name(edge.from_module).into(),
                symbolized.label(edge.source()).into(),
                edge.to.into(),
                symbolized.module_name(edge.to_module).into(),
                symbolized.label(edge.target()).into(),
            ];
            (Some(edge.source()), cells)
        },
    )
}

pub(crate) fn pages_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let totals = Totals::of(symbolized);
    let executed = |module: u32| {
        symbolized
            .flow(module)
            .blocks
            .iter()
            .map(Block::executed)
            .sum::<u64>()
    };
    Table::ranked(
        [
            ("Share", Share),
            ("Hot bytes", Count),
            ("Pages", Count),
            ("If packed", Count),
            ("Density", Share),
            ("Huge pages", Count),
            ("Module", Text),
        ],
        (
            symbolized
                .modules(scope.module)
                .filter(|&module| executed(module) > 0),
            scope.limit,
        ),
        |&module| executed(module),
        |&module| {
            let mut blocks: Vec<&Block> = symbolized.flow(module).blocks.iter().collect();
            blocks.sort_by_key(|block| std::cmp::Reverse(block.count));
            let mut left = executed(module) as f64 * HOT;
            blocks.retain(|block| {
                let is_needed = left > 0.0;
                left -= block.executed() as f64;
                is_needed
            });
            let bytes: u64 = blocks.iter().map(|block| block.end - block.begin).sum();
            blocks.sort_unstable_by_key(|block| block.begin);
            let [pages, huge_pages] = [PAGE, HUGE_PAGE].map(|size| pages_under(&blocks, size));
            let cells = [
                share(executed(module), totals.instructions),
                bytes.into(),
                pages.into(),
                bytes.div_ceil(PAGE).into(),
                share(bytes, pages * PAGE),
                huge_pages.into(),
                symbolized.module_name(module).into(),
            ];
            (None, cells)
        },
    )
}

/// How many pages of `size` bytes the `blocks`, which are in order, lie on.
fn pages_under(blocks: &[&Block], size: u64) -> u64 {
    let (mut pages, mut next_page) = (0, 0);
    for block in blocks {
        let (first, end) = (block.begin / size, block.end.div_ceil(size));
        pages += end - first.max(next_page);
        next_page = end;
    }
    pages
}
