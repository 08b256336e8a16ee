//! A run in memory, and its tables: summed over time, over scopes, over both or over neither.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::cells::{self, Mark};
use super::frame::{self, Frame, INTERVAL};
use super::{Axis, Ending, Error, Header, Interval, Reader, ReadingSum, Scope};
use crate::counters::{Count, Counts, Row};

/// The limit on a table's memory. A stored cell of one byte takes 24 in a table, so the limit on a
/// run's size is not enough.
pub(super) const MAX_TABLE_BYTES: u64 = 512 << 20;
/// The memory that a row takes besides its counts and its scope's name, including the allocator's
/// overhead.
const ROW_BYTES: usize = 128;
const BLOCK_BYTES: usize = 1 << 20;

/// Which rows to make of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    /// Whether each interval gets rows of its own, instead of being summed over the whole run.
    pub over_time: bool,
    pub scopes: Scopes,
}

/// Which of a run's scopes get rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scopes {
    Each,
    /// One row holds the sum of all scopes.
    All,
    /// Only the scope at this index of [`Header::scopes`] gets rows.
    One(usize),
}

impl View {
    /// A row for each interval and scope, as they were counted.
    pub const STORED: View = View {
        over_time: true,
        scopes: Scopes::Each,
    };
    /// A single row.
    pub const TOTAL: View = View {
        over_time: false,
        scopes: Scopes::All,
    };
}

/// A run that has been checked. Its sums are made as its bytes arrive, and a clone shares its
/// intervals.
#[derive(Clone, Debug)]
pub struct Run {
    pub header: Header,
    /// `None` if the run was cut short, or is still being counted.
    pub ending: Option<Ending>,
    pub intervals: usize,
    /// The seconds that the intervals cover.
    pub seconds: f64,
    reader: Reader,
    /// The intervals' frames as they are stored, which is a third of the size of their table.
    stored: Vec<Arc<Block>>,
    /// If there are several scopes, frames that hold their sums.
    summed: Vec<Arc<Block>>,
    /// Each cell's sum over time, once there is an interval.
    totals: Vec<ReadingSum>,
    /// The frames of its repeats. If there are any, every table is of their means.
    pub(super) repeat_frames: Vec<u8>,
}

/// The frames of some intervals.
#[derive(Debug, Default)]
struct Block {
    frames: Vec<u8>,
    /// The marks of all frames. Each frame has the same number of them.
    marks: Vec<Mark>,
    intervals: usize,
}

impl Block {
    /// The body of each frame, with its marks.
    fn bodies(&self) -> impl Iterator<Item = (&[u8], &[Mark])> {
        let mut frames = self.frames.as_slice();
        let each = self.marks.len() / self.intervals;
        (0..self.intervals).map(move |at| {
            let frame = Frame::take(&mut frames)
                .ok()
                .flatten()
                .expect("the run was checked");
            (frame.body(), &self.marks[at * each..][..each])
        })
    }
}

impl Run {
    /// The size of the largest run that is opened.
    pub const MAX_BYTES: u64 = 2 << 30;
    #[deprecated(note = "renamed to `MAX_BYTES`")]
    pub const MOST_BYTES: u64 = Self::MAX_BYTES;

