//! One quantity over time, drawn with plotters.
//!
//! Only numbers go into the SVG, so no text of a user's can become markup. It is drawn in marker
//! colours, which runs.css replaces with the theme's.

use plotters::prelude::*;
use pmuscope_shared::counters::Row;
use pmuscope_shared::text;
use web_sys::Element;
use yew::prelude::*;

use crate::widgets::{Same, use_width};

/// The limit on the charts that are drawn at once. The user finds the others by searching for their
/// names.
pub const MAX_CHARTS: usize = 12;

const HEIGHT: u32 = 130;
/// The margins left and right of the plot, in pixels. They are needed to turn the pointer's
/// position into a time.
const LEFT: u32 = 48;
const RIGHT: u32 = 12;
const GRID: RGBColor = RGBColor(1, 1, 1);
const LINE: RGBColor = RGBColor(2, 2, 2);
const AREA: RGBColor = RGBColor(3, 3, 3);

/// A value that holds for an interval, whose ends are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub start: f64,
    pub end: f64,
    /// The value, or `None` for a gap in the chart.
    pub value: Option<f64>,
    pub estimate: bool,
}

impl Step {
    /// The step for a row that is an interval.
    pub fn of(row: &Row, value: Option<f64>, estimate: bool) -> Option<Self> {
        let end = row.time?;
        let seconds = row.duration.filter(|&seconds| seconds > 0.0)?;
        Some(Step {
            start: end - seconds,
            end,
            value: value.filter(|value| value.is_finite()),
            estimate,
        })
    }
}

/// What one chart shows.
#[derive(Clone, PartialEq)]
pub struct Drawn {
    pub name: String,
    pub title: Html,
    pub unit: String,
    pub steps: Same<Vec<Step>>,
}

#[derive(PartialEq, Properties)]
pub struct ChartsProps {
    pub charts: Same<Vec<Drawn>>,
}

/// A grid of charts that share a cursor.
#[component]
pub fn Charts(ChartsProps { charts }: &ChartsProps) -> Html {
    let cursor = use_state_eq(|| None::<f64>);
    let on_cursor = use_callback(cursor.setter(), |time, cursor| cursor.set(time));
    html! {
        <div class="charts">
            for (series, drawn) in charts.iter().enumerate() {
                <Chart drawn={drawn.clone()} {series} cursor={*cursor} on_cursor={&on_cursor} />
            }
        </div>
    }
}

#[derive(PartialEq, Properties)]
struct ChartProps {
    drawn: Drawn,
    /// The index of the series, which chooses the colour.
    series: usize,
    /// The time that the pointer is on, in any chart.
    cursor: Option<f64>,
    on_cursor: Callback<Option<f64>>,
}

#[component]
fn Chart(props: &ChartProps) -> Html {
    let Drawn {
        name,
        title,
        unit,
        steps,
    } = &props.drawn;
    let plot = use_node_ref();
    let width = use_width(&plot);

    let svg = use_memo((steps.clone(), width), |(steps, width)| {
        Html::from_html_unchecked(draw(steps, *width).unwrap_or_default().into())
    });

    let span = steps.last().map_or(0.0, |last| last.end);
    let inner = f64::from(width.saturating_sub(LEFT + RIGHT).max(1));
    let at = props.cursor.map(|time| {
        steps
            .partition_point(|step| step.end < time)
            .min(steps.len().saturating_sub(1))
    });
    let readout = match at.and_then(|at| steps.get(at)) {
        Some(step) => format!(
            "{} {} at {} s",
            text::measured(step.value, step.estimate),
            unit,
            text::number(step.end)
        ),
        None => format!("mean {} {}", mean(steps), unit),
    };

    let onpointermove = props.on_cursor.reform({
        let plot = plot.clone();
        move |event: PointerEvent| {
            let x = f64::from(event.client_x())
                - plot.cast::<Element>()?.get_bounding_client_rect().left();
            Some(((x - f64::from(LEFT)) / inner).clamp(0.0, 1.0) * span)
        }
    });

    let onkeydown = {
        let steps = steps.clone();
        let on_cursor = props.on_cursor.clone();
        move |event: KeyboardEvent| {
            let next = match event.key().as_str() {
                "ArrowRight" => at.map_or(0, |at| at + 1),
                "ArrowLeft" => at.unwrap_or(steps.len()).saturating_sub(1),
                _ => return,
            };
            if let Some(step) = steps.get(next) {
                on_cursor.emit(Some((step.start + step.end) / 2.0));
            }
        }
    };

    html! {
        <figure
            class="chart"
            style={format!("--series:var(--series-{})", props.series % 8)}
            data-name={name.clone()}
        >
            <figcaption>
                <span class="title">{title.clone()}</span>
                <span class="muted">{&readout}</span>
            </figcaption>
            <div
                class="plot"
                ref={plot}
                role="img"
                tabindex="0"
                aria-label={format!("{} over time: {readout}", name)}
                {onpointermove}
                {onkeydown}
                onpointerleave={props.on_cursor.reform(|_| None)}
                onblur={props.on_cursor.reform(|_| None)}
            >
                <div>{(*svg).clone()}</div>
                if let Some(time) = props.cursor {
                    <div
                        class="cursor"
                        style={format!("left:{:.1}px", f64::from(LEFT) + time / span * inner)}
                    />
                }
            </div>
        </figure>
    }
}

