//! The body of an interval's frame: its end, then its cells, all in LEB128.

use std::ops::Range;

use super::{Interval, Reading};

const ABSENT: u8 = 0;
const EXACT: u8 = 1;
const MULTIPLEXED: u8 = 2;
/// How many cells lie between two marks. At this spacing, marks take a fiftieth of the size of
/// typical cells.
const CELLS_A_MARK: usize = 64;

/// A position in a body where a cell starts. It lets one CPU's cells be read without decoding all
/// those before them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    /// How many bytes lie between this position and the end of the body.
    left: usize,
    /// The enabled time of the previous cell, from which the next cell stores its difference.
    enabled: u64,
}

pub(super) fn encode(out: &mut Vec<u8>, interval: &Interval) {
    put(out, interval.end);
    let mut previous = 0;
    for cell in &interval.cells {
        let Some(Reading {
            raw,
            enabled,
            running,
            scaled,
        }) = *cell
        else {
            out.push(ABSENT);
            continue;
        };

        let exact = running == enabled && scaled == raw;
        out.push(if exact { EXACT } else { MULTIPLEXED });
        put(out, raw);

        // Neighbouring cells were enabled for nearly the same time, so their difference is short.
        // It is zigzag-encoded because it may be negative.
        let change = enabled.wrapping_sub(previous) as i64;
        put(out, ((change << 1) ^ (change >> 63)) as u64);
        previous = enabled;

        if !exact {
            put(out, running);
            put(out, scaled);
        }
    }
}

/// Fills `interval` from `body`, and appends to `marks`. Returns `None` unless `body` holds exactly
/// `cells` cells.
pub(super) fn decode(
    mut body: &[u8],
    cells: usize,
    interval: &mut Interval,
    marks: &mut Vec<Mark>,
) -> Option<()> {
    interval.end = take(&mut body)?;
    interval.cells.clear();
    let mut enabled = 0;
    for at in 0..cells {
        if at > 0 && at % CELLS_A_MARK == 0 {
            marks.push(Mark {
                left: body.len(),
                enabled,
            });
        }
        interval.cells.push(take_cell(&mut body, &mut enabled)?);
    }
    body.is_empty().then_some(())
}

/// Fills `interval` with only the `wanted` cells of `body`. Its `marks` save time, and may be left
/// out.
pub(super) fn decode_part(
    mut body: &[u8],
    marks: &[Mark],
    wanted: Range<usize>,
    interval: &mut Interval,
) -> Option<()> {
    interval.end = take(&mut body)?;
    interval.cells.clear();

    let passed = &marks[..marks.len().min(wanted.start / CELLS_A_MARK)];
    let Mark { left, mut enabled } = *passed.last().unwrap_or(&Mark {
        left: body.len(),
        enabled: 0,
    });
    body = &body[body.len() - left..];

    for _ in passed.len() * CELLS_A_MARK..wanted.start {
        take_cell(&mut body, &mut enabled)?;
    }
    for _ in wanted {
        interval.cells.push(take_cell(&mut body, &mut enabled)?);
    }
    Some(())
}

/// Decodes one cell. `enabled` holds the previous cell's enabled time, and is updated to this
/// cell's.
#[inline(always)]
fn take_cell(bytes: &mut &[u8], enabled: &mut u64) -> Option<Option<Reading>> {
    let form = *bytes.split_off_first()?;
    if form == ABSENT {
        return Some(None);
    }

    let raw = take(bytes)?;
    let change = take(bytes)?;
    *enabled = enabled.wrapping_add((change >> 1) ^ (change & 1).wrapping_neg());

    let (running, scaled) = match form {
        EXACT => (*enabled, raw),
        MULTIPLEXED => (
            take(bytes).filter(|running| running <= enabled)?,
            take(bytes)?,
        ),
        _ => return None,
    };
    Some(Some(Reading {
        raw,
        enabled: *enabled,
        running,
        scaled,
    }))
}

fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline(always)]
fn take(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    let mut shift = 0;
    loop {
        // A tenth byte has room for one bit.
        let byte = *bytes
            .split_off_first()
            .filter(|&&byte| shift < 63 || byte <= 1)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}
