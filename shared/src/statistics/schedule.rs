//! When to stop repeating.

/// Fewer rounds can look narrow by luck.
const MIN_ROUNDS: usize = 10;

/// Decides how many rounds an interval needs to be narrow.
///
/// To stop as soon as an interval looks narrow would favour the rounds that happened to agree, and
/// the interval would miss the truth too often. So half as many rounds again follow, whatever they
/// show.
#[derive(Clone, Debug)]
pub struct Schedule {
    precision: f64,
    /// The number of rounds at which the interval is next worked out.
    next_look: usize,
    /// The number of rounds to stop at, once it is known.
    goal: Option<usize>,
}

impl Schedule {
    /// `precision` is the half width to reach, as a share.
    pub fn new(precision: f64) -> Self {
        Schedule {
            precision,
            next_look: MIN_ROUNDS,
            goal: None,
        }
    }

    /// Whether so many `rounds` are enough. `half_width` gives that of the interval so far. It is
    /// called ever more rarely, so that it may take time in proportion to the rounds.
    pub fn is_done(&mut self, rounds: usize, half_width: impl FnOnce() -> Option<f64>) -> bool {
        if self.goal.is_none() && rounds >= self.next_look {
            self.next_look = rounds + rounds.div_ceil(10);
            if half_width().is_some_and(|width| width <= self.precision) {
                self.goal = Some(rounds + rounds / 2);
            }
        }
        self.goal.is_some_and(|goal| rounds >= goal)
    }
}
