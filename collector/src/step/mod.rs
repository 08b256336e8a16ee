//! Branch stacks without the hardware. A thread is held for a moment, its path is interpreted ahead
//! on a copy of its state, and then it runs that same path by itself.
//!
//! `preempt` holds a thread by taking its CPU, which the program cannot notice. Where perf events
//! are forbidden, `ptrace` stops it instead.

mod interpreter;
mod pace;
mod permissions;
mod predictor;
mod preempt;
mod process;
#[cfg(target_arch = "x86_64")]
mod ptrace;
mod samples;
mod tally;
mod thread_pointer;

use std::fs::File;
use std::time::Duration;

use anyhow::{Result, bail};
use pmuscope_shared::perfdata::layout::field;
use pmuscope_shared::perfdata::{Encoder, EventDescription};

use self::pace::Pace;
pub use self::tally::Tally;
use crate::kernel::{self, Place};
use crate::machine::Machine;
use crate::recorder::{Output, Summary};
use crate::target::{Target, Watch};

/// The name of the event in a stepped recording.
pub const EVENT: &str = "cpu-clock:u";
/// Samples for each CPU second. It is a prime, so as not to fall in step with a program's timers.
///
/// Its period is also a little over a whole number of the kernel's ticks. At a tick, an idle CPU
/// can take the held thread, which ends its path and starts its next period. A period just short of
/// a whole number would then put every following sample right before a tick too.
const DEFAULT_FREQUENCY: u64 = 41;

const DENIED: &str = "its memory may not be read. It may be another user's, or setuid; a process \
                      that pmuscope did not start also needs kernel.yama.ptrace_scope=0 or \
                      CAP_SYS_PTRACE";

/// What to record, and where to.
pub struct Job<'a> {
    pub target: &'a Target,
    /// Samples for each second of a thread's CPU time.
    pub frequency: Option<u64>,
    /// Whether each sample gets its call chain too, by frame pointers.
    pub call_chains: bool,
    pub path: &'a std::path::Path,
    /// The recorder's command line.
    pub command: Vec<String>,
}

/// What was recorded.
pub struct Outcome {
    pub summary: Summary,
    pub tally: Tally,
    /// The command's exit status.
    pub status: Option<u8>,
}

/// Records until `watch` says that it is over.
pub fn record(machine: &Machine, watch: &mut Watch, job: Job) -> Result<Outcome> {
    if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        bail!(
            "--step works only on x86-64 and AArch64. `record -b` uses this machine's branch \
             records, if it has them"
        );
    }
    if matches!(job.target, Target::Threads(_) | Target::Cpus { .. }) {
        bail!(
            "--step follows a command or the processes of -p, and not whole CPUs, cgroups or \
             single threads"
        );
    }
    for pid in job.attached() {
        // Opening this file takes the same permission as reading memory does.
        let memory = File::open(machine.proc.join(format!("{pid}/mem")));
        if memory.is_err_and(|error| kernel::is_denied(&error)) && machine.thread_runs(*pid) {
            bail!("can't step process {pid}: {DENIED}");
        }
    }

    let probe = machine
        .kernel
        .open(&kernel::dummy(), Place::OWN_THREAD, None);
    let (mut output, tally) = match probe {
        #[cfg(target_arch = "x86_64")]
        Err(_) => ptrace::record(machine, watch, &job)?,
        _ => preempt::record(machine, watch, &job)?,
    };

    let status = watch.finish()?;
    output.summary.notes.extend(tally.notes());
    Ok(Outcome {
        summary: output.finish(job.command)?,
        tally,
        status,
    })
}

impl Job<'_> {
    /// The processes that run already.
    fn attached(&self) -> &[i32] {
        match self.target {
            Target::Processes(pids) => pids,
            _ => &[],
        }
    }

    /// The nanoseconds of CPU time from one sample to the next.
    pub fn period(&self) -> u64 {
        (1_000_000_000 / self.frequency.unwrap_or(DEFAULT_FREQUENCY)).max(1)
    }

    fn pace(&self) -> Pace {
        Pace::new(
            self.frequency
                .is_none()
                .then(|| Duration::from_nanos(self.period())),
        )
    }

    fn encoder(&self) -> Encoder {
        let fields = field::IP | field::TID | field::TIME | field::PERIOD | field::BRANCH_STACK;
        let call_chain = if self.call_chains {
            field::CALLCHAIN
        } else {
            0
        };
        Encoder {
            sample_type: fields | call_chain,
            id: 1,
        }
    }

    fn create_output<'m>(&self, machine: &'m Machine) -> Result<Output<'m>> {
        let encoder = self.encoder();
        let event = EventDescription {
            name: EVENT.into(),
            attr: encoder.stepped_attr(self.period()),
            ids: vec![encoder.id],
        };
        Output::create(machine, self.path, vec![event], encoder, false)
    }
}

#[cfg(test)]
mod tests {
    use super::DEFAULT_FREQUENCY;

    #[test]
    fn a_period_that_starts_at_a_tick_ends_long_before_another() {
        // These are the choices of the kernel's CONFIG_HZ.
        for ticks_per_second in [100, 250, 300, 1000] {
            let ticks = f64::from(ticks_per_second) / DEFAULT_FREQUENCY as f64;
            assert!(
                ticks.fract() < 0.5,
                "{ticks} ticks at {ticks_per_second} Hz"
            );
        }
    }
}
