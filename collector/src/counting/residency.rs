//! How long a thread ran on one core type of a hybrid CPU.
//!
//! An event of the big cores stays enabled while its thread is on a small core, so its two times
//! look like multiplexing, and scaling by them would invent counts. A software event on each CPU of
//! the type takes no counter and runs exactly when the thread is there.

use std::io;

use super::group::{READ_FORMAT, read_group};
use crate::kernel::{Descriptor, Place, dummy};
use crate::machine::Machine;
use crate::target::Target;

pub struct Residency {
    descriptors: Vec<Box<dyn Descriptor>>,
    last: u64,
}

impl Residency {
    pub fn open(machine: &Machine, target: &Target, tid: i32, cpus: &[u32]) -> io::Result<Self> {
        let open = |&cpu: &u32| {
            let (mut attr, place) = (
                dummy(),
                Place::Thread {
                    tid,
                    cpu: Some(cpu),
                },
            );
            attr.read_format = READ_FORMAT.into();
            target.follow(&mut attr, place, true);
            machine.kernel.open(&attr, place, None)
        };
        Ok(Residency {
            descriptors: cpus.iter().map(open).collect::<io::Result<_>>()?,
            last: 0,
        })
    }

    pub fn start(&self) -> io::Result<()> {
        self.descriptors
            .iter()
            .try_for_each(|descriptor| descriptor.set_enabled(true))
    }

    /// The nanoseconds since the last reading.
    pub fn read(&mut self) -> io::Result<u64> {
        let (mut words, mut total) = ([0; 4], 0);
        for descriptor in &self.descriptors {
            read_group(&**descriptor, &mut words)?;
            total += words[2];
        }
        Ok(total.saturating_sub(std::mem::replace(&mut self.last, total)))
    }

    /// The time for which a group wanted counters, given how long its thread was `resident` and how
    /// long it ran. The two are read a moment apart, and that small difference is not multiplexing.
    pub fn wanted(resident: u64, running: u64) -> u64 {
        if resident <= running + running / 200 {
            running
        } else {
            resident
        }
    }
}
