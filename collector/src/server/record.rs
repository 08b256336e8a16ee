//! A recording of the server's own machine, for the live page. Nothing here starts a program.

use std::sync::{Mutex, TryLockError};
use std::time::Duration;

use axum::Json;
use axum::extract::State;

use axum::http::StatusCode;
use pmuscope_shared::perfdata::layout::branch;
use pmuscope_shared::run::api::{Description, Receipt, RecordRequest};

use super::{Failure, Shared, blocking, live, uploads};
use crate::machine::Topology;
use crate::recorder::{Options, Recorder};
use crate::target::Watch;

const SECONDS: std::ops::RangeInclusive<f64> = 0.1..=60.0;

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Answers when the recording is stored.
pub async fn record(
    State(server): Shared,
    Json(RecordRequest {
        seconds,
        pid,
        branches,
    }): Json<RecordRequest>,
) -> Result<(StatusCode, Json<Receipt>), Failure> {
    if !SECONDS.contains(&seconds) {
        return Err(Failure::bad_request(
            "a recording takes from 0.1 to 60 seconds",
        ));
    }
    let record = move || {
        let turn = ONE_AT_A_TIME.try_lock();
        if matches!(turn, Err(TryLockError::WouldBlock)) {
            return Err(Failure::new(
                StatusCode::CONFLICT,
                "another recording is being taken",
            ));
        }
        let machine = &server.machine;
        let catalog = server.catalog.as_deref();
        let topology = Topology::read(&machine.sys)?;
        let target = live::target_of(machine, &topology, pid)?;
        let name = format!("{} for {seconds} s", target.describe(machine, &topology));
        let recorder = Recorder::open(
            machine,
            &target,
            catalog,
            &Options {
                branches: branches.then_some(branch::ANY),
                ..Options::default()
            },
        )?;
        let staged = server.store.stage()?;
        let (mut watch, _stopper) = Watch::new(Some(Duration::from_secs_f64(seconds)))?;
        recorder.record(&mut watch, &staged.path(), Vec::new())?;
        let catalog = catalog
            .and_then(|catalog| catalog.kernel_version())
            .map(String::from);
        Ok(server.store.commit(
            staged,
            Description {
                name: Some(name),
                catalog,
                ..Description::default()
            },
        )?)
    };
    blocking(record).await.map(uploads::stored)
}
