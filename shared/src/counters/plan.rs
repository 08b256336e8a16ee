//! Packs the events that are wanted into groups that fit their PMU.

use std::collections::BTreeMap;

use super::{Capacity, Class, Counter, Event};
use crate::text::counted;

/// Events that belong together: one item of `-e`, or those of one metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Want {
    pub name: String,
    pub events: Vec<Event>,
    pub tie: Tie,
}

/// How the events of a [`Want`] are to be grouped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tie {
    /// The events are grouped as the user typed them, and share a group with no other want.
    Typed,
    /// The events go in one group if they fit. Other metrics may share that group.
    Together,
    /// The events go in separate groups, because the catalog says that one group would not be
    /// scheduled.
    Apart,
}

/// What to count, in which groups.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub groups: Vec<Group>,
    /// The wants whose events are in several groups of one PMU, so that they are counted at
    /// different times.
    pub split: Vec<String>,
}

/// Events that the kernel puts on and off the counters together.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// The group's events, with the leader first.
    pub members: Vec<Member>,
    /// The metrics that it counts for.
    pub metrics: Vec<String>,
    /// The share of the time that it is expected to run, when the groups are multiplexed.
    pub share: f64,
    /// The run in which the group is counted, from 0, when the command is repeated to avoid
    /// multiplexing.
    pub pass: usize,
    tie: Tie,
}

/// An event of a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub event: Event,
    /// Every name that it was asked for by. Each gets a column.
    pub names: Vec<String>,
    /// The counter that the event gets in one valid assignment. The kernel may choose another.
    pub counter: Counter,
}

impl Group {
    fn empty(tie: Tie) -> Self {
        Group {
            members: Vec::new(),
            metrics: Vec::new(),
            share: 1.0,
            pass: 0,
            tie,
        }
    }

    /// The leader's event, whose PMU is that of the whole group.
    pub fn leader(&self) -> &Event {
        &self.members[0].event
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.members.iter().map(|member| &member.event)
    }

    /// Whether the group needs hardware counters, and so may be multiplexed.
    pub fn takes_counters(&self) -> bool {
        matches!(self.leader().class, Class::Core | Class::Uncore)
    }

    /// Whether `event` may join the group. The kernel only groups events on the same instances of
    /// the same PMU.
    fn can_hold(&self, event: &Event) -> bool {
        same_place(self.leader(), event)
    }

    fn lacks<'a>(&self, events: &[&'a Event]) -> Vec<&'a Event> {
        let mut lacking: Vec<&Event> = Vec::new();
        for event in events {
            if !self
                .events()
                .chain(lacking.iter().copied())
                .any(|held| held.same_as(event))
            {
                lacking.push(event);
            }
        }
        lacking
    }

    fn add(&mut self, events: &[&Event], want: &Want, capacity: Capacity) {
        for &event in events {
            // Copies that the user typed are counted as copies, but a top-down event has only one
            // place to be counted in.
            let shares =
                self.tie != Tie::Typed || capacity.is_slots(event) || capacity.needs_slots(event);
            match self
                .members
                .iter_mut()
                .find(|member| shares && member.event.same_as(event))
            {
                Some(member) if member.names.contains(&event.name) => {}
                Some(member) => member.names.push(event.name.clone()),
                None => {
                    let member = Member {
                        event: event.clone(),
                        names: vec![event.name.clone()],
                        counter: Counter::Free,
                    };
                    self.members.insert(
                        if capacity.is_slots(event) {
                            0
                        } else {
                            self.members.len()
                        },
                        member,
                    );
                }
            }
        }
        if want.tie != Tie::Typed && !self.metrics.contains(&want.name) {
            self.metrics.push(want.name.clone());
        }
    }
}

fn same_place(a: &Event, b: &Event) -> bool {
    a.pmu == b.pmu
        && a.attrs
            .iter()
            .map(|attr| (&attr.pmu, &attr.cpus))
            .eq(b.attrs.iter().map(|attr| (&attr.pmu, &attr.cpus)))
}

impl Plan {
    /// Plans `wants`. `capacities` has an entry for the PMU of each event, and each want that has
    /// `topdown-*` events of Intel's has `slots` too.
    pub fn new(wants: &[Want], capacities: &BTreeMap<String, Capacity>) -> Self {
        let mut parts: Vec<(&Want, Vec<&Event>)> = Vec::new();
        for want in wants {
            let first = parts.len();
            for event in &want.events {
                let grouped = match event.class {
                    Class::Core | Class::Uncore => true,
                    Class::Software => want.tie == Tie::Typed,
                    Class::Tool(_) => false,
                };
                match parts[first..]
                    .iter_mut()
                    .find(|(_, part)| grouped && same_place(part[0], event))
                {
                    Some((_, part)) => part.push(event),
                    None => parts.push((want, vec![event])),
                }
            }
        }
        // Groups that the user typed keep their order. The largest metrics that fit come next, so
        // that smaller ones can fill the gaps that they leave.
        let fits = |part: &[&Event]| capacities[&part[0].pmu].assign(part).is_some();
        parts.sort_by_cached_key(|(want, part)| match want.tie {
            Tie::Typed => (0, 0),
            Tie::Together => (if fits(part) { 1 } else { 2 }, usize::MAX - part.len()),
            Tie::Apart => (3, 0),
        });

        let mut plan = Plan::default();
        for (want, part) in parts {
            plan.place(want, &part, capacities[&part[0].pmu]);
        }
        for (pmu, &capacity) in capacities {
            plan.schedule(pmu, capacity);
        }

        plan
    }

