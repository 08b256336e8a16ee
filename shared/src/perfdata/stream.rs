//! The data section: deciding what becomes of each record.

use super::bytes::{ByteCursor, Order, text};
use super::event::Events;
use super::framing::{Frame, Framer};
use super::layout::{kind, misc};
use super::order::Sorter;
use super::zstd::Unpacker;
use super::{Direction, Error, Event, Info, Mmap, Record, SampleRecord, Switch, Warning};

/// The limit on any part of a file that is held in memory, which is every part but the data. It
/// also limits the records that replace those parts in a pipe.
pub(super) const MAX_SECTION: u64 = 64 << 20;

/// Takes the records of a recording.
pub trait Sink {
    /// Called in order of time. `events` are those that a sample's `event` is an index into.
    fn record(&mut self, events: &[Event], record: Record);

    /// Takes a sample with all of its fields. Unless this is overridden, `record` gets the basic
    /// ones.
    fn sample(&mut self, record: &SampleRecord) {
        self.record(record.events(), Record::Sample(record.sample));
    }

    /// Takes the inode of a file whose mapping is about to be handed on, if that has no build id.
    fn inode(&mut self, _path: &[u8], _inode: u64) {}

    /// Whether to put context switches in order and hand them on, and to give the times of records.
    fn wants_switches(&self, _events: &[Event]) -> bool {
        false
    }

    fn switch(&mut self, _events: &[Event], _switch: Switch) {}

    /// Takes the time of a record that is about to be handed on, if switches are wanted.
    fn time_of(&mut self, _events: &[Event], _record: &Record, _time: u64) {}
}

/// Counts of what the reader saw and did not hand on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// All sample records, the unreadable ones included.
    pub samples: u64,
    /// Samples that are shorter than their fields, or of an event that the recording does not
    /// describe.
    pub bad_samples: u64,
    /// Other records that are shorter than their fields.
    pub bad_records: u64,
    /// Records of a type that we don't know.
    pub unknown_records: u64,
    /// What the kernel could not write, most often because a buffer was full.
    pub lost: u64,
    /// How often the kernel paused sampling because it took too much time.
    pub throttles: u64,
    /// Bytes of hardware trace (Intel PT, Arm ETM and SPE).
    pub trace_bytes: u64,
}

/// All that a recording holds besides the records that went to the sink.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub events: Vec<Event>,
    pub info: Info,
    pub tally: Tally,
    pub warnings: Vec<Warning>,
}

pub(super) struct Stream<S> {
    framer: Framer,
    compressed: Option<(Unpacker, Framer)>,
    pub router: Router<S>,
}

impl<S: Sink> Stream<S> {
    pub fn new(sink: S) -> Self {
        let parser = Parser {
            sink,
            events: Events::default(),
            info: Info::default(),
            tally: Tally::default(),
            scratch: Vec::new(),
        };
        let router = Router {
            parser,
            sorter: Sorter::new(Order::Little),
            warnings: Vec::new(),
            follows_rounds: true,
            late: 0,
            lost_samples: 0,
            described: 0,
        };
        Stream {
            framer: Framer::new(Order::Little, 0),
            compressed: None,
            router,
        }
    }

    /// Prepares for records in this byte order, from `offset` of the file on.
    pub fn start(&mut self, order: Order, offset: u64) {
        self.framer = Framer::new(order, offset);
        self.router.sorter = Sorter::new(order);
    }

