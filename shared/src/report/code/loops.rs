//! The loops of a function.

use super::{Block, Function, Groups, Link, blocks_of, links_of};
use crate::render::layout::walk;
use crate::report::Symbolized;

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

/// A block, or for a header its whole loop.
#[derive(Default)]
struct Region {
    blocks: u64,
    instructions: u64,
    /// The runs of the links that leave it.
    exits: f64,
    /// The links that come from outside it.
    entries: Vec<Link>,
}

/// Inner loops are found first, and each then stands in the outer ones as one region, so no block is visited twice.
pub(crate) fn loops_of(symbolized: &Symbolized, function: &Function) -> Vec<Loop> {
    let (blocks, links) = (
        blocks_of(symbolized, function),
        links_of(symbolized, function),
    );
    let walk = walk(blocks.len(), links.iter().map(|link| (link.from, link.to)));
    let alone = |block: &Block| Region {
        blocks: 1,
        instructions: block.executed(),
        ..Region::default()
    };
    let mut regions: Vec<Region> = blocks.iter().map(alone).collect();
    for link in links {
        regions[link.from].exits += link.runs;
        regions[link.to].entries.push(link);
    }
    let (mut groups, mut loops) = (Groups::new(blocks.len()), Vec::new());
    for &header in &walk.order {
        let is_inside = |link: &mut Link| walk.descends(link.from, header);
        let mut body = std::mem::take(&mut regions[header]);
        let mut inner_links: Vec<Link> = body.entries.extract_if(.., is_inside).collect();
        let is_loop = !inner_links.is_empty();
        while let Some(link) = inner_links.pop() {
            body.exits -= link.runs;
            let source = groups.leader(link.from);
            if source != header {
                groups.join(source, header);
                let mut part = std::mem::take(&mut regions[source]);
                inner_links.extend(part.entries.extract_if(.., is_inside));
                body.entries.append(&mut part.entries);
                body.blocks += part.blocks;
                body.instructions += part.instructions;
                body.exits += part.exits;
            }
        }
        if is_loop {
            let Region {
                instructions,
                exits,
                ..
            } = body;
            let mean_trips =
                (exits >= LEAST_EXITS).then(|| (blocks[header].count as f64 / exits).max(1.0));
            loops.push(Loop {
                header: blocks[header],
                blocks: body.blocks,
                instructions,
                mean_trips,
            });
        }
        regions[header] = body;
    }
    loops.sort_unstable_by_key(|found| found.header.begin);
    loops
}
