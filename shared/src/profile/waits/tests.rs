//! Waits, on recordings that are made here. Times are in milliseconds.

use std::io::Cursor;

use super::State;
use crate::address::{FileOffset, RuntimeAddress};
use crate::perfdata::Direction::{Blocked, In, Preempted};
use crate::perfdata::layout::{context, field, kind, misc};
use crate::perfdata::*;
use crate::profile::{OFF_CPU, Pass, PassOptions, Profile, SampledEvent, WALL_TIME};
use crate::session::Filter;

const MILLISECOND: u64 = 1_000_000;
const START: u64 = 1000 * MILLISECOND;
const PID: u32 = 10;
const TRACEPOINT: u8 = 2;
const CONTEXT_SWITCHES: u64 = 3;
const BPF_OUTPUT: u64 = 10;
const FIELDS: u64 = field::IDENTIFIER | field::IP | field::TID | field::TIME;
const CLOCK: Encoder = Encoder {
    sample_type: FIELDS | field::CPU | field::CALLCHAIN,
    id: 1,
};
const LOOKS: Encoder = Encoder {
    sample_type: Encoder::LOOK_FIELDS,
    id: 2,
};
const LEAVING: Encoder = Encoder { id: 3, ..CLOCK };

fn event(name: &str, encoder: Encoder, config: u64, period: u64) -> EventDescription {
    let mut attr = encoder.attr(1, period, 0);
    attr[8..16].copy_from_slice(&config.to_le_bytes());
    EventDescription {
        name: name.into(),
        attr,
        ids: vec![encoder.id],
    }
}

fn origin(tid: u32, time: u64) -> Origin {
    Origin {
        pid: PID,
        tid,
        time: START + time * MILLISECOND,
        cpu: 0,
    }
}

/// A process that starts at 0, and in which each address is its own offset in `/bin/app`.
pub(crate) struct Recording {
    records: Vec<u8>,
    events: Vec<EventDescription>,
}

impl Recording {
    pub fn new() -> Self {
        const CONTEXT_SWITCH_BIT: usize = 40 * 8 + 26;
        let mut clock = event("cpu-clock", CLOCK, 0, MILLISECOND);
        clock.attr[CONTEXT_SWITCH_BIT / 8] |= 1 << (CONTEXT_SWITCH_BIT % 8);
        let looks = EventDescription {
            name: "blocked-threads".into(),
            attr: Encoder::look_attr(4 * MILLISECOND, 0b11 << 7, 8192),
            ids: vec![LOOKS.id],
        };
        let leaving = event("context-switches", LEAVING, CONTEXT_SWITCHES, 1);

        let mut records = Vec::new();
        let mapping = Mmap {
            pid: Some(PID),
            start: RuntimeAddress(0x1000),
            size: 0x10_000,
            offset: FileOffset(0x1000),
            path: b"/bin/app",
            build_id: None,
        };
        CLOCK.comm(&mut records, origin(PID, 0), b"app", true);
        CLOCK.mmap(&mut records, origin(PID, 0), &mapping);
        Recording {
            records,
            events: vec![clock, looks, leaving],
        }
    }

    /// A thread runs at `address`, with a sample in each millisecond.
    pub fn run(&mut self, tid: u32, time: std::ops::Range<u64>, address: u64, then: Direction) {
        CLOCK.switch(&mut self.records, origin(tid, time.start), In);
        for now in time.clone() {
            CLOCK.sample_with_call_chain(&mut self.records, origin(tid, now), &[address], 1, &[]);
        }
        CLOCK.switch(&mut self.records, origin(tid, time.end), then);
    }

    pub fn look(&mut self, tid: u32, time: u64, address: u64, cause: WaitCause) {
        let registers = [0x7000_0000, address];
        LOOKS.look(&mut self.records, origin(tid, time), cause, registers, &[]);
    }

    pub fn start_thread(&mut self, tid: u32, time: u64) {
        let task = Task {
            pid: PID,
            tid,
            parent_pid: PID,
            parent_tid: PID,
        };
        CLOCK.fork(&mut self.records, origin(tid, time).time, task, true);
    }

