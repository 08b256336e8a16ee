//! The signals that were set to be ignored when this process started, as they are under `nohup`.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

/// A bit for each ignored signal below 32.
static IGNORED: AtomicU32 = AtomicU32::new(0);

/// The signals whose handling this process changes even if they were ignored.
const TAKEN_OVER: [i32; 2] = [libc::SIGPIPE, libc::SIGCHLD];

// Rust's runtime ignores SIGPIPE before `main` runs, so only a constructor can see how it was.
#[used]
#[unsafe(link_section = ".init_array")]
static LOOK_AT_START: extern "C" fn() = note_ignored;

extern "C" fn note_ignored() {
    for signal in 1..32 {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it.
        let handler = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction
        };
        if handler == libc::SIG_IGN {
            IGNORED.fetch_or(1 << signal, Ordering::Relaxed);
        }
    }
}

pub fn was_ignored(signal: i32) -> bool {
    IGNORED.load(Ordering::Relaxed) >> signal & 1 == 1
}

/// Makes `command` start with the signals ignored that it would inherit without this process in
/// between.
pub fn pass_on_ignored(command: &mut Command) {
    for signal in TAKEN_OVER.into_iter().filter(|&signal| was_ignored(signal)) {
        let ignore = move || {
            // SAFETY: `signal` takes no pointer.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
            Ok(())
        };
        // SAFETY: the closure makes one call, which is safe between a fork and an exec.
        unsafe { command.pre_exec(ignore) };
    }
}
