//! The loops of a function.

use std::collections::BTreeMap;

use super::{Block, Function};
use crate::branch::Explorer;
use crate::layout::walk;

/// A mean over fewer times than this could be off by any factor.
const LEAST_EXITS: f64 = 5.0;

/// Blocks that lead back to the one by which they are entered. An outer loop includes its inner ones.
pub struct Loop {
    pub header: Block,
    pub blocks: u64,
    pub instructions: u64,
    /// The runs of the header for each time that the loop was left. Unknown if the stacks seldom show that.
    pub mean_trips: Option<f64>,
}

impl Explorer {
    pub(in crate::branch) fn loops_of(&self, function: &Function) -> Vec<Loop> {
        let (blocks, links) = (self.blocks_of(function), self.links_of(function));
        let walk = walk(blocks.len(), links.iter().map(|link| (link.from, link.to)));
        let (mut before, mut latches) = (vec![Vec::new(); blocks.len()], BTreeMap::<usize, Vec<usize>>::new());
        for (link, &closes_cycle) in links.iter().zip(&walk.closes_cycle) {
            before[link.to].push(link.from);
            if closes_cycle {
                latches.entry(link.to).or_default().push(link.from);
            }
        }
        // For each block, the header of the last loop that it was found in.
        let mut member_of = vec![usize::MAX; blocks.len()];
        let find = |(header, mut unvisited): (usize, Vec<usize>)| {
            let mut body = vec![header];
            member_of[header] = header;
            while let Some(block) = unvisited.pop() {
                if walk.descends(block, header) && std::mem::replace(&mut member_of[block], header) != header {
                    body.push(block);
                    unvisited.extend(&before[block]);
                }
            }
            let leaving = |&block: &usize| {
                links[links.partition_point(|link| link.from < block)..]
                    .iter()
                    .take_while(move |link| link.from == block)
            };
            let exits: f64 =
                body.iter().flat_map(leaving).filter(|link| member_of[link.to] != header).map(|link| link.runs).sum();
            Loop {
                header: blocks[header],
                blocks: body.len() as u64,
                instructions: body.iter().map(|&block| blocks[block].executed()).sum(),
                mean_trips: (exits >= LEAST_EXITS).then(|| (blocks[header].count as f64 / exits).max(1.0)),
            }
        };
        latches.into_iter().map(find).collect()
    }
}
