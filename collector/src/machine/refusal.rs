//! Turns the errno of `perf_event_open` into its cause and its cure.

use std::io;

use pmuscope_shared::counters::Class;

use super::Machine;
use crate::kernel::Place;

/// An attempt to open an event that failed.
pub struct Refusal<'a> {
    pub error: &'a io::Error,
    pub class: Class,
    pub place: Place,
    /// The event was to count in the kernel too.
    pub in_kernel: bool,
}

impl Refusal<'_> {
    /// Why it failed on `machine`, and what to do.
    pub fn explain(&self, machine: &Machine) -> String {
        let errno = self.error.raw_os_error().unwrap_or(0);
        match errno {
            libc::EACCES | libc::EPERM | libc::ENOSYS if machine.kernel.is_filtered() => filtered(machine, errno).into(),
            libc::EACCES | libc::EPERM => self.denied(machine),
            libc::ESRCH => "the process has ended".into(),
            libc::EMFILE => "each event takes a descriptor for each CPU or thread, and the hard limit on open files \
                             is reached: raise it with `ulimit -Hn` as root, or count less"
                .into(),
            libc::EBUSY => "another program has the PMU to itself: stop that profiler and try again".into(),
            libc::EBADF if matches!(self.place, Place::Cgroup { .. }) => {
                "that directory is not a cgroup of the hierarchy that has the perf_event controller".into()
            }
            libc::E2BIG => "the event uses a field that this kernel is too old to have".into(),
            _ if self.class == Class::Core && !machine.has_core_pmu() => machine.why_no_core_pmu().into(),
            libc::ENOENT | libc::ENODEV | libc::ENXIO | libc::EOPNOTSUPP => {
                "this machine does not have the event, or not in this mode: `pmuscope list` shows others".into()
            }
            libc::EINVAL if self.class == Class::Uncore => {
                "the PMU's driver rejects the event: check its terms, and leave out modifiers, which uncore events don't take"
                    .into()
            }
            libc::EINVAL | libc::ENOSPC => "the PMU's driver rejects the event: check its terms and modifiers".into(),
            _ => format!("perf_event_open failed: {}", self.error),
        }
    }

    fn denied(&self, machine: &Machine) -> String {
        let (what, needed) = match self.place {
            Place::Cpu(_) | Place::Cgroup { .. } => ("measuring whole CPUs", 0),
            Place::Thread { .. } if self.in_kernel => ("counting in the kernel", 1),
            Place::Thread { .. } => ("measuring your own programs", 2),
        };
        match (machine.paranoid(), self.place) {
            (Some(level), _) if level > needed && !machine.is_privileged() => format!(
                "perf_event_paranoid is {level}, and {what} needs {needed} or less: run as root, give pmuscope \
                 CAP_PERFMON, or run `sudo sysctl kernel.perf_event_paranoid={needed}`"
            ),
            (_, Place::Thread { tid: 1.., .. }) if !machine.is_privileged() => {
                "the process is another user's, or may not be traced: run as root or give pmuscope CAP_PERFMON".into()
            }
            _ => {
                "permission is denied, though not by perf_event_paranoid: run as root outside any user namespace, and \
                  check the policy of SELinux, AppArmor or kernel lockdown"
                    .into()
            }
        }
    }
}

fn filtered(machine: &Machine, errno: i32) -> &'static str {
    if errno == libc::ENOSYS && machine.own_status("Seccomp").as_deref() != Some("2") {
        return "this kernel has no perf_event_open: it needs CONFIG_PERF_EVENTS, which sandboxes such as gVisor lack";
    }
    "a seccomp filter blocks perf_event_open, as most containers' do: allow that call in the profile (Docker's \
     default one does with `--cap-add PERFMON`)"
}
