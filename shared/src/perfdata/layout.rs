//! The numbers of the format, from the kernel's `perf_event.h` and perf's description of its file.

/// The first eight bytes of a recording, as a number in the recording's byte order.
pub const MAGIC: u64 = u64::from_le_bytes(*b"PERFILE2");
/// The size of the header of a seekable file.
pub const FILE_HEADER_SIZE: u64 = 104;
/// The size of the header of a pipe.
pub const PIPE_HEADER_SIZE: u64 = 16;
/// The type, `misc` and size that start each record.
pub const RECORD_HEADER_SIZE: usize = 8;

/// Types of record. The kernel writes those below 64, and perf the others.
pub mod kind {
    pub const MMAP: u32 = 1;
    pub const LOST: u32 = 2;
    pub const COMM: u32 = 3;
    pub const EXIT: u32 = 4;
    pub const THROTTLE: u32 = 5;
    pub const FORK: u32 = 7;
    pub const SAMPLE: u32 = 9;
    pub const MMAP2: u32 = 10;
    pub const LOST_SAMPLES: u32 = 13;
    pub const SWITCH: u32 = 14;
    pub const SWITCH_CPU_WIDE: u32 = 15;
    pub const ATTR: u32 = 64;
    pub const TRACING_DATA: u32 = 66;
    pub const BUILD_ID: u32 = 67;
    pub const FINISHED_ROUND: u32 = 68;
    pub const AUXTRACE: u32 = 71;
    pub const EVENT_UPDATE: u32 = 78;
    pub const FEATURE: u32 = 80;
    pub const COMPRESSED: u32 = 81;
    pub const COMPRESSED2: u32 = 83;

    /// Whether the type is one that the kernel or perf defines, be it of use to us or not.
    pub fn is_known(kind: u32) -> bool {
        matches!(kind, 1..=22 | 64..=84)
    }
}

/// Bits of a record's `misc`.
pub mod misc {
    pub const MODE: u16 = 7;
    pub const KERNEL: u16 = 1;
    pub const USER: u16 = 2;
    pub const GUEST_KERNEL: u16 = 4;
    pub const GUEST_USER: u16 = 5;
    /// On a COMM record, this means that the name comes from an exec. On a FORK record, it means
    /// that the child's mappings follow and must not be copied from the parent.
    pub const EXEC: u16 = 1 << 13;
    /// On an MMAP or MMAP2 record, this means that the mapping is not executable.
    pub const MMAP_DATA: u16 = 1 << 13;
    /// On an MMAP2 record, this means that a build id replaces the inode.
    pub const MMAP_BUILD_ID: u16 = 1 << 14;
    /// On a SWITCH record, the first of these bits means that the thread leaves its CPU, and the
    /// second that it was preempted.
    pub const SWITCH_OUT: u16 = 1 << 13;
    pub const SWITCH_OUT_PREEMPT: u16 = 1 << 14;
    /// On a LOST_SAMPLES record, this means that a BPF filter dropped the samples on purpose.
    pub const LOST_BY_FILTER: u16 = 1 << 15;
    /// On a BUILD_ID record, this means that the record gives the id's length.
    pub const BUILD_ID_SIZE: u16 = 1 << 15;
}

/// Bits of an event's `sample_type`, up to the user stack. The fields that follow it are not read.
pub mod field {
    pub const IP: u64 = 1;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const ADDR: u64 = 1 << 3;
    pub const READ: u64 = 1 << 4;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const ID: u64 = 1 << 6;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const STREAM_ID: u64 = 1 << 9;
    pub const RAW: u64 = 1 << 10;
    pub const BRANCH_STACK: u64 = 1 << 11;
    pub const REGS_USER: u64 = 1 << 12;
    pub const STACK_USER: u64 = 1 << 13;
    pub const DATA_SRC: u64 = 1 << 15;
    pub const IDENTIFIER: u64 = 1 << 16;
}

/// Bits of an event's `read_format`.
pub mod read {
    pub const TIME_ENABLED: u64 = 1;
    pub const TIME_RUNNING: u64 = 1 << 1;
    pub const ID: u64 = 1 << 2;
    pub const GROUP: u64 = 1 << 3;
    pub const LOST: u64 = 1 << 4;
}

/// Bits of an event's `branch_sample_type`.
pub mod branch {
    pub const USER: u64 = 1;
    pub const ANY: u64 = 1 << 3;
    pub const ANY_CALL: u64 = 1 << 4;
    pub const ANY_RETURN: u64 = 1 << 5;
    pub const IND_CALL: u64 = 1 << 6;
    pub const ABORT_TX: u64 = 1 << 7;
    pub const COND: u64 = 1 << 10;
    pub const CALL_STACK: u64 = 1 << 11;
    pub const IND_JUMP: u64 = 1 << 12;
    pub const CALL: u64 = 1 << 13;
    pub const NO_FLAGS: u64 = 1 << 14;
    pub const NO_CYCLES: u64 = 1 << 15;
    pub const TYPE_SAVE: u64 = 1 << 16;
    pub const HW_INDEX: u64 = 1 << 17;
    pub const COUNTERS: u64 = 1 << 19;
}

/// The context markers of a call chain. They are not addresses, but say whose addresses follow.
pub mod context {
    pub const KERNEL: u64 = -128_i64 as u64;
    pub const USER: u64 = -512_i64 as u64;
    /// The user-mode entries come later, in a record of their own.
    pub const USER_DEFERRED: u64 = -640_i64 as u64;
    /// No marker is lower than this.
    pub const FIRST: u64 = -4095_i64 as u64;
}

/// The optional sections that describe a recording, by their bit in the header.
pub mod feature {
    pub const TRACING_DATA: u32 = 1;
    pub const BUILD_ID: u32 = 2;
    pub const HOSTNAME: u32 = 3;
    pub const OS_RELEASE: u32 = 4;
    pub const VERSION: u32 = 5;
    pub const ARCH: u32 = 6;
    pub const CPU_COUNT: u32 = 7;
    pub const CPU_NAME: u32 = 8;
    pub const CPU_ID: u32 = 9;
    pub const COMMAND: u32 = 11;
    pub const EVENT_NAMES: u32 = 12;
    pub const BRANCH_STACK: u32 = 15;
    pub const DIRECTORY: u32 = 24;
    pub(crate) const SIMPLEPERF_META_INFO: u32 = 129;
}
