//! One function with the weight of each of its instructions and source lines.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Style::{Code, Count, Id, Share, Text};
use super::stacks::{self, Calls};
use super::{Detail, LineCounts, Symbolized, Table, detail};
use crate::address::Spot;
use crate::profile::{SampleSum, StackFrame};
use crate::symbols::Frame;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Annotated {
    pub detail: Detail,
    /// What shares are of.
    pub whole: SampleSum,
    /// For each line of the detail's listing.
    pub instructions: Vec<InstructionWeight>,
    /// In order of file and line.
    pub source: Vec<SourceLine>,
    /// `None` without call stacks.
    pub calls: Option<Calls>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InstructionWeight {
    /// The samples that were taken at it.
    pub own: SampleSum,
    /// With those in what it called. `None` without call stacks.
    pub total: Option<SampleSum>,
}

/// A line that some of a function's instructions came from. A call that was inlined has the counts
/// of the code that took its place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub counts: LineCounts,
    /// With the samples in what it called. `None` without call stacks.
    pub total: Option<SampleSum>,
}

/// The function at `spot`, if one ran there or is in a stack.
pub fn annotate(symbolized: &Symbolized, spot: Spot) -> Option<Annotated> {
    let detail = detail(symbolized, spot)?;
    let own = |at: u64| symbolized.sampled_within(spot.module, at, at.saturating_add(1));
    let mut instructions: Vec<InstructionWeight> = detail
        .listing
        .iter()
        .map(|line| InstructionWeight {
            own: own(line.offset.0),
            total: None,
        })
        .collect();

    let (mut source, origins) = source_lines(&detail, &instructions);
    let mut calls = None;
    if symbolized.has_call_stacks() {
        let end = symbolized.function_or_symbol_at(spot)?.end;
        let listed_at = |frame: StackFrame| {
            let spot = frame
                .instruction()
                .filter(|it| it.module == spot.module && it.offset.0 < end)?;
            detail
                .listing
                .partition_point(|line| line.offset <= spot.offset)
                .checked_sub(1)
        };

        let totals = stacks::totals_by_frame(symbolized, instructions.len(), |frame| {
            Vec::from_iter(listed_at(frame))
        });
        for (instruction, total) in instructions.iter_mut().zip(totals) {
            instruction.total = Some(total);
        }
        let lines_at = |frame| {
            listed_at(frame)
                .map(|at| origins[at].clone())
                .unwrap_or_default()
        };
        for (line, total) in stacks::totals_by_frame(symbolized, source.len(), lines_at)
            .into_iter()
            .enumerate()
        {
            source[line].total = Some(total);
        }
        calls = stacks::calls_at(symbolized, detail.spot);
    }
    Some(Annotated {
        detail,
        whole: symbolized.whole(),
        instructions,
        source,
        calls,
    })
}

/// The source lines of a function, and for each instruction the indexes of those that it came from.
fn source_lines(
    detail: &Detail,
    instructions: &[InstructionWeight],
) -> (Vec<SourceLine>, Vec<Vec<usize>>) {
    fn place(frame: &Frame) -> Option<(&str, u32)> {
        Some((frame.file.as_deref()?, frame.line?))
    }

    let places = detail
        .listing
        .iter()
        .flat_map(|line| &line.frames)
        .filter_map(place);
    let mut indexes: BTreeMap<(&str, u32), usize> = places.map(|place| (place, 0)).collect();
    let mut source = Vec::new();
    for (&(file, line), index) in &mut indexes {
        *index = source.len();
        source.push(SourceLine {
            file: file.into(),
            line,
            counts: LineCounts::default(),
            total: None,
        });
    }

    let mut origins = Vec::new();
    for (line, weight) in detail.listing.iter().zip(instructions) {
        // A recursive function may be inlined into itself, at one line over and over.
        let mut own: Vec<usize> = line
            .frames
            .iter()
            .filter_map(place)
            .map(|place| indexes[&place])
            .collect();
        own.sort_unstable();
        own.dedup();
        for &index in &own {
            source[index]
                .counts
                .add_instruction(line.count.unwrap_or(0), weight.own);
        }
        origins.push(own);
    }
    (source, origins)
}

impl Annotated {
    /// The share of all weight that `sum` is.
    pub fn share(&self, sum: SampleSum) -> f64 {
        sum.share_of(self.whole)
    }

    /// The instructions, each with its shares.
    pub fn instruction_table(&self) -> Table {
        Table::ranked(
            [
                ("Self", Share),
                ("Total", Share),
                ("Samples", Count),
                ("Address", Code),
                ("Source", Text),
                ("Instruction", Text),
            ],
            (
                self.detail.listing.iter().zip(&self.instructions),
                usize::MAX,
            ),
            |_| (),
            |(line, weight)| {
                let cells = [
                    self.share(weight.own).into(),
                    weight.total.map(|total| self.share(total)).into(),
                    weight.own.samples.into(),
                    line.shown_address().into(),
                    line.frames.first().and_then(Frame::short_line).into(),
                    line.text.as_str().into(),
                ];
                (
                    Some(Spot {
                        offset: line.offset,
                        ..self.detail.spot
                    }),
                    cells,
                )
            },
        )
    }

    /// The `limit` source lines that have the most weight.
    pub fn line_table(&self, limit: usize) -> Table {
        let total = |line: &SourceLine| line.total.unwrap_or(line.counts.sampled);
        Table::ranked(
            [
                ("Self", Share),
                ("Total", Share),
                ("Samples", Count),
                ("Line", Id),
                ("File", Text),
            ],
            (
                self.source.iter().filter(|line| total(line).samples > 0),
                limit,
            ),
            |line| total(line).period,
            |line| {
                let cells = [
                    self.share(line.counts.sampled).into(),
                    line.total.map(|total| self.share(total)).into(),
                    line.counts.sampled.samples.into(),
                    u64::from(line.line).into(),
                    line.file.as_str().into(),
                ];
                (None, cells)
            },
        )
    }
}
