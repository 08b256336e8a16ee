//! Holds a thread with ptrace, for where perf events are forbidden.
//!
//! The thread is interrupted once, and let go as soon as its path is known. Nothing is left in it
//! that needs us, so it runs on even if the collector is killed. But without a perf event nothing
//! tells whether it is in a system call, which the interruption can cut short.

mod catch;
mod family;
mod frames;
mod mappings;
mod signals;
mod tracee;

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;

use pmuscope_shared::text::counted;

use self::catch::Caught;
use self::family::Family;
use self::mappings::Mappings;
use self::tracee::Tracee;
use super::Job;
use super::interpreter::{Memory, Registers};
use super::predictor::Predictor;
use super::process::Thread;
use super::samples::Samples;
use super::tally::{Miss, Tally};
use crate::kernel::is_denied;
use crate::machine::Machine;
use crate::recorder::Output;
use crate::target::Watch;
use crate::terminal;

const USER_CODE_SEGMENT: u64 = 0x33;

const WARNING: &str = "perf events are not allowed here, so threads are stopped with ptrace. As \
                       after Ctrl-Z, a long read or write can then return early with a part of \
                       its bytes, and a signal that the program ignores can interrupt a call. \
                       `pmuscope doctor` tells how to allow them";
const DENIED: &str =
    "ptrace is not allowed on it. It may be another user's, setuid or under a debugger";

/// Records until `watch` says that it is over.
pub fn record<'m>(
    machine: &'m Machine,
    watch: &mut Watch,
    job: &Job,
) -> Result<(Output<'m>, Tally)> {
    terminal::warn(WARNING);
    let mut output = job.create_output(machine)?;
    let mut sampler = Sampler {
        machine,
        job,
        start: Instant::now(),
        predictor: Predictor::new(machine, job),
        mappings: Mappings::new(job.encoder()),
        samples: Samples::new(job),
        short_calls: 0,
        notes: BTreeSet::new(),
    };
    let period = Duration::from_nanos(job.period());
    let child = watch.start()?;
    let mut family = Family::of(job.attached().iter().copied().chain(child));

    while !watch.wait(machine, job.target, Some(Instant::now() + period), &[])? {
        for thread in family.due_threads(machine, period) {
            let sampled = on_a_tracer_thread(machine, || sampler.sample(thread));
            if let Err(error) = sampled {
                sampler.note_failure(thread, &error);
            }
        }
        sampler.mappings.retain(|pid| family.has(pid));

        let mut records = std::mem::take(&mut sampler.samples.records);
        if !records.is_empty() {
            let written = output.write(&mut records).and_then(|()| output.end_round());
            written.inspect_err(|error| watch.spare_command(machine, job.target, error))?;
        }
    }

    output.summary.notes.extend(sampler.notes);
    if sampler.short_calls > 0 {
        let calls = counted(sampler.short_calls, "system call");
        output
            .summary
            .notes
            .push(format!("stopping a thread may have cut {calls} short"));
    }
    Ok((output, sampler.samples.tally))
}

/// Does `work` on a thread whose end lets go of whatever it still traces.
fn on_a_tracer_thread<T: Send>(machine: &Machine, work: impl FnOnce() -> T + Send) -> T {
    let _held = signals::HeldBack::new();
    // SAFETY: `gettid` has no arguments and cannot fail.
    let work = || (work(), unsafe { libc::gettid() });
    let joined = std::thread::scope(|scope| scope.spawn(work).join());
    let (result, tracer) = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    // A join returns before the kernel lets go, and until then a wait for our child could see one
    // of its stops.
    while machine.proc.join(format!("self/task/{tracer}")).exists() {
        std::thread::yield_now();
    }
    result
}

struct Sampler<'a> {
    machine: &'a Machine,
    job: &'a Job<'a>,
    start: Instant,
    predictor: Predictor,
    mappings: Mappings,
    samples: Samples,
    short_calls: usize,
    notes: BTreeSet<String>,
}

impl Sampler<'_> {
    /// Takes one sample, if the thread is found in user mode.
    fn sample(&mut self, thread: Thread) -> io::Result<()> {
        let tracee = Tracee::seize(thread.tid)?;
        let user = match catch::interrupt(&tracee)? {
            Caught::InUserMode(registers) => registers,
            Caught::AfterShortCall => {
                self.short_calls += 1;
                return Ok(());
            }
            Caught::Elsewhere => return Ok(()),
        };
        let time = self.start.elapsed().as_nanos() as u64;
        let stat =
            family::stat(self.machine, thread).ok_or(io::Error::from_raw_os_error(libc::ESRCH))?;

        let registers = Registers::from_ptrace(&user);
        let mut chain = vec![registers.ip];
        let mut path = Err(Miss::Not64Bit);
        if user.cs == USER_CODE_SEGMENT {
            if self.job.call_chains {
                let walk = |memory: &mut Memory| frames::call_chain(memory, &registers);
                chain = self
                    .predictor
                    .reader
                    .with_memory(thread, walk)
                    .unwrap_or(chain);
            }
            path = self.predictor.predict(thread, registers, &[], &|| true);
        }

        let branches = path.as_ref().map_or(&[][..], |path| &path.branches);
        let ends = branches
            .iter()
            .flat_map(|branch| [branch.from.0, branch.to.0]);
        let addresses = ends.chain(chain.iter().copied());
        self.samples.records.extend(self.mappings.update(
            self.machine,
            (thread.pid, stat.image),
            addresses,
            time,
        ));
        tracee.detach(0)?;

        self.samples.add(thread, time, &chain, path);
        Ok(())
    }

    fn note_failure(&mut self, thread: Thread, error: &io::Error) {
        // A thread that is ending has no image, and can't be seized either.
        let has_ended = matches!(error.raw_os_error(), Some(libc::ESRCH | libc::ECHILD))
            || family::stat(self.machine, thread).is_none_or(|stat| stat.image == [0; 3]);
        if !has_ended {
            let why = if is_denied(error) {
                DENIED.into()
            } else {
                error.to_string()
            };
            self.notes
                .insert(format!("a thread could not be stepped: {why}"));
        }
    }
}
