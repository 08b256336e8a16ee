//! Has the scheduler run a thread of ours the moment that it wakes.

/// The shortest time slice that the kernel grants, in nanoseconds.
const SHORT_SLICE: u64 = 100_000;

/// Binds the calling thread to `cpu`, and makes it as likely as is allowed to preempt whatever runs
/// there. Gives `false` if it may not run there.
pub fn take_precedence_on(cpu: u32) -> bool {
    // A real-time thread always preempts an ordinary one. Without that privilege, Linux 6.12 and
    // later still favour the thread with the shorter slice.
    if !set_policy(libc::SCHED_FIFO, 1, 0) {
        set_policy(libc::SCHED_OTHER, 0, SHORT_SLICE);
    }

    const BITS: u32 = libc::c_ulong::BITS;
    let mut mask: Vec<libc::c_ulong> = vec![0; (cpu / BITS) as usize];
    mask.push(1 << (cpu % BITS));
    // SAFETY: the kernel reads no more of the mask than its size.
    unsafe { libc::sched_setaffinity(0, size_of_val(&mask[..]), mask.as_ptr().cast()) == 0 }
}

fn set_policy(policy: i32, priority: u32, slice: u64) -> bool {
    let attr = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_policy: policy as u32,
        sched_flags: 0,
        // SAFETY: `getpriority` takes no pointer.
        sched_nice: unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) },
        sched_priority: priority,
        sched_runtime: slice,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the kernel reads one `sched_attr`.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &attr, 0) == 0 }
}
