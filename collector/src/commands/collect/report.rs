//! Saves and prints each interval of `stat` as it comes.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use pmuscope_shared::run::{Ending, Header, Interval, Writer};

use super::counts::Printer;
use crate::counting::Sink;
use crate::terminal;

const UNSAVED: &str = "can't save the run";

pub struct Report<'a> {
    path: Option<&'a Path>,
    file: Option<Writer<File>>,
    printer: Option<Printer>,
    /// Why printing stopped. A run that is being saved goes on without it.
    unprinted: Option<io::Error>,
    /// Nothing but the user will end the run.
    endless: bool,
    end: u64,
}

impl<'a> Report<'a> {
    pub fn new(path: Option<&'a Path>, printer: Option<Printer>, endless: bool) -> Self {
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

    /// Completes the file, and then the output. The inner error is the output's.
    pub fn finish(mut self, ending: &Ending) -> Result<io::Result<()>> {
        self.file
            .as_mut()
            .map(|file| file.finish(ending))
            .transpose()
            .context(UNSAVED)?;
        let finish = || {
            self.printer.map_or(Ok(()), |printer| {
                printer.finish(self.end as f64 / 1e9, ending)
            })
        };
        Ok(self.unprinted.map_or_else(finish, Err))
    }
}

impl Sink for Report<'_> {
    fn begin(&mut self, header: &Header) -> Result<()> {
        header.notes.iter().for_each(terminal::warn);
        if self.endless {
            terminal::note(format_args!("counting {} until Ctrl-C", header.target));
        }
        self.file = self
            .path
            .map(|path| Writer::new(File::create(path)?, header))
            .transpose()
            .context(UNSAVED)?;
        Ok(())
    }

    fn interval(&mut self, header: &Header, interval: &Interval) -> Result<()> {
        self.file
            .as_mut()
            .map(|file| file.interval(interval))
            .transpose()
            .context(UNSAVED)?;
        let start = std::mem::replace(&mut self.end, interval.end);
        if let Some(printer) = self.printer.as_mut().filter(|_| self.unprinted.is_none()) {
            self.unprinted = printer
                .print(&header.columns, header.rows(start, interval))
                .err();
        }
        // A run that is read once is over by now, and its exit status still counts.
        let is_pointless = self.file.is_none() && header.interval_ms.is_some();
        self.unprinted
            .take_if(|_| is_pointless)
            .map_or(Ok(()), |error| Err(error.into()))
    }
}
