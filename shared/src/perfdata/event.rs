//! The events of a recording, and which of them a record belongs to.

use foldhash::HashMap;

use super::Error;
use super::bytes::{ByteCursor, Order};
use super::layout::{branch, field, read};

const MAX_EVENTS: usize = 1 << 16;
const SOFTWARE: u32 = 1;

/// What was sampled: the parts of a `perf_event_attr` that decide how its records are read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// The name from the recording, or else one that is made up from the type and config.
    pub name: String,
    /// The attribute's `type`.
    pub pmu_type: u32,
    pub config: u64,

    pub sample_type: u64,
    pub read_format: u64,
    pub branch_sample_type: u64,
    /// Whether records other than samples end with a time and an id.
    pub sample_id_all: bool,
    /// The period of every sample, unless the kernel varies it to keep a frequency.
    pub(crate) fixed_period: Option<u64>,
    /// Whether new threads get their own copies of the event.
    pub(crate) is_inherited: bool,
    /// The most entries of a call chain, if the event has its own limit.
    pub(crate) max_stack: Option<u16>,
    /// Whether its times are those of `CLOCK_MONOTONIC`, and not of perf's own clock.
    pub(crate) has_monotonic_clock: bool,
    pub(crate) excludes_kernel: bool,
    /// Whether it reports its threads' mappings, and their context switches.
    pub(super) tracks_mappings: bool,
    pub(crate) tracks_switches: bool,
    /// A bit for each user-mode register that a sample saves.
    pub(super) user_registers: u64,
    pub(super) places: Places,
}

/// The offsets of the fixed-size fields in an event's samples. A field that they lack has an offset
/// past all the others, so reading it gives `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Places {
    pub id: u8,
    pub ip: u8,
    pub pid: u8,
    pub time: u8,
    pub address: u8,
    pub cpu: u8,
    pub period: u8,
    /// Where the fields of varying size begin.
    pub varying: u8,
}

impl Places {
    fn of(sample_type: u64) -> Self {
        use field::*;
        let fields = [IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD];
        let present = || fields.into_iter().filter(|field| sample_type & field != 0);
        let place = |wanted: u64| {
            present()
                .position(|field| field & wanted != 0)
                .map_or(u8::MAX, |word| 8 * word as u8)
        };
        Places {
            id: place(IDENTIFIER | ID),
            ip: place(IP),
            pid: place(TID),
            time: place(TIME),
            address: place(ADDR),
            cpu: place(CPU),
            period: place(PERIOD),
            varying: 8 * present().count() as u8,
        }
    }
}

impl Event {
    /// Reads a `perf_event_attr` of any kernel version. Fields beyond its end are taken as zero.
    pub(super) fn parse(attr: &[u8], order: Order) -> Option<Event> {
        // The offsets and the bits are those of the kernel's `struct perf_event_attr`.
        let at = |offset: u8| ByteCursor::new(attr, order).at(offset);
        let pmu_type = at(0).u32()?;
        let config = at(8).u64()?;
        let period = at(16).u64()?;
        let sample_type = at(24).u64()?;
        let flags = at(40).u64()?;
        let flag = |bit: u32| order.bit_field(flags, bit, 1) == 1;
        let has_frequency = flag(10);

        Some(Event {
            name: generic_name(pmu_type, config),
            pmu_type,
            config,
            sample_type,
            read_format: at(32).u64()?,
            branch_sample_type: at(72).u64().unwrap_or(0),
            sample_id_all: flag(18),
            fixed_period: (!has_frequency && period > 0).then_some(period),
            is_inherited: flag(1),
            max_stack: at(108).u16().filter(|&limit| limit > 0),
            has_monotonic_clock: flag(25) && at(92).u32() == Some(1),
            excludes_kernel: flag(5),
            tracks_mappings: flag(8),
            tracks_switches: flag(26),
            user_registers: at(80).u64().unwrap_or(0),
            places: Places::of(sample_type),
        })
    }

    /// Whether the event's samples have any of these [`field`]s.
    #[inline]
    pub fn has(&self, fields: u64) -> bool {
        self.sample_type & fields != 0
    }

    /// How many of these [`field`]s the event's samples have.
    #[inline]
    fn count(&self, fields: u64) -> u64 {
        (self.sample_type & fields).count_ones().into()
    }

    /// Whether a branch stack holds every taken branch, so that the code between two entries ran
    /// straight through.
    pub fn records_every_branch(&self) -> bool {
        use branch::*;
        const KINDS: u64 = ANY_CALL | ANY_RETURN | IND_CALL | ABORT_TX | COND | IND_JUMP | CALL;
        let wanted = self.branch_sample_type;
        wanted & CALL_STACK == 0 && (wanted & ANY != 0 || wanted & KINDS == 0)
    }

    /// Whether its samples hold the value of each member of its group, as with perf's `:S`.
    #[inline]
    pub fn reads_group(&self) -> bool {
        const NEEDED: u64 = read::GROUP | read::ID;
        self.has(field::READ) && self.read_format & NEEDED == NEEDED
    }

