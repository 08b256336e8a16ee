//! A function's control-flow graph, with pan and zoom. The picture is drawn once, and then only scrolled and sized.

use std::rc::Rc;

use pmuscope_shared::branch::DEFAULT_COLD;
use pmuscope_shared::branch::report::Spot;
use pmuscope_shared::perfdata::FileOffset;
use web_sys::Element;
use yew::prelude::*;

use super::viewport::{Viewport, ZOOM_STEP};
use crate::recording::engine::{Engine, use_answer, when_answered};
use crate::recording::heat;
use crate::recording::protocol::{Picture, Request};
use crate::widgets::{Select, save_file};

const FOLDS: [(f64, &str); 4] =
    [(0.0, "nothing"), (0.001, "under 0.1%"), (DEFAULT_COLD, "under 1%"), (0.1, "under 10%")];
/// A graph starts no smaller than this, so that its text can be read.
const READABLE: f64 = 0.8;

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
pub fn Graph(GraphProps { engine, spot, name, chosen, on_block }: &GraphProps) -> Html {
    let (cold, frame) = (use_state(|| DEFAULT_COLD), use_node_ref());
    let answer = use_answer::<Option<Picture>>(engine, Request::Graph(*spot, *cold));
    let drawn = answer.clone().and_then(Result::ok);
    let picture = drawn.as_deref().and_then(Option::as_ref);
    let zoom_button = |label: &'static str, sign: &'static str, factor: Option<f64>| {
        let frame = frame.clone();
        let onclick =
            move |_| Viewport::of(&frame).iter().for_each(|view| view.zoom(factor.unwrap_or(view.fit()), None));
        html! { <button class="small" aria-label={label} title={label} {onclick}>{sign}</button> }
    };
    let save_button = |title: &'static str, extension: &'static str, text: fn(&Picture) -> &String| {
        let (drawn, stem) = (drawn.clone(), name.chars().take(80).map(|c| if c.is_alphanumeric() { c } else { '_' }));
        let file = format!("{}.{extension}", stem.collect::<String>());
        let onclick = move |_| {
            drawn
                .iter()
                .flat_map(|it| it.iter())
                .for_each(|it| save_file(&file, "application/octet-stream", text(it).as_bytes()))
        };
        html! { <button class="small" {onclick}>{title}</button> }
    };
    html! {
        <section class="pane graph">
            <div class="toolbar">
                {zoom_button("Zoom in", "+", Some(ZOOM_STEP))}
                {zoom_button("Zoom out", "−", Some(1.0 / ZOOM_STEP))}
                {zoom_button("Fit the whole graph", "Fit", None)}
                <Select label="Fold" options={FOLDS.map(|(share, text)| (share.to_string(), text.to_owned())).to_vec()}
                        value={cold.to_string()} on_change={move |share: String| cold.set(share.parse().unwrap_or(DEFAULT_COLD))} />
                <span class="spacer" />
                {save_button("Save SVG", "svg", |picture| &picture.svg)}
                {save_button("Save Graphviz", "dot", |picture| &picture.dot)}
            </div>
            {when_answered(answer, |picture| html! { <Canvas {picture} frame={frame.clone()} chosen={chosen.clone()} {on_block} /> })}
            <div class="toolbar foot">
                if picture.is_some_and(|picture| picture.svg.contains("arrow miss-unknown")) {
                    <span class="legend"><span class="key miss-unknown">{"taken"}</span></span>
                } else {
                    {heat::legend()}
                }
                <span class="legend"><span class="key plain">{"falls through"}</span></span>
                <span class="muted">{picture.and_then(|picture| picture.omissions.clone())}</span>
            </div>
        </section>
    }
}

#[derive(PartialEq, Properties)]
struct CanvasProps {
    picture: Rc<Option<Picture>>,
    frame: NodeRef,
    chosen: Vec<FileOffset>,
    on_block: Callback<FileOffset>,
}

#[component]
fn Canvas(CanvasProps { picture, frame, chosen, on_block }: &CanvasProps) -> Html {
    // The core crate escapes all text in it.
    let svg = use_memo(picture.clone(), |it| {
        Html::from_html_unchecked(it.iter().map(|it| &*it.svg).collect::<String>().into())
    });
    use_effect_with((picture.clone(), frame.clone()), |(_, frame)| {
        let listener = Viewport::of(frame).map(|view| {
            view.zoom(view.fit().clamp(READABLE, 1.0), None);
            view.zoom_by_wheel()
        });
        move || drop(listener)
    });
    use_effect_with((picture.clone(), frame.clone(), chosen.clone()), |(_, frame, chosen)| {
        let view = Viewport::of(frame);
        let find = |block| view.as_ref()?.svg.query_selector(&format!("[data-offset='{block}']")).ok()?;
        let blocks: Vec<Element> = chosen.iter().filter_map(find).collect();
        view.iter().zip(&blocks).for_each(|(view, block)| view.reveal(block));
        blocks.iter().for_each(|block| drop(block.set_attribute("data-chosen", "")));
        move || blocks.iter().for_each(|block| drop(block.remove_attribute("data-chosen")))
    });
    let onpointermove = {
        let frame = frame.clone();
        move |event: PointerEvent| {
            // A finger scrolls by itself.
            if let Some(view) = Viewport::of(&frame).filter(|_| event.buttons() == 1 && event.pointer_type() == "mouse")
            {
                view.frame.scroll_by_with_x_and_y((-event.movement_x()).into(), (-event.movement_y()).into());
            }
        }
    };
    let on_block = on_block.clone();
    let onclick = move |event: MouseEvent| {
        let block = event.target_unchecked_into::<Element>().closest("[data-offset]").ok().flatten();
        let offset =
            block.and_then(|block| u64::from_str_radix(block.get_attribute("data-offset")?.get(2..)?, 16).ok());
        offset.into_iter().for_each(|offset| on_block.emit(FileOffset(offset)));
    };
    html! {
        <div class="canvas" ref={frame} tabindex="0" role="group" aria-label="Control-flow graph" {onclick} {onpointermove}>
            {(*svg).clone()}
        </div>
    }
}
