//! The implementation of the kernel's traits by real system calls.

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicU64, Ordering};

use perf_event_open_sys::bindings::{
    PERF_FLAG_FD_CLOEXEC, PERF_FLAG_PID_CGROUP, perf_event_attr, perf_event_mmap_page,
};
use perf_event_open_sys::{ioctls, perf_event_open};

use super::{Descriptor, Kernel, Place, Ring};

/// The kernel that this process runs on.
pub struct Linux;

fn check(result: i32) -> io::Result<i32> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

impl Kernel for Linux {
    fn open(
        &self,
        attr: &perf_event_attr,
        place: Place,
        leader: Option<RawFd>,
    ) -> io::Result<Box<dyn Descriptor>> {
        let (pid, flags) = match place {
            Place::Thread { tid, .. } => (tid, PERF_FLAG_FD_CLOEXEC),
            Place::Cpu(_) => (-1, PERF_FLAG_FD_CLOEXEC),
            Place::Cgroup { directory, .. } => {
                (directory, PERF_FLAG_FD_CLOEXEC | PERF_FLAG_PID_CGROUP)
            }
        };
        let cpu = place.cpu().map_or(-1, |cpu| cpu as i32);

        let open = || {
            // SAFETY: the kernel gets a copy of the attribute that is as large as it says.
            check(unsafe {
                perf_event_open(&mut { *attr }, pid, cpu, leader.unwrap_or(-1), flags.into())
            })
        };
        // The limit is raised only when it is met, since the measured command inherits it.
        let fd = match open() {
            Err(error) if error.raw_os_error() == Some(libc::EMFILE) => {
                raise_descriptor_limit().and_then(|()| open())?
            }
            opened => opened?,
        };

        // SAFETY: the descriptor is new, so nothing else owns it.
        let opened = Open(unsafe { OwnedFd::from_raw_fd(fd) });
        // Leave room for the files that are read and written while counting.
        if fd > 900 {
            raise_descriptor_limit()?;
        }
        Ok(Box::new(opened))
    }

    fn is_filtered(&self) -> bool {
        // SAFETY: the attribute is valid. The kernel refuses unknown flags with EINVAL before any
        // check of permission.
        let opened = check(unsafe { perf_event_open(&mut super::dummy(), 0, -1, -1, 1 << 30) });
        opened.is_err_and(|error| error.raw_os_error() != Some(libc::EINVAL))
    }

    fn run_on(&self, cpus: &[u32], work: &mut (dyn FnMut() + Send)) {
        const BITS: u32 = libc::c_ulong::BITS;
        let mut mask =
            vec![0 as libc::c_ulong; cpus.iter().max().map_or(0, |last| last / BITS) as usize + 1];
        for cpu in cpus.iter() {
            mask[(cpu / BITS) as usize] |= 1 << (cpu % BITS);
        }

        std::thread::scope(|scope| {
            scope.spawn(|| {
                // SAFETY: the kernel reads no more of the mask than its size.
                if unsafe {
                    libc::sched_setaffinity(0, size_of_val(&mask[..]), mask.as_ptr().cast())
                } == 0
                {
                    work();
                }
            });
        });
    }
}

pub fn page_size() -> usize {
    // SAFETY: `sysconf` takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Raises the limit on open files as far as this user may.
pub fn raise_descriptor_limit() -> io::Result<()> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both calls get a pointer to a whole `rlimit`.
    unsafe {
        check(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit))?;
        if limit.rlim_cur < limit.rlim_max {
            check(libc::setrlimit(
                libc::RLIMIT_NOFILE,
                &libc::rlimit {
                    rlim_cur: limit.rlim_max,
                    ..limit
                },
            ))?;
        }
    }
    Ok(())
}

struct Open(OwnedFd);

impl Descriptor for Open {
    fn fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    fn set_enabled(&self, enabled: bool) -> io::Result<()> {
        let request = if enabled {
            ioctls::ENABLE
        } else {
            ioctls::DISABLE
        };
        // SAFETY: these requests take no pointer.
        check(unsafe { request(self.fd(), 0) }).map(drop)
    }

    fn read(&self, words: &mut [u64]) -> io::Result<usize> {
        // SAFETY: the kernel writes at most the size of `words`.
        match unsafe { libc::read(self.fd(), words.as_mut_ptr().cast(), size_of_val(words)) } {
            ..0 => Err(io::Error::last_os_error()),
            size => Ok(size as usize / size_of::<u64>()),
        }
    }

    fn id(&self) -> io::Result<u64> {
        let mut id = 0;
        // SAFETY: the request writes one `u64`.
        check(unsafe { ioctls::ID(self.fd(), &mut id) })?;
        Ok(id)
    }

    fn map(&self, pages: usize) -> io::Result<Box<dyn Ring>> {
        let page = page_size();
        let length = (pages + 1) * page;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel chooses an address that is not in use.
        match unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                length,
                access,
                libc::MAP_SHARED,
                self.fd(),
                0,
            )
        } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            base => Ok(Box::new(Mapped {
                control: base.cast(),
                page,
                size: pages * page,
            })),
        }
    }

    fn redirect(&self, owner: RawFd) -> io::Result<()> {
        // SAFETY: the request takes no pointer.
        check(unsafe { ioctls::SET_OUTPUT(self.fd(), owner) }).map(drop)
    }
}

/// A control page, and then `size` bytes of records.
struct Mapped {
    control: *mut perf_event_mmap_page,
    page: usize,
    size: usize,
}

// SAFETY: the mapping belongs to the process, and only its one owner uses it.
unsafe impl Send for Mapped {}

impl Ring for Mapped {
    fn size(&self) -> usize {
        self.size
    }

    fn head(&self) -> u64 {
        // SAFETY: the field is aligned and mapped. The kernel's store to it releases the records
        // before it.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.control).data_head) }.load(Ordering::Acquire)
    }

    fn bytes(&self, places: Range<usize>) -> &[u8] {
        assert!(places.start <= places.end && places.end <= self.size);
        // SAFETY: the range is inside the mapping, and the kernel does not write to bytes that are
        // not released.
        unsafe {
            std::slice::from_raw_parts(
                self.control.cast::<u8>().add(self.page + places.start),
                places.len(),
            )
        }
    }

    fn release(&mut self, tail: u64) {
        // SAFETY: the field is aligned and mapped, and `&mut self` shows that no slice of the
        // records is alive.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.control).data_tail) }
            .store(tail, Ordering::Release);
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and nothing borrows from it any more.
        unsafe { libc::munmap(self.control.cast(), self.page + self.size) };
    }
}
