//! The rules of samples and call stacks, on recordings that are made here.

mod chains;
mod trees;
mod weights;

use std::io::Cursor;
use std::rc::Rc;

use serde_json::Value;

use super::{StackScope, StackView, table};
use crate::Explorer;
use crate::export::{StackExport, StackFormat, write_stacks};
use crate::perfdata::layout::{branch, context, field, kind, misc, read};
use crate::perfdata::{
    Branch, Encoder, EventDescription, FileOffset, Info, Mmap, Origin, RuntimeAddress, Writer,
};
use crate::profile::{Pass, PassOptions, Profile};
use crate::session::{Filter, Leniency};
use crate::symbols::Binary;

/// The program's functions, in order of address. A perf map gives their names.
const FUNCTIONS: [&str; 6] = ["main", "parse", "lex", "eval", "hash", "odd;name"];
const FUNCTION_SIZE: u64 = 0x100;
const CODE: u64 = 0x5500_0000_0000;
const KERNEL: u64 = 0xffff_ffff_8100_0000;
const PID: u32 = 1;

/// The first byte of a function.
fn start_of(function: &str) -> u64 {
    let index = FUNCTIONS.iter().position(|name| *name == function);
    CODE + FUNCTION_SIZE * index.unwrap() as u64
}

/// An address in the middle of a function.
fn inside(function: &str) -> u64 {
    start_of(function) + 0x10
}

#[derive(Clone, Default)]
pub(crate) struct Sample {
    /// An index into the recording's events.
    event: usize,
    period: u64,
    tid: u32,
    cpu: u32,
    ip: u64,
    /// As the kernel writes it, with context markers.
    chain: Vec<u64>,
    /// The count of each event of the group.
    group: Vec<u64>,
    /// The newest first.
    calls: Vec<Branch>,
}

impl Sample {
    /// A sample in user mode, whose `path` is such as `main parse lex`.
    pub(crate) fn of(path: &str, period: u64) -> Self {
        let addresses: Vec<u64> = path.rsplit(' ').map(inside).collect();
        Sample {
            period,
            tid: PID,
            ip: addresses[0],
            chain: [&[context::USER], &addresses[..]].concat(),
            ..Sample::default()
        }
    }
}

/// A recording of one process, with a sample each millisecond.
pub(crate) struct Recording {
    pub(crate) events: Vec<&'static str>,
    /// The fields beside the id, the address, the thread, the time and the CPU.
    fields: u64,
    fixed_period: u64,
    samples: Vec<Sample>,
}

impl Recording {
    pub(crate) fn new(samples: impl IntoIterator<Item = Sample>) -> Self {
        Recording {
            events: vec!["cycles"],
            fields: field::PERIOD | field::CALLCHAIN,
            fixed_period: 0,
            samples: samples.into_iter().collect(),
        }
    }

    /// One sample for each path, with that period.
    pub(crate) fn of(paths: &[(&str, u64)]) -> Self {
        Recording::new(paths.iter().map(|&(path, period)| Sample::of(path, period)))
    }

    fn encoder(&self) -> Encoder {
        let always = field::IDENTIFIER | field::IP | field::TID | field::TIME | field::CPU;
        Encoder {
            sample_type: always | self.fields,
            id: id_of(0),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        let encoder = self.encoder();
        let mut attr = encoder.attr(0, self.fixed_period, branch::USER | branch::CALL_STACK);
        // This is the place of `read_format`.
        attr[32..40].copy_from_slice(&(read::GROUP | read::ID).to_le_bytes());
        let events = self.events.iter().enumerate();
        let events = events.map(|(index, &name)| EventDescription {
            name: name.into(),
            attr: attr.clone(),
            ids: vec![id_of(index)],
        });

        let mut records = Vec::new();
        for (pid, start, path) in [
            (Some(PID), CODE, "//anon"),
            (None, KERNEL, "[kernel.kallsyms]_text"),
        ] {
            let mmap = Mmap {
                pid,
                start: RuntimeAddress(start),
                size: 1 << 20,
                offset: FileOffset(start),
                path: path.as_bytes(),
                build_id: None,
            };
            encoder.mmap(&mut records, Origin::default(), &mmap);
        }
        for (sample, millisecond) in self.samples.iter().zip(1..) {
            records.extend(self.record(sample, millisecond * 1_000_000));
        }

        let mut writer = Writer::new(Cursor::new(Vec::new()), events.collect()).unwrap();
        writer.write_records(&records).unwrap();
        writer.finish(&Info::default()).unwrap().into_inner()
    }

    fn record(&self, sample: &Sample, time: u64) -> Vec<u8> {
        let thread = u64::from(PID) | u64::from(sample.tid) << 32;
        let cpu = u64::from(sample.cpu);
        let mut words = vec![id_of(sample.event), sample.ip, thread, time, cpu];
        if self.fields & field::PERIOD != 0 {
            words.push(sample.period);
        }
        if self.fields & field::READ != 0 {
            words.push(sample.group.len() as u64);
            for (event, &value) in sample.group.iter().enumerate() {
                words.extend([value, id_of(event)]);
            }
        }
        if self.fields & field::CALLCHAIN != 0 {
            words.push(sample.chain.len() as u64);
            words.extend(&sample.chain);
        }
        if self.fields & field::BRANCH_STACK != 0 {
            words.push(sample.calls.len() as u64);
            for call in &sample.calls {
                words.extend([call.from.0, call.to.0, 0]);
            }
        }

        let mode = if sample.ip >= KERNEL {
            misc::KERNEL
        } else {
            misc::USER
        };
        let size = 8 * (words.len() as u64 + 1);
        words.insert(
            0,
            u64::from(kind::SAMPLE) | u64::from(mode) << 32 | size << 48,
        );
        words.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    pub(crate) fn profile(&self, options: PassOptions) -> Profile {
        Pass::read_all(&self.bytes(), options).unwrap()
    }

    pub(crate) fn open_with(&self, options: PassOptions) -> Explorer {
        named(self.profile(options))
    }

    fn open(&self) -> Explorer {
        self.open_with(everything())
    }
}

fn id_of(event: usize) -> u64 {
    event as u64 + 1
}

fn everything() -> PassOptions {
    PassOptions::new(Filter::default())
}

fn only_event(name: &str) -> PassOptions {
    PassOptions::new(Filter {
        events: vec![name.into()],
        ..Filter::default()
    })
}

/// Gives a profile the names of [`FUNCTIONS`].
fn named(profile: Profile) -> Explorer {
    let lines = FUNCTIONS.map(|name| format!("{:x} {FUNCTION_SIZE:x} {name}\n", start_of(name)));
    let map = Binary::parse(format!("perf-{PID}.map"), Rc::new(lines.concat())).unwrap();
    let mut explorer = Explorer::of(profile);
    explorer
        .add_binary(&Rc::new(map), Leniency::default())
        .unwrap();
    explorer
}

fn exported(explorer: &Explorer, format: StackFormat, export: StackExport) -> String {
    let mut bytes = Vec::new();
    write_stacks(explorer.symbolized(), format, export, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn folded(explorer: &Explorer) -> Vec<String> {
    let text = exported(explorer, StackFormat::Folded, StackExport::default());
    text.lines().map(String::from).collect()
}

/// The cells of a table's columns with these `keys`, row by row.
fn rows(explorer: &Explorer, view: StackView, keys: &[&str]) -> Value {
    let scope = StackScope::new(None, usize::MAX);
    let rows = table(explorer.symbolized(), view, scope).to_json();
    rows.iter()
        .map(|row| keys.iter().map(|&key| row[key].clone()).collect::<Value>())
        .collect()
}
