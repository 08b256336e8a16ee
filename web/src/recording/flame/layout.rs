//! Where each frame of a flame graph is, and which frames are its neighbours.

use std::rc::Rc;

use pmuscope_shared::report::stacks::{CallTree, FunctionKey, StackFunction, TreeRow};

/// In pixels.
pub const ROW_HEIGHT: f64 = 19.0;

/// A frame, by its level and the weight to its left. Unlike a row's index, that stays the same when
/// the graph is zoomed or searched.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    /// 0 is the frame that stands for all samples.
    pub level: usize,
    start: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

pub struct Layout {
    pub tree: Rc<CallTree>,
    /// For each level below the first, the indexes of its rows from left to right.
    levels: Vec<Vec<usize>>,
    /// The weight to the left of what is shown, and the weight that is shown.
    window: (u64, u64),
}

impl Layout {
    pub fn new(tree: Rc<CallTree>) -> Self {
        let mut levels = Vec::<Vec<usize>>::new();
        for (index, row) in tree.rows.iter().enumerate() {
            levels.resize(levels.len().max(row.depth as usize + 1), Vec::new());
            levels[row.depth as usize].push(index);
        }
        let zoomed = tree.rows[..tree.zoomed].last();
        let window = zoomed.map_or((0, tree.total.period), |row| (row.start, row.total.period));
        Layout {
            tree,
            levels,
            window,
        }
    }

    /// How deep the deepest stack is that is wide enough to be drawn.
    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    pub fn height(&self) -> f64 {
        (self.levels.len() + 1) as f64 * ROW_HEIGHT
    }

    /// The frames of a level. The first level has only the one that is no row of the tree.
    pub fn rows_of(&self, level: usize) -> impl DoubleEndedIterator<Item = &TreeRow> {
        let indexes = level
            .checked_sub(1)
            .and_then(|depth| self.levels.get(depth));
        indexes
            .into_iter()
            .flatten()
            .map(|&index| &self.tree.rows[index])
    }

    pub fn row_at(&self, position: Position) -> Option<&TreeRow> {
        self.rows_of(position.level)
            .find(|row| row.start == position.start)
    }

    pub fn function(&self, row: &TreeRow) -> &StackFunction {
        &self.tree.functions[row.function as usize]
    }

    /// The frame that is zoomed into.
    pub fn zoomed(&self) -> Position {
        self.tree.rows[..self.tree.zoomed]
            .last()
            .map(position_of)
            .unwrap_or_default()
    }

    /// The widest frame that the search matches, and of several the outermost.
    pub fn widest_match(&self) -> Option<Position> {
        let matches = self.tree.rows.iter().filter(|row| row.is_match);
        matches
            .rev()
            .max_by_key(|row| row.total.period)
            .map(position_of)
    }

    /// A row's left edge and its width, as shares of the graph's width. Its callers are cut to
    /// that.
    pub fn span(&self, row: &TreeRow) -> (f64, f64) {
        let (first, weight) = self.window;
        let share = |at: u64| (at.saturating_sub(first) as f64 / weight.max(1) as f64).min(1.0);
        let left = share(row.start);
        (
            left,
            share(row.start.saturating_add(row.total.period)) - left,
        )
    }

    /// The frame at a share `x` of the width, and `y` pixels from the top.
    pub fn hit(&self, x: f64, y: f64) -> Option<Position> {
        let level = (y / ROW_HEIGHT) as usize;
        let holds = |row: &&TreeRow| {
            let (left, width) = self.span(row);
            (left..left + width).contains(&x)
        };
        if level == 0 {
            Some(Position::default())
        } else {
            self.rows_of(level).find(holds).map(position_of)
        }
    }

    /// The functions from the first level down to a frame.
    pub fn path_to(&self, position: Position) -> Vec<FunctionKey> {
        let callers = (1..=position.level).filter_map(|level| self.covering(level, position.start));
        callers.map(|row| self.function(row).key).collect()
    }

    /// The row of a level that has the weight at `start`.
    fn covering(&self, level: usize, start: u64) -> Option<&TreeRow> {
        self.rows_of(level).rfind(|row| row.start <= start)
    }

    /// The caller, the widest callee, or the next frame on the same level.
    pub fn neighbour(&self, from: Position, direction: Direction) -> Option<Position> {
        let row = match direction {
            Direction::Up if from.level <= 1 => return Some(Position::default()),
            Direction::Up => self.covering(from.level - 1, from.start),
            Direction::Down => {
                let end = self
                    .row_at(from)
                    .map_or(u64::MAX, |row| row.start.saturating_add(row.total.period));
                let callees = self
                    .rows_of(from.level + 1)
                    .filter(|row| (from.start..end).contains(&row.start));
                callees.max_by_key(|row| row.total.period)
            }
            Direction::Left => self.rows_of(from.level).rfind(|row| row.start < from.start),
            Direction::Right => self.rows_of(from.level).find(|row| row.start > from.start),
        };
        row.map(position_of)
    }
}

fn position_of(row: &TreeRow) -> Position {
    Position {
        level: row.depth as usize + 1,
        start: row.start,
    }
}
