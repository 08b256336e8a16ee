//! The built site on a server that knows nothing of pmuscope.

use tokio::net::TcpListener;
use tower_http::services::ServeDir;

/// Serves `dist/` under a sub-path until the test's runtime ends, and gives that URL.
pub async fn static_host() -> String {
    let site = crate::root().join("dist");
    assert!(
        site.join("index.html").is_file(),
        "{} is missing: run `make build`",
        site.display()
    );
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!(
        "http://{}/some/folder/",
        listener.local_addr().expect("it is bound")
    );
    let routes = axum::Router::new().nest_service("/some/folder", ServeDir::new(site));
    tokio::spawn(async { axum::serve(listener, routes).await });
    url
}
