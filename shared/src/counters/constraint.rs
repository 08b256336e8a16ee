//! Which counters an event can use, and whether a set of events fits on a PMU at once.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::generic::{CYCLES, INSTRUCTIONS, REF_CYCLES, TYPE_HARDWARE};
use super::{Class, Event, EventTable, Vendor};

/// A set of counters is a bit mask. General counters take the bits below this one, and fixed
/// counters take the rest.
const FIXED: u32 = 32;
/// The `umask` of Intel's `slots`, whose `event` is 0. It takes fixed counter 3.
pub(super) const SLOTS: u64 = 4;
/// Intel's extra registers, and how many different values the events of a core may give each at
/// once.
const REGISTERS: [(&str, usize); 3] = [("offcore_rsp", 2), ("ldlat", 1), ("frontend", 1)];

/// The `event` and `umask` of an E-core's top-down events, which its fixed counters 4 to 6 count.
const E_CORE_TOPDOWN: [(u64, u64); 3] = [(0x73, 0), (0x9c, 1), (0xc2, 2)];

/// Where a planned event is counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counter {
    General(u32),
    Fixed(u32),
    /// The event is read from a field of Intel's PERF_METRICS register, together with `slots`.
    Topdown,
    /// The event needs no hardware counter.
    Free,
}

impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Counter::General(number) => write!(f, "general {number}"),
            Counter::Fixed(number) => write!(f, "fixed {number}"),
            Counter::Topdown => f.write_str("with slots"),
            Counter::Free => f.write_str("none needed"),
        }
    }
}

/// The counters of one PMU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    pub vendor: Vendor,
    pub general: u32,
    /// Whether the NMI watchdog is on. It occupies a counter with cycles all the time.
    pub watchdog: bool,
    /// How many general counters the kernel has shown to be in use by something else.
    pub busy: u32,
}

impl Capacity {
    /// The counters of the PMU of `event`. If the catalog does not give their number, the vendor's
    /// usual number is assumed.
    pub fn of(event: &Event, table: &dyn EventTable, watchdog: bool) -> Self {
        let core = event.class == Class::Core;
        let vendor = if core { table.vendor() } else { Vendor::Other };
        let usual = if matches!(vendor, Vendor::Amd | Vendor::Arm) {
            6
        } else {
            4
        };
        let general = table.counters(&event.pmu).unwrap_or(usual).min(FIXED);
        Capacity {
            vendor,
            general,
            watchdog: watchdog && core,
            busy: 0,
        }
    }

    /// A counter for each of `events`, if they can all count at once.
    pub fn assign(&self, events: &[&Event]) -> Option<Vec<Counter>> {
        if !have_enough_registers(events) || !agree_on_filters(events) {
            return None;
        }

        let mut choices: Vec<u64> = events.iter().map(|event| self.choices(event)).collect();
        // On Zen, counting floating-point operations merges two counters.
        let merged = events
            .iter()
            .filter(|event| self.vendor == Vendor::Amd && field(event, "event") == 3)
            .count();
        choices.extend(std::iter::repeat_n(
            self.any_general(),
            self.busy as usize + merged,
        ));
        choices.extend(self.watchdog.then(|| self.cycles()));

        let mut holders = [None; 64];
        for at in (0..choices.len()).filter(|&at| choices[at] != 0) {
            if !seat(at, &choices, &mut holders, &mut 0) {
                return None;
            }
        }

        let counter = |(at, event): (usize, &&Event)| match holders
            .iter()
            .position(|&holder| holder == Some(at))
        {
            Some(bit) => (bit as u32)
                .checked_sub(FIXED)
                .map_or(Counter::General(bit as u32), Counter::Fixed),
            None if self.needs_slots(event) => Counter::Topdown,
            None => Counter::Free,
        };
        Some(events.iter().enumerate().map(counter).collect())
    }

    /// Whether `event` is Intel's `slots`.
    pub fn is_slots(&self, event: &Event) -> bool {
        self.pseudo_code(event) == Some(SLOTS)
    }

    /// Whether `event` can only be read in a group that `slots` leads.
    pub fn needs_slots(&self, event: &Event) -> bool {
        self.pseudo_code(event).is_some_and(|umask| umask >= 0x80)
    }

    /// The `umask` of an Intel event that has no event code. The kernel encodes such an event with
    /// an `event` of 0 and a made-up `umask`.
    fn pseudo_code(&self, event: &Event) -> Option<u64> {
        let umask = field(event, "umask");
        (self.vendor == Vendor::Intel && field(event, "event") == 0 && umask != 0).then_some(umask)
    }

    fn any_general(&self) -> u64 {
        (1 << self.general) - 1
    }

