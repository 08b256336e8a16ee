//! Waits for the end of a measurement: the command or process exits, time is up, or the user stops
//! it.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

use super::usage::try_reap;
use super::{Target, Usage, signals};
use crate::machine::Machine;

/// How often to poll whether processes that are not our children are still running.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
/// The signals that a terminal sends to the command too.
const FROM_TERMINAL: [i32; 3] = [SIGINT, SIGQUIT, SIGHUP];
/// How long a command gets to exit after a signal from the terminal, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

/// Ends a [`Watch`] from another thread.
pub struct Stopper {
    stop: Arc<AtomicUsize>,
    bell: UnixStream,
}

impl Stopper {
    pub fn stop(&self) {
        self.stop.store(SIGTERM as usize, Ordering::SeqCst);
        // If this fails, the watch is over already.
        let _ = (&self.bell).write(b"!");
    }
}

/// Decides when a measurement is over.
pub struct Watch {
    /// Becomes readable when something may have changed.
    wake: UnixStream,
    /// The signal that asked for the end, or 0.
    stop: Arc<AtomicUsize>,
    /// Once this is set, signals get their default action again and end the process.
    over: Arc<AtomicBool>,
    command: Option<Command>,
    limit: Option<Duration>,
    deadline: Option<Instant>,
    child: Option<Child>,
    status: Option<ExitStatus>,
    /// The resource usage of the last command that exited.
    usage: Option<libc::rusage>,
    /// The output pipes. The measurement ends when the reader of one of them closes it.
    outputs: Vec<RawFd>,
}

impl Watch {
    /// Watches for `limit` and for the stopper, which must outlive it.
    pub fn new(limit: Option<Duration>) -> io::Result<(Self, Stopper)> {
        let (wake, bell) = UnixStream::pair()?;
        wake.set_nonblocking(true)?;
        let stop = Arc::<AtomicUsize>::default();
        let over = Arc::default();
        let stopper = Stopper {
            stop: stop.clone(),
            bell,
        };

        Ok((
            Watch {
                wake,
                stop,
                over,
                command: None,
                limit,
                deadline: None,
                child: None,
                status: None,
                usage: None,
                outputs: Vec::new(),
            },
            stopper,
        ))
    }

    /// Watches for `limit`, for the signals that ask a program to end, and for the end of
    /// `command`. With neither a limit nor a command, it also ends when nobody reads the output any
    /// more.
    pub fn with_signals(command: Option<Command>, limit: Option<Duration>) -> io::Result<Self> {
        let (mut watch, stopper) = Watch::new(limit)?;
        let heeded = FROM_TERMINAL
            .into_iter()
            .chain([SIGTERM])
            .filter(|&signal| !signals::was_ignored(signal));
        for signal in heeded {
            signal_hook::flag::register_conditional_default(signal, watch.over.clone())?;
            signal_hook::flag::register_usize(signal, watch.stop.clone(), signal as usize)?;
            signal_hook::low_level::pipe::register(signal, stopper.bell.try_clone()?)?;
        }
        signal_hook::low_level::pipe::register(SIGCHLD, stopper.bell.try_clone()?)?;

        if let Some(command) = command {
            watch.set_command(command);
        } else if limit.is_none() && !signals::was_ignored(SIGPIPE) {
            watch.outputs = piped_outputs();
        }
        Ok(watch)
    }

    /// Sets the command that the next [`Self::start`] runs.
    pub fn set_command(&mut self, mut command: Command) {
        signals::pass_on_ignored(&mut command);
        self.command = Some(command);
    }

    /// What the command has used, once it has ended.
    pub fn usage(&self) -> Option<Usage> {
        self.usage.as_ref().map(Usage::of)
    }

    /// Starts the clock and the command, and gives the command's process id.
    pub fn start(&mut self) -> anyhow::Result<Option<i32>> {
        self.deadline = self
            .limit
            .and_then(|limit| Instant::now().checked_add(limit));
        self.status = None;
        self.usage = None;

        if let Some(command) = &mut self.command {
            let child = command
                .spawn()
                .with_context(|| format!("can't run `{}`", command.get_program().display()));
            self.child = Some(child?);
        }
        Ok(self.child.as_ref().map(|child| child.id() as i32))
    }

    /// Gives the measurement `more` time.
    pub fn extend(&mut self, more: Duration) {
        self.deadline = self.deadline.and_then(|end| end.checked_add(more));
    }

    /// Whether time is up by `moment`.
    pub fn ends_by(&self, moment: Instant) -> bool {
        self.deadline.is_some_and(|end| moment >= end)
    }

    /// Whether the user asked for the end.
    pub fn was_stopped(&self) -> bool {
        self.stop.load(Ordering::SeqCst) != 0
    }

