//! Folded stacks: `root;…;leaf WEIGHT`.

use std::io::{self, Write};

use foldhash::HashMap;

use super::StackExport;
use crate::report::Symbolized;
use crate::report::stacks::StackFunction;
use crate::text::printable;

pub(super) fn write(
    symbolized: &Symbolized,
    export: StackExport,
    out: &mut dyn Write,
) -> io::Result<()> {
    let named = symbolized.named_stacks();

    // Two modules may each have a function of one name, and a line must hold all the weight of its
    // names. Numbering the names in their order also sorts the lines.
    let mut names: Vec<String> = named.functions.iter().map(folded_name).collect();
    let unsorted = names.clone();
    names.sort_unstable();
    names.dedup();
    let numbers: Vec<u32> = unsorted
        .iter()
        .map(|name| names.partition_point(|it| it < name) as u32)
        .collect();

    let mut lines = HashMap::<Vec<u32>, u64>::default();
    for (leaf, sum) in named
        .forest
        .sampled()
        .filter(|&(leaf, _)| named.is_sampled_in(leaf, export.module))
    {
        let mut nodes: Vec<usize> = named.forest.ancestors(leaf).collect();
        if let Some(focus) = export.focus {
            let Some(outermost) = nodes
                .iter()
                .rposition(|&node| named.function(node).key == focus)
            else {
                continue;
            };
            if export.inverted {
                nodes.drain(..outermost);
            } else {
                nodes.truncate(outermost + 1);
            }
        }
        if !export.inverted {
            nodes.reverse();
        }

        let line = nodes
            .into_iter()
            .map(|node| numbers[named.function_id(node).index()])
            .collect();
        let weight = lines.entry(line).or_default();
        *weight = weight.saturating_add(sum.period);
    }

    let mut lines = Vec::from_iter(lines);
    lines.sort_unstable();
    for (line, weight) in lines {
        let line: Vec<&str> = line
            .iter()
            .map(|&name| names[name as usize].as_str())
            .collect();
        writeln!(out, "{} {weight}", line.join(";"))?;
    }
    Ok(())
}

/// A name that can't be taken for two frames or two lines. `_[i]` is how FlameGraph marks inlining.
fn folded_name(function: &StackFunction) -> String {
    let name = printable(&function.name).replace(';', ":");
    if function.is_inlined {
        name + "_[i]"
    } else {
        name
    }
}
