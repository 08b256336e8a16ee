//! Which columns of some counts hold each event of a graph, and which of them one metric should
//! use.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::counters::kernel_events::{is_clock, is_time};
use crate::counters::{CountedEvent, Counts, EventName, generic, is_arm_core};
use crate::metric::Graph;
use crate::metric::graph::{EventUse, core_types};

/// The columns of some counts, by name.
pub struct Index<'a> {
    events: &'a [CountedEvent],
    by_spelling: HashMap<String, Vec<usize>>,
    by_name: HashMap<EventName, Vec<usize>>,
    /// For each column, whether some row has a count. With no rows yet, all may.
    pub counted: Vec<bool>,
    /// For each column, the running share of its first count. Members of one group have the same
    /// share.
    shares: Vec<Option<f64>>,
    /// Whether perf added `:u` to every event, as it does when it may not count the kernel.
    pub user_only: bool,
    /// The modifiers that some events have, with those of user mode first.
    modifiers: Vec<String>,
}

/// The columns of a graph's events, in a view where a formula's plain event may match a count that
/// has certain modifiers.
pub struct Columns<'a> {
    pub index: &'a Index<'a>,
    /// For each event of the graph, the columns that hold it, in order.
    pub copies: Vec<Vec<usize>>,
    /// The modifiers, unless they are none or are on every event of the counts.
    pub modifiers: Option<&'a str>,
}

impl<'a> Index<'a> {
    pub fn new(counts: &'a Counts) -> Self {
        let first_count = |column: usize| {
            counts
                .rows
                .iter()
                .map(|row| row.counts[column])
                .find(|it| it.value().is_some())
        };
        let shares: Vec<_> = (0..counts.events.len())
            .map(|column| first_count(column)?.running())
            .collect();
        let counted: Vec<bool> = shares
            .iter()
            .map(|share| counts.rows.is_empty() || share.is_some())
            .collect();
        let names: Vec<EventName> = counts
            .events
            .iter()
            .map(|event| EventName::new(&event.name))
            .collect();

        let counted_events = names
            .iter()
            .zip(&counted)
            .filter(|(name, counted)| **counted && !is_time(&name.name));
        let modifiers: BTreeSet<String> = counted_events
            .map(|(name, _)| name.modifiers.replace('R', ""))
            .collect();
        let is_user_mode = |modifiers: &String| modifiers.contains('u') && !modifiers.contains('k');
        let user_only = !modifiers.is_empty() && modifiers.iter().all(is_user_mode);
        let mut modifiers: Vec<String> = modifiers.into_iter().collect();
        modifiers.retain(|it| !it.is_empty());
        modifiers.sort_by_key(|it| !it.contains('u'));

        let core_types = core_types(counts);
        let mut by_name = HashMap::<EventName, Vec<usize>>::default();
        let mut by_spelling = HashMap::<String, Vec<usize>>::default();
        for (column, name) in names.iter().enumerate() {
            by_spelling
                .entry(counts.events[column].name.to_ascii_lowercase())
                .or_default()
                .push(column);
            by_name.entry(name.clone()).or_default().push(column);

            // If only one PMU can have an event, a formula may leave that PMU out. The count of one
            // uncore box or of one core type is only a part of the event, so it does not match the
            // bare name.
            let is_box =
                name.pmu.ends_with(|c: char| c.is_ascii_digit()) && !is_arm_core(&name.pmu);
            let is_part = is_box || core_types.contains(&name.pmu);
            if !name.pmu.is_empty() && !name.name.is_empty() && !is_part {
                by_name.entry(name.on("")).or_default().push(column);
            }
        }
        Index {
            events: &counts.events,
            by_spelling,
            by_name,
            counted,
            shares,
            user_only,
            modifiers,
        }
    }

    /// The ways to find the events of `graph`, the most exact first. A metric keeps to one of them,
    /// so that it never divides a count of user mode by one of all modes.
    pub fn views(&'a self, graph: &Graph) -> Vec<Columns<'a>> {
        let view = |modifiers: Option<&'a str>| Columns {
            index: self,
            copies: (graph.events.iter())
                .map(|event| self.copies(event, modifiers))
                .collect(),
            modifiers,
        };
        let others = self.modifiers.iter().map(|it| Some(it.as_str()));
        [None].into_iter().chain(others).map(view).collect()
    }

