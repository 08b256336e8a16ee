//! Counting on the server's own machine for the live page. Nothing here starts a program.

use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context, ensure};
use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use pmuscope_shared::counters::Selection;
use pmuscope_shared::run::api::{
    self, Collection, Description, Live, LiveRequest, LiveState, Receipt, Rename,
};
use pmuscope_shared::run::{Ending, Header, Interval, Writer};
use pmuscope_shared::text;
use serde::Deserialize;

use super::{Failure, Server, Shared, blocking, lock, uploads};
use crate::counting::{Counting, Grouping, Job, Sink, now_ms};
use crate::machine::{Machine, Topology};
use crate::target::{Stopper, Target, Watch};

/// A collection that nobody stops ends at this size, or at `MAX_INTERVALS`, which is as many
/// intervals as a page can redraw quickly.
const MAX_BYTES: usize = 64 << 20;
const MAX_INTERVALS: usize = 50_000;
const INTERVALS_MS: std::ops::RangeInclusive<u64> = 50..=3_600_000;

/// The server's one live collection.
#[derive(Default)]
pub struct Slot {
    /// The counting thread. This lock is held while a collection starts or stops.
    thread: Mutex<Option<(Stopper, JoinHandle<()>)>>,
    current: Mutex<Option<Current>>,
    /// The facts about the machine. They are cached because they never change, and the page polls
    /// several times a second.
    machine: OnceLock<Live>,
}

/// The last collection that was started.
struct Current {
    collection: Collection,
    writer: Writer<Vec<u8>>,
    /// The id of the run that it has been stored as.
    kept_as: Option<String>,
    is_asked_to_stop: bool,
    process_ended: bool,
}

/// Puts a collection in the slot once its events are open, and appends to it.
struct Collector<'a> {
    slot: &'a Slot,
    request: &'a LiveRequest,
    /// Receives the outcome of opening the events.
    opened: Option<mpsc::Sender<anyhow::Result<()>>>,
    intervals: usize,
}

impl Sink for Collector<'_> {
    fn begin(&mut self, header: &Header) -> anyhow::Result<()> {
        let mut current = lock(&self.slot.current);
        let last_serial = current.as_ref().map_or(0, |last| last.collection.serial);
        *current = Some(Current {
            collection: Collection {
                serial: now_ms().max(last_serial + 1),
                request: self.request.clone(),
                running: true,
                ..Collection::default()
            },
            writer: Writer::new(Vec::new(), header)?,
            kept_as: None,
            is_asked_to_stop: false,
            process_ended: false,
        });

        if let Some(opened) = self.opened.take() {
            let _ = opened.send(Ok(()));
        }
        Ok(())
    }

    fn interval(&mut self, _: &Header, interval: &Interval) -> anyhow::Result<()> {
        let mut current = lock(&self.slot.current);
        let Current { writer, .. } = current.as_mut().context("the collection is gone")?;
        writer.interval(interval)?;
        self.intervals += 1;

        ensure!(
            writer.output().len() < MAX_BYTES,
            "a live collection ends at {}",
            text::bytes(MAX_BYTES as u64)
        );
        ensure!(
            self.intervals < MAX_INTERVALS,
            "a live collection ends at {}",
            text::counted(MAX_INTERVALS, "interval")
        );
        Ok(())
    }
}

/// The process `pid` as a target, or the whole machine if there is none.
pub fn target_of(
    machine: &Machine,
    topology: &Topology,
    pid: Option<i32>,
) -> anyhow::Result<Target> {
    pid.map_or_else(
        || Target::cpus(topology, None, Vec::new()),
        |pid| Target::processes(machine, &[pid]),
    )
}

/// The events that a request counts.
fn selection(request: &LiveRequest) -> Selection {
    let mut selection = request.selection();
    if selection.is_empty() && request.pid.is_none() {
        selection.events = Selection::machine_load_events();
    }
    selection
}

