//! The HTTP server: the web app, the run store and this machine's counters. `docs/http-api.md`
//! lists the routes.

mod access;
mod connections;
mod debuginfod;
mod exporter;
mod failure;
mod live;
mod processes;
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
use axum::routing::{any, get, post};
pub use exporter::Exporter;
use failure::Failure;
use pmuscope_shared::catalog::Catalog;
pub use tokens::parse_token;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::services::ServeFile;
pub use viewer::{Offer, Viewer};

use crate::machine::Machine;
use crate::store::Store;

/// Room for the longest list of events.
const MOST_JSON_BYTES: usize = 256 << 10;
/// For the disk, the checks of uploads, and a recording. Each has a stack and an arena of its own.
const MOST_THREADS: usize = 16;

/// What the routes share.
pub struct Server {
    store: Store,
    access: Access,
    machine: Machine,
    catalog: Option<Catalog>,
    uploads: uploads::Uploads,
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
        self.catalog.as_ref()
    }
}

impl Server {
    /// A server for `machine` that takes uploads of up to `upload_bytes`.
    pub fn new(
        store: Store,
        access: Access,
        machine: Machine,
        catalog: Option<Catalog>,
        upload_bytes: u64,
    ) -> Arc<Self> {
        let (uploads, exporter, live) = (
            uploads::Uploads::new(upload_bytes),
            Exporter::default(),
            live::Slot::default(),
        );
        Arc::new(Server {
            store,
            access,
            machine,
            catalog,
            uploads,
            exporter,
            live,
        })
    }

    /// Answers on `listener` until the process is ended. The store is consistent at every moment,
    /// so any signal will do. A client that does nothing for `patience` is dropped.
    pub fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        patience: Duration,
    ) -> io::Result<Infallible> {
        crate::kernel::raise_descriptor_limit()?;
        run(listener, self.routes(), patience)
    }

    fn routes(self: Arc<Self>) -> Router {
        let quickly = CompressionLayer::new().quality(CompressionLevel::Fastest);
        let api = Router::new()
            .route(
                "/api/runs",
                get(runs::list).layer(quickly).post(uploads::upload),
            )
            .route(
                "/api/runs/{id}",
                get(runs::entry).patch(runs::rename).delete(runs::delete),
            )
            .route("/api/runs/{id}/data", get(runs::download))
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
            DefaultBodyLimit::max(MOST_JSON_BYTES),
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
        .max_blocking_threads(MOST_THREADS)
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
