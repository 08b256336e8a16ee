//! Making the records that the kernel would have written, in little-endian order.

use super::layout::{branch, context, field, kind, misc};
use super::{Branch, BuildId, Direction, Mmap, RuntimeAddress, Task, WaitCause};

/// The kernel's limit on a path, which also keeps a record within its 16-bit size.
const MAX_PATH: usize = 4096;
const MAX_BRANCHES: usize = 2048;
const MAX_CALL_CHAIN: usize = 1024;
const MAX_STACK_COPY: usize = 65_000;

/// The thread and the moment that a record describes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub pid: u32,
    pub tid: u32,
    /// The time in nanoseconds. A time of 0 puts the record before all others.
    pub time: u64,
    pub cpu: u32,
}

/// Appends records to a buffer, for an event that has `sample_id_all`. It allocates nothing of its
/// own.
#[derive(Clone, Copy, Debug)]
pub struct Encoder {
    /// The event's `sample_type`.
    pub sample_type: u64,
    /// One of the event's ids.
    pub id: u64,
}

impl Encoder {
    /// A `perf_event_attr` for a software clock with stepped branch stacks, which fits this
    /// encoder's records.
    pub fn stepped_attr(&self, period: u64) -> Vec<u8> {
        let unknowns = branch::NO_FLAGS | branch::NO_CYCLES;
        self.attr(
            1,
            period,
            branch::USER | branch::ANY | branch::TYPE_SAVE | unknowns,
        )
    }

    /// A `perf_event_attr` for the first event of `pmu_type` (cycles, cpu-clock), which fits this
    /// encoder's records.
    pub fn attr(&self, pmu_type: u32, period: u64, branch_sample_type: u64) -> Vec<u8> {
        const SIZE: u64 = 128;
        // The bits are exclude_kernel, mmap, comm, task, sample_id_all and mmap2.
        let flags = [5, 8, 9, 13, 18, 23].iter().map(|bit| 1 << bit).sum();
        let start = u64::from(pmu_type) | SIZE << 32;
        let mut attr = Vec::new();
        put(
            &mut attr,
            &[
                start,
                0,
                period,
                self.sample_type,
                0,
                flags,
                0,
                0,
                0,
                branch_sample_type,
            ],
        );
        attr.resize(SIZE as usize, 0);
        attr
    }

    /// An executable mapping of a process, or with no `pid` of the kernel.
    pub fn mmap(&self, out: &mut Vec<u8>, origin: Origin, mmap: &Mmap) {
        const READ_AND_EXECUTE: u32 = 5;
        const PRIVATE: u32 = 2;
        let mode = if mmap.pid.is_some() {
            misc::USER
        } else {
            misc::KERNEL
        };
        let flags = mode
            | if mmap.build_id.is_some() {
                misc::MMAP_BUILD_ID
            } else {
                0
            };
        self.side_band(out, kind::MMAP2, flags, origin, |out| {
            put(
                out,
                &[
                    pair(mmap.pid.unwrap_or(u32::MAX), origin.tid),
                    mmap.start.0,
                    mmap.size,
                    mmap.offset.0,
                ],
            );
            let (id, size) = padded(mmap.build_id.as_ref());
            out.extend([size, 0, 0, 0]);
            out.extend(id);
            put(out, &[pair(READ_AND_EXECUTE, PRIVATE)]);
            put_text(out, mmap.path);
        });
    }

    /// A thread's name, which it got by `exec` or otherwise.
    pub fn comm(&self, out: &mut Vec<u8>, origin: Origin, name: &[u8], exec: bool) {
        self.side_band(
            out,
            kind::COMM,
            if exec { misc::EXEC } else { 0 },
            origin,
            |out| {
                put(out, &[pair(origin.pid, origin.tid)]);
                put_text(out, name);
            },
        );
    }

