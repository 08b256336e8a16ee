//! The server's store and its guards.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use pmuscope_tests::{binary, fails, json, pmuscope, succeeds};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Server, eventually, upload, write_run};

#[test]
fn runs_are_listed_filtered_renamed_downloaded_and_deleted() {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data");
    let [a, b] = ["a.pmurun", "b.pmurun"].map(|name| folder.path().join(name));
    write_run(&a, "first", "db1", 3);
    write_run(&b, "second", "db2", 3);
    let server = Server::start(&data, &[]);
    let receipt = json(upload(&server, &a).args(["--label", "env=prod & more"]));
    json(&mut upload(&server, &b));
    let again = json(&mut upload(&server, &a));
    assert_eq!(
        (&receipt["duplicate"], &again["duplicate"], &again["id"]),
        (&json!(false), &json!(true), &receipt["id"])
    );
    assert_eq!(server.names(""), ["second", "first"]);
    for query in [
        "host=db1",
        "label=env%3Dprod+%26+more",
        "label=env",
        "q=FIR",
    ] {
        assert_eq!(server.names(query), ["first"], "{query}");
    }
    let run = format!("api/runs/{}", receipt["id"].as_str().unwrap());
    assert_eq!(
        server.call(&format!("PATCH {run}"), json!({"name": " "})).0,
        400
    );
    assert_eq!(
        server
            .call(
                &format!("PATCH {run}"),
                json!({"name": "../\"new\"\r\n<b>"})
            )
            .0,
        200
    );
    assert!(
        fails(
            pmuscope()
                .args(["serve", "--listen", "0", "--data"])
                .arg(&data)
        )
        .contains("another server is using")
    );

    let token = server.token.clone();
    drop(server);
    let server = Server::start(&data, &[]);
    assert_eq!(
        (&server.token, server.names("host=db1")),
        (&token, vec!["../\"new\"\r\n<b>".into()])
    );
    assert_eq!(
        server.download(&format!("{run}/data")),
        fs::read(&a).unwrap()
    );
    assert_eq!(
        [(); 2].map(|()| server.call(&format!("DELETE {run}"), Value::Null).0),
        [204, 404]
    );
    assert_eq!(
        (
            server.names(""),
            fs::read_dir(data.join("runs")).unwrap().count()
        ),
        (vec!["second".into()], 1)
    );
}

#[test]
fn each_token_allows_only_its_own_routes() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data.path().join("new"), &[]);
    let secret = |name| {
        let path = data.path().join("new").join(name);
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "only its owner may read {name}"
        );
        fs::read_to_string(path).unwrap().trim().to_string()
    };
    let routes = "GET api/runs,POST api/runs,GET api/runs/1,PATCH api/runs/1,DELETE api/runs/1,GET api/runs/1/data,GET api/live,\
                  POST api/live,DELETE api/live,GET api/live/data,POST api/live/keep,POST api/record,GET api/processes,GET metrics";
    let passing = |token: &str| -> Vec<&str> {
        let status = |route| {
            server
                .raw(route, &[("authorization", &format!("Bearer {token}"))], b"")
                .status()
                .as_u16()
        };
        routes
            .split(',')
            .filter(|route| !matches!(status(route), 401 | 403))
            .collect()
    };
    assert_eq!(passing(&secret("token")).join(","), routes);
    assert_eq!(passing(&secret("upload-token")), ["POST api/runs"]);
    assert_eq!(passing(&secret("metrics-token")), ["GET metrics"]);
    assert!(
        ["", "wrong", &server.token[1..]]
            .iter()
            .all(|token| passing(token).is_empty())
    );
    assert_eq!(
        server
            .raw(&format!("GET api/runs?token={}", server.token), &[], b"")
            .status(),
        401
    );

    drop(server);
    fs::set_permissions(
        data.path().join("new/token"),
        fs::Permissions::from_mode(0o644),
    )
    .unwrap();
    assert!(
        fails(
            pmuscope()
                .args(["serve", "--listen", "0", "--data"])
                .arg(data.path().join("new"))
        )
        .contains("chmod 600")
    );
}

