//! A differential flame graph as one SVG file, which has no script and loads nothing.

use std::io::{self, Write};

use super::flame_svg::{Frame, MARGIN, MIN_FRAME_WIDTH, Picture, WIDTH};
use crate::compare::{Comparison, ProfileChanges};
use crate::render::flame::change_colour;
use crate::text::xml_escaped;

/// Writes the graph of `profile`, which is that of `comparison`.
pub fn write_change_svg(
    comparison: &Comparison,
    profile: &ProfileChanges,
    out: &mut dyn Write,
) -> io::Result<()> {
    let flame = &profile.flame;
    let scale = (WIDTH - 2.0 * MARGIN) / flame.width;
    let frames = || {
        flame
            .frames
            .iter()
            .filter(|frame| frame.width() * scale >= MIN_FRAME_WIDTH)
    };
    let levels = frames().map(|frame| frame.depth + 1).max().unwrap_or(0);

    let title = format!(
        "{} → {}: {}",
        comparison.before.name,
        comparison.after.name,
        comparison.headline()
    );
    let mut picture = Picture::begin(levels, &title, out)?;
    writeln!(
        picture.out,
        r##"<text x="{MARGIN}" y="40" fill="#555">{}</text>"##,
        xml_escaped(&flame.caption())
    )?;

    for frame in frames() {
        picture.frame(&Frame {
            level: levels - 1 - frame.depth,
            left: frame.start * scale,
            width: frame.width() * scale,
            label: &flame.names[frame.name].0,
            tooltip: &profile.describe(frame),
            fill: &change_colour(frame.shift(), false),
        })?;
    }
    picture.end()
}
