//! The kind of each stretch of a thread's time.

use std::rc::Rc;

use super::place::{Reader, Reading};
use super::{Facts, Kind};
use crate::perfdata::WaitCause;
use crate::profile::waits::{Length, Spent, State};
use crate::profile::{Profile, StackId};
use crate::session::spelling::is_name_of;
use crate::session::{EventId, ThreadId};

/// What a page fault is taken to cost if that was not measured.
const USUAL_FAULT_NANOSECONDS: f64 = 1000.0;
/// The kernel's own account of its time goes by ticks, so it says little of a shorter run.
const MIN_ACCOUNTED_NANOSECONDS: f64 = 2e8;

/// Some of a thread's time, of one kind and with one stack.
#[derive(Clone)]
pub struct Stretch {
    pub thread: ThreadId,
    pub kind: Kind,
    pub reading: Rc<Reading>,
    pub length: Length,
    pub is_blocked: bool,
    pub is_estimate: bool,
    /// Its part of the wall time, once that is known.
    pub share: f64,
}

/// The stretches of the threads that `is_member` picks.
pub fn classify(
    profile: &Profile,
    reader: &mut Reader,
    facts: &Facts,
    is_member: &dyn Fn(ThreadId) -> bool,
) -> Vec<Stretch> {
    let has_children = profile.waits.processes.len() > 1;
    let mut stretches = Vec::new();
    let mut hidden = 0.0;
    for spent in profile
        .waits
        .spent
        .iter()
        .filter(|spent| is_member(spent.thread))
    {
        // This is time in a kernel that may not be sampled. It is shared out below.
        if spent.state == State::Running
            && spent.stack == StackId::EMPTY
            && profile.waits.hides_kernel
        {
            hidden += spent.length.nanoseconds;
            continue;
        }

        let reading = reader.read(spent.stack);
        stretches.push(Stretch {
            thread: spent.thread,
            kind: kind_of(spent, &reading, has_children),
            reading,
            length: spent.length,
            is_blocked: spent.state == State::Blocked,
            is_estimate: spent.is_estimate,
            share: 0.0,
        });
    }

    let mut places = Places {
        profile,
        reader,
        is_member,
    };
    add_hidden_kernel(&mut stretches, hidden, &mut places, facts);
    split_quota(&mut stretches, facts.throttled_nanoseconds);
    split_bottleneck(&mut stretches, &mut places, facts);
    stretches
}

fn kind_of(spent: &Spent, reading: &Reading, has_children: bool) -> Kind {
    let calls = |words: &[&str]| {
        let mut names = reading
            .callees
            .iter()
            .map(|place| place.function.to_ascii_lowercase());
        names.any(|name| words.iter().any(|word| name.contains(word)))
    };
    match (spent.state, spent.cause) {
        (State::Runnable, _) => Kind::CpuWait,
        (State::Running, _) => match &reading.kernel {
            _ if reading.follows_system_call => Kind::SystemCalls,
            None => Kind::Computing,
            Some(names) if names.iter().any(|name| name.contains("syscall")) => Kind::SystemCalls,
            // Without the kernel's symbols, what is no system call is most likely a fault.
            Some(names)
                if names.is_empty()
                    || names
                        .iter()
                        .any(|name| name.contains("fault") || name.contains("abort")) =>
            {
                Kind::PageFaults
            }
            Some(_) => Kind::Kernel,
        },
        (_, WaitCause::Lock) => Kind::Lock,
        (_, WaitCause::Futex) if calls(&["cond", "join"]) => Kind::Thread,
        (_, WaitCause::Futex) if calls(&["mutex", "rwlock", "_lock"]) => Kind::Lock,
        (_, WaitCause::Futex) => Kind::Thread,
        (_, WaitCause::Sleep) => Kind::Sleep,
        (_, WaitCause::Disk) => Kind::Io,
        (_, WaitCause::Pipe) => Kind::Pipe,
        (_, WaitCause::Socket) => Kind::Network,
        (_, WaitCause::Poll | WaitCause::Device) => Kind::Events,
        (_, WaitCause::Child) => Kind::Child,
        // A shell waits for its children by waiting for their signal.
        (_, WaitCause::Signal) if has_children => Kind::Child,
        (_, WaitCause::Signal) => Kind::Sleep,
        (_, WaitCause::PageFault) => Kind::PageFaults,
        (_, WaitCause::Unknown) => Kind::Blocked,
    }
}

/// Finds where the members had the samples of an event.
struct Places<'a, 'b> {
    profile: &'a Profile,
    reader: &'a mut Reader<'b>,
    is_member: &'a dyn Fn(ThreadId) -> bool,
}

/// A thread and a stack, with a weight.
type Weighted = (ThreadId, Rc<Reading>, f64);

impl Places<'_, '_> {
    fn of_event(&mut self, name: &str) -> Vec<Weighted> {
        let events = &self.profile.events;
        let is_it = |event: EventId| is_name_of(name, &events[event.0 as usize].name);
        let samples = self.profile.waits.samples.iter();
        let samples = samples.filter(|it| is_it(it.event) && (self.is_member)(it.thread));
        samples
            .map(|it| (it.thread, self.reader.read(it.stack), it.sum.period as f64))
            .collect()
    }
}

fn nanoseconds_of(stretches: &[Stretch], is_wanted: impl Fn(Kind) -> bool) -> f64 {
    let wanted = stretches
        .iter()
        .filter(|it| is_wanted(it.kind) && !it.is_blocked);
    wanted.map(|it| it.length.nanoseconds).sum()
}

