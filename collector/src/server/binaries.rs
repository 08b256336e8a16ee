//! The routes of the programs and symbols that a store keeps by build id.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use pmuscope_shared::perfdata::BuildId;
use pmuscope_shared::perfdata::attachments::{self, Attachment, Kind};

use super::parameters::Parameters;
use super::{Failure, Server, Shared, blocking, send_file, uploads};
use crate::store::{self, BinaryName, FileKind, Record, Staged, Store};

/// A page holds all of a bundle in memory. It tells of the modules that are left without names.
const MAX_BUNDLE_BYTES: u64 = 512 << 20;
const MAX_BUNDLE_BUILDS: usize = 1000;

type Named = Path<(BuildId, FileKind)>;

fn absent() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "the server does not have this file")
}

/// Answers without fetching the file from an object store.
pub async fn exists(State(server): Shared, Path((id, kind)): Named) -> Result<(), Failure> {
    let name = BinaryName::new(&id, kind);
    let is_there = blocking(move || server.store.has_binary(name)).await?;
    is_there.then_some(()).ok_or_else(absent)
}

pub async fn download(
    State(server): Shared,
    Path((id, kind)): Named,
    request: Request,
) -> Result<impl IntoResponse, Failure> {
    let name = BinaryName::new(&id, kind);
    let path = blocking(move || server.store.binary(name)).await?;
    send_file(path.ok_or_else(absent)?, request).await
}

pub async fn upload(
    State(server): Shared,
    Path((id, kind)): Named,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, Failure> {
    let (staged, _place) = uploads::receive(&server, &headers, body).await?;
    let server = server.clone();
    blocking(move || server.store.put_binary(staged, id, kind)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn of_runs(
    State(server): Shared,
    parameters: Parameters,
    request: Request,
) -> Result<Response, Failure> {
    let query = parameters.runs()?;
    send_bundle(server, move |store| store.list(&query), request).await
}

pub async fn of_run(
    State(server): Shared,
    Path(id): Path<String>,
    request: Request,
) -> Result<Response, Failure> {
    send_bundle(server, move |store| Ok(vec![store.get(&id)?]), request).await
}

async fn send_bundle(
    server: Arc<Server>,
    runs: impl FnOnce(&Store) -> Result<Vec<Arc<Record>>, store::Error> + Send + 'static,
    request: Request,
) -> Result<Response, Failure> {
    match blocking(move || bundle(&server.store, &runs(&server.store)?)).await? {
        // The file is open by the time that it is removed.
        Some(staged) => Ok(send_file(staged.path(), request).await?.into_response()),
        None => Ok(StatusCode::NO_CONTENT.into_response()),
    }
}

/// The files that `runs` need, packed as they would be behind a recording. `None` if there are
/// none.
fn bundle(store: &Store, runs: &[Arc<Record>]) -> Result<Option<Staged>, store::Error> {
    let mut seen = HashSet::new();
    let builds = runs.iter().flat_map(|run| &run.extras.builds);
    let builds = builds.filter(|&build| seen.insert(build));
    let builds = Vec::from_iter(builds.take(MAX_BUNDLE_BUILDS));
    // A list of symbols has no build id, so with two kernels it would name the other one's code
    // too.
    let kernels = HashSet::<_>::from_iter(runs.iter().map(|run| run.extras.kernel));
    let has_one_kernel = kernels.iter().flatten().count() == 1;

    let staged = store.stage()?;
    let mut out = File::create(staged.path())?;
    let mut files = Vec::new();
    // Debug files are large, and come after all that gives names.
    for kind in [
        FileKind::Kallsyms,
        FileKind::Executable,
        FileKind::Debuginfo,
    ] {
        for &&build in &builds {
            let is_kernel = has_one_kernel && kernels.contains(&Some(build));
            if kind == FileKind::Kallsyms && !is_kernel {
                continue;
            }
            let name = BinaryName { build, kind };
            let Some(path) = store.binary(name)? else {
                continue;
            };
            let mut file = File::open(path)?;
            let offset = out.stream_position()?;
            if offset + file.metadata()?.len() <= MAX_BUNDLE_BYTES {
                files.push(Attachment {
                    path: name.to_string(),
                    kind: Kind::Binary,
                    offset,
                    size: io::copy(&mut file, &mut out)?,
                });
            }
        }
    }

    out.write_all(&attachments::trailer(&files).map_err(io::Error::other)?)?;
    Ok((!files.is_empty()).then_some(staged))
}
