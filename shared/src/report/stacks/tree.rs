//! The call tree, from the roots or from the leaves. A flame graph draws it.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::forest::{Forest, ROOT};
use super::{FunctionId, FunctionKey, NamedStacks, StackFunction};
use crate::address::ModuleId;
use crate::profile::SampleSum;
use crate::report::Symbolized;

/// Which tree to build, and how much of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TreeOptions {
    /// Start at the sampled functions and go on to their callers.
    pub inverted: bool,
    /// Start at this function, wherever it was called from.
    pub focus: Option<FunctionKey>,
    /// Only the samples that were taken in this module.
    pub module: Option<ModuleId>,
    /// Only this path from the start, and all below it.
    pub zoom: Vec<FunctionKey>,
    /// Leave out what has less than this share of the zoomed path's weight.
    pub min_share: f64,
    /// If there would be more rows, `min_share` is raised.
    pub max_rows: usize,
    /// Put the heaviest child first. By default they go by name, so that two graphs look alike.
    pub by_weight: bool,
    /// Mark the functions that have this in their names, in any letter case.
    pub search: String,
}

impl Default for TreeOptions {
    fn default() -> Self {
        TreeOptions {
            inverted: false,
            focus: None,
            module: None,
            zoom: Vec::new(),
            min_share: 0.0,
            max_rows: 1_000_000,
            by_weight: false,
            search: String::new(),
        }
    }
}

/// A function at one place in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TreeRow {
    /// 0 for the first level.
    pub depth: u32,
    /// An index into the tree's functions.
    pub function: u32,
    /// The weight that a flame graph has to the left of it.
    pub start: u64,
    pub total: SampleSum,
    /// The part of that which was sampled in the function itself. In an inverted tree only the
    /// first level has any.
    pub own: SampleSum,
    /// Whether the search matches the function.
    pub is_match: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallTree {
    /// Each is followed by its descendants.
    pub rows: Vec<TreeRow>,
    pub functions: Vec<StackFunction>,
    /// All samples of the event, which shares are of.
    pub whole: SampleSum,
    /// Those in the tree, before any zoom.
    pub total: SampleSum,
    /// How many of the first rows are the zoomed path. It is shorter than was asked if the path
    /// ends.
    pub zoomed: usize,
    /// The samples whose stacks have a function that the search matches, drawn or not.
    pub matched: Option<SampleSum>,
    /// The share of the zoomed path's weight below which rows were left out, if any were.
    pub omitted_below: Option<f64>,
}

impl CallTree {
    /// What was left out, in a sentence.
    pub fn omission(&self) -> Option<String> {
        let percent = crate::text::precise(self.omitted_below? * 100.0);
        Some(format!(
            "Calls with under {percent}% of the weight are left out."
        ))
    }
}

/// Some samples, and the node at which the tree has arrived in their stacks.
type StackPosition = (usize, SampleSum);

/// A row that is yet to be written, with the cursors that it stands for.
struct Branch {
    function: FunctionId,
    total: SampleSum,
    cursors: Vec<StackPosition>,
    depth: u32,
    start: u64,
}

pub fn call_tree(symbolized: &Symbolized, options: &TreeOptions) -> CallTree {
    let named = symbolized.named_stacks();
    let restricted = options.module.map(|_| {
        named
            .forest
            .restricted(|node| named.is_sampled_in(node, options.module))
    });
    let walker = Walker {
        named,
        forest: restricted.as_ref().unwrap_or(&named.forest),
        options,
    };

    let search = options.search.trim().to_lowercase();
    let is_match = |function: &StackFunction| {
        !search.is_empty() && function.name.to_lowercase().contains(&search)
    };
    let matches: Vec<bool> = named.functions.iter().map(is_match).collect();

    let mut min_share = options.min_share;
    let mut tree = loop {
        match walker.rows(min_share) {
            Some(tree) => break tree,
            None => min_share = (min_share * 2.0).max(1.0 / options.max_rows as f64),
        }
    };

    tree.whole = symbolized.whole();
    if !search.is_empty() {
        let outermost = walker
            .forest
            .outermost(|node| matches[named.function_id(node).index()]);
        tree.matched = Some(
            outermost
                .into_iter()
                .map(|node| walker.forest.totals[node])
                .sum(),
        );
    }

    // A tree gets only the functions that it shows, which may be few of all.
    let mut numbers = HashMap::default();
    for row in &mut tree.rows {
        row.is_match = matches[row.function as usize];
        row.function = *numbers.entry(row.function).or_insert_with_key(|&function| {
            tree.functions
                .push(named.functions[function as usize].clone());
            tree.functions.len() as u32 - 1
        });
    }
    tree
}

