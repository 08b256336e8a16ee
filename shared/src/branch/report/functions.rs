//! Tables of functions, lines and files.

use foldhash::HashMap;

use super::Style::{Code, Count, Id, Number, Share, Short, Text};
use super::{Cell, Scope, Spot, Table, share};
use crate::branch::code::Function;
use crate::branch::{Evidence, Explorer};
use crate::perfdata::FileOffset;

/// The first place that has a source line's code, and the line's instructions and samples.
type LineSums = (Spot, u64, u64);

/// The sums over all modules, which shares are of.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub instructions: u64,
    pub cycles: f64,
    /// The unmapped ones too. 0 if addresses were not counted.
    pub samples: u64,
    /// Whether any instructions were estimated from their bytes.
    pub is_estimate: bool,
}

impl Totals {
    /// A share of the executed instructions, or in a recording without ranges of the samples.
    pub fn share(self, instructions: u64, samples: u64) -> f64 {
        if self.instructions > 0 {
            instructions as f64 / self.instructions as f64
        } else {
            samples as f64 / self.samples as f64
        }
    }

    fn instructions(self, count: u64) -> Cell {
        (self.instructions > 0).then_some(count).into()
    }

    fn samples(self, count: u64) -> Cell {
        (self.samples > 0).then_some(count).into()
    }
}

impl Explorer {
    pub(super) fn totals(&self) -> Totals {
        let blocks = || {
            self.modules(None)
                .flat_map(|module| &self.flow(module).blocks)
        };
        Totals {
            instructions: blocks().map(|block| block.executed()).sum(),
            cycles: blocks().map(|block| block.cycles).sum(),
            samples: if self.profile().addresses.is_empty() {
                0
            } else {
                self.profile().summary.samples_used()
            },
            is_estimate: self.modules(None).any(|module| !self.flow(module).is_exact),
        }
    }

    pub(super) fn functions_in(&self, scope: Scope) -> impl Iterator<Item = &Function> {
        self.modules(scope.module)
            .flat_map(|module| self.functions(module))
    }

    /// Whether a module's instructions were estimated from their bytes.
    pub(super) fn is_estimate(&self, module: u32) -> Cell {
        Cell::Flag(!self.flow(module).is_exact)
    }

    pub(super) fn functions_table(&self, scope: Scope) -> Table {
        let (totals, has_edges) = (self.totals(), !self.profile().edges.is_empty());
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
            (self.functions_in(scope), scope.limit),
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
                    self.module_name(function.module).into(),
                    self.is_estimate(function.module),
                ];
                (Some(function.spot()), cells)
            },
        )
    }

    pub(super) fn startup_table(&self, scope: Scope) -> Table {
        Table::ranked(
            [
                ("First seen ms", Number),
                ("Function", Text),
                ("Module", Text),
            ],
            (self.functions_in(scope), scope.limit),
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
                        self.module_name(function.module).into(),
                    ],
                )
            },
        )
    }

    /// By file and line.
    fn lines(&self, scope: Scope) -> Vec<((String, u32), LineSums)> {
        let mut lines = HashMap::<_, LineSums>::default();
        for module in self
            .modules(scope.module)
            .filter(|&module| self.image(module).has_lines())
        {
            let image = self.image(module);
            let executed = self.flow(module).blocks.iter().flat_map(|block| {
                let code = image.decode(block.begin).into_iter().flatten();
                code.take_while(|(at, _)| *at < block.end)
                    .map(|(at, _)| (FileOffset(at), block.count, 0))
            });
            let sampled = self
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
    pub fn source_files(&self, module: u32) -> std::collections::BTreeSet<String> {
        let entries = self
            .functions(module)
            .iter()
            .flat_map(|function| self.image(module).frames_at(function.spot().offset));
        let lines = self.lines(Scope {
            module: Some(module),
            limit: usize::MAX,
        });
        lines
            .into_iter()
            .map(|((file, _), _)| file)
            .chain(entries.filter_map(|frame| frame.file))
            .collect()
    }

    pub(super) fn lines_table(&self, scope: Scope) -> Table {
        let totals = self.totals();
        Table::ranked(
            [
                ("Share", Share),
                ("Instructions", Count),
                ("Samples", Count),
                ("Line", Id),
                ("File", Text),
                ("Function", Text),
            ],
            (self.lines(scope), scope.limit),
            |&(_, (_, instructions, samples))| (instructions, samples),
            |&((ref file, line), (spot, instructions, samples))| {
                let function = self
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

    pub(super) fn symbols_table(&self, scope: Scope) -> Table {
        let profile = self.profile();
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
        spots.retain(|spot| scope.holds(spot.module) && self.image(spot.module).program.is_some());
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
                let image = self.image(spot.module);
                let frames: Vec<_> = image
                    .frames_at(spot.offset)
                    .iter()
                    .map(ToString::to_string)
                    .collect();
                let cells = [
                    self.module_name(spot.module).into(),
                    spot.offset.into(),
                    image
                        .address_of(spot.offset)
                        .map(|address| address.to_string())
                        .into(),
                    self.symbol_and_offset(spot).into(),
                    (!frames.is_empty())
                        .then(|| frames.join(", inlined into "))
                        .into(),
                ];
                (Some(spot), cells)
            },
        )
    }

    pub(super) fn binaries_table(&self, scope: Scope) -> Table {
        Table::ranked(
            [
                ("Module", Text),
                ("File", Text),
                ("Matched by", Short),
                ("Source lines", Text),
                ("Stray ranges", Share),
            ],
            (self.modules(scope.module), scope.limit),
            |_| (),
            |&module| {
                let image = self.image(module);
                let evidence = match image.evidence {
                    Evidence::BuildId => "build id",
                    Evidence::Name => "name only",
                    Evidence::Forced => "force",
                };
                let lines = image.files().find(|file| file.has_dwarf).map(|file| {
                    match file.dwarf_fault() {
                        Some(fault) => format!("unreadable: {fault}"),
                        None => file.name.clone(),
                    }
                });
                let program = image.program.as_ref();
                let missing = if image.debug.is_some() {
                    "none, only its debug information"
                } else {
                    "none"
                };
                let runs = self
                    .profile()
                    .ranges_of(module)
                    .iter()
                    .map(|range| range.count)
                    .sum();
                let cells = [
                    self.profile().modules[module as usize].path.as_str().into(),
                    program.map_or(missing, |program| &program.name).into(),
                    program.map(|_| evidence).into(),
                    lines.into(),
                    program
                        .map(|_| share(self.flow(module).stray_ranges, runs))
                        .into(),
                ];
                (None, cells)
            },
        )
    }
}
