//! Metrics over time as stacked areas, drawn with plotters. Only numbers go into its SVG.

use std::ops::Range;

use plotters::prelude::*;
use pmuscope_shared::counters::{Counts, Row};
use pmuscope_shared::metric::{Analysis, MetricId, Value};
use pmuscope_shared::text;
use web_sys::Element;
use yew::prelude::*;

use super::outline::colour;
use crate::widgets::{Same, use_width};

/// The chart's height in pixels, which metrics.css repeats.
const HEIGHT: u32 = 170;
const LEFT: u32 = 52;
const RIGHT: u32 = 10;
/// Series `n` is drawn in `RGBColor(0, 1, n)`, and the grid in this. Both are replaced by the
/// colours of the theme.
const GRID: RGBColor = RGBColor(1, 1, 1);

#[derive(PartialEq, Properties)]
pub struct OverTimeProps {
    pub analysis: Same<Analysis>,
    /// A row for each interval.
    pub counts: Same<Counts>,
    /// The metrics, from the bottom of the stack up.
    pub metrics: Vec<MetricId>,
    pub picked: Option<usize>,
    pub on_pick: Callback<usize>,
}

/// An interval's seconds, and each metric's value in it.
struct Interval {
    time: Range<f64>,
    values: Vec<Value>,
}

#[component]
pub fn OverTime(props: &OverTimeProps) -> Html {
    let OverTimeProps {
        analysis,
        counts,
        metrics,
        ..
    } = props;
    let plot = use_node_ref();
    let hovered = use_state_eq(|| None);
    let width = use_width(&plot);
    let intervals = use_memo((analysis.clone(), counts.clone(), metrics.clone()), |_| {
        intervals(analysis, counts, metrics)
    });
    let colours = colours(analysis, metrics);
    let svg = use_memo((Same(intervals.clone()), width), |_| {
        Html::from_html_unchecked(draw(&intervals, &colours, width).unwrap_or_default().into())
    });

    let (Some(first), Some(last)) = (intervals.first(), intervals.last()) else {
        return Html::default();
    };
    let start = first.time.start;
    let seconds = last.time.end - first.time.start;
    let inner = f64::from(width.saturating_sub(LEFT + RIGHT).max(1));

    let under = {
        let plot = plot.clone();
        let intervals = intervals.clone();
        move |event: MouseEvent| {
            let left = plot
                .cast::<Element>()
                .map_or(0.0, |plot| plot.get_bounding_client_rect().left())
                + f64::from(LEFT);
            let time = start + (f64::from(event.client_x()) - left) / inner * seconds;
            intervals
                .partition_point(|interval| interval.time.end < time)
                .min(intervals.len() - 1)
        }
    };
    let hover = Callback::from({
        let hovered = hovered.setter();
        move |at| hovered.set(at)
    });

    let onkeydown = {
        let picked = props.picked;
        let last = intervals.len() - 1;
        let on_pick = props.on_pick.clone();
        move |event: KeyboardEvent| match event.key().as_str() {
            "ArrowRight" => on_pick.emit(picked.map_or(0, |at| at.saturating_add(1).min(last))),
            "ArrowLeft" => on_pick.emit(picked.map_or(last, |at| at.saturating_sub(1))),
            _ => {}
        }
    };

    let current = hovered.or(props.picked).and_then(|at| intervals.get(at));
    let key = |(at, id): (usize, &MetricId)| {
        let value = current.map(|interval| {
            format!(
                " {}",
                text::measured(interval.values[at].value, interval.values[at].estimate)
            )
        });
        html! {
            <span class="key" style={format!("--series:var(--series-{})", colours[at])}>
                {&analysis.graph()[*id].name}
                <b>{value}</b>
            </span>
        }
    };
    let band = |it: &Interval| {
        let x = |time: f64| (time - start) / seconds * inner;
        format!(
            "left:{:.1}px;width:{:.1}px",
            f64::from(LEFT) + x(it.time.start),
            x(it.time.end) - x(it.time.start)
        )
    };

    html! {
        <figure class="over-time">
            <div
                class="plot"
                ref={plot}
                tabindex="0"
                role="img"
                aria-label="Over time. The arrow keys choose an interval."
                {onkeydown}
                onclick={props.on_pick.reform(under.clone())}
                onmousemove={hover.reform(move |it| Some(under(it)))}
                onmouseleave={hover.reform(|_| None)}
            >
                <div>{(*svg).clone()}</div>
                if let Some(interval) = current {
                    <div class="band" style={band(interval)} />
                }
            </div>
            <figcaption>
                {for metrics.iter().enumerate().map(key)}
                <span class="muted">
                    {current.map_or("Click an interval to see it alone.".into(), |it| format!("at {} s", text::number(it.time.end)))}
                </span>
            </figcaption>
        </figure>
    }
}

