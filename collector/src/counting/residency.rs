//! How long a thread ran on one core type of a hybrid CPU.
//!
//! An event of the big cores stays enabled while its thread is on a small core, so its two times
//! look like multiplexing, and scaling by them would invent counts. A software event on each CPU of
//! the type takes no counter and runs exactly when the thread is there.

use std::io;

use super::group::{READ_FORMAT, READ_HEAD, read_group};
use crate::kernel::{Descriptor, Place, dummy};
use crate::machine::Machine;
use crate::target::Target;

pub struct Residency {
    descriptors: Vec<Box<dyn Descriptor>>,
    /// The nanoseconds on the core type at the start of this interval, and at the latest reading.
    before: u64,
    latest: u64,
}

impl Residency {
    pub fn open(machine: &Machine, target: &Target, tid: i32, cpus: &[u32]) -> io::Result<Self> {
        let open = |&cpu: &u32| {
            let mut attr = dummy();
            let place = Place::Thread {
                tid,
                cpu: Some(cpu),
            };
            attr.read_format = READ_FORMAT.into();
            target.follow(&mut attr, place, true);
            machine.kernel.open(&attr, place, None)
        };
        Ok(Residency {
            descriptors: cpus.iter().map(open).collect::<io::Result<_>>()?,
            before: 0,
            latest: 0,
        })
    }

    pub fn start(&self) -> io::Result<()> {
        self.descriptors
            .iter()
            .try_for_each(|descriptor| descriptor.set_enabled(true))
    }

    pub fn refresh(&mut self) -> io::Result<()> {
        let mut words = [0; READ_HEAD + 1];
        self.latest = 0;
        for descriptor in &self.descriptors {
            read_group(&**descriptor, &mut words)?;
            self.latest += words[2];
        }
        Ok(())
    }

    /// Begins the next interval at the latest reading.
    pub fn advance(&mut self) {
        self.before = self.latest;
    }

    /// The time for which a group wanted counters in this interval, given how long it ran. The two
    /// are read a moment apart, and that small difference is not multiplexing.
    pub fn wanted(&self, running: u64) -> u64 {
        let resident = self.latest.saturating_sub(self.before);
        if resident <= running + running / 200 {
            running
        } else {
            resident
        }
    }
}
