//! Which rows of a long table are drawn.

use std::ops::Range;

/// In pixels, as in base.css.
const ROW_HEIGHT: f64 = 26.0;
/// Browsers cut off elements not much taller than this, so a longer table scrolls by more than a
/// row per row height.
const MAX_HEIGHT: f64 = 8_000_000.0;
/// Rows drawn beyond each edge, which let the arrow keys and a quick wheel go on.
const MARGIN_ROWS: usize = 8;

/// The rows to draw, and the pixels that stand for the others.
#[derive(Debug, PartialEq)]
pub struct Window {
    pub above: f64,
    pub rows: Range<usize>,
    pub below: f64,
}

impl Window {
    pub fn at(scrolled: f64, screen: f64, count: usize) -> Self {
        let drawn = count.min((screen / ROW_HEIGHT) as usize + 2 * MARGIN_ROWS);
        let hidden_rows = (count - drawn) as f64;
        let hidden_height = (hidden_rows * ROW_HEIGHT).min(MAX_HEIGHT);
        let steps = (scrolled / ROW_HEIGHT).floor() - MARGIN_ROWS as f64;
        let above = (steps * ROW_HEIGHT).clamp(0.0, hidden_height);
        let first = if above > 0.0 {
            (above / hidden_height * hidden_rows).round() as usize
        } else {
            0
        };
        Window {
            above,
            rows: first..first + drawn,
            below: hidden_height - above,
        }
    }
}

/// The scroll position at which the row at `position` is in a view of `height`, which is `scrolled`
/// if it is already.
pub fn scrolled_to_show(position: usize, scrolled: f64, height: f64) -> f64 {
    let top = position as f64 * ROW_HEIGHT;
    // The heading covers one row's height.
    let is_shown = (scrolled - ROW_HEIGHT..scrolled + height - ROW_HEIGHT).contains(&top);
    if is_shown || top > MAX_HEIGHT {
        scrolled
    } else {
        (top + ROW_HEIGHT - height / 2.0).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_table_is_drawn_whole() {
        assert_eq!(
            Window::at(500.0, 800.0, 10),
            Window {
                above: 0.0,
                rows: 0..10,
                below: 0.0
            }
        );
    }

    #[test]
    fn the_window_follows_the_scroll_position() {
        let window = Window::at(100.0 * ROW_HEIGHT, 10.0 * ROW_HEIGHT, 1000);
        assert_eq!(
            window,
            Window {
                above: 92.0 * ROW_HEIGHT,
                rows: 92..118,
                below: 882.0 * ROW_HEIGHT
            }
        );
    }

    #[test]
    fn a_row_out_of_sight_is_brought_to_the_middle() {
        let scrolled =
            |position| scrolled_to_show(position, 10.0 * ROW_HEIGHT, 8.0 * ROW_HEIGHT) / ROW_HEIGHT;
        assert_eq!([0, 10, 16, 100].map(scrolled), [0.0, 10.0, 10.0, 97.0]);
    }

    #[test]
    fn the_last_of_millions_of_rows_can_be_reached() {
        assert_eq!(
            Window::at(MAX_HEIGHT + 300.0, 800.0, 5_000_000).rows.end,
            5_000_000
        );
    }
}
