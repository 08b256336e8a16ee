//! The HTTP server: the web app, the run store and this machine's counters. `docs/http-api.md` lists the routes.

mod access;
mod exporter;
mod failure;
mod live;
mod record;
mod runs;
mod site;

use std::net::TcpListener;
use std::sync::Arc;

pub use access::Access;
use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::{any, get, post};
pub use exporter::Exporter;
use failure::Failure;
use pmuscope_shared::catalog::Catalog;
use tower_http::compression::CompressionLayer;

use crate::machine::Machine;
use crate::store::Store;

/// What the routes share.
pub struct Server {
    pub store: Store,
    pub access: Access,
    pub machine: Machine,
    pub catalog: Option<Catalog>,
    /// The most bytes in an upload.
    pub upload_limit: u64,
    pub exporter: Exporter,
    pub live: live::Slot,
}

type Shared = axum::extract::State<Arc<Server>>;

impl Server {
    /// Answers on `listener` until the process is ended. The store is consistent at every moment, so any signal will do.
    pub fn serve(self: Arc<Self>, listener: TcpListener) -> anyhow::Result<()> {
        let api = Router::new()
            .route("/api/runs", get(runs::list).layer(CompressionLayer::new()).post(runs::upload))
            .route("/api/runs/{id}", get(runs::entry).patch(runs::rename).delete(runs::delete))
            .route("/api/runs/{id}/data", get(runs::download))
            .route("/api/live", get(live::state).post(live::start).delete(live::stop))
            .route("/api/live/data", get(live::data))
            .route("/api/live/keep", post(live::keep))
            .route("/api/record", post(record::record))
            .route("/api/processes", get(live::processes))
            .route("/api/{*other}", any(async || Failure::new(StatusCode::NOT_FOUND, "the API has no such route")))
            .route("/metrics", get(exporter::scrape))
            .route_layer(from_fn_with_state(self.clone(), access::require_token));
        let routes = api
            .fallback(get(site::file).layer(CompressionLayer::new()))
            .layer(from_fn_with_state(self.clone(), access::require_own_origin))
            .layer(axum::middleware::map_response(site::protect))
            .with_state(self);
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await })?)
    }
}

/// Does work that waits for the disk or the kernel, without holding up other requests.
async fn blocking<T: Send + 'static, E: Into<Failure> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, Failure> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error))?.map_err(Into::into)
}
