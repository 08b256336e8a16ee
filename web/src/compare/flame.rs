//! The differential flame graph.

use pmuscope_shared::compare::{FlameFrame, ProfileChanges};
use pmuscope_shared::render::flame::change_colour;
use yew::prelude::*;

use super::choices::Choices;
use crate::route::Query;

/// In pixels.
const ROW_HEIGHT: u32 = 19;
/// As shares of the width: what is drawn, and what has a label and takes the keyboard's focus.
const MIN_DRAWN: f64 = 0.001;
const MIN_LABELLED: f64 = 0.015;

/// `save` is the button that saves it.
pub fn flame(profile: &ProfileChanges, choices: &Query<Choices>, save: Html) -> Html {
    let graph = &profile.flame;
    let zoomed = choices.zoom.and_then(|at| graph.frames.get(at));
    let start = zoomed.map_or(0.0, |frame| frame.start);
    let width = zoomed.map_or(graph.width, FlameFrame::width);
    let zoom = choices.push(|it, at: Option<usize>| it.zoom = at);

    // The callers of the frame that is zoomed into are cut to its width.
    let mut levels = 0;
    let mut frames = Vec::new();
    for (at, frame) in graph.frames.iter().enumerate() {
        let left = ((frame.start - start) / width).max(0.0);
        let share = ((frame.start + frame.width() - start) / width).min(1.0) - left;
        if share < MIN_DRAWN {
            continue;
        }
        levels = levels.max(frame.depth + 1);

        let [light, dark] = [false, true].map(|is_dark| change_colour(frame.shift(), is_dark));
        let style = format!(
            "left:{:.3}%;width:{:.3}%;top:{}px;background:light-dark({light},{dark})",
            left * 100.0,
            share * 100.0,
            frame.depth * ROW_HEIGHT
        );
        let title = profile.describe(frame);
        let is_labelled = share >= MIN_LABELLED;
        let is_zoomed = choices.zoom == Some(at);
        let onclick = (!is_zoomed).then(|| zoom.reform(move |_| Some(at)));
        frames.push(html! {
            <button
                key={at}
                {style}
                aria-label={title.clone()}
                {title}
                tabindex={(!is_labelled).then_some("-1")}
                {onclick}
            >
                if is_labelled {
                    {&graph.names[frame.name].0}
                }
            </button>
        });
    }

    html! {
        <>
            <div class="toolbar">
                <span class="muted grow">{graph.caption()}{" A click zooms in."}</span>
                if zoomed.is_some() {
                    <button onclick={zoom.reform(|_| None)}>{"Show all"}</button>
                }
                {save}
            </div>
            if let Some(frame) = zoomed {
                <p class="mono zoomed">{profile.describe(frame)}</p>
            }
            <div
                class="change-flame"
                role="group"
                aria-label="Differential flame graph"
            >
                <div style={format!("height:{}px", levels * ROW_HEIGHT)}>{for frames}</div>
            </div>
        </>
    }
}
