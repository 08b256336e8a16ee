//! Weight by source line, which needs the stacks' addresses and not only their functions.

use foldhash::HashMap;

use super::StackScope;
use super::forest::Forest;
use crate::address::Spot;
use crate::profile::{SampleSum, StackFrame};
use crate::report::Style::{Count, Id, Key, Share, Text};
use crate::report::{Symbolized, Table};

/// The profile's own tree of addresses, with the samples of the event that is shown.
fn address_forest(symbolized: &Symbolized) -> Forest {
    let stacks = &symbolized.profile().stacks;
    let mut parents: Vec<u32> = stacks.nodes.iter().map(|node| node.parent.0).collect();
    parents.resize(parents.len().max(1), 0);

    let mut own = vec![SampleSum::default(); parents.len()];
    for sum in stacks
        .sums
        .iter()
        .filter(|sum| symbolized.event().events.contains(&sum.event))
    {
        own[sum.stack.0 as usize] += sum.sum;
    }
    Forest::new(parents, own)
}

/// For each of so many `keys`, the samples whose stacks have a frame with that key.
pub(crate) fn totals_by_frame(
    symbolized: &Symbolized,
    keys: usize,
    keys_of: impl Fn(StackFrame) -> Vec<usize>,
) -> Vec<SampleSum> {
    let frames = &symbolized.profile().stacks.frames;
    let frame_keys: Vec<Vec<usize>> = frames.iter().copied().map(keys_of).collect();
    totals(symbolized, &address_forest(symbolized), keys, &frame_keys)
}

fn totals(
    symbolized: &Symbolized,
    forest: &Forest,
    keys: usize,
    frame_keys: &[Vec<usize>],
) -> Vec<SampleSum> {
    let nodes = &symbolized.profile().stacks.nodes;
    forest.totals_by(keys, |node| {
        frame_keys[nodes[node].frame.0 as usize].iter().copied()
    })
}

struct Line {
    file: String,
    number: u32,
    function: Option<String>,
    /// Its hottest instruction, or if it was never sampled any of them.
    spot: Spot,
    /// The weight of the heaviest stack that ends at `spot`.
    heaviest: u64,
    own: SampleSum,
    total: SampleSum,
}

/// The lines that the frames came from, and for each frame the indexes of its own, the innermost
/// first.
fn lines_of_frames(symbolized: &Symbolized, scope: StackScope) -> (Vec<Line>, Vec<Vec<usize>>) {
    let mut lines = Vec::new();
    let mut indexes = HashMap::default();
    let mut lines_at = |spot: Spot| {
        let mut own = Vec::new();
        for frame in symbolized.image(spot.module).frames_at(spot.offset) {
            // Code that the compiler made up has line 0, and counts for the call that it was
            // inlined at.
            let (Some(file), Some(number)) = (frame.file, frame.line) else {
                continue;
            };
            own.push(
                *indexes
                    .entry((file, number))
                    .or_insert_with_key(|(file, _)| {
                        let none = SampleSum::default();
                        let function = frame.function;
                        lines.push(Line {
                            file: file.clone(),
                            number,
                            function,
                            spot,
                            heaviest: 0,
                            own: none,
                            total: none,
                        });
                        lines.len() - 1
                    }),
            );
        }
        own
    };

    let frames = symbolized.profile().stacks.frames.iter();
    let spots = frames.map(|frame| {
        frame
            .instruction()
            .filter(|spot| scope.holds(Some(spot.module)))
    });
    let frame_lines = spots
        .map(|spot| spot.map(&mut lines_at).unwrap_or_default())
        .collect();
    (lines, frame_lines)
}

pub(super) fn lines_table(symbolized: &Symbolized, scope: StackScope) -> Table {
    let stacks = &symbolized.profile().stacks;
    let forest = address_forest(symbolized);
    let (mut lines, frame_lines) = lines_of_frames(symbolized, scope);

    for (node, sum) in forest
        .sampled()
        .filter(|&(node, _)| node != super::forest::ROOT)
    {
        let frame = stacks.nodes[node].frame;
        let Some(&innermost) = frame_lines[frame.0 as usize].first() else {
            continue;
        };
        let line = &mut lines[innermost];
        line.own += sum;
        if let Some(spot) = stacks
            .frame(frame)
            .instruction()
            .filter(|_| sum.period > line.heaviest)
        {
            line.spot = spot;
            line.heaviest = sum.period;
        }
    }
    for (line, total) in totals(symbolized, &forest, lines.len(), &frame_lines)
        .into_iter()
        .enumerate()
    {
        lines[line].total = total;
    }

    let whole = symbolized.whole();
    Table::ranked(
        [
            ("Self", Share),
            ("Total", scope.total_style(symbolized)),
            ("Samples", Count),
            ("Period", Key),
            ("Line", Id),
            ("File", Text),
            ("Function", Text),
        ],
        (
            lines.iter().filter(|line| line.total.samples > 0),
            scope.limit,
        ),
        |line| scope.rank(line.own, line.total),
        |line| {
            let cells = [
                line.own.share_of(whole).into(),
                line.total.share_of(whole).into(),
                line.own.samples.into(),
                line.own.period.into(),
                u64::from(line.number).into(),
                line.file.as_str().into(),
                line.function.clone().into(),
            ];
            (Some(line.spot), cells)
        },
    )
}
