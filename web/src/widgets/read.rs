//! Dropped files that are read whole, on the page's own thread.

use gloo_file::Blob;
use gloo_file::futures::{read_as_bytes, read_as_text};
use pmuscope_shared::text;

/// A file's bytes, or an error if it is larger than `max_bytes`.
pub async fn read_bytes(file: &web_sys::Blob, max_bytes: usize) -> Result<Vec<u8>, String> {
    read_as_bytes(&within(file, max_bytes)?)
        .await
        .map_err(|error| error.to_string())
}

/// A file's text: UTF-8, or what its byte order mark says. The browser decodes it, which spares the
/// page the tables.
pub async fn read_text(file: &web_sys::Blob, max_bytes: usize) -> Result<String, String> {
    read_as_text(&within(file, max_bytes)?)
        .await
        .map_err(|error| error.to_string())
}

fn within(file: &web_sys::Blob, max_bytes: usize) -> Result<Blob, String> {
    match file.size() <= max_bytes as f64 {
        true => Ok(file.clone().into()),
        false => Err(format!(
            "it is past the page's limit of {}",
            text::bytes(max_bytes as u64)
        )),
    }
}
