//! The picture of a graph, with pan and zoom. It is drawn once, and then only scrolled and sized.

use std::rc::Rc;

use pmuscope_shared::perfdata::FileOffset;
use web_sys::Element;
use yew::prelude::*;

use super::viewport::{Viewport, ZOOM_STEP};
use crate::recording::protocol::Picture;

/// A graph starts no smaller than this, so that its text can be read.
const READABLE: f64 = 0.8;

#[derive(PartialEq, Properties)]
pub struct CanvasProps {
    pub picture: Rc<Option<Picture>>,
    pub frame: NodeRef,
    pub chosen: Vec<FileOffset>,
    pub on_block: Callback<FileOffset>,
}

#[component]
pub fn Canvas(
    CanvasProps {
        picture,
        frame,
        chosen,
        on_block,
    }: &CanvasProps,
) -> Html {
    // The core crate escapes all text in it.
    let svg = use_memo(picture.clone(), |it| {
        Html::from_html_unchecked(it.iter().map(|it| &*it.svg).collect::<String>().into())
    });

    // A new picture is fitted to the frame, but never so small that its text can't be read.
    use_effect_with((picture.clone(), frame.clone()), |(_, frame)| {
        let listener = Viewport::of(frame).map(|view| {
            view.zoom(view.fit().clamp(READABLE, 1.0), None);
            view.zoom_by_wheel()
        });
        move || drop(listener)
    });

    // The chosen blocks are marked in the SVG itself, which is not drawn again for that.
    use_effect_with(
        (picture.clone(), frame.clone(), chosen.clone()),
        |(_, frame, chosen)| {
            let view = Viewport::of(frame);

            let blocks: Vec<Element> = chosen
                .iter()
                .filter_map(|&block| element_of(view.as_ref()?, block))
                .collect();
            if let Some(view) = &view
                && let Some(block) = blocks.first()
            {
                view.reveal(block);
            }
            for block in &blocks {
                let _ = block.set_attribute("data-chosen", "");
            }
            move || {
                for block in &blocks {
                    let _ = block.remove_attribute("data-chosen");
                }
            }
        },
    );

    // The frame itself may reach out of the window. The page is scrolled only when the graph opens.
    use_effect_with((picture.clone(), frame.clone()), |(_, frame)| {
        if let Some(view) = Viewport::of(frame)
            && let Ok(Some(block)) = view.svg.query_selector("[data-chosen]")
        {
            view.bring_into_window(&block);
        }
    });

    let onkeydown = {
        let frame = frame.clone();
        let at = chosen.first().copied();
        let on_block = on_block.clone();
        move |event: KeyboardEvent| {
            let Some(view) = Viewport::of(&frame)
                .filter(|_| !(event.ctrl_key() || event.meta_key() || event.alt_key()))
            else {
                return;
            };
            match event.key().as_str() {
                "+" | "=" => view.zoom(ZOOM_STEP, None),
                "-" => view.zoom(1.0 / ZOOM_STEP, None),
                key @ ("j" | "k") => {
                    if let Some(block) = neighbour(&view, at, key == "j") {
                        on_block.emit(block);
                    }
                }
                _ => {}
            }
        }
    };

    let onpointermove = {
        let frame = frame.clone();
        move |event: PointerEvent| {
            // A finger scrolls by itself.
            if let Some(view) = Viewport::of(&frame)
                .filter(|_| event.buttons() == 1 && event.pointer_type() == "mouse")
            {
                view.frame.scroll_by_with_x_and_y(
                    (-event.movement_x()).into(),
                    (-event.movement_y()).into(),
                );
            }
        }
    };

    let on_block = on_block.clone();
    let onclick = move |event: MouseEvent| {
        let block = event
            .target_unchecked_into::<Element>()
            .closest("[data-offset]")
            .ok()
            .flatten();
        if let Some(block) = block.as_ref().and_then(offset_of) {
            on_block.emit(block);
        }
    };

    html! {
        <>
            <div
                class="canvas"
                ref={frame}
                tabindex="0"
                role="group"
                aria-label="Control-flow graph"
                {onclick}
                {onkeydown}
                {onpointermove}
            >
                {(*svg).clone()}
            </div>
            <p class="keys muted">
                {"j and k choose a block, + and − zoom, and the arrows scroll."}
            </p>
        </>
    }
}

fn element_of(view: &Viewport, block: FileOffset) -> Option<Element> {
    view.svg
        .query_selector(&format!("[data-offset='{block}']"))
        .ok()?
}

fn offset_of(block: &Element) -> Option<FileOffset> {
    u64::from_str_radix(block.get_attribute("data-offset")?.strip_prefix("0x")?, 16)
        .ok()
        .map(FileOffset)
}

/// The block after or before `block` in the code. If that is not drawn, the first.
fn neighbour(view: &Viewport, block: Option<FileOffset>, is_next: bool) -> Option<FileOffset> {
    offset_of(&match block.and_then(|block| element_of(view, block)) {
        Some(block) if is_next => block.next_element_sibling()?,
        Some(block) => block.previous_element_sibling()?,
        None => view.svg.query_selector("[data-offset]").ok()??,
    })
}
