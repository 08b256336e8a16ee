//! The file of a run that is being counted.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use pmuscope_shared::run::{Ending, Header, Interval, Writer};

/// A run whose unfinished interval can be saved too, to be written over by the finished one.
pub struct RunFile {
    writer: Writer<File>,
    /// A checkpoint follows the last whole interval.
    has_checkpoint: bool,
}

impl RunFile {
    pub fn create(path: &Path, header: &Header) -> io::Result<Self> {
        Ok(RunFile {
            writer: Writer::new(File::create(path)?, header)?,
            has_checkpoint: false,
        })
    }

    pub fn interval(&mut self, interval: &Interval) -> io::Result<()> {
        self.writer.interval(interval)?;
        if std::mem::take(&mut self.has_checkpoint) {
            let mut file = self.writer.output();
            let end = file.stream_position()?;
            file.set_len(end)?;
        }
        Ok(())
    }

    pub fn repeat(&mut self, repeat: &Interval) -> io::Result<()> {
        self.writer.repeat(repeat)
    }

    /// Saves the interval so far. The file must be a regular one.
    pub fn checkpoint(&mut self, so_far: &Interval) -> io::Result<()> {
        let start = self.writer.output().stream_position()?;
        self.interval(so_far)?;
        self.writer.output().seek(SeekFrom::Start(start))?;
        self.has_checkpoint = true;
        Ok(())
    }

    pub fn finish(&mut self, ending: &Ending) -> io::Result<()> {
        self.writer.finish(ending)
    }
}
