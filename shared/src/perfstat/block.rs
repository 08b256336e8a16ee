//! Cuts a paste at perf's headings and at prompts, and tells perf's lines from the program's own.
//!
//! A block keeps no lines: each question reads them again, and nearly all are answered by the first
//! few.

use std::borrow::BorrowMut;

use super::line::{self, Form, Line, Reading, lines, offset};
use super::numbers::Decimal;
use super::tidy::Passage;
use super::{MAX_EVENTS, json, recognize, separated, short, text};

/// The text from one heading or prompt to the next.
pub struct Block<'a> {
    /// What perf's heading says was counted. It is empty for simpleperf, whose heading does not
    /// say.
    pub subject: Option<&'a str>,
    /// The number of runs that the heading gives.
    pub repeats: Option<usize>,
    pub passage: &'a Passage<'a>,
    text: &'a str,
    /// The index in the passage of the line that `text` starts in.
    first_line: usize,
}

/// A line of a block.
pub struct Entry<'a> {
    /// The line's number in the paste.
    pub number: usize,
    pub written: &'a str,
    /// The parsed line, if it is one of perf's.
    pub line: Option<Line<'a>>,
}

/// The blocks of a passage, in order.
pub fn blocks<'a>(passage: &'a Passage<'a>) -> impl Iterator<Item = Block<'a>> {
    let whole = &*passage.text;
    let mut headings = lines(whole)
        .enumerate()
        .filter_map(|(index, line)| Some((text::heading(line)?, index)));
    let start = text::Heading {
        subject: None,
        repeats: None,
        written: &whole[..0],
    };
    let mut next = Some((start, 0));

    std::iter::from_fn(move || {
        let (heading, first_line) = next.take()?;
        next = headings.next();
        let start = offset(heading.written, whole) + heading.written.len();
        let end = next
            .as_ref()
            .map_or(whole.len(), |(next, _)| offset(next.written, whole));
        Some(Block {
            subject: heading.subject,
            repeats: heading.repeats,
            passage,
            text: &whole[start..end],
            first_line,
        })
    })
}

impl<'a> Block<'a> {
    /// Every line, with what it says if it could be perf's.
    fn candidates(
        &self,
        mut reader: impl BorrowMut<separated::Reader<'a>>,
    ) -> impl Iterator<Item = Entry<'a>> {
        (self.first_line..)
            .zip(lines(self.text))
            .map(move |(index, written)| {
                let number = self.passage.line_number(index);
                Entry {
                    number,
                    written,
                    line: self.line(written, number, reader.borrow_mut()),
                }
            })
    }

    fn line(
        &self,
        written: &'a str,
        number: usize,
        reader: &mut separated::Reader<'a>,
    ) -> Option<Line<'a>> {
        if written.is_empty() {
            return None;
        }
        if let Some(time) = text::closing_time(written) {
            return Some(time);
        }

        let count = line::without_progress(written);
        if count.len() > line::MAX_LENGTH {
            return None;
        }

        if let Some(reading) = json::reading(count).or_else(|| reader.reading(count, number)) {
            return Some(Line::Reading(reading));
        }
        if reader.is_metric(count, number) {
            return Some(Line::Metric);
        }

        let reading = self.text_reading(count).or_else(|| short::reading(count));
        reading
            .map(Line::Reading)
            .or_else(|| text::is_titles(written).then_some(Line::Titles))
    }

    /// Parses `written`, which must be one of this block's lines, as the text form.
    fn text_reading(&self, written: &'a str) -> Option<Reading<'a>> {
        let mut reading = text::reading(written)?;
        if reading.running.is_none() && reading.spread.is_none() {
            let rest = &self.text[offset(written, self.text) + written.len()..];
            text::add_later_notes(&mut reading, lines(rest));
        }
        Some(reading)
    }

    /// Finds the first line that `wanted` accepts. The search stops after as many count-like lines
    /// as a text may have events.
    fn find<T>(&self, wanted: impl FnMut(Line) -> Option<T>) -> Option<T> {
        self.candidates(separated::Reader::default())
            .filter_map(|entry| entry.line)
            .take(MAX_EVENTS)
            .find_map(wanted)
    }

    /// The shape of the first count that is surely perf's.
    fn sure_shape(&self) -> Option<(Form, bool)> {
        self.find(|line| line.shape().filter(|_| line.is_sure()))
    }

    /// Whether it has perf's heading, a line with marks that only perf would print, or two counts
    /// with the names of events.
    pub fn is_perfs(&self) -> bool {
        let mut has_named_count = false;
        let mut is_evidence = |line: Line| match line {
            line if line.is_sure() => true,
            Line::Reading(reading) if recognize::is_likely_event(&reading.event) => {
                std::mem::replace(&mut has_named_count, true)
            }
            _ => false,
        };
        self.subject.is_some() || self.find(|line| is_evidence(line).then_some(())).is_some()
    }

    /// Every line, with what it says if it is perf's. Under its heading, perf's lines run up to the
    /// elapsed time. Without a heading, they are those that have the shape of the ones that are
    /// surely perf's.
    pub fn entries(
        &self,
        reader: impl BorrowMut<separated::Reader<'a>>,
    ) -> impl Iterator<Item = Entry<'a>> {
        let sure = self.sure_shape();
        let has_heading = self.subject.is_some();
        let mut ended = false;
        let mut is_perfs = move |line: &Line| {
            ended |= matches!(line, Line::Elapsed(..));
            let Some(shape) = line.shape() else {
                return true;
            };
            let fits = sure.is_none_or(|sure| shape == sure)
                || (has_heading && shape == (Form::Text, false));
            // Among whole lines of `-x`, a short one has been cut off.
            let is_cut = shape.0 == Form::Short && sure.is_some_and(|it| it.0 == Form::Separated);
            (line.is_sure() && !is_cut) || (fits && !ended)
        };
        self.candidates(reader).map(move |entry| Entry {
            line: entry.line.filter(&mut is_perfs),
            ..entry
        })
    }

    /// The decimal mark of the block's first unambiguous number.
    pub fn decimal(&self) -> Option<Decimal> {
        self.entries(separated::Reader::default())
            .find_map(|entry| Decimal::shown_by(&entry.line?))
    }
}
