//! The kinds of time, and what usually helps against each.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    Computing,
    CacheMisses,
    Mispredicts,
    FrontEnd,
    SystemCalls,
    PageFaults,
    Kernel,
    CpuWait,
    Quota,
    Lock,
    Io,
    Pipe,
    Network,
    Events,
    Child,
    Thread,
    Sleep,
    /// Also stands for a kind that a later release has added.
    #[serde(other)]
    Blocked,
}

impl Kind {
    /// As it follows a share.
    pub fn title(self) -> &'static str {
        self.words().0
    }

    pub fn advice(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Kind::Computing => (
                "computing",
                "Do less here: a better algorithm, a cached result, or work moved out of the \
                 loop. Check that the build is optimized.",
            ),
            Kind::CacheMisses => (
                "waiting for memory",
                "Make the data smaller, visit it in the order in which it lies, or prefetch it. \
                 Chains of pointers are the usual cause.",
            ),
            Kind::Mispredicts => (
                "on mispredicted branches",
                "Sort or group the data so that the branch has a pattern, or replace the branch \
                 by arithmetic or a table.",
            ),
            Kind::FrontEnd => (
                "waiting for instructions",
                "The hot code is too large or too scattered. Profile-guided optimization and BOLT \
                 lay it out better.",
            ),
            Kind::SystemCalls => (
                "in system calls",
                "Make fewer and larger calls: buffer reads and writes, or keep a result that does \
                 not change.",
            ),
            Kind::PageFaults => (
                "in page faults",
                "Reuse memory in place of freeing it and getting it anew, or touch less. Huge \
                 pages and MAP_POPULATE make each byte cheaper.",
            ),
            Kind::Kernel => (
                "elsewhere in the kernel",
                "This is interrupts, scheduling, or the start and end of processes. The flame \
                 graph shows which.",
            ),
            Kind::CpuWait => (
                "waiting for a CPU",
                "More threads want to run than there are CPUs. Stop what else runs on the machine \
                 or, if they are this program's, use fewer threads.",
            ),
            Kind::Quota => (
                "held back by its cgroup's CPU quota",
                "Raise the container's CPU limit, or use no more threads than the limit has CPUs.",
            ),
            Kind::Lock => (
                "blocked on a lock",
                "Hold the lock for less time, split it by data, or let each thread gather its \
                 results and take the lock once.",
            ),
            Kind::Io => (
                "blocked on a disk",
                "Sync less often, in batches or in another thread. For reads, read larger pieces, \
                 in order.",
            ),
            Kind::Pipe => (
                "blocked on a pipe",
                "The other end sets the pace. Measure that program, or do other work meanwhile.",
            ),
            Kind::Network => (
                "blocked on a socket",
                "Send requests in batches or several at a time, and keep connections open. Or \
                 measure the other end.",
            ),
            Kind::Events => (
                "waiting for input",
                "It waits in poll, select or epoll, or for a terminal. If it is a server, it is \
                 idle: measure it under load.",
            ),
            Kind::Child => (
                "waiting for a child",
                "Make the child faster, start fewer children, or run them side by side.",
            ),
            Kind::Thread => (
                "waiting for another thread",
                "It waits on a condition, a semaphore or a join while no thread works. Look for a \
                 timeout, or a wakeup that comes late.",
            ),
            Kind::Sleep => (
                "asleep",
                "Wait for the event itself, and not for a fixed time.",
            ),
            Kind::Blocked => (
                "blocked",
                "These waits were too short to be seen, or their system call does not tell the \
                 cause. As root, `pmuscope record --off-cpu` gives the kernel's stack of each \
                 wait.",
            ),
        }
    }

    /// Whether it is time on a CPU.
    pub(super) fn is_running(self) -> bool {
        self <= Kind::Kernel
    }
}
