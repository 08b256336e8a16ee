//! The graph itself: a canvas that scrolls, and that takes the pointer and the keyboard.

use pmuscope_shared::report::stacks::{CallTree, FunctionKey};
use pmuscope_shared::text::{counted, percent};
use web_sys::{Element, HtmlCanvasElement};
use yew::prelude::*;

use super::layout::{Direction, Layout, Position, ROW_HEIGHT};
use super::paint::paint;
use crate::widgets::{Same, use_width};

#[derive(PartialEq, Properties)]
pub(super) struct GraphProps {
    pub tree: Same<CallTree>,
    pub is_inverted: bool,
    /// Gets the path to the frame that is chosen.
    pub on_zoom: Callback<Vec<FunctionKey>>,
}

/// The frame that the tooltip tells of.
#[derive(Clone, Copy, PartialEq)]
struct FocusedFrame {
    position: Position,
    /// Where the pointer is, as a share of the width. `None` if the keyboard has moved here.
    pointer: Option<f64>,
}

#[component]
pub(super) fn Graph(
    GraphProps {
        tree,
        is_inverted,
        on_zoom,
    }: &GraphProps,
) -> Html {
    let layout = use_memo(tree.clone(), |tree| Layout::new(tree.0.clone()));
    let scroller = use_node_ref();
    let canvas = use_node_ref();
    let width = use_width(&canvas);
    let top = use_state_eq(|| 0);
    let theme_changes = use_state(|| 0_u32);
    let cursor = use_state_eq(|| None::<FocusedFrame>);

    use_effect_with((Same(layout.clone()), width, *top, *theme_changes), {
        let canvas = canvas.clone();
        move |(layout, _, top, _)| {
            if let Some(canvas) = canvas.cast::<HtmlCanvasElement>() {
                paint(&canvas, layout, f64::from(*top));
            }
        }
    });

    // A link or Back may zoom into a frame that is out of sight.
    use_effect_with(layout.zoomed(), {
        let scroller = scroller.clone();
        move |&zoomed| scroll_to(&scroller, zoomed, 4.0)
    });

    use_effect_with(layout.widest_match(), {
        let scroller = scroller.clone();
        move |&widest| {
            if let Some(position) = widest {
                scroll_to(&scroller, position, 4.0);
            }
        }
    });

    let pointed_at = {
        let layout = layout.clone();
        let canvas = canvas.clone();
        let top = f64::from(*top);
        move |event: &MouseEvent| {
            let bounds = canvas.cast::<Element>()?.get_bounding_client_rect();
            let x = (f64::from(event.client_x()) - bounds.left()) / bounds.width();
            let position = layout.hit(x, f64::from(event.client_y()) - bounds.top() + top)?;
            Some(FocusedFrame {
                position,
                pointer: Some(x),
            })
        }
    };
    let zoom_to = {
        let layout = layout.clone();
        let on_zoom = on_zoom.clone();
        Callback::from(move |position: Position| {
            if position != layout.zoomed() {
                on_zoom.emit(layout.path_to(position));
            }
        })
    };

    let onmousemove = {
        let pointed_at = pointed_at.clone();
        let cursor = cursor.setter();
        move |event: MouseEvent| cursor.set(pointed_at(&event))
    };
    let onclick = {
        let zoom_to = zoom_to.clone();
        move |event: MouseEvent| {
            // The second click of a double click lands on whatever the first has moved there.
            if let Some(cursor) = pointed_at(&event).filter(|_| event.detail() < 2) {
                zoom_to.emit(cursor.position);
            }
        }
    };

    let onkeydown = {
        let layout = layout.clone();
        let scroller = scroller.clone();
        let cursor = cursor.clone();
        move |event: KeyboardEvent| {
            let here = cursor
                .map(|cursor| cursor.position)
                .filter(|&at| at.level == 0 || layout.row_at(at).is_some());
            let here = here.unwrap_or(layout.zoomed());
            let step = |direction| layout.neighbour(here, direction).unwrap_or(here);
            let position = match event.key().as_str() {
                // With Alt, the arrows are the browser's Back and Forward.
                _ if event.alt_key() || event.ctrl_key() || event.meta_key() => return,
                "ArrowUp" => step(Direction::Up),
                "ArrowDown" => step(Direction::Down),
                "ArrowLeft" => step(Direction::Left),
                "ArrowRight" => step(Direction::Right),
                "Enter" | " " => {
                    zoom_to.emit(here);
                    here
                }
                "Escape" => {
                    zoom_to.emit(Position::default());
                    here
                }
                _ => return,
            };
            event.prevent_default();
            scroll_to(&scroller, position, 1.0);
            cursor.set(Some(FocusedFrame {
                position,
                pointer: None,
            }));
        }
    };

    let forget_cursor = {
        let cursor = cursor.setter();
        Callback::from(move |()| cursor.set(None))
    };
    let onscroll = {
        let top = top.setter();
        move |event: Event| top.set(event.target_unchecked_into::<Element>().scroll_top())
    };

    // The style sheet gives the text's colour a transition, whose end tells that the theme has
    // changed.
    let ontransitionend = move |_| theme_changes.set(*theme_changes + 1);

    let shown = cursor
        .filter(|cursor| cursor.position.level == 0 || layout.row_at(cursor.position).is_some());
    html! {
        <div class="flame-graph">
            <div
                class="scroll"
                ref={scroller}
                tabindex="0"
                role="application"
                aria-label="Flame graph"
                aria-describedby="flame-keys"
                {onscroll}
                {onkeydown}
                onblur={forget_cursor.reform(drop)}
            >
                <div class="frames" style={format!("height:{}px", layout.height())}>
                    <canvas
                        ref={canvas}
                        {onmousemove}
                        {onclick}
                        {ontransitionend}
                        onmouseleave={forget_cursor.reform(drop)}
                    />
                    {shown.map(|cursor| outline(&layout, cursor.position))}
                </div>
            </div>
            <div aria-live="polite">
                {shown.map(|cursor| tooltip(&layout, cursor, f64::from(*top), *is_inverted))}
            </div>
            <p id="flame-keys" class="foot muted">
                {if *is_inverted { "Callers are below, " } else { "Callees are below, " }}
                {format!("in {}. ", counted(layout.depth(), "level"))}
                {"A click or Enter zooms into a frame and shows its callers. The arrow keys move, and Escape zooms out."}
            </p>
        </div>
    }
}

