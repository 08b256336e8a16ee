//! Maps each function of a jitdump at the moment when the JIT compiler made it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;

use super::stacks::StackUnwinder;
use crate::address::{FileOffset, ModuleId, RuntimeAddress};
use crate::perfdata::SampleRecord;
use crate::session::{Mapping, Session};
use crate::symbols::jitdump::CodeLoad;
use crate::text::printable;

/// A function that is not yet mapped. The earliest comes first, and of those the first in its dump.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pending {
    time: u64,
    number: usize,
    pid: u32,
    module: ModuleId,
    address: u64,
    size: u64,
    offset: u64,
}

#[derive(Default)]
pub(super) struct JitSchedule {
    pending: BinaryHeap<Reverse<Pending>>,
    /// The process and the module of each dump that has been read.
    read: HashSet<(u32, u32)>,
    pub warnings: Vec<String>,
}

impl JitSchedule {
    /// Whether [`Self::advance`] has anything to do before a sample at this time.
    #[inline(always)]
    pub fn is_due(&self, session: &Session, time: Option<u64>) -> bool {
        let is_next_due =
            |Reverse(next): &Reverse<Pending>| time.is_none_or(|now| next.time <= now);
        !session.jit_dumps.is_empty() || self.pending.peek().is_some_and(is_next_due)
    }

    pub fn held(&self) -> usize {
        self.pending.len() + self.read.len()
    }

    /// Reads the dumps that are new, and maps the functions that were made before `record`.
    #[inline(never)]
    pub fn advance(
        &mut self,
        record: &SampleRecord,
        session: &mut Session,
        mut files: Option<&mut StackUnwinder>,
    ) {
        for (pid, module) in std::mem::take(&mut session.jit_dumps) {
            let described = &session.modules.list[module as usize];
            let file = files.as_mut().filter(|_| self.read.insert((pid, module)));
            let Some(file) = file.map(|files| files.image_of(described, record.info()).program)
            else {
                continue;
            };
            let path = printable(&described.path);
            let Some(dump) = file.as_ref().and_then(|file| file.jit_dump()) else {
                let warning =
                    format!("{path} is not at hand, so the code in it has no names from there");
                self.warnings.push(warning);
                continue;
            };

            let has_times = dump.is_monotonic && record.event().has_monotonic_clock;
            if !has_times && reuses_addresses(&dump.loads) {
                self.warnings.push(format!(
                    "the recording and {path} have different clocks. Where the JIT compiler \
                     reused an address, every sample gets the newest function's name: record with \
                     `pmuscope record` or `perf record -k mono`"
                ));
            }
            self.pending
                .extend(dump.loads.iter().enumerate().map(|(number, load)| {
                    Reverse(Pending {
                        time: if has_times { load.time } else { 0 },
                        number,
                        pid,
                        module,
                        address: load.address,
                        size: load.size,
                        offset: load.offset,
                    })
                }));
        }

        while self.is_due(session, record.sample.time)
            && let Some(Reverse(function)) = self.pending.pop()
        {
            let mapping = Mapping {
                start: RuntimeAddress(function.address),
                end: RuntimeAddress(function.address.saturating_add(function.size)),
                offset: FileOffset(function.offset),
                module: function.module,
            };
            session.map_jit_code(function.pid, mapping);
        }
    }
}

fn reuses_addresses(loads: &[CodeLoad]) -> bool {
    let mut loads = loads.to_vec();
    loads.sort_by_key(|load| load.address);
    let overlaps = |pair: &[CodeLoad]| pair[1].address - pair[0].address < pair[0].size;
    loads.windows(2).any(overlaps)
}
