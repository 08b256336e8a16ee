//! Turns the errno of `perf_event_open` into its cause and its cure.

use std::io;

use perf_event_open_sys::bindings::{PERF_TYPE_RAW, perf_event_attr};
use pmuscope_shared::counters::{Class, Sysfs};

use super::Machine;
use crate::kernel::Place;

/// An attempt to open an event that failed.
pub struct Refusal<'a> {
    pub error: &'a io::Error,
    pub class: Class,
    pub place: Place,
    pub attr: &'a perf_event_attr,
}

impl Refusal<'_> {
    /// Explains why the attempt failed on `machine`, and what the user can do about it.
    pub fn explain(&self, machine: &Machine) -> String {
        let errno = self.error.raw_os_error().unwrap_or(0);
        match errno {
            libc::EACCES | libc::EPERM | libc::ENOSYS if machine.kernel.is_filtered() => {
                filtered(machine, errno).into()
            }
            libc::EACCES | libc::EPERM => self.denied(machine),
            libc::ESRCH => "the process has ended".into(),
            libc::EMFILE => "each event takes a descriptor for each CPU or thread, and the hard \
                             limit on open files is reached: raise it with `ulimit -Hn` as root, \
                             or count less"
                .into(),
            libc::EBUSY => {
                "another program has the PMU to itself: stop that profiler and try again".into()
            }
            libc::EBADF if matches!(self.place, Place::Cgroup { .. }) => {
                "that directory is not a cgroup of the hierarchy that has the perf_event controller"
                    .into()
            }
            libc::E2BIG => "the event uses a field that this kernel is too old to have".into(),
            _ if self.class == Class::Core && !machine.has_core_pmu() => {
                machine.why_no_core_pmu().into()
            }
            libc::ENOENT | libc::ENODEV | libc::ENXIO | libc::EOPNOTSUPP => {
                "this machine does not have the event, or not in this mode: `pmuscope list` shows \
                 others"
                    .into()
            }
            libc::EINVAL if self.class == Class::Uncore => {
                "the PMU's driver rejects the event: check its terms, and leave out modifiers, \
                 which uncore events don't take"
                    .into()
            }
            libc::EINVAL | libc::ENOSPC => {
                "the PMU's driver rejects the event: check its terms and modifiers".into()
            }
            _ => format!("perf_event_open failed: {}", self.error),
        }
    }

    fn denied(&self, machine: &Machine) -> String {
        let (what, needed) = match self.place {
            Place::Cpu(_) | Place::Cgroup { .. } => ("measuring whole CPUs", 0),
            Place::Thread { .. } if self.counts_any_thread(machine) => {
                ("an event that counts both hardware threads of a core", 0)
            }
            Place::Thread { .. } if self.attr.exclude_kernel() == 0 => {
                ("counting in the kernel", 1)
            }
            Place::Thread { .. } => ("measuring your own programs", 2),
        };

        let capability = if machine.admits_only_administrators() {
            "CAP_SYS_ADMIN (CAP_PERFMON does not lift this level)"
        } else {
            "CAP_PERFMON"
        };
        match (machine.paranoid(), self.place) {
            (Some(level), _) if level > needed && !machine.is_privileged() => format!(
                "perf_event_paranoid is {level}, and {what} needs {needed} or less: run as root, \
                 give pmuscope {capability}, or run `sudo sysctl \
                 kernel.perf_event_paranoid={needed}`"
            ),
            (_, Place::Thread { tid: 1.., .. }) if !machine.is_privileged() => {
                "the process is another user's, or may not be traced: run as root or give pmuscope \
                 CAP_PERFMON"
                    .into()
            }
            _ => "permission is denied, though not by perf_event_paranoid: run as root outside \
                  any user namespace, and check the policy of SELinux, AppArmor or kernel lockdown"
                .into(),
        }
    }

    /// Whether Intel's AnyThread bit is set. Such an event also counts what other users run on the
    /// core, so the kernel treats it as a measurement of a whole CPU.
    fn counts_any_thread(&self, machine: &Machine) -> bool {
        const ANY_THREAD: u64 = 1 << 21;
        let has_bit = || {
            machine
                .sys
                .read("bus/event_source/devices/cpu/format/any")
                .is_some()
        };
        self.attr.type_ == PERF_TYPE_RAW && self.attr.config & ANY_THREAD != 0 && has_bit()
    }
}

fn filtered(machine: &Machine, errno: i32) -> &'static str {
    if errno == libc::ENOSYS && machine.own_status("Seccomp").as_deref() != Some("2") {
        return "this kernel has no perf_event_open: it needs CONFIG_PERF_EVENTS, which sandboxes \
                such as gVisor lack";
    }
    "a seccomp filter blocks perf_event_open, as most containers' do: allow that call in the \
     profile (Docker's default one does with `--cap-add PERFMON`)"
}
