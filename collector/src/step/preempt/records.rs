//! The timer's attribute, and the records that the kernel writes for it.

use perf_event_open_sys::bindings::{self as sys, perf_event_attr};
use pmuscope_shared::perfdata::layout::field;

use super::super::Job;
use super::super::interpreter::Registers;
use super::super::process::Thread;
use crate::kernel;

/// How much of the stack a sample copies, to show later that the thread has not run.
const STACK_BYTES: u32 = 256;
const ABI_64: u64 = sys::PERF_SAMPLE_REGS_ABI_64 as u64;

/// Records other than samples end with the same fields as the recording's own, so they can go into
/// it as they are.
pub fn attribute(job: &Job) -> perf_event_attr {
    let mut attr = kernel::dummy();
    attr.config = sys::PERF_COUNT_SW_CPU_CLOCK.into();
    attr.sample_period = job.period();
    attr.wakeup_events = 1;

    attr.sample_type = field::IP | field::TID | field::TIME | field::REGS_USER | field::STACK_USER;
    attr.sample_type |= job.encoder().sample_type & field::CALLCHAIN;
    attr.sample_regs_user = Registers::SAMPLED;
    attr.sample_stack_user = STACK_BYTES;
    attr.set_exclude_callchain_kernel(1);

    attr.set_sample_id_all(1);
    attr.set_context_switch(1);
    attr.set_mmap(1);
    attr.set_mmap2(1);
    attr.set_comm(1);
    attr.set_comm_exec(1);
    attr.set_task(1);
    attr
}

pub struct Sample {
    pub thread: Thread,
    pub time: u64,
    /// The sampled address, and then any return addresses.
    pub chain: Vec<u64>,
    /// Empty unless the thread runs 64-bit code.
    pub registers: Vec<u64>,
    pub stack: Vec<u8>,
}

/// A thread got the CPU, or lost it.
pub struct Switch {
    pub thread: Thread,
    pub time: u64,
    /// It lost the CPU while it could have run on.
    pub is_preemption: bool,
}

pub enum Record {
    Sample(Sample),
    Switch(Switch),
    /// The kernel dropped records.
    Lost,
    Other,
}

impl Record {
    /// Gives `None` for a record that is cut short.
    pub fn parse(bytes: &[u8], has_call_chain: bool) -> Option<Self> {
        let mut words = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word));
        let header = words.next()?;
        Some(match header as u32 {
            sys::PERF_RECORD_SAMPLE => Record::Sample(sample(words, has_call_chain)?),
            sys::PERF_RECORD_SWITCH => Record::Switch(Switch {
                thread: thread(words.next()?),
                time: words.next()?,
                is_preemption: (header >> 32) as u32 & sys::PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
                    != 0,
            }),
            sys::PERF_RECORD_LOST => Record::Lost,
            _ => Record::Other,
        })
    }
}

fn thread(ids: u64) -> Thread {
    Thread {
        pid: ids as i32,
        tid: (ids >> 32) as i32,
    }
}

fn sample(mut words: impl Iterator<Item = u64>, has_call_chain: bool) -> Option<Sample> {
    let mut chain = vec![words.next()?];
    let thread = thread(words.next()?);
    let time = words.next()?;
    if has_call_chain {
        // The kernel's chain starts with a marker and the sampled address.
        let length = words.next()? as usize;
        chain.extend(words.by_ref().take(length).skip(2));
    }

    let abi = words.next()?;
    let count = if abi == 0 {
        0
    } else {
        Registers::SAMPLED.count_ones()
    };
    let mut registers: Vec<u64> = words.by_ref().take(count as usize).collect();
    if abi != ABI_64 {
        registers.clear();
    }

    let room = words.next()? as usize;
    let mut stack: Vec<u8> = words
        .by_ref()
        .take(room / 8)
        .flat_map(u64::to_le_bytes)
        .collect();
    stack.truncate(words.next().unwrap_or(0) as usize);

    Some(Sample {
        thread,
        time,
        chain,
        registers,
        stack,
    })
}