    /// Whether its branch stacks hold the calls that have not returned, as with `--call-graph lbr`.
    #[inline]
    pub fn records_lbr_call_stacks(&self) -> bool {
        self.has(field::BRANCH_STACK) && self.branch_sample_type & branch::CALL_STACK != 0
    }

    /// Whether its samples hold registers and a copy of the stack, as with `--call-graph dwarf`.
    #[inline]
    pub fn records_user_stacks(&self) -> bool {
        self.has(field::REGS_USER) && self.has(field::STACK_USER)
    }

    /// Whether the branch stacks came of `record --step`. The kernel gives none for a software
    /// event.
    pub fn is_stepped(&self) -> bool {
        self.pmu_type == SOFTWARE
            && self.has(field::BRANCH_STACK)
            && self.branch_sample_type & branch::NO_CYCLES != 0
    }
}

fn generic_name(pmu_type: u32, config: u64) -> String {
    let names: &[&str] = match pmu_type {
        0 => &[
            "cycles",
            "instructions",
            "cache-references",
            "cache-misses",
            "branches",
            "branch-misses",
        ],
        SOFTWARE => &[
            "cpu-clock",
            "task-clock",
            "page-faults",
            "context-switches",
            "cpu-migrations",
        ],
        4 => return format!("r{config:x}"),
        _ => &[],
    };
    // The upper half of a generic event's config names the PMU of a hybrid CPU.
    names.get(config as u32 as usize).map_or_else(
        || format!("type{pmu_type}/{config:#x}/"),
        |name| name.to_string(),
    )
}

/// The events, and the ids that the kernel gave to each one's descriptors.
#[derive(Default)]
pub(super) struct Events {
    pub list: Vec<Event>,
    by_id: HashMap<u64, usize>,
}

impl Events {
    pub fn add(&mut self, event: Event, ids: impl Iterator<Item = u64>) -> Result<(), Error> {
        if self.list.len() == MAX_EVENTS {
            return Err(Error::TooManyEvents(MAX_EVENTS));
        }
        self.by_id.extend(ids.map(|id| (id, self.list.len())));
        self.list.push(event);
        Ok(())
    }

    /// The event that has `id`.
    pub fn index_of(&self, id: u64) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    /// Names the event that has `id`.
    pub fn rename(&mut self, id: u64, name: String) {
        if let Some(&index) = self.by_id.get(&id) {
            self.list[index].name = name;
        }
    }

    /// The event of a sample, with the sample's time if it has one.
    #[inline(always)]
    pub fn of_sample(&self, body: ByteCursor) -> Option<(usize, Option<u64>)> {
        let index = self.identify(|first| body.at(first.places.id).u64())?;
        let event = &self.list[index];
        let is_timed = event.has(field::TIME) && event.sample_id_all;
        Some((
            index,
            if is_timed {
                body.at(event.places.time).u64()
            } else {
                None
            },
        ))
    }

    /// The time at the end of a record other than a sample.
    pub fn time_of(&self, body: ByteCursor) -> Option<u64> {
        let (_, back) = self.place_of_time(body)?;
        from_end(body, back)?.u64()
    }

    /// The pid and the tid that stand before that time.
    pub fn task_of(&self, body: ByteCursor) -> Option<(u32, u32)> {
        let (event, back) = self.place_of_time(body)?;
        let mut ids = from_end(body, back + 1).filter(|_| event.has(field::TID))?;
        Some((ids.u32()?, ids.u32()?))
    }

    /// The event of a record other than a sample, and how many words follow the record's time.
    fn place_of_time(&self, body: ByteCursor) -> Option<(&Event, u64)> {
        let index = self.identify(|first| match first.has(field::IDENTIFIER) {
            true => from_end(body, 0)?.u64(),
            false => from_end(body, first.count(field::STREAM_ID | field::CPU))?.u64(),
        })?;
        let event = Some(&self.list[index])
            .filter(|event| event.sample_id_all && event.has(field::TIME))?;
        Some((
            event,
            event.count(field::ID | field::STREAM_ID | field::CPU | field::IDENTIFIER),
        ))
    }

    /// Finds a record's event by its id. All events put the id in the same place, so the first
    /// event shows where it is. Records that perf synthesizes have id 0.
    #[inline]
    fn identify(&self, find_id: impl FnOnce(&Event) -> Option<u64>) -> Option<usize> {
        let first = self.list.first()?;
        if self.list.len() == 1 || !first.has(field::IDENTIFIER | field::ID) {
            return Some(0);
        }
        let id = find_id(first)?;
        self.by_id.get(&id).copied().or((id == 0).then_some(0))
    }
}

/// A cursor at the word of `body` that is followed by `back` more words.
fn from_end(body: ByteCursor, back: u64) -> Option<ByteCursor> {
    let at = body.rest.len().checked_sub(8 * (back as usize + 1))?;
    Some(ByteCursor::new(&body.rest[at..], body.order))
}
