//! Made-up recordings, for tests and benchmarks.

#![allow(dead_code, reason = "each test program uses a part")]

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use pmuscope_shared::perfdata::layout::{branch, field};
use pmuscope_shared::perfdata::{
    Branch, Encoder, EventDescription, FileId, FileOffset, Info, Mmap, Origin, RuntimeAddress,
    Task, Writer,
};

/// Where each process has the first byte of its program.
pub const BASE: u64 = 0x5500_0000_0000;
pub const ENCODER: Encoder = Encoder {
    sample_type: field::IP | field::TID | field::TIME | field::PERIOD | field::BRANCH_STACK,
    id: 1,
};
const PERIOD: u64 = 100_003;
const SAMPLES_IN_A_ROUND: u64 = 512;

/// A perf.data that is being written, with a sample each millisecond.
pub struct Recording {
    encoder: Encoder,
    writer: Writer<BufWriter<File>>,
    samples: u64,
    build_ids: Vec<FileId>,
}

impl Recording {
    /// With branch stacks.
    pub fn create(path: &Path) -> Self {
        Recording::encoded_by(ENCODER, path)
    }

    pub fn with_call_chains(path: &Path) -> Self {
        let sample_type = ENCODER.sample_type & !field::BRANCH_STACK | field::CALLCHAIN;
        let encoder = Encoder {
            sample_type,
            ..ENCODER
        };
        Recording::encoded_by(encoder, path)
    }

    fn encoded_by(encoder: Encoder, path: &Path) -> Self {
        let event = EventDescription {
            name: "cycles:u".into(),
            attr: encoder.attr(0, PERIOD, branch::USER | branch::ANY),
            ids: vec![encoder.id],
        };
        let file = BufWriter::new(File::create(path).expect("the folder is writable"));
        Recording {
            encoder,
            writer: Writer::new(file, vec![event]).expect("the disk has room"),
            samples: 0,
            build_ids: Vec::new(),
        }
    }

    /// Starts a process that has `program` mapped at [`BASE`].
    pub fn run(&mut self, pid: u32, program: &str) {
        let name = program.rsplit('/').next().unwrap_or(program);
        self.write(pid, |encoder, out, origin| {
            encoder.comm(out, origin, name.as_bytes(), true)
        });
        self.map(Some(pid), BASE, 1 << 28, program);
    }

    /// Maps a file from its start into a process, or with no `pid` into the kernel.
    pub fn map(&mut self, pid: Option<u32>, start: u64, size: u64, path: &str) {
        let mmap = Mmap {
            pid,
            start: RuntimeAddress(start),
            size,
            path: path.as_bytes(),
            ..Mmap::default()
        };
        self.write(pid.unwrap_or(0), |encoder, out, origin| {
            encoder.mmap(out, origin, &mmap)
        });
    }

    /// Gives the file at `path` a build id, in hexadecimal.
    pub fn identify(&mut self, path: &str, id: &str) {
        self.build_ids.push(FileId {
            path: path.into(),
            build_id: id.parse().expect("it is a build id"),
            kernel: false,
        });
    }

    pub fn fork(&mut self, pid: u32, parent: u32) {
        let task = Task {
            pid,
            tid: pid,
            parent_pid: parent,
            parent_tid: parent,
        };
        self.write(pid, |encoder, out, origin| {
            encoder.fork(out, origin.time, task, true)
        });
    }

    /// Has the kernel's `_text` at `start`.
    pub fn boot(&mut self, start: u64) {
        let path = &b"[kernel.kallsyms]_text"[..];
        let offset = FileOffset(start);
        let start = RuntimeAddress(start);
        self.write(0, |encoder, out, origin| {
            encoder.mmap(
                out,
                origin,
                &Mmap {
                    start,
                    size: 1 << 24,
                    offset,
                    path,
                    ..Mmap::default()
                },
            )
        });
    }

    /// Adds a sample whose `stack` is newest first.
    pub fn sample(&mut self, pid: u32, stack: &[Branch]) {
        self.write_sample(pid, |encoder, out, origin| {
            encoder.sample(out, origin, stack[0].to, PERIOD, stack)
        });
    }

