//! Reading files in slices.

use js_sys::{Date, Uint8Array};
use pmuscope_shared::fleet::{self, RunSummary};
use pmuscope_shared::perfdata;
use pmuscope_shared::profile::{Merger, Pass, PassOptions, Profile};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, File, ReadableStreamByobReader, ReadableStreamReadResult};

const SLICE: u32 = 4 << 20;
/// The bytes that are copied into the module's memory at once: few enough to still be in the cache
/// when they are read.
const PIECE: u32 = 128 << 10;
const MILLISECONDS_BETWEEN_REPORTS: f64 = 50.0;

/// The sum of the recordings. `progress` gets the share that has been read.
pub async fn recordings(
    files: &[File],
    options: &PassOptions,
    new_pass: impl Fn() -> Pass,
    progress: impl Fn(f64),
) -> Result<Profile, String> {
    let total: f64 = files.iter().map(|file| file.size()).sum();
    let mut sum = Merger::default();
    let mut done = 0.0;
    let mut reported = Date::now();
    for file in files {
        let report = |bytes: u32| {
            done += f64::from(bytes);
            if Date::now() - reported > MILLISECONDS_BETWEEN_REPORTS {
                reported = Date::now();
                progress((done / total).min(1.0));
            }
        };

        let profile = if is_summary(file).await {
            summary(file, options).await
        } else {
            recording(file, new_pass(), report).await
        };
        let mut profile = profile.map_err(|error| format!("{}: {error}", file.name()))?;
        if files.len() > 1 {
            profile.summary.name_warnings(&file.name());
        }
        sum.add(profile).map_err(|error| error.to_string())?;
    }
    Ok(sum.finish())
}

/// The sum that a server has made of some recordings.
async fn summary(
    file: &Blob,
    options: &PassOptions,
) -> Result<Profile, Box<dyn std::error::Error>> {
    let has_filter = options.filter != Default::default()
        || !options.tids.is_empty()
        || !options.cpus.is_empty();
    if has_filter || options.log {
        return Err(
            "the server has summed these recordings, so their samples can't be filtered or listed"
                .into(),
        );
    }
    let bytes = bytes(file, 0, file.size() as u64).await?;
    Ok(RunSummary::parse(&bytes)?.into_profile()?)
}

async fn recording(
    file: &Blob,
    mut pass: Pass,
    mut report: impl FnMut(u32),
) -> Result<Profile, Box<dyn std::error::Error>> {
    let mut piece = vec![0; PIECE as usize];
    while let Some(mut at) = pass.wanted() {
        let mut slices = Slices::new(file, at).or(Err(UNREADABLE))?;
        while pass.wanted() == Some(at) {
            let Some(slice) = slices.next().await.or(Err(UNREADABLE))? else {
                pass.feed(at, &[])?;
                break;
            };
            for start in (0..slice.length()).step_by(PIECE as usize) {
                let part = slice.subarray(start, start + PIECE);
                let piece = &mut piece[..part.length() as usize];
                part.copy_to(piece);
                pass.feed(at, piece)?;
                at += piece.len() as u64;
            }
            report(slice.length());
        }
    }
    Ok(pass.finish()?)
}

/// The bytes of `blob`, from `start` up to `end` or its own.
pub async fn bytes(blob: &Blob, start: u64, end: u64) -> Result<Vec<u8>, &'static str> {
    let reading = slice(blob, start, end)?.array_buffer();
    Ok(Uint8Array::new(&JsFuture::from(reading).await.or(Err(UNREADABLE))?).to_vec())
}

pub fn slice(blob: &Blob, start: u64, end: u64) -> Result<Blob, &'static str> {
    blob.slice_with_f64_and_f64(start as f64, end as f64)
        .or(Err(UNREADABLE))
}

pub async fn is_summary(file: &Blob) -> bool {
    bytes(file, 0, 8)
        .await
        .is_ok_and(|start| fleet::is_summary(&start))
}

/// Whether a file starts as a perf.data does, or as a server's sum of some.
pub async fn is_recording(file: &Blob) -> bool {
    bytes(file, 0, 8)
        .await
        .is_ok_and(|start| perfdata::is_recording(&start) || fleet::is_summary(&start))
}

const UNREADABLE: &str = "the browser could not read it. Is it a folder, or was it changed or \
                          removed since it was opened?";

/// A file from some offset on. Reading into one buffer over and over is three times as fast as
/// asking for slices, each of which gets fresh pages from the system.
struct Slices {
    reader: ReadableStreamByobReader,
    buffer: Uint8Array,
    /// The bytes that are still to come.
    left: f64,
}

impl Slices {
    fn new(file: &Blob, offset: u64) -> Result<Self, JsValue> {
        let rest = file.slice_with_f64(offset as f64)?;
        let reader = ReadableStreamByobReader::new(&rest.stream());
        // A browser that can't read into a given buffer has a reader that ignores it.
        let reader = reader.unwrap_or_else(|_| rest.stream().get_reader().unchecked_into());
        Ok(Slices {
            reader,
            buffer: Uint8Array::new_with_length(SLICE),
            left: rest.size(),
        })
    }

    /// The next bytes, which are valid until the next call.
    async fn next(&mut self) -> Result<Option<Uint8Array>, JsValue> {
        if self.left <= 0.0 {
            return Ok(None);
        }
        let read = JsFuture::from(self.reader.read_with_array_buffer_view(&self.buffer)).await?;
        let slice: Uint8Array = read
            .unchecked_into::<ReadableStreamReadResult>()
            .get_value()
            .dyn_into()?;
        self.buffer = Uint8Array::new(&slice.buffer());
        self.left -= f64::from(slice.length());
        Ok(Some(slice))
    }
}

impl Drop for Slices {
    fn drop(&mut self) {
        drop(self.reader.cancel());
    }
}
