//! Drawing the visible levels of a flame graph on a canvas.

use pmuscope_shared::render::flame::{colour, fitted_label};
use pmuscope_shared::report::stacks::CodeKind;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

use super::layout::{Layout, ROW_HEIGHT};

const FONT: &str = r#"11.5px ui-monospace, "SF Mono", "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace"#;
/// The room between a frame's edge and its label, in pixels.
const PADDING: f64 = 4.0;
/// While a search is on, the frames that it does not match are this opaque.
const UNMATCHED_OPACITY: f64 = 0.45;
/// And the callers of the frame that is zoomed into, this.
const CALLER_OPACITY: f64 = 0.6;

/// The frames that a search matches, in the light theme and in the dark one.
const MATCH_COLOURS: [&str; 2] = ["#f08ae0", "#a3268f"];

struct Painter {
    context: CanvasRenderingContext2d,
    text_colour: String,
    character_width: f64,
}

/// Draws the part of the graph that begins `top` pixels down. `None` if the browser gives no
/// canvas.
pub fn paint(canvas: &HtmlCanvasElement, layout: &Layout, top: f64) -> Option<()> {
    let window = gloo_utils::window();
    let width = f64::from(canvas.client_width());
    let height = f64::from(canvas.client_height());
    let density = window.device_pixel_ratio();
    canvas.set_width((width * density).round() as u32);
    canvas.set_height((height * density).round() as u32);

    let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
    context.scale(density, density).ok()?;
    context.set_font(FONT);
    context.set_text_baseline("middle");
    let text_colour = window
        .get_computed_style(canvas)
        .ok()??
        .get_property_value("color")
        .ok()?;
    let is_dark = is_light(&text_colour);
    let character_width = context.measure_text("0").ok()?.width();
    let painter = Painter {
        context,
        text_colour,
        character_width,
    };

    let all = colour(CodeKind::Unknown as usize, "", true, is_dark);
    painter.frame((0.0, width), -top, &all, "all", 1.0);

    let is_searching = layout.tree.matched.is_some();
    let zoomed_level = layout.zoomed().level;
    for level in (top / ROW_HEIGHT) as usize..=((top + height) / ROW_HEIGHT) as usize {
        for row in layout.rows_of(level) {
            let function = layout.function(row);
            let (left, share) = layout.span(row);
            let fill = if is_searching && row.is_match {
                MATCH_COLOURS[usize::from(is_dark)].into()
            } else {
                colour(
                    function.kind as usize,
                    &function.name,
                    function.is_inlined,
                    is_dark,
                )
            };
            let opacity = if is_searching && !row.is_match {
                UNMATCHED_OPACITY
            } else if level < zoomed_level {
                CALLER_OPACITY
            } else {
                1.0
            };
            painter.frame(
                (left * width, share * width),
                level as f64 * ROW_HEIGHT - top,
                &fill,
                &function.label(),
                opacity,
            );
        }
    }
    Some(())
}

impl Painter {
    fn frame(&self, (x, width): (f64, f64), y: f64, fill: &str, label: &str, opacity: f64) {
        // A gap parts the frames, except those that it would swallow.
        let drawn = if width > 3.0 { width - 1.0 } else { width };
        self.context.set_global_alpha(opacity);
        self.context.set_fill_style_str(fill);
        self.context.fill_rect(x, y, drawn, ROW_HEIGHT - 1.0);

        if let Some(label) = fitted_label(label, (width - 2.0 * PADDING) / self.character_width) {
            self.context.set_global_alpha(opacity.max(0.65));
            self.context.set_fill_style_str(&self.text_colour);
            // A label that can't be drawn is still in the tooltip.
            let _ = self
                .context
                .fill_text(&label, x + PADDING, y + ROW_HEIGHT / 2.0);
        }
    }
}

/// Whether a computed colour, `rgb(227, 230, 235)`, is a light one.
fn is_light(colour: &str) -> bool {
    let mut numbers = colour
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse::<u32>().ok());
    numbers.next().is_some_and(|red| red > 128)
}