    /// Adds a sample of a thread, whose `chain` has offsets of the program and starts at the
    /// sampled one.
    pub fn call_chain(&mut self, pid: u32, tid: u32, chain: impl IntoIterator<Item = u64>) {
        let chain = Vec::from_iter(chain.into_iter().map(|offset| BASE + offset));
        self.write_sample(pid, |encoder, out, origin| {
            encoder.sample_with_call_chain(out, Origin { tid, ..origin }, &chain, PERIOD, &[])
        });
    }

    fn write_sample(&mut self, pid: u32, encode: impl FnOnce(Encoder, &mut Vec<u8>, Origin)) {
        self.samples += 1;
        self.write(pid, encode);
        if self.samples.is_multiple_of(SAMPLES_IN_A_ROUND) {
            self.writer.end_round().expect("the disk has room");
        }
    }

    pub fn finish(self) {
        let info = Info {
            arch: Some("x86_64".into()),
            host: Some("made-up".into()),
            cpus: Some(8),
            build_ids: self.build_ids,
            ..Info::default()
        };
        self.writer.finish(&info).expect("the disk has room");
    }

    fn write(&mut self, pid: u32, encode: impl FnOnce(Encoder, &mut Vec<u8>, Origin)) {
        let mut records = Vec::new();
        encode(
            self.encoder,
            &mut records,
            Origin {
                pid,
                tid: pid,
                time: 1 + self.samples * 1_000_000,
                cpu: 0,
            },
        );
        self.writer
            .write_records(&records)
            .expect("the disk has room");
    }
}

/// A branch between two offsets of a process's program.
pub fn jump(from: u64, to: u64) -> Branch {
    Branch::new(BASE + from, BASE + to)
}

/// Two processes. In `/opt/app`, the edge 0x1234 → 0x1200 is taken 3,000 times, a third of them
/// mispredicted, in 12 cycles each; 0x1180 → 0x1200 is taken 1,000 times. The other program has
/// markup for a name and one edge, taken 100 times, beside 100 empty entries.
pub fn two_programs(path: &Path) {
    let mut recording = Recording::create(path);
    recording.run(10, "/opt/app");
    recording.run(20, "/opt/=<b>\"tool\"");
    let back = |missed| jump(0x1234, 0x1200).with_prediction(missed).with_cycles(12);
    for _ in 0..1000 {
        recording.sample(
            10,
            &[
                back(true),
                back(false),
                back(false),
                jump(0x1180, 0x1200).with_prediction(false),
            ],
        );
    }
    for _ in 0..100 {
        recording.sample(20, &[jump(0x50, 0x40), Branch::new(0, 0)]);
    }
    recording.finish();
}

/// At least `size` bytes of stacks from random walks, in eight processes, over a program of
/// `blocks` blocks. As in real programs, a few blocks have most of the samples.
pub fn random_walks(path: &Path, blocks: u64, size: u64) {
    const DEPTH: usize = 32;
    const BLOCK_SIZE: u64 = 36;
    let mix = |n: u64| {
        (n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32 ^ n).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32
    };
    let mut draws = (blocks..).map(mix);
    let mut random = || draws.next().unwrap_or(0);
    let mut recording = Recording::create(path);
    for pid in 100..108 {
        recording.run(pid, "/opt/service");
    }
    while recording.writer.data_size() < size {
        let rank = (blocks as f64).powf(random() as f64 / f64::from(u32::MAX)) as u64;
        let mut block = mix(rank) % blocks;
        let mut stack = Vec::new();
        while stack.len() < DEPTH {
            if random() % 5 < 2 {
                block += 1;
                continue;
            }
            let target = (block + mix(block) % 25).saturating_sub(12).min(blocks - 1);
            let taken = jump((block + 1) * BLOCK_SIZE - 2, target * BLOCK_SIZE);
            stack.insert(
                0,
                taken
                    .with_prediction(random() % 33 == 0)
                    .with_cycles(1 + (random() % 39) as u16),
            );
            block = target;
        }
        recording.sample(100 + (random() % 8) as u32, &stack);
    }
    recording.finish();
}

/// Two seconds of `/opt/app`, with call chains. Thread 10 has the first 1,500 samples, and thread
/// 11 the last 500.
pub fn one_thread_after_another(path: &Path) {
    let mut recording = Recording::with_call_chains(path);
    recording.run(10, "/opt/app");
    for sample in 0..2000 {
        recording.call_chain(10, 10 + sample / 1500, [0x1200, 0x1100]);
    }
    recording.finish();
}
