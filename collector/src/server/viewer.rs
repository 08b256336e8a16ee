//! The server of `--open`. It has the web app and a few files that are fixed at its start, and no
//! store.

use std::convert::Infallible;
use std::fs::File;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use pmuscope_shared::catalog::Catalog;
use serde_json::{Value, json};

use super::{Access, Failure, Host, run, send_file, with_site};

const PATIENCE: Duration = Duration::from_secs(60);

/// A file that the page gets. It is held open, so that no other can take its place.
pub struct Offer {
    name: String,
    file: File,
}

impl Offer {
    pub fn new(name: String, file: File) -> Self {
        Offer { name, file }
    }

    pub fn of_path(path: &std::path::Path) -> io::Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Offer::new(name.into(), File::open(path)?))
    }
}

pub struct Viewer {
    access: Access,
    catalog: Option<Catalog>,
    offers: Vec<Offer>,
}

impl Host for Viewer {
    fn access(&self) -> &Access {
        &self.access
    }

    fn catalog(&self) -> Option<&Catalog> {
        self.catalog.as_ref()
    }
}

impl Viewer {
    pub fn new(offers: Vec<Offer>, catalog: Option<Catalog>) -> io::Result<Self> {
        Ok(Viewer {
            access: Access::for_one_start()?,
            catalog,
            offers,
        })
    }

    /// The address of the page that shows the files.
    pub fn url(&self, address: SocketAddr) -> String {
        format!(
            "http://{address}/?token={}#/recording?served=true",
            self.access.token
        )
    }

    /// Answers on `listener` until the process is ended.
    pub fn serve(self, listener: TcpListener) -> io::Result<Infallible> {
        let api = Router::new()
            .route("/api/served", get(list))
            .route("/api/served/{number}", get(download));
        run(listener, with_site(api, Arc::new(self)), PATIENCE)
    }
}

async fn list(State(viewer): State<Arc<Viewer>>) -> Result<Json<Value>, Failure> {
    let describe =
        |offer: &Offer| Ok(json!({"name": offer.name, "bytes": offer.file.metadata()?.len()}));
    let files = viewer
        .offers
        .iter()
        .map(describe)
        .collect::<io::Result<Vec<_>>>()?;
    Ok(Json(json!({"files": files})))
}

async fn download(
    State(viewer): State<Arc<Viewer>>,
    Path(number): Path<usize>,
    request: Request,
) -> Result<impl IntoResponse, Failure> {
    let offer = viewer.offers.get(number);
    let offer =
        offer.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "there is no such file"))?;
    send_file(
        format!("/proc/self/fd/{}", offer.file.as_raw_fd()).into(),
        request,
    )
    .await
}
