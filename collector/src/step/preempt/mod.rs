//! Holds a thread by taking its CPU.
//!
//! A perf event on the program's CPU time samples the registers, and wakes a thread of ours that is
//! bound to the same CPU. That preempts the program's thread before its next instruction, so its
//! memory still fits those registers. The program is never traced, stopped or sent a signal.

mod lane;
mod records;
mod scheduling;

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use perf_event_open_sys::bindings::perf_event_attr;
use pmuscope_shared::counters::Class;

use self::lane::Lane;
use super::{EVENT, Job, Tally};
use crate::kernel::{Descriptor, Place};
use crate::machine::{Machine, Refusal, Topology};
use crate::recorder::Output;
use crate::target::Watch;

/// Records are written this often, so that a mapped file is looked at while its process lives.
const WRITE_PERIOD: Duration = Duration::from_millis(100);

/// Records until `watch` says that it is over.
pub fn record<'m>(
    machine: &'m Machine,
    watch: &mut Watch,
    job: &Job,
) -> Result<(Output<'m>, Tally)> {
    let open_lane = |cpu| Lane::open(machine, job, cpu).map(Mutex::new);
    let cpus = Topology::online(&machine.sys)?;
    let lanes: Vec<_> = cpus.into_iter().map(open_lane).collect::<Result<_>>()?;

    let (end, alive) = io::pipe()?;
    let mut output = std::thread::scope(|scope| {
        // However this closure ends, closing the pipe ends the threads.
        let _alive = alive;
        for lane in &lanes {
            let serve = || serve(lane, end.as_raw_fd());
            let thread = std::thread::Builder::new().name("look-ahead".into());
            thread
                .spawn_scoped(scope, serve)
                .context("can't start a thread for each CPU")?;
        }
        sample(machine, watch, job, &lanes)
    })?;

    write(&lanes, &mut output)?;
    let mut tally = Tally::default();
    for lane in &lanes {
        tally.add(std::mem::take(&mut lock(lane).samples.tally));
    }
    Ok((output, tally))
}

fn sample<'m>(
    machine: &'m Machine,
    watch: &mut Watch,
    job: &Job,
    lanes: &[Mutex<Lane>],
) -> Result<Output<'m>> {
    let (events, note) = job
        .target
        .open_all(machine, |places| open_events(machine, job, places, lanes))?;
    let mut output = job.create_output(machine)?;
    output.summary.notes.extend(note);

    // The kernel reports every change from here on, so nothing falls between it and /proc.
    if job.target.is_attached() {
        for event in &events {
            event.set_enabled(true).context("can't switch an event")?;
        }
    }
    for &pid in job.attached() {
        output.describe_process(pid)?;
    }

    watch.start()?;
    while !watch.wait(
        machine,
        job.target,
        Some(Instant::now() + WRITE_PERIOD),
        &[],
    )? {
        if let Err(error) = write(lanes, &mut output) {
            drop(events);
            watch.spare_command(machine, job.target, &error);
            return Err(error);
        }
    }
    Ok(output)
}

/// Opens the timer for each of the threads at `places` on each CPU.
fn open_events(
    machine: &Machine,
    job: &Job,
    places: &[(Place, usize)],
    lanes: &[Mutex<Lane>],
) -> Result<Vec<Box<dyn Descriptor>>> {
    let mut attr = records::attribute(job);
    let mut events = Vec::new();
    for lane in lanes {
        let (cpu, ring) = lock(lane).cpu_and_ring();
        for &(place, _) in places {
            let Place::Thread { tid, .. } = place else {
                continue;
            };
            let place = Place::Thread {
                tid,
                cpu: Some(cpu),
            };
            job.target.follow(&mut attr, place, true);
            if let Some(event) = open_event(machine, &attr, place)? {
                event.redirect(ring).context("can't share a ring buffer")?;
                events.push(event);
            }
        }
    }
    anyhow::ensure!(!events.is_empty(), "the process has ended");
    Ok(events)
}

/// Gives `None` for a thread that has ended since it was listed.
fn open_event(
    machine: &Machine,
    attr: &perf_event_attr,
    place: Place,
) -> Result<Option<Box<dyn Descriptor>>> {
    match machine.kernel.open(attr, place, None) {
        Ok(event) => Ok(Some(event)),
        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(None),
        Err(error) => {
            let refusal = Refusal {
                error: &error,
                class: Class::Software,
                place,
                attr,
            };
            bail!("can't sample {EVENT}: {}", refusal.explain(machine))
        }
    }
}

/// Looks ahead at each of a CPU's samples, until `end` is closed.
fn serve(lane: &Mutex<Lane>, end: RawFd) {
    let (cpu, ring) = lock(lane).cpu_and_ring();
    let is_on_its_cpu = scheduling::take_precedence_on(cpu);
    let mut fds = [ring, end].map(|fd| libc::pollfd {
        fd,
        events: libc::POLLIN,
        revents: 0,
    });

    while fds[1].revents == 0 {
        // SAFETY: the pointer is to as many `pollfd`s as the count says.
        unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as _, -1) };
        lock(lane).drain(is_on_its_cpu);
    }
}

/// Writes a round: all that every CPU has recorded so far.
fn write(lanes: &[Mutex<Lane>], output: &mut Output) -> Result<()> {
    for lane in lanes {
        let mut records = lock(lane).take_records();
        output.write(&mut records)?;
    }
    output.end_round()
}

/// A panic of the thread that held the lock is passed on when its scope ends.
fn lock<'a, 'm>(lane: &'a Mutex<Lane<'m>>) -> MutexGuard<'a, Lane<'m>> {
    lane.lock().unwrap_or_else(PoisonError::into_inner)
}