    /// How many times a command must run for every group to count all of the time.
    pub fn passes(&self) -> usize {
        self.groups
            .iter()
            .map(|group| group.pass + 1)
            .max()
            .unwrap_or(1)
    }

    /// The plan in two sentences.
    pub fn summary(&self) -> String {
        let events = counted(
            self.groups.iter().map(|group| group.members.len()).sum(),
            "event",
        );
        let turns = match self.passes() {
            1 => "All count at once.".into(),
            passes => format!(
                "They are multiplexed; with --no-multiplex, a command runs {passes} times instead."
            ),
        };
        format!(
            "{events} in {}. {turns}",
            counted(self.groups.len(), "group")
        )
    }

    /// Places the events of one PMU in a single group if they fit, and otherwise piece by piece.
    fn place(&mut self, want: &Want, events: &[&Event], capacity: Capacity) {
        let own = self.groups.len();
        let (topdown, others): (Vec<&Event>, Vec<&Event>) = events
            .iter()
            .partition(|event| capacity.is_slots(event) || capacity.needs_slots(event));
        let distinct = Group::empty(want.tie).lacks(events);
        let whole = want.tie != Tie::Apart
            && capacity
                .assign(if want.tie == Tie::Typed {
                    events
                } else {
                    &distinct
                })
                .is_some();

        let pieces: Vec<&[&Event]> = match whole {
            true => vec![events],
            false => Some(&topdown[..])
                .into_iter()
                .filter(|piece| !piece.is_empty())
                .chain(others.chunks(1))
                .collect(),
        };

        let mut homes = Vec::new();
        for piece in pieces {
            let home = self
                .home(piece, want.tie, own, capacity)
                .unwrap_or_else(|| {
                    self.groups.push(Group::empty(want.tie));
                    self.groups.len() - 1
                });
            self.groups[home].add(piece, want, capacity);
            homes.push(home);
        }

        if homes.iter().any(|&home| home != homes[0]) && !self.split.contains(&want.name) {
            self.split.push(want.name.clone());
        }
    }

    /// Finds the group that has room for `piece` and already holds the most of its events. The
    /// groups from index `own` on belong to the same want.
    fn home(&self, piece: &[&Event], tie: Tie, own: usize, capacity: Capacity) -> Option<usize> {
        let cost = |(at, group): (usize, &Group)| {
            let lacking = if tie == Tie::Typed {
                piece.to_vec()
            } else {
                group.lacks(piece)
            };
            let open = match tie {
                Tie::Typed => at >= own,
                Tie::Together => group.tie == Tie::Together && group.takes_counters(),
                Tie::Apart => false,
            };
            let fits = || {
                capacity
                    .assign(
                        &group
                            .events()
                            .chain(lacking.iter().copied())
                            .collect::<Vec<_>>(),
                    )
                    .is_some()
            };
            (lacking.is_empty() || (open && fits())).then_some((lacking.len(), at))
        };

        let candidates = self
            .groups
            .iter()
            .enumerate()
            .filter(|(_, group)| group.can_hold(piece[0]));
        candidates.filter_map(cost).min().map(|(_, at)| at)
    }

    /// Works out the counters, running shares and passes of one PMU's groups.
    fn schedule(&mut self, pmu: &str, capacity: Capacity) {
        let mut groups: Vec<_> = self
            .groups
            .iter_mut()
            .filter(|group| group.leader().pmu == pmu && group.takes_counters())
            .collect();
        let events: Vec<Vec<Event>> = groups
            .iter()
            .map(|group| group.events().cloned().collect())
            .collect();
        let assign = |chosen: &[usize]| {
            capacity.assign(
                &chosen
                    .iter()
                    .flat_map(|&at| &events[at])
                    .collect::<Vec<_>>(),
            )
        };
        // Simulate multiplexing. At each tick the kernel moves the first group to the back, then
        // schedules groups until one does not fit.
        let mut turns = vec![0; groups.len()];
        for first in 0..groups.len() {
            let mut seated = Vec::new();
            for at in (first..groups.len()).chain(0..first) {
                seated.push(at);
                if at != first && assign(&seated).is_none() {
                    break;
                }
                turns[at] += 1;
            }
        }

        let mut passes: Vec<Vec<usize>> = Vec::new();
        for (at, group) in groups.iter_mut().enumerate() {
            group.share = f64::from(turns[at]) / events.len() as f64;

            let has_room = |pass: &Vec<usize>| assign(&[pass, &[at][..]].concat()).is_some();
            group.pass = passes.iter().position(has_room).unwrap_or(passes.len());
            passes.resize(passes.len().max(group.pass + 1), Vec::new());
            passes[group.pass].push(at);

            let alone = Capacity {
                busy: 0,
                watchdog: false,
                ..capacity
            };
            let counters =
                assign(&[at]).or_else(|| alone.assign(&events[at].iter().collect::<Vec<_>>()));
            for (member, to) in group.members.iter_mut().zip(counters.into_iter().flatten()) {
                member.counter = to;
            }
        }
    }
}
