//! Finds the attributes that the kernel accepts for what is to be sampled.

use std::io;

use anyhow::{Result, anyhow, bail, ensure};
use perf_event_open_sys::bindings::{PERF_FORMAT_LOST, perf_event_attr};
use pmuscope_shared::counters::{Class, Encoder, Event, Rate, Sysfs, syntax};
use pmuscope_shared::perfdata::layout::{branch, field};
use pmuscope_shared::text::thousands;

use super::{CallGraph, MAX_FREQUENCY, Options};
use crate::doctor::NO_BRANCH_RECORDS;
use crate::kernel::{Descriptor, Place, attribute, dummy, is_denied, lead};
use crate::machine::{Machine, Refusal};

const DEFAULT_FREQUENCY: u64 = 4000;
/// The kernel's default for `perf_event_max_sample_rate`.
const USUAL_FREQUENCY_LIMIT: u64 = 100_000;
/// Events that fire on taken branches weigh each path by how often it ran, which is what compilers
/// want. Zen 3 samples branches with its own event only. Then come Intel's, AMD's and Arm's. The
/// period is a prime, to keep out of step with loops.
const BRANCH_EVENTS: [&str; 4] = [
    "branch-brs",
    "BR_INST_RETIRED.NEAR_TAKEN:P",
    "ex_ret_brn_tkn",
    "br_retired",
];
const BRANCH_PERIOD: u64 = 1_000_003;
/// The bits of a branch filter that choose user space, the kernel and the hypervisor.
const BRANCH_LEVELS: u64 = 0b111;