/// Brings a frame into view, with so many levels below it.
fn scroll_to(scroller: &NodeRef, position: Position, levels_below: f64) {
    let Some(scroller) = scroller.cast::<Element>() else {
        return;
    };
    let y = position.level as f64 * ROW_HEIGHT;
    let lowest = y + (1.0 + levels_below) * ROW_HEIGHT - f64::from(scroller.client_height());
    scroller.set_scroll_top(f64::from(scroller.scroll_top()).max(lowest).min(y) as i32);
}

fn span_of(layout: &Layout, position: Position) -> (f64, f64) {
    layout
        .row_at(position)
        .map_or((0.0, 1.0), |row| layout.span(row))
}

fn outline(layout: &Layout, position: Position) -> Html {
    let (left, width) = span_of(layout, position);
    let top = position.level as f64 * ROW_HEIGHT;
    html! {
        <div
            class="cursor"
            style={format!("left:{}%;width:{}%;top:{top}px", left * 100.0, width * 100.0)}
        />
    }
}

fn tooltip(layout: &Layout, cursor: FocusedFrame, top: f64, is_inverted: bool) -> Html {
    let tree = &layout.tree;
    let weight = |title: &str, sum: pmuscope_shared::profile::SampleSum| {
        let samples = counted(sum.samples as usize, "sample");
        html! {
            <div>
                {title}
                {" "}
                <strong>{percent(sum.share_of(tree.whole))}</strong>
                {" "}
                <span class="muted">{samples}</span>
            </div>
        }
    };

    // It begins at the pointer on the left, and ends there on the right, so that it stays on the
    // page.
    let (left, width) = span_of(layout, cursor.position);
    let x = cursor.pointer.unwrap_or(left + width / 2.0) * 100.0;
    let y = (cursor.position.level + 1) as f64 * ROW_HEIGHT - top + 6.0;
    let style = format!("left:{x}%;top:{y}px;transform:translateX(-{x}%)");

    html! {
        <div class="tooltip" {style}>
            if let Some(row) = layout.row_at(cursor.position) {
                <div class="mono name">{layout.function(row).label()}</div>
                <div class="muted">{layout.function(row).module_name.clone()}</div>
                {weight("Total", row.total)}
                if !is_inverted {
                    {weight("Self", row.own)}
                }
            } else {
                {weight("All", tree.total)}
            }
        </div>
    }
}
