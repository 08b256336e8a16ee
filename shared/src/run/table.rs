//! From a run's raw readings to a table of counts, summed over time or scopes.

use super::{Axis, Column, Ending, Error, Header, Interval, Reader, Reading, Scope, Sum};
use crate::counters::{Count, CountedEvent, Counts, Row};

/// Which rows to make of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    /// Rows for each interval, not one for the whole time.
    pub over_time: bool,
    pub scopes: Scopes,
}

/// Which of a run's scopes get rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scopes {
    Each,
    /// Their sum.
    All,
    /// The one at this index of [`Header::scopes`].
    One(usize),
}

impl View {
    /// A row for each interval and scope, as they were counted.
    pub const STORED: View = View { over_time: true, scopes: Scopes::Each };
    /// A single row.
    pub const TOTAL: View = View { over_time: false, scopes: Scopes::All };
}

/// A run in memory. It stays in its stored form, which is a third of the size of its table.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub header: Header,
    /// `None` if the run was cut short, or is still being counted.
    pub ending: Option<Ending>,
    pub intervals: usize,
    /// The seconds that the intervals cover.
    pub seconds: f64,
    bytes: Vec<u8>,
}

impl Run {
    /// Checks every frame of `bytes`. A run that is cut short gives its whole intervals.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Error> {
        let mut reader = Reader::new(bytes.as_slice())?;
        let (mut interval, mut intervals) = (Interval::default(), 0);
        while reader.next_interval(&mut interval)? {
            intervals += 1;
        }
        let (header, ending) = (reader.header().clone(), reader.ending().cloned());
        Ok(Run { header, ending, intervals, seconds: interval.end as f64 / 1e9, bytes })
    }

    /// The stored form.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The run's counts, scaled to the time that they were enabled.
    pub fn counts(&self, view: View) -> Counts {
        let header = &self.header;
        let mut counts = header.counts();
        let mut reader = Reader::new(self.bytes.as_slice()).expect("the run was checked");
        let (mut interval, mut start) = (Interval::default(), 0);
        let mut totals = vec![Sum::default(); header.scopes.len() * header.columns.len()];
        while reader.next_interval(&mut interval).expect("the run was checked") {
            if view.over_time {
                counts.rows.extend(header.rows(start, &interval, view.scopes));
            } else {
                header.accumulate(&mut totals, &interval.cells, Axis::Time);
            }
            start = interval.end;
        }
        if !view.over_time && self.intervals > 0 {
            interval.cells = totals.into_iter().map(Sum::reading).collect();
            counts.rows = header.rows(0, &interval, view.scopes);
            counts.rows.iter_mut().for_each(|row| row.time = None);
        }
        counts
    }
}

impl Header {
    /// The run's table with no rows yet.
    pub fn counts(&self) -> Counts {
        let events = self.columns.iter().map(|column| CountedEvent {
            name: column.name.clone(),
            unit: column.unit.clone(),
            scale: column.scale,
            group: column.group,
            sources: Some(column.sources),
        });
        Counts {
            cpu_id: Some(self.host.cpu_id.clone()).filter(|id| !id.is_empty()),
            constants: self.constants.clone(),
            events: events.collect(),
            ..Counts::default()
        }
    }

    /// A table with one row that has a count for each event that was not refused, to bind formulas to before any is taken.
    pub fn expected_counts(&self) -> Counts {
        let count = |column: &Column| {
            if column.refused.is_some() { Count::NotSupported } else { Reading::default().count(None) }
        };
        Counts {
            rows: vec![Row { counts: self.columns.iter().map(count).collect(), ..Row::default() }],
            ..self.counts()
        }
    }

    /// The rows of an interval that began `start` nanoseconds into the run.
    pub fn rows(&self, start: u64, interval: &Interval, scopes: Scopes) -> Vec<Row> {
        let row = |(scope, cells): (&Scope, &[Option<Reading>])| Row {
            time: self.interval_ms.map(|_| interval.end as f64 / 1e9),
            scope: scope.name.clone(),
            duration: Some((interval.end - start) as f64 / 1e9),
            cpus: scope.cpus,
            counts: (self.columns.iter().zip(cells))
                .map(|(column, cell)| match cell {
                    Some(reading) => reading.count(column.scale),
                    None if column.refused.is_some() => Count::NotSupported,
                    None => Count::Absent,
                })
                .collect(),
        };
        let each = self.scopes.iter().zip(interval.cells.chunks(self.columns.len()));
        match scopes {
            Scopes::One(index) => each.skip(index).take(1).map(row).collect(),
            Scopes::All if self.scopes.len() > 1 => {
                let mut sums = vec![Sum::default(); self.columns.len()];
                each.for_each(|(_, cells)| self.accumulate(&mut sums, cells, Axis::Scopes));
                let cells: Vec<_> = sums.into_iter().map(Sum::reading).collect();
                let cpus = self.scopes.iter().try_fold(0u32, |sum, scope| sum.checked_add(scope.cpus?));
                vec![row((&Scope { name: None, cpus }, &cells))]
            }
            Scopes::All | Scopes::Each => each.map(row).collect(),
        }
    }

    /// Adds `cells`, which are whole scopes, to `sums`. Of a column that is a level on `axis`, the last one stands.
    pub fn accumulate(&self, sums: &mut [Sum], cells: &[Option<Reading>], axis: Axis) {
        for ((sum, cell), column) in sums.iter_mut().zip(cells).zip(self.columns.iter().cycle()) {
            let Some(reading) = *cell else { continue };
            if column.level_over == Some(axis) {
                *sum = Sum::default();
            }
            sum.add(reading);
        }
    }
}
