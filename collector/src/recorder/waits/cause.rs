//! What a blocked thread waits for, by its system call.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use libc::*;
use pmuscope_shared::perfdata::WaitCause;

/// What glibc, musl and Rust store in a mutex that has waiters.
const CONTENDED: u64 = 2;

/// What /proc/PID/task/TID/syscall says of a blocked thread.
pub struct Call {
    /// `None` if it is in no system call.
    number: Option<c_long>,
    arguments: Vec<u64>,
    pub sp: u64,
    pub ip: u64,
}

impl Call {
    /// `None` for a thread that runs, and for one of the kernel.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let number: c_long = words.next()?.parse().ok()?;
        let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let mut arguments: Vec<u64> = words.map(hex).collect::<Option<_>>()?;
        let ip = arguments.pop().filter(|&ip| ip != 0)?;
        let sp = arguments.pop()?;
        arguments.resize(6, 0);
        Some(Call {
            number: (number >= 0).then_some(number),
            arguments,
            sp,
            ip,
        })
    }

    /// `task` is the thread's folder in /proc.
    #[allow(
        non_upper_case_globals,
        reason = "the names of system calls are libc's"
    )]
    pub fn cause(&self, task: &Path) -> WaitCause {
        let Some(number) = self.number else {
            return WaitCause::PageFault;
        };
        let [first, second, third] = [0, 1, 2].map(|at| self.arguments[at]);
        let unless_empty = |descriptors: u64| {
            if descriptors == 0 {
                WaitCause::Sleep
            } else {
                WaitCause::Poll
            }
        };
        match number {
            SYS_futex => match second as c_int & FUTEX_CMD_MASK {
                FUTEX_LOCK_PI => WaitCause::Lock,
                FUTEX_WAIT if third == CONTENDED => WaitCause::Lock,
                _ => WaitCause::Futex,
            },
            SYS_flock | SYS_fcntl | SYS_semop | SYS_semtimedop => WaitCause::Lock,
            SYS_nanosleep | SYS_clock_nanosleep => WaitCause::Sleep,
            SYS_wait4 | SYS_waitid | SYS_clone | SYS_clone3 => WaitCause::Child,
            SYS_rt_sigsuspend | SYS_rt_sigtimedwait => WaitCause::Signal,
            SYS_ppoll => unless_empty(second),
            SYS_pselect6 => unless_empty(first),
            SYS_epoll_pwait | SYS_epoll_pwait2 | SYS_io_uring_enter => WaitCause::Poll,
            SYS_connect | SYS_accept | SYS_accept4 | SYS_sendto | SYS_recvfrom | SYS_sendmsg
            | SYS_recvmsg | SYS_sendmmsg | SYS_recvmmsg => WaitCause::Socket,
            SYS_read | SYS_write | SYS_readv | SYS_writev | SYS_splice | SYS_ioctl => {
                by_file(task, first)
            }
            SYS_pread64 | SYS_pwrite64 | SYS_preadv | SYS_pwritev | SYS_fsync | SYS_fdatasync
            | SYS_sync | SYS_syncfs | SYS_msync | SYS_openat | SYS_close | SYS_getdents64
            | SYS_newfstatat | SYS_statx | SYS_unlinkat | SYS_renameat2 | SYS_mkdirat
            | SYS_ftruncate | SYS_fallocate | SYS_copy_file_range | SYS_io_getevents
            | SYS_execve => WaitCause::Disk,
            #[cfg(target_arch = "x86_64")]
            SYS_poll => unless_empty(second),
            #[cfg(target_arch = "x86_64")]
            SYS_select => unless_empty(first),
            #[cfg(target_arch = "x86_64")]
            SYS_epoll_wait => WaitCause::Poll,
            #[cfg(target_arch = "x86_64")]
            SYS_vfork => WaitCause::Child,
            #[cfg(target_arch = "x86_64")]
            SYS_pause => WaitCause::Signal,
            #[cfg(target_arch = "x86_64")]
            SYS_open | SYS_stat | SYS_unlink | SYS_rename | SYS_mkdir | SYS_sync_file_range => {
                WaitCause::Disk
            }
            _ => WaitCause::Unknown,
        }
    }
}

/// The link of a pipe or a socket names its kind. Only for a path is the file itself asked.
fn by_file(task: &Path, descriptor: u64) -> WaitCause {
    let link = task.join(format!("fd/{}", descriptor as c_int));
    let Ok(target) = fs::read_link(&link) else {
        return WaitCause::Unknown;
    };
    match target.to_string_lossy().split(':').next() {
        Some("pipe") => WaitCause::Pipe,
        Some("socket") => WaitCause::Socket,
        Some("anon_inode") => WaitCause::Poll,
        _ => match link.metadata().map(|file| file.file_type()) {
            Ok(kind) if kind.is_fifo() => WaitCause::Pipe,
            Ok(kind) if kind.is_char_device() => WaitCause::Device,
            _ => WaitCause::Disk,
        },
    }
}
