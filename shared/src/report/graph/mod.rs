//! A function's control-flow graph, with its cold blocks folded away.

mod dot;
mod svg;

use std::collections::BTreeMap;

use super::Symbolized;
use super::code::{Block, Function, Groups, Link, Way, blocks_of, edges_of_branch, links_of};
use crate::address::{FileOffset, Spot};
use crate::perfdata::BranchKind;
use crate::profile::mispredict_step;
use crate::text::{counted, number, percent, printable, thousands};

/// The share of the hottest block's count below which a block is cold, unless the user chooses another.
pub const DEFAULT_COLD: f64 = 0.01;
/// More than these can't be read, so the coldest are folded or left out whatever the user chose.
const MOST_BLOCKS: usize = 600;
const MOST_ARROWS: usize = 1500;
const LONGEST_LINE: usize = 40;

/// Ready to be drawn.
pub struct Graph {
    title: String,
    nodes: Vec<Node>,
    arrows: Vec<Arrow>,
    /// How many blocks were folded.
    folded: usize,
    /// How many of the coldest arrows were left out.
    arrows_left_out: usize,
}

impl Graph {
    /// Whether the hardware told how any of its branches was predicted.
    pub fn has_predictions(&self) -> bool {
        self.arrows
            .iter()
            .any(|arrow| arrow.link.mispredict_rate.is_some())
    }

    /// What the picture does not show, in a sentence.
    pub fn omissions(&self) -> Option<String> {
        let folded =
            (self.folded > 0).then(|| format!("{} folded", counted(self.folded, "cold block")));
        let left_out = (self.arrows_left_out > 0)
            .then(|| format!("{} left out", counted(self.arrows_left_out, "cold edge")));
        [folded, left_out]
            .into_iter()
            .flatten()
            .reduce(|first, second| format!("{first}, {second}"))
    }
}

struct Node {
    /// Where its first block begins.
    offset: FileOffset,
    /// The first is its heading.
    lines: Vec<String>,
    /// From 0 to 1. `None` for a fold.
    heat: Option<f64>,
}

struct Arrow {
    link: Link,
    /// Unless it is the only way on.
    odds: Option<String>,
    /// From 0 to 1.
    weight: f64,
}

/// The graph of the function at `spot`. Blocks that ran less than `cold` times as often as the hottest are folded.
/// `None` if there are no ranges there.
pub(crate) fn graph(symbolized: &Symbolized, spot: Spot, cold: f64) -> Option<Graph> {
    let function = symbolized.function_at(spot)?;
    let (blocks, links) = (
        blocks_of(symbolized, function),
        links_of(symbolized, function),
    );
    let hottest = blocks.iter().map(|block| block.count).max()? as f64;
    let mut by_heat: Vec<usize> = (0..blocks.len()).collect();
    by_heat.sort_by_key(|&block| std::cmp::Reverse(blocks[block].count));
    let mut is_hot = vec![false; blocks.len()];
    by_heat
        .iter()
        .take(MOST_BLOCKS)
        .for_each(|&block| is_hot[block] = blocks[block].count as f64 >= cold * hottest);

    let group_of = groups(&is_hot, &links);
    let mut members = vec![Vec::new(); group_of.iter().max()? + 1];
    group_of
        .iter()
        .enumerate()
        .for_each(|(block, &group)| members[group].push(block));
    let node = |members: &Vec<usize>| {
        let (first, most) = (
            &blocks[members[0]],
            members.iter().map(|&block| blocks[block].count).max(),
        );
        let (lines, heat) = match is_hot[members[0]] {
            true => (
                block_lines(symbolized, function, first),
                Some((first.count as f64 / hottest).sqrt()),
            ),
            false => (
                vec![
                    counted(members.len(), "cold block"),
                    format!("up to {}×", thousands(most.unwrap_or(0))),
                ],
                None,
            ),
        };
        Node {
            offset: FileOffset(first.begin),
            lines,
            heat,
        }
    };

    let mut arrows = BTreeMap::<_, Arrow>::new();
    for link in &links {
        let (from, to, share) = (
            group_of[link.from],
            group_of[link.to],
            link.runs / blocks[link.from].count as f64,
        );
        if from != to || is_hot[link.from] {
            let odds = (is_hot[link.from] && share < 1.0).then(String::new);
            let empty = Arrow {
                link: Link {
                    from,
                    to,
                    runs: 0.0,
                    ..*link
                },
                odds,
                weight: 0.0,
            };
            let arrow = arrows
                .entry((from, to, link.way == Way::Taken))
                .or_insert(empty);
            arrow.link.runs += link.runs;
            arrow.weight = (arrow.link.runs / hottest).sqrt().min(1.0);
            arrow
                .odds
                .iter_mut()
                .for_each(|odds| *odds = percent(arrow.link.runs / blocks[link.from].count as f64));
        }
    }
    // The heaviest first, so that the hot path is the one that runs downward.
    let mut arrows: Vec<_> = arrows.into_values().collect();
    arrows.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let arrows_left_out = arrows.drain(MOST_ARROWS.min(arrows.len())..).count();
    let (title, folded) = (
        printable(&function.name).into(),
        is_hot.iter().filter(|hot| !**hot).count(),
    );
    Some(Graph {
        title,
        nodes: members.iter().map(node).collect(),
        arrows,
        folded,
        arrows_left_out,
    })
}

