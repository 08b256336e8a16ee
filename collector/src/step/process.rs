//! Reads another process's memory without changing anything that it could notice.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::interpreter::{Copies, Memory, Pages, Permissions};
use super::permissions::{Listings, Mappings};
use super::tally::Miss;
use crate::kernel::{is_denied, page_size};

/// In an entry of `/proc/PID/pagemap`: the page is in memory.
const PRESENT: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub pid: i32,
    pub tid: i32,
}

impl Thread {
    /// Opens one of the thread's files below `proc`.
    pub fn open(self, proc: &Path, name: &str) -> io::Result<File> {
        File::open(proc.join(format!("{}/task/{}/{name}", self.pid, self.tid)))
    }
}

/// The buffers for reading processes, which are kept from one path to the next.
pub struct Reader {
    proc: PathBuf,
    copies: Copies,
    listings: Listings,
}

impl Reader {
    pub fn new(proc: &Path) -> Self {
        Reader {
            proc: proc.into(),
            copies: Copies::default(),
            listings: Listings::default(),
        }
    }

    /// Does `work` on a new copy of a thread's memory.
    pub fn with_memory<T>(
        &mut self,
        thread: Thread,
        work: impl FnOnce(&mut Memory) -> T,
    ) -> Result<T, Miss> {
        // An open file would go on showing the old memory after an exec, so none is kept.
        let open = |name| {
            let opened = thread.open(&self.proc, name);
            opened.map_err(|error| {
                if is_denied(&error) {
                    Miss::Denied
                } else {
                    Miss::RanOn
                }
            })
        };
        let mut process = Process {
            tid: thread.tid,
            mappings: Mappings::new(thread.pid, open("maps")?, &mut self.listings),
            pagemap: open("pagemap")?,
            was_denied: false,
        };

        let result = work(&mut Memory::new(&mut process, &mut self.copies));
        if process.was_denied {
            Err(Miss::Denied)
        } else {
            Ok(result)
        }
    }
}

struct Process<'a> {
    tid: i32,
    mappings: Mappings<'a>,
    pagemap: File,
    was_denied: bool,
}

impl Process<'_> {
    fn is_present(&self, address: u64) -> bool {
        let mut entry = [0; 8];
        let place = address / page_size() as u64 * 8;
        self.pagemap.read_exact_at(&mut entry, place).is_ok()
            && u64::from_ne_bytes(entry) & PRESENT != 0
    }
}

impl Pages for Process<'_> {
    fn permissions(&mut self, address: u64) -> Permissions {
        self.mappings.permissions(address)
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        // Reading an absent page would fault it in. That could wait for a disk, or call the
        // program's own userfaultfd handler.
        if !self.is_present(address) {
            return false;
        }

        let ours = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            iov_len: bytes.len(),
        };
        let theirs = libc::iovec {
            iov_base: address as *mut libc::c_void,
            iov_len: bytes.len(),
        };
        // SAFETY: the only memory of ours that is written is `bytes`.
        let copied = unsafe { libc::process_vm_readv(self.tid, &ours, 1, &theirs, 1, 0) };
        self.was_denied |= copied < 0 && is_denied(&io::Error::last_os_error());
        copied == bytes.len() as isize
    }
}
