//! Putting records in order of time.
//!
//! The recorder empties the buffer of each CPU in turn, and then marks the end of a round. A record
//! may be older than others of its round and of the round before, but not older than any from
//! before that. So when a round ends, all that is no newer than the newest record of the round
//! before can go, and two rounds are all that is ever held.

use super::bytes::{ByteCursor, Order};
use super::framing::Frame;

/// A round is ended early when it grows to this many bytes, since old files do not mark their
/// rounds.
const MAX_ROUND: usize = 32 << 20;

struct Waiting {
    time: u64,
    /// Where the body is in its round's bytes.
    start: u32,
    size: u16,
    misc: u16,
    event: u16,
    kind: u8,
    /// Which of the two rounds it belongs to.
    round: bool,
}

pub(super) struct Sorter {
    order: Order,
    waiting: Vec<Waiting>,
    rounds: [Vec<u8>; 2],
    round: bool,
    newest: u64,
    newest_of_last_round: u64,
    /// The time of the newest record that has been delivered.
    pub released: u64,
}

impl Sorter {
    pub fn new(order: Order) -> Self {
        let rounds = Default::default();
        Sorter {
            order,
            waiting: Vec::new(),
            rounds,
            round: false,
            newest: 0,
            newest_of_last_round: 0,
            released: 0,
        }
    }

    /// Holds a kernel record, with the index of its event, until its turn.
    #[inline(always)]
    pub fn push(&mut self, time: u64, event: usize, frame: Frame) {
        let round = self.round;
        let Frame { kind, misc, body } = frame;
        let bytes = &mut self.rounds[usize::from(round)];
        let start = bytes.len() as u32;
        let size = body.rest.len() as u16;
        self.waiting.push(Waiting {
            time,
            start,
            size,
            misc,
            event: event as u16,
            kind: kind as u8,
            round,
        });
        bytes.extend_from_slice(body.rest);
        self.newest = self.newest.max(time);
    }

    /// Whether the round must end now, to bound memory.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.rounds[usize::from(self.round)].len() + self.waiting.len() * size_of::<Waiting>() / 2
            >= MAX_ROUND
    }

    /// Delivers the records that no later record can precede. Records of equal time keep their
    /// order.
    pub fn end_round(&mut self, mut take: impl FnMut(usize, Frame)) {
        self.waiting.sort_by_key(|record| record.time);
        let ready = self
            .waiting
            .partition_point(|record| record.time <= self.newest_of_last_round);

        for record in self.waiting.drain(..ready) {
            let bytes = &self.rounds[usize::from(record.round)][record.start as usize..]
                [..record.size.into()];
            let body = ByteCursor::new(bytes, self.order);
            self.released = self.released.max(record.time);
            take(
                record.event.into(),
                Frame {
                    kind: record.kind.into(),
                    misc: record.misc,
                    body,
                },
            );
        }

        self.newest_of_last_round = self.newest;
        self.round = !self.round;
        self.rounds[usize::from(self.round)].clear();
    }
}
