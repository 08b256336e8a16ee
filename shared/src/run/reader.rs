//! Reading a run in chunks of any size.

use super::cells::{self, Mark};
use super::frame::{
    ENDING, Frame, HEAD_BYTES, HEADER, INTERVAL, MAGIC, MAX_JSON_BYTES, PREAMBLE_BYTES, REPEAT,
    VERSION,
};
use super::{Ending, Error, Header, Interval};

/// The limit on the cells of an interval, which leaves room for 4,096 CPUs by 1,000 events.
pub(super) const MAX_CELLS: usize = 1 << 22;

/// Checks and decodes the frames that follow a run's header. It holds no more than the frame that
/// is arriving.
#[derive(Clone, Debug)]
pub struct Reader {
    /// How many cells each interval has.
    cells: usize,
    /// The start of a frame that is not yet whole.
    pending: Vec<u8>,
    /// Where `pending` starts in the run.
    offset: u64,
    last: Interval,
    /// The marks of the interval `last`.
    marks: Vec<Mark>,
    ending: Option<Ending>,
}

impl Reader {
    /// A run's header always lies within this many bytes from its start.
    pub const START_BYTES: usize = PREAMBLE_BYTES + HEAD_BYTES + MAX_JSON_BYTES;

    /// Reads the header from a run's first bytes. Also returns the bytes after the header, which
    /// the caller must pass to [`Self::feed`].
    pub fn start(bytes: &[u8]) -> Result<(Header, Reader, &[u8]), Error> {
        let after_magic = bytes
            .strip_prefix(MAGIC)
            .and_then(<[u8]>::split_first_chunk);
        let (&version, mut rest) = after_magic.ok_or(Error::NotARun)?;
        match u32::from_le_bytes(version) {
            VERSION => {}
            version => return Err(Error::Version(version)),
        }

        let damaged = |fault| Error::Damaged {
            offset: PREAMBLE_BYTES as u64,
            fault,
        };
        let frame = Frame::take(&mut rest)
            .map_err(damaged)?
            .filter(|frame| frame.kind == HEADER);
        let frame = frame.ok_or_else(|| damaged("its header is missing or cut short".into()))?;
        let header: Header = serde_json::from_slice(frame.body()).map_err(Error::Header)?;

        let scopes = header.scopes.len();
        let columns = header.columns.len();
        let cells = scopes.saturating_mul(columns);
        if !(1..=MAX_CELLS).contains(&cells) {
            return Err(Error::Cells { scopes, columns });
        }

        let offset = (bytes.len() - rest.len()) as u64;
        Ok((
            header,
            Reader {
                cells,
                pending: Vec::new(),
                offset,
                last: Interval::default(),
                marks: Vec::new(),
                ending: None,
            },
            rest,
        ))
    }

    /// Takes the next bytes, and calls `each` with every interval that they complete, and with its
    /// frame.
    pub fn feed(
        &mut self,
        bytes: &[u8],
        mut each: impl FnMut(&Interval, &[u8]),
    ) -> Result<(), Error> {
        self.feed_marked(bytes, |interval, frame, _| each(interval, frame), |_| {})
    }

    /// Like [`Self::feed`], but `each` also gets the interval's marks, and `each_repeat` gets the
    /// frame of each repeat.
    pub(super) fn feed_marked(
        &mut self,
        bytes: &[u8],
        mut each: impl FnMut(&Interval, &[u8], &[Mark]),
        mut each_repeat: impl FnMut(&[u8]),
    ) -> Result<(), Error> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend(bytes);
        let mut rest = pending.as_slice();

        while let Some(frame) = Frame::take(&mut rest).map_err(|fault| self.damaged(fault))? {
            match frame.kind {
                INTERVAL => {
                    self.interval(frame.body())?;
                    each(&self.last, frame.bytes, &self.marks);
                }
                REPEAT => {
                    self.check_repeat(frame.body())?;
                    each_repeat(frame.bytes);
                }
                ENDING => {
                    self.ending = Some(
                        serde_json::from_slice(frame.body())
                            .map_err(|fault| self.damaged(fault))?,
                    )
                }
                HEADER => return Err(self.damaged("it has a second header")),
                // Later releases may add frames under other letters.
                _ => {}
            }
            self.offset += frame.bytes.len() as u64;
        }

        pending.drain(..pending.len() - rest.len());
        self.pending = pending;
        Ok(())
    }

    /// The bytes of the run so far.
    pub fn size(&self) -> u64 {
        self.offset + self.pending.len() as u64
    }

    /// The nanoseconds that the whole intervals so far cover.
    pub fn nanoseconds(&self) -> u64 {
        self.last.end
    }

    /// How the run ended, once that has been fed.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    fn interval(&mut self, body: &[u8]) -> Result<(), Error> {
        let start = self.last.end;
        self.marks.clear();
        if cells::decode(body, self.cells, &mut self.last, &mut self.marks).is_none() {
            return Err(self.damaged(format!(
                "an interval does not hold its {} counts",
                self.cells
            )));
        }
        if self.last.end < start {
            return Err(self.damaged("an interval ends before the one before it"));
        }
        Ok(())
    }

    fn check_repeat(&self, body: &[u8]) -> Result<(), Error> {
        cells::decode(body, self.cells, &mut Interval::default(), &mut Vec::new()).ok_or_else(
            || self.damaged(format!("a repeat does not hold its {} counts", self.cells)),
        )
    }

    fn damaged(&self, fault: impl ToString) -> Error {
        Error::Damaged {
            offset: self.offset,
            fault: fault.to_string(),
        }
    }
}
