//! Keeps what the user gave while they follow a link or reload the page.

use std::cell::RefCell;
use std::rc::Rc;

use web_sys::Storage;

use super::counts_input::Input;

const KEY: &str = "pmuscope-paste";

thread_local! {
    static KEPT: RefCell<Rc<Input>> = RefCell::new(Rc::new(stored().unwrap_or_default()));
}

/// The tab's own storage, which ends when the tab is closed.
fn storage() -> Option<Storage> {
    gloo_utils::window().session_storage().ok()?
}

fn stored() -> Option<Input> {
    Some(Input::pasted(storage()?.get_item(KEY).ok()??))
}

pub fn kept() -> Rc<Input> {
    KEPT.with_borrow(Clone::clone)
}

/// Keeps `input` in place of the last one. Of dropped files, nothing is stored.
pub fn keep(mut input: Input) -> Rc<Input> {
    let is_stored = storage().is_some_and(|storage| {
        // If the new text does not fit, a reload must not bring back the old one.
        storage.remove_item(KEY).is_ok() && storage.set_item(KEY, &input.text).is_ok()
    });
    if !is_stored && !input.text.is_empty() {
        let warning = "The browser has no room to keep this text, so a reload will lose it.";
        input.warnings.push(warning.into());
    }
    KEPT.set(Rc::new(input));
    kept()
}
