//! Reads an uploaded file to its end, to learn what it is and that it can be opened.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use pmuscope_shared::perfdata::{self, Access, Event, Record};
use pmuscope_shared::run::api::{Description, Entry, Kind, MAX_TEXT};
use pmuscope_shared::run::{self, Host, Interval};
use sha2::{Digest, Sha256};

use super::Error;
use crate::counting::now_ms;

const CHUNK: usize = 128 << 10;
const MAX_LABELS: usize = 32;

/// The entry for the file at `path`.
pub fn describe(path: &Path, description: Description) -> Result<Entry, Error> {
    let mut file = BufReader::with_capacity(CHUNK, File::open(path)?);
    let mut entry = if run::is_run(file.fill_buf()?) { counts(&mut file)? } else { recording(file.get_ref())? };
    if let Some(name) = description.name {
        entry.name = checked_name(&name)?;
    }
    entry.host.catalog = description.catalog.unwrap_or(entry.host.catalog);
    entry.labels.extend(description.labels);
    if entry.labels.len() > MAX_LABELS
        || entry.labels.iter().any(|(key, value)| key.chars().chain(value.chars()).count() > MAX_TEXT)
    {
        return Err(Error::Refused(format!("a run may have {MAX_LABELS} labels, of {MAX_TEXT} characters each")));
    }
    // Every entry is kept in memory and sent with each listing. The file keeps the whole text.
    let Host { hostname, cpu, cpu_id, arch, kernel, catalog } = &mut entry.host;
    for text in [&mut entry.name, hostname, cpu, cpu_id, arch, kernel, catalog] {
        *text = text.chars().take(MAX_TEXT).collect();
    }
    file.rewind()?;
    let (mut hash, mut chunk) = (Sha256::new(), vec![0; CHUNK]);
    while let size @ 1.. = file.read(&mut chunk)? {
        hash.update(&chunk[..size]);
        entry.bytes += size as u64;
    }
    Ok(Entry { id: hex::encode(&hash.finalize()[..12]), received_ms: now_ms(), ..entry })
}

pub fn checked_name(name: &str) -> Result<String, Error> {
    match name.trim() {
        name if (1..=MAX_TEXT).contains(&name.chars().count()) => Ok(name.into()),
        _ => Err(Error::Refused(format!("a name must have 1 to {MAX_TEXT} characters"))),
    }
}

fn counts(file: impl Read) -> Result<Entry, Error> {
    let refused = |error: run::Error| Error::Refused(error.to_string());
    let (mut reader, mut last) = (run::Reader::new(file).map_err(refused)?, Interval::default());
    while reader.next_interval(&mut last).map_err(refused)? {}
    let header = reader.header().clone();
    Ok(Entry {
        kind: Kind::Counts,
        name: header.title().into(),
        host: header.host,
        labels: header.labels,
        started_ms: Some(header.started_ms),
        seconds: Some(last.end as f64 / 1e9),
        ..Entry::default()
    })
}

struct Ignore;

impl perfdata::Sink for Ignore {
    fn record(&mut self, _: &[Event], _: Record) {}
}

fn recording(file: &File) -> Result<Entry, Error> {
    let refused =
        |error| Error::Refused(format!("the file is neither a pmuscope run nor a recording that can be read: {error}"));
    let (mut reader, mut chunk) = (perfdata::Reader::new(Access::Random, Ignore), vec![0; CHUNK]);
    let length = file.metadata()?.len();
    while let Some(wanted) = reader.wanted() {
        let size = file.read_at(&mut chunk, wanted.min(length))?;
        reader.feed(wanted, &chunk[..size]).map_err(refused)?;
    }
    let info = reader.finish().map_err(refused)?.1.info;
    let [hostname, cpu, cpu_id, arch, kernel] =
        [info.host, info.cpu, info.cpu_id, info.arch, info.kernel].map(Option::unwrap_or_default);
    // What follows `--` is the program, which says more than the recorder's flags.
    let program = info.command.splitn(2, |word| word == "--").last().filter(|words| !words.is_empty());
    Ok(Entry {
        kind: Kind::Recording,
        name: program.map_or("perf.data".into(), |words| words.join(" ")),
        host: Host { hostname, cpu, cpu_id, arch, kernel, catalog: String::new() },
        ..Entry::default()
    })
}
