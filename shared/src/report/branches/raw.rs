//! Tables of the profile as it was summed.

use std::collections::BTreeMap;

use crate::address::Spot;
use crate::profile::{Profile, SampleSum};
use crate::report::Style::{Code, Count, Id, Key, Number, Share, Short, Text};
use crate::report::{Cell, Scope, Symbolized, Table, share};

pub(crate) fn modules_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let Profile {
        modules,
        summary,
        edges,
        ..
    } = symbolized.profile();
    let has_edges = !edges.is_empty();
    let has_addresses = !symbolized.addresses().is_empty();
    let modules = modules
        .iter()
        .zip(0..)
        .map(|(module, index)| (module, index, symbolized.sampled_in(index)));

    Table::ranked(
        [
            ("Branches", Count),
            ("Samples", Count),
            ("Share", Share),
            ("Path", Text),
            ("Build id", Text),
        ],
        (modules, scope.limit),
        |(module, _, sampled)| (module.branches, sampled.period),
        |&(module, index, sampled)| {
            let share = if has_edges {
                share(module.branches, summary.branches)
            } else {
                has_addresses
                    .then(|| sampled.share_of(symbolized.whole()))
                    .into()
            };
            let cells = [
                has_edges.then_some(module.branches).into(),
                has_addresses.then_some(sampled.samples).into(),
                share,
                module.path.as_str().into(),
                module.build_id.as_ref().map(ToString::to_string).into(),
            ];
            (
                Some(Spot {
                    module: index,
                    offset: Default::default(),
                }),
                cells,
            )
        },
    )
}

pub(crate) fn processes_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let mut processes = BTreeMap::<_, SampleSum>::new();
    for (thread, activity) in symbolized.activities() {
        if let Some(pid) = thread.pid {
            *processes
                .entry((pid, thread.process_name.as_deref()))
                .or_default() += activity.recorded;
        }
    }

    Table::ranked(
        [
            ("Samples", Count),
            ("Share", Share),
            ("Pid", Id),
            ("Name", Text),
        ],
        (processes, scope.limit),
        |(_, sum)| sum.period,
        |&((pid, name), sum)| {
            let share = sum.share_of(symbolized.event().recorded);
            (
                None,
                [
                    sum.samples.into(),
                    share.into(),
                    u64::from(pid).into(),
                    name.into(),
                ],
            )
        },
    )
}

pub(crate) fn dropped_table(symbolized: &Symbolized, scope: Scope) -> Table {
    Table::ranked(
        [
            ("Count", Count),
            ("What", Short),
            ("Why", Text),
            ("Reason", Key),
        ],
        (symbolized.profile().summary.dropped.reasons(), scope.limit),
        |_| (),
        |&(count, what, why, field)| (None, [count.into(), what.into(), why.into(), field.into()]),
    )
}

pub(crate) fn edges_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let profile = symbolized.profile();
    Table::ranked(
        [
            ("Count", Count),
            ("Share", Share),
            ("Mispredicted", Share),
            ("Mean cycles", Number),
            ("From", Code),
            ("From module", Key),
            ("From in", Text),
            ("To", Code),
            ("To module", Key),
            ("To in", Text),
        ],
        (
            profile
                .edges
                .iter()
                .filter(|edge| scope.holds(edge.from_module) || scope.holds(edge.to_module)),
            scope.limit,
        ),
        |edge| edge.weight.count,
        |edge| {
            let from = edge.source();
            let to = edge.target();
            let cells = [
                edge.weight.count.into(),
                share(edge.weight.count, profile.summary.branches),
                edge.weight.mispredict_rate().into(),
                edge.weight.mean_cycles().into(),
                edge.from.into(),
                symbolized.module_name(from.module).into(),
                symbolized.label(from).into(),
                edge.to.into(),
                symbolized.module_name(to.module).into(),
                symbolized.label(to).into(),
            ];
            (Some(from), cells)
        },
    )
}

pub(crate) fn ranges_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let ranges = &symbolized.profile().ranges;
    let total = ranges.iter().map(|range| range.count).sum();
    Table::ranked(
        [
            ("Count", Count),
            ("Share", Share),
            ("Mean cycles", Number),
            ("Begin", Code),
            ("End", Code),
            ("Module", Key),
            ("In", Text),
        ],
        (
            ranges.iter().filter(|range| scope.holds(range.module)),
            scope.limit,
        ),
        |range| range.count,
        |range| {
            let spot = Spot {
                module: range.module,
                offset: range.begin,
            };
            let cycles = range
                .cycles
                .map_or(Cell::Unknown, |cycles| share(cycles, range.timed));
            let cells = [
                range.count.into(),
                share(range.count, total),
                cycles,
                range.begin.into(),
                range.end.into(),
                symbolized.module_name(spot.module).into(),
                symbolized.label(spot).into(),
            ];
            (Some(spot), cells)
        },
    )
}

pub(crate) fn addresses_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let addresses = symbolized.addresses().iter();
    Table::ranked(
        [
            ("Samples", Count),
            ("Share", Share),
            ("Address", Code),
            ("Module", Key),
            ("In", Text),
        ],
        (
            addresses.filter(|address| scope.holds(address.spot.module)),
            scope.limit,
        ),
        |address| address.sum.period,
        |address| {
            let cells = [
                address.sum.samples.into(),
                address.sum.share_of(symbolized.whole()).into(),
                address.spot.offset.into(),
                symbolized.module_name(address.spot.module).into(),
                symbolized.label(address.spot).into(),
            ];
            (Some(address.spot), cells)
        },
    )
}