    fn bytes(&self) -> Vec<u8> {
        let mut writer = Writer::new(Cursor::new(Vec::new()), self.events.clone()).unwrap();
        writer.write_records(&self.records).unwrap();
        writer.finish(&Info::default()).unwrap().into_inner()
    }

    pub fn read(&self, filter: Filter) -> Profile {
        read(&self.bytes(), filter)
    }
}

fn read(recording: &[u8], filter: Filter) -> Profile {
    let mut options = PassOptions::new(filter);
    options.waits = true;
    Pass::read_all(recording, options).unwrap()
}

/// A recording as simpleperf writes it: its one feature is the section that names the events.
fn with_meta_info(mut recording: Vec<u8>, section: &[u8]) -> Vec<u8> {
    let word = |at: usize| u64::from_le_bytes(recording[at..at + 8].try_into().unwrap());
    let data_end = word(40) + word(48);
    recording.truncate(data_end as usize);
    recording[72..104].fill(0);
    recording[72 + 129 / 8] = 1 << (129 % 8);
    recording.extend(
        [data_end + 16, section.len() as u64]
            .into_iter()
            .flat_map(u64::to_le_bytes),
    );
    recording.extend(section);
    recording
}

fn milliseconds(profile: &Profile) -> [u64; 3] {
    State::ALL.map(|state| {
        let spent = profile.waits.spent.iter().filter(|it| it.state == state);
        (spent.map(|it| it.length.nanoseconds).sum::<f64>() / 1e6).round() as u64
    })
}

fn named<'a>(profile: &'a Profile, name: &str) -> &'a SampledEvent {
    profile.events.iter().find(|it| it.name == name).unwrap()
}

/// The milliseconds of an event at each address.
fn by_address(profile: &Profile, name: &str) -> Vec<(u64, u64)> {
    let mut sums = std::collections::BTreeMap::new();
    for address in &profile.addresses {
        if profile.events[address.event.0 as usize].name == name {
            *sums.entry(address.spot.offset.0).or_insert(0) += address.sum.period;
        }
    }
    let rounded = |(address, sum): (u64, u64)| (address, (sum as f64 / 1e6).round() as u64);
    sums.into_iter().map(rounded).collect()
}

/// It runs for 30, waits for a CPU for 5 and is blocked for 65.
fn sleeper() -> Recording {
    let mut recording = Recording::new();
    recording.run(PID, 0..10, 0x1100, Preempted);
    recording.run(PID, 15..25, 0x1100, Blocked);
    recording.look(PID, 27, 0x1200, WaitCause::Sleep);
    recording.run(PID, 90..100, 0x1100, Blocked);
    recording
}

#[test]
fn all_of_the_wall_time_is_accounted_for() {
    let profile = sleeper().read(Filter::default());
    assert_eq!(milliseconds(&profile), [30, 5, 65]);
    assert_eq!(by_address(&profile, OFF_CPU), [(0x1100, 5), (0x1200, 65)]);
    assert_eq!(
        by_address(&profile, WALL_TIME),
        [(0x1100, 35), (0x1200, 65)]
    );
}

#[test]
fn a_filter_by_time_cuts_the_waits_that_reach_into_it() {
    let profile = sleeper().read(Filter {
        time: "0.05,0.095".parse().ok(),
        ..Filter::default()
    });
    assert_eq!(milliseconds(&profile), [5, 0, 40]);
    assert_eq!(by_address(&profile, OFF_CPU), [(0x1200, 40)]);
}

#[test]
fn short_waits_that_no_look_saw_go_to_short_ones_that_were_seen_as_estimates() {
    let mut recording = Recording::new();
    for round in 0..20 {
        recording.run(PID, 3 * round..3 * round + 1, 0x1100, Blocked);
        if round % 2 == 0 {
            recording.look(PID, 3 * round + 2, 0x1200, WaitCause::Disk);
        }
    }
    recording.run(PID, 60..61, 0x1100, Blocked);
    recording.look(PID, 62, 0x1300, WaitCause::Sleep);
    recording.run(PID, 161..162, 0x1100, Blocked);

    let profile = recording.read(Filter::default());
    assert_eq!(by_address(&profile, OFF_CPU), [(0x1200, 40), (0x1300, 100)]);
    assert_eq!(named(&profile, OFF_CPU).estimated, 20 * MILLISECOND);
}

