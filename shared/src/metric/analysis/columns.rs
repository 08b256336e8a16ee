//! Which columns of some counts hold each event of a graph, and which of them one metric should
//! use.

use foldhash::HashMap;

use crate::counters::kernel_events::is_time;
use crate::counters::{CountedEvent, Counts, EventName};
use crate::metric::Graph;
use crate::metric::graph::EventUse;

pub struct Columns<'a> {
    events: &'a [CountedEvent],
    /// For each event of the graph, the columns that hold it, in order.
    pub copies: Vec<Vec<usize>>,
    /// For each column, whether some row has a count. With no rows yet, all may.
    pub counted: Vec<bool>,
    /// For each column, the running share of its first count, which the members of a group have in
    /// common.
    shares: Vec<Option<f64>>,
    /// perf added `:u` to every event, as it does when it may not count the kernel.
    pub user_only: bool,
}

impl<'a> Columns<'a> {
    pub fn new(graph: &Graph, counts: &'a Counts) -> Self {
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
        let mut telling = names
            .iter()
            .zip(&counted)
            .filter(|(name, counted)| **counted && !is_time(&name.name))
            .peekable();
        let user_only =
            telling.peek().is_some() && telling.all(|(name, _)| name.modifiers.contains('u'));

        let mut by_name = HashMap::<EventName, Vec<usize>>::default();
        let mut by_spelling = HashMap::<String, Vec<usize>>::default();
        for (column, name) in names.iter().enumerate() {
            by_spelling
                .entry(counts.events[column].name.to_ascii_lowercase())
                .or_default()
                .push(column);
            by_name.entry(name.clone()).or_default().push(column);
            // Where only one PMU can have an event, naming that PMU says nothing. One box of
            // several is not the event.
            let is_box =
                name.pmu.ends_with(|c: char| c.is_ascii_digit()) && !name.pmu.starts_with("armv");
            if !name.pmu.is_empty() && !name.name.is_empty() && !name.is_hybrid() && !is_box {
                by_name.entry(name.on("")).or_default().push(column);
            }
        }
        let copies = graph.events.iter().map(|event| {
            let exact = by_spelling.get(&event.spelling.to_ascii_lowercase());
            let alike = || {
                spellings(event, user_only)
                    .iter()
                    .find_map(|name| by_name.get(name))
            };
            let mut copies = exact.or_else(alike).cloned().unwrap_or_default();
            if copies.iter().any(|&column| counted[column]) {
                copies.retain(|&column| counted[column]);
            }
            copies
        });
        Columns {
            events: &counts.events,
            copies: copies.collect(),
            counted,
            shares,
            user_only,
        }
    }

    /// A column for each of `events` that has one, such that they were counted together as far as
    /// can be told.
    pub fn choose(&self, events: &[usize]) -> HashMap<usize, usize> {
        let events: Vec<usize> = events
            .iter()
            .copied()
            .filter(|&event| !self.copies[event].is_empty())
            .collect();
        if self.events.iter().any(|event| event.group.is_some()) {
            self.by_group(events)
        } else {
            self.by_shortest_run(&events)
        }
    }

    /// Takes the group that holds the most of the events, again and again.
    fn by_group(&self, mut events: Vec<usize>) -> HashMap<usize, usize> {
        let mut chosen = HashMap::default();
        let copy_in = |event: usize, group| {
            self.copies[event]
                .iter()
                .copied()
                .find(|&column| self.events[column].group == group)
        };
        while !events.is_empty() {
            let mut groups: Vec<_> = events
                .iter()
                .flat_map(|&event| &self.copies[event])
                .map(|&it| self.events[it].group)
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
                    .any(|&column| self.shares[column] != self.shares[first]),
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
fn spellings(event: &EventUse, user_only: bool) -> Vec<EventName> {
    let mut names = vec![event.name.clone()];
    if event.name.pmu.is_empty() {
        names.push(event.name.on(&event.metric_pmu));
    } else if !event.name.is_hybrid() && !event.name.name.is_empty() {
        names.push(event.name.on(""));
    }
    if (user_only || is_time(&event.name.name)) && !event.name.modifiers.contains(['u', 'k']) {
        for mut name in names.clone() {
            name.modifiers.insert(0, 'u');
            names.push(name);
        }
    }
    names
}
