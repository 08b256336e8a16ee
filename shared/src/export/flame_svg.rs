//! A flame graph as one SVG file, which has no script and loads nothing.

use std::io::{self, Write};

use super::StackExport;
use crate::render::flame::{colour, fitted_label};
use crate::report::Symbolized;
use crate::report::stacks::{CallTree, CodeKind, TreeOptions, TreeRow, call_tree};
use crate::text::{counted, percent, thousands, xml_escaped};

pub(super) const WIDTH: f64 = 1200.0;
pub(super) const MARGIN: f64 = 10.0;
const ROW_HEIGHT: f64 = 17.0;
/// The room for the title and the legend.
const HEADING_HEIGHT: f64 = 52.0;
/// Of the 11-pixel fixed-width face.
const CHARACTER_WIDTH: f64 = 6.65;
/// A narrower frame could be neither seen nor pointed at.
pub(super) const MIN_FRAME_WIDTH: f64 = 0.1;
const MAX_FRAMES: usize = 100_000;

pub(super) fn write(
    symbolized: &Symbolized,
    export: StackExport,
    out: &mut dyn Write,
) -> io::Result<()> {
    let options = TreeOptions {
        inverted: export.inverted,
        focus: export.focus,
        module: export.module,
        min_share: MIN_FRAME_WIDTH / WIDTH,
        max_rows: MAX_FRAMES,
        ..TreeOptions::default()
    };
    let tree = call_tree(symbolized, &options);
    let levels = tree.rows.iter().map(|row| row.depth + 1).max().unwrap_or(0);

    let mut picture = Picture::begin(levels, &title(symbolized, &tree), out)?;
    write_legend(&tree, picture.out)?;
    for row in &tree.rows {
        // Flames rise from their roots, and an inverted graph hangs from its leaves.
        let level = if export.inverted {
            row.depth
        } else {
            levels - 1 - row.depth
        };
        write_frame(&tree, row, level, &mut picture)?;
    }
    picture.end()
}

fn title(symbolized: &Symbolized, tree: &CallTree) -> String {
    let samples = counted(tree.total.samples as usize, "sample");
    let mut title = format!("{}: {samples}", symbolized.event().name);
    if tree.total != tree.whole {
        title += &format!(
            ", {} of the weight",
            percent(tree.total.share_of(tree.whole))
        );
    }
    title
}

fn write_legend(tree: &CallTree, out: &mut dyn Write) -> io::Result<()> {
    let mut x = MARGIN;
    for kind in CodeKind::ALL
        .into_iter()
        .filter(|&kind| tree.functions.iter().any(|it| it.kind == kind))
    {
        let fill = colour(kind as usize, "", false, false);
        writeln!(
            out,
            r#"<rect x="{x}" y="31" width="10" height="10" fill="{fill}"/>"#
        )?;
        writeln!(
            out,
            r#"<text x="{}" y="40">{}</text>"#,
            x + 14.0,
            kind.name()
        )?;
        x += 30.0 + kind.name().len() as f64 * CHARACTER_WIDTH;
    }
    if let Some(share) = tree.omitted_below {
        let note = format!(
            "Frames under {:.3}% of the width are not drawn.",
            share * 100.0
        );
        writeln!(
            out,
            r##"<text x="{}" y="40" text-anchor="end" fill="#555">{note}</text>"##,
            WIDTH - MARGIN
        )?;
    }
    Ok(())
}

fn write_frame(
    tree: &CallTree,
    row: &TreeRow,
    level: u32,
    picture: &mut Picture,
) -> io::Result<()> {
    let function = &tree.functions[row.function as usize];
    let scale = (WIDTH - 2.0 * MARGIN) / tree.total.period as f64;

    let label = function.label();
    let module = function
        .module_name
        .as_ref()
        .map(|module| format!(" in {module}"));
    let tooltip = format!(
        "{label}{}: {}, {}, period {}",
        module.unwrap_or_default(),
        percent(row.total.share_of(tree.whole)),
        counted(row.total.samples as usize, "sample"),
        thousands(row.total.period)
    );
    let fill = colour(
        function.kind as usize,
        &function.name,
        function.is_inlined,
        false,
    );
    picture.frame(&Frame {
        level,
        left: row.start as f64 * scale,
        width: row.total.period as f64 * scale,
        label: &label,
        tooltip: &tooltip,
        fill: &fill,
    })
}

/// An SVG file that is being written.
pub(super) struct Picture<'a> {
    pub out: &'a mut dyn Write,
}

/// One box of a [`Picture`].
pub(super) struct Frame<'a> {
    /// 0 for the top row.
    pub level: u32,
    /// In pixels, from the margin.
    pub left: f64,
    pub width: f64,
    pub label: &'a str,
    pub tooltip: &'a str,
    pub fill: &'a str,
}

impl<'a> Picture<'a> {
    /// Starts a picture that has room for so many `levels` of frames.
    pub fn begin(levels: u32, title: &str, out: &'a mut dyn Write) -> io::Result<Self> {
        let height = HEADING_HEIGHT + f64::from(levels) * ROW_HEIGHT + MARGIN;
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="11">"#
        )?;
        writeln!(out, "<style>g:hover rect {{ stroke: #000 }}</style>")?;
        writeln!(out, r##"<rect width="100%" height="100%" fill="#fff"/>"##)?;
        writeln!(
            out,
            r#"<text x="{MARGIN}" y="22" font-size="15">{}</text>"#,
            xml_escaped(title)
        )?;
        Ok(Picture { out })
    }

    pub fn frame(&mut self, frame: &Frame) -> io::Result<()> {
        let Frame { width, fill, .. } = *frame;
        let x = MARGIN + frame.left;
        let y = HEADING_HEIGHT + f64::from(frame.level) * ROW_HEIGHT;
        // A gap parts the frames, except those that it would swallow.
        let drawn = if width > 2.0 { width - 0.5 } else { width };

        let out = &mut self.out;
        write!(out, "<g><title>{}</title>", xml_escaped(frame.tooltip))?;
        write!(
            out,
            r#"<rect x="{x:.2}" y="{y}" width="{drawn:.2}" height="{}" fill="{fill}"/>"#,
            ROW_HEIGHT - 1.0
        )?;
        if let Some(text) = fitted_label(frame.label, (width - 6.0) / CHARACTER_WIDTH) {
            write!(
                out,
                r#"<text x="{:.2}" y="{}">{}</text>"#,
                x + 3.0,
                y + 12.0,
                xml_escaped(&text)
            )?;
        }
        writeln!(out, "</g>")
    }

    pub fn end(self) -> io::Result<()> {
        writeln!(self.out, "</svg>")
    }
}
