//! A function's control-flow graph, with its cold blocks folded away.

mod captions;
mod graphviz;
mod svg;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::captions::{block_caption, fold_caption};
use super::Symbolized;
use super::code::{Block, Groups, Link, Way, blocks_of, links_of};
use crate::address::{FileOffset, Spot};
use crate::profile::mispredict_step;
use crate::text::{counted, percent, printable, thousands};

/// By default, a block is cold if its count is below this share of the hottest block's.
pub const DEFAULT_COLD: f64 = 0.01;
/// A larger graph is unreadable, so further blocks are folded whatever threshold the user chose.
const MAX_HOT_BLOCKS: usize = 600;
/// For the same reason, the coldest arrows beyond this number are left out.
const MAX_ARROWS: usize = 1500;

/// A control-flow graph that is ready to be drawn.
pub struct Graph {
    title: String,
    nodes: Vec<GraphNode>,
    arrows: Vec<Arrow>,
    /// How many blocks were folded.
    folded: usize,
    /// How many of the coldest arrows were left out.
    arrows_left_out: usize,
}

impl Graph {
    /// Whether the hardware recorded the prediction of any of its branches.
    pub fn has_predictions(&self) -> bool {
        self.arrows
            .iter()
            .any(|arrow| arrow.link.mispredict_rate.is_some())
    }

    /// What the picture does not show, in a sentence.
    pub fn omissions(&self) -> Option<String> {
        let mut parts = Vec::new();
        if self.folded > 0 {
            parts.push(format!("{} folded", counted(self.folded, "cold block")));
        }
        if self.arrows_left_out > 0 {
            parts.push(format!(
                "{} left out",
                counted(self.arrows_left_out, "cold edge")
            ));
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

/// One hot block, or several cold blocks folded together.
struct GraphNode {
    /// Where its first block begins.
    offset: FileOffset,
    /// The text in the node. The first line is the heading.
    lines: Vec<String>,
    /// How hot the block is, from 0 to 1. `None` for folded blocks.
    heat: Option<f64>,
}

struct Arrow {
    /// Here `from` and `to` index nodes, not blocks.
    link: Link,
    /// The share of its block's executions that went this way. `None` if all did, or if the block
    /// is folded.
    odds: Option<String>,
    /// How hot the arrow is, from 0 to 1.
    weight: f64,
}

/// The graph of the function at `spot`, or `None` if there are no ranges there. Blocks that ran
/// less than `cold` times as often as the hottest are folded.
pub(crate) fn graph(symbolized: &Symbolized, spot: Spot, cold: f64) -> Option<Graph> {
    let function = symbolized.function_at(spot)?;
    let blocks = blocks_of(symbolized, function);
    let links = links_of(symbolized, function);
    let hottest = blocks.iter().map(|block| block.count).max()? as f64;

    let is_hot = hot_blocks(blocks, cold * hottest);
    let node_of = assign_nodes(&is_hot, &links);
    let mut members = vec![Vec::new(); node_of.iter().max()? + 1];
    for (block, &node) in node_of.iter().enumerate() {
        members[node].push(block);
    }

    let node = |members: &Vec<usize>| {
        let first = &blocks[members[0]];
        let offset = FileOffset(first.begin);
        if is_hot[members[0]] {
            GraphNode {
                offset,
                lines: block_caption(symbolized, function, first),
                heat: Some((first.count as f64 / hottest).sqrt()),
            }
        } else {
            GraphNode {
                offset,
                lines: fold_caption(blocks, members),
                heat: None,
            }
        }
    };

    // The heaviest arrows go first, so that the layout makes the hot path run downward.
    let mut arrows = merge_links(&links, blocks, &is_hot, &node_of, hottest);
    arrows.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let arrows_left_out = arrows.len().saturating_sub(MAX_ARROWS);
    arrows.truncate(MAX_ARROWS);

    Some(Graph {
        title: printable(&function.name).into(),
        nodes: members.iter().map(node).collect(),
        arrows,
        folded: is_hot.iter().filter(|&&hot| !hot).count(),
        arrows_left_out,
    })
}

/// For each block, whether it is drawn as a node of its own.
fn hot_blocks(blocks: &[Block], min_count: f64) -> Vec<bool> {
    let mut by_count: Vec<usize> = (0..blocks.len()).collect();
    by_count.sort_by_key(|&block| Reverse(blocks[block].count));

    let mut is_hot = vec![false; blocks.len()];
    for &block in by_count.iter().take(MAX_HOT_BLOCKS) {
        is_hot[block] = blocks[block].count as f64 >= min_count;
    }
    is_hot
}

/// The index of each block's node. Cold blocks share a node if they are linked or adjacent.
fn assign_nodes(is_hot: &[bool], links: &[Link]) -> Vec<usize> {
    let linked = links.iter().map(|link| (link.from, link.to));
    let adjacent = (1..is_hot.len()).map(|block| (block - 1, block));
    let mut groups = Groups::new(is_hot.len());
    for (a, b) in linked.chain(adjacent) {
        if !is_hot[a] && !is_hot[b] {
            let a = groups.leader(a);
            let b = groups.leader(b);
            groups.join(a.max(b), a.min(b));
        }
    }

    // A group's leader is its first block, so it has its node before the other members need it.
    let mut node_of = Vec::new();
    let mut node_count = 0;
    for block in 0..is_hot.len() {
        let leader = groups.leader(block);
        if leader == block {
            node_of.push(node_count);
            node_count += 1;
        } else {
            node_of.push(node_of[leader]);
        }
    }
    node_of
}

/// Sums the links between each pair of nodes into one arrow for taken branches and one for the
/// rest. Links within a fold are dropped.
fn merge_links(
    links: &[Link],
    blocks: &[Block],
    is_hot: &[bool],
    node_of: &[usize],
    hottest: f64,
) -> Vec<Arrow> {
    let mut arrows = BTreeMap::new();
    for link in links {
        let from = node_of[link.from];
        let to = node_of[link.to];
        if from == to && !is_hot[link.from] {
            continue;
        }

        let source_count = blocks[link.from].count as f64;
        let has_alternative = is_hot[link.from] && link.runs / source_count < 1.0;
        let key = (from, to, link.way == Way::Taken);
        let arrow = arrows.entry(key).or_insert_with(|| Arrow {
            link: Link {
                from,
                to,
                runs: 0.0,
                ..*link
            },
            odds: has_alternative.then(String::new),
            weight: 0.0,
        });

        arrow.link.runs += link.runs;
        arrow.weight = (arrow.link.runs / hottest).sqrt().min(1.0);
        if let Some(odds) = &mut arrow.odds {
            *odds = percent(arrow.link.runs / source_count);
        }
    }
    arrows.into_values().collect()
}

/// The colours of a saved picture. In the page, the style sheet overrides them for the theme.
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
        let way = match self.link.way {
            Way::Taken => "taken",
            Way::FallThrough => "falls through",
            Way::AfterCall => "after the call",
        };

        let mut text = format!("{way}: {}×", thousands(self.link.runs.round() as u64));
        if let Some(rate) = self.link.mispredict_rate {
            text += &format!(", {} mispredicted", percent(rate));
        }
        text
    }
}
