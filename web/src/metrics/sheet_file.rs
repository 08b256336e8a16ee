//! The TMA sheet that the user dropped. It stays for the visit, on every page.

use std::cell::RefCell;
use std::rc::Rc;

use pmuscope_shared::metric::Sheet;
use web_sys::File;
use yew::prelude::*;

use crate::widgets::{Same, read_text};

pub struct SheetFile {
    pub name: String,
    pub text: String,
}

/// The sheet if there is one, or why it could not be read.
pub type Dropped = Result<Option<Same<SheetFile>>, String>;

thread_local! {
    static DROPPED: RefCell<Option<Same<SheetFile>>> = const { RefCell::new(None) };
}

/// The sheet, and a callback that takes another. No files means none.
#[hook]
pub fn use_sheet_file() -> (Dropped, Callback<Vec<File>>) {
    let sheet = use_state(|| Ok(DROPPED.with_borrow(Clone::clone)));
    let take = use_callback(sheet.setter(), |files: Vec<File>, sheet| {
        let sheet = sheet.clone();
        wasm_bindgen_futures::spawn_local(async move {
            let dropped = match files.into_iter().next() {
                Some(file) => match read_text(&file, Sheet::MOST_BYTES).await {
                    Ok(text) => Ok(Some(Same(Rc::new(SheetFile {
                        name: file.name(),
                        text,
                    })))),
                    Err(problem) => Err(format!("{} cannot be read: {problem}.", file.name())),
                },
                None => Ok(None),
            };
            DROPPED.set(dropped.clone().ok().flatten());
            sheet.set(dropped);
        });
    });
    ((*sheet).clone(), take)
}
