//! Tables of what each branch did: how it was predicted, how often it was taken and where it went.

use crate::address::Spot;
use crate::perfdata::BranchKind;
use crate::profile::{Edge, Weight};
use crate::report::Style::{Code, Count, Key, Share, Short, Text};
use crate::report::code::Block;
use crate::report::{Cell, Scope, Symbolized, Table, share};

/// The branches with the most mispredictions.
pub(crate) fn mispredicts_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let all_edges = &symbolized.profile().edges;
    let total = all_edges
        .iter()
        .filter_map(|edge| edge.weight.mispredicts)
        .sum();
    let branches = branches_in(symbolized, scope).filter_map(|edges| {
        let weight: Weight = edges.iter().map(|edge| edge.weight).sum();
        (weight.mispredicts > Some(0)).then_some((&edges[0], weight))
    });

    let columns = [
        ("Mispredicts", Count),
        ("Share", Share),
        ("Rate", Share),
        ("Taken", Share),
        ("Kind", Short),
        ("Branch", Code),
        ("Module", Key),
        ("In", Text),
        ("Source", Text),
    ];
    let row = |&(edge, weight): &(&Edge, Weight)| {
        let flow = symbolized.flow(edge.from_module);
        let odds = flow.block_of_branch(edge.from.0).map(Block::odds);
        let cells = [
            weight.mispredicts.into(),
            share(weight.mispredicts.unwrap_or(0), total),
            weight.mispredict_rate().into(),
            odds.into(),
            kind_name(symbolized, edge),
            edge.from.into(),
            symbolized.module_name(edge.from_module).into(),
            symbolized.label(edge.source()).into(),
            symbolized.short_line(edge.source()).into(),
        ];
        (Some(edge.source()), cells)
    };

    Table::ranked(
        columns,
        (branches, scope.limit),
        |(_, weight)| weight.mispredicts,
        row,
    )
}

/// The conditional branches that ran most often, each with the share of times that it was taken.
pub(crate) fn odds_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let branches = branches_in(symbolized, scope).filter_map(|edges| {
        let edge = &edges[0];
        let block = symbolized
            .flow(edge.from_module)
            .block_of_branch(edge.from.0)?;
        let is_conditional = symbolized.kind_of(edge) == Some(BranchKind::Conditional);
        is_conditional.then_some((edge.source(), block))
    });

    let columns = [
        ("Count", Count),
        ("Taken", Share),
        ("Branch", Code),
        ("Module", Key),
        ("In", Text),
        ("Source", Text),
    ];
    let row = |&(spot, block): &(Spot, &Block)| {
        let cells = [
            block.count.into(),
            block.odds().into(),
            spot.offset.into(),
            symbolized.module_name(spot.module).into(),
            symbolized.label(spot).into(),
            symbolized.short_line(spot).into(),
        ];
        (Some(spot), cells)
    };

    Table::ranked(
        columns,
        (branches, scope.limit),
        |(_, block)| block.count,
        row,
    )
}

/// The targets of the hottest indirect calls and jumps.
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

    let columns = [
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
    ];
    let row = |&(edge, total): &(&Edge, u64)| {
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
    };

    // Ranking by the branch first keeps its targets together.
    let rank = |&(edge, total): &(&Edge, u64)| (total, edge.source(), edge.weight.count);
    Table::ranked(columns, (targets, scope.limit), rank, row)
}

/// The edges of each branch in `scope`. No slice is empty.
fn branches_in(symbolized: &Symbolized, scope: Scope) -> impl Iterator<Item = &[Edge]> {
    let edges = &symbolized.profile().edges;
    edges
        .chunk_by(|a, b| a.source() == b.source())
        .filter(move |edges| scope.holds(edges[0].from_module))
}

fn kind_name(symbolized: &Symbolized, edge: &Edge) -> Cell {
    symbolized.kind_of(edge).map(BranchKind::name).into()
}
