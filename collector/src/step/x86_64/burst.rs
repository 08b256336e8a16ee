//! Following one stopped thread through its next taken branches.

use std::io;
use std::time::Duration;

use libc::user_regs_struct;
use pmuscope_shared::perfdata::Branch;

use super::family::Thread;
use super::lookahead::Memory;
use super::tracee::{Stop, Tracee};
use crate::machine::Machine;

/// A thread that takes longer to reach a breakpoint has left the decoded path, as it does when the
/// kernel restarts a restartable sequence.
const PATIENCE: Duration = Duration::from_millis(100);
const HIT: Stop = Stop::Signal {
    number: libc::SIGTRAP,
    code: libc::TRAP_HWBKPT,
};
const TRAP_BIT: u64 = 1 << (libc::SIGTRAP - 1);

/// Steps a thread that is stopped with `registers`. It is left stopped, as it was but for having
/// run on. Gives its branches, newest first, and the signal that it must be let go with.
pub fn step(
    machine: &Machine,
    thread: Thread,
    tracee: &Tracee,
    registers: user_regs_struct,
) -> io::Result<(Vec<Branch>, i32)> {
    // A breakpoint's signal that finds itself blocked resets the program's handler for it.
    let blocked = tracee.blocked_signals()?;
    if blocked & TRAP_BIT != 0 {
        tracee.block_signals(blocked & !TRAP_BIT)?;
    }
    let mut stack = Vec::new();
    let last_stop = follow(tracee, registers, &mut stack);
    tracee.enable_breakpoint(false)?;
    // Those stops come before signals, so the breakpoint's may be waiting behind one. It would kill
    // the program.
    let last_stop = match last_stop {
        Ok(Stop::Interrupted { .. }) => swallow_hit(machine, thread, tracee),
        other => other,
    };
    if blocked & TRAP_BIT != 0 {
        tracee.block_signals(blocked)?;
    }
    stack.reverse();
    Ok((
        stack,
        last_stop.map(|stop| if stop == HIT { 0 } else { stop.signal() })?,
    ))
}

fn follow(
    tracee: &Tracee,
    mut registers: user_regs_struct,
    stack: &mut Vec<Branch>,
) -> io::Result<Stop> {
    let mut memory = Memory::new(|address, buffer: &mut [u8]| tracee.read(address, buffer));
    let mut breakpoint = None;
    loop {
        let confirmed = stack.len();
        let Some(doubt) = memory.follow(&registers, stack) else {
            return Ok(HIT);
        };
        if breakpoint != Some(doubt) {
            tracee.place_breakpoint(doubt)?;
        }
        // After a hit, the kernel does the second of these itself.
        if breakpoint.replace(doubt).is_none() {
            tracee.enable_breakpoint(true)?;
            tracee.pass_breakpoint(&registers)?;
        }
        tracee.resume_guarded()?;
        let stop = match tracee.wait(PATIENCE)? {
            Some(stop) => stop,
            None => {
                tracee.interrupt()?;
                let stop = tracee.wait(Duration::MAX)?;
                stack.truncate(confirmed);
                return Ok(stop.unwrap_or(HIT));
            }
        };
        if stop != HIT {
            stack.truncate(confirmed);
            return Ok(stop);
        }
        registers = tracee.registers()?;
    }
}

fn swallow_hit(machine: &Machine, thread: Thread, tracee: &Tracee) -> io::Result<Stop> {
    while thread.has_pending(machine, libc::SIGTRAP) {
        tracee.resume_guarded()?;
        if let Some(stop @ Stop::Signal { .. }) = tracee.wait(Duration::MAX)? {
            return Ok(stop);
        }
    }
    Ok(HIT)
}