#[test]
fn other_sites_and_names_are_refused() {
    let data = TempDir::new().unwrap();
    let server = Server::start(data.path(), &["--allow-host", "perf.example"]);
    let status = |header| {
        server
            .raw(
                "GET api/runs",
                &[
                    ("authorization", &format!("Bearer {}", server.token)),
                    header,
                ],
                b"",
            )
            .status()
            .as_u16()
    };
    let own = server.base.trim_end_matches('/');
    assert_eq!(
        [
            ("origin", own),
            ("host", "localhost:1"),
            ("host", "PERF.example"),
            ("host", "[::1]:1")
        ]
        .map(status),
        [200; 4]
    );
    let foreign = [
        ("origin", "http://other.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("host", "other.example"),
    ];
    assert_eq!(foreign.map(status), [403; 4]);

    let page = server.raw("GET ", &[], b"");
    let header = |name| page.headers()[name].to_str().unwrap();
    assert!(
        header("content-security-policy")
            .starts_with("default-src 'self'; script-src 'self' 'wasm-unsafe-eval' 'sha256-")
    );
    assert_eq!(
        server
            .raw("GET ", &[("if-none-match", header("etag"))], b"")
            .status(),
        304
    );
    assert_eq!(
        server
            .raw("GET pmuscope.catalog", &[("accept-encoding", "gzip")], b"")
            .headers()["content-encoding"],
        "gzip"
    );
}

#[test]
fn bad_uploads_are_refused_with_their_reason() {
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &["--max-upload", "1"]);
    let path = folder.path().join("file");
    let files: [(&[u8], &str); 4] = [
        (b"", "neither a pmuscope run nor a recording"),
        (
            b"some text that is long enough",
            "neither a pmuscope run nor a recording",
        ),
        (b"PMUSCRUN\x09\0\0\0", "format version 9"),
        (&[0; 9 << 20], "over this server's limit of 1 MiB"),
    ];
    for (bytes, message) in files {
        fs::write(&path, bytes).unwrap();
        let said = fails(&mut upload(&server, &path));
        assert!(said.contains(message), "{said}");
    }
    assert!(
        fails(
            pmuscope()
                .arg("upload")
                .arg(&path)
                .arg(&server.base)
                .env("PMUSCOPE_TOKEN", "wrong")
        )
        .contains("token is missing or wrong")
    );
    assert_eq!(
        (
            server.names("").len(),
            fs::read_dir(folder.path().join("data/incoming"))
                .unwrap()
                .count()
        ),
        (0, 0)
    );
}

#[test]
fn a_kill_or_a_full_disk_leaves_only_whole_runs() {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data");
    let [small, large] = ["small", "large"].map(|name| folder.path().join(name));
    write_run(&small, "small", "h", 3);
    write_run(&large, "large", "h", 100_000);
    // Past this limit a write fails, as on a full disk.
    let script = "trap '' XFSZ; ulimit -f 1000; exec \"$0\" serve --listen 0 --data \"$1\"";
    let server = Server::run(
        Command::new("sh")
            .args(["-c", script])
            .arg(binary())
            .arg(&data),
    );
    assert!(fails(&mut upload(&server, &large)).contains("can't use its data directory"));
    let id = json(&mut upload(&server, &small))["id"]
        .as_str()
        .unwrap()
        .to_string();

    let bytes = fs::read(&large).unwrap();
    let mut stream = TcpStream::connect(server.address()).unwrap();
    let token = &server.token;
    let length = bytes.len();
    write!(stream, "POST /api/runs HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n").unwrap();
    stream.write_all(&bytes[..400_000]).unwrap();
    let arrived = |entry: fs::DirEntry| {
        entry
            .path()
            .join("data")
            .metadata()
            .is_ok_and(|file| file.len() > 0)
    };
    eventually("part of the upload on disk", || {
        fs::read_dir(data.join("incoming"))
            .unwrap()
            .flatten()
            .any(arrived)
            .then_some(())
    });
    drop(server);

    let server = Server::start(&data, &[]);
    assert_eq!(
        (
            server.names(""),
            fs::read_dir(data.join("incoming")).unwrap().count()
        ),
        (vec!["small".into()], 0)
    );
    assert_eq!(
        server.download(&format!("api/runs/{id}/data")),
        fs::read(&small).unwrap()
    );
}

#[test]
fn fifty_uploads_at_once_are_all_kept() {
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    std::thread::scope(|scope| {
        for number in 0..60 {
            let server = &server;
            let path = folder.path().join(number.to_string());
            // The last ten repeat the first.
            write_run(&path, &format!("run {}", number % 50), "h", 2000);
            scope.spawn(move || succeeds(&mut upload(server, &path)));
        }
    });
    assert_eq!(server.names("").len(), 50);
}
