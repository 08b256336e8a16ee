//! The TMA sheet that the user dropped. It stays for the visit, on every page.

use std::cell::RefCell;
use std::rc::Rc;

use pmuscope_shared::metric::Sheet;
use web_sys::File;
use yew::prelude::*;

use crate::widgets::Same;

pub struct SheetFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// The sheet if there is one, or why it could not be read.
pub type Dropped = Result<Option<Same<SheetFile>>, String>;

thread_local! {
    static DROPPED: RefCell<Option<Same<SheetFile>>> = const { RefCell::new(None) };
}

/// A file's bytes, up to one more than `most`, so that its reader can refuse it.
pub async fn read(file: File, most: usize) -> Result<Vec<u8>, String> {
    let (name, file) = (file.name(), gloo_file::File::from(file));
    let start = file.slice(0, file.size().min(most as u64 + 1));
    gloo_file::futures::read_as_bytes(&start).await.map_err(|error| format!("{name} could not be read: {error}"))
}

/// The sheet, and a callback that takes another. No files means none.
#[hook]
pub fn use_sheet_file() -> (Dropped, Callback<Vec<File>>) {
    let sheet = use_state(|| Ok(DROPPED.with_borrow(Clone::clone)));
    let take = use_callback(sheet.setter(), |files: Vec<File>, sheet| {
        let sheet = sheet.clone();
        wasm_bindgen_futures::spawn_local(async move {
            let dropped = match files.into_iter().next() {
                Some(file) => read(file.clone(), Sheet::MOST_BYTES)
                    .await
                    .map(|bytes| Some(Same(Rc::new(SheetFile { name: file.name(), bytes })))),
                None => Ok(None),
            };
            DROPPED.set(dropped.clone().ok().flatten());
            sheet.set(dropped);
        });
    });
    ((*sheet).clone(), take)
}
