//! One function in full: its callers, its callees and its instructions.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Style::{Code, Count, Share, Text};
use super::code::{Function, blocks_of, edges_of_branch, is_call};
use super::totals::Totals;
use super::{Symbolized, Table, share};
use crate::address::{FileOffset, ModuleId, Spot, VirtualAddress};
use crate::perfdata::BranchKind;
use crate::profile::{Edge, Weight};
use crate::symbols::Frame;
use crate::text::percent;

/// Of a function with more bytes than this, only what ran is listed.
const MAX_LISTED_WHOLE: u64 = 16 << 10;
const MAX_LINES: usize = 30_000;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    pub name: String,
    pub module: String,
    /// Where it begins.
    pub spot: Spot,
    /// Of the executed instructions, or in a recording without ranges of the samples.
    pub share: Option<f64>,
    /// Whether the share rests on instructions that were estimated from their bytes.
    pub is_estimate: bool,
    /// Unknown without edges, as the callees are.
    pub callers: Option<Table>,
    pub callees: Option<Table>,
    pub listing: Vec<Line>,
    /// Whether the listing stops before the function does.
    pub is_cut: bool,
}

/// An instruction. Without the binary, one of those that the profile tells of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub offset: FileOffset,
    pub address: Option<VirtualAddress>,
    pub text: String,
    /// Where its block begins, if it ran.
    pub block: Option<FileOffset>,
    /// How often it ran in the branch stacks. Unknown without ranges.
    pub count: Option<u64>,
    /// Unknown without sampled addresses.
    pub samples: Option<u64>,
    /// Of a conditional branch, the share of its runs that took it.
    pub taken: Option<f64>,
    pub mispredicted: Option<f64>,
    /// The innermost first.
    pub frames: Vec<Frame>,
}

impl Line {
    /// The address that the binary has for it, or without one its offset.
    pub fn shown_address(&self) -> String {
        self.address
            .map_or(self.offset.to_string(), |address| address.to_string())
    }
}

impl Detail {
    /// Where it is and how hot, as `in app, 12.5% of the profile`.
    pub fn standing(&self) -> String {
        let about = if self.is_estimate { "about " } else { "" };
        let share = self
            .share
            .map(|share| format!(", {about}{} of the profile", percent(share)));
        format!("in {}{}", self.module, share.unwrap_or_default())
    }

    /// The listing as a table.
    pub fn listing_table(&self) -> Table {
        Table::ranked(
            [
                ("Count", Count),
                ("Samples", Count),
                ("Taken", Share),
                ("Mispredicted", Share),
                ("Address", Code),
                ("Instruction", Text),
                ("Source", Text),
            ],
            (&self.listing, usize::MAX),
            |_| (),
            |line| {
                let cells = [
                    line.count.into(),
                    line.samples.into(),
                    line.taken.into(),
                    line.mispredicted.into(),
                    line.shown_address().into(),
                    line.text.as_str().into(),
                    line.frames.first().and_then(Frame::short_line).into(),
                ];
                (
                    Some(Spot {
                        offset: line.offset,
                        ..self.spot
                    }),
                    cells,
                )
            },
        )
    }
}

/// The function at `spot`, if one ran there.
pub(crate) fn detail(symbolized: &Symbolized, spot: Spot) -> Option<Detail> {
    let function = &*symbolized.function_or_symbol_at(spot)?;
    let Function {
        module, begin, end, ..
    } = *function;

    let calls = |edge: &&Edge| {
        symbolized
            .function_at(edge.target())
            .is_some_and(|target| is_call(symbolized, edge, target))
    };
    let callers = symbolized
        .edges_into(module, begin, end)
        .filter(calls)
        .map(|edge| (edge.source(), edge.weight.count));
    let callees = symbolized
        .profile()
        .edges_within(module, begin, end)
        .iter()
        .filter(calls);

    let offsets = listed_offsets(symbolized, function);
    let totals = Totals::of(symbolized);
    let has_edges = !symbolized.profile().edges.is_empty();
    Some(Detail {
        name: function.name.clone(),
        module: symbolized.module_name(module).into(),
        spot: function.spot(),
        share: Some(totals.share(function.instructions, function.sampled))
            .filter(|share| share.is_finite()),
        is_estimate: totals.is_estimate,
        callers: has_edges.then(|| calls_table(symbolized, "Caller", callers)),
        callees: has_edges.then(|| {
            calls_table(
                symbolized,
                "Callee",
                callees.map(|edge| (edge.target(), edge.weight.count)),
            )
        }),
        listing: offsets
            .iter()
            .take(MAX_LINES)
            .map(|&offset| line(symbolized, module, offset))
            .collect(),
        is_cut: offsets.len() > MAX_LINES,
    })
}