    /// A new thread or process. One that ran before the recording began does not `inherit`
    /// mappings.
    pub fn fork(&self, out: &mut Vec<u8>, time: u64, task: Task, inherits: bool) {
        self.task(
            out,
            kind::FORK,
            if inherits { 0 } else { misc::EXEC },
            time,
            task,
        );
    }

    /// The end of a thread.
    pub fn exit(&self, out: &mut Vec<u8>, time: u64, task: Task) {
        self.task(out, kind::EXIT, 0, time, task);
    }

    /// A thread gets a CPU, or leaves one.
    pub fn switch(&self, out: &mut Vec<u8>, origin: Origin, direction: Direction) {
        let flags = match direction {
            Direction::In => 0,
            Direction::Preempted => misc::SWITCH_OUT | misc::SWITCH_OUT_PREEMPT,
            Direction::Blocked => misc::SWITCH_OUT,
        };
        self.side_band(out, kind::SWITCH, flags, origin, |_| {});
    }

    /// The fields of a "look", which is a sample of a blocked thread that the recorder takes
    /// itself.
    pub const LOOK_FIELDS: u64 = field::IDENTIFIER
        | field::IP
        | field::TID
        | field::TIME
        | field::ADDR
        | field::CPU
        | field::REGS_USER
        | field::STACK_USER;

    /// A `perf_event_attr` for looks that come every `period` nanoseconds. `registers` has a bit
    /// for the stack pointer and one for the instruction pointer, which is the higher.
    pub fn look_attr(period: u64, registers: u64, stack_bytes: u32) -> Vec<u8> {
        const SOFTWARE: u32 = 1;
        const DUMMY: u64 = 9;
        // The bits are exclude_kernel and sample_id_all.
        let flags = 1 << 5 | 1 << 18;
        let mut attr = Vec::new();
        put(
            &mut attr,
            &[
                pair(SOFTWARE, 128),
                DUMMY,
                period,
                Encoder::LOOK_FIELDS,
                0,
                flags,
            ],
        );
        put(&mut attr, &[0, 0, 0, 0, registers, stack_bytes.into()]);
        attr.resize(128, 0);
        attr
    }

    /// A look at a thread that is blocked at `ip`, with the bytes of its `stack` from `sp` up.
    pub fn look(
        &self,
        out: &mut Vec<u8>,
        origin: Origin,
        cause: WaitCause,
        [sp, ip]: [u64; 2],
        stack: &[u8],
    ) {
        const ABI_64: u64 = 2;
        let stack = &stack[..stack.len().min(MAX_STACK_COPY) / 8 * 8];
        record(out, kind::SAMPLE, misc::USER, |out| {
            put(
                out,
                &[
                    self.id,
                    ip,
                    pair(origin.pid, origin.tid),
                    origin.time,
                    cause as u64,
                    origin.cpu.into(),
                ],
            );
            put(out, &[ABI_64, sp, ip, stack.len() as u64]);
            if !stack.is_empty() {
                out.extend(stack);
                put(out, &[stack.len() as u64]);
            }
        });
    }

    /// The number of samples that the event lost in all.
    pub fn lost_samples(&self, out: &mut Vec<u8>, count: u64) {
        self.side_band(out, kind::LOST_SAMPLES, 0, Origin::default(), |out| {
            put(out, &[count])
        });
    }

    /// A user-mode sample, with `branches` newest first. The event must have no fields but these
    /// and the ids.
    pub fn sample(
        &self,
        out: &mut Vec<u8>,
        origin: Origin,
        ip: RuntimeAddress,
        period: u64,
        branches: &[Branch],
    ) {
        self.sample_with_call_chain(out, origin, &[ip.0], period, branches);
    }

