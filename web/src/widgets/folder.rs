//! The files of a folder, each named by its path from there.
//!
//! A file's type tells that it came in a folder, since that travels with it to the worker.

use js_sys::{Array, Function, Promise, Reflect};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, File, FilePropertyBag};

const MEMBER: &str = "application/x-folder-member";
const SKIPPED: &str = "application/x-folder-skipped";
/// The limit on the files of a dropped folder. Each needs a request to the browser, so more would
/// take minutes.
const MAX_FILES: usize = 50_000;

/// Whether `file` came in a folder, and was not chosen by itself.
pub fn is_from_folder(file: &File) -> bool {
    file.type_() == MEMBER || is_skipped(file)
}

/// Whether `file` is empty, and only names a part of a folder that was not looked at.
pub fn is_skipped(file: &File) -> bool {
    file.type_() == SKIPPED
}

/// A copy of `file` under another name, or an empty file if there is none.
pub fn renamed(file: Option<&File>, name: &str, kind: &str, modified: f64) -> File {
    let options = FilePropertyBag::new();
    options.set_type(kind);
    options.set_last_modified(modified);
    let parts: Array = file.into_iter().collect();
    File::new_with_blob_sequence_and_options(&parts, name, &options).expect("files make a file")
}

fn member(file: &File, path: &str) -> File {
    renamed(Some(file), path, MEMBER, file.last_modified())
}

fn skipped(path: &str) -> File {
    renamed(None, path, SKIPPED, 0.0)
}

/// The start of `path` up to a folder that is hidden or holds packages. The outermost is the user's
/// choice.
fn unwanted_folder(path: &str) -> Option<&str> {
    let starts = [path.find("/."), path.find("/node_modules/")];
    let start = starts.into_iter().flatten().min()? + 1;
    Some(&path[..=start + path[start..].find('/')?])
}

fn get(object: &JsValue, key: &str) -> JsValue {
    Reflect::get(object, &key.into()).unwrap_or_default()
}

fn call(object: &JsValue, method: &str, arguments: &Array) -> Result<JsValue, JsValue> {
    let method: Function = get(object, method).dyn_into()?;
    method.apply(object, arguments)
}

/// Calls a method that takes one callback for its result and one for its failure.
fn result_of(object: &JsValue, method: &str) -> JsFuture {
    let promise = Promise::new(&mut |resolve, reject| {
        if let Err(error) = call(object, method, &Array::of2(&resolve, &reject)) {
            let _ = reject.call1(&JsValue::NULL, &error);
        }
    });
    JsFuture::from(promise)
}

/// The files that a folder's picker gave.
pub fn picked(files: Vec<File>) -> Vec<File> {
    let mut taken = Vec::new();
    let mut unwanted = Vec::new();
    for file in files {
        let path = get(&file, "webkitRelativePath").as_string();
        let path = path.unwrap_or_default();
        match unwanted_folder(&path) {
            None => taken.push(member(&file, &path)),
            Some(folder) if unwanted.iter().any(|known| known == folder) => {}
            Some(folder) => {
                taken.push(skipped(folder));
                unwanted.push(folder.to_owned());
            }
        }
    }
    taken
}

/// The entries of a drop, if a folder is among them. The browser provides them only during the drop
/// event.
pub fn entries(transfer: &DataTransfer) -> Option<Vec<JsValue>> {
    let items = Array::from(&get(transfer, "items"));
    let entry = |item: JsValue| call(&item, "webkitGetAsEntry", &Array::new()).ok();
    let entries = items.iter().filter_map(entry);
    let entries: Vec<_> = entries.filter(JsValue::is_object).collect();
    entries.iter().any(is_folder).then_some(entries)
}

fn is_folder(entry: &JsValue) -> bool {
    get(entry, "isDirectory").is_truthy()
}

/// The files among `entries` and below them.
pub async fn walk(mut entries: Vec<JsValue>) -> Vec<File> {
    let mut files = Vec::new();
    // All files are asked for before any is awaited, since each answer takes a round trip.
    let mut asked = Vec::new();

    while let Some(entry) = entries.pop() {
        let path = get(&entry, "fullPath").as_string().unwrap_or_default();
        let path = path.trim_start_matches('/');
        if is_folder(&entry) {
            let path = format!("{path}/");
            let is_wanted = unwanted_folder(&path).is_none() && asked.len() < MAX_FILES;
            if !is_wanted || list(&entry, &mut entries).await.is_err() {
                files.push(skipped(&path));
            }
        } else {
            asked.push((path.to_owned(), result_of(&entry, "file")));
        }
    }

    for (path, file) in asked {
        files.push(match file.await {
            Ok(file) if path.contains('/') => member(file.unchecked_ref(), &path),
            Ok(file) => file.unchecked_into(),
            Err(_) => skipped(&path),
        });
    }
    files
}

/// Adds the entries of `folder`, which the browser gives in batches.
async fn list(folder: &JsValue, entries: &mut Vec<JsValue>) -> Result<(), JsValue> {
    let reader = call(folder, "createReader", &Array::new())?;
    loop {
        let batch = Array::from(&result_of(&reader, "readEntries").await?);
        if batch.length() == 0 {
            return Ok(());
        }
        entries.extend(batch.iter());
    }
}
