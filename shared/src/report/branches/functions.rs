//! Tables of functions, lines and files.

use foldhash::HashMap;

use crate::address::{FileOffset, Spot};
use crate::report::Style::{Code, Count, Id, Number, Share, Short, Text};
use crate::report::totals::Totals;
use crate::report::{Cell, Scope, Symbolized, Table, share};
use crate::session::Evidence;

/// The first place that has a source line's code, and the line's instructions and samples.
type LineSums = (Spot, u64, u64);

/// Whether a module's instructions were estimated from their bytes.
pub(crate) fn is_estimate(symbolized: &Symbolized, module: u32) -> Cell {
    Cell::Flag(!symbolized.flow(module).is_exact)
}

pub(crate) fn functions_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let (totals, has_edges) = (
        Totals::of(symbolized),
        !symbolized.profile().edges.is_empty(),
    );
    Table::ranked(
        [
            ("Share", Share),
            ("Instructions", Count),
            ("Cycle share", Share),
            ("IPC", Number),
            ("Calls", Count),
            ("Samples", Count),
            ("Function", Text),
            ("Module", Text),
            ("Estimate", Short),
        ],
        (symbolized.functions_in(scope.module), scope.limit),
        |function| function.heat(),
        |function| {
            let cells = [
                totals.share(function.instructions, function.samples).into(),
                totals.instructions(function.instructions),
                function.cycles.map(|cycles| cycles / totals.cycles).into(),
                function.ipc().into(),
                has_edges.then_some(function.calls).into(),
                totals.samples(function.samples),
                function.name.as_str().into(),
                symbolized.module_name(function.module).into(),
                is_estimate(symbolized, function.module),
            ];
            (Some(function.spot()), cells)
        },
    )
}

pub(crate) fn startup_table(symbolized: &Symbolized, scope: Scope) -> Table {
    Table::ranked(
        [
            ("First seen ms", Number),
            ("Function", Text),
            ("Module", Text),
        ],
        (symbolized.functions_in(scope.module), scope.limit),
        |function| std::cmp::Reverse(function.first_time),
        |function| {
            let time = function
                .first_time
                .nanoseconds()
                .map(|time| time as f64 / 1e6);
            (
                Some(function.spot()),
                [
                    time.into(),
                    function.name.as_str().into(),
                    symbolized.module_name(function.module).into(),
                ],
            )
        },
    )
}

/// By file and line.
fn lines(symbolized: &Symbolized, scope: Scope) -> Vec<((String, u32), LineSums)> {
    let mut lines = HashMap::<_, LineSums>::default();
    for module in symbolized
        .modules(scope.module)
        .filter(|&module| symbolized.image(module).has_lines())
    {
        let image = symbolized.image(module);
        let executed = symbolized.flow(module).blocks.iter().flat_map(|block| {
            let code = image.decode(block.begin).into_iter().flatten();
            code.take_while(|(at, _)| *at < block.end)
                .map(|(at, _)| (FileOffset(at), block.count, 0))
        });
        let sampled = symbolized
            .profile()
            .addresses_of(module)
            .iter()
            .map(|it| (it.address, 0, it.count));
        for (offset, instructions, samples) in executed.chain(sampled) {
            if let Some(line) = image.line_at(offset) {
                let sums = lines.entry(line).or_insert((Spot { module, offset }, 0, 0));
                (sums.1, sums.2) = (sums.1 + instructions, sums.2 + samples);
            }
        }
    }
    let mut lines: Vec<_> = lines.into_iter().collect();
    lines.sort_unstable();
    lines
}

/// The source files that the code which ran came from, inlined or not.
pub(crate) fn source_files(
    symbolized: &Symbolized,
    module: u32,
) -> std::collections::BTreeSet<String> {
    let entries = symbolized
        .functions(module)
        .iter()
        .flat_map(|function| symbolized.image(module).frames_at(function.spot().offset));
    let lines = lines(
        symbolized,
        Scope {
            module: Some(module),
            limit: usize::MAX,
        },
    );
    lines
        .into_iter()
        .map(|((file, _), _)| file)
        .chain(entries.filter_map(|frame| frame.file))
        .collect()
}

