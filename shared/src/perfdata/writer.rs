//! Writing a perf.data that perf reads.

use std::io::{self, Seek, Write};

use super::bytes::Order;
use super::encode::{padded, pair, put, put_text, record};
use super::layout::{FILE_HEADER_SIZE, MAGIC, feature, field, kind, misc};
use super::{Event, Info};

/// An event as a recording describes it.
#[derive(Clone, Debug)]
pub struct EventDescription {
    pub name: String,
    /// The bytes of the `perf_event_attr` that the kernel was given.
    pub attr: Vec<u8>,
    /// The id of each of its descriptors.
    pub ids: Vec<u64>,
}

/// Streams a little-endian perf.data. Until it is finished the file reads as an unfinished
/// recording.
pub struct Writer<W> {
    out: W,
    events: Vec<EventDescription>,
    attr_size: u64,
    attrs_start: u64,
    data_size: u64,
}

impl<W: Write + Seek> Writer<W> {
    /// Writes the header and the events at the start of `out`, which should be buffered.
    pub fn new(out: W, mut events: Vec<EventDescription>) -> io::Result<Self> {
        let sizes = events.iter().map(|event| size_in_use(&event.attr));
        let attr_size = sizes.max().unwrap_or(0);

        let mut ids = Vec::new();
        let mut attrs = Vec::new();
        for event in &mut events {
            event.attr.resize(attr_size, 0);
            // perf finds an event's ids by this field, so it must be the same in all.
            event.attr[4..8].copy_from_slice(&(attr_size as u32).to_le_bytes());
            attrs.extend_from_slice(&event.attr);
            put(
                &mut attrs,
                &[
                    FILE_HEADER_SIZE + ids.len() as u64,
                    8 * event.ids.len() as u64,
                ],
            );
            put(&mut ids, &event.ids);
        }

        let attrs_start = FILE_HEADER_SIZE + ids.len() as u64;
        let mut writer = Writer {
            out,
            events,
            attr_size: attr_size as u64,
            attrs_start,
            data_size: 0,
        };
        writer.write_header(0)?;
        writer.out.write_all(&[ids, attrs].concat())?;
        Ok(writer)
    }

    /// Appends records as the kernel or an [`Encoder`](super::Encoder) made them. One may span two
    /// calls.
    pub fn write_records(&mut self, records: &[u8]) -> io::Result<()> {
        self.out.write_all(records)?;
        self.data_size += records.len() as u64;
        Ok(())
    }

    /// Marks that every CPU's buffer has been emptied once more, which lets a reader sort in
    /// bounded memory.
    pub fn end_round(&mut self) -> io::Result<()> {
        let mut mark = Vec::new();
        record(&mut mark, kind::FINISHED_ROUND, 0, |_| {});
        self.write_records(&mark)
    }

    /// Hands the records so far to the output, so that they outlast this process.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// The bytes of records so far.
    pub fn data_size(&self) -> u64 {
        self.data_size
    }

