//! A function's control-flow graph, with its controls and its legend.

use pmuscope_shared::branch::DEFAULT_COLD;
use pmuscope_shared::branch::report::Spot;
use pmuscope_shared::perfdata::FileOffset;

use yew::prelude::*;

use super::canvas::Canvas;
use super::viewport::{Viewport, ZOOM_STEP};
use crate::recording::choices::Choices;
use crate::recording::engine::{Engine, use_answer, when_answered};
use crate::recording::protocol::{Picture, Request};
use crate::recording::{file_name, heat};
use crate::route::use_query;
use crate::widgets::{Select, save_file};

const FOLDS: [(f64, &str); 4] = [
    (0.0, "nothing"),
    (0.001, "under 0.1%"),
    (DEFAULT_COLD, "under 1%"),
    (0.1, "under 10%"),
];

#[derive(PartialEq, Properties)]
pub struct GraphProps {
    pub engine: Engine,
    pub spot: Spot,
    pub name: String,
    /// The blocks to mark, the one to bring into view first.
    pub chosen: Vec<FileOffset>,
    pub on_block: Callback<FileOffset>,
}

#[component]
pub fn Graph(
    GraphProps {
        engine,
        spot,
        name,
        chosen,
        on_block,
    }: &GraphProps,
) -> Html {
    let query = use_query::<Choices>();
    let cold = query
        .fold
        .filter(|share| share.is_finite())
        .unwrap_or(DEFAULT_COLD);
    let frame = use_node_ref();
    let answer = use_answer::<Option<Picture>>(engine, Request::Graph(*spot, cold));
    let drawn = answer.clone().and_then(Result::ok);
    let picture = drawn.as_deref().and_then(Option::as_ref);

    let zoom_button = |label: &'static str, sign: &'static str, factor: Option<f64>| {
        let frame = frame.clone();
        let onclick = move |_| {
            if let Some(view) = Viewport::of(&frame) {
                view.zoom(factor.unwrap_or(view.fit()), None);
            }
        };
        html! { <button class="small" aria-label={label} title={label} {onclick}>{sign}</button> }
    };
    let save_button =
        |title: &'static str, extension: &'static str, text: fn(&Picture) -> &String| {
            let drawn = drawn.clone();
            let file = file_name(name, extension);
            let onclick = move |_| {
                if let Some(Some(picture)) = drawn.as_deref() {
                    save_file(&file, "application/octet-stream", text(picture).as_bytes());
                }
            };
            html! {
                <button class="small" aria-label={format!("Save as {title}")} {onclick}>
                    {title}
                </button>
            }
        };

    html! {
        <section class="pane graph">
            <div class="toolbar">
                {zoom_button("Zoom in", "+", Some(ZOOM_STEP))}
                {zoom_button("Zoom out", "−", Some(1.0 / ZOOM_STEP))}
                {zoom_button("Fit the whole graph", "Fit", None)}
                <Select
                    label="Fold"
                    options={FOLDS.map(|(share, text)| (share.to_string(), text.to_owned())).to_vec()}
                    value={cold.to_string()}
                    on_change={query.replace(|choices, share: String| choices.fold = share.parse().ok())}
                />
                <span class="spacer muted">{"Save"}</span>
                {save_button("SVG", "svg", |picture| &picture.svg)}
                {save_button("Graphviz", "dot", |picture| &picture.dot)}
            </div>
            {when_answered(answer, |picture| html! { <Canvas {picture} frame={frame.clone()} chosen={chosen.clone()} {on_block} /> })}
            <div class="toolbar foot">
                if picture.is_some_and(|picture| !picture.has_predictions) {
                    <span class="legend">
                        <span class="key miss-unknown">{"taken"}</span>
                    </span>
                } else {
                    {heat::legend()}
                }
                <span class="legend">
                    <span class="key plain">{"falls through"}</span>
                </span>
                <span class="muted">{picture.and_then(|picture| picture.omissions.clone())}</span>
            </div>
        </section>
    }
}
