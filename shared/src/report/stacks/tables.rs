//! The tables of functions, call trees, modules and events.

use std::collections::BTreeMap;

use super::completeness::{cause_name, explain};
use super::{FunctionId, StackScope, TreeOptions, call_tree};
use crate::address::Spot;
use crate::profile::{SampleSum, StackEnd};
use crate::report::Style::{Count, Key, Share, Text};
use crate::report::{Cell, Symbolized, Table};

pub(super) fn functions_table(symbolized: &Symbolized, scope: StackScope) -> Table {
    let named = symbolized.named_stacks();
    let own = named.self_sums();
    let totals = named.total_sums();

    // perf counts the samples of inlined code for the function that it became a part of.
    let mut with_inlined = vec![SampleSum::default(); own.len()];
    for (node, sum) in named.forest.sampled() {
        if let Some(called) = named
            .forest
            .ancestors(node)
            .find(|&node| !named.function(node).is_inlined)
        {
            with_inlined[named.function_id(called).index()] += sum;
        }
    }
    let has_inlined = with_inlined != own;

    let is_listed = |&index: &usize| {
        totals[index].samples > 0
            && index != FunctionId::INCOMPLETE.index()
            && scope.holds(named.functions[index].module)
    };
    let whole = symbolized.whole();
    Table::ranked(
        [
            ("Self", Share),
            ("With inlined", if has_inlined { Share } else { Key }),
            ("Total", scope.total_style(symbolized)),
            ("Samples", Count),
            ("Total samples", Key),
            ("Period", Key),
            ("Total period", Key),
            ("Module", Text),
            ("Inlined", Key),
            ("Function", Text),
        ],
        ((0..own.len()).filter(is_listed), scope.limit),
        |&index| scope.rank(own[index], totals[index]),
        |&index| {
            let function = &named.functions[index];
            let cells = [
                own[index].share_of(whole).into(),
                (!function.is_inlined)
                    .then(|| with_inlined[index].share_of(whole))
                    .into(),
                totals[index].share_of(whole).into(),
                own[index].samples.into(),
                totals[index].samples.into(),
                own[index].period.into(),
                totals[index].period.into(),
                function.module_name.clone().into(),
                Cell::Flag(function.is_inlined),
                function.name.as_str().into(),
            ];
            (function.spot, cells)
        },
    )
}

/// A tree's rows, each after its parent. If they would be too many, the lightest are left out.
pub(super) fn tree_table(symbolized: &Symbolized, scope: StackScope, inverted: bool) -> Table {
    let options = TreeOptions {
        inverted,
        module: scope.module,

        max_rows: scope.limit.min(TreeOptions::default().max_rows),
        by_weight: true,
        ..TreeOptions::default()
    };
    call_tree(symbolized, &options).to_table(inverted)
}

impl super::CallTree {
    /// A row for each of the tree's. An `inverted` one shows no self weight, which is its first
    /// level's total.
    pub fn to_table(&self, inverted: bool) -> Table {
        Table::ranked(
            [
                ("Total", Share),
                ("Self", if inverted { Key } else { Share }),
                ("Samples", Count),
                ("Period", Key),
                ("Module", Text),
                ("Depth", Key),
                ("Inlined", Key),
                ("Function", Text),
            ],
            (&self.rows, usize::MAX),
            |_| (),
            |row| {
                let function = &self.functions[row.function as usize];
                let cells = [
                    row.total.share_of(self.whole).into(),
                    row.own.share_of(self.whole).into(),
                    row.total.samples.into(),
                    row.total.period.into(),
                    function.module_name.clone().into(),
                    u64::from(row.depth).into(),
                    Cell::Flag(function.is_inlined),
                    function.name.as_str().into(),
                ];
                (function.spot, cells)
            },
        )
    }
}

pub(super) fn modules_table(symbolized: &Symbolized, scope: StackScope) -> Table {
    let modules = &symbolized.profile().modules;
    let named = symbolized.named_stacks();

    // Addresses in no mapping are summed after the last module.
    let index_at = |node: usize| match named.function(node).module {
        Some(module) => Some(module as usize),
        None => (named.function_id(node) == FunctionId::UNKNOWN).then_some(modules.len()),
    };
    let totals = named.forest.totals_by(modules.len() + 1, index_at);
    let mut own = vec![SampleSum::default(); totals.len()];
    for (node, sum) in named.forest.sampled() {
        own[index_at(node).unwrap_or(modules.len())] += sum;
    }

    let whole = symbolized.whole();
    Table::ranked(
        [
            ("Self", Share),
            ("Total", scope.total_style(symbolized)),
            ("Samples", Count),
            ("Period", Key),
            ("Build id", Key),
            ("Path", Text),
        ],
        (
            (0..totals.len()).filter(|&index| totals[index].samples > 0),
            scope.limit,
        ),
        |&index| scope.rank(own[index], totals[index]),
        |&index| {
            let module = modules.get(index);
            let cells = [
                own[index].share_of(whole).into(),
                totals[index].share_of(whole).into(),
                own[index].samples.into(),
                own[index].period.into(),
                module
                    .and_then(|module| module.build_id.as_ref())
                    .map(ToString::to_string)
                    .into(),
                module.map_or("[unknown]", |module| &module.path).into(),
            ];
            (
                module.map(|_| Spot {
                    module: index as u32,
                    offset: Default::default(),
                }),
                cells,
            )
        },
    )
}

pub(super) fn events_table(symbolized: &Symbolized, scope: StackScope) -> Table {
    let events = symbolized.profile().events.iter();
    Table::ranked(
        [("Samples", Count), ("Period", Count), ("Event", Text)],
        (
            events.filter(|event| event.recorded.samples > 0),
            scope.limit,
        ),
        |_| (),
        |event| {
            let period = event.has_periods.then_some(event.kept.period);
            (
                None,
                [
                    event.kept.samples.into(),
                    period.into(),
                    event.name.as_str().into(),
                ],
            )
        },
    )
}

/// The samples whose stacks end early, by cause, the heaviest first.
pub(crate) fn incomplete_sums(symbolized: &Symbolized) -> Vec<(StackEnd, SampleSum)> {
    let named = &symbolized.named_stacks().sums;
    let mut by_cause = BTreeMap::<StackEnd, SampleSum>::new();
    for (sum, named) in symbolized.profile().stacks.sums.iter().zip(named) {
        if let Some(cause) = named.and_then(|named| named.cause) {
            *by_cause.entry(cause).or_default() += sum.sum;
        }
    }

    let mut sums = Vec::from_iter(by_cause);
    sums.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.period));
    sums
}

pub(super) fn incomplete_table(symbolized: &Symbolized, scope: StackScope) -> Table {
    Table::ranked(
        [
            ("Share", Share),
            ("Samples", Count),
            ("Period", Key),
            ("Cause", Key),
            ("Why", Text),
            ("Cure", Text),
        ],
        (incomplete_sums(symbolized), scope.limit),
        |_| (),
        |&(end, sum)| {
            let (cause, cure) = explain(end);
            let cells = [
                sum.share_of(symbolized.whole()).into(),
                sum.samples.into(),
                sum.period.into(),
                cause_name(end).into(),
                cause.into(),
                cure.replace('`', "").into(),
            ];
            (None, cells)
        },
    )
}
