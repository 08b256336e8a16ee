//! The bytes of a run: a magic number, a version, then frames. It is written as it is counted, so whatever reached
//! the disk before a crash can be read.

use std::io::{self, Read, Write};

use super::{Ending, Header, Interval, Reading};

/// The first bytes of every run.
pub const MAGIC: &[u8; 8] = b"PMUSCRUN";
const VERSION: u32 = 1;

const HEADER: u8 = b'H';
const INTERVAL: u8 = b'I';
const ENDING: u8 = b'E';

const ABSENT: u8 = 0;
const EXACT: u8 = 1;
const MULTIPLEXED: u8 = 2;

/// Room for 4,096 CPUs by 1,000 events, and small enough that a hostile upload can't take much memory.
const MAX_CELLS: usize = 1 << 22;
const MAX_JSON_BYTES: u32 = 4 << 20;
const MAX_INTERVAL_BYTES: u32 = 128 << 20;

/// Why bytes are not a run that can be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not a pmuscope run: make one with `pmuscope stat -o FILE`")]
    NotARun,
    #[error("this run has format version {0}, and this pmuscope reads version {VERSION}: use a newer pmuscope")]
    Version(u32),
    #[error("the run is damaged at byte {offset}: {fault}")]
    Damaged { offset: u64, fault: String },
    #[error("the run has {scopes} scopes by {columns} events; it must have 1 to {MAX_CELLS} counts in an interval")]
    Size { scopes: usize, columns: usize },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Whether a file that starts with `bytes` is a run.
pub fn is_run(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Writes a run, each frame with one call to the output.
pub struct Writer<W> {
    out: W,
    frame: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W, header: &Header) -> io::Result<Self> {
        out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        let mut writer = Writer { out, frame: Vec::new() };
        writer.write(HEADER, |frame| Ok(serde_json::to_writer(frame, header)?))?;
        Ok(writer)
    }

    pub fn interval(&mut self, interval: &Interval) -> io::Result<()> {
        self.write(INTERVAL, |frame| {
            put(frame, interval.end);
            let mut previous = 0;
            for cell in &interval.cells {
                let Some(Reading { raw, enabled, running, scaled }) = *cell else {
                    frame.push(ABSENT);
                    continue;
                };
                let exact = running == enabled && scaled == raw;
                frame.push(if exact { EXACT } else { MULTIPLEXED });
                put(frame, raw);
                // Neighbours were enabled for nearly the same time.
                let change = enabled.wrapping_sub(previous) as i64;
                put(frame, ((change << 1) ^ (change >> 63)) as u64);
                previous = enabled;
                if !exact {
                    put(frame, running);
                    put(frame, scaled);
                }
            }
            Ok(())
        })
    }

    /// Marks the run as complete.
    pub fn finish(&mut self, ending: &Ending) -> io::Result<()> {
        self.write(ENDING, |frame| Ok(serde_json::to_writer(frame, ending)?))
    }

    /// The output, which always holds whole frames.
    pub fn output(&self) -> &W {
        &self.out
    }

    fn write(&mut self, kind: u8, fill: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
        self.frame.clear();
        self.frame.extend([kind, 0, 0, 0, 0]);
        fill(&mut self.frame)?;
        let length = u32::try_from(self.frame.len() - 5).map_err(io::Error::other)?;
        self.frame[1..5].copy_from_slice(&length.to_le_bytes());
        self.out.write_all(&self.frame)
    }
}

