//! Damaged copies, frozen servers, clients that trickle, and wrong tokens.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use pmuscope_tests::{Browser, fails, json, pmuscope};
use tempfile::TempDir;

use crate::store_run;
use crate::support::{Server, eventually, upload, write_run};

#[test]
fn sending_a_file_again_mends_its_stored_copy() {
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    let id = store_run(&server, folder.path(), "run", &["--name=first name"]);
    let stored = folder.path().join(format!("data/runs/{id}/data"));
    let whole = fs::read(&stored).unwrap();
    let mut flipped = whole.clone();
    flipped[40] ^= 1;

    for damaged in [Some(&flipped[..]), Some(&whole[..20]), None] {
        damaged
            .map_or_else(|| fs::remove_file(&stored), |it| fs::write(&stored, it))
            .unwrap();
        let again = || json(&mut upload(&server, &folder.path().join("run")))["duplicate"].clone();
        assert_eq!([again(), again()], [false, true]);
        assert_eq!(server.download(&format!("api/runs/{id}/data")), whole);
    }
    assert_eq!(server.names(""), ["first name"]);
}

#[test]
fn a_frozen_server_ends_an_upload_of_any_size() {
    let folder = TempDir::new().unwrap();
    // The kernel accepts connections for it, and nothing reads them.
    let frozen = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/?token=t", frozen.local_addr().unwrap());
    for size in [100, 64 << 20] {
        let path = folder.path().join("file");
        fs::File::create(&path).unwrap().set_len(size).unwrap();
        let said = fails(
            pmuscope()
                .args(["upload", "--timeout", "1"])
                .arg(path)
                .arg(&url),
        );
        assert!(said.contains("has stopped answering"), "{said}");
    }
}

#[test]
fn clients_that_trickle_starve_nobody_and_are_dropped() {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data");
    let server = Server::start(&data, &["--timeout", "600"]);
    let begin = |server: &Server| {
        let mut stream = server.begin("POST api/runs", &["content-length: 1000000"]);
        stream.write_all(b"P").unwrap();
        stream
    };
    let trickling = Vec::from_iter((0..200).map(|_| begin(&server)));
    eventually("all of them to arrive", || {
        (fs::read_dir(data.join("incoming")).unwrap().count() == 200).then_some(())
    });
    store_run(&server, folder.path(), "not starved", &[]);
    drop((trickling, server));

    let server = Server::start(&data, &["--timeout", "3"]);
    let mut stream = begin(&server);
    stream
        .set_read_timeout(Some(Duration::from_millis(200)))
        .unwrap();
    let said = eventually("an answer", || {
        let mut said = [0; 1000];
        let size = stream
            .read(&mut said)
            .inspect_err(|_| drop(stream.write(b"M")))
            .ok()?;
        Some(String::from_utf8_lossy(&said[..size]).into_owned())
    });
    assert!(said.starts_with("HTTP/1.1 408"), "{said}");
}

#[test]
fn a_401_names_its_scheme_and_the_metrics_token_may_ask_for_headers() {
    let data = TempDir::new().unwrap();
    let server = Server::start(data.path(), &[]);
    let refused = server.raw("GET api/runs", &[], b"");
    assert_eq!(
        refused.headers()["www-authenticate"],
        "Bearer realm=\"pmuscope\""
    );

    let token = fs::read_to_string(data.path().join("metrics-token")).unwrap();
    let bearer = format!("Bearer {}", token.trim());
    let status = |route| {
        server
            .raw(route, &[("authorization", &bearer)], b"")
            .status()
    };
    // This server exports nothing, which it tells only to a token that it takes.
    assert_eq!(
        [status("HEAD metrics"), status("HEAD api/runs")],
        [404, 403]
    );
}

#[tokio::test]
async fn the_page_keeps_its_token_and_tells_of_a_wrong_one_and_of_a_duplicate() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    let long = format!("--label=a={}", "long ".repeat(38));
    store_run(&server, folder.path(), "first", &[&long, "--label=z=9"]);
    let upload_token = fs::read_to_string(folder.path().join("data/upload-token")).unwrap();

    browser.open(&format!("{}#/runs", server.base)).await;
    for (typed, said) in [
        ("wrong", "not this server's token"),
        (upload_token.trim(), "only uploads"),
    ] {
        browser.paste("input[name=token]", typed).await;
        browser.click("button", "Connect").await;
        browser.find_text(".token .notice.error", said).await;
    }
    browser.paste("input[name=token]", &server.token).await;
    browser.click("button", "Connect").await;
    browser.find_text("tbody a", "first").await;

    for token in ["wrong", upload_token.trim()] {
        browser
            .open(&format!("{}?token={token}#/runs", server.base))
            .await;
        browser
            .find_text(".notice.warning", "keeps the token that it had")
            .await;
        browser.open("about:blank").await;
        browser.open(&format!("{}#/runs", server.base)).await;
        browser.find_text("tbody a", "first").await;
    }

    let is_whole = "const last = document.querySelector('tbody .badge:last-child');
        const right = element => element.getBoundingClientRect().right;
        return last.scrollWidth <= last.clientWidth && right(last) <= right(last.closest('td'))";
    assert_eq!(
        browser.run(is_whole, vec![]).await,
        true,
        "a long label hides the others"
    );

    write_run(&folder.path().join("again"), "first", "db1", 3);
    browser
        .drop_files(
            "input[type=file][multiple]",
            &[&folder.path().join("again")],
        )
        .await;
    browser
        .find_text(".notice", "The server had again already")
        .await;
}