    /// Takes the next bytes of the section. Returns `false` if it is too damaged to be read
    /// further.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<bool, Error> {
        let Stream {
            framer,
            compressed,
            router,
        } = self;
        framer.feed(
            bytes,
            |Frame {
                 kind,
                 misc,
                 mut body,
             }| {
                let packed = match kind {
                    kind::COMPRESSED => Some(body.rest),
                    kind::COMPRESSED2 => body.u64().and_then(|size| body.take(size)),
                    _ => return router.route(Frame { kind, misc, body }),
                };
                // Records leave the decoder later than the markers of their rounds, so the markers
                // can't be used for sorting.
                router.follows_rounds = false;
                router.parser.tally.bad_records += u64::from(packed.is_none());
                let (unpacker, inner) =
                    compressed.get_or_insert_with(|| (Unpacker::new(), Framer::new(body.order, 0)));
                unpacker.feed(packed.unwrap_or_default(), |bytes| {
                    inner.feed(bytes, |frame| router.route(frame))
                })
            },
        )?;
        Ok(!framer.is_stopped())
    }

    /// Hands on the records that are still held.
    pub fn finish(self) -> Result<(S, Outcome), Error> {
        let Stream {
            framer,
            compressed,
            mut router,
        } = self;
        if let Some((unpacker, mut inner)) = compressed {
            let fault = unpacker.finish(|bytes| inner.feed(bytes, |frame| router.route(frame)))?;
            router.warnings.extend(fault.or(inner.finish()));
        }

        // A record is held for one whole round after its own, so two ends release them all.
        router.end_round();
        router.end_round();

        let Router {
            parser:
                Parser {
                    sink,
                    events,
                    info,
                    mut tally,
                    ..
                },
            mut warnings,
            late,
            ..
        } = router;

        // A truncated file usually ends in half a record, which needs no second warning.
        let is_cut = warnings
            .iter()
            .any(|warning| matches!(warning, Warning::Truncated { .. }));
        warnings.extend(
            framer
                .finish()
                .filter(|fault| !(is_cut && matches!(fault, Warning::PartialRecord(_)))),
        );
        warnings.extend((late > 0).then_some(Warning::Late(late)));

        // perf ends a recording with each event's total of lost samples. The kernel's LOST records
        // reported the same losses, so the two are not added.
        tally.lost = tally.lost.max(router.lost_samples);

        Ok((
            sink,
            Outcome {
                events: events.list,
                info,
                tally,
                warnings,
            },
        ))
    }
}

/// Acts on the records that describe the recording, and sorts those that describe the workload.
pub(super) struct Router<S> {
    pub parser: Parser<S>,
    sorter: Sorter,
    pub warnings: Vec<Warning>,
    follows_rounds: bool,
    late: u64,
    lost_samples: u64,
    /// The bytes of the records that describe the recording.
    described: u64,
}

impl<S: Sink> Router<S> {
    pub fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn read_feature(&mut self, id: u32, body: ByteCursor) {
        if self
            .parser
            .info
            .read_feature(id, body, &mut self.parser.events)
            .is_none()
        {
            self.warn(Warning::BadFeatures);
        }
    }

    #[inline(always)]
    fn route(&mut self, frame: Frame) -> Result<(), Error> {
        if frame.kind != kind::SAMPLE {
            return self.route_other(frame);
        }
        self.parser.tally.samples += 1;
        match self.parser.events.of_sample(frame.body) {
            Some((event, time)) => self.enqueue(time, event, frame),
            None => self.parser.tally.bad_samples += 1,
        }
        Ok(())
    }

    #[inline(never)]
    fn route_other(&mut self, frame: Frame) -> Result<(), Error> {
        if let kind::ATTR | kind::BUILD_ID | kind::FEATURE | kind::EVENT_UPDATE = frame.kind {
            self.described += frame.body.rest.len() as u64;
            if self.described > MAX_SECTION {
                return Err(Error::TooLarge {
                    what: "description",
                    limit: MAX_SECTION,
                });
            }
        }

        let Parser {
            events,
            tally,
            sink,
            ..
        } = &mut self.parser;
        match frame.kind {
            kind::MMAP | kind::MMAP2 if frame.misc & misc::MODE >= misc::GUEST_KERNEL => {}
            kind::MMAP | kind::MMAP2 | kind::COMM | kind::FORK | kind::EXIT => {
                let time = events.time_of(frame.body);
                let is_late = time.is_some_and(|time| (1..self.sorter.released).contains(&time));
                self.late += u64::from(is_late && !matches!(frame.kind, kind::COMM | kind::EXIT));
                self.enqueue(time, 0, frame);
            }
            kind::SWITCH | kind::SWITCH_CPU_WIDE if sink.wants_switches(&events.list) => {
                let time = events.time_of(frame.body);
                self.enqueue(time, 0, frame);
            }
            kind::FINISHED_ROUND if self.follows_rounds => self.end_round(),
            kind::ATTR => match parse_attr_record(frame.body) {
                Some((event, ids)) => events.add(event, ids.words())?,
                None => tally.bad_records += 1,
            },
            _ => self.parser.tally.bad_records += u64::from(self.note(frame).is_none()),
        }
        Ok(())
    }

