//! Tables of the hottest blocks and loops, and of the pages that hot code occupies.

use std::cmp::Reverse;

use super::functions::is_estimate;
use crate::address::{FileOffset, ModuleId, Spot};
use crate::report::Style::{Code, Count, Key, Number, Share, Short, Text};
use crate::report::code::{Block, loops_of};
use crate::report::totals::Totals;
use crate::report::{Scope, Symbolized, Table, share};

/// A module's hot code is the hottest blocks that together executed this share of its instructions.
const HOT_SHARE: f64 = 0.99;
const PAGE_SIZE: u64 = 4 << 10;
const HUGE_PAGE_SIZE: u64 = 2 << 20;

/// The blocks with the most cycles. Without cycles, those that executed the most instructions.
pub(crate) fn blocks_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let totals = Totals::of(symbolized);
    let blocks = symbolized.modules(scope.module).flat_map(|module| {
        let blocks = &symbolized.flow(module).blocks;
        blocks.iter().map(move |block| (module, block))
    });

    let columns = [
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
    ];
    let row = |&(module, block): &(ModuleId, &Block)| {
        let spot = start_of(module, block);
        let cycle_share = (block.timed > 0).then_some(block.cycles / totals.cycles);
        let cells = [
            cycle_share.into(),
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
    };

    let rank = |(_, block): &(ModuleId, &Block)| (block.cycles as u64, block.executed());
    Table::ranked(columns, (blocks, scope.limit), rank, row)
}

/// The loops that executed the most instructions.
pub(crate) fn loops_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let totals = Totals::of(symbolized);
    let loops = symbolized.functions_in(scope.module).flat_map(|function| {
        let loops = loops_of(symbolized, function);
        loops.into_iter().map(|found| (function.module, found))
    });

    let columns = [
        ("Share", Share),
        ("Iterations", Count),
        ("Mean trips", Number),
        ("Blocks", Count),
        ("Header", Code),
        ("Module", Key),
        ("In", Text),
        ("Source", Text),
        ("Estimate", Short),
    ];
    Table::ranked(
        columns,
        (loops, scope.limit),
        |(_, found)| found.instructions,
        |&(module, ref found)| {
            let spot = start_of(module, &found.header);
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

/// For each module, how many pages its hot code touches, and how many it would if it were packed.
pub(crate) fn pages_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let totals = Totals::of(symbolized);
    let blocks_in = |module: ModuleId| &symbolized.flow(module).blocks;
    let modules = symbolized
        .modules(scope.module)
        .map(|module| (module, executed(blocks_in(module))))
        .filter(|&(_, instructions)| instructions > 0);

    let columns = [
        ("Share", Share),
        ("Hot bytes", Count),
        ("Pages", Count),
        ("If packed", Count),
        ("Density", Share),
        ("Huge pages", Count),
        ("Module", Text),
    ];
    let row = |&(module, instructions): &(ModuleId, u64)| {
        let hot = hot_code(blocks_in(module));
        let bytes: u64 = hot.iter().map(|block| block.end - block.begin).sum();
        let pages = pages_touched(&hot, PAGE_SIZE);
        let cells = [
            share(instructions, totals.instructions),
            bytes.into(),
            pages.into(),
            bytes.div_ceil(PAGE_SIZE).into(),
            share(bytes, pages * PAGE_SIZE),
            pages_touched(&hot, HUGE_PAGE_SIZE).into(),
            symbolized.module_name(module).into(),
        ];
        (None, cells)
    };

    Table::ranked(
        columns,
        (modules, scope.limit),
        |&(_, instructions)| instructions,
        row,
    )
}

fn start_of(module: ModuleId, block: &Block) -> Spot {
    Spot {
        module,
        offset: FileOffset(block.begin),
    }
}

fn executed(blocks: &[Block]) -> u64 {
    blocks.iter().map(Block::executed).sum()
}

/// The hottest of `blocks` that together make up [`HOT_SHARE`], sorted by offset.
fn hot_code(blocks: &[Block]) -> Vec<&Block> {
    let mut by_count: Vec<&Block> = blocks.iter().collect();
    by_count.sort_by_key(|block| Reverse(block.count));

    let mut hot = Vec::new();
    let mut remaining = executed(blocks) as f64 * HOT_SHARE;
    for block in by_count {
        if remaining <= 0.0 {
            break;
        }
        remaining -= block.executed() as f64;
        hot.push(block);
    }

    hot.sort_unstable_by_key(|block| block.begin);
    hot
}

/// How many pages `blocks` touch. They must be sorted by offset.
fn pages_touched(blocks: &[&Block], page_size: u64) -> u64 {
    let mut pages = 0;
    let mut first_uncounted = 0;
    for block in blocks {
        let first = block.begin / page_size;
        let end = block.end.div_ceil(page_size);
        pages += end - first.max(first_uncounted);
        first_uncounted = end;
    }
    pages
}
