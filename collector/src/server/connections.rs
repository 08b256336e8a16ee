//! Accepting connections. `axum::serve` would wait for ever for a client that sends nothing.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::sync::Semaphore;
use tower_http::timeout::RequestBodyTimeoutLayer;

/// Further ones wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 2048;
/// What a connection may buffer, and so the most that a request's headers may take.
const BUFFER_BYTES: usize = 128 << 10;

/// Answers with `routes`. A client gets `patience` for its headers, for each part of its body, and
/// to read on.
pub async fn accept(
    listener: TcpListener,
    routes: Router,
    patience: Duration,
) -> io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let mut listener = tokio::net::TcpListener::from_std(listener)?;
    let service = TowerToHyperService::new(routes.layer(RequestBodyTimeoutLayer::new(patience)));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(BUFFER_BYTES);

    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let place = room
            .clone()
            .acquire_owned()
            .await
            .map_err(io::Error::other)?;
        let (stream, _) = Listener::accept(&mut listener).await;

        // This fails only for a connection that is gone.
        let _ = SockRef::from(&stream)
            .set_tcp_user_timeout(Some(patience))
            .and(stream.set_nodelay(true));

        let connection = http.serve_connection(TokioIo::new(stream), service.clone());
        tokio::spawn(async move {
            // A client that leaves or stalls is no fault of the server's.
            let _ = connection.await;
            drop(place);
        });
    }
}
