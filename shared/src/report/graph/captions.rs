//! The text in a graph's nodes.

use crate::address::{FileOffset, ModuleId, Spot};
use crate::perfdata::BranchKind;
use crate::report::Symbolized;
use crate::report::code::{Block, Function, edges_of_branch};
use crate::text::{counted, number, printable, thousands};

/// Longer lines are cut, so that one long name does not widen the whole graph.
const MAX_LINE_CHARS: usize = 40;

/// The lines of a hot block: where it is, how often it ran, its timing and how it ends.
pub(super) fn block_caption(
    symbolized: &Symbolized,
    function: &Function,
    block: &Block,
) -> Vec<String> {
    let about = if symbolized.flow(function.module).is_exact {
        ""
    } else {
        "~"
    };

    let mut lines = vec![
        heading(symbolized, function.module, block),
        format!(
            "{}×, {about}{} instr",
            thousands(block.count),
            block.instructions
        ),
    ];
    if let Some((cycles, ipc)) = block.mean_cycles().zip(block.ipc()) {
        lines.push(format!(
            "{} cycles, IPC {about}{}",
            number(cycles),
            number(ipc)
        ));
    }
    if let Some(exit) = function_exit(symbolized, function, block) {
        lines.push(exit);
    }

    lines
        .iter()
        .map(|line| shortened(&printable(line)))
        .collect()
}

/// The lines of a node that stands for the cold blocks with the indexes `members`.
pub(super) fn fold_caption(blocks: &[Block], members: &[usize]) -> Vec<String> {
    let max_count = members.iter().map(|&block| blocks[block].count).max();
    vec![
        counted(members.len(), "cold block"),
        format!("up to {}×", thousands(max_count.unwrap_or(0))),
    ]
}

/// The block's address and source line. Without the binary, its file offset.
fn heading(symbolized: &Symbolized, module: ModuleId, block: &Block) -> String {
    let offset = FileOffset(block.begin);
    let address = symbolized
        .image(module)
        .address_of(offset)
        .map_or(block.begin, |address| address.0);

    match symbolized.short_line(Spot { module, offset }) {
        Some(line) => format!("{address:#x} {line}"),
        None => format!("{address:#x}"),
    }
}

/// Describes the block's branch if it is a return, a call or a jump to another function.
fn function_exit(symbolized: &Symbolized, function: &Function, block: &Block) -> Option<String> {
    let flow = symbolized.flow(function.module);
    let is_call = match block.branch.and_then(|branch| flow.kind_at(branch)) {
        Some(BranchKind::Return) => return Some("return".into()),
        Some(BranchKind::System) => return None,
        Some(BranchKind::Call | BranchKind::IndirectCall) => true,
        _ => false,
    };

    let leaving: Vec<_> = edges_of_branch(symbolized, function.module, block.branch)
        .iter()
        .filter(|edge| is_call || !function.holds(edge.target()))
        .collect();
    let hottest = leaving.iter().max_by_key(|edge| edge.weight.count)?;
    let target = &symbolized.function_at(hottest.target())?.name;

    let verb = if is_call { "call" } else { "jump to" };
    Some(match leaving.len() {
        1 => format!("{verb} {target}"),
        count => format!("{verb} (1 of {count}) {target}"),
    })
}

fn shortened(line: &str) -> String {
    match line.char_indices().nth(MAX_LINE_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.into(),
    }
}
