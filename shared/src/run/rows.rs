//! From a header and raw readings to the rows of a table of counts.

use super::{Axis, Column, Header, Interval, Reading, ReadingSum, Scope};
use crate::counters::{Count, CountedEvent, Counts, Row};

impl Header {
    /// The run's table with no rows yet.
    pub fn counts(&self) -> Counts {
        let events = self.columns.iter().map(|column| CountedEvent {
            name: column.name.clone(),
            unit: column.unit.clone(),
            scale: column.scale.or(Some(1.0)),
            group: column.group,
            sources: Some(column.sources).filter(|&sources| sources > 0),
        });
        Counts {
            cpu_id: Some(self.host.cpu_id.clone()).filter(|id| !id.is_empty()),
            constants: self.constants.clone(),
            events: events.collect(),
            ..Counts::default()
        }
    }

    /// A table with one row that has a count for each event that was not refused, to bind formulas
    /// to before any is taken.
    pub fn expected_counts(&self) -> Counts {
        let count = |column: &Column| column.count(column.refused.is_none().then(Reading::default));
        let counts = self.columns.iter().map(count).collect();
        let cpus = self.scopes.first().and_then(|scope| scope.cpus);
        Counts {
            rows: vec![Row {
                duration: Some(1.0),
                cpus,
                counts,
                ..Row::default()
            }],
            ..self.counts()
        }
    }

    /// A row for each scope, of an interval that began `start` nanoseconds into the run.
    pub fn rows(&self, start: u64, interval: &Interval) -> Vec<Row> {
        self.rows_of(&self.scopes, start, interval)
    }

    /// Like [`Self::rows`], for an interval that holds only the cells of `scopes`.
    pub(super) fn rows_of(&self, scopes: &[Scope], start: u64, interval: &Interval) -> Vec<Row> {
        let row = |(scope, cells): (&Scope, &[Option<Reading>])| Row {
            time: self.interval_ms.map(|_| interval.end as f64 / 1e9),
            scope: scope.name.clone(),
            duration: Some((interval.end - start) as f64 / 1e9),
            cpus: scope.cpus,
            counts: self
                .columns
                .iter()
                .zip(cells)
                .map(|(column, &cell)| column.count(cell))
                .collect(),
        };
        scopes
            .iter()
            .zip(interval.cells.chunks(self.columns.len()))
            .map(row)
            .collect()
    }

    /// The scope that is the sum of all.
    pub(super) fn whole(&self) -> Scope {
        Scope {
            name: None,
            cpus: self
                .scopes
                .iter()
                .try_fold(0u32, |sum, scope| sum.checked_add(scope.cpus?)),
        }
    }

    /// Sums `interval` over its scopes, which gives the cells of [`Self::whole`].
    pub(super) fn sum_scopes(&self, interval: &Interval) -> Interval {
        let mut sums = vec![ReadingSum::default(); self.columns.len()];
        for cells in interval.cells.chunks(sums.len()) {
            self.accumulate(&mut sums, cells, Axis::Scopes);
        }
        Interval {
            end: interval.end,
            cells: sums.into_iter().map(ReadingSum::reading).collect(),
        }
    }

    /// Adds one scope's `cells` to `sums`. A column that is a level on `axis` keeps its last
    /// reading instead.
    pub(super) fn accumulate(
        &self,
        sums: &mut [ReadingSum],
        cells: &[Option<Reading>],
        axis: Axis,
    ) {
        for ((sum, cell), column) in sums.iter_mut().zip(cells).zip(&self.columns) {
            let Some(reading) = *cell else { continue };
            if column.level_over == Some(axis) {
                *sum = ReadingSum::default();
            }
            sum.add(reading);
        }
    }
}

impl Column {
    fn count(&self, cell: Option<Reading>) -> Count {
        match cell {
            Some(reading) => reading.count(self.scale),
            None if self.refused.is_some() => Count::NotSupported,
            None => Count::Absent,
        }
    }

    /// Whether it counts time, so that its rate is a number of busy CPUs.
    pub fn is_time(&self) -> bool {
        self.seconds_a_unit().is_some()
    }

    /// How much of it `count` is for each second of `row`. A level has no rate.
    pub fn rate(&self, count: Count, row: &Row) -> Option<f64> {
        let seconds = row
            .duration
            .filter(|&seconds| seconds > 0.0 && self.level_over.is_none())?;
        Some(count.value()? * self.seconds_a_unit().unwrap_or(1.0) / seconds)
    }

    fn seconds_a_unit(&self) -> Option<f64> {
        match self.unit.as_str() {
            "msec" => Some(1e-3),
            "ns" => Some(1e-9),
            _ => None,
        }
    }
}