    /// Takes in a record whose time does not matter. `None` if it is shorter than its fields.
    fn note(
        &mut self,
        Frame {
            kind,
            misc,
            mut body,
        }: Frame,
    ) -> Option<()> {
        const NAME_UPDATE: u64 = 2;
        let tally = &mut self.parser.tally;
        match kind {
            kind::LOST => tally.lost = tally.lost.saturating_add(body.words().nth(1)?),
            kind::LOST_SAMPLES if misc & misc::LOST_BY_FILTER == 0 => {
                self.lost_samples = self.lost_samples.saturating_add(body.u64()?);
            }
            kind::THROTTLE => tally.throttles += 1,
            kind::AUXTRACE => tally.trace_bytes = tally.trace_bytes.saturating_add(body.u64()?),
            kind::BUILD_ID => self.parser.info.read_build_id(misc, body)?,
            kind::FEATURE => self.read_feature(body.u64()?.try_into().ok()?, body),
            kind::EVENT_UPDATE if body.u64()? == NAME_UPDATE => {
                self.parser.events.rename(body.u64()?, text(body.rest))
            }
            _ => tally.unknown_records += u64::from(!kind::is_known(kind)),
        }
        Some(())
    }

    #[inline(always)]
    fn enqueue(&mut self, time: Option<u64>, event: usize, frame: Frame) {
        match time {
            // The records that the recorder synthesizes for tasks that were already running have no
            // time, so they are delivered at once.
            None | Some(0 | u64::MAX) => self.parser.deliver(event, frame),
            Some(time) => self.sorter.push(time, event, frame),
        }
        if self.sorter.is_full() {
            self.end_round();
        }
    }

    #[inline(never)]
    fn end_round(&mut self) {
        self.sorter
            .end_round(|event, frame| self.parser.deliver(event, frame));
    }
}

/// An event of a pipe, and its ids.
fn parse_attr_record(mut body: ByteCursor) -> Option<(Event, ByteCursor)> {
    let mut start = body;
    let _type = start.u32()?;
    let size = start.u32()?;
    Some((Event::parse(body.take(size.into())?, body.order)?, body))
}

/// Parses records whose turn has come.
pub(super) struct Parser<S> {
    pub sink: S,
    pub events: Events,
    info: Info,
    tally: Tally,
    scratch: Vec<[u8; 24]>,
}

impl<S: Sink> Parser<S> {
    fn deliver(&mut self, event: usize, Frame { kind, misc, body }: Frame) {
        let events = &self.events.list;
        if kind == kind::SAMPLE {
            match SampleRecord::parse(
                event,
                &self.events,
                &self.info,
                misc,
                body,
                &mut self.scratch,
            ) {
                Some(record) => self.sink.sample(&record),
                None => self.tally.bad_samples += 1,
            }
        } else if let kind::SWITCH | kind::SWITCH_CPU_WIDE = kind {
            match self.events.task_of(body).zip(self.events.time_of(body)) {
                Some(((pid, tid), time)) => {
                    let direction = Direction::of(misc);
                    self.sink.switch(
                        events,
                        Switch {
                            pid,
                            tid,
                            time,
                            direction,
                        },
                    );
                }
                None => self.tally.bad_records += 1,
            }
        } else {
            match Record::parse(kind, misc, body) {
                Some(record) => {
                    if let Record::Mmap(mmap) = &record
                        && let Some(inode) = Mmap::inode(kind, misc, body)
                    {
                        self.sink.inode(mmap.path, inode);
                    }
                    if self.sink.wants_switches(events)
                        && let Some(time @ 1..) = self.events.time_of(body)
                    {
                        self.sink.time_of(events, &record, time);
                    }
                    self.sink.record(events, record);
                }
                None => self.tally.bad_records += 1,
            }
        }
    }
}