/// Reads a run an interval at a time.
pub struct Reader<R> {
    input: R,
    header: Header,
    ending: Option<Ending>,
    frame: Vec<u8>,
    /// Of the frame in hand, and of the next.
    offsets: (u64, u64),
    last_end: u64,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R) -> Result<Self, Error> {
        let mut reader =
            Reader { input, header: Header::default(), ending: None, frame: Vec::new(), offsets: (0, 12), last_end: 0 };
        if !reader.fill(12)? || !is_run(&reader.frame) {
            return Err(Error::NotARun);
        }
        match reader.word(8) {
            VERSION => {}
            version => return Err(Error::Version(version)),
        }
        if reader.next_frame()? != Some(HEADER) {
            return Err(reader.damaged("its header is missing or cut short"));
        }
        reader.header = serde_json::from_slice(&reader.frame).map_err(|error| reader.damaged(error))?;
        let (scopes, columns) = (reader.header.scopes.len(), reader.header.columns.len());
        if !(1..=MAX_CELLS).contains(&scopes.saturating_mul(columns)) {
            return Err(Error::Size { scopes, columns });
        }
        Ok(reader)
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Once every interval is read: how the run ended, or `None` if it was cut short or is still being counted.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// Reads the next interval into `interval`. Gives `false` when no whole one is left.
    pub fn next_interval(&mut self, interval: &mut Interval) -> Result<bool, Error> {
        loop {
            match self.next_frame()? {
                None => return Ok(false),
                Some(INTERVAL) => break,
                Some(ENDING) => self.ending = Some(serde_json::from_slice(&self.frame).map_err(|e| self.damaged(e))?),
                Some(HEADER) => return Err(self.damaged("it has a second header")),
                // Later releases may add frames under other letters.
                Some(kind) if kind.is_ascii_alphabetic() => {}
                Some(kind) => return Err(self.damaged(format!("no frame starts with the byte {kind:#04x}"))),
            }
        }
        let cells = self.header.scopes.len() * self.header.columns.len();
        decode(&self.frame, cells, interval)
            .ok_or_else(|| self.damaged(format!("an interval does not hold its {cells} counts")))?;
        if interval.end < self.last_end {
            return Err(self.damaged("an interval ends before the one before it"));
        }
        self.last_end = interval.end;
        Ok(true)
    }

    fn next_frame(&mut self) -> Result<Option<u8>, Error> {
        self.offsets.0 = self.offsets.1;
        if !self.fill(5)? {
            return Ok(None);
        }
        let (kind, length) = (self.frame[0], self.word(1));
        let limit = if kind == INTERVAL { MAX_INTERVAL_BYTES } else { MAX_JSON_BYTES };
        if length > limit {
            return Err(self.damaged(format!("a frame claims {length} bytes, and the limit is {limit}")));
        }
        self.offsets.1 += 5 + u64::from(length);
        Ok(self.fill(length)?.then_some(kind))
    }

    /// Reads `length` bytes, growing the buffer only as they arrive. Gives `false` if the input ends first.
    fn fill(&mut self, length: u32) -> io::Result<bool> {
        self.frame.clear();
        Ok(self.input.by_ref().take(length.into()).read_to_end(&mut self.frame)? == length as usize)
    }

    fn word(&self, at: usize) -> u32 {
        u32::from_le_bytes([0, 1, 2, 3].map(|byte| self.frame[at + byte]))
    }

    fn damaged(&self, fault: impl ToString) -> Error {
        Error::Damaged { offset: self.offsets.0, fault: fault.to_string() }
    }
}

fn decode(mut bytes: &[u8], cells: usize, interval: &mut Interval) -> Option<()> {
    let bytes = &mut bytes;
    interval.end = take(bytes)?;
    interval.cells.clear();
    let mut enabled = 0u64;
    for _ in 0..cells {
        let form = *bytes.split_off_first()?;
        if form == ABSENT {
            interval.cells.push(None);
            continue;
        }
        let (raw, change) = (take(bytes)?, take(bytes)?);
        enabled = enabled.wrapping_add((change >> 1) ^ (change & 1).wrapping_neg());
        let (running, scaled) = match form {
            EXACT => (enabled, raw),
            MULTIPLEXED => (take(bytes).filter(|&running| running <= enabled)?, take(bytes)?),
            _ => return None,
        };
        interval.cells.push(Some(Reading { raw, enabled, running, scaled }));
    }
    bytes.is_empty().then_some(())
}

/// Appends `number` as LEB128.
fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
