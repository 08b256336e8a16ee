//! An event as the kernel takes it.

use std::collections::BTreeMap;

use super::{Error, generic};

/// An event on one kind of PMU. On a hybrid CPU, one name gives one of these for each core type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// The name of its count. This is what the user typed, or `cpu_core/NAME/` where the PMU must
    /// be named to tell two counts apart.
    pub name: String,
    /// Events with the same value here compete for the same counters: `cpu`, `cpu_atom`,
    /// `uncore_imc`.
    pub pmu: String,
    pub class: Class,
    /// One attribute for each instance of the PMU.
    pub attrs: Vec<Attr>,
    pub modifiers: Modifiers,
    /// The fields that are not zero, by the names of the PMU's format files.
    pub fields: BTreeMap<String, u64>,
    /// The catalog's `Counter` field.
    pub counter: String,
    /// The unit of the raw count times `scale`.
    pub unit: String,
    pub scale: Option<f64>,
    /// Whether the counter reads as a current level instead of a running total.
    pub snapshot: bool,
    /// The `period` or `freq` that was written in its terms.
    pub rate: Option<Rate>,
}

impl Event {
    /// Whether the two count the very same thing, under whatever names.
    pub fn same_as(&self, other: &Event) -> bool {
        (&self.attrs, &self.fields, self.class, self.modifiers)
            == (&other.attrs, &other.fields, other.class, other.modifiers)
    }

    pub fn is_tracepoint(&self) -> bool {
        self.pmu == "tracepoint"
    }

    /// Whether the event only happens in the kernel, so that it would read 0 if the kernel were
    /// excluded.
    pub fn is_of_the_kernel(&self) -> bool {
        self.is_tracepoint()
            || (self.pmu == "software"
                && generic::SCHEDULER_EVENTS.contains(&self.attrs[0].config[0]))
    }

    /// Leaves the kernel out of the count, and says so in the name, as perf does.
    pub fn restrict_to_user(&mut self) {
        let has_letters = self.name.contains('/') || self.modifiers != Modifiers::default();
        self.modifiers.user = true;
        self.name += if has_letters { "u" } else { ":u" };
    }
}

/// Where an event is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Class {
    /// The event uses the counters of the CPU that runs a thread.
    Core,
    /// The event uses the counters of a shared unit, which can't attribute it to a thread.
    Uncore,
    /// The kernel counts the event in software, or reads a register that needs no counter.
    #[default]
    Software,
    /// The collector measures the value itself.
    Tool(Tool),
}

/// A time that the collector measures itself, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Duration,
    User,
    System,
}

/// The part of a `perf_event_attr` that selects an event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attr {
    /// The PMU's directory in sysfs.
    pub pmu: String,
    /// The attribute's `type`. It is `u32::MAX` if the event has none, or if there is no sysfs to
    /// read it from.
    pub kind: u32,
    /// `config` to `config4`.
    pub config: [u64; 5],
    /// Whether `config` lacks some fields, because there is no sysfs to say which bits they take.
    pub unpacked: bool,
    /// The CPUs that it can be opened on, if not all.
    pub cpus: Option<Vec<u32>>,
}

/// How often to sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    /// Take one sample in this many events.
    Period(u64),
    /// Take this many samples a second.
    Frequency(u64),
}

/// The letters after an event's colon.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Modifiers {
    pub user: bool,
    pub kernel: bool,
    pub hypervisor: bool,
    pub guest: bool,
    pub host: bool,
    pub non_idle: bool,
    pub pinned: bool,
    pub exclusive: bool,
    /// The precise level, from 0 to 3.
    pub precise: u8,
    /// Whether the highest available precise level was asked for, so that a lower one will do.
    pub most_precise: bool,
}

impl Modifiers {
    pub fn parse(letters: &str) -> Result<Self, Error> {
        let mut modifiers = Modifiers::default();
        for letter in letters.chars() {
            match letter {
                'u' => modifiers.user = true,
                'k' => modifiers.kernel = true,
                'h' => modifiers.hypervisor = true,
                'G' => modifiers.guest = true,
                'H' => modifiers.host = true,
                'I' => modifiers.non_idle = true,
                'D' => modifiers.pinned = true,
                'e' => modifiers.exclusive = true,
                'p' if modifiers.precise < 3 => modifiers.precise += 1,
                'P' => {
                    modifiers.precise = 3;
                    modifiers.most_precise = true;
                }
                // Every group is weak: it is split if it can't be scheduled.
                'W' => {}
                _ => return Err(Error::Modifiers(letters.into())),
            }
        }
        Ok(modifiers)
    }

    /// Whether the host or the guest was chosen.
    pub fn chooses_machine(self) -> bool {
        self.guest || self.host
    }

    /// Whether the kernel is among the levels that are counted.
    pub fn includes_kernel(self) -> bool {
        self.kernel || !self.chooses_levels()
    }

    /// Whether any privilege level was chosen. If none was, all are counted.
    pub fn chooses_levels(self) -> bool {
        self.user || self.kernel || self.hypervisor
    }
}
