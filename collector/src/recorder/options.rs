//! What to sample, and the attributes that the kernel accepts for it.

use std::io;

use anyhow::{Result, anyhow, bail};
use perf_event_open_sys::bindings::{PERF_FORMAT_LOST, perf_event_attr};
use pmuscope_shared::counters::{Class, Encoder, Event, Rate, syntax};
use pmuscope_shared::perfdata::layout::{branch, field};
use pmuscope_shared::text::thousands;

use crate::doctor::NO_BRANCH_RECORDS;
use crate::kernel::{Descriptor, Place, Refusal, attribute, dummy, is_denied};
use crate::machine::Machine;

const DEFAULT_FREQUENCY: u64 = 4000;
/// Events that fire on taken branches weigh each path by how often it ran, which is what compilers want. Zen 3 samples
/// branches with its own event only. Then come Intel's, AMD's and Arm's. The period is a prime, to keep out of step with loops.
const BRANCH_EVENTS: [&str; 4] = ["branch-brs", "BR_INST_RETIRED.NEAR_TAKEN:P", "ex_ret_brn_tkn", "br_retired"];
const BRANCH_PERIOD: u64 = 1_000_003;
/// perf's names for the bits of `branch_sample_type`, in their order.
const BRANCH_FILTERS: [&str; 20] = [
    "u",
    "k",
    "hv",
    "any",
    "any_call",
    "any_ret",
    "ind_call",
    "abort_tx",
    "in_tx",
    "no_tx",
    "cond",
    "stack",
    "ind_jmp",
    "call",
    "no_flags",
    "no_cycles",
    "save_type",
    "hw_index",
    "priv",
    "counter",
];

/// Parses `any_call,u` into a `branch_sample_type`.
pub fn branch_filter(text: &str) -> Result<u64, String> {
    let bit = |name: &str| BRANCH_FILTERS.iter().position(|known| known.eq_ignore_ascii_case(name.trim()));
    let bits: Option<Vec<_>> = text.split(',').map(bit).collect();
    let filter = bits
        .ok_or_else(|| format!("the filters are {}", BRANCH_FILTERS.join(", ")))?
        .iter()
        .fold(0, |all, bit| all | 1 << bit);
    let kinds = (branch::CALL << 1) - branch::ANY;
    Ok(if filter & kinds == 0 { filter | branch::ANY } else { filter })
}

/// What to record.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Lists of events, as `-e` takes them. With none, a default that suits the machine.
    pub events: Vec<String>,
    pub rate: Option<Rate>,
    /// A `branch_sample_type`.
    pub branches: Option<u64>,
    pub call_chains: bool,
    /// Data addresses, and the mappings that they fall in.
    pub data: bool,
    /// Of each ring buffer.
    pub pages: Option<usize>,
}

/// An event with an attribute that the kernel has accepted.
pub struct Sampled {
    pub name: String,
    pub attr: perf_event_attr,
    pub class: Class,
    pub cpus: Option<Vec<u32>>,
    /// The index of its group's leader.
    pub leader: Option<usize>,
}

/// Tries events at the places of a target.
pub struct Trial<'a> {
    pub machine: &'a Machine,
    pub options: &'a Options,
    /// Each has a CPU.
    pub places: &'a [Place],
    pub notes: Vec<String>,
}