    /// As [`sample`](Self::sample), for an event that may have call chains too. `chain` has the
    /// sampled address and then the return addresses.
    pub fn sample_with_call_chain(
        &self,
        out: &mut Vec<u8>,
        origin: Origin,
        chain: &[u64],
        period: u64,
        branches: &[Branch],
    ) {
        let chain = &chain[..chain.len().min(MAX_CALL_CHAIN)];
        let ip = chain.first().copied().unwrap_or(0);
        let branches = &branches[..branches.len().min(MAX_BRANCHES)];
        record(out, kind::SAMPLE, misc::USER, |out| {
            self.put_fields(out, &[(field::IDENTIFIER, self.id), (field::IP, ip)]);
            self.put_origin(out, origin);
            self.put_fields(out, &[(field::PERIOD, period)]);
            if self.sample_type & field::CALLCHAIN != 0 {
                put(out, &[chain.len() as u64 + 1, context::USER]);
                put(out, chain);
            }
            self.put_fields(out, &[(field::BRANCH_STACK, branches.len() as u64)]);
            if self.sample_type & field::BRANCH_STACK != 0 {
                for branch in branches.iter() {
                    out.extend(branch.to_bytes());
                }
            }
        });
    }

    fn task(&self, out: &mut Vec<u8>, kind: u32, flags: u16, time: u64, task: Task) {
        let origin = Origin {
            pid: task.pid,
            tid: task.tid,
            time,
            cpu: 0,
        };
        self.side_band(out, kind, flags, origin, |out| {
            put(
                out,
                &[
                    pair(task.pid, task.parent_pid),
                    pair(task.tid, task.parent_tid),
                    time,
                ],
            );
        });
    }

    /// Any record but a sample: what `body` appends, which must be a multiple of 8 bytes, and then
    /// the origin.
    pub fn side_band(
        &self,
        out: &mut Vec<u8>,
        kind: u32,
        misc: u16,
        origin: Origin,
        body: impl FnOnce(&mut Vec<u8>),
    ) {
        record(out, kind, misc, |out| {
            body(out);
            self.put_origin(out, origin);
            self.put_fields(out, &[(field::IDENTIFIER, self.id)]);
        });
    }

    fn put_origin(
        &self,
        out: &mut Vec<u8>,
        Origin {
            pid,
            tid,
            time,
            cpu,
        }: Origin,
    ) {
        self.put_fields(out, &[(field::TID, pair(pid, tid)), (field::TIME, time)]);
        self.put_fields(
            out,
            &[
                (field::ID, self.id),
                (field::STREAM_ID, self.id),
                (field::CPU, cpu.into()),
            ],
        );
    }

    fn put_fields(&self, out: &mut Vec<u8>, fields: &[(u64, u64)]) {
        for &(_, value) in fields.iter().filter(|(bit, _)| self.sample_type & bit != 0) {
            put(out, &[value]);
        }
    }
}

/// Appends a record's header, and then what `body` appends.
pub(super) fn record(out: &mut Vec<u8>, kind: u32, misc: u16, body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    put(out, &[pair(kind, misc.into())]);
    body(out);
    let size = (out.len() - start) as u16;
    out[start + 6..start + 8].copy_from_slice(&size.to_le_bytes());
}

pub(super) fn put(out: &mut Vec<u8>, words: &[u64]) {
    for word in words.iter() {
        out.extend(word.to_le_bytes());
    }
}

/// Appends `text`, ended by a NUL and padded to a multiple of 8 bytes.
pub(super) fn put_text(out: &mut Vec<u8>, text: &[u8]) {
    let text = &text[..text.len().min(MAX_PATH)];
    out.extend_from_slice(text);
    out.resize(out.len() + 8 - text.len() % 8, 0);
}

/// Two 32-bit fields as the word that they fill.
pub(super) fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

/// As much of a build id as a record holds, and how much that is.
pub(super) fn padded(build_id: Option<&BuildId>) -> ([u8; BuildId::RECORDED_SIZE], u8) {
    let bytes = build_id.map_or(&[][..], BuildId::bytes);
    (
        std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)),
        bytes.len().min(BuildId::RECORDED_SIZE) as u8,
    )
}
