//! A union-find structure over the blocks of a function.

/// Disjoint sets of block indexes. Each set is represented by one member, its leader.
pub struct Groups {
    /// A leader is its own parent.
    parents: Vec<usize>,
}

impl Groups {
    /// Puts each of `blocks` blocks in a set of its own.
    pub fn new(blocks: usize) -> Self {
        Groups {
            parents: (0..blocks).collect(),
        }
    }

    /// The leader of the set that holds `block`.
    pub fn leader(&mut self, mut block: usize) -> usize {
        while self.parents[block] != block {
            // Halving the path keeps later searches short.
            let grandparent = self.parents[self.parents[block]];
            self.parents[block] = grandparent;
            block = grandparent;
        }
        block
    }

    /// Merges the set of `follower` into that of `leader`. Both must be leaders.
    pub fn join(&mut self, follower: usize, leader: usize) {
        self.parents[follower] = leader;
    }
}
