//! The records that describe processes, threads and their mappings.

use super::bytes::{ByteCursor, until_nul};
use super::layout::{kind, misc};
use super::{BuildId, FileOffset, RuntimeAddress, Sample};

/// A record as the reader hands it on, in order of time.
#[derive(Clone, Debug, PartialEq)]
pub enum Record<'a> {
    Sample(Sample<'a>),
    Mmap(Mmap<'a>),
    /// A thread took a name.
    Comm {
        pid: u32,
        tid: u32,
        name: &'a [u8],
    },
    /// A thread or process began. One that was running before the recording does not inherit: its
    /// mappings follow.
    Fork {
        task: Task,
        inherits: bool,
    },
    Exit(Task),
}

/// A file, or anonymous memory, that was mapped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mmap<'a> {
    /// The process, which is `None` for the kernel and its modules.
    pub pid: Option<u32>,
    pub start: RuntimeAddress,
    pub size: u64,
    /// For `[kernel.kallsyms]_text`, the address of the symbol that ends the name.
    pub offset: FileOffset,
    pub path: &'a [u8],
    pub build_id: Option<BuildId>,
}

impl Mmap<'_> {
    /// The inode that an MMAP2 record has in place of a build id.
    pub(super) fn inode(record_kind: u32, flags: u16, body: ByteCursor) -> Option<u64> {
        let has_inode = record_kind == kind::MMAP2 && flags & misc::MMAP_BUILD_ID == 0;
        body.at(40).u64().filter(|&inode| has_inode && inode != 0)
    }
}

/// A thread and the thread that made it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Task {
    pub pid: u32,
    pub tid: u32,
    pub parent_pid: u32,
    pub parent_tid: u32,
}

impl<'a> Record<'a> {
    /// Reads an MMAP, MMAP2, COMM, FORK or EXIT. `None` if it is shorter than its fields.
    pub(super) fn parse(record_kind: u32, flags: u16, mut body: ByteCursor<'a>) -> Option<Self> {
        if let kind::FORK | kind::EXIT = record_kind {
            let pid = body.u32()?;
            let parent_pid = body.u32()?;
            let tid = body.u32()?;
            let parent_tid = body.u32()?;
            let task = Task {
                pid,
                tid,
                parent_pid,
                parent_tid,
            };
            let inherits = flags & misc::EXEC == 0;
            return Some(if record_kind == kind::FORK {
                Record::Fork { task, inherits }
            } else {
                Record::Exit(task)
            });
        }

        let pid = body.u32()?;
        let tid = body.u32()?;
        if record_kind == kind::COMM {
            return Some(Record::Comm {
                pid,
                tid,
                name: until_nul(body.rest),
            });
        }

        let start = RuntimeAddress(body.u64()?);
        let size = body.u64()?;
        let offset = FileOffset(body.u64()?);
        let mut build_id = None;
        if record_kind == kind::MMAP2 {
            let identity = body.take(24)?;
            let _protection_and_flags = body.u64()?;
            if flags & misc::MMAP_BUILD_ID != 0 {
                build_id = BuildId::new(identity[4..].get(..identity[0].into())?);
            }
        }

        let pid = (flags & misc::MODE != misc::KERNEL).then_some(pid);
        Some(Record::Mmap(Mmap {
            pid,
            start,
            size,
            offset,
            path: until_nul(body.rest),
            build_id,
        }))
    }
}
