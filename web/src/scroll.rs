//! A link leads to the top of its page, as one to a new document would. Back returns to the place
//! that was left.

use std::cell::Cell;

use gloo_events::EventListener;
use wasm_bindgen::JsCast;
use web_sys::Element;
use yew::prelude::*;

thread_local! {
    /// The router hears of a link just as it does of Back, so only the click tells them apart.
    static FOLLOWED: Cell<Option<String>> = const { Cell::new(None) };
}

/// Notes each link that is followed, for as long as the page is open.
pub fn watch_links() {
    let note = |event: &Event| {
        let link = event
            .target()
            .and_then(|target| target.dyn_ref::<Element>()?.closest("a").ok()?);
        FOLLOWED.set(link.and_then(|link| link.get_attribute("href")));
    };
    EventListener::new(&gloo_utils::document(), "click", note).forget();
}

/// Scrolls to the top whenever a link has made `page` another.
#[hook]
pub fn use_fresh_start<T: PartialEq + 'static>(page: T) {
    use_effect_with(page, |_| {
        let window = gloo_utils::window();
        if FOLLOWED.take() == window.location().hash().ok() {
            window.scroll_to_with_x_and_y(0.0, 0.0);
        }
    });
}