    /// Writes the description and completes the header.
    pub fn finish(mut self, info: &Info) -> io::Result<W> {
        // This also keeps the data from being empty, which would mark the file as unfinished.
        self.end_round()?;

        let features = self.features(info);
        let mut table = Vec::new();
        let mut offset = self.data_start() + self.data_size + 16 * features.len() as u64;
        for (_, body) in &features {
            put(&mut table, &[offset, body.len() as u64]);
            offset += body.len() as u64;
        }
        self.out.write_all(&table)?;
        features
            .iter()
            .try_for_each(|(_, body)| self.out.write_all(body))?;

        self.out.rewind()?;
        self.write_header(features.iter().map(|(id, _)| 1 << id).sum())?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn data_start(&self) -> u64 {
        self.attrs_start + (self.attr_size + 16) * self.events.len() as u64
    }

    fn write_header(&mut self, feature_bits: u64) -> io::Result<()> {
        let mut header = Vec::new();
        put(&mut header, &[MAGIC, FILE_HEADER_SIZE, self.attr_size + 16]);
        put(
            &mut header,
            &[
                self.attrs_start,
                self.data_start() - self.attrs_start,
                self.data_start(),
                self.data_size,
            ],
        );
        put(&mut header, &[0, 0, feature_bits, 0, 0, 0]);
        self.out.write_all(&header)
    }

    /// The sections that there is something to put in, in order of their ids.
    fn features(&self, info: &Info) -> Vec<(u32, Vec<u8>)> {
        let has_branches = |event: &EventDescription| {
            Event::parse(&event.attr, Order::Little)
                .is_some_and(|event| event.has(field::BRANCH_STACK))
        };
        let words = info.command.iter().flat_map(|word| string(word));
        let command = (info.command.len() as u32)
            .to_le_bytes()
            .into_iter()
            .chain(words)
            .collect();

        let features = [
            (
                feature::TRACING_DATA,
                Some(info.tracing.clone()).filter(|section| !section.is_empty()),
            ),
            (
                feature::BUILD_ID,
                Some(build_ids(info)).filter(|section| !section.is_empty()),
            ),
            (feature::HOSTNAME, info.host.as_deref().map(string)),
            (feature::OS_RELEASE, info.kernel.as_deref().map(string)),
            (feature::VERSION, info.recorder.as_deref().map(string)),
            (feature::ARCH, info.arch.as_deref().map(string)),
            (
                feature::CPU_COUNT,
                info.cpus
                    .map(|count| pair(count, count).to_le_bytes().to_vec()),
            ),
            (feature::CPU_NAME, info.cpu.as_deref().map(string)),
            (feature::CPU_ID, info.cpu_id.as_deref().map(string)),
            (
                feature::COMMAND,
                Some(command).filter(|_| !info.command.is_empty()),
            ),
            (feature::EVENT_NAMES, Some(self.event_names())),
            (
                feature::BRANCH_STACK,
                self.events.iter().any(has_branches).then(Vec::new),
            ),
        ];
        features
            .into_iter()
            .filter_map(|(id, body)| Some((id, body?)))
            .collect()
    }

    fn event_names(&self) -> Vec<u8> {
        let mut out = pair(self.events.len() as u32, self.attr_size as u32)
            .to_le_bytes()
            .to_vec();
        for event in &self.events {
            out.extend_from_slice(&event.attr);
            out.extend((event.ids.len() as u32).to_le_bytes());
            out.extend(string(&event.name));
            put(&mut out, &event.ids);
        }
        out
    }
}

/// The smallest size that `perf_event_attr` has ever had and that holds all of this one's fields.
/// perf refuses an attribute that is larger than it knows.
fn size_in_use(attr: &[u8]) -> usize {
    const SIZES: [usize; 8] = [64, 72, 80, 96, 104, 112, 120, 128];
    let used = attr
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |at| at + 1);
    let known = SIZES.into_iter().find(|&size| size >= used);
    known.unwrap_or(used.next_multiple_of(8))
}

fn build_ids(info: &Info) -> Vec<u8> {
    const HOST_MACHINE: u32 = u32::MAX;
    let mut out = Vec::new();
    for file in &info.build_ids {
        let mode = if file.kernel {
            misc::KERNEL
        } else {
            misc::USER
        };
        record(
            &mut out,
            kind::BUILD_ID,
            mode | misc::BUILD_ID_SIZE,
            |out| {
                let (id, size) = padded(Some(&file.build_id));
                out.extend(HOST_MACHINE.to_le_bytes());
                out.extend(id);
                out.extend([size, 0, 0, 0]);
                put_text(out, file.path.as_bytes());
            },
        );
    }
    out
}

fn string(text: &str) -> Vec<u8> {
    let mut padded = Vec::new();
    put_text(&mut padded, text.as_bytes());
    [&(padded.len() as u32).to_le_bytes()[..], &padded].concat()
}
