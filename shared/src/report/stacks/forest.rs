//! A tree of stacks with their weights, and the sums that count each sample once.

use crate::profile::SampleSum;

/// The index of the root, which has no frame, and so also stands for no child or no sibling.
pub(crate) const ROOT: usize = 0;

#[derive(Clone)]
pub(crate) struct Forest {
    parents: Vec<u32>,
    first_children: Vec<u32>,
    next_siblings: Vec<u32>,
    /// The samples of each node's own stack.
    pub own: Vec<SampleSum>,
    /// With those of all that descend from it.
    pub totals: Vec<SampleSum>,
}

impl Forest {
    /// Each node must come after its parent. Nodes without samples below them are left out of all
    /// walks.
    pub fn new(parents: Vec<u32>, own: Vec<SampleSum>) -> Self {
        let mut first_children = vec![0; parents.len()];
        let mut next_siblings = vec![0; parents.len()];
        let mut totals = own.clone();
        for node in (1..parents.len()).rev() {
            let total = totals[node];
            if total.samples > 0 {
                let parent = parents[node] as usize;
                totals[parent] += total;
                next_siblings[node] = first_children[parent];
                first_children[parent] = node as u32;
            }
        }
        Forest {
            parents,
            first_children,
            next_siblings,
            own,
            totals,
        }
    }

    /// The same tree with only the samples of the nodes that `keeps` picks.
    pub fn restricted(&self, keeps: impl Fn(usize) -> bool) -> Forest {
        let own = self.own.iter().enumerate().map(|(node, &sum)| {
            if keeps(node) {
                sum
            } else {
                SampleSum::default()
            }
        });
        Forest::new(self.parents.clone(), own.collect())
    }

    pub fn parent(&self, node: usize) -> usize {
        self.parents[node] as usize
    }

    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        let some = |node: u32| (node as usize != ROOT).then_some(node as usize);
        std::iter::successors(some(self.first_children[node]), move |&child| {
            some(self.next_siblings[child])
        })
    }

    /// The node, its parent and so on, without the root.
    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| Some(self.parent(node)))
            .take_while(|&node| node != ROOT)
    }

    /// The nodes that have samples of their own, with those.
    pub fn sampled(&self) -> impl Iterator<Item = (usize, SampleSum)> {
        self.own
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, sum)| sum.samples > 0)
    }

    /// The nodes that `matches` picks and that descend from no other such node.
    pub fn outermost(&self, matches: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut found = Vec::new();
        let mut pending: Vec<usize> = self.children(ROOT).collect();
        while let Some(node) = pending.pop() {
            if matches(node) {
                found.push(node);
            } else {
                pending.extend(self.children(node));
            }
        }
        found
    }

    /// For each of so many `keys`, the samples whose stacks have a node with that key. A sample
    /// counts once, however often the key recurs in its stack.
    pub fn totals_by<K: IntoIterator<Item = usize>>(
        &self,
        keys: usize,
        keys_of: impl Fn(usize) -> K,
    ) -> Vec<SampleSum> {
        let mut totals = vec![SampleSum::default(); keys];
        // How often each key is among the ancestors of the node at hand.
        let mut open = vec![0_u32; keys];
        // Each node is visited twice: on the way down, and on the way back.
        let mut pending: Vec<(usize, bool)> =
            self.children(ROOT).map(|node| (node, true)).collect();

        while let Some((node, is_entering)) = pending.pop() {
            if !is_entering {
                for key in keys_of(node) {
                    open[key] -= 1;
                }
                continue;
            }
            for key in keys_of(node) {
                if open[key] == 0 {
                    totals[key] += self.totals[node];
                }
                open[key] += 1;
            }
            pending.push((node, false));
            pending.extend(self.children(node).map(|child| (child, true)));
        }
        totals
    }
}
