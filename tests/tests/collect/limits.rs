//! Input past each stated limit is refused with a message, under a cap on memory, and costs nothing
//! that was stored.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use pmuscope_tests::{capped, fails, json, pmuscope, succeeds};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Server, eventually, upload, write_run};

const CAP_MIB: u64 = 192;

/// A capped server that has one run.
pub fn start(folder: &Path, flags: &[&str]) -> Server {
    let mut command = pmuscope();
    command
        .args(["serve", "--listen", "0", "--data"])
        .arg(folder.join("data"))
        .args(flags);
    let server = Server::run(capped(&mut command, CAP_MIB));
    write_run(&folder.join("kept"), "kept", "h", 3);
    succeeds(&mut upload(&server, &folder.join("kept")));
    server
}

pub fn assert_nothing_is_lost_or_left(server: &Server, folder: &Path) {
    assert_eq!(server.names(""), ["kept"]);
    eventually("the refused files to go", || {
        fs::read_dir(folder.join("data/incoming"))
            .unwrap()
            .next()
            .is_none()
            .then_some(())
    });
}

fn frame(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind][..], &(body.len() as u32).to_le_bytes(), body].concat()
}

pub fn run_with(header: &str) -> Vec<u8> {
    [&b"PMUSCRUN\x01\0\0\0"[..], &frame(b'H', header.as_bytes())].concat()
}

/// Starts an upload, and leaves its body to the caller.
pub fn begin_upload(server: &Server, framing: &str) -> TcpStream {
    server.begin("POST api/runs", &["connection: close", framing])
}

/// What the server says before it closes the connection, which is a reset if it has left something
/// unread.
pub fn answer(mut stream: &TcpStream) -> String {
    let mut bytes = Vec::new();
    let _ = stream.read_to_end(&mut bytes);
    String::from_utf8_lossy(&bytes).into()
}

