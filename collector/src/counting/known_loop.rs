//! Counts a loop of known length. Some hypervisors accept every event and count nothing.

use std::io;

use pmuscope_shared::counters::Event;
use pmuscope_shared::run::Reading;

use super::group::{open_group, read_group};
use crate::kernel::Place;
use crate::machine::Machine;

/// What the loop executes. The calls around it add a few dozen.
pub const LOOP_INSTRUCTIONS: u64 = 20_000_000;

/// Counts `instructions` over the loop, on the CPUs of its PMU. `None` where there is no loop for
/// this architecture, or this process may run on none of them.
pub fn count_known_loop(machine: &Machine, instructions: &Event) -> Option<io::Result<Reading>> {
    let count = || {
        let descriptors = open_group(
            machine,
            &[instructions],
            0,
            Place::Thread { tid: 0, cpu: None },
            None,
        )?;
        descriptors[0].set_enabled(true)?;
        let ran = spin(LOOP_INSTRUCTIONS / 2);
        let mut words = [0; 4];
        read_group(&*descriptors[0], &mut words)?;
        Ok(ran.then(|| Reading::new(words[3], words[1], words[2])))
    };
    let mut outcome = None;
    match instructions.attrs[0].cpus.as_deref() {
        Some(cpus) => machine
            .kernel
            .run_on(cpus, &mut || outcome = count().transpose()),
        None => outcome = count().transpose(),
    }
    outcome
}

/// Executes two instructions a round, and gives whether it could.
fn spin(rounds: u64) -> bool {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the loop touches only its own register and the flags.
    unsafe {
        std::arch::asm!("2: dec {0}", "jnz 2b", inout(reg) rounds => _, options(nomem, nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the loop touches only its own register and the flags.
    unsafe {
        std::arch::asm!("2: subs {0}, {0}, 1", "b.ne 2b", inout(reg) rounds => _, options(nomem, nostack));
    }
    rounds > 0 && cfg!(any(target_arch = "x86_64", target_arch = "aarch64"))
}
