//! The HTTP server: the web app, the run store and this machine's counters. `docs/http-api.md`
//! lists the routes.

mod access;
mod binaries;
mod connections;
mod debuginfod;
mod exporter;
mod failure;
mod live;
mod parameters;
mod processes;
mod questions;
mod record;
mod runs;
mod site;
mod tokens;
mod uploads;
mod viewer;

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use access::Access;
use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::StatusCode;
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::IntoResponse;
use axum::routing::{any, get, post, put};
pub use exporter::Exporter;
use failure::Failure;
use pmuscope_shared::catalog::Catalog;
pub use tokens::parse_token;
use tokio::sync::Semaphore;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::services::ServeFile;
pub use viewer::{Offer, Viewer};

use crate::machine::Machine;
use crate::store::{Retention, Store};

/// Room for the longest list of events.
const MAX_JSON_BYTES: usize = 256 << 10;
/// For the disk, the object store, uploads, questions and a recording. Each has a stack and an
/// arena of its own.
const MAX_THREADS: usize = 24;

/// What a server allows its clients.
#[derive(Clone, Copy)]
pub struct Limits {
    pub upload_bytes: u64,
    /// A client that does nothing for this long is dropped.
    pub patience: Duration,
}

/// What the routes share.
pub struct Server {
    store: Store,
    access: Access,
    machine: Machine,
    catalog: Option<Arc<Catalog>>,
    patience: Duration,
    uploads: uploads::Uploads,
    questions: Arc<Semaphore>,
    exporter: Exporter,
    live: live::Slot,
}

type Shared = axum::extract::State<Arc<Server>>;

/// What serves the web app.
trait Host: Send + Sync + 'static {
    fn access(&self) -> &Access;
    fn catalog(&self) -> Option<&Catalog>;
}

impl Host for Server {
    fn access(&self) -> &Access {
        &self.access
    }

    fn catalog(&self) -> Option<&Catalog> {
        self.catalog.as_deref()
    }
}

impl Server {
    pub fn new(
        store: Store,
        access: Access,
        machine: Machine,
        catalog: Option<Arc<Catalog>>,
        limits: Limits,
    ) -> Arc<Self> {
        Arc::new(Server {
            store,
            access,
            machine,
            catalog,
            patience: limits.patience,
            uploads: uploads::Uploads::new(limits.upload_bytes, limits.patience),
            questions: Semaphore::new(questions::MAX_AT_ONCE).into(),
            exporter: Exporter::default(),
            live: live::Slot::default(),
        })
    }

    /// Removes old runs from now on, if `retention` sets any limit.
    pub fn start_retention(self: &Arc<Self>, retention: Retention) {
        if retention != Retention::default() {
            let server = self.clone();
            std::thread::spawn(move || server.store.retain_for_ever(retention));
        }
    }

    /// Answers on `listener` until the process is ended. The store is consistent at every moment,
    /// so any signal will do.
    pub fn serve(self: Arc<Self>, listener: TcpListener) -> io::Result<Infallible> {
        crate::kernel::raise_descriptor_limit()?;
        let patience = self.patience;
        run(listener, self.routes(), patience)
    }

    fn routes(self: Arc<Self>) -> Router {
        let quickly = || CompressionLayer::new().quality(CompressionLevel::Fastest);
        let api = Router::new()
            .route(
                "/api/runs",
                get(runs::list).layer(quickly()).post(uploads::upload),
            )
            .route(
                "/api/runs/{id}",
                get(runs::entry).patch(runs::rename).delete(runs::delete),
            )
            .route("/api/runs/{id}/data", get(runs::download))
            .route("/api/runs/{id}/pin", put(runs::pin).delete(runs::pin))
            .route("/api/runs/{id}/binaries", get(binaries::of_run))
            .route("/api/summaries", get(questions::summaries))
            .route("/api/trend", get(questions::trend).layer(quickly()))
            .route("/api/binaries", get(binaries::of_runs))
            .route(
                "/api/binaries/{id}/{kind}",
                get(binaries::download)
                    .head(binaries::exists)
                    .put(binaries::upload),
            )
            .route(
                "/api/live",
                get(live::state).post(live::start).delete(live::stop),
            )
            .route("/api/live/data", get(live::data))
            .route("/api/live/keep", post(live::keep))
            .route("/api/record", post(record::record))
            .route("/api/processes", get(processes::list))
            .route("/metrics", get(exporter::scrape));
        with_site(api, self)
    }
}

/// Puts the routes of `api` behind the token, and adds the web app.
fn with_site<H: Host>(api: Router<Arc<H>>, host: Arc<H>) -> Router {
    let no_route = async || Failure::new(StatusCode::NOT_FOUND, "the API has no such route");
    api.route("/api/debuginfod", get(debuginfod::state))
        .route("/api/debuginfod/{id}/{kind}", get(debuginfod::file))
        .route("/api/{*other}", any(no_route))
        .route_layer(from_fn_with_state(host.clone(), access::require_token::<H>))
        .layer((
            map_response(failure::in_json),
            DefaultBodyLimit::max(MAX_JSON_BYTES),
        ))
        .fallback(get(site::file::<H>).layer(CompressionLayer::new()))
        .layer(from_fn_with_state(
            host.clone(),
            access::require_own_origin::<H>,
        ))
        .layer(map_response(site::protect))
        .with_state(host)
}

fn run(listener: TcpListener, routes: Router, patience: Duration) -> io::Result<Infallible> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(MAX_THREADS)
        .enable_all()
        .build()?;
    runtime.block_on(connections::accept(listener, routes, patience))
}

async fn send_file(path: PathBuf, request: Request) -> Result<impl IntoResponse, Failure> {
    let mut file = ServeFile::new(path).with_buf_chunk_size(1 << 18);
    Ok(file.try_call(request).await?)
}

/// Does work that waits for the disk or the kernel, without holding up other requests.
async fn blocking<T: Send + 'static, E: Into<Failure> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, Failure> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
        .map_err(Into::into)
}

/// What these locks guard is replaced whole, so a panic leaves it usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