fn collect(
    server: &Server,
    request: &LiveRequest,
    mut watch: Watch,
    opened: mpsc::Sender<anyhow::Result<()>>,
) {
    let mut sink = Collector {
        slot: &server.live,
        request,
        opened: Some(opened),
        intervals: 0,
    };
    let mut count = || {
        let machine = &server.machine;
        let selection = &selection(request);
        let topology = Topology::read(&machine.sys)?;
        let target = target_of(machine, &topology, request.pid)?;
        let grouping = if request.per_cpu {
            Grouping::Cpu
        } else {
            Grouping::All
        };

        let job = Job {
            target: &target,
            grouping,
            selection,
            catalog: server.catalog.as_deref(),
            sheet: None,
        };
        let mut counting = Counting::select(machine, &topology, job)?;
        counting.header.interval_ms = request.interval_ms.or(Some(1000));
        counting.run(&mut watch, &mut sink)
    };
    let outcome = count();

    if let Some(opened) = sink.opened {
        let _ = opened.send(outcome.map(drop));
    } else if let Some(current) = lock(&server.live.current).as_mut() {
        current.collection.running = false;
        current.process_ended =
            outcome.is_ok() && request.pid.is_some() && !current.is_asked_to_stop;

        // The intervals are complete however the collection ended, so the run can be marked as
        // finished.
        let finished = current.writer.finish(&Ending::default());
        current.collection.error = outcome
            .and_then(|_| Ok(finished?))
            .err()
            .map(|error| format!("{error:#}"));
    }
}

fn describe(server: &Server) -> LiveState {
    let machine = &server.machine;
    let facts = server.live.machine.get_or_init(|| Live {
        host: machine.host(server.catalog.as_deref()),
        no_pmu: (!machine.has_core_pmu()).then(|| machine.why_no_core_pmu().into()),
        collection: None,
    });

    let mut state = LiveState::default();
    state.live = facts.clone();

    if let Some(current) = lock(&server.live.current).as_ref() {
        state.live.collection = Some(Collection {
            bytes: current.writer.output().len() as u64,
            ..current.collection.clone()
        });
        state.kept_as = current.kept_as.clone();
        state.process_ended = current.process_ended;
    }
    state
}

pub async fn state(State(server): Shared) -> Json<LiveState> {
    Json(describe(&server))
}

#[derive(Deserialize)]
pub struct Replacing {
    /// The serial of the only collection that the new one may replace, or 0 for none.
    replaces: Option<u64>,
}

pub async fn start(
    State(server): Shared,
    Query(Replacing { replaces }): Query<Replacing>,
    Json(request): Json<LiveRequest>,
) -> Result<Json<LiveState>, Failure> {
    if request
        .interval_ms
        .is_some_and(|interval| !INTERVALS_MS.contains(&interval))
    {
        return Err(Failure::bad_request(
            "the interval must be from 50 ms to an hour",
        ));
    }
    if request.per_cpu && request.pid.is_some() {
        return Err(Failure::bad_request(
            "`per_cpu` is for the whole machine: leave `pid` out",
        ));
    }

    blocking(move || {
        let mut thread = lock(&server.live.thread);
        if thread
            .as_ref()
            .is_some_and(|(_, thread)| !thread.is_finished())
        {
            return Err(Failure::new(
                StatusCode::CONFLICT,
                "a live collection is running: stop it first",
            ));
        }

        let would_lose_another = lock(&server.live.current).as_ref().is_some_and(|last| {
            let is_another = replaces.is_some_and(|serial| serial != last.collection.serial);
            is_another && last.kept_as.is_none()
        });
        if would_lose_another {
            return Err(Failure::new(
                StatusCode::CONFLICT,
                "another collection has been made in the meantime, and has not been kept",
            ));
        }

        let (watch, stopper) = Watch::new(None)?;
        let (opened, outcome) = mpsc::channel();
        let own = Arc::clone(&server);
        let counting = std::thread::spawn(move || collect(&own, &request, watch, opened));
        outcome.recv().context("the collection ended at once")??;
        *thread = Some((stopper, counting));
        Ok(Json(describe(&server)))
    })
    .await
}

