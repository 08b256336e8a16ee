//! A made-up machine for tests: its /sys and /proc in a temporary directory, and a PMU played
//! behind [`Kernel`].
//!
//! Time moves only when an event is read: each reading covers one second. An event counts
//! `config + 1` (of its lower 16 bits) times a microsecond while it runs.

use std::fs;
use std::io;
use std::ops::Range;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use perf_event_open_sys::bindings::perf_event_attr;
use tempfile::TempDir;

use super::Machine;
use crate::kernel::{Descriptor, Kernel, Place, Ring};

const SECOND: u64 = 1_000_000_000;

/// An event that was opened.
#[derive(Clone)]
pub struct Opened {
    pub attr: perf_event_attr,
    pub place: Place,
    /// The members before it in its group.
    pub before: Vec<perf_event_attr>,
    leader: Option<RawFd>,
}

type Rule<T> = Box<dyn Fn(&Opened) -> T + Send + Sync>;

/// How the played kernel behaves.
pub struct Rules {
    /// The errno for an event that is being opened.
    pub refuse: Rule<Option<i32>>,
    /// The share of the time that a group runs, given its last member.
    pub share: Rule<f64>,
    pub filtered: bool,
    /// The records for the ring of the first CPU, which come a few at a time.
    pub records: Vec<Vec<u8>>,
}

impl Default for Rules {
    fn default() -> Self {
        Rules {
            refuse: Box::new(|_| None),
            share: Box::new(|_| 1.0),
            filtered: false,
            records: Vec::new(),
        }
    }
}

/// A played machine.
pub struct Stage {
    pub machine: Machine,
    kernel: Played,
    root: TempDir,
}

#[derive(Clone)]
struct Played(Arc<(Rules, Mutex<Vec<Opened>>)>);

impl Stage {
    /// Two sockets of two cores of two threads, as an unprivileged user, with no PMU yet.
    pub fn new(rules: Rules) -> Self {
        let (root, kernel) = (
            TempDir::new().unwrap(),
            Played(Arc::new((rules, Mutex::default()))),
        );
        let stage = Stage {
            machine: Machine::at(root.path(), Box::new(kernel.clone())),
            kernel,
            root,
        };
        for cpu in 0..8 {
            let topology = format!("sys/devices/system/cpu/cpu{cpu}/topology");
            stage.write(
                &format!("{topology}/physical_package_id"),
                &(cpu / 4).to_string(),
            );
            stage.write(&format!("{topology}/core_id"), &(cpu / 2 % 2).to_string());
        }
        stage.write("sys/devices/system/cpu/online", "0-7");
        stage.write("proc/sys/kernel/perf_event_paranoid", "2");
        stage.write(
            "proc/cpuinfo",
            "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 255\nmodel name : Played @ 2.50GHz",
        );
        stage
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    /// Adds a PMU with an `event` and a `umask`, and more `files`, each as `name=text`.
    pub fn with_pmu(self, name: &str, files: &str) -> Self {
        for file in files
            .split(' ')
            .chain(["format/event=config:0-7", "format/umask=config:8-15"])
        {
            let (file, text) = file.split_once('=').unwrap();
            self.write(&format!("sys/bus/event_source/devices/{name}/{file}"), text);
        }
        self
    }

    /// Every event that was opened, the trials included.
    pub fn opened(&self) -> Vec<Opened> {
        self.kernel.0.1.lock().unwrap().clone()
    }
}

/// Descriptors are negative, which `poll` ignores.
fn fd(index: usize) -> RawFd {
    -2 - index as RawFd
}

impl Kernel for Played {
    fn open(
        &self,
        attr: &perf_event_attr,
        place: Place,
        leader: Option<RawFd>,
    ) -> io::Result<Box<dyn Descriptor>> {
        let mut all = self.0.1.lock().unwrap();
        let members = all
            .iter()
            .enumerate()
            .filter(|&(at, it)| leader.is_some() && [Some(fd(at)), it.leader].contains(&leader));
        let opened = Opened {
            attr: *attr,
            place,
            before: members.map(|(_, it)| it.attr).collect(),
            leader,
        };
        if let Some(errno) = (self.0.0.refuse)(&opened) {
            return Err(io::Error::from_raw_os_error(errno));
        }
        all.push(opened);
        Ok(Box::new(Event {
            kernel: self.clone(),
            index: all.len() - 1,
            readings: AtomicU64::new(0),
        }))
    }

    fn is_filtered(&self) -> bool {
        self.0.0.filtered
    }

    fn run_on(&self, _cpus: &[u32], work: &mut (dyn FnMut() + Send)) {
        work();
    }
}

struct Event {
    kernel: Played,
    index: usize,
    readings: AtomicU64,
}

impl Descriptor for Event {
    fn fd(&self) -> RawFd {
        fd(self.index)
    }

    fn set_enabled(&self, _enabled: bool) -> io::Result<()> {
        Ok(())
    }

    fn read(&self, words: &mut [u64]) -> io::Result<()> {
        let all = self.kernel.0.1.lock().unwrap();
        let last = all
            .iter()
            .rfind(|it| it.leader == Some(self.fd()))
            .unwrap_or(&all[self.index]);
        let enabled = (self.readings.fetch_add(1, Ordering::SeqCst) + 1) * SECOND;
        let running = (enabled as f64 * (self.kernel.0.0.share)(last)) as u64;
        let counts = last
            .before
            .iter()
            .chain([&last.attr])
            .map(|attr| ((attr.config & 0xffff) + 1) * running / 1000);
        match words {
            // A sampling event's count and lost samples.
            [_, _] => words.fill(0),
            _ => words.copy_from_slice(
                &[last.before.len() as u64 + 1, enabled, running]
                    .into_iter()
                    .chain(counts)
                    .collect::<Vec<_>>(),
            ),
        }
        Ok(())
    }

    fn id(&self) -> io::Result<u64> {
        // The first real event of the first CPU has id 1, so that records can be made ahead.
        let Opened { attr, place, .. } = &self.kernel.0.1.lock().unwrap()[self.index];
        Ok(if attr.mmap() == 0 && place.cpu() == Some(0) {
            1
        } else {
            100 + self.index as u64
        })
    }

    fn map(&self, _pages: usize) -> io::Result<Box<dyn Ring>> {
        let first = self.kernel.0.1.lock().unwrap()[self.index].place.cpu() == Some(0);
        let waiting = if first {
            self.kernel.0.0.records.iter().rev().cloned().collect()
        } else {
            Vec::new()
        };
        let mut ring = SmallRing {
            bytes: [0; 256],
            head: 0,
            waiting,
        };
        ring.release(0);
        Ok(Box::new(ring))
    }

    fn redirect(&self, _owner: RawFd) -> io::Result<()> {
        Ok(())
    }
}

/// A ring so small that records wrap around at every place. It is refilled whenever room is made.
struct SmallRing {
    bytes: [u8; 256],
    head: u64,
    waiting: Vec<Vec<u8>>,
}

impl Ring for SmallRing {
    fn size(&self) -> usize {
        self.bytes.len()
    }

    fn head(&self) -> u64 {
        self.head
    }

    fn bytes(&self, places: Range<usize>) -> &[u8] {
        &self.bytes[places]
    }

    fn release(&mut self, tail: u64) {
        while let Some(record) = self
            .waiting
            .pop_if(|record| self.head - tail + record.len() as u64 <= 256)
        {
            for byte in record {
                self.bytes[self.head as usize % 256] = byte;
                self.head += 1;
            }
        }
    }
}