/// An event with an attribute that the kernel has accepted.
pub struct Sampled {
    pub name: String,
    pub attr: perf_event_attr,
    pub class: Class,
    pub cpus: Option<Vec<u32>>,
    /// The index of its group's leader.
    pub leader: Option<usize>,
    /// Its `system:name`, if it is a tracepoint.
    pub tracepoint: Option<String>,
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
        // Wall time is made of a clock's samples.
        if self.options.off_cpu.is_some() && self.options.branches.is_none() {
            return self.list(encoder, "cpu-clock", None);
        }
        if self.options.branches.is_some() {
            let cores = encoder.core_pmus().count();
            let on_every_core = |name: &&&str| {
                encoder
                    .encode_for_metric("", name)
                    .is_ok_and(|events| events.len() == cores)
            };
            let mut defaults = BRANCH_EVENTS.iter().filter(on_every_core);
            let chosen = defaults.find_map(|name| {
                self.list(encoder, name, Some(Rate::Period(BRANCH_PERIOD)))
                    .ok()
            });
            return chosen.map_or_else(|| self.list(encoder, "cycles:P", None), Ok);
        }
        self.list(encoder, "cycles:P", None).or_else(|error| {
            let timer = self.list(encoder, "cpu-clock", None)?;
            self.notes
                .push(format!("{error}. Sampling cpu-clock, a timer, instead"));
            Ok(timer)
        })
    }

    /// The events that sample each context switch with its stack, and each wakeup. There are none
    /// for a user who may not sample the kernel, and no wakeups without tracepoints.
    pub fn wait_events(&self, encoder: &Encoder) -> Vec<Sampled> {
        let first_of = |names: &[&str], call_graph| {
            let options = Options {
                rate: Some(Rate::Period(1)),
                call_graph,
                ..Options::default()
            };
            let mut trial = Trial {
                options: &options,
                notes: Vec::new(),
                ..*self
            };
            names
                .iter()
                .find_map(|name| trial.list(encoder, name, None).ok())
        };
        // The hardware's call stacks come only with its own events.
        let call_graph = self.options.call_graph.map(|it| {
            if it == CallGraph::Lbr {
                CallGraph::best()
            } else {
                it
            }
        });
        let Some(mut events) = first_of(&["sched:sched_switch", "context-switches"], call_graph)
        else {
            return Vec::new();
        };
        events.extend(first_of(&["sched:sched_waking"], None).unwrap_or_default());
        events
    }

    /// The event that reports processes and their mappings. It counts nothing, and owns the ring
    /// buffers.
    pub fn tracker(&self) -> Sampled {
        let mut attr = sampling(dummy(), Rate::Period(1));
        attr.set_mmap(1);
        attr.set_mmap2(1);
        attr.set_comm(1);
        attr.set_comm_exec(1);
        attr.set_task(1);
        attr.set_context_switch(self.options.off_cpu.is_some().into());
        attr.set_mmap_data(self.options.maps_data().into());
        // From Linux 5.12 the kernel gives build ids itself, even for a process that is gone before
        // we look.
        attr.set_build_id(1);
        if self
            .machine
            .kernel
            .open(&attr, Place::OWN_THREAD, None)
            .is_err()
        {
            attr.set_build_id(0);
        }
        Sampled {
            name: "dummy:u".into(),
            attr,
            class: Class::Software,
            cpus: None,
            leader: None,
            tracepoint: None,
        }
    }

    fn list(
        &mut self,
        encoder: &Encoder,
        list: &str,
        default_rate: Option<Rate>,
    ) -> Result<Vec<Sampled>> {
        let mut sampled: Vec<Sampled> = Vec::new();
        for item in syntax::parse(list)? {
            // A group is one for each PMU: its index, and its trial descriptor.
            let mut leaders: Vec<(String, usize, Box<dyn Descriptor>)> = Vec::new();
            for spec in &item.events {
                for event in encoder.encode(spec)? {
                    let pmu = event.pmu.clone();
                    let tracepoint = event.is_tracepoint().then(|| spec.head.clone());
                    let leader = leaders.iter().find(|(known, ..)| *known == pmu);
                    let opened =
                        self.event(event, leader.map(|(.., open)| &**open), default_rate)?;
                    let Some((accepted, open)) = opened else {
                        continue;
                    };
                    let accepted = Sampled {
                        leader: leader.map(|(_, at, _)| *at),
                        tracepoint,
                        ..accepted
                    };
                    if accepted.leader.is_none() {
                        leaders.push((pmu, sampled.len(), open));
                    }
                    sampled.push(accepted);
                }
            }
        }

        if sampled.is_empty() {
            bail!(
                "can't sample {list}: its PMU has none of the measured CPUs, or the process has \
                 ended"
            );
        }
        Ok(sampled)
    }

    fn rate(&mut self, wanted: Option<Rate>) -> Rate {
        let limit = self
            .machine
            .sysctl("perf_event_max_sample_rate")
            .and_then(|limit| limit.parse().ok())
            .unwrap_or(USUAL_FREQUENCY_LIMIT);
        match wanted {
            Some(Rate::Frequency(MAX_FREQUENCY)) => Rate::Frequency(limit),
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

    /// Gives up what the kernel refuses, in order of least loss. `None` if the event's PMU has none
    /// of the CPUs.
    fn event(
        &mut self,
        mut event: Event,
        leader: Option<&dyn Descriptor>,
        default_rate: Option<Rate>,
    ) -> Result<Option<(Sampled, Box<dyn Descriptor>)>> {
        ensure!(
            !matches!(event.class, Class::Uncore | Class::Tool(_)),
            "can't sample {}: uncore events and times can only be counted, with `pmuscope stat`",
            event.name
        );

        let cpus = event.attrs[0].cpus.clone();
        let fits = |place: &&Place| {
            cpus.as_ref()
                .zip(place.cpu())
                .is_none_or(|(cpus, cpu)| cpus.contains(&cpu))
        };
        let Some(&place) = self.places.iter().find(fits) else {
            return Ok(None);
        };

        let each = event.is_tracepoint().then_some(Rate::Period(1));
        let attempt = Attempt {
            rate: self.rate(event.rate.or(self.options.rate).or(default_rate).or(each)),
            place,
            leader,
        };

        // A plain user may not sample the kernel. Unless the event asks for that, user space alone
        // will do.
        let mut opened = self.open(&event, attempt, self.options.branch_sample_type());
        let restricted = opened.as_ref().is_err_and(is_denied)
            && !event.modifiers.chooses_levels()
            && !event.is_of_the_kernel();
        if restricted {
            event.restrict_to_user();
            opened = self.open(&event, attempt, self.options.branch_sample_type());
        }
        let (attr, open) = opened.map_err(|error| self.explain(&error, &event, attempt))?;

        if restricted {
            let note = "only user space is sampled: the kernel too needs root, or \
                        kernel.perf_event_paranoid of 1 or less";
            self.notes.push(note.into());
        }
        let name = event.name;
        let level = attr.precise_ip();
        if level < event.modifiers.precise.into() && !event.modifiers.most_precise {
            self.notes.push(format!(
                "{name} is sampled at precise level {level}, the highest that the kernel accepts"
            ));
        }

        Ok(Some((
            Sampled {
                name,
                attr,
                class: event.class,
                cpus,
                leader: None,
                tracepoint: None,
            },
            open,
        )))
    }

    /// Opens `event` at the highest precise level that the kernel accepts. The error is that of the
    /// plainest attribute.
    fn open(
        &self,
        event: &Event,
        attempt: Attempt,
        branches: Option<u64>,
    ) -> io::Result<(perf_event_attr, Box<dyn Descriptor>)> {
        let mut attr = sampling(attribute(&event.attrs[0], event.modifiers), attempt.rate);
        if self.options.data {
            attr.sample_type |= field::ADDR | field::DATA_SRC;
        }
        if branches.is_some() {
            attr.sample_type |= field::BRANCH_STACK;
        }
        if event.is_tracepoint() {
            attr.sample_type |= field::RAW;
            // One hit of a tracepoint may count for many, such as the nanoseconds that a task ran.
            if attempt.rate == Rate::Period(1) {
                attr.sample_type |= field::PERIOD;
            }
        }
        attr.branch_sample_type = branches.unwrap_or(0);

        if attempt.leader.is_none() {
            lead(&mut attr, event.modifiers);
        }
        if let Some(call_graph) = self.options.call_graph {
            call_graph.request(&mut attr);
        }

        // Intel's PEBS and Apple's PMU want guests left out, and AMD's IBS refuses to leave
        // anything out.
        let guests = if event.modifiers.chooses_machine() {
            vec![attr.exclude_guest()]
        } else {
            vec![1, 0]
        };

        let mut last = io::Error::other("no attempt");
        for precise in (0..=event.modifiers.precise).rev() {
            // Linux 6.0 and later count the samples that an event lost.
            for (guest, format) in guests
                .iter()
                .flat_map(|&guest| [(guest, PERF_FORMAT_LOST), (guest, 0)])
            {
                attr.set_precise_ip(precise.into());
                attr.set_exclude_guest(guest);
                attr.read_format = format.into();
                match self.machine.kernel.open(
                    &attr,
                    attempt.place,
                    attempt.leader.map(Descriptor::fd),
                ) {
                    Ok(open) => return Ok((attr, open)),
                    Err(error) => last = error,
                }
            }
        }
        Err(last)
    }

    /// Whether the CPU has Zen 3's branch sampling, whose driver then names an event for it.
    fn has_zen3_sampling(&self) -> bool {
        let alias = "bus/event_source/devices/cpu/events/branch-brs";
        self.machine.sys.read(alias).is_some()
    }

    /// Tells a fault of the event from a lack of branch records, by trying it without them.
    fn explain(&self, error: &io::Error, event: &Event, attempt: Attempt) -> anyhow::Error {
        let opens = |branches| self.open(event, attempt, branches).is_ok();
        match self
            .options
            .branch_sample_type()
            .filter(|_| !is_denied(error) && (opens(None) || !self.machine.has_core_pmu()))
        {
            Some(_) if self.options.call_graph == Some(CallGraph::Lbr) => anyhow!(
                "can't record LBR call stacks on {}: only the CPU's own events have them, on \
                 Intel from Haswell on, and few virtual machines pass them through. `--call-graph \
                 dwarf` works on any machine",
                event.name
            ),
            Some(_) if event.class == Class::Core && self.has_zen3_sampling() => anyhow!(
                "can't record branches on {}: this CPU records all taken branches, but only on \
                 the event branch-brs and at a fixed period. Give -b with neither -e nor -F, or \
                 `-e branch-brs -c {BRANCH_PERIOD}`",
                event.name
            ),
            Some(filter) if filter & !BRANCH_LEVELS != branch::ANY && opens(Some(branch::ANY)) => {
                anyhow!("this CPU records branches, but not with that filter: -b records all")
            }
            Some(_) if event.class != Class::Core && self.machine.has_core_pmu() => {
                anyhow!(
                    "can't record branches on {}: only the CPU's own events have them, so leave \
                     -e out",
                    event.name
                )
            }
            Some(_) => anyhow!(
                "can't record branches on {}: {NO_BRANCH_RECORDS}",
                event.name
            ),
            None => {
                let refusal = Refusal {
                    error,
                    class: event.class,
                    place: attempt.place,
                    attr: &attribute(&event.attrs[0], event.modifiers),
                };
                anyhow!(
                    "can't sample {}: {}",
                    event.name,
                    refusal.explain(self.machine)
                )
            }
        }
    }
}

/// What stays the same while an event's attribute is varied.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    rate: Rate,
    place: Place,
    leader: Option<&'a dyn Descriptor>,
}

fn sampling(mut attr: perf_event_attr, rate: Rate) -> perf_event_attr {
    attr.set_freq(matches!(rate, Rate::Frequency(_)).into());
    let (Rate::Period(number) | Rate::Frequency(number)) = rate;
    attr.sample_period = number;
    attr.sample_type = field::IDENTIFIER | field::IP | field::TID | field::TIME | field::CPU;
    // With a fixed period, asking for it makes a software event sample every occurrence.
    attr.sample_type |= if attr.freq() == 1 { field::PERIOD } else { 0 };
    attr.set_sample_id_all(1);
    // JIT compilers tell the times of their code by this clock.
    attr.set_use_clockid(1);
    attr.clockid = libc::CLOCK_MONOTONIC;
    attr.set_disabled(1);
    attr
}
