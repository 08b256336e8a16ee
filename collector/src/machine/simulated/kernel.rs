//! A simulation of `perf_event_open`. Time advances only when a group is read, and each reading
//! covers one second.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::RawFd;
use std::sync::{Arc, Mutex, MutexGuard};

use perf_event_open_sys::bindings::{
    PERF_FORMAT_GROUP, PERF_FORMAT_TOTAL_TIME_ENABLED, perf_event_attr,
};

use super::ring::SmallRing;
use crate::kernel::{Descriptor, Kernel, Place, Ring};

const SECOND: u64 = 1_000_000_000;

/// An event that was opened.
#[derive(Clone)]
pub struct Opened {
    pub attr: perf_event_attr,
    pub place: Place,
    /// The members before it in its group.
    pub before: Vec<perf_event_attr>,
    /// The index of its group's leader, which may be its own.
    leader: usize,
    is_on: bool,
    /// Whether its CPU has gone offline, which stops the event for good and breaks up its group.
    is_detached: bool,
    enabled: u64,
    running: u64,
}

type Rule<T> = Box<dyn Fn(&Opened) -> T + Send + Sync>;

/// How the simulated kernel behaves.
pub struct Rules {
    /// The errno for an event that is being opened.
    pub refuse: Rule<Option<i32>>,
    /// The share of the time that a group runs, given its last member.
    pub share: Rule<f64>,
    /// What an event counts in a second. By default that is a million times `config + 1`, of the
    /// config's lower 16 bits.
    pub rate: Rule<f64>,
    /// How many counters each PMU has. If the enabled events need more, they all run half of the
    /// time.
    pub counters: usize,
    /// Whether events keep counting while they are reported as multiplexed out.
    pub counts_while_waiting: bool,
    pub filtered: bool,
    /// The records for the ring of the first CPU, which come a few at a time.
    pub records: Vec<Vec<u8>>,
}

impl Default for Rules {
    fn default() -> Self {
        Rules {
            refuse: Box::new(|_| None),
            share: Box::new(|_| 1.0),
            rate: Box::new(|it| ((it.attr.config & 0xffff) + 1) as f64 * 1e6),
            counters: usize::MAX,
            counts_while_waiting: false,
            filtered: false,
            records: Vec::new(),
        }
    }
}

#[derive(Default)]
struct State {
    opened: Vec<Opened>,
    offline: BTreeSet<u32>,
}

impl State {
    /// The events of the group that the event at this index leads.
    fn group(&self, leader: usize) -> Vec<&Opened> {
        let members = self.opened.iter().filter(|it| it.leader == leader);
        members.collect()
    }

    /// How many enabled events compete with `event` for its PMU at its place.
    fn rivals(&self, event: &Opened) -> usize {
        let competes = |it: &&Opened| {
            it.attr.type_ == event.attr.type_
                && it.place == event.place
                && self.opened[it.leader].is_on
        };
        self.opened.iter().filter(competes).count()
    }
}

#[derive(Clone)]
pub struct Simulated {
    rules: Arc<Rules>,
    state: Arc<Mutex<State>>,
}

impl Simulated {
    pub fn new(rules: Rules) -> Self {
        Simulated {
            rules: Arc::new(rules),
            state: Arc::default(),
        }
    }

    pub fn opened(&self) -> Vec<Opened> {
        self.state().opened.clone()
    }