    /// Sleeps until the measurement is over, until `tick`, or until one of `rings` has records.
    /// Returns `true` if the measurement is over.
    pub fn wait(
        &mut self,
        machine: &Machine,
        target: &Target,
        tick: Option<Instant>,
        rings: &[RawFd],
    ) -> io::Result<bool> {
        // A pipe without a reader reports an error, whichever events are asked for.
        let outputs = self.outputs.iter().map(|&fd| poll_for(fd, 0));
        let mut fds = vec![poll_for(self.wake.as_raw_fd(), libc::POLLIN)];
        fds.extend(outputs);
        let first_ring = fds.len();
        fds.extend(rings.iter().map(|&fd| poll_for(fd, libc::POLLIN)));

        loop {
            let now = Instant::now();
            if fds[1..first_ring].iter().any(|output| output.revents != 0) {
                self.stop.store(SIGPIPE as usize, Ordering::SeqCst);
            }
            let is_over = self.has_exited()? || self.was_stopped() || self.ends_by(now);
            if is_over || target.has_ended(machine) {
                return Ok(true);
            }

            let rings = &mut fds[first_ring..];
            let has_records = rings.iter().any(|ring| ring.revents & libc::POLLIN != 0);
            if has_records || tick.is_some_and(|tick| now >= tick) {
                return Ok(false);
            }
            // The ring of a thread that has exited always polls as ready but is empty, so stop
            // polling it.
            for ring in rings.iter_mut().filter(|ring| ring.revents != 0) {
                ring.fd = -1;
            }

            let look = target.is_attached().then(|| now + LOOK_AGAIN);
            let until = [tick, self.deadline, look].into_iter().flatten().min();
            self.sleep(&mut fds, until);
        }
    }

    /// Lets a measured command run to its end after the measurement has failed with `error`. A
    /// failure of ours, such as a full disk, is no reason to kill the user's program.
    pub fn spare_command(&mut self, machine: &Machine, target: &Target, error: &anyhow::Error) {
        if matches!(target, Target::Command) && self.child.is_some() {
            crate::terminal::warn(format_args!("{error:#}. The command runs on, unmeasured"));
            // If waiting fails, dropping the watch ends the command.
            let _ = self.wait(machine, target, None, &[]);
        }
    }

    /// Ends the command if it still runs, and returns its exit status as a shell would. There is no
    /// status if the command was ended because time was up, or if it does not exit.
    pub fn finish(&mut self) -> io::Result<Option<u8>> {
        if FROM_TERMINAL.contains(&(self.stop.load(Ordering::SeqCst) as i32)) {
            self.linger()?;
        }

        if let Some(child) = &self.child {
            // SAFETY: `kill` takes no pointer. The child is not reaped, so the id is still its own.
            unsafe { libc::kill(child.id() as i32, SIGTERM) };
            self.linger()?;
            self.status = self.status.filter(|_| self.was_stopped());
        }

        if let Some(child) = self.child.take() {
            crate::terminal::warn(format_args!(
                "the command ignores SIGTERM, and still runs as process {}",
                child.id()
            ));
        }

        Ok(self.status.map(|status| {
            status
                .code()
                .unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
        }))
    }

    fn has_exited(&mut self) -> io::Result<bool> {
        if let Some(child) = &self.child
            && let Some((status, usage)) = try_reap(child)?
        {
            self.child = None;
            self.status = Some(status);
            self.usage = Some(usage);
        }
        Ok(self.status.is_some())
    }

    fn linger(&mut self) -> io::Result<()> {
        let end = Instant::now() + GRACE;
        while self.child.is_some() && !self.has_exited()? && Instant::now() < end {
            let wake = poll_for(self.wake.as_raw_fd(), libc::POLLIN);
            self.sleep(&mut [wake], Some(end));
        }
        Ok(())
    }

    /// Waits on `fds` until `until`. Errors are ignored because callers check every condition again
    /// afterwards.
    fn sleep(&mut self, fds: &mut [libc::pollfd], until: Option<Instant>) {
        let left = until.map(|until| until.saturating_duration_since(Instant::now()));
        let timeout = left.map(|left| libc::timespec {
            tv_sec: left.as_secs() as _,
            tv_nsec: left.subsec_nanos() as _,
        });
        let timeout = timeout
            .as_ref()
            .map_or(std::ptr::null(), std::ptr::from_ref);

        // SAFETY: the pointers are to `fds`, to a `timespec` that outlives the call, or null.
        unsafe { libc::ppoll(fds.as_mut_ptr(), fds.len() as _, timeout, std::ptr::null()) };
        if fds[0].revents != 0 {
            let _ = self.wake.read(&mut [0; 64]);
        }
    }
}

fn poll_for(fd: RawFd, events: i16) -> libc::pollfd {
    libc::pollfd {
        fd,
        events,
        revents: 0,
    }
}

/// Those of standard output and standard error that are pipes.
fn piped_outputs() -> Vec<RawFd> {
    let is_pipe = |fd: &RawFd| {
        let file = fs::metadata(format!("/proc/self/fd/{fd}"));
        file.is_ok_and(|file| file.file_type().is_fifo())
    };
    let outputs = [libc::STDOUT_FILENO, libc::STDERR_FILENO];
    outputs.into_iter().filter(is_pipe).collect()
}

impl Drop for Watch {
    fn drop(&mut self) {
        // After an error, the command must not be left running unseen.
        let _ = self.finish();
        self.over.store(true, Ordering::SeqCst);
    }
}