fn total(places: &[Weighted]) -> f64 {
    places.iter().map(|(.., weight)| weight).sum()
}

/// Adds so many `nanoseconds` of `kind`, in proportion to the weights of `places`.
fn add_inferred(
    stretches: &mut Vec<Stretch>,
    kind: Kind,
    nanoseconds: f64,
    mut places: Vec<Weighted>,
) {
    if places.is_empty() {
        places.push((ThreadId::default(), Rc::default(), 1.0));
    }
    let whole = total(&places);
    for (thread, reading, weight) in places.into_iter().filter(|_| nanoseconds > 0.0) {
        stretches.push(Stretch {
            thread,
            kind,
            reading,
            length: Length {
                nanoseconds: nanoseconds * weight / whole,
                ..Length::default()
            },
            is_blocked: false,
            is_estimate: true,
            share: 0.0,
        });
    }
}

/// Divides the time in the kernel, where that may not be sampled, between page faults and system
/// calls.
///
/// Faults can be sampled in user mode. So can the end of a system call: a timer that fires while
/// the kernel has interrupts off is taken at the next instruction of the program.
fn add_hidden_kernel(
    stretches: &mut Vec<Stretch>,
    mut hidden: f64,
    places: &mut Places,
    facts: &Facts,
) {
    // A hypervisor that takes the CPU away costs samples too, which the kernel's own account shows.
    let running = nanoseconds_of(stretches, Kind::is_running) + hidden;
    if let Some(share) = facts
        .kernel_share
        .filter(|_| running >= MIN_ACCOUNTED_NANOSECONDS)
    {
        let excess = (hidden - share * running).max(0.0);
        hidden -= excess;
        for stretch in stretches
            .iter_mut()
            .filter(|it| it.kind.is_running() && !it.is_blocked)
        {
            stretch.length.nanoseconds *= 1.0 + excess / (running - hidden - excess);
        }
    }

    let faults = places.of_event("page-faults");
    let calls = stretches.iter().filter(|it| it.kind == Kind::SystemCalls);
    let calls =
        Vec::from_iter(calls.map(|it| (it.thread, it.reading.clone(), it.length.nanoseconds)));
    let by_cost = total(&faults) * facts.fault_nanoseconds.unwrap_or(USUAL_FAULT_NANOSECONDS);

    // A fault's cost varies severalfold, so faults get all if there is hardly a sign of calls.
    let are_only_faults = by_cost > hidden / 5.0 && total(&calls) < hidden / 20.0;
    let in_faults = if are_only_faults {
        hidden
    } else {
        by_cost.min(hidden)
    };
    add_inferred(stretches, Kind::PageFaults, in_faults, faults);
    add_inferred(stretches, Kind::SystemCalls, hidden - in_faults, calls);
}

/// A thread that its cgroup holds back looks like any other that waits for a CPU.
fn split_quota(stretches: &mut Vec<Stretch>, throttled: f64) {
    if throttled == 0.0 {
        return;
    }
    // The quota has stopped CPUs, and with them as many threads as were ready for each.
    let running = nanoseconds_of(stretches, Kind::is_running);
    let waiting = nanoseconds_of(stretches, |kind| kind == Kind::CpuWait);
    let part = (throttled / (throttled + running) * (running + waiting) / waiting).min(1.0);

    let mut held_back = Vec::new();
    for stretch in stretches.iter_mut().filter(|it| it.kind == Kind::CpuWait) {
        held_back.push(Stretch {
            kind: Kind::Quota,
            length: stretch.length.times(part),
            is_estimate: true,
            ..stretch.clone()
        });
        stretch.length = stretch.length.times(1.0 - part);
    }
    stretches.extend(held_back);
}

/// Takes the bottleneck's share out of the computing, and puts it where its event was sampled.
fn split_bottleneck(stretches: &mut Vec<Stretch>, places: &mut Places, facts: &Facts) {
    let Some(bottleneck) = facts
        .bottleneck
        .as_ref()
        .filter(|it| it.kind != Kind::Computing)
    else {
        return;
    };
    let mut located = facts
        .locating_event
        .as_ref()
        .map(|event| places.of_event(event))
        .unwrap_or_default();
    let computing = stretches.iter().filter(|it| it.kind == Kind::Computing);
    if located.is_empty() {
        located.extend(computing.map(|it| (it.thread, it.reading.clone(), it.length.nanoseconds)));
    }
    let lost = nanoseconds_of(stretches, |kind| kind == Kind::Computing) * bottleneck.share;

    // The time is taken from the functions that have the events, and none can lose more than it
    // has.
    let function = |reading: &Reading| {
        reading
            .own
            .as_ref()
            .map(|own| (own.spot.module, own.function.clone()))
    };
    let mut accounts = foldhash::HashMap::<_, (f64, f64)>::default();
    for stretch in stretches.iter().filter(|it| it.kind == Kind::Computing) {
        accounts.entry(function(&stretch.reading)).or_default().0 += stretch.length.nanoseconds;
    }
    let whole = total(&located);
    for (_, reading, weight) in &mut located {
        *weight *= lost / whole;
        accounts.entry(function(reading)).or_default().1 += *weight;
    }
    for stretch in stretches.iter_mut().filter(|it| it.kind == Kind::Computing) {
        let (has, owes) = accounts[&function(&stretch.reading)];
        stretch.length = stretch.length.times((1.0 - owes / has).max(0.0));
    }
    for (_, reading, weight) in &mut located {
        let (has, owes) = accounts[&function(reading)];
        *weight *= (has / owes).min(1.0);
    }
    add_inferred(stretches, bottleneck.kind, total(&located), located);
}
