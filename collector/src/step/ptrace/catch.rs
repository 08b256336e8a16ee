//! Interrupts a thread, and mends what that does to a system call.
//!
//! `PTRACE_INTERRUPT` acts on a call as a signal does: it cuts a long `write` short, and fails an
//! `epoll_wait`.

use std::io;
use std::time::Duration;

use libc::user_regs_struct;

use super::tracee::{Stop, Tracee};

/// A thread that does not stop within this time is in a call that can't be interrupted.
const PATIENCE: Duration = Duration::from_millis(200);
/// From the kernel's errno.h: restart the call, unless a signal's handler runs.
const ERESTARTNOHAND: i64 = 514;

pub enum Caught {
    /// The thread is still stopped.
    InUserMode(Box<user_regs_struct>),
    /// It was in a call that moved fewer bytes than it could have, perhaps because of us.
    AfterShortCall,
    Elsewhere,
}

pub fn interrupt(tracee: &Tracee) -> io::Result<Caught> {
    tracee.interrupt()?;
    let Some(stop) = tracee.wait(PATIENCE)? else {
        return Ok(Caught::Elsewhere);
    };
    let registers = tracee.registers()?;
    let call = registers.orig_rax as i64;
    if stop == Stop::Interrupted && call < 0 {
        return Ok(Caught::InUserMode(Box::new(registers)));
    }

    // A `close` has closed even if it fails, so it must not be restarted.
    let result = registers.rax as i64;
    if call >= 0 && call != libc::SYS_close && result == -i64::from(libc::EINTR) {
        tracee.set_result(-ERESTARTNOHAND)?;
    }
    tracee.detach(stop.signal())?;

    let is_short = result > 0 && requested_bytes(&registers).is_some_and(|all| registers.rax < all);
    Ok(if is_short {
        Caught::AfterShortCall
    } else {
        Caught::Elsewhere
    })
}

/// How many bytes a call was to move. For one that takes a list of buffers, any result may be
/// short.
fn requested_bytes(registers: &user_regs_struct) -> Option<u64> {
    match registers.orig_rax as libc::c_long {
        libc::SYS_getrandom => Some(registers.rsi),
        libc::SYS_read
        | libc::SYS_write
        | libc::SYS_pread64
        | libc::SYS_pwrite64
        | libc::SYS_sendto
        | libc::SYS_recvfrom => Some(registers.rdx),
        libc::SYS_sendfile => Some(registers.r10),
        libc::SYS_splice | libc::SYS_copy_file_range => Some(registers.r8),
        libc::SYS_readv
        | libc::SYS_writev
        | libc::SYS_preadv
        | libc::SYS_pwritev
        | libc::SYS_preadv2
        | libc::SYS_pwritev2
        | libc::SYS_sendmsg
        | libc::SYS_recvmsg => Some(u64::MAX),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::super::on_a_tracer_thread;
    use super::*;
    use crate::machine::Machine;

    #[test]
    fn a_long_read_that_is_cut_short_is_detected() {
        let mut reader = Command::new("dd");
        reader.args(["if=/dev/zero", "of=/dev/null", "bs=64M"]);
        let mut reader = reader.stderr(Stdio::null()).spawn().unwrap();
        let machine = Machine::this();

        let is_detected = (0..500).any(|_| {
            std::thread::sleep(Duration::from_millis(5));
            let catch = || interrupt(&Tracee::seize(reader.id() as i32)?);
            matches!(
                on_a_tracer_thread(&machine, catch),
                Ok(Caught::AfterShortCall)
            )
        });
        reader.kill().unwrap();
        reader.wait().unwrap();
        assert!(is_detected);
    }
}
