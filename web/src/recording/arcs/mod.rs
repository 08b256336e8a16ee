//! A module's hot edges as arcs over its address axis: forward branches above, backward ones below.

mod axis;

use std::rc::Rc;

use pmuscope_shared::address::ModuleId;
use pmuscope_shared::report::BranchArc;
use pmuscope_shared::text::{self, thousands};
use web_sys::Element;
use yew::prelude::*;

use self::axis::Window;
use super::engine::{Engine, use_answer, when_answered};
use super::heat;
use super::protocol::Request;

/// The picture's own units. It is stretched to the page's width.
const WIDTH: f64 = 1000.0;
const HALF_HEIGHT: f64 = 120.0;
const MAX_DRAWN: usize = 400;

/// The positions at which a drag began and is now.
type Drag = Option<(f64, f64)>;

#[derive(PartialEq, Properties)]
pub struct ArcsProps {
    pub engine: Engine,
    pub module: ModuleId,
}

#[component]
pub fn Arcs(ArcsProps { engine, module }: &ArcsProps) -> Html {
    when_answered(
        use_answer::<Vec<BranchArc>>(engine, Request::Arcs(*module)),
        |arcs| {
            let ends = || arcs.iter().flat_map(|arc| [arc.from.0, arc.to.0]);
            match ends().min().zip(ends().max()) {
                Some((low, high)) => {
                    html! { <Picture key={*module} {arcs} whole={Window::around(low, high)} /> }
                }
                None => html! { <p class="muted">{"No edge has both ends in this module."}</p> },
            }
        },
    )
}

#[derive(PartialEq, Properties)]
struct PictureProps {
    /// The hottest first.
    arcs: Rc<Vec<BranchArc>>,
    whole: Window,
}

#[component]
fn Picture(PictureProps { arcs, whole }: &PictureProps) -> Html {
    let whole = *whole;
    let frame = use_node_ref();
    let shown = use_state_eq(|| whole);
    let dragged = use_state_eq(|| Drag::None);
    let window = *shown;
    let drawing = use_memo((arcs.clone(), window), |(arcs, window)| draw(arcs, *window));

    // Positions are shares of the frame's width: 0 at its left edge and 1 at its right.
    let show = Callback::from(move |(left, right)| shown.set(window.part(left, right, whole)));
    let position = Callback::from({
        let frame = frame.clone();
        move |x: i32| {
            let bounds = frame
                .cast::<Element>()
                .map(|frame| frame.get_bounding_client_rect());
            bounds.map_or(0.5, |bounds| {
                (f64::from(x) - bounds.left()) / bounds.width()
            })
        }
    });

    let pointer = |act: fn(Drag, f64) -> Drag| {
        let dragged = dragged.clone();
        let position = position.clone();
        move |event: PointerEvent| dragged.set(act(*dragged, position.emit(event.client_x())))
    };
    let onpointerup = {
        let dragged = dragged.clone();
        let show = show.clone();
        move |_| {
            if let Some((a, b)) = dragged.filter(|(a, b)| (a - b).abs() > 0.005) {
                show.emit((a.min(b), a.max(b)));
            }
            dragged.set(None);
        }
    };

    let zoom_in_at = |at: f64| (at - at / 4.0, at + (1.0 - at) / 4.0);
    let ondblclick = show.reform({
        let position = position.clone();
        move |event: MouseEvent| zoom_in_at(position.emit(event.client_x()))
    });
    let button = |label: &'static str, sign: &'static str, part: (f64, f64)| {
        html! {
            <button
                class="small"
                aria-label={label}
                title={label}
                onclick={show.reform(move |_| part)}
            >
                {sign}
            </button>
        }
    };

    // Zooming in closes on the hottest edge in view, since the middle of a module is mostly empty.
    let in_view = |at: &f64| (0.0..=1.0).contains(at);
    let hottest = arcs
        .iter()
        .map(|arc| window.position(arc.from.0))
        .find(in_view)
        .unwrap_or(0.5);
    let tick = |address: u64| {
        html! {
            <span style={format!("left:{:.2}%", window.position(address) * 100.0)}>
                {format!("{address:#x}")}
            </span>
        }
    };

    html! {
        <figure class="arcs">
            <div class="toolbar">
                {button("Zoom in", "+", (hottest - 0.125, hottest + 0.125))}
                {button("Zoom out", "−", (-1.5, 2.5))}
                {button("Move left", "←", (-0.4, 0.6))}
                {button("Move right", "→", (0.4, 1.4))}
                {button("Show all", "All", (-1e19, 1e19))}
                <span class="muted grow">
                    <span class="extent">{text::bytes(window.size)}</span>
                    {" of code. Forward branches are above the axis, backward ones below. Drag across a part to zoom."}
                </span>
                if arcs.iter().any(|arc| arc.weight.mispredicts.is_some()) {
                    {heat::legend()}
                }
            </div>
            <div
                class="frame"
                ref={frame}
                {ondblclick}
                {onpointerup}
                onpointerdown={pointer(|_, x| Some((x, x)))}
                onpointermove={pointer(|drag, x| drag.map(|(start, _)| (start, x)))}
                onpointerleave={pointer(|_, _| None)}
            >
                {(*drawing).clone()}
                if let Some((a, b)) = *dragged {
                    <div
                        class="brush"
                        style={format!("left:{}%;width:{}%", a.min(b) * 100.0, (a - b).abs() * 100.0)}
                    />
                }
                <div class="ticks mono" aria-hidden="true">
                    {for window.ticks().map(tick)}
                </div>
            </div>
        </figure>
    }
}

