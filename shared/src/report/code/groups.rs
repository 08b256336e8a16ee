//! Sets of blocks that are joined one to another.

/// Each set is known by its leader.
pub struct Groups(Vec<usize>);

impl Groups {
    /// Each of `blocks` alone.
    pub fn new(blocks: usize) -> Self {
        Groups((0..blocks).collect())
    }

    pub fn leader(&mut self, mut block: usize) -> usize {
        while self.0[block] != block {
            self.0[block] = self.0[self.0[block]];
            block = self.0[block];
        }
        block
    }

    /// Puts the set that `follower` leads into the one that `leader` does.
    pub fn join(&mut self, follower: usize, leader: usize) {
        self.0[follower] = leader;
    }
}