pub(crate) fn lines_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let totals = Totals::of(symbolized);
    Table::ranked(
        [
            ("Share", Share),
            ("Instructions", Count),
            ("Samples", Count),
            ("Line", Id),
            ("File", Text),
            ("Function", Text),
        ],
        (lines(symbolized, scope), scope.limit),
        |&(_, (_, instructions, samples))| (instructions, samples),
        |&((ref file, line), (spot, instructions, samples))| {
            let function = symbolized
                .image(spot.module)
                .frames_at(spot.offset)
                .into_iter()
                .next()
                .and_then(|frame| frame.function);
            let (share, line) = (
                totals.share(instructions, samples).into(),
                u64::from(line).into(),
            );
            (
                Some(spot),
                [
                    share,
                    totals.instructions(instructions),
                    totals.samples(samples),
                    line,
                    file.as_str().into(),
                    function.into(),
                ],
            )
        },
    )
}

pub(crate) fn symbols_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let profile = symbolized.profile();
    let ends = profile
        .edges
        .iter()
        .flat_map(|edge| [edge.source(), edge.target()]);
    let mut spots: Vec<_> = ends
        .chain(profile.addresses.iter().map(|it| Spot {
            module: it.module,
            offset: it.address,
        }))
        .collect();
    spots
        .retain(|spot| scope.holds(spot.module) && symbolized.image(spot.module).program.is_some());
    spots.sort_unstable();
    spots.dedup();
    Table::ranked(
        [
            ("Module", Text),
            ("Offset", Code),
            ("Address", Code),
            ("Symbol", Text),
            ("Frames", Text),
        ],
        (spots, scope.limit),
        |_| (),
        |&spot| {
            let image = symbolized.image(spot.module);
            let frames: Vec<_> = image
                .frames_at(spot.offset)
                .iter()
                .map(ToString::to_string)
                .collect();
            let cells = [
                symbolized.module_name(spot.module).into(),
                spot.offset.into(),
                image
                    .address_of(spot.offset)
                    .map(|address| address.to_string())
                    .into(),
                symbolized.symbol_and_offset(spot).into(),
                (!frames.is_empty())
                    .then(|| frames.join(", inlined into "))
                    .into(),
            ];
            (Some(spot), cells)
        },
    )
}

pub(crate) fn binaries_table(symbolized: &Symbolized, scope: Scope) -> Table {
    Table::ranked(
        [
            ("Module", Text),
            ("File", Text),
            ("Matched by", Short),
            ("Source lines", Text),
            ("Stray ranges", Share),
        ],
        (symbolized.modules(scope.module), scope.limit),
        |_| (),
        |&module| {
            let image = symbolized.image(module);
            let evidence = match image.evidence {
                Evidence::BuildId => "build id",
                Evidence::Name => "name only",
                Evidence::Forced => "force",
            };
            let lines =
                image
                    .files()
                    .find(|file| file.has_dwarf)
                    .map(|file| match file.dwarf_fault() {
                        Some(fault) => format!("unreadable: {fault}"),
                        None => file.name.clone(),
                    });
            let program = image.program.as_ref();
            let missing = if image.debug.is_some() {
                "none, only its debug information"
            } else {
                "none"
            };
            let runs = symbolized
                .profile()
                .ranges_of(module)
                .iter()
                .map(|range| range.count)
                .sum();
            let cells = [
                symbolized.profile().modules[module as usize]
                    .path
                    .as_str()
                    .into(),
                program.map_or(missing, |program| &program.name).into(),
                program.map(|_| evidence).into(),
                lines.into(),
                program
                    .map(|_| share(symbolized.flow(module).stray_ranges, runs))
                    .into(),
            ];
            (None, cells)
        },
    )
}
