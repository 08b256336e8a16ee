//! Cuts a paste at perf's headings and at prompts, and tells perf's lines from the program's own.
//!
//! A block keeps no lines: each question reads them again, and nearly all are answered by the first
//! few.

use super::line::{self, Form, Line, Reading};
use super::numbers::Decimal;
use super::{MOST_EVENTS, json, separated, text};

/// The text from one heading or prompt to the next.
pub struct Block<'a> {
    /// What perf's heading says that it counted.
    pub subject: Option<&'a str>,
    text: &'a str,
    /// The number of the line that `text` starts in.
    first_line: usize,
}

/// The lines of `text`, whichever way they end.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n')
        .flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

/// Where `line` is in `text`, of which it is a part.
fn offset(line: &str, text: &str) -> usize {
    line.as_ptr().addr() - text.as_ptr().addr()
}

/// The blocks of `whole`, in order.
pub fn blocks(whole: &str) -> impl Iterator<Item = Block<'_>> {
    let mut headings = lines(whole)
        .zip(1..)
        .filter_map(|(line, number)| Some((text::heading(line)?, line, number)));
    let mut next = Some((None, &whole[..0], 1));
    std::iter::from_fn(move || {
        let (subject, heading, first_line) = next?;
        next = headings.next();
        let end = next.map_or(whole.len(), |(_, line, _)| offset(line, whole));
        Some(Block {
            subject,
            text: &whole[offset(heading, whole) + heading.len()..end],
            first_line,
        })
    })
}

impl<'a> Block<'a> {
    /// Every line that could be perf's, with its number.
    fn candidates(
        &self,
        reader: &mut separated::Reader<'a>,
    ) -> impl Iterator<Item = (usize, Line<'a>)> {
        (self.first_line..)
            .zip(lines(self.text))
            .filter(|(_, written)| !written.is_empty())
            .filter_map(|(number, written)| {
                let line = text::closing_time(written).or_else(|| {
                    let written = line::without_progress(written);
                    let reading =
                        json::reading(written).or_else(|| reader.reading(written, number));
                    reading
                        .or_else(|| self.text_reading(written))
                        .map(Line::Reading)
                });
                Some((number, line?))
            })
    }

    /// `written` is one of this block's lines.
    fn text_reading(&self, written: &'a str) -> Option<Reading<'a>> {
        let mut reading = text::reading(written)?;
        if reading.running.is_none() {
            reading.running = text::later_share(lines(
                &self.text[offset(written, self.text) + written.len()..],
            ));
        }
        Some(reading)
    }

    /// The first line of some kind. It is not looked for behind more count-like lines than a text
    /// may have events.
    fn find<T>(&self, wanted: impl Fn(Line) -> Option<T>) -> Option<T> {
        self.candidates(&mut Default::default())
            .take(MOST_EVENTS)
            .find_map(|(_, line)| wanted(line))
    }

    /// The shape of the first count that is surely perf's.
    fn sure_shape(&self) -> Option<(Form, bool)> {
        self.find(|line| line.shape().filter(|_| line.is_sure()))
    }

    /// Whether it has perf's heading, or a line with marks that only perf would print.
    pub fn is_perfs(&self) -> bool {
        self.subject.is_some() || self.find(|line| line.is_sure().then_some(())).is_some()
    }

    /// perf's lines, with their numbers. Under its heading, they run up to the elapsed time.
    /// Without a heading, they are those that have the shape of the ones that are surely perf's.
    pub fn lines(
        &self,
        reader: &mut separated::Reader<'a>,
    ) -> impl Iterator<Item = (usize, Line<'a>)> {
        let (sure, has_heading, mut ended) = (self.sure_shape(), self.subject.is_some(), false);
        self.candidates(reader).filter(move |(_, line)| {
            ended |= matches!(line, Line::Elapsed(_));
            let fits = |shape| {
                sure.is_none_or(|sure| shape == sure)
                    || (has_heading && shape == (Form::Text, false))
            };
            line.is_sure() || line.shape().is_none_or(|shape| fits(shape) && !ended)
        })
    }

    /// The mark that its first unambiguous number has.
    pub fn decimal(&self) -> Option<Decimal> {
        self.lines(&mut Default::default())
            .find_map(|(_, line)| Decimal::shown_by(&line))
    }
}
