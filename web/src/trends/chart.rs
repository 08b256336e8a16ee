//! One quantity's points and levels, with a mark at each change that leads to its comparison.

use std::fmt::Write;

use pmuscope_shared::fleet::{Point, Quantity, Trend};
use pmuscope_shared::text::{self, counted};
use web_sys::Element;
use yew::prelude::*;

use super::shifts::change_text;
use crate::route::Route;
use crate::runs::local_time;
use crate::widgets::{Same, use_width};

/// The height is also in trends.css.
const HEIGHT: f64 = 280.0;
/// The pixels around the plot.
const LEFT: f64 = 64.0;
const RIGHT: f64 = 20.0;
const TOP: f64 = 32.0;
const BOTTOM: f64 = 26.0;
/// The room that a label of the horizontal axis needs, and the letters that fit in it.
const LABEL_WIDTH: f64 = 130.0;
const LABEL_LETTERS: usize = 16;

#[derive(PartialEq, Properties)]
pub struct TrendChartProps {
    pub trend: Same<Trend>,
    /// The address of each shift's comparison.
    pub links: Vec<String>,
}

/// Where the points and the values are in the picture.
struct Scale {
    xs: Vec<f64>,
    /// The values at the bottom and the top of the plot, and between two lines of its grid.
    low: f64,
    high: f64,
    step: f64,
}

impl Scale {
    fn new(points: &[Point], width: f64) -> Self {
        let place = |(at, point): (usize, &Point)| match point.label {
            Some(_) => at as f64,
            None => (point.time_ms - points[0].time_ms) as f64,
        };
        let places = Vec::from_iter(points.iter().enumerate().map(place));
        let span = places[places.len() - 1];
        let share = |place: f64| if span > 0.0 { place / span } else { 0.5 };
        let inset = LEFT + 10.0;
        let xs = places
            .iter()
            .map(|&it| inset + share(it) * (width - inset - RIGHT));

        let least = points.iter().map(|it| it.min).fold(f64::MAX, f64::min);
        let most = points.iter().map(|it| it.max).fold(f64::MIN, f64::max);
        // The axis spans at least a fifth of the values, so that a wobble does not look like a
        // swing.
        let range = (most - least).max(most.abs() / 5.0);
        let margin = (range - (most - least)) / 2.0;
        let rough = if range > 0.0 { range / 4.0 } else { 0.25 };
        let power = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * power);
        let step = steps.find(|&it| it >= rough).unwrap_or(10.0 * power);
        let low = ((least - margin) / step).floor() * step;
        Scale {
            xs: xs.collect(),
            low,
            high: (((most + margin) / step).ceil() * step).max(low + step),
            step,
        }
    }

    fn y(&self, value: f64) -> f64 {
        TOP + (self.high - value) / (self.high - self.low) * (HEIGHT - TOP - BOTTOM)
    }

    /// The place between a point and the one before it.
    fn x_before(&self, point: usize) -> f64 {
        (self.xs[point.saturating_sub(1)] + self.xs[point]) / 2.0
    }

    fn nearest(&self, x: f64) -> usize {
        (1..self.xs.len())
            .take_while(|&at| self.x_before(at) < x)
            .count()
    }
}

#[component]
pub fn TrendChart(TrendChartProps { trend, links }: &TrendChartProps) -> Html {
    let plot = use_node_ref();
    let width = f64::from(use_width(&plot)).max(LEFT + RIGHT + 40.0);
    let cursor = use_state_eq(|| None::<usize>);
    let Some(series) = trend.series.as_ref().filter(|it| !it.points.is_empty()) else {
        return Html::default();
    };
    let quantity = &trend.quantities[series.quantity];
    let points = &series.points;
    let scale = std::rc::Rc::new(Scale::new(points, width));
    let pointed = cursor.filter(|&at| at < points.len());

    let onpointermove = {
        let scale = scale.clone();
        let plot = plot.clone();
        let cursor = cursor.setter();
        move |event: PointerEvent| {
            if let Some(plot) = plot.cast::<Element>() {
                let x = f64::from(event.client_x()) - plot.get_bounding_client_rect().left();
                cursor.set(Some(scale.nearest(x)));
            }
        }
    };
    let last = points.len() - 1;
    let onkeydown = move |event: KeyboardEvent| match event.key().as_str() {
        "ArrowRight" => cursor.set(Some(pointed.map_or(0, |at| last.min(at + 1)))),
        "ArrowLeft" => cursor.set(Some(pointed.map_or(last, |at| at.saturating_sub(1)))),
        _ => {}
    };

    html! {
        <figure class="chart trend">
            <figcaption>
                <span class="title">
                    <code>{&quantity.name}</code>
                    {" "}
                    <span class="muted">{&quantity.unit}</span>
                </span>
                <span class="muted readout" role="status">
                    {pointed.map(|at| readout(quantity, &points[at]))}
                </span>
            </figcaption>
            <div
                class="plot"
                ref={plot}
                role="group"
                tabindex="0"
                {onpointermove}
                {onkeydown}
                aria-label={format!("{} in {}. The arrow keys move along them", quantity.name, counted(points.len(), "point"))}
            >
                {picture(quantity, points, &scale, width)}
                if let Some(at) = pointed {
                    <div class="cursor" style={format!("left:{:.1}px", scale.xs[at])} />
                }
                for (shift, href) in quantity.shifts.iter().zip(links) {
                    <a
                        class="shift"
                        href={href.clone()}
                        title="Compare before and after"
                        style={format!("left:{:.1}px", scale.x_before(shift.point))}
                    >
                        <span>{change_text(shift)}</span>
                    </a>
                }
            </div>
        </figure>
    }
}

