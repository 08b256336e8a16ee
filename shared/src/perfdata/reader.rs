//! Finding the sections of a recording, without doing any I/O.

use std::collections::VecDeque;
use std::ops::Range;

use super::bytes::{ByteCursor, Order};
use super::header::{FileHeader, recognize, section};
use super::layout::{FILE_HEADER_SIZE, PIPE_HEADER_SIZE, feature};
use super::stream::{MAX_SECTION, Stream};
use super::{Error, Event, Info, Outcome, Sink, Warning};

const MIN_ATTR_SIZE: u64 = 64;
const SECTION_SIZE: u64 = 16;
/// The end of data whose size is not known.
const OPEN_END: u64 = u64::MAX;

/// How the caller can read its input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// The input can be read at any offset, so event names are known before the first sample.
    Random,
    /// The input can only be read forward, as from a pipe.
    Sequential,
}

enum Part {
    Magic,
    Header,
    /// The events' attributes, with what lies between them and the header, since their ids are
    /// usually there.
    Attrs {
        stride: usize,
        start: u64,
    },
    Ids(Vec<(Event, Range<u64>)>),
    FeatureTable(Vec<u32>),
    Feature(u32),
    Data,
}

/// Reads a perf.data, in file or pipe mode, from chunks of any size, and hands its records to a
/// [`Sink`].
///
/// While [`wanted`](Self::wanted) gives an offset, [`feed`](Self::feed) the bytes from there, or
/// none if the input ends before. A caller that can't seek just feeds all that it has. Then call
/// [`finish`](Self::finish).
pub struct Reader<S> {
    access: Access,
    order: Order,
    /// The parts that are known and not yet read, with their bytes.
    plan: VecDeque<(Part, Range<u64>)>,
    /// How many bytes of the first planned part have been read.
    done: u64,
    /// The bytes of that part so far. The data section is streamed instead of being held here.
    held: Vec<u8>,
    stream: Stream<S>,
}

impl<S: Sink> Reader<S> {
    pub fn new(access: Access, sink: S) -> Self {
        let plan = [(Part::Magic, 0..PIPE_HEADER_SIZE)].into();
        Reader {
            access,
            order: Order::Little,
            plan,
            done: 0,
            held: Vec::new(),
            stream: Stream::new(sink),
        }
    }

    /// The offset of the next byte that is needed, or `None` when all has been read.
    pub fn wanted(&self) -> Option<u64> {
        self.plan.front().map(|(_, range)| range.start + self.done)
    }

    pub fn sink(&self) -> &S {
        &self.stream.router.parser.sink
    }