fn block_lines(symbolized: &Symbolized, function: &Function, block: &Block) -> Vec<String> {
    let (module, flow) = (function.module, symbolized.flow(function.module));
    let spot = Spot {
        module,
        offset: FileOffset(block.begin),
    };
    let address = symbolized
        .image(module)
        .address_of(spot.offset)
        .map_or(block.begin, |address| address.0);
    let about = if flow.is_exact { "" } else { "~" };
    let mut lines = vec![
        [Some(format!("{address:#x}")), symbolized.short_line(spot)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" "),
        format!(
            "{}×, {about}{} instr",
            thousands(block.count),
            block.instructions
        ),
    ];
    let timing = block.mean_cycles().zip(block.ipc());
    lines.extend(
        timing
            .map(|(cycles, ipc)| format!("{} cycles, IPC {about}{}", number(cycles), number(ipc))),
    );
    let kind = block.branch.and_then(|branch| flow.kind_at(branch));
    let is_call = matches!(kind, Some(BranchKind::Call | BranchKind::IndirectCall));
    let edges = edges_of_branch(symbolized, module, block.branch).iter();
    let leaving: Vec<_> = edges
        .filter(|edge| is_call || !function.holds(edge.target()))
        .collect();
    let hottest = leaving
        .iter()
        .max_by_key(|edge| edge.weight.count)
        .and_then(|edge| symbolized.function_at(edge.target()));
    lines.extend(match kind {
        Some(BranchKind::Return) => Some("return".into()),
        Some(BranchKind::System) => None,
        _ => hottest.map(|target| {
            let others = if leaving.len() > 1 {
                format!("(1 of {}) ", leaving.len())
            } else {
                String::new()
            };
            format!(
                "{} {others}{}",
                if is_call { "call" } else { "jump to" },
                target.name
            )
        }),
    });
    lines
        .iter()
        .map(|line| shortened(&printable(line)))
        .collect()
}

fn shortened(line: &str) -> String {
    line.char_indices()
        .nth(LONGEST_LINE)
        .map_or(line.into(), |(end, _)| format!("{}…", &line[..end]))
}

/// The node of each block. A hot block is one alone; cold ones that are linked, or neighbours in the code, share one.
fn groups(is_hot: &[bool], links: &[Link]) -> Vec<usize> {
    let mut sets = Groups::new(is_hot.len());
    let pairs = links
        .iter()
        .map(|link| (link.from, link.to))
        .chain((1..is_hot.len()).map(|block| (block - 1, block)));
    for (a, b) in pairs.filter(|&(a, b)| !is_hot[a] && !is_hot[b]) {
        let (a, b) = (sets.leader(a), sets.leader(b));
        sets.join(a.max(b), a.min(b));
    }
    let (mut groups, mut count) = (Vec::new(), 0);
    for block in 0..is_hot.len() {
        let first = sets.leader(block);
        groups.push(if first == block { count } else { groups[first] });
        count += usize::from(first == block);
    }
    groups
}

/// The colours of a saved picture. In the page, the style sheet has those of the theme.
mod colours {
    pub const MISPREDICTS: [&str; 4] = ["#0072b2", "#9a8fb8", "#e69f00", "#b3260a"];
    pub const PLAIN: &str = "#6b7280";
    pub const HEAT: &str = "#e69f00";
}

impl Arrow {
    fn colour(&self) -> &'static str {
        let step = self.link.mispredict_rate.map_or(0, mispredict_step);
        if self.link.way == Way::Taken {
            colours::MISPREDICTS[step]
        } else {
            colours::PLAIN
        }
    }

    fn width(&self) -> f64 {
        1.0 + 5.0 * self.weight
    }

    fn description(&self) -> String {
        let way = ["taken", "falls through", "after the call"][self.link.way as usize];
        let missed = self
            .link
            .mispredict_rate
            .map(|rate| format!(", {} mispredicted", percent(rate)));
        format!(
            "{way}: {}×{}",
            thousands(self.link.runs.round() as u64),
            missed.unwrap_or_default()
        )
    }
}