/// The mean over the time for which there are values.
fn mean(steps: &[Step]) -> String {
    let known = || {
        steps
            .iter()
            .filter_map(|step| Some((step.value?, step.end - step.start)))
    };
    let (sum, seconds) = known().fold((0.0, 0.0), |(sum, all), (value, seconds)| {
        (sum + value * seconds, all + seconds)
    });
    text::measured(
        (seconds > 0.0).then(|| sum / seconds),
        steps
            .iter()
            .any(|step| step.estimate || step.value.is_none()),
    )
}

/// The corners of each stretch without a gap. Of many steps within a pixel, the lowest and the
/// highest are kept.
fn outlines(steps: &[Step], pixel: f64) -> Vec<Vec<(f64, f64)>> {
    let outline = |stretch: &[Step]| {
        let corners = |steps: &[Step]| {
            let values = || steps.iter().filter_map(|step| step.value);
            [
                (steps[0].start, values().fold(f64::MAX, f64::min)),
                (
                    steps[steps.len() - 1].end,
                    values().fold(f64::MIN, f64::max),
                ),
            ]
        };
        stretch
            .chunk_by(|a, b| (a.start / pixel) as u64 == (b.start / pixel) as u64)
            .flat_map(corners)
            .collect()
    };
    steps
        .split(|step| step.value.is_none())
        .filter(|stretch| !stretch.is_empty())
        .map(outline)
        .collect()
}

fn draw(steps: &[Step], width: u32) -> Option<String> {
    let span = steps.last()?.end;
    let inner = width.checked_sub(LEFT + RIGHT + 1)?;
    let top = steps
        .iter()
        .filter_map(|step| step.value)
        .reduce(f64::max)
        .filter(|&top| top > 0.0)
        .map_or(1.0, |top| top * 1.08);
    let bottom = steps
        .iter()
        .filter_map(|step| step.value)
        .fold(0.0, f64::min)
        * 1.08;

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (width, HEIGHT)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder
            .margin_top(6)
            .margin_right(RIGHT)
            .x_label_area_size(20)
            .y_label_area_size(LEFT);
        let mut chart = builder.build_cartesian_2d(0.0..span, bottom..top).ok()?;
        (chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(GRID))
        .x_labels(inner as usize / 70 + 2)
        .y_labels(5)
        .x_label_formatter(&|&seconds| {
            format!(
                "{}s",
                if seconds < 1e3 {
                    text::brief(seconds)
                } else {
                    text::number(seconds)
                }
            )
        })
        .y_label_formatter(&|&value| text::brief(value))
        .draw()
        .ok()?;

        for outline in outlines(steps, span / f64::from(inner)) {
            chart
                .draw_series(AreaSeries::new(outline, 0.0, AREA).border_style(LINE))
                .ok()?;
        }
    }
    Some(svg)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(values: &[Option<f64>]) -> Vec<Step> {
        (0..)
            .zip(values)
            .map(|(at, &value)| Step {
                start: f64::from(at),
                end: f64::from(at + 1),
                value,
                estimate: false,
            })
            .collect()
    }

    #[test]
    fn an_unknown_is_a_gap_and_a_spike_survives_thinning() {
        let steps = steps(&[Some(1.0), Some(9.0), Some(2.0), None, Some(4.0)]);
        assert_eq!(
            outlines(&steps, 100.0),
            [[(0.0, 1.0), (3.0, 9.0)], [(4.0, 4.0), (5.0, 4.0)]]
        );
        assert_eq!(mean(&steps), "~4");
    }
}