impl Trial<'_> {
    /// The events to sample: the user's, or the first default that works.
    pub fn events(&mut self, encoder: &Encoder) -> Result<Vec<Sampled>> {
        if !self.options.events.is_empty() {
            return self.list(encoder, &self.options.events.join(","), None);
        }
        if self.options.branches.is_some() {
            let cores = encoder.core_pmus().count();
            let on_every_core =
                |name: &&&str| encoder.encode_for_metric("", name).is_ok_and(|events| events.len() == cores);
            let mut defaults = BRANCH_EVENTS.iter().filter(on_every_core);
            let chosen = defaults.find_map(|name| self.list(encoder, name, Some(Rate::Period(BRANCH_PERIOD))).ok());
            return chosen.map_or_else(|| self.list(encoder, "cycles:P", None), Ok);
        }
        self.list(encoder, "cycles:P", None).or_else(|error| {
            let timer = self.list(encoder, "cpu-clock", None)?;
            self.notes.push(format!("{error}. Sampling cpu-clock, a timer, instead"));
            Ok(timer)
        })
    }

    /// The event that reports processes and their mappings. It counts nothing, and owns the ring buffers.
    pub fn tracker(&self) -> Sampled {
        let mut attr = self.sampling(dummy(), Rate::Period(1));
        for set in [
            perf_event_attr::set_mmap,
            perf_event_attr::set_mmap2,
            perf_event_attr::set_comm,
            perf_event_attr::set_comm_exec,
            perf_event_attr::set_task,
        ] {
            set(&mut attr, 1);
        }
        attr.set_mmap_data(self.options.data.into());
        // From Linux 5.12 the kernel gives build ids itself, even for a process that is gone before we look.
        attr.set_build_id(1);
        if self.machine.kernel.open(&attr, Place::Thread { tid: 0, cpu: None }, None).is_err() {
            attr.set_build_id(0);
        }
        Sampled { name: "dummy:u".into(), attr, class: Class::Software, cpus: None, leader: None }
    }

    fn list(&mut self, encoder: &Encoder, list: &str, default_rate: Option<Rate>) -> Result<Vec<Sampled>> {
        let mut sampled: Vec<Sampled> = Vec::new();
        for item in syntax::parse(list)? {
            // A group is one for each PMU: its index, and its trial descriptor.
            let mut leaders: Vec<(String, usize, Box<dyn Descriptor>)> = Vec::new();
            for spec in &item.events {
                for event in encoder.encode(spec)? {
                    let leader = leaders.iter().find(|(pmu, ..)| *pmu == event.pmu).map(|(_, at, open)| (*at, &**open));
                    let pmu = event.pmu.clone();
                    let Some((accepted, open)) = self.event(event, leader, default_rate)? else { continue };
                    if accepted.leader.is_none() {
                        leaders.push((pmu, sampled.len(), open));
                    }
                    sampled.push(accepted);
                }
            }
        }
        if sampled.is_empty() {
            bail!("can't sample {list}: its PMU has none of the measured CPUs, or the process has ended");
        }
        Ok(sampled)
    }

    fn sampling(&self, mut attr: perf_event_attr, rate: Rate) -> perf_event_attr {
        attr.set_freq(matches!(rate, Rate::Frequency(_)).into());
        let (Rate::Period(number) | Rate::Frequency(number)) = rate;
        attr.sample_period = number;
        attr.sample_type = field::IDENTIFIER | field::IP | field::TID | field::TIME | field::CPU;
        // With a fixed period, asking for it makes a software event sample every occurrence.
        attr.sample_type |= if attr.freq() == 1 { field::PERIOD } else { 0 };
        attr.set_sample_id_all(1);
        attr.set_disabled(1);
        attr
    }

    fn rate(&mut self, wanted: Option<Rate>) -> Rate {
        let limit =
            self.machine.sysctl("perf_event_max_sample_rate").and_then(|limit| limit.parse().ok()).unwrap_or(u64::MAX);
        match wanted {
            Some(Rate::Frequency(hertz)) if hertz > limit => {
                self.notes.push(format!(
                    "sampling at {} Hz, the limit of kernel.perf_event_max_sample_rate",
                    thousands(limit)
                ));
                Rate::Frequency(limit)
            }
            _ => wanted.unwrap_or(Rate::Frequency(DEFAULT_FREQUENCY.min(limit))),
        }
    }

    /// Gives up what the kernel refuses, in order of least loss. `None` if the event's PMU has none of the CPUs.
    fn event(
        &mut self,
        mut event: Event,
        leader: Option<(usize, &dyn Descriptor)>,
        default_rate: Option<Rate>,
    ) -> Result<Option<(Sampled, Box<dyn Descriptor>)>> {
        if matches!(event.class, Class::Uncore | Class::Tool(_)) || event.pmu == "tracepoint" {
            bail!(
                "can't sample {}: uncore events, times and tracepoints can only be counted, with `pmuscope stat`",
                event.name
            );
        }
        let cpus = event.attrs[0].cpus.clone();
        let fits = |place: &&Place| cpus.as_ref().zip(place.cpu()).is_none_or(|(cpus, cpu)| cpus.contains(&cpu));
        let Some(&place) = self.places.iter().find(fits) else { return Ok(None) };
        let rate = self.rate(event.rate.or(self.options.rate).or(default_rate));
        let open = |event: &Event, branches: Option<u64>| {
            let mut attr = self.sampling(attribute(&event.attrs[0], event.modifiers), rate);
            let extras = [
                (self.options.call_chains, field::CALLCHAIN),
                (self.options.data, field::ADDR),
                (branches.is_some(), field::BRANCH_STACK),
            ];
            attr.sample_type |= extras.iter().filter(|(wanted, _)| *wanted).map(|(_, field)| field).sum::<u64>();
            attr.branch_sample_type = branches.unwrap_or(0);
            let mut last = io::Error::other("no attempt");
            // Linux 6.0 and later count the samples that an event lost.
            for (precise, format) in
                (0..=event.modifiers.precise).rev().flat_map(|level| [(level, PERF_FORMAT_LOST), (level, 0)])
            {
                attr.set_precise_ip(precise.into());
                attr.read_format = format.into();
                match self.machine.kernel.open(&attr, place, leader.map(|(_, open)| open.fd())) {
                    Ok(open) => return Ok((attr, open)),
                    Err(error) => last = error,
                }
            }
            Err(last)
        };
        let mut opened = open(&event, self.options.branches);
        let restricted = opened.as_ref().is_err_and(is_denied) && !event.modifiers.chooses_levels();
        if restricted {
            event.restrict_to_user();
            opened = open(&event, self.options.branches);
        }
        let (attr, open) = opened.map_err(|error| {
            let cause = Refusal { error: &error, class: event.class, place, in_kernel: event.modifiers.kernel }
                .explain(self.machine);
            let plain_works = || open(&event, None).is_ok() || !self.machine.has_core_pmu();
            match self.options.branches {
                Some(_) if is_denied(&error) || !plain_works() => anyhow!("can't sample {}: {cause}", event.name),
                Some(filter) if filter & !0b111 != branch::ANY && open(&event, Some(branch::ANY)).is_ok() => {
                    anyhow!("this CPU records branches, but not with that filter: -b records all")
                }
                Some(_) => anyhow!("can't record branches on {}: {NO_BRANCH_RECORDS}", event.name),
                None => anyhow!("can't sample {}: {cause}", event.name),
            }
        })?;
        if restricted {
            self.notes.push(
                "only user space is sampled: the kernel too needs root, or kernel.perf_event_paranoid of 1 or less"
                    .into(),
            );
        }
        if attr.precise_ip() < event.modifiers.precise.into() && !event.name.contains('P') {
            self.notes.push(format!(
                "{} is sampled at precise level {}, the highest that the kernel accepts",
                event.name,
                attr.precise_ip()
            ));
        }
        Ok(Some((Sampled { name: event.name, attr, class: event.class, cpus, leader: leader.map(|(at, _)| at) }, open)))
    }
}