#[test]
fn a_run_past_a_limit_is_refused_by_the_server_and_by_eval() {
    let folder = TempDir::new().unwrap();
    let server = start(folder.path(), &[]);
    let path = folder.path().join("file");
    let objects = |count| vec!["{}"; count].join(",");
    let sized = |scopes, columns| {
        run_with(&format!(
            r#"{{"scopes":[{}],"columns":[{}]}}"#,
            objects(scopes),
            objects(columns)
        ))
    };
    let files = [
        (
            sized(1, 1_300_000),
            "a list is past the limit of 65,536 items",
        ),
        (
            sized(65_536, 65_536),
            "it must have 1 to 4,194,304 counts in an interval",
        ),
        (
            sized(0, 0),
            "it must have 1 to 4,194,304 counts in an interval",
        ),
        (
            run_with(&" ".repeat(5 << 20)),
            "a frame claims 5242880 bytes, and the limit is 4194304",
        ),
        (
            run_with(&format!(r#"{{"later":{}}}"#, "[".repeat(1 << 20))),
            "header can't be read",
        ),
        (
            [sized(1, 1), b"I\xff\xff\xff\x7f".into()].concat(),
            "and the limit is 134217728",
        ),
        (
            [sized(2048, 2048), frame(b'I', &[1, 0])].concat(),
            "an interval does not hold its 4194304 counts",
        ),
    ];
    for (bytes, message) in files {
        fs::write(&path, bytes).unwrap();
        for said in [
            fails(&mut upload(&server, &path)),
            fails(capped(pmuscope().arg("eval").arg(&path), CAP_MIB)),
        ] {
            assert!(said.contains(message), "{said}");
        }
    }
    assert_nothing_is_lost_or_left(&server, folder.path());

    // A byte of this file is a row of a table.
    let interval = frame(b'I', &[0; 1 + 50_000]);
    fs::write(&path, [sized(50_000, 1), interval.repeat(100)].concat()).unwrap();
    let said = fails(capped(pmuscope().arg("eval").arg(&path), CAP_MIB));
    assert!(
        said.contains("5,000,000 rows") && said.contains("the limit of 512 MiB"),
        "{said}"
    );
    succeeds(capped(
        pmuscope().args(["eval", "--total"]).arg(&path),
        CAP_MIB,
    ));
}

#[test]
fn names_and_labels_past_their_limits_are_refused() {
    let folder = TempDir::new().unwrap();
    let server = start(folder.path(), &[]);
    let path = folder.path().join("file");
    write_run(&path, "other", "h", 3);
    let long = "é".repeat(201);
    let many = |form: fn(u32) -> String| (0..33).map(form).collect::<Vec<_>>();
    let cases = [
        (
            vec![format!("name={long}")],
            "a name must have 1 to 200 characters",
        ),
        (vec![format!("label=a={long}")], "at most 200 characters"),
        (
            many(|at| format!("label={at}=x")),
            "a run may have 32 labels, and this one has 33",
        ),
    ];
    for (pairs, message) in cases {
        let flags = || pairs.iter().map(|pair| format!("--{pair}"));
        let answer = server.send(
            &format!("POST api/runs?{}", pairs.join("&").replace('é', "%C3%A9")),
            &[],
            b"",
        );
        assert!(
            answer.status() == 400 && String::from_utf8_lossy(answer.body()).contains(message),
            "{answer:?}"
        );
        assert!(fails(upload(&server, &path).args(flags())).contains(message));
        assert!(
            fails(
                pmuscope()
                    .arg("record")
                    .args(flags())
                    .arg("true")
                    .current_dir(&folder)
            )
            .contains(message)
        );
    }
    let unsent = fails(
        pmuscope()
            .args(["record", "--label=a=b", "true"])
            .current_dir(&folder),
    );
    assert!(unsent.contains("give them with --upload"), "{unsent}");
    let labels = many(|at| format!(r#""{at}":"x""#)).join(",");
    fs::write(
        &path,
        run_with(&format!(
            r#"{{"scopes":[{{}}],"columns":[{{}}],"labels":{{{labels}}}}}"#
        )),
    )
    .unwrap();
    assert!(fails(&mut upload(&server, &path)).contains("a run may have 32 labels"));
    assert_nothing_is_lost_or_left(&server, folder.path());
}

#[test]
fn too_many_events_are_refused() {
    let folder = TempDir::new().unwrap();
    let server = start(folder.path(), &[]);
    let list = |count| vec!["r1"; count].join(",");
    let plan = |lists: &[String]| {
        let mut command = pmuscope();
        command
            .args("stat --dry-run --cpu skylake --format json".split(' '))
            .args(lists.iter().map(|list| format!("--event={list}")));
        capped(&mut command, CAP_MIB);
        command
    };
    assert_eq!(
        json(&mut plan(&[format!("{{{}}}", list(2048))]))["groups"]
            .as_array()
            .unwrap()
            .len(),
        512
    );
    for lists in [vec![list(40_000)], vec![list(2048), list(1)]] {
        assert!(fails(&mut plan(&lists)).contains("at most 2048 events"));
        let (status, answer) = server.call("POST api/live", json!({"events": lists}));
        assert!(
            status == 422
                && answer["error"]
                    .as_str()
                    .unwrap()
                    .contains("at most 2048 events"),
            "{answer}"
        );
    }
    assert!(
        fails(&mut plan(&["{".repeat(100_000)]))
            .contains("at character 2: expected an event's name")
    );
    let (status, answer) = server.call("POST api/live", json!({"events": [list(88_000)]}));
    assert_eq!(
        (status, answer),
        (
            413,
            json!({"error": "a JSON body may have at most 256 KiB"})
        )
    );
}

#[test]
fn an_upload_past_the_size_is_refused_however_it_is_framed() {
    let folder = TempDir::new().unwrap();
    let server = start(folder.path(), &["--max-upload", "1"]);
    let claimed = begin_upload(&server, "content-length: 1000000000000");
    let mut endless = begin_upload(&server, "transfer-encoding: chunked");
    endless
        .write_all(&[&b"ffffffffff\r\n"[..], &vec![0; (1 << 20) + 1]].concat())
        .unwrap();
    for said in [claimed, endless].iter().map(answer) {
        assert!(
            said.starts_with("HTTP/1.1 413") && said.contains("over this server's limit of 1 MiB"),
            "{said}"
        );
    }
    assert_nothing_is_lost_or_left(&server, folder.path());
}

#[test]
fn a_recording_that_unpacks_without_end_is_refused() {
    let folder = TempDir::new().unwrap();
    let server = start(folder.path(), &[]);
    let path = folder.path().join("file");
    // A zstd frame that has a window of 1 MiB, and then 1.2 GiB in blocks that each repeat one
    // byte.
    let packed = [
        &b"\x28\xb5\x2f\xfd\x00\x50"[..],
        &b"\x02\x00\x10\x44".repeat(10_000),
    ]
    .concat();
    let record = [
        &81u32.to_le_bytes()[..],
        &[0, 0],
        &(8 + packed.len() as u16).to_le_bytes(),
        &packed,
    ]
    .concat();
    fs::write(
        &path,
        [&b"PERFILE2"[..], &16u64.to_le_bytes(), &record].concat(),
    )
    .unwrap();
    let said = fails(&mut upload(&server, &path));
    assert!(
        said.contains("refused the upload") && said.contains("compressed"),
        "{said}"
    );
    assert_nothing_is_lost_or_left(&server, folder.path());
}
