//! Tables of the profile as it was summed.

use crate::address::Spot;
use crate::profile::Profile;
use crate::report::Style::{Code, Count, Id, Key, Number, Share, Short, Text};
use crate::report::{Cell, Scope, Symbolized, Table, share};

pub(crate) fn modules_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let Profile {
        modules,
        summary,
        edges,
        ..
    } = symbolized.profile();
    Table::ranked(
        [
            ("Branches", Count),
            ("Samples", Count),
            ("Share", Share),
            ("Path", Text),
            ("Build id", Text),
        ],
        (modules.iter().zip(0..), scope.limit),
        |_| (),
        |&(module, index)| {
            let cells = [
                (!edges.is_empty()).then_some(module.branches).into(),
                module.samples.into(),
                if !edges.is_empty() {
                    share(module.branches, summary.branches)
                } else {
                    module
                        .samples
                        .map(|samples| share(samples, summary.samples_used()))
                        .into()
                },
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
    let summary = &symbolized.profile().summary;
    Table::ranked(
        [
            ("Samples", Count),
            ("Share", Share),
            ("Pid", Id),
            ("Name", Text),
        ],
        (&summary.processes, scope.limit),
        |process| process.samples,
        |process| {
            let (pid, name) = (u64::from(process.pid), process.name.clone());
            (
                None,
                [
                    process.samples.into(),
                    share(process.samples, summary.samples),
                    pid.into(),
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
            let (from, to) = (edge.source(), edge.target());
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
            let (count, begin, end) = (range.count.into(), range.begin.into(), range.end.into());
            (
                Some(spot),
                [
                    count,
                    share(range.count, total),
                    cycles,
                    begin,
                    end,
                    symbolized.module_name(spot.module).into(),
                    symbolized.label(spot).into(),
                ],
            )
        },
    )
}

pub(crate) fn addresses_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let profile = symbolized.profile();
    Table::ranked(
        [
            ("Samples", Count),
            ("Share", Share),
            ("Address", Code),
            ("Module", Key),
            ("In", Text),
        ],
        (
            profile
                .addresses
                .iter()
                .filter(|address| scope.holds(address.module)),
            scope.limit,
        ),
        |address| address.count,
        |address| {
            let spot = Spot {
                module: address.module,
                offset: address.address,
            };
            let share = share(address.count, profile.summary.samples_used());
            (
                Some(spot),
                [
                    address.count.into(),
                    share,
                    address.address.into(),
                    symbolized.module_name(spot.module).into(),
                    symbolized.label(spot).into(),
                ],
            )
        },
    )
}
