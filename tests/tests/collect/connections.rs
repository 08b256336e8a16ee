//! Clients that are too slow or too many cost the others nothing.

use std::fs;
use std::io::{self, Write};
use std::net::TcpStream;

use pmuscope_tests::json;
use tempfile::TempDir;

use crate::limits::{answer, assert_nothing_is_lost_or_left, begin_upload, run_with, start};
use crate::support::{Server, eventually, upload, write_run};

fn allow_many_files() {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both calls get a pointer to a whole `rlimit`.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        libc::setrlimit(
            libc::RLIMIT_NOFILE,
            &libc::rlimit {
                rlim_cur: limit.rlim_max,
                ..limit
            },
        );
    }
}

fn is_answered(stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    let waits = stream
        .peek(&mut [0])
        .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
    stream.set_nonblocking(false).unwrap();
    !waits
}

#[test]
fn a_client_that_stalls_or_sends_endless_headers_is_dropped() {
    let folder = TempDir::new().unwrap();
    drop(start(folder.path(), &[]));
    let server = Server::start(&folder.path().join("data"), &["--timeout", "3"]);
    let connect = |bytes: &[u8]| {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        let _ = stream.write_all(bytes);
        stream
    };
    let stalled = begin_upload(&server, "content-length: 100");
    let silent = connect(b"");
    let halting = connect(b"GET / HTTP/1.1\r\nhost: loc");
    let endless = connect(&[&b"GET / HTTP/1.1\r\nx: "[..], &vec![b'x'; 128 << 10]].concat());
    let said = answer(&stalled);
    assert!(
        said.starts_with("HTTP/1.1 408") && said.contains("the upload stalled"),
        "{said}"
    );
    assert_eq!([answer(&silent), answer(&halting)], ["", ""]);
    assert!(answer(&endless).starts_with("HTTP/1.1 431"));
    assert_nothing_is_lost_or_left(&server, folder.path());
}

#[test]
fn uploads_past_the_number_at_once_are_refused_and_the_others_are_kept() {
    allow_many_files();
    let folder = TempDir::new().unwrap();
    let server = start(folder.path(), &["--timeout", "600"]);
    let run = |number: usize| {
        run_with(&format!(
            r#"{{"name":"{number:04}","scopes":[{{}}],"columns":[{{}}]}}"#
        ))
    };
    let streams: Vec<_> = (0..1030)
        .map(|_| begin_upload(&server, &format!("content-length: {}", run(0).len())))
        .collect();
    let (refused, waiting): (Vec<_>, Vec<_>) = eventually("six refusals", || {
        Some(streams.iter().partition(|stream| is_answered(stream)))
            .filter(|(refused, _): &(Vec<_>, _)| refused.len() >= 6)
    });
    assert_eq!(
        (refused.len(), server.names("").len()),
        (6, 1),
        "the list is still served"
    );
    assert!(
        refused
            .into_iter()
            .map(answer)
            .all(|said| said.starts_with("HTTP/1.1 503") && said.contains("1,024 uploads"))
    );
    for (number, &(mut stream)) in waiting.iter().enumerate() {
        stream.write_all(&run(number)).unwrap();
    }
    assert!(
        waiting
            .into_iter()
            .map(answer)
            .all(|said| said.starts_with("HTTP/1.1 201"))
    );
    assert_eq!(server.names("").len(), 1025);
}

#[test]
fn a_client_that_stops_reading_is_dropped() {
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &["--timeout", "2"]);
    let path = folder.path().join("file");
    // Far more than the sockets hold.
    write_run(&path, "large", "h", 500_000);
    let id = json(&mut upload(&server, &path))["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let holds_the_file = || {
        let open = fs::read_dir(format!("/proc/{}/fd", server.process.id()))
            .unwrap()
            .flatten();
        open.filter_map(|it| fs::read_link(it.path()).ok())
            .any(|file| file.ends_with(format!("{id}/data")))
    };
    let stream = server.begin(&format!("GET api/runs/{id}/data"), &["connection: close"]);
    stream.peek(&mut [0]).unwrap();
    eventually("the server to give up", || {
        (!holds_the_file()).then_some(())
    });
    let said = answer(&stream);
    assert!(
        said.starts_with("HTTP/1.1 200") && (said.len() as u64) < path.metadata().unwrap().len()
    );
    assert_eq!(
        server.download(&format!("api/runs/{id}/data")),
        fs::read(path).unwrap()
    );
}

#[test]
fn connections_past_the_limit_wait_for_a_place() {
    allow_many_files();
    let folder = TempDir::new().unwrap();
    let server = start(folder.path(), &["--timeout", "600"]);
    let served = |_| {
        Some(server.begin("GET api/runs", &["connection: keep-alive"]))
            .filter(|stream| stream.peek(&mut [0]).unwrap() > 0)
    };
    let mut held: Vec<_> = (0..2048).filter_map(served).collect();
    let waiting = server.begin("GET api/runs", &["connection: close"]);
    // The server goes round many times meanwhile.
    let again = b"GET /api/runs HTTP/1.1\r\nhost: localhost\r\n\r\n";
    for stream in held.iter_mut() {
        stream.write_all(again).unwrap();
    }
    assert_eq!((held.len(), is_answered(&waiting)), (2048, false));
    held.pop();
    assert!(answer(&waiting).starts_with("HTTP/1.1 200"));
}
