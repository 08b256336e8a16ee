//! The loops of a function.

use super::{Block, Function, Groups, Link, blocks_of, links_of};
use crate::render::layout::{Walk, walk};
use crate::report::Symbolized;

/// A trip count that is averaged over fewer loop exits than this could be off by any factor.
const MIN_EXITS: f64 = 5.0;

/// A header block and the blocks that lead back to it. An outer loop includes its inner loops.
pub struct Loop {
    pub header: Block,
    pub blocks: u64,
    pub instructions: u64,
    /// The executions of the header per exit from the loop. `None` if too few exits were sampled.
    pub mean_trips: Option<f64>,
}

/// A single block, or a whole loop that has been collapsed into its header.
#[derive(Default)]
struct Region {
    blocks: u64,
    instructions: u64,
    /// How often control left the region.
    exits: f64,
    /// The links that enter the region from outside.
    entries: Vec<Link>,
}

/// The loops of `function`, sorted by the offset of their headers.
///
/// Inner loops are found first and collapsed into one region each, so no block is visited twice.
pub(crate) fn loops_of(symbolized: &Symbolized, function: &Function) -> Vec<Loop> {
    let blocks = blocks_of(symbolized, function);
    let links = links_of(symbolized, function);
    let walk = walk(blocks.len(), links.iter().map(|link| (link.from, link.to)));
    let mut regions = block_regions(blocks, links);
    let mut groups = Groups::new(blocks.len());

    let mut loops = Vec::new();
    for &header in &walk.order {
        if !collapse_loop(header, &walk, &mut regions, &mut groups) {
            continue;
        }

        let body = &regions[header];
        let trips = blocks[header].count as f64 / body.exits;
        loops.push(Loop {
            header: blocks[header],
            blocks: body.blocks,
            instructions: body.instructions,
            mean_trips: (body.exits >= MIN_EXITS).then_some(trips.max(1.0)),
        });
    }

    loops.sort_unstable_by_key(|found| found.header.begin);
    loops
}

/// One region for each block.
fn block_regions(blocks: &[Block], links: Vec<Link>) -> Vec<Region> {
    let region = |block: &Block| Region {
        blocks: 1,
        instructions: block.executed(),
        ..Region::default()
    };
    let mut regions: Vec<Region> = blocks.iter().map(region).collect();

    for link in links {
        regions[link.from].exits += link.runs;
        regions[link.to].entries.push(link);
    }
    regions
}

/// Merges the body of the loop at `header` into the header's region, by following links backward
/// from the back edges. Returns false if no back edge leads to `header`.
fn collapse_loop(header: usize, walk: &Walk, regions: &mut [Region], groups: &mut Groups) -> bool {
    let is_inside = |link: &mut Link| walk.descends(link.from, header);
    let mut body = std::mem::take(&mut regions[header]);
    let mut inner_links: Vec<Link> = body.entries.extract_if(.., is_inside).collect();
    let is_loop = !inner_links.is_empty();

    while let Some(link) = inner_links.pop() {
        // The link was counted as an exit of its source, but it stays within the loop.
        body.exits -= link.runs;
        let source = groups.leader(link.from);
        if source == header {
            continue;
        }

        groups.join(source, header);
        let mut part = std::mem::take(&mut regions[source]);
        inner_links.extend(part.entries.extract_if(.., is_inside));
        body.entries.append(&mut part.entries);
        body.blocks += part.blocks;
        body.instructions += part.instructions;
        body.exits += part.exits;
    }

    regions[header] = body;
    is_loop
}
