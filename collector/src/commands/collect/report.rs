//! Saves and prints each interval of `stat` as it comes.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use pmuscope_shared::counters::{Row, Spread};
use pmuscope_shared::run::{Ending, Header, Interval, RepeatSum};

use super::run_file::RunFile;
use crate::counting::Sink;
use crate::terminal;

const UNSAVED: &str = "can't save the run";

/// Writes counts for people or for other programs.
pub trait Printer {
    /// Prints an interval and its `rows`. With a `spread`, they are the means of repeats.
    fn print(
        &mut self,
        header: &Header,
        interval: &Interval,
        rows: Vec<Row>,
        spread: Option<Spread>,
    ) -> io::Result<()>;
    /// Completes the output of a run that took this many seconds.
    fn finish(&mut self, seconds: f64, ending: &Ending) -> io::Result<()>;
}

pub struct Report<'a> {
    path: Option<&'a Path>,
    file: Option<RunFile>,
    printer: Option<Box<dyn Printer>>,
    /// Why printing stopped. A run that is being saved goes on without it.
    unprinted: Option<io::Error>,
    /// Nothing but the user will end the run.
    endless: bool,
    end: u64,
}

impl<'a> Report<'a> {
    pub fn new(path: Option<&'a Path>, printer: Option<Box<dyn Printer>>, endless: bool) -> Self {
        Report {
            path,
            file: None,
            printer,
            unprinted: None,
            endless,
            end: 0,
        }
    }

    /// Whether no interval has come.
    pub fn is_empty(&self) -> bool {
        self.end == 0
    }

    /// Saves one repeat.
    pub fn repeat(&mut self, repeat: &Interval) -> Result<()> {
        let saved = self.file.as_mut().map(|file| file.repeat(repeat));
        saved.unwrap_or(Ok(())).context(UNSAVED)
    }

    /// Saves and prints the mean of the repeats.
    pub fn mean(&mut self, header: &Header, sum: &RepeatSum) -> Result<()> {
        let spread = Some(sum.averager.spread()).filter(|spread| spread.repeats > Some(1));
        self.add(header, &sum.mean(), |_| sum.averager.rows(), spread)
    }

    /// `rows` gives those of the interval, which began so many nanoseconds into the run.
    fn add(
        &mut self,
        header: &Header,
        interval: &Interval,
        rows: impl FnOnce(u64) -> Vec<Row>,
        spread: Option<Spread>,
    ) -> Result<()> {
        if let Some(file) = &mut self.file {
            file.interval(interval).context(UNSAVED)?;
        }
        let start = std::mem::replace(&mut self.end, interval.end);
        if let Some(printer) = self.printer.as_mut().filter(|_| self.unprinted.is_none()) {
            self.unprinted = printer.print(header, interval, rows(start), spread).err();
        }
        Ok(())
    }

    /// Completes the file, and then the output. The inner error is the output's.
    pub fn finish(self, ending: &Ending) -> Result<io::Result<()>> {
        if let Some(mut file) = self.file {
            file.finish(ending).context(UNSAVED)?;
        }
        Ok(match (self.unprinted, self.printer) {
            (Some(error), _) => Err(error),
            (None, Some(mut printer)) => printer.finish(self.end as f64 / 1e9, ending),
            (None, None) => Ok(()),
        })
    }
}

impl Sink for Report<'_> {
    fn begin(&mut self, header: &Header) -> Result<()> {
        if let Some(path) = self.path {
            self.file = Some(RunFile::create(path, header).context(UNSAVED)?);
        }
        for note in &header.notes {
            terminal::warn(note);
        }
        if self.endless {
            terminal::note(format_args!("counting {} until Ctrl-C", header.target));
        }
        Ok(())
    }

    fn interval(&mut self, header: &Header, interval: &Interval) -> Result<()> {
        self.add(header, interval, |start| header.rows(start, interval), None)?;

        // A run that is read once is over by now, and its exit status still counts.
        let is_pointless = self.file.is_none() && header.interval_ms.is_some();
        match self.unprinted.take_if(|_| is_pointless) {
            Some(error) => Err(error.into()),
            None => Ok(()),
        }
    }

    fn wants_checkpoints(&self) -> bool {
        self.path.is_some_and(Path::is_file)
    }

    fn checkpoint(&mut self, header: &Header, so_far: &Interval) -> Result<()> {
        let file = match (&mut self.file, self.path) {
            (Some(file), _) => file,
            (none, Some(path)) => none.insert(RunFile::create(path, header).context(UNSAVED)?),
            (None, None) => return Ok(()),
        };
        file.checkpoint(so_far).context(UNSAVED)
    }
}
