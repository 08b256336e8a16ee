//! Reads an uploaded file to its end, to learn what it is and that it can be opened.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use pmuscope_shared::perfdata::{self, Access, BuildId, Event, Record};
use pmuscope_shared::run::api::{self, Entry, Kind};
use pmuscope_shared::run::{self, Host};
use pmuscope_shared::symbols::Format;
use pmuscope_shared::text::shell_word;
use sha2::{Digest, Sha256};

use super::{Error, FileKind, Upload};
use crate::binaries::build_id_of;
use crate::counting::now_ms;

const CHUNK: usize = 128 << 10;
/// A run's id is so many bytes of its file's SHA-256.
const ID_BYTES: usize = 12;

/// Gives the id of the bytes that are written to it.
#[derive(Default)]
pub struct IdHash(Sha256);

impl IdHash {
    pub fn id(self) -> String {
        hex::encode(&self.0.finalize()[..ID_BYTES])
    }
}

impl Write for IdHash {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The id of the file at `path`.
pub fn id_of(path: &Path) -> io::Result<String> {
    let mut hash = IdHash::default();
    each_chunk(&File::open(path)?, |chunk| hash.write_all(chunk))?;
    Ok(hash.id())
}

#[cfg(feature = "object-store")]
pub fn is_id(text: &str) -> bool {
    text.len() == 2 * ID_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether the file at `path` can be this kind of file of the build `id`. A list of symbols has no
/// id to check.
pub fn is_file_of(path: &Path, id: &BuildId, kind: FileKind) -> io::Result<bool> {
    let file = File::open(path)?;
    if kind != FileKind::Kallsyms {
        return Ok(build_id_of(&file).is_some_and(|own| own.matches(id)));
    }
    let mut start = Vec::new();
    file.take(512).read_to_end(&mut start)?;
    Ok(Format::of("kallsyms", &start) == Some(Format::Kallsyms))
}

/// The entry for the file at `path`.
pub fn describe(path: &Path, upload: Upload) -> Result<Entry, Error> {
    let Upload {
        description,
        timing,
    } = upload;
    let file = File::open(path)?;
    let mut start = Vec::new();
    (&file)
        .take(run::Reader::START_BYTES as u64)
        .read_to_end(&mut start)?;
    let mut entry = if run::is_run(&start) {
        counts(&start, &file)?
    } else {
        recording(&file)?
    };

    entry.name = description.name.unwrap_or(entry.name);
    entry.host.catalog = description.catalog.unwrap_or(entry.host.catalog);
    entry.labels.extend(description.labels);
    if let Some(timing) = timing.filter(|_| entry.kind == Kind::Recording) {
        entry.started_ms = Some(timing.started_ms);
        entry.seconds = Some(timing.seconds);
    }
    api::check_labels(&entry.labels)?;

    // The file keeps the whole text.
    let Host {
        hostname,
        cpu,
        cpu_id,
        arch,
        kernel,
        catalog,
    } = &mut entry.host;
    for text in [
        &mut entry.name,
        hostname,
        cpu,
        cpu_id,
        arch,
        kernel,
        catalog,
    ] {
        *text = api::shortened(text);
    }

    Ok(Entry {
        id: id_of(path)?,
        received_ms: now_ms(),
        bytes: file.metadata()?.len(),
        ..entry
    })
}

fn each_chunk<E: From<io::Error>>(
    mut file: &File,
    mut each: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut chunk = vec![0; CHUNK];
    while let size @ 1.. = file.read(&mut chunk)? {
        each(&chunk[..size])?;
    }
    Ok(())
}

/// `file` has been read as far as `start` goes.
fn counts(start: &[u8], file: &File) -> Result<Entry, Error> {
    let (header, mut reader, rest) = run::Reader::start(start)?;
    let mut check = |bytes: &[u8]| reader.feed(bytes, |_, _| {}).map_err(Error::Run);
    check(rest)?;
    each_chunk(file, check)?;
    Ok(Entry {
        kind: Kind::Counts,
        name: header.title().into(),
        host: header.host,
        labels: header.labels,
        started_ms: Some(header.started_ms).filter(|&started| started > 0),
        seconds: Some(reader.nanoseconds() as f64 / 1e9),
        ..Entry::default()
    })
}

struct Ignore;

impl perfdata::Sink for Ignore {
    fn record(&mut self, _: &[Event], _: Record) {}
}

fn recording(file: &File) -> Result<Entry, Error> {
    let mut reader = perfdata::Reader::new(Access::Random, Ignore);
    let mut chunk = vec![0; CHUNK];
    let length = file.metadata()?.len();
    while let Some(wanted) = reader.wanted() {
        let size = file.read_at(&mut chunk, wanted.min(length))?;
        reader.feed(wanted, &chunk[..size])?;
    }

    let info = reader.finish()?.1.info;
    let [hostname, cpu, cpu_id, arch, kernel] =
        [info.host, info.cpu, info.cpu_id, info.arch, info.kernel].map(Option::unwrap_or_default);
    // What follows `--` is the program, which says more than the recorder's flags.
    let program = info
        .command
        .splitn(2, |word| word == "--")
        .last()
        .filter(|words| !words.is_empty());

    Ok(Entry {
        kind: Kind::Recording,
        name: program.map_or("perf.data".into(), |words| {
            words
                .iter()
                .map(|word| shell_word(word))
                .collect::<Vec<_>>()
                .join(" ")
        }),
        host: Host {
            hostname,
            cpu,
            cpu_id: pmuscope_shared::catalog::map_file_id(&cpu_id),
            arch,
            kernel,
            catalog: String::new(),
        },
        ..Entry::default()
    })
}
