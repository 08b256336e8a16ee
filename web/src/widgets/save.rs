//! Downloads of what the page has made.

use std::cell::Cell;

use gloo_file::{Blob, ObjectUrl};
use wasm_bindgen::JsCast;
use web_sys::HtmlAnchorElement;

thread_local! {
    /// The browser reads the last file after the click, so its URL must outlive the call.
    static LAST: Cell<Option<ObjectUrl>> = const { Cell::new(None) };
}

/// Has the browser save `bytes` under `name`.
pub fn save_file(name: &str, media_type: &str, bytes: &[u8]) {
    let url = ObjectUrl::from(Blob::new_with_options(bytes, Some(media_type)));
    save_url(name, &url);
    LAST.set(Some(url));
}

/// Has the browser save what is at an object URL under `name`.
pub fn save_url(name: &str, url: &str) {
    let link: HtmlAnchorElement = gloo_utils::document()
        .create_element("a")
        .expect("a is a tag")
        .unchecked_into();
    link.set_href(url);
    link.set_download(name);
    link.click();
}