fn readout(quantity: &Quantity, point: &Point) -> Html {
    let value = text::measured(Some(point.value), quantity.estimate);
    let place = point
        .label
        .clone()
        .unwrap_or_else(|| local_time(point.time_ms));
    let runs = match &point.run {
        Some(id) => html! { <a href={Route::Run { id: id.clone() }.href()}>{"open the run"}</a> },
        None => {
            let [min, max] = [point.min, point.max].map(text::number);
            format!("{}, from {min} to {max}", counted(point.runs, "run")).into()
        }
    };
    html! { <>{format!("{value} at {place}: ")}{runs}</> }
}

fn picture(quantity: &Quantity, points: &[Point], scale: &Scale, width: f64) -> Html {
    let line = |path: &mut String, from: [f64; 2], to: [f64; 2]| {
        let _ = write!(
            path,
            "M{:.1} {:.1}L{:.1} {:.1}",
            from[0], from[1], to[0], to[1]
        );
    };
    let label = |x: f64, y: f64, anchor: &'static str, text: String| {
        html! {
            <text x={format!("{x:.1}")} y={format!("{y:.1}")} text-anchor={anchor}>{text}</text>
        }
    };

    let mut grid = String::new();
    let mut labels = Vec::new();
    for count in 0..=((scale.high - scale.low) / scale.step).round() as u8 {
        let value = scale.low + f64::from(count) * scale.step;
        let y = scale.y(value);
        line(&mut grid, [LEFT, y], [width - RIGHT / 2.0, y]);
        labels.push(label(LEFT - 6.0, y + 4.0, "end", text::brief(value)));
    }

    let mut dots = String::new();
    let mut ranges = String::new();
    let mut free_from = 0.0;
    for (point, &x) in points.iter().zip(&scale.xs) {
        line(
            &mut dots,
            [x, scale.y(point.value)],
            [x, scale.y(point.value)],
        );
        line(
            &mut ranges,
            [x, scale.y(point.min)],
            [x, scale.y(point.max)],
        );
        let middle = x.min(width - LABEL_WIDTH / 2.0);
        if middle >= free_from {
            labels.push(label(
                middle,
                HEIGHT - 8.0,
                "middle",
                axis_label(point, points),
            ));
            free_from = middle + LABEL_WIDTH;
        }
    }

    let mut levels = String::new();
    let mut from = scale.xs[0];
    let mut level = quantity.mean;
    for shift in &quantity.shifts {
        let to = scale.x_before(shift.point);
        line(
            &mut levels,
            [from, scale.y(shift.before)],
            [to, scale.y(shift.before)],
        );
        from = to;
        level = shift.after;
    }
    line(
        &mut levels,
        [from, scale.y(level)],
        [scale.xs[points.len() - 1], scale.y(level)],
    );

    let paths = [
        ("grid", grid),
        ("ranges", ranges),
        ("dots", dots),
        ("levels", levels),
    ];
    html! {
        <svg width={width.to_string()} height={HEIGHT.to_string()} aria-hidden="true">
            for (class, d) in paths {
                <path {class} {d} />
            }
            {for labels.into_iter()}
        </svg>
    }
}

fn axis_label(point: &Point, points: &[Point]) -> String {
    const HOUR_MS: u64 = 3_600_000;
    match &point.label {
        Some(label) if label.chars().count() > LABEL_LETTERS => {
            label.chars().take(LABEL_LETTERS - 1).chain(['…']).collect()
        }
        Some(label) => label.clone(),
        None => {
            let time = local_time(point.time_ms);
            let is_brief = points[points.len() - 1].time_ms - points[0].time_ms < HOUR_MS;
            let part = if is_brief {
                time.rsplit_once(' ').map(|it| it.1)
            } else {
                time.rsplit_once(':').map(|it| it.0)
            };
            part.unwrap_or_default().into()
        }
    }
}
