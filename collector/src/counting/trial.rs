//! Tries single events on the kernel, and adapts those that it refuses as they are.

use std::io;

use pmuscope_shared::counters::{Class, Event, Tool};

use super::group::{explain, open_group};
use crate::kernel::{Place, is_denied};
use crate::machine::Machine;
use crate::target::Target;

/// What must change for the kernel to count an event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Adaptation {
    /// Whether the event must exclude the kernel, because this user may not count there.
    pub user_only: bool,
    /// Whether the event must exclude guests, because the driver can't count in them. Apple's
    /// driver requires this.
    pub host_only: bool,
    /// The boxes of an uncore unit that refuse the event, each with the reason.
    pub refusing_boxes: Vec<(String, String)>,
}

impl Adaptation {
    pub fn apply(&self, event: &mut Event) {
        if self.user_only {
            event.restrict_to_user();
        }
        event.modifiers.host |= self.host_only;
        let refuses = |pmu: &String| self.refusing_boxes.iter().any(|(name, _)| name == pmu);
        event.attrs.retain(|attr| !refuses(&attr.pmu));
    }
}

/// Tries events at the places of a target.
pub struct Trial<'a> {
    machine: &'a Machine,
    target: &'a Target,
    places: Vec<Place>,
}

impl<'a> Trial<'a> {
    pub fn new(machine: &'a Machine, target: &'a Target) -> Self {
        let places = target.places(machine).into_iter().map(|(place, _)| place);
        Trial {
            machine,
            target,
            places: places.collect(),
        }
    }

    /// How `event` opens, alone or behind the `leader` that it needs, or why it does not.
    pub fn event(&self, leader: Option<&Event>, event: &Event) -> Result<Adaptation, String> {
        let has_cgroups = !self.target.cgroups().is_empty();
        match event.class {
            Class::Uncore | Class::Tool(Tool::User | Tool::System) if has_cgroups => {
                Err("it can't be told apart by cgroup: count it with -a".into())
            }
            Class::Tool(_) => Ok(Adaptation::default()),
            Class::Uncore => self.on_each_box(event),
            Class::Core | Class::Software => self.on_target(leader, event),
        }
    }

    fn on_each_box(&self, event: &Event) -> Result<Adaptation, String> {
        let mut refusing_boxes = Vec::new();
        for (instance, attr) in event.attrs.iter().enumerate() {
            let reader = attr.cpus.as_deref().and_then(<[u32]>::first);
            let refusal = match reader.map(|&cpu| Place::Cpu(cpu)) {
                None => Some("none of its CPUs is online".into()),
                Some(place) => open_group(self.machine, &[event], instance, place, None)
                    .err()
                    .map(|error| explain(self.machine, &error, event, place)),
            };
            refusing_boxes.extend(refusal.map(|reason| (attr.pmu.clone(), reason)));
        }
        if refusing_boxes.len() == event.attrs.len() {
            return Err(refusing_boxes.swap_remove(0).1);
        }
        Ok(Adaptation {
            refusing_boxes,
            ..Adaptation::default()
        })
    }

    fn on_target(&self, leader: Option<&Event>, event: &Event) -> Result<Adaptation, String> {
        let cpus = event.attrs[0].cpus.as_deref();
        let fits = |place: &Place| {
            let both = place.cpu().zip(cpus);
            both.is_none_or(|(cpu, cpus)| cpus.contains(&cpu)) && place.is_alive(self.machine)
        };
        let place = self.places.iter().copied().find(fits);
        let place =
            place.ok_or("its PMU has none of the measured CPUs, or the process has ended")?;

        let error = match self.open(leader, event, place, false) {
            Ok(adaptation) => return Ok(adaptation),
            Err(error) => error,
        };
        if !is_denied(&error) || event.modifiers.chooses_levels() {
            return Err(explain(self.machine, &error, event, place));
        }
        match self.open(leader, event, place, true) {
            Ok(adaptation) if !event.is_of_the_kernel() => Ok(adaptation),
            Err(second) if second.raw_os_error() != Some(libc::EINVAL) => {
                let mut restricted = event.clone();
                restricted.restrict_to_user();
                Err(explain(self.machine, &second, &restricted, place))
            }
            // The event has no meaning, or no filter, for user space alone.
            _ => Err(explain(self.machine, &error, event, place)),
        }
    }

    /// Opens `event` with guests or, if the driver refuses that, without them.
    fn open(
        &self,
        leader: Option<&Event>,
        event: &Event,
        place: Place,
        user_only: bool,
    ) -> io::Result<Adaptation> {
        let attempt = |host_only| {
            let adaptation = Adaptation {
                user_only,
                host_only,
                ..Adaptation::default()
            };
            let mut events: Vec<Event> = leader.into_iter().chain([event]).cloned().collect();
            for event in &mut events {
                adaptation.apply(event);
            }
            let events: Vec<&Event> = events.iter().collect();
            open_group(self.machine, &events, 0, place, None).map(|_| adaptation)
        };
        attempt(false).or_else(|error| {
            let is_unsupported =
                matches!(error.raw_os_error(), Some(libc::EOPNOTSUPP | libc::EINVAL));
            if is_unsupported && event.class == Class::Core && !event.modifiers.chooses_machine() {
                attempt(true).map_err(|_| error)
            } else {
                Err(error)
            }
        })
    }
}
