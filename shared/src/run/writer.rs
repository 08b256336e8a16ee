//! Writing a run as it is counted.

use std::io::{self, Write};

use serde::Serialize;

use super::frame::{self, ENDING, HEADER, INTERVAL, MAGIC, MAX_JSON_BYTES, REPEAT, VERSION};
use super::{Ending, Header, Interval, Reader, cells};

/// Writes a run, each frame with one call to the output.
pub struct Writer<W> {
    out: W,
    frame: Vec<u8>,
}

impl<W: Write> Writer<W> {
    /// Refuses a header that is past the limits of a reader.
    pub fn new(mut out: W, header: &Header) -> io::Result<Self> {
        let mut start = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        frame::append(&mut start, HEADER, |body| put_json(body, header));
        Reader::start(&start).map_err(io::Error::other)?;
        out.write_all(&start)?;
        Ok(Writer {
            out,
            frame: Vec::new(),
        })
    }

    pub fn interval(&mut self, interval: &Interval) -> io::Result<()> {
        self.write(INTERVAL, |body| cells::encode(body, interval))
    }

    /// Writes one repeat, whose `end` is its length. The mean of all follows them as the run's one
    /// interval.
    pub fn repeat(&mut self, repeat: &Interval) -> io::Result<()> {
        let mut body = Vec::new();
        cells::encode(&mut body, repeat);
        if body.len() > MAX_JSON_BYTES {
            return Err(io::Error::other(
                "a repeat has too many counts: sum its CPUs, or count fewer events",
            ));
        }
        self.write(REPEAT, |frame| frame.extend(body))
    }

    /// Marks the run as complete.
    pub fn finish(&mut self, ending: &Ending) -> io::Result<()> {
        self.write(ENDING, |body| put_json(body, ending))
    }

    /// The output, which always holds whole frames.
    pub fn output(&self) -> &W {
        &self.out
    }

    fn write(&mut self, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        self.frame.clear();
        frame::append(&mut self.frame, kind, fill);
        self.out.write_all(&self.frame)
    }
}

fn put_json(body: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(body, value)
        .expect("its keys are text, and writing to memory cannot fail");
}
