//! The routes that answer from the summaries of many runs.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use pmuscope_shared::fleet::{RunSummary, Trend};
use pmuscope_shared::run::api::Kind;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error as ValueError;

use super::parameters::Parameters;
use super::{Failure, Server, Shared, blocking};
use crate::store::{Store, TrendRequest};

/// Each question takes all cores, and as much memory as its sum. Further ones wait.
pub const MAX_AT_ONCE: usize = 2;
const MAX_BATCHES: usize = 100;

/// Waits for a turn, which it keeps until the work is done, even if the client has left.
async fn in_turn<T: Send + 'static>(
    server: Arc<Server>,
    work: impl FnOnce(&Store) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let turn = server.questions.clone().acquire_owned().await;
    blocking(move || {
        let _turn = turn;
        work(&server.store)
    })
    .await
}

pub async fn summaries(
    State(server): Shared,
    mut parameters: Parameters,
) -> Result<Vec<u8>, Failure> {
    let batches = parameters.take("batches").map(|text| {
        let count = text
            .parse()
            .ok()
            .filter(|it| (1..=MAX_BATCHES).contains(it));
        count.ok_or_else(|| Failure::bad_request(format!("`batches` is from 1 to {MAX_BATCHES}")))
    });
    let batches = batches.transpose()?;
    let mut query = parameters.runs()?;
    if query.filter.kind.replace(Kind::Recording) == Some(Kind::Counts) {
        return Err(Failure::bad_request("only recordings can be summed"));
    }

    in_turn(server, move |store| {
        let recordings = store.list(&query)?;
        if recordings.is_empty() {
            return Err(Failure::new(
                StatusCode::NOT_FOUND,
                "no stored recording matches",
            ));
        }
        let profiles = store.merged(recordings, batches.unwrap_or(1), batches.is_some())?;
        let summaries = profiles
            .into_iter()
            .map(|it| RunSummary::Profile(it.into()));
        Ok(summaries.flat_map(|summary| summary.to_bytes()).collect())
    })
    .await
}

pub async fn trend(
    State(server): Shared,
    mut parameters: Parameters,
) -> Result<Json<Trend>, Failure> {
    let per = parameters.take("per").map(|text| {
        let per = Deserialize::deserialize(text.into_deserializer());
        per.map_err(|error: ValueError| Failure::bad_request(format!("`per`: {error}")))
    });
    let request = TrendRequest {
        of: parameters.take("of"),
        by: parameters.take("by"),
        per: per.transpose()?,
    };
    let query = parameters.runs()?;
    in_turn(server, move |store| {
        Ok(Json(store.trend(store.list(&query)?, &request)?))
    })
    .await
}