struct Walker<'a> {
    named: &'a NamedStacks,
    forest: &'a Forest,
    options: &'a TreeOptions,
}

impl Walker<'_> {
    /// The tree, whose rows still name their functions by id. `None` if it has too many.
    fn rows(&self, min_share: f64) -> Option<CallTree> {
        let mut level = self.branches(self.first_cursors(), 0, 0);
        let mut tree = CallTree {
            total: level.iter().map(|branch| branch.total).sum(),
            ..CallTree::default()
        };

        let mut zoomed = tree.total;
        for &key in &self.options.zoom {
            let is_next =
                |branch: &Branch| self.named.functions[branch.function.index()].key == key;
            let Some(next) = level.iter().position(is_next) else {
                break;
            };
            let branch = level.swap_remove(next);
            zoomed = branch.total;
            level = self.descend(branch, &mut tree.rows);
        }
        tree.zoomed = tree.rows.len();

        let min_period = min_share * zoomed.period as f64;
        let mut pending = level;
        pending.reverse();
        while let Some(branch) = pending.pop() {
            // Where no sample has any weight, raising the limit must still thin the tree.
            if (branch.total.period as f64) < min_period
                || (min_share > 0.0 && branch.total.period == 0)
            {
                tree.omitted_below = Some(min_share);
            } else if tree.rows.len() - tree.zoomed >= self.options.max_rows.max(1) {
                return None;
            } else {
                pending.extend(self.descend(branch, &mut tree.rows).into_iter().rev());
            }
        }
        Some(tree)
    }

    fn first_cursors(&self) -> Vec<StackPosition> {
        let with_total = |node: usize| (node, self.forest.totals[node]);
        match self.options.focus {
            Some(key) => {
                let outermost = self
                    .forest
                    .outermost(|node| self.named.function(node).key == key);
                outermost.into_iter().map(with_total).collect()
            }
            None if self.options.inverted => self.forest.sampled().collect(),
            None => self.forest.children(ROOT).map(with_total).collect(),
        }
    }

    /// Writes a branch's row, and gives its children.
    fn descend(&self, branch: Branch, rows: &mut Vec<TreeRow>) -> Vec<Branch> {
        let Branch {
            function,
            total,
            cursors,
            depth,
            start,
        } = branch;
        let has_own = !self.options.inverted || depth == 0;
        let own = cursors
            .iter()
            .filter(|_| has_own)
            .map(|&(node, _)| self.forest.own[node])
            .sum();
        rows.push(TreeRow {
            depth,
            function: function.0,
            start,
            total,
            own,
            is_match: false,
        });

        let mut next = Vec::new();
        for (node, sum) in cursors {
            if !self.options.inverted {
                next.extend(
                    self.forest
                        .children(node)
                        .map(|child| (child, self.forest.totals[child])),
                );
            } else if self.forest.parent(node) != ROOT {
                next.push((self.forest.parent(node), sum));
            }
        }
        self.branches(next, depth + 1, start)
    }

    /// Groups cursors by their functions, and lays the groups side by side from `start`.
    fn branches(&self, mut cursors: Vec<StackPosition>, depth: u32, mut start: u64) -> Vec<Branch> {
        let function_of = |&(node, _): &StackPosition| self.named.function_id(node);
        cursors.sort_unstable_by_key(function_of);
        let groups = cursors
            .chunk_by(|a, b| function_of(a) == function_of(b))
            .map(|group| Branch {
                function: function_of(&group[0]),
                total: group.iter().map(|&(_, sum)| sum).sum(),
                cursors: group.to_vec(),
                depth,
                start: 0,
            });

        let mut branches: Vec<Branch> = groups.collect();
        branches.sort_by_key(|branch| &self.named.functions[branch.function.index()].name);
        if self.options.by_weight {
            branches.sort_by_key(|branch| Reverse(branch.total.period));
        }
        for branch in &mut branches {
            branch.start = start;
            start = start.saturating_add(branch.total.period);
        }
        branches
    }
}
