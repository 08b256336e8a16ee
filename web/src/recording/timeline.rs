//! When each thread ran. Dragging across it chooses a time, and a thread's name chooses that
//! thread.

use std::fmt::Write;

use pmuscope_shared::report::stacks::{ThreadTimeline, Timeline};
use pmuscope_shared::text::{percent, precise};
use web_sys::Element;
use yew::prelude::*;

use super::choices::Choices;
use super::protocol::Opened;
use crate::route::use_query;
use crate::widgets::Same;

/// A pointer that moves less than this share of the width has clicked, and not dragged.
const MIN_DRAG: f64 = 0.004;
/// The height of a track, in its picture's own units.
const TRACK_HEIGHT: f64 = 100.0;

#[derive(PartialEq, Properties)]
pub struct ThreadsProps {
    pub opened: Same<Opened>,
}

/// Where a drag began and where it is now, as shares of the width.
#[derive(Clone, Copy, PartialEq)]
struct Drag {
    from: f64,
    to: f64,
}

impl Drag {
    fn ends(self) -> (f64, f64) {
        (self.from.min(self.to), self.from.max(self.to))
    }
}

#[component]
pub fn Threads(ThreadsProps { opened }: &ThreadsProps) -> Html {
    let query = use_query::<Choices>();
    let tracks = use_node_ref();
    let drag = use_state_eq(|| None::<Drag>);
    let pictures = use_memo(opened.clone(), |opened| pictures(&opened.timeline));

    let timeline = &opened.timeline;
    if timeline.threads.is_empty() || opened.summary.seconds.is_none() {
        return Html::default();
    }
    let seconds = timeline.buckets as f64 * timeline.bucket_seconds;

    let choose_time = query.push(move |choices, (start, end): (f64, f64)| {
        choices.start = Some(rounded(start * seconds, seconds));
        choices.end = Some(rounded(end * seconds, seconds));
        choices.choose_module(None);
    });
    let onpointerdown = {
        let tracks = tracks.clone();
        let drag = drag.setter();
        move |event: PointerEvent| {
            if let Some(element) = tracks.cast::<Element>().filter(|_| event.button() == 0) {
                // The drag then goes on outside the timeline. A pointer that is gone needs no
                // capture.
                let _ = element.set_pointer_capture(event.pointer_id());
                let at = position(&tracks, &event);
                drag.set(Some(Drag { from: at, to: at }));
            }
        }
    };
    let onpointermove = {
        let tracks = tracks.clone();
        let drag = drag.clone();
        move |event: PointerEvent| {
            drag.set(drag.map(|drag| Drag {
                to: position(&tracks, &event),
                ..drag
            }))
        }
    };
    let onpointerup = {
        let tracks = tracks.clone();
        let drag = drag.clone();
        move |event: PointerEvent| {
            let ends = drag.map(|drag| {
                Drag {
                    to: position(&tracks, &event),
                    ..drag
                }
                .ends()
            });
            drag.set(None);
            if let Some(ends) = ends.filter(|(start, end)| end - start >= MIN_DRAG) {
                choose_time.emit(ends);
            }
        }
    };
    let onpointercancel = {
        let drag = drag.setter();
        move |_| drag.set(None)
    };

    let has_time = query.start.or(query.end).is_some();
    let chosen = has_time.then(|| {
        (
            query.start.unwrap_or(0.0) / seconds,
            query.end.map_or(1.0, |end| end / seconds),
        )
    });
    let shades = drag.map(Drag::ends).or(chosen).map(|(start, end)| {
        html! {
            <>
                <div class="shade before" style={format!("width:{}%", start.min(1.0) * 100.0)} />
                <div
                    class="shade after"
                    style={format!("width:{}%", (1.0 - end).max(0.0) * 100.0)}
                />
            </>
        }
    });

    let name = |thread: &ThreadTimeline| {
        let tid = thread.tid;
        let is_chosen = tid.is_some() && query.tid == tid;
        let onclick = query.push(move |choices, _: MouseEvent| {
            choices.tid = tid.filter(|_| !is_chosen);
            choices.choose_module(None);
        });
        html! {
            <button
                {onclick}
                disabled={tid.is_none()}
                aria-pressed={is_chosen.to_string()}
                title={thread.name.clone()}
            >
                <span class="name">{&thread.name}</span>
                <span class="muted">{tid}</span>
                <span class="share">{percent(thread.share)}</span>
            </button>
        }
    };
    let track = |(thread, picture): (&ThreadTimeline, &Html)| {
        let is_dimmed = query.tid.is_some() && query.tid != thread.tid;
        html! {
            <div class={classes!("track", is_dimmed.then_some("dimmed"))}>{picture.clone()}</div>
        }
    };
    let clear = query.push(|choices, _: MouseEvent| {
        choices.start = None;
        choices.end = None;
        choices.choose_module(None);
    });

    html! {
        <section class="timeline" aria-label="Timeline">
            <div class="axis">
                if has_time {
                    <button class="link" onclick={clear}>{"Show the whole time"}</button>
                } else {
                    <span>{"Drag to choose a time"}</span>
                }
                <div class="ticks">{for ticks(seconds)}</div>
            </div>
            <div class="threads">
                <div class="names">{for timeline.threads.iter().map(name)}</div>
                <div
                    class="tracks"
                    ref={tracks}
                    {onpointerdown}
                    {onpointermove}
                    {onpointerup}
                    {onpointercancel}
                >
                    {for timeline.threads.iter().zip(pictures.iter()).map(track)}
                    {shades}
                </div>
            </div>
            if timeline.has_states() {
                <div class="states">
                    <span>{"running, which the shares are of"}</span>
                    <span class="runnable">{"waiting for a CPU"}</span>
                    <span class="blocked">{"blocked"}</span>
                </div>
            }
        </section>
    }
}

