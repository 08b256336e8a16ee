//! Where a table was scrolled to and how it was sorted at each address, so that Back finds it so.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use yew::prelude::*;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place {
    /// In pixels.
    pub scrolled: i32,
    /// The column, and whether it descends.
    pub sort: Option<(usize, bool)>,
}

thread_local! {
    /// By the page's address. A page has at most one table that remembers.
    static PLACES: RefCell<Vec<(String, Place)>> = const { RefCell::new(Vec::new()) };
}

fn address() -> String {
    gloo_utils::window().location().hash().unwrap_or_default()
}

/// Notes the place for the current address. A table that does not remember has none.
pub fn remember(place: Option<Place>) {
    let Some(place) = place else { return };
    let address = address();
    PLACES.with_borrow_mut(|places| {
        places.retain(|(own, _)| *own != address);
        if place != Place::default() {
            places.push((address, place));
        }
    });
}

/// The place at which a table that `remembers` was left, as of its first render.
#[hook]
pub fn use_place_left(remembers: bool) -> Rc<Cell<Place>> {
    use_memo((), |()| {
        let address = address();
        PLACES.with_borrow(|places| {
            let found = places.iter().find(|(own, _)| remembers && *own == address);
            Cell::new(found.map(|(_, place)| *place).unwrap_or_default())
        })
    })
}