pub async fn stop(State(server): Shared) -> Result<Json<LiveState>, Failure> {
    blocking(move || {
        let mut thread = lock(&server.live.thread);
        if let Some((stopper, thread)) = thread.take() {
            if let Some(current) = lock(&server.live.current).as_mut() {
                current.is_asked_to_stop = true;
            }
            stopper.stop();
            thread.join().ok().context("the collection failed")?;
        }
        anyhow::Ok(Json(describe(&server)))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    serial: u64,
    #[serde(default)]
    from: usize,
}

pub async fn data(
    State(server): Shared,
    Query(Part { serial, from }): Query<Part>,
) -> Result<Vec<u8>, Failure> {
    let current = lock(&server.live.current);
    let rest = current
        .as_ref()
        .filter(|current| current.collection.serial == serial)
        .and_then(|current| current.writer.output().get(from..));
    rest.map(<[u8]>::to_vec)
        .ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "that collection has been replaced"))
}

#[derive(Deserialize)]
pub struct Meant {
    /// The serial of the collection to keep. Without it, the server keeps its current collection.
    serial: Option<u64>,
}

/// The serial and the bytes of the collection that is meant, if it can be kept.
fn stopped(slot: &Slot, meant: Meant) -> Result<(u64, Vec<u8>), Failure> {
    let current = lock(&slot.current);
    let serial = current.as_ref().map(|current| current.collection.serial);
    if meant.serial.is_some() && meant.serial != serial {
        return Err(Failure::new(
            StatusCode::CONFLICT,
            "that collection has been replaced",
        ));
    }
    match current.as_ref().filter(|it| !it.collection.running) {
        Some(it) => Ok((it.collection.serial, it.writer.output().clone())),
        None => Err(Failure::new(
            StatusCode::CONFLICT,
            "only a collection that has stopped can be kept",
        )),
    }
}

pub async fn keep(
    State(server): Shared,
    Query(meant): Query<Meant>,
    Json(Rename { name }): Json<Rename>,
) -> Result<(StatusCode, Json<Receipt>), Failure> {
    let name = (!name.trim().is_empty())
        .then(|| api::name(&name))
        .transpose()
        .map_err(Failure::bad_request)?;
    let (serial, bytes) = stopped(&server.live, meant)?;

    let store = move || {
        let staged = server.store.stage()?;
        std::fs::write(staged.path(), bytes)?;
        let description = Description {
            name,
            ..Description::default()
        };
        let receipt = server.store.commit(staged, description)?;

        let mut current = lock(&server.live.current);
        if let Some(kept) = current.as_mut().filter(|it| it.collection.serial == serial) {
            kept.kept_as = Some(receipt.id.clone());
        }
        Ok::<_, Failure>(receipt)
    };
    blocking(store).await.map(uploads::stored)
}

#[cfg(test)]
mod tests {
    use pmuscope_shared::run::{Column, Reading, Run, Scope};

    use super::*;

    /// Why a collection of so many CPUs ends, and the intervals that it then holds.
    fn collect_without_end(cpus: usize) -> (String, usize) {
        let slot = Slot::default();
        let request = LiveRequest::default();
        let mut sink = Collector {
            slot: &slot,
            request: &request,
            opened: None,
            intervals: 0,
        };
        let header = Header {
            columns: vec![Column::default()],
            scopes: vec![Scope::default(); cpus],
            ..Header::default()
        };
        let interval = Interval {
            end: 1,
            cells: vec![Some(Reading::new(u64::MAX, 1 << 62, 1 << 61)); cpus],
        };
        sink.begin(&header).unwrap();
        let why = (0..2 * MAX_INTERVALS)
            .find_map(|_| sink.interval(&header, &interval).err())
            .unwrap();
        let Current { writer, .. } = lock(&slot.current).take().unwrap();
        assert_eq!(
            Run::parse(writer.output()).unwrap().intervals,
            sink.intervals,
            "it can be kept whole"
        );
        (why.to_string(), sink.intervals)
    }

    #[test]
    fn a_collection_that_nobody_stops_ends_at_its_limits() {
        assert_eq!(
            collect_without_end(1),
            ("a live collection ends at 50,000 intervals".into(), 50_000)
        );
        let (why, intervals) = collect_without_end(1000);
        assert_eq!(why, "a live collection ends at 64 MiB");
        assert!(
            intervals.abs_diff((64 << 20) / 31_000) < 5,
            "{intervals} intervals of 31 bytes a CPU"
        );
    }
}