#[test]
fn a_sample_at_the_switch_gives_a_wait_its_exact_stack() {
    let mut recording = Recording::new();
    recording.events.remove(1);
    recording.run(PID, 0..10, 0x1100, Preempted);
    CLOCK.switch(&mut recording.records, origin(PID, 10), In);
    LEAVING.sample_with_call_chain(&mut recording.records, origin(PID, 10), &[0x1400], 1, &[]);
    CLOCK.switch(&mut recording.records, origin(PID, 10), Blocked);
    recording.run(PID, 11..20, 0x1100, Blocked);

    let of_perf = recording.bytes();
    recording.events[1].attr[0] = TRACEPOINT;
    let names = b"event_type_info\0cpu-clock,1,0\nsched:sched_switch,2,3\0trace_offcpu\0true\0";
    let of_simpleperf = with_meta_info(recording.bytes(), names);

    for recording in [of_perf, of_simpleperf] {
        let profile = read(&recording, Filter::default());
        assert_eq!(by_address(&profile, OFF_CPU), [(0x1400, 1)]);
        assert_eq!(named(&profile, OFF_CPU).estimated, 0);
    }
}

#[test]
fn idle_threads_are_left_out_and_counted() {
    let mut recording = Recording::new();
    for tid in 11..15 {
        recording.start_thread(tid, 0);
        recording.run(tid, 0..0, 0x1500, Blocked);
        recording.look(tid, 2, 0x1500, WaitCause::Futex);
    }
    recording.run(PID, 0..10, 0x1100, Blocked);
    recording.look(PID, 12, 0x1200, WaitCause::Disk);
    recording.run(PID, 90..100, 0x1100, Blocked);

    let profile = recording.read(Filter::default());
    assert_eq!(by_address(&profile, OFF_CPU), [(0x1200, 80)]);
    assert_eq!(named(&profile, OFF_CPU).idle_threads, 4);
}

#[test]
fn the_waits_that_perf_sums_by_bpf_are_read_in_both_their_forms() {
    const OTHER: u32 = 99;
    let summed = Encoder {
        sample_type: CLOCK.sample_type | field::PERIOD,
        id: 4,
    };
    let mut older = Recording::new();
    older
        .events
        .push(event("offcpu-time", summed, BPF_OUTPUT, 1));
    older.run(PID, 0..10, 0x1100, Preempted);
    let at_the_end = Origin {
        time: u64::MAX << 32,
        ..origin(PID, 0)
    };
    summed.sample_with_call_chain(
        &mut older.records,
        at_the_end,
        &[0x1200],
        70 * MILLISECOND,
        &[],
    );

    let embedded = Encoder {
        sample_type: FIELDS | field::CPU | field::PERIOD | field::RAW,
        id: 4,
    };
    let mut newer = Recording::new();
    newer
        .events
        .push(event("offcpu-time", embedded, BPF_OUTPUT, 1));
    newer.run(PID, 0..10, 0x1100, Preempted);
    let task = |id: u32| u64::from(id) << 32 | u64::from(id);
    let fixed = [embedded.id, 0, task(OTHER), origin(PID, 9).time, 0, 1];
    let raw = [task(PID), 70 * MILLISECOND, 2, context::USER, 0x1200];
    let raw_size = 8 * raw.len() as u32 + 4;
    newer.records.extend(kind::SAMPLE.to_le_bytes());
    newer.records.extend(misc::USER.to_le_bytes());
    newer
        .records
        .extend((8 * (2 + fixed.len() + raw.len()) as u16).to_le_bytes());
    newer
        .records
        .extend(fixed.into_iter().flat_map(u64::to_le_bytes));
    newer.records.extend(raw_size.to_le_bytes());
    newer
        .records
        .extend(raw.into_iter().flat_map(u64::to_le_bytes));
    newer.records.extend([0; 4]);

    for recording in [older, newer] {
        let profile = recording.read(Filter::default());
        assert_eq!(by_address(&profile, "offcpu-time"), [(0x1200, 70)]);
        assert_eq!(milliseconds(&profile)[0], 10);
    }
}