    fn cycles(&self) -> u64 {
        self.any_general()
            | match self.vendor {
                Vendor::Intel => 1 << (FIXED + 1),
                Vendor::Arm => 1 << FIXED,
                Vendor::Amd | Vendor::Other => 0,
            }
    }

    /// The counters that `event` can use, or 0 if it needs none.
    fn choices(&self, event: &Event) -> u64 {
        if !matches!(event.class, Class::Core | Class::Uncore) || self.needs_slots(event) {
            return 0;
        }

        let generic = event
            .attrs
            .first()
            .filter(|attr| attr.kind == TYPE_HARDWARE)
            .map(|attr| attr.config[0] & 0xff);
        // A fixed counter has no unit mask or filter. The catalog's numbers for them start at 1 on
        // old CPUs and at 0 on new ones, so go by the code, as the kernel does.
        let plain = |code| {
            field(event, "event") == code
                && event
                    .fields
                    .keys()
                    .all(|name| name == "event" || name == "any")
        };
        let fixed = |number: u64| 1 << (u64::from(FIXED) + number.min(31));

        match self.vendor {
            _ if generic == Some(CYCLES) => self.cycles(),
            Vendor::Arm if plain(0x11) => self.cycles(),
            Vendor::Intel if plain(0x3c) => self.cycles(),
            Vendor::Intel if generic == Some(INSTRUCTIONS) || plain(0xc0) => {
                self.any_general() | fixed(0)
            }
            Vendor::Intel if generic == Some(REF_CYCLES) => fixed(2),
            _ => match (self.pseudo_code(event), listed_counters(&event.counter)) {
                (Some(umask), _) => fixed(umask - 1),
                (None, _) if event.counter.to_lowercase().starts_with("fixed") => {
                    let code = (field(event, "event"), field(event, "umask"));
                    let place = E_CORE_TOPDOWN.iter().position(|&known| known == code);
                    fixed(place.map_or(0, |place| 4 + place as u64))
                }
                (None, 0) => self.any_general(),
                (None, listed) => listed,
            },
        }
    }
}

fn have_enough_registers(events: &[&Event]) -> bool {
    REGISTERS.into_iter().all(|(register, limit)| {
        let values = events.iter().filter_map(|event| event.fields.get(register));
        values.collect::<BTreeSet<_>>().len() <= limit
    })
}

/// The counters of one of Intel's caching agents share one filter register, so the events that use
/// the same part of it must all want the same value there.
fn agree_on_filters(events: &[&Event]) -> bool {
    let is_caching_agent = |event: &&&Event| {
        let unit = event.pmu.trim_start_matches("uncore_");
        unit == "cha" || unit == "cbox"
    };

    let mut wanted = BTreeMap::new();
    events.iter().filter(is_caching_agent).all(|event| {
        let filter = filter_of(event);
        let part = match field(event, "event") {
            0x34 => "state",
            0x35 | 0x36 => "opcode",
            _ if filter == FilterValue::default() => return true,
            _ => "other",
        };
        *wanted.entry(part).or_insert_with(|| filter.clone()) == filter
    })
}

/// The value of a filter register, and the fields that could not be packed into it.
type FilterValue<'a> = (u64, Vec<(&'a String, &'a u64)>);

fn filter_of(event: &Event) -> FilterValue<'_> {
    let Some(attr) = event.attrs.first() else {
        return FilterValue::default();
    };
    let fields = event.fields.iter();
    let unpacked = fields.filter(|(name, _)| attr.unpacked && name.starts_with("filter_"));
    (attr.config[1], unpacked.collect())
}

/// The general counters of a `Counter` field such as `0,1,2,3`, as a set of bits.
pub(super) fn listed_counters(text: &str) -> u64 {
    let numbers = text
        .split(',')
        .filter_map(|number| number.trim().parse::<u32>().ok());
    numbers
        .filter(|&number| number < FIXED)
        .fold(0, |set, number| set | 1 << number)
}

fn field(event: &Event, name: &str) -> u64 {
    event.fields.get(name).copied().unwrap_or(0)
}

/// Finds event `at` a counter, moving others if it must: one step of bipartite matching.
fn seat(at: usize, choices: &[u64], holders: &mut [Option<usize>; 64], tried: &mut u64) -> bool {
    // Like the kernel, try the fixed counters first. Prefer a free counter to one whose event would
    // have to move.
    let usable = (FIXED as usize..64)
        .chain(0..FIXED as usize)
        .filter(|bit| choices[at] >> bit & 1 == 1);
    let free = usable.clone().find(|&bit| holders[bit].is_none());

    for bit in free.into_iter().chain(usable) {
        if *tried >> bit & 1 == 0 {
            *tried |= 1 << bit;
            if holders[bit].is_none_or(|holder| seat(holder, choices, holders, tried)) {
                holders[bit] = Some(at);
                return true;
            }
        }
    }
    false
}
