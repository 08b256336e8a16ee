//! The perf.data that is being written. It looks at each record on its way, to count samples and
//! find build ids.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufWriter, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::catalog::perf_header_id;
use pmuscope_shared::perfdata::layout::{RECORD_HEADER_SIZE, kind, misc};
use pmuscope_shared::perfdata::{
    BuildId, Direction, Encoder, EventDescription, FileId, Info, Writer,
};
use pmuscope_shared::text::{counted, thousands};

use super::containers::ContainerFiles;
use super::describe::{Describer, KERNEL};
use super::waits::Switched;
use super::{build_id, maps};
use crate::machine::{Machine, Topology};

/// In an MMAP2 record: where the file's device and inode, or its build id, are; and where its path
/// starts.
const IDENTITY: std::ops::Range<usize> = 40..64;
const PATH: usize = 72;
const UNWRITTEN: &str = "can't write the rest of the recording";

/// What was recorded.
#[derive(Debug, Default)]
pub struct Summary {
    pub samples: u64,
    /// Records that the kernel dropped because a ring buffer was full.
    pub lost: u64,
    pub bytes: u64,
    /// How long the events were switched on, if the recorder has timed that.
    pub sampled_for: std::time::Duration,
    /// What the user should be warned of.
    pub notes: Vec<String>,
}

pub struct Output<'a> {
    machine: &'a Machine,
    writer: Writer<BufWriter<File>>,
    encoder: Encoder,
    describer: Describer,
    containers: ContainerFiles,
    /// The build id of each file that was mapped, by the identity and the path in its records.
    files: HashMap<Vec<u8>, Option<BuildId>>,
    pub(super) build_ids: Vec<FileId>,
    /// Processes whose mappings this user may not read.
    unreadable: usize,
    throttles: usize,
    pub summary: Summary,
    /// The formats of the tracepoints.
    pub(super) tracing: Vec<u8>,
    /// The context switches since they were last taken, if anything takes them.
    pub(super) switches: Option<Vec<Switched>>,
}

impl<'a> Output<'a> {
    /// Starts a recording that only this user can read, since it shows addresses. A file that is
    /// there already gets `.old` added to its name, as in perf. `encoder` is for the event that
    /// records from /proc are to belong to.
    pub fn create(
        machine: &'a Machine,
        path: &Path,
        events: Vec<EventDescription>,
        encoder: Encoder,
        data: bool,
    ) -> Result<Self> {
        ensure!(
            cfg!(target_endian = "little"),
            "recording needs a little-endian machine"
        );

        let create = || {
            if path
                .metadata()
                .is_ok_and(|old| old.is_file() && old.len() > 0)
            {
                fs::rename(path, path.with_added_extension("old"))?;
            }
            let file = File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(path)?;
            Writer::new(BufWriter::with_capacity(1 << 18, file), events)
        };

        Ok(Output {
            machine,
            writer: create().with_context(|| format!("can't write {}", path.display()))?,
            encoder,
            describer: Describer::new(encoder, data),
            containers: ContainerFiles::default(),
            files: HashMap::new(),
            build_ids: Vec::new(),
            unreadable: 0,
            throttles: 0,
            summary: Summary::default(),
            tracing: Vec::new(),
            switches: None,
        })
    }

    /// Writes the threads and mappings of a process that already runs.
    pub fn describe_process(&mut self, pid: i32) -> Result<()> {
        let mut records = Vec::new();
        match self.describer.process(self.machine, pid, &mut records) {
            Err(maps::Error::Io(error)) if crate::kernel::is_denied(&error) => self.unreadable += 1,
            described => drop(described.with_context(|| format!("can't read /proc/{pid}/maps"))?),
        }
        self.write(&mut records)
    }

    /// Writes the mappings of the kernel and its modules.
    pub fn describe_kernel(&mut self) -> Result<()> {
        let mut records = Vec::new();
        if !self.describer.kernel(self.machine, &mut records) {
            let note = "the kernel's addresses are hidden, so its samples will have no module: \
                        run as root, with kernel.kptr_restrict below 2";
            self.summary.notes.push(note.into());
        }
        self.build_ids
            .extend(build_id::of_kernel(self.machine).map(|build_id| FileId {
                path: KERNEL.into(),
                build_id,
                kernel: true,
            }));
        self.write(&mut records)
    }

    /// Writes whole records. Mapping records get their file's build id, since two containers may
    /// use the same path.
    pub fn write(&mut self, records: &mut [u8]) -> Result<()> {
        let mut rest = &mut *records;
        while let [a, b, c, d, _, _, low, high, ..] = *rest {
            let size = usize::from(u16::from_le_bytes([low, high]));
            ensure!(
                (RECORD_HEADER_SIZE..=rest.len()).contains(&size),
                "a record in the ring buffer claims {size} bytes"
            );
            let record;
            (record, rest) = rest.split_at_mut(size);
            match u32::from_le_bytes([a, b, c, d]) {
                kind::SAMPLE => self.summary.samples += 1,
                kind::LOST => self.summary.lost += word(record, 16),
                kind::LOST_SAMPLES => self.summary.lost += word(record, 8),
                kind::THROTTLE => self.throttles += 1,
                kind::SWITCH | kind::SWITCH_CPU_WIDE => self.note_switch(record),
                kind::MMAP2 if size > PATH => self.identify(record),
                _ => {}
            }
        }
        self.writer.write_records(records).context(UNWRITTEN)
    }

