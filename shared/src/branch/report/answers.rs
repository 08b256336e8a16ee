//! Tables that point at what to change.

use super::Style::{Code, Count, Key, Number, Share, Short, Text};
use super::{Cell, Scope, Spot, Table, share};
use crate::branch::code::Block;
use crate::branch::{Edge, Explorer, Weight};
use crate::perfdata::{BranchKind, FileOffset};

/// Hot code is the hottest blocks that together have this share of a module's executed instructions.
const HOT: f64 = 0.99;
const PAGE: u64 = 4 << 10;
const HUGE_PAGE: u64 = 2 << 20;

impl Explorer {
    /// The edges of each branch.
    fn branches_in(&self, scope: Scope) -> impl Iterator<Item = &[Edge]> {
        let edges = self
            .profile()
            .edges
            .chunk_by(|a, b| a.source() == b.source());
        edges.filter(move |edges| scope.holds(edges[0].from_module))
    }

    fn kind_name(&self, edge: &Edge) -> Cell {
        self.kind_of(edge).map(BranchKind::name).into()
    }

    pub(super) fn mispredicts_table(&self, scope: Scope) -> Table {
        let total = self
            .profile()
            .edges
            .iter()
            .filter_map(|edge| edge.weight.mispredicts)
            .sum();
        let branches = self.branches_in(scope).map(|edges| {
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
                    self.flow(edge.from_module)
                        .block_of_branch(edge.from.0)
                        .map(Block::odds)
                        .into(),
                    self.kind_name(edge),
                    edge.from.into(),
                    self.module_name(edge.from_module).into(),
                    self.label(edge.source()).into(),
                    self.short_line(edge.source()).into(),
                ];
                (Some(edge.source()), cells)
            },
        )
    }

    pub(super) fn odds_table(&self, scope: Scope) -> Table {
        let branches = self.branches_in(scope).filter_map(|edges| {
            let block = self
                .flow(edges[0].from_module)
                .block_of_branch(edges[0].from.0)?;
            (self.kind_of(&edges[0]) == Some(BranchKind::Conditional))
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
                let (label, line) = (self.label(spot).into(), self.short_line(spot).into());
                let module = self.module_name(spot.module).into();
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

    pub(super) fn blocks_table(&self, scope: Scope) -> Table {
        let totals = self.totals();
        let blocks = self.modules(scope.module).flat_map(|module| {
            self.flow(module)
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
                    self.module_name(module).into(),
                    self.label(spot).into(),
                    self.short_line(spot).into(),
                    self.is_estimate(module),
                ];
                (Some(spot), cells)
            },
        )
    }

    pub(super) fn loops_table(&self, scope: Scope) -> Table {
        let totals = self.totals();
        let loops = self.functions_in(scope).flat_map(|function| {
            self.loops_of(function)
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
                    self.module_name(module).into(),
                    self.label(spot).into(),
                    self.short_line(spot).into(),
                    self.is_estimate(module),
                ];
                (Some(spot), cells)
            },
        )
    }

    pub(super) fn indirect_table(&self, scope: Scope) -> Table {
        let is_indirect = |edges: &&[Edge]| {
            matches!(
                self.kind_of(&edges[0]),
                Some(BranchKind::IndirectCall | BranchKind::IndirectJump)
            )
        };
        let targets = self
            .branches_in(scope)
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
                    self.kind_name(edge),
                    edge.from.into(),
                    self.module_name(edge.from_module).into(),
                    self.label(edge.source()).into(),
                    edge.to.into(),
                    self.module_name(edge.to_module).into(),
                    self.label(edge.target()).into(),
                ];
                (Some(edge.source()), cells)
            },
        )
    }

    pub(super) fn pages_table(&self, scope: Scope) -> Table {
        let totals = self.totals();
        let executed = |module: u32| {
            self.flow(module)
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
                self.modules(scope.module)
                    .filter(|&module| executed(module) > 0),
                scope.limit,
            ),
            |&module| executed(module),
            |&module| {
                let mut blocks: Vec<&Block> = self.flow(module).blocks.iter().collect();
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
                    self.module_name(module).into(),
                ];
                (None, cells)
            },
        )
    }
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
