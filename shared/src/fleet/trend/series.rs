//! From the runs' values of one quantity to its points and its changes of level.

use super::{Observation, Point, Shift};
use crate::statistics::{level_change, levels};

/// A chart has no room for more. Beyond this, a point in time is the mean of several runs.
const MAX_POINTS: usize = 400;

/// The runs that have a value, in the order of the trend.
pub struct Values<'a> {
    runs: Vec<&'a Observation>,
    values: Vec<f64>,
    /// The index of each point's first run.
    starts: Vec<usize>,
}

impl<'a> Values<'a> {
    pub fn new(values: impl Iterator<Item = (&'a Observation, f64)>) -> Self {
        let (runs, values): (Vec<&Observation>, Vec<f64>) = values.unzip();
        let runs_a_point = runs.len().div_ceil(MAX_POINTS);
        let starts_point = |&at: &usize| match &runs[at].label {
            None => at % runs_a_point == 0,
            label => at == 0 || *label != runs[at - 1].label,
        };
        let starts = (0..runs.len()).filter(starts_point).collect();
        Values {
            runs,
            values,
            starts,
        }
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn mean(&self) -> f64 {
        mean(&self.values)
    }

    pub fn points(&self) -> Vec<Point> {
        let ends = self.starts.iter().skip(1).copied().chain([self.count()]);
        let point = |(&start, end): (&usize, usize)| {
            let first = self.runs[start];
            let values = &self.values[start..end];
            Point {
                time_ms: first.time_ms,
                label: first.label.clone(),
                runs: values.len(),
                value: mean(values),
                min: values.iter().copied().fold(f64::INFINITY, f64::min),
                max: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
                run: (values.len() == 1).then(|| first.id.clone()),
            }
        };
        self.starts.iter().zip(ends).map(point).collect()
    }

    /// `tests` is the number of quantities that are searched, and `quantum` is what one sample adds
    /// to a value.
    pub fn shifts(&self, tests: usize, quantum: f64) -> Vec<Shift> {
        let levels = levels(&self.values, &self.starts[1..], tests, quantum);
        let shifts = levels.windows(2).filter_map(|pair| {
            let old = pair[0].clone();
            let new = pair[1].clone();
            let estimate = level_change(&self.values[old.clone()], &self.values[new.clone()])?;
            let label = |at: usize| self.runs[at].label.clone();
            Some(Shift {
                point: self.starts.partition_point(|&start| start < new.start),
                before: estimate.before,
                after: estimate.after,
                change: estimate.change,
                low: estimate.interval.map(|interval| interval.low),
                high: estimate.interval.map(|interval| interval.high),
                times_ms: [
                    self.runs[old.start].time_ms,
                    self.runs[new.start].time_ms,
                    self.runs[new.end - 1].time_ms.saturating_add(1),
                ],
                labels: label(old.end - 1).zip(label(new.start)).map(Into::into),
            })
        });
        shifts.collect()
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