fn intervals(analysis: &Analysis, counts: &Counts, metrics: &[MetricId]) -> Vec<Interval> {
    // A paste may start in the middle of a run, and then does not record when its first interval
    // began. That interval is assumed to be as long as the next.
    let usual = counts
        .rows
        .iter()
        .find_map(|row| row.duration)
        .unwrap_or(1.0);
    let interval = |row: &Row| {
        let end = row.time.unwrap_or_default();
        let values = analysis.evaluate(row);
        Interval {
            time: (end - row.duration.unwrap_or(usual)).max(0.0)..end,
            values: metrics
                .iter()
                .map(|&id| analysis.value(id, &values))
                .collect(),
        }
    };
    counts.rows.iter().map(interval).collect()
}

/// The first level keeps its categories' colours. Others take the series in turn.
fn colours(analysis: &Analysis, metrics: &[MetricId]) -> Vec<usize> {
    let graph = analysis.graph();
    let as_root = |id: &MetricId| {
        graph.trees().iter().find_map(|tree| {
            Some(colour(
                graph,
                tree,
                tree.children(None)
                    .find(|&at| tree.nodes[at].metric == *id)?,
            ))
        })
    };
    metrics
        .iter()
        .enumerate()
        .map(|(at, id)| as_root(id).unwrap_or([5, 4, 6, 7, 0, 1, 2, 3][at % 8]))
        .collect()
}

/// The top of each layer in each stretch of about a pixel. A stretch with an unknown in it is left
/// out.
fn stacks(intervals: &[Interval], pixels: usize) -> Vec<(Range<f64>, Vec<f64>)> {
    let stack = |stretch: &[Interval]| {
        let mut top = 0.0;
        let tops = (0..stretch[0].values.len()).map(|layer| {
            top += stretch
                .iter()
                .map(|interval| interval.values[layer].value)
                .sum::<Option<f64>>()?
                / stretch.len() as f64;
            Some(top)
        });
        Some((
            stretch[0].time.start..stretch[stretch.len() - 1].time.end,
            tops.collect::<Option<_>>()?,
        ))
    };
    intervals
        .chunks(intervals.len().div_ceil(pixels.max(1)).max(1))
        .filter_map(stack)
        .collect()
}

fn draw(intervals: &[Interval], colours: &[usize], width: u32) -> Option<String> {
    let inner = width.checked_sub(LEFT + RIGHT + 1)? as usize;
    let stacks = stacks(intervals, inner);
    let time = intervals.first()?.time.start..intervals.last()?.time.end;
    let tops = || stacks.iter().flat_map(|(_, tops)| tops).copied();
    let range = tops().fold(0.0, f64::min)
        ..Some(tops().fold(0.0, f64::max))
            .filter(|&top| top > 0.0)
            .unwrap_or(1.0)
            * 1.001;

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (width, HEIGHT)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder
            .margin_top(8)
            .margin_right(RIGHT)
            .x_label_area_size(20)
            .y_label_area_size(LEFT);
        let mut chart = builder
            .build_cartesian_2d(Some(time).filter(|time| !time.is_empty())?, range)
            .ok()?;
        (chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(GRID))
        .x_labels(inner / 80 + 2)
        .y_labels(6)
        .x_label_formatter(&|&seconds| format!("{}s", text::precise(seconds)))
        .y_label_formatter(&|&value| text::brief(value))
        .draw()
        .ok()?;

        for unbroken in stacks.chunk_by(|a, b| b.0.start - a.0.end < (a.0.end - a.0.start) / 2.0) {
            let edge = |layer: Option<usize>| {
                unbroken.iter().flat_map(move |(time, tops)| {
                    [time.start, time.end].map(|time| (time, layer.map_or(0.0, |at| tops[at])))
                })
            };
            let layer = |(at, &series): (usize, &usize)| {
                Polygon::new(
                    edge(Some(at))
                        .chain(edge(at.checked_sub(1)).rev())
                        .collect::<Vec<_>>(),
                    RGBColor(0, 1, series as u8),
                )
            };
            chart
                .draw_series(colours.iter().enumerate().map(layer))
                .ok()?;
        }
    }

    let themed = |svg: String, series| {
        svg.replace(
            &format!("fill=\"#00010{series}\""),
            &format!("style=\"fill:var(--series-{series})\""),
        )
    };
    Some((0..8).fold(svg, themed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layers_stack_and_an_unknown_leaves_a_gap() {
        let interval = |start: f64, values: [Option<f64>; 2]| Interval {
            time: start..start + 1.0,
            values: values
                .map(|value| Value {
                    value,
                    ..Value::default()
                })
                .into(),
        };
        let intervals = [
            interval(0.0, [Some(10.0), Some(30.0)]),
            interval(1.0, [Some(20.0), Some(50.0)]),
            interval(2.0, [Some(1.0), None]),
        ];
        assert_eq!(
            stacks(&intervals, 100),
            [(0.0..1.0, vec![10.0, 40.0]), (1.0..2.0, vec![20.0, 70.0])]
        );
        assert_eq!(stacks(&intervals, 2), [(0.0..2.0, vec![15.0, 55.0])]);
    }
}