fn calls_table(
    symbolized: &Symbolized,
    title: &str,
    calls: impl Iterator<Item = (Spot, u64)>,
) -> Table {
    // By the start of each function: a place in it, its name and its calls.
    let mut sums = BTreeMap::<Spot, (Spot, &str, u64)>::new();
    for (spot, count) in calls {
        if let Some(function) = symbolized.function_at(spot) {
            let (.., sum) = sums
                .entry(function.spot())
                .or_insert((spot, &function.name, 0));
            *sum += count;
        }
    }

    let total = sums.values().map(|&(.., count)| count).sum();
    Table::ranked(
        [
            ("Calls", Count),
            ("Share", Share),
            (title, Text),
            ("Module", Text),
        ],
        (sums.into_values(), usize::MAX),
        |&(.., count)| count,
        |&(spot, name, count)| {
            (
                Some(spot),
                [
                    count.into(),
                    share(count, total),
                    name.into(),
                    symbolized.module_name(spot.module).into(),
                ],
            )
        },
    )
}

fn listed_offsets(symbolized: &Symbolized, function: &Function) -> BTreeSet<u64> {
    let Function {
        module, begin, end, ..
    } = *function;
    let image = symbolized.image(module);
    let step = symbolized.flow(module).step;
    let profile = symbolized.profile();

    let sampled = symbolized.addresses_within(module, begin, end);
    let mut offsets: BTreeSet<u64> = sampled.iter().map(|it| it.spot.offset.0).collect();
    offsets.extend(call_sites(symbolized, function));
    offsets.extend(
        profile
            .edges_within(module, begin, end)
            .iter()
            .map(|edge| edge.from.0),
    );
    let whole =
        (end - begin <= MAX_LISTED_WHOLE && image.decode(begin).is_some()).then_some((begin, end));
    for (begin, end) in blocks_of(symbolized, function)
        .iter()
        .map(|block| (block.begin, block.end))
        .chain(whole)
    {
        match image.decode(begin) {
            _ if offsets.len() > MAX_LINES => break,
            Some(code) => offsets.extend(code.map(|(at, _)| at).take_while(|&at| at < end)),
            None if step > 1 => offsets.extend((begin..end).step_by(step as usize)),
            None => offsets.extend([begin]),
        }
    }
    offsets
}

/// The function's instructions that are in a call stack.
fn call_sites(symbolized: &Symbolized, function: &Function) -> Vec<u64> {
    let frames = symbolized.profile().stacks.frames.iter();
    let spots = frames
        .filter_map(|frame| frame.instruction())
        .filter(|&spot| function.holds(spot));
    let bytes: BTreeSet<u64> = spots.map(|spot| spot.offset.0).collect();
    let Some(&last) = bytes.last() else {
        return Vec::new();
    };

    // A frame tells the last byte of its call, and only decoding tells where that call begins.
    let Some(code) = symbolized.image(function.module).decode(function.begin) else {
        return bytes.into_iter().collect();
    };
    let code = code.take_while(|(at, _)| *at <= last);
    let sites = code.filter(|(at, instruction)| {
        bytes
            .range(*at..at.saturating_add(instruction.size))
            .next()
            .is_some()
    });
    sites.map(|(at, _)| at).collect()
}

fn line(symbolized: &Symbolized, module: ModuleId, at: u64) -> Line {
    let image = symbolized.image(module);
    let flow = symbolized.flow(module);
    let offset = FileOffset(at);
    let block = flow.block_at(at);
    let edges = edges_of_branch(symbolized, module, Some(at));
    let address = image.address_of(offset);
    let instruction = image.instruction_at(at);

    let kind = instruction.map_or(flow.kind_at(at), |instruction| instruction.kind);
    let hottest = edges.iter().max_by_key(|edge| edge.weight.count);
    let text = match (
        address.and_then(|address| image.disassemble(address)),
        hottest,
    ) {
        (Some(text), Some(edge))
            if !matches!(kind, Some(BranchKind::Return | BranchKind::System) | None) =>
        {
            let own = image
                .function_at(at)
                .map(|function| function.begin..function.end);
            let stays = edge.to_module == module && own.is_none_or(|own| own.contains(&edge.to.0));
            if stays {
                text
            } else {
                format!("{text} <{}>", symbolized.label(edge.target()))
            }
        }
        (Some(text), _) => text,
        (None, Some(edge)) => {
            format!("{} to {}", kind.map_or("branch", BranchKind::name), edge.to)
        }
        (None, None) => String::new(),
    };

    let sampled = symbolized.sampled_within(module, at, at.saturating_add(1));
    let odds = block.map(|block| {
        if block.branch == Some(at) {
            block.odds()
        } else {
            0.0
        }
    });

    Line {
        offset,
        address,
        text,
        block: block.map(|block| FileOffset(block.begin)),
        count: (!symbolized.profile().ranges.is_empty())
            .then(|| block.map_or(0, |block| block.count)),
        samples: (!symbolized.addresses().is_empty()).then_some(sampled.samples),
        taken: odds.filter(|_| kind == Some(BranchKind::Conditional)),
        mispredicted: edges
            .iter()
            .map(|edge| edge.weight)
            .sum::<Weight>()
            .mispredict_rate(),
        frames: image.frames_at(offset),
    }
}
