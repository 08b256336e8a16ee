//! Measures the width that is available to a chart.

use gloo_events::EventListener;
use web_sys::Element;
use yew::prelude::*;

/// The width of `element` in pixels, and 0 until it is drawn.
#[hook]
pub fn use_width(element: &NodeRef) -> u32 {
    let width = use_state_eq(|| 0);
    // Measure after every render, since the grid changes when a neighbouring chart appears or
    // disappears.
    use_effect({
        let element = element.clone();
        let width = width.setter();
        move || {
            let measure = move || {
                width.set(
                    element
                        .cast::<Element>()
                        .map_or(0, |it| it.client_width() as u32),
                )
            };
            measure();
            let listener = EventListener::new(&gloo_utils::window(), "resize", move |_| measure());
            move || drop(listener)
        }
    });
    *width
}
