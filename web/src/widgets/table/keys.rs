//! A table from the keyboard: the arrows move between rows, and Tab leaves them, or it would have
//! to pass through all.

use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};
use yew::prelude::*;

const STOP: &str = ":is(a[href], button, input, [tabindex])";

/// The `onkeydown` of the element around a table and its foot.
pub fn steer(event: KeyboardEvent) {
    if let Some(next) = next_stop(&event) {
        event.prevent_default();
        // An element that takes no focus leaves it where it is.
        let _ = next.unchecked_into::<HtmlElement>().focus();
    }
}

/// Where the key leads. `None` leaves that to the browser.
fn next_stop(event: &KeyboardEvent) -> Option<Element> {
    let from: Element = event.target_unchecked_into();
    let table = from.closest(".table").ok()??;
    let Some(row) = from.closest("tbody tr").ok()? else {
        let first = table.query_selector(&format!("tbody {STOP}")).ok()?;
        return first.filter(|_| {
            event.key() == "ArrowDown" && from.closest(".scroll").is_ok_and(|it| it.is_some())
        });
    };
    let own = stops(&row);
    let place = own.iter().position(|stop| *stop == from)?;
    let same_place = |row: Element| stops(&row).into_iter().take(place + 1).next_back();
    match (event.key().as_str(), event.shift_key()) {
        ("ArrowDown", _) => {
            std::iter::successors(row.next_element_sibling(), Element::next_element_sibling)
                .find_map(same_place)
        }
        ("ArrowUp", _) => std::iter::successors(
            row.previous_element_sibling(),
            Element::previous_element_sibling,
        )
        .find_map(same_place),
        ("Tab", false) if place + 1 == own.len() => table.query_selector(".foot button").ok()?,
        ("Tab", true) if place == 0 => table.query_selector("th:last-child button").ok()?,
        _ => None,
    }
}

/// What takes the focus in a row, the row itself too.
fn stops(row: &Element) -> Vec<Element> {
    let inside = row
        .query_selector_all(STOP)
        .into_iter()
        .flat_map(|all| (0..all.length()).filter_map(move |at| all.get(at)));
    row.has_attribute("tabindex")
        .then(|| row.clone())
        .into_iter()
        .chain(inside.map(JsCast::unchecked_into))
        .collect()
}
