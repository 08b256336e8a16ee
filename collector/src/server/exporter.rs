//! Continuous counting of the whole machine, for Prometheus to scrape at `/metrics`.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::{Arc, Mutex, mpsc};

use anyhow::Context;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use pmuscope_shared::counters::{Row, Selection};
use pmuscope_shared::run::{Axis, Header, Interval};

use super::{Failure, Server, Shared, lock};
use crate::counting::{Counting, Formulas, Grouping, Job, Sink};
use crate::machine::Topology;
use crate::target::{Target, Watch};
use crate::terminal;

/// The `/metrics` page for the last interval, or the reason why there is none.
pub struct Exporter(Mutex<Result<String, Failure>>);

impl Default for Exporter {
    fn default() -> Self {
        let idle = Failure::new(
            StatusCode::NOT_FOUND,
            "nothing is exported: start `serve` with -e, -M or --topdown",
        );
        Exporter(Mutex::new(Err(idle)))
    }
}

impl Exporter {
    /// Starts counting on a thread of its own, and returns once the events are open.
    pub fn start(
        server: Arc<Server>,
        selection: Selection,
        grouping: Grouping,
        interval_ms: u64,
    ) -> anyhow::Result<()> {
        let (opened, outcome) = mpsc::channel();
        std::thread::spawn(move || {
            let count = || {
                let topology = Topology::read(&server.machine.sys)?;
                let target = Target::cpus(&topology, None, Vec::new())?;
                let job = Job {
                    target: &target,
                    grouping,
                    selection: &selection,
                    catalog: server.catalog.as_deref(),
                    sheet: None,
                };
                let mut counting = Counting::select(&server.machine, &topology, job)?;
                counting.header.interval_ms = Some(interval_ms);
                let formulas = counting.formulas.clone();
                let mut sink = Pages {
                    server: &server,
                    opened: opened.clone(),
                    formulas,
                    totals: Vec::new(),
                    start: 0,
                };
                let (mut watch, _stopper) = Watch::new(None)?;
                counting.run(&mut watch, &mut sink)
            };

            // Replace the page with the error, so that stale values are not scraped as new ones.
            if let Err(error) = count() {
                server.exporter.set(Err(Failure::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    format!("counting has stopped: {error:#}"),
                )));
                let _ = opened.send(Err(error));
            }
        });

        outcome.recv().context("counting ended at once")?
    }

    fn set(&self, page: Result<String, Failure>) {
        *lock(&self.0) = page;
    }
}

pub async fn scrape(State(server): Shared) -> Result<impl IntoResponse, Failure> {
    let page = lock(&server.exporter.0).clone()?;
    Ok((
        [(
            header::CONTENT_TYPE,
            "text/plain; version=0.0.4; charset=utf-8",
        )],
        page,
    ))
}

struct Pages<'a> {
    server: &'a Server,
    opened: mpsc::Sender<anyhow::Result<()>>,
    formulas: Formulas,
    /// For each cell, the sum over the intervals in which it was counted. It never decreases, as
    /// Prometheus requires of a counter.
    totals: Vec<Option<f64>>,
    start: u64,
}

impl Sink for Pages<'_> {
    fn begin(&mut self, header: &Header) -> anyhow::Result<()> {
        for note in &header.notes {
            terminal::warn(note);
        }
        self.totals = vec![None; header.scopes.len() * header.columns.len()];
        self.server.exporter.set(Ok(String::new()));
        let _ = self.opened.send(Ok(()));
        Ok(())
    }

    fn interval(&mut self, header: &Header, interval: &Interval) -> anyhow::Result<()> {
        let rows = header.rows(std::mem::replace(&mut self.start, interval.end), interval);

        let mut totals = Family::new(
            "pmuscope_event_total",
            "counter",
            "Events since the server started, scaled for multiplexing.",
        );
        let mut levels = Family::new(
            "pmuscope_event_level",
            "gauge",
            "The last reading of an event that gives a level.",
        );
        let mut shares = Family::new(
            "pmuscope_event_running_ratio",
            "gauge",
            "The share of the last interval for which the event had a counter.",
        );

        // An event that is counted in several groups is exported from the first of them.
        let mut names = HashSet::new();
        let exported: Vec<usize> = (0..header.columns.len())
            .filter(|&at| names.insert(&header.columns[at].name))
            .collect();
        for (row, sums) in rows
            .iter()
            .zip(self.totals.chunks_mut(header.columns.len()))
        {
            for &at in &exported {
                let column = &header.columns[at];
                let count = row.counts[at];
                let labels = [
                    ("event", &*column.name),
                    ("unit", &column.unit),
                    ("scope", row.scope.as_deref().unwrap_or_default()),
                ];
                sums[at] = count
                    .value()
                    .map(|value| value + sums[at].unwrap_or(0.0))
                    .or(sums[at]);
                match column.level_over {
                    Some(Axis::Time) => levels.add(&labels, count.value()),
                    _ => totals.add(&labels, sums[at]),
                }
                shares.add(&labels, count.running());
            }
        }

        self.server
            .exporter
            .set(Ok([totals, levels, shares, self.metrics(&rows)]
                .map(Family::text)
                .concat()));
        Ok(())
    }
}

impl Pages<'_> {
    fn metrics(&self, rows: &[Row]) -> Family {
        let Formulas {
            analysis, metrics, ..
        } = &self.formulas;
        let mut family = Family::new(
            "pmuscope_metric",
            "gauge",
            "A metric over the last interval.",
        );
        for row in rows {
            let values = analysis.evaluate(row);
            let scope = row.scope.as_deref().unwrap_or_default();
            for &id in metrics {
                let metric = &analysis.graph()[id];
                let labels = [
                    ("name", &*metric.name),
                    ("pmu", &metric.pmu),
                    ("unit", metric.unit()),
                    ("scope", scope),
                ];
                family.add(&labels, analysis.value(id, &values).value);
            }
        }
        family
    }
}

/// The samples of one name, in Prometheus's text format.
struct Family {
    name: &'static str,
    heading: String,
    samples: String,
}

impl Family {
    fn new(name: &'static str, kind: &str, help: &str) -> Self {
        Family {
            name,
            heading: format!("# HELP {name} {help}\n# TYPE {name} {kind}\n"),
            samples: String::new(),
        }
    }

    /// Adds a sample, unless the value is unknown. Empty labels are left out.
    fn add(&mut self, labels: &[(&str, &str)], value: Option<f64>) {
        let Some(value) = value else { return };
        let quoted = |(name, text): &(&str, &str)| {
            format!(
                "{name}=\"{}\"",
                text.replace('\\', r"\\")
                    .replace('"', "\\\"")
                    .replace('\n', r"\n")
            )
        };
        let labels: Vec<_> = labels
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(quoted)
            .collect();
        let _ = writeln!(
            self.samples,
            "{}{{{}}} {value}",
            self.name,
            labels.join(",")
        );
    }

    fn text(self) -> String {
        if self.samples.is_empty() {
            self.samples
        } else {
            self.heading + &self.samples
        }
    }
}