/// The hottest arcs that have an end in `window`, with the hottest on top.
fn draw(arcs: &[BranchArc], window: Window) -> Html {
    let in_view = |arc: &&BranchArc| {
        [arc.from, arc.to]
            .iter()
            .any(|end| (0.0..=1.0).contains(&window.position(end.0)))
    };
    let drawn: Vec<&BranchArc> = arcs.iter().filter(in_view).take(MAX_DRAWN).collect();
    let max_count = drawn.first().map_or(1, |arc| arc.weight.count) as f64;
    let path = |BranchArc { from, to, weight }: &BranchArc| {
        // An end far outside is drawn nearer, since browsers lose precision there.
        let [start, end] = [from, to].map(|at| window.position(at.0).clamp(-3.0, 4.0) * WIDTH);
        let heat = (weight.count as f64 / max_count).sqrt();
        let span = ((end - start).abs() / WIDTH).min(1.0);
        // A short arc would be a speck, so heat gives it height too.
        let height = (HALF_HEIGHT - 8.0)
            * (0.06 + 0.94 * span.sqrt().max(0.7 * heat))
            * if to > from { -1.0 } else { 1.0 };
        let bend = height * 4.0 / 3.0;
        let mut title = format!("{from} → {to}\ntaken {} times", thousands(weight.count));
        title.extend(
            weight
                .mispredict_rate()
                .map(|rate| format!("\n{} mispredicted", text::percent(rate))),
        );
        title.extend(
            weight
                .mean_cycles()
                .map(|cycles| format!("\n{} cycles", text::number(cycles))),
        );
        html! {
            <path
                class={heat::class(weight.mispredict_rate())}
                d={format!("M{start:.2} 0C{start:.2} {bend:.1} {end:.2} {bend:.1} {end:.2} 0")}
                stroke-width={format!("{:.1}", 0.8 + 4.5 * heat)}
                stroke-opacity={format!("{:.2}", 0.35 + 0.6 * heat)}
            >
                <title>{title}</title>
            </path>
        }
    };
    html! {
        <svg
            viewBox={format!("0 -{HALF_HEIGHT} {WIDTH} {}", 2.0 * HALF_HEIGHT)}
            preserveAspectRatio="none"
            role="img"
            aria-label={format!("The {} hottest edges in view, as arcs", drawn.len())}
        >
            <line x1="0" x2={WIDTH.to_string()} y1="0" y2="0" />
            {for drawn.into_iter().rev().map(path)}
        </svg>
    }
}
