//! Cutting a stream of bytes, which comes in chunks of any size, into records.

use super::bytes::{ByteCursor, Order};
use super::layout::{RECORD_HEADER_SIZE, kind};
use super::{Error, Warning};

/// A record that has not been parsed.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub kind: u32,
    pub misc: u16,
    pub body: ByteCursor<'a>,
}

pub(super) struct Framer {
    order: Order,
    /// The start of a record that the last chunk did not finish.
    carry: Vec<u8>,
    /// Bytes of trace data still to pass over. They follow their record, whose size leaves them
    /// out.
    skip: u64,
    /// The file offset of the next record.
    offset: u64,
    /// The damage that stopped the stream. Nothing marks the start of a record, so reading can't
    /// resume after a wrong size.
    fault: Option<Warning>,
}

impl Framer {
    /// A framer for a stream whose first record is at `offset` of its file.
    pub fn new(order: Order, offset: u64) -> Self {
        Framer {
            order,
            carry: Vec::new(),
            skip: 0,
            offset,
            fault: None,
        }
    }

    /// Hands each record that `bytes` completes to `take`.
    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        mut take: impl FnMut(Frame) -> Result<(), Error>,
    ) -> Result<(), Error> {
        while !bytes.is_empty() && self.fault.is_none() {
            if self.skip > 0 {
                let skipped = self.skip.min(bytes.len() as u64);
                self.skip -= skipped;
                bytes = &bytes[skipped as usize..];
            } else if let Some(record) = bytes
                .get(..self.needed(bytes))
                .filter(|_| self.carry.is_empty())
            {
                bytes = &bytes[record.len()..];
                self.deliver(record, &mut take)?;
            } else {
                let (more, rest) =
                    bytes.split_at(bytes.len().min(self.needed(&self.carry) - self.carry.len()));
                self.carry.extend_from_slice(more);
                bytes = rest;
                if self.carry.len() == self.needed(&self.carry) {
                    let record = std::mem::take(&mut self.carry);
                    self.deliver(&record, &mut take)?;
                }
            }
        }
        Ok(())
    }

    /// Whether the stream is damaged, so that no more of it will be read.
    pub fn is_stopped(&self) -> bool {
        self.fault.is_some()
    }

    /// What was wrong with the stream, now that it has ended.
    pub fn finish(self) -> Option<Warning> {
        self.fault
            .or((!self.carry.is_empty()).then_some(Warning::PartialRecord(self.carry.len() as u64)))
    }

    /// The size of the record that starts with `start`, or of its header while that is not whole.
    #[inline]
    fn needed(&self, start: &[u8]) -> usize {
        let claimed = start
            .get(6..)
            .and_then(|size| ByteCursor::new(size, self.order).u16());
        RECORD_HEADER_SIZE.max(claimed.unwrap_or(0).into())
    }

    #[inline(always)]
    fn deliver(
        &mut self,
        record: &[u8],
        take: &mut impl FnMut(Frame) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut body = ByteCursor::new(record, self.order);
        let kind = body.u32().unwrap_or(0);
        let misc = body.u16().unwrap_or(0);
        let size = body.u16().unwrap_or(0);

        if usize::from(size) < RECORD_HEADER_SIZE {
            self.fault = Some(Warning::BadRecord {
                at: self.offset,
                size,
            });
            return Ok(());
        }

        self.skip = match kind {
            kind::AUXTRACE => { body }.u64().unwrap_or(0),
            kind::TRACING_DATA => { body }
                .u32()
                .map_or(0, |size| u64::from(size).next_multiple_of(8)),
            _ => 0,
        };
        self.offset = self
            .offset
            .saturating_add(self.skip)
            .saturating_add(size.into());
        take(Frame { kind, misc, body })
    }
}