    /// Marks that every ring buffer has been emptied. All up to here can be read even if the
    /// collector is killed.
    pub fn end_round(&mut self) -> Result<()> {
        self.writer.end_round().context(UNWRITTEN)?;
        self.writer.flush().context(UNWRITTEN)
    }

    /// Writes how many samples an event lost in all. The kernel's own records leave out the last
    /// losses.
    pub fn write_lost(&mut self, id: u64, lost: u64) -> Result<()> {
        let mut record = Vec::new();
        Encoder { id, ..self.encoder }.lost_samples(&mut record, lost);
        self.writer.write_records(&record).context(UNWRITTEN)
    }

    /// Completes the file. `command` is the recorder's command line.
    pub fn finish(mut self, command: Vec<String>) -> Result<Summary> {
        let host = self.machine.host(None);
        let known = |text: String| Some(text).filter(|text| !text.is_empty());
        let info = Info {
            host: known(host.hostname),
            kernel: known(host.kernel),
            recorder: Some(format!("pmuscope {}", env!("CARGO_PKG_VERSION"))),
            arch: known(host.arch),
            cpus: Some(Topology::read(&self.machine.sys)?.0.len() as u32),
            cpu: known(host.cpu),
            cpu_id: known(perf_header_id(&host.cpu_id)),
            command,
            build_ids: self.build_ids,
            tracing: self.tracing,
        };

        let file = self.writer.finish(&info).context(UNWRITTEN)?;
        let mut file = file.into_inner().context(UNWRITTEN)?;
        file.seek(SeekFrom::End(0))?;
        if let Some(note) = self.containers.pack(&mut file).context(UNWRITTEN)? {
            crate::terminal::note(note);
        }
        self.summary.bytes = file.metadata()?.len();

        let summary = &mut self.summary;
        if summary.samples == 0 {
            let note = "no samples were taken: record for longer, or at a higher rate";
            summary.notes.push(note.into());
        }
        if summary.lost > 0 {
            summary.notes.push(format!(
                "{} samples were lost to full buffers: lower the rate, or raise -m",
                thousands(summary.lost)
            ));
        }
        if self.throttles > 0 {
            summary.notes.push(format!(
                "the kernel paused sampling {}, as it cost too much: lower the rate",
                counted(self.throttles, "time")
            ));
        }
        if self.unreadable > 0 {
            summary.notes.push(format!(
                "the mappings of {} of the processes may not be read, so their samples have no \
                 module",
                self.unreadable
            ));
        }
        Ok(self.summary)
    }

    /// The tracker's records end with the pid and the tid, the time, the CPU and an id.
    fn note_switch(&mut self, record: &[u8]) {
        let task = record.len().saturating_sub(32);
        if let Some(switches) = &mut self.switches {
            switches.push(Switched {
                time: word(record, task + 8),
                pid: word(record, task) as u32,
                tid: (word(record, task) >> 32) as u32,
                direction: Direction::of(u16::from_le_bytes([record[4], record[5]])),
            });
        }
    }

    fn identify(&mut self, record: &mut [u8]) {
        let flags = u16::from_le_bytes([record[4], record[5]]);
        let path = record[PATH..]
            .split(|&byte| byte == 0)
            .next()
            .unwrap_or_default();
        if flags & misc::MMAP_DATA != 0 {
            return;
        }

        let pid = word(record, 8) as u32;
        self.containers
            .note_mapping(self.machine, pid, &String::from_utf8_lossy(path));
        // Names such as "[vdso]" and "//anon" are not files.
        if !path.starts_with(b"/") || path.starts_with(b"//") {
            return;
        }

        // A failure is tried again: it may only mean that the process which mapped the file had
        // already ended.
        let build_id = self
            .files
            .entry([&record[IDENTITY], path].concat())
            .or_default();
        *build_id = build_id.take().or_else(|| {
            let build_id = match record[IDENTITY].split_at(4) {
                ([size, ..], id) if flags & misc::MMAP_BUILD_ID != 0 => {
                    BuildId::new(id.get(..usize::from(*size))?)
                }
                _ => build_id::of_mapping(
                    self.machine,
                    pid,
                    word(record, 16),
                    word(record, 24),
                    path,
                ),
            }?;
            let file = FileId {
                path: String::from_utf8_lossy(path).into(),
                build_id: build_id.clone(),
                kernel: false,
            };
            if !self.build_ids.contains(&file) {
                self.build_ids.push(file);
            }
            Some(build_id)
        });

        // The id takes the place of the device and the inode, as in the kernel's own records with
        // ids.
        if let Some(id) = build_id {
            let id = &id.bytes()[..id.bytes().len().min(BuildId::RECORDED_SIZE)];
            record[4..6].copy_from_slice(&(flags | misc::MMAP_BUILD_ID).to_le_bytes());
            let identity = &mut record[IDENTITY];
            identity.fill(0);
            identity[0] = id.len() as u8;
            identity[4..4 + id.len()].copy_from_slice(id);
        }
    }
}

fn word(record: &[u8], at: usize) -> u64 {
    record
        .get(at..)
        .and_then(<[u8]>::first_chunk)
        .map_or(0, |&bytes| u64::from_le_bytes(bytes))
}