    fn copies(&self, event: &EventUse, modifiers: Option<&str>) -> Vec<usize> {
        let name = &event.name;
        let names_mode = name.modifiers.contains(['u', 'k']);
        let added: Vec<&str> = match modifiers {
            None if names_mode => vec![""],
            // A formula that names a mode compares it with all modes.
            Some(_) if names_mode => return Vec::new(),
            // A clock runs in all modes, whichever it is asked for.
            _ if is_clock(&name.name) => [""]
                .into_iter()
                .chain(self.modifiers.iter().map(String::as_str))
                .chain(["u"])
                .collect(),
            Some(modifiers) => vec![modifiers],
            None if self.user_only => vec!["", "u"],
            None => vec![""],
        };

        let names = spellings(event);
        let is_as_written = added[0].is_empty() && names[0] == *name;
        let exact = is_as_written
            .then(|| self.by_spelling.get(&event.spelling.to_ascii_lowercase()))
            .flatten();
        let with_modifiers = |added: &&str| {
            names.iter().find_map(|name| {
                let modifiers = [added, name.modifiers.as_str()].concat();
                self.by_name.get(&name.with_modifiers(modifiers))
            })
        };
        let found = exact.or_else(|| added.iter().find_map(with_modifiers));

        let mut copies = found.cloned().unwrap_or_default();
        if copies.iter().any(|&column| self.counted[column]) {
            copies.retain(|&column| self.counted[column]);
        }
        copies
    }
}

impl Columns<'_> {
    /// Whether some row has a count of an event of the graph.
    pub fn is_counted(&self, event: usize) -> bool {
        self.copies[event]
            .iter()
            .any(|&column| self.index.counted[column])
    }

    /// Chooses a column for each of `events` that has one, preferring columns that appear to have
    /// been counted together.
    pub fn choose(&self, events: &[usize]) -> HashMap<usize, usize> {
        let events: Vec<usize> = events
            .iter()
            .copied()
            .filter(|&event| !self.copies[event].is_empty())
            .collect();
        if self.index.events.iter().any(|event| event.group.is_some()) {
            self.by_group(events)
        } else {
            self.by_shortest_run(&events)
        }
    }

    /// Chooses greedily: takes the group that holds the most of the remaining events, until none is
    /// left.
    fn by_group(&self, mut events: Vec<usize>) -> HashMap<usize, usize> {
        let mut chosen = HashMap::default();
        let copy_in = |event: usize, group| {
            self.copies[event]
                .iter()
                .copied()
                .find(|&column| self.index.events[column].group == group)
        };
        while !events.is_empty() {
            let mut groups: Vec<_> = events
                .iter()
                .flat_map(|&event| &self.copies[event])
                .map(|&it| self.index.events[it].group)
                .collect();
            groups.sort_unstable();
            // Of equal groups, the first is taken.
            let fullest = groups
                .chunk_by(|a, b| a == b)
                .rev()
                .max_by_key(|run| run.len())
                .and_then(|run| run[0]);
            events.retain(|&event| {
                copy_in(event, fullest)
                    .map(|column| chosen.insert(event, column))
                    .is_none()
            });
        }
        chosen
    }

    /// perf prints a group's events together, so the shortest run of columns that holds all is the
    /// metric's own group. Of equally short ones, it is one whose columns all ran for the same
    /// time.
    fn by_shortest_run(&self, events: &[usize]) -> HashMap<usize, usize> {
        let mut next = vec![0; events.len()];
        let mut best: Option<((usize, bool), Vec<usize>)> = None;
        while let Some(columns) = events
            .iter()
            .zip(&next)
            .map(|(&event, &at)| self.copies[event].get(at).copied())
            .collect::<Option<Vec<_>>>()
        {
            let Some((earliest, first)) = columns
                .iter()
                .copied()
                .enumerate()
                .min_by_key(|(_, column)| *column)
            else {
                break;
            };

            let length = columns.iter().max().map_or(0, |last| last - first);
            let rank = (
                length,
                columns
                    .iter()
                    .any(|&column| self.index.shares[column] != self.index.shares[first]),
            );
            if best.as_ref().is_none_or(|(least, _)| rank < *least) {
                best = Some((rank, columns));
            }
            next[earliest] += 1;
        }

        events
            .iter()
            .copied()
            .zip(best.map(|(_, columns)| columns).unwrap_or_default())
            .collect()
    }
}

/// The names under which an event may have been counted, the most exact first.
fn spellings(event: &EventUse) -> Vec<EventName> {
    let name = &event.name;
    let is_typed =
        is_arm_core(&event.metric_pmu) && !generic::is_software(&name.name) && !is_time(&name.name);
    if name.pmu.is_empty() && is_typed {
        vec![name.on(&event.metric_pmu)]
    } else if name.pmu.is_empty() {
        vec![name.clone(), name.on(&event.metric_pmu)]
    } else if !name.is_hybrid() && !name.name.is_empty() {
        vec![name.clone(), name.on("")]
    } else {
        vec![name.clone()]
    }
}
