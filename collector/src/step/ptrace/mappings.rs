//! Keeping the recording's idea of each process's mappings true. No kernel tells us of changes, so
//! /proc is read again whenever a stack may not fit what was last written.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use pmuscope_shared::perfdata::Encoder;
use pmuscope_shared::perfdata::layout::kind;

use crate::machine::Machine;
use crate::recorder::Describer;

/// The longest that a library which took another's place can go unseen.
const FRESH: Duration = Duration::from_millis(250);

struct Known {
    image: [u64; 3],
    read_at: Instant,
    code: Vec<Range<u64>>,
    /// As they came from /proc, without a time.
    records: Vec<u8>,
}

pub struct Mappings {
    describer: Describer,
    processes: HashMap<i32, Known>,
}

impl Mappings {
    /// `encoder`'s records must end with their time.
    pub fn new(encoder: Encoder) -> Self {
        Mappings {
            describer: Describer::new(encoder, false),
            processes: HashMap::new(),
        }
    }

    pub fn retain(&mut self, is_alive: impl Fn(i32) -> bool) {
        self.processes.retain(|&pid, _| is_alive(pid));
    }

    /// The records that must come before a sample of `addresses` at `time`. The thread must still
    /// be stopped.
    pub fn update(
        &mut self,
        machine: &Machine,
        (pid, image): (i32, [u64; 3]),
        mut addresses: impl Iterator<Item = u64>,
        time: u64,
    ) -> Vec<u8> {
        let known = self
            .processes
            .get(&pid)
            .filter(|known| known.image == image);
        if known.is_some_and(|known| {
            known.read_at.elapsed() < FRESH
                && addresses.all(|at| known.code.iter().any(|range| range.contains(&at)))
        }) {
            return Vec::new();
        }

        let mut records = Vec::new();
        // Without its mappings a sample still counts, and shows as unmapped.
        let _ = self.describer.process(machine, pid, &mut records);
        let is_news = known.is_none_or(|known| known.records != records);

        // The records get the sample's time, which is their last word. A record's size is in its
        // bytes 6 and 7.
        let mut timed = records.clone();
        let mut code = Vec::new();
        let mut rest = &mut timed[..];
        while let [_, _, _, _, _, _, low, high, ..] = *rest {
            let record;
            (record, rest) = rest.split_at_mut(u16::from_le_bytes([low, high]).into());
            let words = record.as_chunks_mut().0;
            if u64::from_le_bytes(words[0]) as u32 == kind::MMAP2 {
                let [start, size] = [words[2], words[3]].map(u64::from_le_bytes);
                code.push(start..start.saturating_add(size));
            }
            words[words.len() - 1] = time.to_le_bytes();
        }

        self.processes.insert(
            pid,
            Known {
                image,
                read_at: Instant::now(),
                code,
                records,
            },
        );
        if is_news { timed } else { Vec::new() }
    }
}