    /// Reads a run, or at least its first [`Reader::START_BYTES`]. One that is cut short gives its
    /// whole intervals.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self, Error> {
        let (header, reader, rest) = Reader::start(bytes.as_ref())?;
        let mut run = Run {
            header,
            ending: None,
            intervals: 0,
            seconds: 0.0,
            reader,
            stored: Vec::new(),
            summed: Vec::new(),
            totals: Vec::new(),
            repeat_frames: Vec::new(),
        };
        run.extend(rest)?;
        Ok(run)
    }

    /// Reads the run's next bytes, which may start and end anywhere. After an error, the run is of
    /// no more use.
    pub fn extend(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.size() + bytes.len() as u64 > Run::MAX_BYTES {
            return Err(Error::TooLarge);
        }
        bytes
            .chunks(BLOCK_BYTES)
            .try_for_each(|block| self.add_block(block))?;
        self.ending = self.reader.ending().cloned();
        self.seconds = self.reader.nanoseconds() as f64 / 1e9;

        // A run that was cut short has its repeats, but not the interval that holds their mean.
        if let Some(averager) = self.averaged(Scopes::All) {
            self.intervals = 1;
            self.seconds = averager.rows()[0].duration.unwrap_or_default();
        }
        Ok(())
    }

    fn add_block(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let header = &self.header;
        let mut stored = Block::default();
        let mut summed = Block::default();

        let add_interval = |interval: &Interval, frame: &[u8], marks: &[Mark]| {
            stored.intervals += 1;
            stored.frames.extend(frame);
            stored.marks.extend(marks);
            if header.scopes.len() > 1 {
                summed.intervals += 1;
                frame::append(&mut summed.frames, INTERVAL, |body| {
                    cells::encode(body, &header.sum_scopes(interval))
                });
            }
            self.totals
                .resize(interval.cells.len(), ReadingSum::default());
            let columns = header.columns.len();
            for (sums, cells) in self
                .totals
                .chunks_mut(columns)
                .zip(interval.cells.chunks(columns))
            {
                header.accumulate(sums, cells, Axis::Time);
            }
        };

        let add_repeat = |frame: &[u8]| self.repeat_frames.extend(frame);
        self.reader.feed_marked(bytes, add_interval, add_repeat)?;

        self.intervals += stored.intervals;
        for (blocks, mut block) in [(&mut self.stored, stored), (&mut self.summed, summed)] {
            block.frames.shrink_to_fit();
            blocks.extend((block.intervals > 0).then(|| block.into()));
        }
        Ok(())
    }

    /// The bytes that have been read.
    pub fn size(&self) -> u64 {
        self.reader.size()
    }

    /// The run's counts, scaled to the time that they were enabled. A table that is too large is
    /// refused.
    pub fn counts(&self, view: View) -> Result<Counts, Error> {
        let columns = self.header.columns.len();
        let scopes = self.scopes(view.scopes).0;
        let times = if view.over_time {
            self.intervals as u64
        } else {
            1
        };

        let row_bytes = |scope: &Scope| {
            (ROW_BYTES + columns * size_of::<Count>() + scope.name.as_ref().map_or(0, String::len))
                as u64
        };
        if times * scopes.iter().map(row_bytes).sum::<u64>() > MAX_TABLE_BYTES {
            return Err(Error::Table {
                rows: times * scopes.len() as u64,
                columns,
            });
        }

        Ok(Counts {
            rows: self.rows(view).collect(),
            ..self.header.counts()
        })
    }

    /// The rows of [`Self::counts`], one at a time and so without a limit.
    pub fn rows(&self, view: View) -> Box<dyn Iterator<Item = Row> + '_> {
        if let Some(averager) = self.averaged(view.scopes) {
            return Box::new(averager.rows().into_iter());
        }

        let header = &self.header;
        let (scopes, wanted) = self.scopes(view.scopes);
        let is_sum = matches!(scopes, Cow::Owned(_));
        if !view.over_time {
            let all = self
                .totals
                .get(if is_sum { 0..self.totals.len() } else { wanted })
                .filter(|_| self.intervals > 0);
            let Some(totals) = all else {
                return Box::new(std::iter::empty());
            };
            let total = Interval {
                end: self.reader.nanoseconds(),
                cells: totals.iter().map(|sum| sum.reading()).collect(),
            };
            let total = if is_sum {
                header.sum_scopes(&total)
            } else {
                total
            };
            return Box::new(
                header
                    .rows_of(&scopes, 0, &total)
                    .into_iter()
                    .map(|row| Row { time: None, ..row }),
            );
        }

        let blocks = if is_sum { &self.summed } else { &self.stored };
        let mut interval = Interval::default();
        Box::new(
            blocks
                .iter()
                .flat_map(|block| block.bodies())
                .flat_map(move |(body, marks)| {
                    let start = interval.end;
                    cells::decode_part(body, marks, wanted.clone(), &mut interval)
                        .expect("the run was checked");
                    header.rows_of(&scopes, start, &interval)
                }),
        )
    }

    /// The scopes that get rows, which are owned if they are a sum, and where their cells are in an
    /// interval.
    pub(super) fn scopes(&self, chosen: Scopes) -> (Cow<'_, [Scope]>, Range<usize>) {
        let all = &self.header.scopes;
        let columns = self.header.columns.len();
        let places = match chosen {
            Scopes::All if all.len() > 1 => return (vec![self.header.whole()].into(), 0..columns),
            Scopes::All | Scopes::Each => 0..all.len(),
            Scopes::One(index) if index < all.len() => index..index + 1,
            Scopes::One(_) => 0..0,
        };
        (
            all[places.clone()].into(),
            places.start * columns..places.end * columns,
        )
    }
}
