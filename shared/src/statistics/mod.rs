//! Means, their noise, and the interval of a change. docs/comparing.md gives the rules.
//!
//! ```
//! use pmuscope_shared::statistics::{Estimate, Moments, Verdict};
//!
//! let before = Moments::of([1.00, 1.02, 0.99, 1.01]);
//! let after = Moments::of([1.21, 1.19, 1.22, 1.20]);
//! let change = Estimate::of_independent(before, after).unwrap();
//! assert_eq!(change.verdict(), Verdict::Higher);
//! assert!(change.interval.unwrap().low > 0.15);
//! ```

mod estimate;
mod levels;
mod moments;
mod outliers;
mod schedule;
mod student;
#[cfg(test)]
pub(crate) mod tests;

pub use estimate::{Estimate, Interval, Verdict};
pub(crate) use estimate::{Noise, RISK, is_rounding};
pub(crate) use levels::{level_change, levels};
pub use moments::Moments;
pub(crate) use outliers::outliers;
pub use schedule::Schedule;
