//! The kernel's counters, behind traits so that tests can simulate a PMU that this machine lacks.

mod linux;

use std::io;
use std::ops::Range;
use std::os::fd::RawFd;

pub use linux::{Linux, page_size, raise_descriptor_limit};
use perf_event_open_sys::bindings::perf_event_attr;
use pmuscope_shared::counters::{Attr, Modifiers};

/// What an event is opened on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// One thread, where 0 is the caller, on one CPU or on any.
    Thread { tid: i32, cpu: Option<u32> },
    /// All that runs on a CPU.
    Cpu(u32),
    /// The tasks of the cgroup with this open directory, on a CPU.
    Cgroup { directory: RawFd, cpu: u32 },
}

impl Place {
    /// The calling thread, wherever it runs.
    pub const OWN_THREAD: Place = Place::Thread { tid: 0, cpu: None };

    pub fn cpu(self) -> Option<u32> {
        match self {
            Place::Thread { cpu, .. } => cpu,
            Place::Cpu(cpu) | Place::Cgroup { cpu, .. } => Some(cpu),
        }
    }
}

/// The kernel's `perf_event_open` interface.
pub trait Kernel: Send + Sync {
    /// Opens an event, alone or in the group of the descriptor `leader`.
    fn open(
        &self,
        attr: &perf_event_attr,
        place: Place,
        leader: Option<RawFd>,
    ) -> io::Result<Box<dyn Descriptor>>;
    /// Whether a filter such as seccomp stops the call before the kernel's own checks.
    fn is_filtered(&self) -> bool;
    /// Does `work` on a thread that is bound to `cpus`. Does nothing if this process may run on
    /// none of them.
    fn run_on(&self, cpus: &[u32], work: &mut (dyn FnMut() + Send));
}

/// An open event. Dropping it closes it.
pub trait Descriptor: Send {
    fn fd(&self) -> RawFd;
    fn set_enabled(&self, enabled: bool) -> io::Result<()>;
    /// Fills `words` in the event's `read_format`, and gives how many it filled. A pinned event
    /// that has lost its counter fills none, and a group that the kernel has taken apart fills
    /// fewer.
    fn read(&self, words: &mut [u64]) -> io::Result<usize>;
    /// The id that the event's records carry.
    fn id(&self) -> io::Result<u64>;
    /// Gives the event a ring buffer of `pages` pages, a power of two.
    fn map(&self, pages: usize) -> io::Result<Box<dyn Ring>>;
    /// Sends the event's records to the ring buffer of the descriptor `owner`.
    fn redirect(&self, owner: RawFd) -> io::Result<()>;
}

/// A ring buffer. A position counts all the bytes ever written, so a byte's offset in the buffer is
/// its position modulo the size.
pub trait Ring: Send {
    fn size(&self) -> usize;
    /// The position up to which the kernel has written whole records.
    fn head(&self) -> u64;
    /// The bytes at these offsets, which the kernel must have written and the caller must not have
    /// released.
    fn bytes(&self, places: Range<usize>) -> &[u8];
    /// Lets the kernel write over all that is before `tail`.
    fn release(&mut self, tail: u64);
}

/// Whether the kernel refused for lack of permission.
pub fn is_denied(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
}

/// The attribute that selects an event. How it is counted or sampled is for the caller to add.
pub fn attribute(event: &Attr, modifiers: Modifiers) -> perf_event_attr {
    let mut attr = perf_event_attr {
        type_: event.kind,
        size: size_of::<perf_event_attr>() as u32,
        ..Default::default()
    };
    [
        attr.config,
        attr.config1,
        attr.config2,
        attr.config3,
        attr.config4,
    ] = event.config;

    if modifiers.chooses_levels() {
        attr.set_exclude_user((!modifiers.user).into());
        attr.set_exclude_kernel((!modifiers.kernel).into());
        attr.set_exclude_hv((!modifiers.hypervisor).into());
    }

    attr.set_exclude_host((modifiers.guest && !modifiers.host).into());
    attr.set_exclude_guest((modifiers.host && !modifiers.guest).into());
    attr.set_exclude_idle(modifiers.non_idle.into());
    attr
}

/// Sets the modifiers that the kernel takes only from the leader of a group.
pub fn lead(attr: &mut perf_event_attr, modifiers: Modifiers) {
    attr.set_pinned(modifiers.pinned.into());
    attr.set_exclusive(modifiers.exclusive.into());
}

/// The attribute of the software event that counts nothing, which any user who may measure anything
/// may open.
pub fn dummy() -> perf_event_attr {
    use perf_event_open_sys::bindings::{PERF_COUNT_SW_DUMMY, PERF_TYPE_SOFTWARE};
    let event = Attr {
        kind: PERF_TYPE_SOFTWARE,
        config: [PERF_COUNT_SW_DUMMY.into(), 0, 0, 0, 0],
        ..Attr::default()
    };
    attribute(
        &event,
        Modifiers {
            user: true,
            ..Modifiers::default()
        },
    )
}

/// An attribute as a perf.data stores it. An older perf refuses flags that it does not know, so
/// this leaves out those that change nothing for a reader.
pub fn attribute_bytes(attr: &perf_event_attr) -> Vec<u8> {
    let mut attr = *attr;
    attr.set_build_id(0);
    attr.read_format &= !u64::from(perf_event_open_sys::bindings::PERF_FORMAT_LOST);
    // SAFETY: the struct is plain integers with no padding.
    let bytes =
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(&attr).cast(), size_of_val(&attr)) };
    bytes.to_vec()
}
