//! Turns paths into the recording's samples.

use pmuscope_shared::perfdata::{Encoder, Origin};

use super::Job;
use super::interpreter::PredictedPath;
use super::process::Thread;
use super::tally::{Miss, Tally};

/// As many as the encoder puts in one sample, whose size has 16 bits.
const MAX_BRANCHES: usize = 2048;

pub struct Samples {
    pub encoder: Encoder,
    period: u64,
    /// Records that wait to be written.
    pub records: Vec<u8>,
    pub tally: Tally,
}

impl Samples {
    pub fn new(job: &Job) -> Self {
        Samples {
            encoder: job.encoder(),
            period: job.period(),
            records: Vec::new(),
            tally: Tally::default(),
        }
    }

    /// A sample without a path still tells where the time went. A path that is too long for one
    /// sample makes several, which share its period.
    pub fn add(
        &mut self,
        thread: Thread,
        time: u64,
        chain: &[u64],
        mut path: Result<PredictedPath, Miss>,
    ) {
        let origin = Origin {
            pid: thread.pid as u32,
            tid: thread.tid as u32,
            time,
            cpu: 0,
        };
        let branches = path.as_mut().map_or(&mut [][..], |path| &mut path.branches);
        // A branch stack has its newest entry first.
        branches.reverse();

        let mut stacks: Vec<&[_]> = branches.rchunks(MAX_BRANCHES).collect();
        if stacks.is_empty() {
            stacks.push(&[]);
        }
        let period = self.period / stacks.len() as u64;
        for stack in stacks {
            self.encoder
                .sample_with_call_chain(&mut self.records, origin, chain, period, stack);
        }
        self.tally.count(path);
    }
}
