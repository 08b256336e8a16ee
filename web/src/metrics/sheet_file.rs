//! The TMA sheet that the user dropped. It stays for the visit, on every page.

use std::cell::RefCell;
use std::rc::Rc;

use pmuscope_shared::metric::{Overrides, Sheet, SheetError};
use web_sys::File;
use yew::prelude::*;

use crate::widgets::{Same, read_text};

pub struct SheetFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone)]
pub struct Dropped {
    pub sheet: Option<Same<SheetFile>>,
    /// Why the last file was not taken. The sheet before it then stays.
    pub refusal: Option<String>,
}

thread_local! {
    static DROPPED: RefCell<Option<Same<SheetFile>>> = const { RefCell::new(None) };
}

/// The sheet, and a callback that takes another. No files means none.
#[hook]
pub fn use_sheet_file() -> (Dropped, Callback<Vec<File>>) {
    let dropped = use_state(|| current(None));
    let take = use_callback(dropped.setter(), |files: Vec<File>, dropped| {
        let dropped = dropped.clone();
        wasm_bindgen_futures::spawn_local(async move {
            let mut refusal = None;
            match files.first() {
                Some(file) => match read(file).await {
                    Ok(sheet) => DROPPED.set(Some(Same(Rc::new(sheet)))),
                    Err(why) => refusal = Some(format!("{} cannot be read: {why}.", file.name())),
                },
                None => DROPPED.set(None),
            }
            dropped.set(current(refusal));
        });
    });
    ((*dropped).clone(), take)
}

fn current(refusal: Option<String>) -> Dropped {
    let sheet = DROPPED.with_borrow(Clone::clone);
    Dropped { sheet, refusal }
}

async fn read(file: &File) -> Result<SheetFile, String> {
    let text = read_text(file, Sheet::MAX_BYTES).await?;
    match Sheet::parse(&text, &Overrides::default()) {
        // The user may yet say where the parts of such a sheet are.
        Ok(_) | Err(SheetError::NoCpus(_) | SheetError::NoMetrics(_)) => {
            let name = file.name();
            Ok(SheetFile { name, text })
        }
        Err(error) => Err(error.to_string()),
    }
}