/// Where the pointer is, as a share of the tracks' width.
fn position(tracks: &NodeRef, event: &PointerEvent) -> f64 {
    let Some(bounds) = tracks
        .cast::<Element>()
        .map(|tracks| tracks.get_bounding_client_rect())
    else {
        return 0.0;
    };
    ((f64::from(event.client_x()) - bounds.left()) / bounds.width()).clamp(0.0, 1.0)
}

/// A time with as many digits as a pointer can choose of a recording that lasts so many `seconds`.
fn rounded(time: f64, seconds: f64) -> f64 {
    let scale = 10_f64.powf(3.0 - seconds.log10().floor());
    (time * scale).round() / scale
}

/// A picture for each thread. They share one scale, so that their heights can be compared.
fn pictures(timeline: &Timeline) -> Vec<Html> {
    let named = timeline
        .threads
        .iter()
        .filter(|thread| thread.tid.is_some() || timeline.threads.len() == 1);
    let highest = named
        .flat_map(|thread| &thread.periods)
        .copied()
        .max()
        .unwrap_or(0)
        .max(1);

    let area = |class: &'static str, heights: &mut dyn Iterator<Item = f64>| {
        let mut path = format!("M0 {TRACK_HEIGHT}");
        for height in heights {
            // One sample must still show beside a thread that has thousands.
            let height = if height == 0.0 {
                0.0
            } else {
                height.clamp(0.08, 1.0)
            };
            write!(path, "V{:.0}h1", TRACK_HEIGHT * (1.0 - height))
                .expect("a string takes any text");
        }
        write!(path, "V{TRACK_HEIGHT}z").expect("a string takes any text");
        html! { <path {class} d={path} /> }
    };
    let picture = |thread: &ThreadTimeline| {
        let ran = &thread.periods;
        let areas = match &thread.waiting {
            None => area(
                "sampled",
                &mut ran.iter().map(|&period| period as f64 / highest as f64),
            ),
            // The states are stacked, each as its share of the time in which the thread was there.
            Some([runnable, blocked]) => {
                let whole = |at: usize| (ran[at] + runnable[at] + blocked[at]).max(1) as f64;
                let stacked = |class, part: &dyn Fn(usize) -> u64| {
                    area(
                        class,
                        &mut (0..ran.len()).map(|at| part(at) as f64 / whole(at)),
                    )
                };
                html! {
                    <>
                        {stacked("blocked", &|at| ran[at] + runnable[at] + blocked[at])}
                        {stacked("runnable", &|at| ran[at] + runnable[at])}
                        {stacked("running", &|at| ran[at])}
                    </>
                }
            }
        };
        html! {
            <svg
                viewBox={format!("0 0 {} {TRACK_HEIGHT}", timeline.buckets)}
                preserveAspectRatio="none"
                aria-hidden="true"
            >
                {areas}
            </svg>
        }
    };
    timeline.threads.iter().map(picture).collect()
}

/// Marks at round times.
fn ticks(seconds: f64) -> impl Iterator<Item = Html> {
    let power = 10_f64.powf((seconds / 8.0).log10().floor());
    let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * power);
    let step = steps
        .into_iter()
        .find(|step| seconds / step <= 9.0)
        .unwrap_or(seconds);

    let times = (0..)
        .map(move |tick| f64::from(tick) * step)
        .take_while(move |time| *time < seconds * 0.95);
    times.map(move |time| {
        html! {
            <span style={format!("left:{}%", time / seconds * 100.0)}>{precise(time)}{" s"}</span>
        }
    })
}