    /// Takes what it needs of `bytes`, which start at `offset` of the input. Empty `bytes` mean
    /// that the input ends at or before `offset`.
    pub fn feed(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            return self.end_of_input();
        }
        while let Some((part, range)) = self.plan.front() {
            let at = range.start + self.done;
            let end = range.end;
            if at < end {
                if at < offset && self.access == Access::Sequential {
                    self.give_up_part(Error::NeedsSeeking)?;
                    continue;
                }
                let skipped = at
                    .checked_sub(offset)
                    .filter(|&skipped| skipped < bytes.len() as u64);
                let Some(rest) = skipped.map(|skipped| &bytes[skipped as usize..]) else {
                    break;
                };
                let rest = &rest[..(end - at).min(rest.len() as u64) as usize];
                self.done += rest.len() as u64;
                match part {
                    Part::Data if !self.stream.feed(rest)? => drop(self.next_part()),
                    Part::Data => {}
                    _ => self.held.extend_from_slice(rest),
                }
            } else if let Some((part, range, held)) = self.next_part() {
                self.take_part(part, range, &held)?;
            }
        }
        Ok(())
    }

    /// Hands on the records that are still held, and gives the sink back.
    pub fn finish(mut self) -> Result<(S, Outcome), Error> {
        while self.wanted().is_some() {
            self.end_of_input()?;
        }
        self.stream.finish()
    }

    fn next_part(&mut self) -> Option<(Part, Range<u64>, Vec<u8>)> {
        self.done = 0;
        self.plan
            .pop_front()
            .map(|(part, range)| (part, range, std::mem::take(&mut self.held)))
    }

    fn end_of_input(&mut self) -> Result<(), Error> {
        match self.plan.front() {
            Some((Part::Magic, _)) => recognize(&self.held).and(Err(Error::EndsEarly("header"))),
            Some((Part::Header, _)) => Err(Error::EndsEarly("header")),
            Some((Part::Data, range)) if range.end != OPEN_END => {
                self.stream.router.warn(Warning::Truncated {
                    at: range.start + self.done,
                    expected: range.end,
                });
                self.stream
                    .router
                    .warnings
                    .retain(|warning| *warning != Warning::BadFeatures);
                self.plan.clear();
                Ok(())
            }
            _ => self.give_up_part(Error::EndsEarly("event descriptions")),
        }
    }

    /// Goes on without the part that is being read, or fails with `error` if nothing can be read
    /// without it.
    fn give_up_part(&mut self, error: Error) -> Result<(), Error> {
        match self.next_part() {
            Some((Part::FeatureTable(_) | Part::Feature(_), ..)) => {
                self.stream.router.warn(Warning::BadFeatures)
            }
            Some((Part::Data, range, _))
                if range.end == OPEN_END && error != Error::NeedsSeeking => {}
            Some(_) => return Err(error),
            None => {}
        }
        Ok(())
    }

    fn read_next(
        &mut self,
        part: Part,
        range: Range<u64>,
        what: &'static str,
    ) -> Result<(), Error> {
        if range.end - range.start > MAX_SECTION {
            return Err(Error::TooLarge {
                what,
                limit: MAX_SECTION,
            });
        }
        self.plan.push_front((part, range));
        Ok(())
    }

    fn take_part(&mut self, part: Part, range: Range<u64>, bytes: &[u8]) -> Result<(), Error> {
        let cursor = ByteCursor::new(bytes, self.order);
        match part {
            Part::Magic => self.take_magic(bytes)?,
            Part::Header => self.take_header(range.end, cursor)?,
            Part::Attrs { stride, start } => {
                let events = bytes[(start - range.start) as usize..]
                    .chunks_exact(stride)
                    .map(|entry| {
                        let (attr, ids) = entry.split_at(stride - SECTION_SIZE as usize);
                        Some((
                            Event::parse(attr, self.order)?,
                            section(&mut ByteCursor::new(ids, self.order))?,
                        ))
                    });
                let events: Vec<_> = events
                    .collect::<Option<_>>()
                    .ok_or(damaged("an event's ids are past any end"))?;
                let lists = || {
                    events
                        .iter()
                        .map(|(_, ids)| ids)
                        .filter(|ids| !ids.is_empty())
                };
                let all = lists()
                    .cloned()
                    .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
                    .unwrap_or(range.clone());
                if lists().fold(0, |sum: u64, ids| sum.saturating_add(ids.end - ids.start))
                    > all.end - all.start
                {
                    return Err(damaged("two events have the same ids"));
                }
                match range.start <= all.start && all.end <= range.end {
                    true => self.take_part(Part::Ids(events), range, bytes)?,
                    false => self.read_next(Part::Ids(events), all, "list of event ids")?,
                }
            }
            Part::Ids(events) => {
                for (event, ids) in events {
                    let place =
                        |offset: u64| (offset.clamp(range.start, range.end) - range.start) as usize;
                    let ids = ByteCursor::new(&bytes[place(ids.start)..place(ids.end)], self.order);
                    self.stream.router.parser.events.add(event, ids.words())?;
                }
            }
            Part::FeatureTable(features) => self.take_feature_table(features, cursor),
            Part::Feature(id) => self.stream.router.read_feature(id, cursor),
            Part::Data => {}
        }
        Ok(())
    }

    fn take_magic(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.order = recognize(bytes)?;
        let without_features = FILE_HEADER_SIZE - 32;
        match ByteCursor::new(bytes, self.order)
            .words()
            .nth(1)
            .unwrap_or(0)
        {
            PIPE_HEADER_SIZE => {
                self.stream.start(self.order, PIPE_HEADER_SIZE);
                self.plan
                    .push_back((Part::Data, PIPE_HEADER_SIZE..OPEN_END));
                Ok(())
            }
            size if size >= without_features => {
                self.read_next(Part::Header, PIPE_HEADER_SIZE..size, "header")
            }
            size => Err(damaged(format!("it claims {size} bytes"))),
        }
    }

    fn take_header(&mut self, end: u64, cursor: ByteCursor) -> Result<(), Error> {
        let header = FileHeader::parse(cursor).ok_or(damaged("a section is past any end"))?;
        let FileHeader {
            attr_stride,
            attrs,
            data,
            features,
        } = header;

        if attr_stride < MIN_ATTR_SIZE + SECTION_SIZE || attr_stride > attrs.end - attrs.start {
            return Err(damaged(format!(
                "it has {} bytes for events of {attr_stride} each",
                attrs.end - attrs.start
            )));
        }
        if attrs.start < end || data.start < end {
            return Err(damaged("a section overlaps it"));
        }
        if features.contains(&feature::DIRECTORY) {
            self.stream.router.warn(Warning::Directory);
        }

        self.stream.start(self.order, data.start);
        if data.is_empty() {
            self.stream.router.warn(Warning::Unfinished);
            self.plan.push_back((Part::Data, data.start..OPEN_END));
        } else {
            let table = data.end..data.end + SECTION_SIZE * features.len() as u64;
            self.plan.extend([
                (Part::Data, data.clone()),
                (Part::FeatureTable(features), table),
            ]);
            if self.access == Access::Random {
                self.plan.swap(0, 1);
            }
        }

        let first = if attrs.end <= data.start {
            end
        } else {
            attrs.start
        };
        let part = Part::Attrs {
            stride: attr_stride as usize,
            start: attrs.start,
        };
        self.read_next(part, first..attrs.end, "list of events")
    }

    fn take_feature_table(&mut self, features: Vec<u32>, mut table: ByteCursor) {
        let mut wanted: Vec<_> = features
            .into_iter()
            .map(|id| (id, section(&mut table)))
            .collect();
        wanted.retain(|&(id, _)| Info::reads(id));
        wanted.sort_by_key(|(_, range)| range.as_ref().map(|range| range.start));
        for (id, range) in wanted.into_iter().rev() {
            if range.is_none_or(|range| {
                self.read_next(Part::Feature(id), range, "description")
                    .is_err()
            }) {
                self.stream.router.warn(Warning::BadFeatures);
            }
        }
    }
}

fn damaged(how: impl Into<String>) -> Error {
    Error::BadHeader(how.into())
}
