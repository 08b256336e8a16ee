//! Tables of functions, lines and files.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::address::{FileOffset, ModuleId, Spot};
use crate::profile::SampleSum;
use crate::report::Style::{Code, Count, Id, Number, Share, Short, Text};
use crate::report::totals::Totals;
use crate::report::{Cell, LineCounts, Scope, Symbolized, Table, share};
use crate::session::Evidence;

/// A source line, with the first place that has its code.
struct CountedLine {
    file: String,
    number: u32,
    spot: Spot,
    counts: LineCounts,
}

/// Whether a module's instructions were estimated from their bytes.
pub(crate) fn is_estimate(symbolized: &Symbolized, module: ModuleId) -> Cell {
    Cell::Flag(!symbolized.flow(module).is_exact)
}

pub(crate) fn functions_table(symbolized: &Symbolized, scope: Scope) -> Table {
    let totals = Totals::of(symbolized);
    let has_edges = !symbolized.profile().edges.is_empty();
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
                totals.share(function.instructions, function.sampled).into(),
                totals.instructions(function.instructions),
                function.cycles.map(|cycles| cycles / totals.cycles).into(),
                function.ipc().into(),
                has_edges.then_some(function.calls).into(),
                totals.samples(function.sampled),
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

/// The lines that ran or were sampled, by file and line.
fn lines(symbolized: &Symbolized, module: Option<ModuleId>) -> Vec<CountedLine> {
    let mut lines = HashMap::<_, (Spot, LineCounts)>::default();
    for module in symbolized
        .modules(module)
        .filter(|&module| symbolized.image(module).has_lines())
    {
        let image = symbolized.image(module);
        let mut add = |offset: FileOffset, runs: u64, sampled: SampleSum| {
            if let Some(line) = image.line_at(offset) {
                let (_, counts) = lines
                    .entry(line)
                    .or_insert((Spot { module, offset }, LineCounts::default()));
                counts.add_instruction(runs, sampled);
            }
        };

        for block in &symbolized.flow(module).blocks {
            let code = image.decode(block.begin).into_iter().flatten();
            for (at, _) in code.take_while(|(at, _)| *at < block.end) {
                add(FileOffset(at), block.count, SampleSum::default());
            }
        }
        for address in symbolized.addresses_of(module) {
            add(address.spot.offset, 0, address.sum);
        }
    }

    let lines = lines
        .into_iter()
        .map(|((file, number), (spot, counts))| CountedLine {
            file,
            number,
            spot,
            counts,
        });
    let mut lines: Vec<CountedLine> = lines.collect();
    lines.sort_unstable_by(|a, b| (&a.file, a.number).cmp(&(&b.file, b.number)));
    lines
}

/// The source files that the code which ran or is in a stack came from, inlined or not.
pub(crate) fn source_files(symbolized: &Symbolized, module: ModuleId) -> BTreeSet<String> {
    let profile = symbolized.profile();
    let entries = symbolized
        .functions(module)
        .iter()
        .map(|function| function.spot());
    let callers = profile
        .stacks
        .frames
        .iter()
        .filter_map(|frame| frame.instruction());
    let spots = entries.chain(callers).filter(|spot| spot.module == module);
    let frames = spots.flat_map(|spot| symbolized.image(module).frames_at(spot.offset));

    let mut files: BTreeSet<String> = frames.filter_map(|frame| frame.file).collect();
    files.extend(
        lines(symbolized, Some(module))
            .into_iter()
            .map(|line| line.file),
    );
    files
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
        (lines(symbolized, scope.module), scope.limit),
        |line| (line.counts.instructions, line.counts.sampled.period),
        |line| {
            let LineCounts {
                instructions,
                sampled,
                ..
            } = line.counts;
            let frames = symbolized
                .image(line.spot.module)
                .frames_at(line.spot.offset);
            let cells = [
                totals.share(instructions, sampled).into(),
                totals.instructions(instructions),
                totals.samples(sampled),
                u64::from(line.number).into(),
                line.file.as_str().into(),
                frames
                    .into_iter()
                    .next()
                    .and_then(|frame| frame.function)
                    .into(),
            ];
            (Some(line.spot), cells)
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
        .chain(profile.addresses.iter().map(|it| it.spot))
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
