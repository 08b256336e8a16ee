//! The sampling loop.

mod burst;
mod catch;
mod family;
mod frames;
mod lookahead;
mod mappings;
mod pace;
mod signals;
mod tracee;

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use pmuscope_shared::perfdata::layout::field;
use pmuscope_shared::perfdata::{Encoder, EventDescription, Origin};

use self::catch::Method;
use self::family::{Family, Thread};
use self::mappings::Mappings;
use self::pace::Pace;
use self::tracee::Tracee;
use super::{EVENT, Job};
use crate::kernel::is_denied;
use crate::machine::Machine;
use crate::recorder::{Output, Summary};
use crate::target::{Target, Watch};
use crate::terminal;

const FIELDS: u64 = field::IP | field::TID | field::TIME | field::PERIOD | field::BRANCH_STACK;
const USER_CODE_SEGMENT: u64 = 0x33;

const KILL_WARNING: &str = "if pmuscope is killed with SIGKILL in the middle of a step, the process is killed by \
    SIGTRAP or left stopped. Ctrl-C, SIGTERM and SIGHUP are safe";
const INTERRUPT_WARNING: &str = "perf events are not allowed here, so threads are stopped by ptrace alone. As after \
    Ctrl-Z, a long read or write can then return early with a part of its bytes. `pmuscope doctor` tells how to allow them";
const DENIED: &str = "ptrace is not allowed on it. It may be another user's, setuid or under a debugger; a process \
    that pmuscope did not start also needs kernel.yama.ptrace_scope=0 or CAP_SYS_PTRACE";

/// Records until `watch` says that it is over. Also gives the command's exit status.
pub fn record(machine: &Machine, watch: &mut Watch, job: Job) -> Result<(Summary, Option<u8>)> {
    let Job {
        target,
        frequency,
        call_chains,
        path,
        command,
    } = job;
    let attached = match target {
        Target::Command => &[][..],
        Target::Processes(pids) => pids,
        Target::Threads(_) | Target::Cpus { .. } => {
            bail!(
                "--step follows a command or the processes of -p, and not whole CPUs, cgroups or single threads"
            )
        }
    };
    if !attached.is_empty() {
        terminal::warn(KILL_WARNING);
    }
    for &pid in attached {
        if on_a_tracer_thread(machine, || Tracee::seize(pid)).is_err_and(|error| is_denied(&error))
            && machine.thread_runs(pid)
        {
            bail!("can't step process {pid}: {DENIED}");
        }
    }
    // Holding one timer also spares the kernel from switching its hooks for perf events on for each
    // burst.
    let probe = catch::open_timer(machine, 0).inspect_err(|_| terminal::warn(INTERRUPT_WARNING));
    let method = if probe.is_ok() {
        Method::Timer
    } else {
        Method::Interrupt
    };
    let mut pace = Pace::new(frequency);
    let encoder = Encoder {
        sample_type: FIELDS | if call_chains { field::CALLCHAIN } else { 0 },
        id: 1,
    };
    let attr = encoder.stepped_attr(pace.period().as_nanos() as u64);
    let event = EventDescription {
        name: EVENT.into(),
        attr,
        ids: vec![encoder.id],
    };
    let mut output = Output::create(machine, path, vec![event], encoder, false)?;
    let (start, child) = (Instant::now(), watch.start()?);
    let mut family = Family::of(
        if attached.is_empty() {
            child.as_slice()
        } else {
            attached
        }
        .iter()
        .copied(),
    );
    let mut sampler = Sampler {
        machine,
        method,
        encoder,
        start,
        mappings: Mappings::new(encoder),
        notes: BTreeSet::new(),
    };
    while !watch.wait(machine, target, Some(Instant::now() + pace.pause()), &[])? {
        let scan = Instant::now();
        let running = family.running_threads(machine);
        let scan = scan.elapsed();
        sampler.mappings.retain(|pid| family.has(pid));
        let Some(&thread) = running.get((pace::random() * running.len() as f64) as usize) else {
            continue;
        };
        match on_a_tracer_thread(machine, || sampler.sample(thread, pace.period())) {
            Ok(Some((mut records, stood_still))) => {
                pace.note_burst(stood_still + scan / 4);
                output.write(&mut records)?;
                output.end_round()?;
            }
            Ok(None) => {}
            Err(error)
                if matches!(
                    error.raw_os_error(),
                    Some(libc::ESRCH | libc::ECHILD | libc::ENOENT)
                ) => {}
            // A thread that is ending can't be seized either.
            Err(_) if thread.stat(machine).is_none_or(|stat| stat.image == [0; 3]) => {}
            Err(error) => {
                let why = if is_denied(&error) {
                    DENIED.into()
                } else {
                    error.to_string()
                };
                sampler
                    .notes
                    .insert(format!("a thread could not be stepped: {why}"));
            }
        }
    }
    let status = watch.finish()?;
    output.summary.notes.extend(sampler.notes);
    Ok((output.finish(command)?, status))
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
    method: Method,
    encoder: Encoder,
    start: Instant,
    mappings: Mappings,
    notes: BTreeSet<String>,
}

impl Sampler<'_> {
    /// The records of one stack, and how long the thread stood still for it.
    fn sample(
        &mut self,
        thread: Thread,
        period: Duration,
    ) -> io::Result<Option<(Vec<u8>, Duration)>> {
        let tracee = Tracee::seize(thread.tid)?;
        if !self.method.catch(self.machine, thread, &tracee)? {
            return Ok(None);
        }
        let (stopped, registers) = (Instant::now(), tracee.registers()?);
        let stat = thread
            .stat(self.machine)
            .ok_or(io::Error::from_raw_os_error(libc::ESRCH))?;
        let obstacle = if registers.cs != USER_CODE_SEGMENT {
            Some("32-bit code can't be stepped")
        } else {
            stat.ignores_traps
                .then_some("a process that ignores SIGTRAP was not stepped, as that would undo it")
        };
        self.notes.extend(obstacle.map(String::from));
        let has_chains = self.encoder.sample_type & field::CALLCHAIN != 0 && obstacle.is_none();
        let chain = if has_chains {
            frames::call_chain(&tracee, &registers)
        } else {
            vec![registers.rip]
        };
        let (stack, signal) = match obstacle {
            None => burst::step(self.machine, thread, &tracee, registers)?,
            Some(_) => (Vec::new(), 0),
        };
        let time = (stopped - self.start).as_nanos() as u64;
        let addresses = stack
            .iter()
            .flat_map(|branch| [branch.from.0, branch.to.0])
            .chain(chain.iter().copied());
        let mut records =
            self.mappings
                .update(self.machine, (thread.pid, stat.image), addresses, time);
        tracee.detach(signal)?;
        let origin = Origin {
            pid: thread.pid as u32,
            tid: thread.tid as u32,
            time,
            cpu: stat.cpu as u32,
        };
        self.encoder.sample_with_call_chain(
            &mut records,
            origin,
            &chain,
            period.as_nanos() as u64,
            &stack,
        );
        Ok(Some((records, stopped.elapsed())))
    }
}