    pub fn set_online(&self, cpu: u32, is_online: bool) {
        let mut state = self.state();
        if is_online {
            state.offline.remove(&cpu);
            return;
        }
        state.offline.insert(cpu);
        for event in state
            .opened
            .iter_mut()
            .filter(|it| it.place == Place::Cpu(cpu))
        {
            event.is_detached = true;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// The descriptor of the event at `index`. It is negative so that `poll` ignores it.
fn fd(index: usize) -> RawFd {
    -2 - index as RawFd
}

impl Kernel for Simulated {
    fn open(
        &self,
        attr: &perf_event_attr,
        place: Place,
        leader: Option<RawFd>,
    ) -> io::Result<Box<dyn Descriptor>> {
        let mut state = self.state();
        let index = state.opened.len();
        let leader = leader.map_or(index, |fd| (-2 - fd) as usize);
        let opened = Opened {
            attr: *attr,
            place,
            before: state.group(leader).iter().map(|it| it.attr).collect(),
            leader,
            is_on: attr.enable_on_exec() == 1,
            is_detached: false,
            enabled: 0,
            running: 0,
        };

        let is_offline = matches!(place, Place::Cpu(cpu) if state.offline.contains(&cpu));
        let member_is_pinned = leader != index && attr.pinned() == 1;
        let errno = (is_offline.then_some(libc::ENODEV))
            .or(member_is_pinned.then_some(libc::EINVAL))
            .or_else(|| (self.rules.refuse)(&opened));
        if let Some(errno) = errno {
            return Err(io::Error::from_raw_os_error(errno));
        }

        state.opened.push(opened);
        Ok(Box::new(Event {
            kernel: self.clone(),
            index,
        }))
    }

    fn is_filtered(&self) -> bool {
        self.rules.filtered
    }

    fn run_on(&self, _cpus: &[u32], work: &mut (dyn FnMut() + Send)) {
        work();
    }
}

struct Event {
    kernel: Simulated,
    index: usize,
}

impl Event {
    /// Lets a second pass for the group that this event leads.
    fn tick(&self, state: &mut State) {
        let rules = &self.kernel.rules;
        let last = *state
            .group(self.index)
            .last()
            .expect("it is in its own group");
        let is_multiplexed = state.rivals(last) > rules.counters;
        let share = (rules.share)(last) * if is_multiplexed { 0.5 } else { 1.0 };
        for event in state.opened.iter_mut().filter(|it| it.leader == self.index) {
            event.enabled += SECOND;
            event.running += (SECOND as f64 * share) as u64;
        }
    }
}

impl Descriptor for Event {
    fn fd(&self) -> RawFd {
        fd(self.index)
    }

    fn set_enabled(&self, enabled: bool) -> io::Result<()> {
        self.kernel.state().opened[self.index].is_on = enabled;
        Ok(())
    }

    fn read(&self, words: &mut [u64]) -> io::Result<usize> {
        let mut state = self.kernel.state();
        let format = state.opened[self.index].attr.read_format as u32;
        if format & PERF_FORMAT_GROUP == 0 {
            // This is a sampling event, whose count and lost samples both read as 0.
            words.fill(0);
            return Ok(words.len());
        }

        let members = if state.opened[self.index].is_detached {
            vec![&state.opened[self.index]]
        } else {
            self.tick(&mut state);
            state.group(self.index)
        };
        let mut reading = vec![members.len() as u64];
        if format & PERF_FORMAT_TOTAL_TIME_ENABLED != 0 {
            reading.extend([members[0].enabled, members[0].running]);
        }
        let rules = &self.kernel.rules;
        let count = |it: &&Opened| {
            let time = if rules.counts_while_waiting {
                it.enabled
            } else {
                it.running
            };
            (rules.rate)(it) * (time as f64 / SECOND as f64)
        };
        reading.extend(members.iter().map(|it| count(it).round() as u64));
        words[..reading.len()].copy_from_slice(&reading);
        Ok(reading.len())
    }

    fn id(&self) -> io::Result<u64> {
        // The first real event of the first CPU has id 1, so that records can be made ahead.
        let Opened { attr, place, .. } = &self.kernel.state().opened[self.index];
        Ok(if attr.mmap() == 0 && place.cpu() == Some(0) {
            1
        } else {
            100 + self.index as u64
        })
    }

    fn map(&self, _pages: usize) -> io::Result<Box<dyn Ring>> {
        let is_first = self.kernel.state().opened[self.index].place.cpu() == Some(0);
        let records: &[Vec<u8>] = if is_first {
            &self.kernel.rules.records
        } else {
            &[]
        };
        Ok(Box::new(SmallRing::new(records)))
    }

    fn redirect(&self, _owner: RawFd) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.kernel.state().opened[self.index].is_on = false;
    }
}
