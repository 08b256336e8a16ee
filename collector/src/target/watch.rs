//! Waits for the end of a measurement: the command or process exits, time is up, or the user stops
//! it.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM};

use super::Target;
use crate::machine::Machine;

/// How often to look whether processes that are not our children still run.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
/// How long a command gets to end by itself after Ctrl-C, and then after SIGTERM.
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

/// Knows when a measurement is over.
pub struct Watch {
    /// Becomes readable when something may have changed.
    wake: UnixStream,
    /// The signal that asked for the end, or 0.
    stop: Arc<AtomicUsize>,
    /// Once this is set, signals end the process again.
    over: Arc<AtomicBool>,
    command: Option<Command>,
    limit: Option<Duration>,
    deadline: Option<Instant>,
    child: Option<Child>,
    status: Option<ExitStatus>,
}

impl Watch {
    /// Watches for `limit` and for the stopper, which must outlive it.
    pub fn new(limit: Option<Duration>) -> io::Result<(Self, Stopper)> {
        let (wake, bell) = UnixStream::pair()?;
        wake.set_nonblocking(true)?;
        let (stop, over) = (Arc::<AtomicUsize>::default(), Arc::default());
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
            },
            stopper,
        ))
    }

    /// Watches for `limit`, for Ctrl-C and SIGTERM, and for the end of `command`.
    pub fn with_signals(command: Option<Command>, limit: Option<Duration>) -> io::Result<Self> {
        let (mut watch, stopper) = Watch::new(limit)?;
        watch.command = command;
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, watch.over.clone())?;
            signal_hook::flag::register_usize(signal, watch.stop.clone(), signal as usize)?;
        }
        for signal in [SIGINT, SIGTERM, SIGCHLD] {
            signal_hook::low_level::pipe::register(signal, stopper.bell.try_clone()?)?;
        }
        Ok(watch)
    }

    /// Starts the clock and the command, and gives the command's process id.
    pub fn start(&mut self) -> anyhow::Result<Option<i32>> {
        self.deadline = self
            .limit
            .and_then(|limit| Instant::now().checked_add(limit));
        self.status = None;
        if let Some(command) = &mut self.command {
            let child = command
                .spawn()
                .with_context(|| format!("can't run `{}`", command.get_program().display()));
            self.child = Some(child?);
        }
        Ok(self.child.as_ref().map(|child| child.id() as i32))
    }

    /// Whether time is up by `moment`.
    pub fn ends_by(&self, moment: Instant) -> bool {
        self.deadline.is_some_and(|end| moment >= end)
    }

    /// Whether the user asked for the end.
    pub fn was_stopped(&self) -> bool {
        self.stop.load(Ordering::SeqCst) != 0
    }

    /// Sleeps until the measurement is over, which gives `true`, or until `tick`, or until one of
    /// `rings` has records.
    pub fn wait(
        &mut self,
        machine: &Machine,
        target: &Target,
        tick: Option<Instant>,
        rings: &[RawFd],
    ) -> io::Result<bool> {
        let pids = if let Target::Processes(pids) = target {
            &pids[..]
        } else {
            &[]
        };
        let listen = |&fd| libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        };
        let mut fds: Vec<_> = [self.wake.as_raw_fd()]
            .iter()
            .chain(rings)
            .map(listen)
            .collect();
        loop {
            let now = Instant::now();
            let gone = !pids.is_empty() && !pids.iter().any(|&pid| machine.is_running(pid));
            if self.has_exited()? || gone || self.was_stopped() || self.ends_by(now) {
                return Ok(true);
            }
            if tick.is_some_and(|tick| now >= tick)
                || fds[1..].iter().any(|ring| ring.revents & libc::POLLIN != 0)
            {
                return Ok(false);
            }
            // The ring of a thread that has ended is always ready, with nothing in it.
            fds[1..]
                .iter_mut()
                .filter(|ring| ring.revents != 0)
                .for_each(|ring| ring.fd = -1);
            let look = (!pids.is_empty()).then(|| now + LOOK_AGAIN);
            self.sleep(
                &mut fds,
                [tick, self.deadline, look].into_iter().flatten().min(),
            );
        }
    }

    /// Ends the command if it still runs, and gives its exit status as a shell would. If it was
    /// ended because time was up, or does not end, there is none.
    pub fn finish(&mut self) -> io::Result<Option<u8>> {
        // Ctrl-C reaches the command from the terminal too.
        if self.stop.load(Ordering::SeqCst) == SIGINT as usize {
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
        if let Some(status) = self
            .child
            .as_mut()
            .map(Child::try_wait)
            .transpose()?
            .flatten()
        {
            (self.child, self.status) = (None, Some(status));
        }
        Ok(self.status.is_some())
    }

    fn linger(&mut self) -> io::Result<()> {
        let end = Instant::now() + GRACE;
        while self.child.is_some() && !self.has_exited()? && Instant::now() < end {
            self.sleep(
                &mut [libc::pollfd {
                    fd: self.wake.as_raw_fd(),
                    events: libc::POLLIN,
                    revents: 0,
                }],
                Some(end),
            );
        }
        Ok(())
    }

    /// Callers look at everything again afterwards, so an interrupted or failed call does no harm.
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

impl Drop for Watch {
    fn drop(&mut self) {
        // After an error, the command must not be left running unseen.
        let _ = self.finish();
        self.over.store(true, Ordering::SeqCst);
    }
}
