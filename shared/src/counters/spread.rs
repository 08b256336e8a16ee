//! The means of repeated counts, and how far they can be trusted.

use super::{Count, Counts, Row};
use crate::statistics::Moments;
use crate::text::counted;

/// The noise in a table of counts that are means. Each spread is the standard error of a mean, as a
/// share of that mean.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Spread {
    /// How many repeats there were. perf's `-x` and `-j` formats do not record this.
    pub repeats: Option<usize>,
    /// The spread of the elapsed time.
    pub duration: Option<f64>,
    /// The spread of each count, by row and then by column.
    pub counts: Vec<Vec<Option<f64>>>,
}

impl Spread {
    pub fn of(&self, row: usize, column: usize) -> Option<f64> {
        *self.counts.get(row)?.get(column)?
    }

    /// The spread of the sum of some `rows` of `counts`. Their correlation is unknown, so the
    /// errors are added as if the rows varied together, which is the worst case.
    pub fn of_sum(&self, counts: &Counts, rows: impl Iterator<Item = usize> + Clone) -> Spread {
        let of_column = |column: usize| {
            let mut sum = 0.0;
            let mut error = 0.0;
            for row in rows.clone() {
                if let Some(value) = counts.rows[row].counts[column].value() {
                    sum += value;
                    error += value * self.of(row, column)?;
                }
            }
            Some(if sum > 0.0 { error / sum } else { 0.0 })
        };
        let columns = Vec::from_iter((0..counts.events.len()).map(of_column));

        let mut events = counts.events.iter();
        let clock = events.position(|event| event.name.starts_with("duration_time"));
        Spread {
            repeats: self.repeats,
            duration: self.duration.or_else(|| columns[clock?]),
            counts: vec![columns],
        }
    }

    /// The line above a table of the means.
    pub fn heading(&self) -> String {
        let runs = self
            .repeats
            .map_or("several runs".into(), |count| counted(count, "run"));
        format!("Means of {runs}, each ± its standard error")
    }
}

/// Averages repeats that all have the same rows and columns.
#[derive(Clone, Debug, Default)]
pub struct Averager {
    /// The rows of the first repeat, which give the result its shape.
    rows: Vec<Row>,
    cells: Vec<Vec<Accumulated>>,
    duration: Moments,
    repeats: usize,
}

#[derive(Clone, Copy, Debug, Default)]
struct Accumulated {
    values: Moments,
    /// The sum of the running shares.
    running: f64,
}

impl Averager {
    pub fn add(&mut self, repeat: &[Row]) {
        if self.repeats == 0 {
            self.rows = repeat.to_vec();
            let empty = |row: &Row| vec![Accumulated::default(); row.counts.len()];
            self.cells = repeat.iter().map(empty).collect();
        }
        self.repeats += 1;
        if let Some(seconds) = repeat.first().and_then(|row| row.duration) {
            self.duration.add(seconds);
        }

        let counts = repeat.iter().flat_map(|row| &row.counts);
        for (cell, count) in self.cells.iter_mut().flatten().zip(counts) {
            if let Count::Counted { value, running } = *count {
                cell.values.add(value);
                cell.running += running;
            }
        }
    }

    /// The means. One that lacks some of the repeats is marked as an estimate.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = self.rows.clone();
        for (row, cells) in rows.iter_mut().zip(&self.cells) {
            row.duration = self.duration.mean();
            for (count, cell) in row.counts.iter_mut().zip(cells) {
                if let Some(value) = cell.values.mean() {
                    let running = cell.running / self.repeats as f64;
                    *count = Count::Counted { value, running };
                }
            }
        }
        rows
    }

    pub fn spread(&self) -> Spread {
        let of_row =
            |cells: &Vec<Accumulated>| cells.iter().map(|cell| cell.values.spread()).collect();
        Spread {
            repeats: Some(self.repeats),
            duration: self.duration.spread(),
            counts: self.cells.iter().map(of_row).collect(),
        }
    }
}
