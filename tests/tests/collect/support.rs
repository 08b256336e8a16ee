//! Programs and servers for these tests.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use pmuscope_tests::{Background, binary, json, pmuscope, root, skipped, succeeds};
use serde_json::Value;
use tempfile::TempDir;

/// Whether this check of `doctor` passes. If not, the test is to be skipped.
pub fn can(check: &str) -> bool {
    let report = json(pmuscope().args(["doctor", "--format", "json"]));
    let found = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == check)
        .unwrap();
    found["cure"].as_str().map(skipped).is_none()
}

/// A folder with `work`, built from work.c.
pub struct Bench {
    pub folder: TempDir,
    pub work: PathBuf,
}

impl Bench {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let work = folder.path().join("work");
        let flags = [
            "-O1",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-pthread",
            "-fno-omit-frame-pointer",
            "-Wl,--build-id",
            "-o",
        ];
        succeeds(
            Command::new("cc")
                .args(flags)
                .arg(&work)
                .arg(root().join("tests/tests/collect/work.c")),
        );
        Bench { folder, work }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Starts `work`, and waits until it is ready.
    pub fn start(&self, arguments: [&str; 2]) -> Child {
        let mut child = Command::new(&self.work)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        wait_for_line(child.stdout.take().unwrap(), "ready");
        child
    }

    /// pmuscope, run by a user without privileges in this folder.
    pub fn unprivileged(&self) -> Command {
        fs::set_permissions(self.folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
        // Another process copies it, so that no test's child inherits a descriptor that keeps it
        // from being run.
        succeeds(
            Command::new("cp")
                .arg("-n")
                .arg(binary())
                .arg(self.path("pmuscope")),
        );
        let mut command = Command::new(self.path("pmuscope"));
        command
            .env_clear()
            .env("HOME", self.folder.path())
            .current_dir(self.folder.path());
        // SAFETY: `geteuid` has no arguments and cannot fail.
        if unsafe { libc::geteuid() } == 0 {
            command.uid(65534).gid(65534);
        }
        command
    }
}

/// Reads until a line holds `text`, and gives the rest of the stream.
pub fn wait_for_line<R: io::Read>(stream: R, text: &str) -> BufReader<R> {
    let mut stream = BufReader::new(stream);
    assert!(
        (&mut stream)
            .lines()
            .any(|line| line.unwrap().contains(text)),
        "no line holds `{text}`"
    );
    stream
}

pub fn signal(child: &Child, signal: i32) {
    // SAFETY: `kill` takes no pointer, and the child is not reaped.
    unsafe { libc::kill(child.id() as i32, signal) };
}

/// Repeats `attempt` until it gives something.
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}

/// A port of the loopback address that was free a moment ago, for programs that can't take port 0.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// The count of `event` in a row of `stat`'s JSON.
pub fn count(row: &Value, event: &str) -> f64 {
    let found = row["counts"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["event"].as_str().unwrap().trim_end_matches(":u") == event);
    found
        .and_then(|it| it["value"].as_f64())
        .unwrap_or_else(|| panic!("no count of {event} in {row}"))
}

/// `pmuscope serve` on a free port. Dropping it is a `kill -9`.
pub struct Server {
    pub process: Background,
    /// As printed, with the token.
    pub url: String,
    /// Ends in `/`.
    pub base: String,
    pub token: String,
}

impl Server {
    pub fn start(data: &Path, flags: &[&str]) -> Self {
        Server::run(
            pmuscope()
                .args(["serve", "--listen", "127.0.0.1:0", "--data"])
                .arg(data)
                .args(flags),
        )
    }

    pub fn run(command: &mut Command) -> Self {
        let (process, url) = Background::start(command.stderr(Stdio::null()), |line| {
            line.starts_with("http").then(|| line.to_string())
        });
        let (base, token) = url.split_once("?token=").unwrap();
        Server {
            process,
            base: base.into(),
            token: token.into(),
            url,
        }
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> &str {
        self.base
            .trim_start_matches("http://")
            .trim_end_matches('/')
    }

    /// Sends `METHOD path` with exactly these headers.
    pub fn raw(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> ureq::http::Response<Vec<u8>> {
        let (method, path) = route.split_once(' ').unwrap();
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base));
        let request = headers.iter().fold(request, |request, &(name, value)| {
            request.header(name, value)
        });
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        agent
            .run(request.body(body).unwrap())
            .unwrap()
            .map(|mut body| body.with_config().read_to_vec().unwrap())
    }

    /// Sends `METHOD path` with the token too.
    pub fn send(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> ureq::http::Response<Vec<u8>> {
        self.raw(
            route,
            &[
                headers,
                &[("authorization", &format!("Bearer {}", self.token))],
            ]
            .concat(),
            body,
        )
    }

    /// Sends the head of `METHOD path` with the token, and leaves the body and the answer to the
    /// caller.
    pub fn begin(&self, route: &str, headers: &[&str]) -> TcpStream {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        let token = &self.token;
        let route = route.replacen(' ', " /", 1);
        let headers = headers.join("\r\n");
        let head = format!(
            "{route} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n{headers}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream
    }

    /// Calls the API with the token, and gives the status and the JSON.
    pub fn call(&self, route: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let response = self.send(
            route,
            &[("content-type", "application/json")],
            body.as_bytes(),
        );
        (
            response.status().as_u16(),
            serde_json::from_slice(response.body()).unwrap_or_default(),
        )
    }

    pub fn download(&self, path: &str) -> Vec<u8> {
        let response = self.send(&format!("GET {path}"), &[], b"");
        assert_eq!(response.status(), 200);
        response.into_body()
    }

    /// The names of the runs that match `query`, newest first.
    pub fn names(&self, query: &str) -> Vec<String> {
        let (_, listing) = self.call(&format!("GET api/runs?{query}"), Value::Null);
        listing["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|run| run["name"].as_str().unwrap().into())
            .collect()
    }
}

/// Writes a made-up run of two CPUs, which needs no permission to count. In second N, CPU0 has
/// 1,000 × N page faults and CPU1 has 7, and `cycles` runs half of the time, but not at all in the
/// second second.
pub fn write_run(path: &Path, name: &str, hostname: &str, seconds: u64) {
    use pmuscope_shared::run::*;
    const SECOND: u64 = 1_000_000_000;
    let header = Header {
        name: Some(name.into()),
        target: "all CPUs".into(),
        host: Host {
            hostname: hostname.into(),
            ..Host::default()
        },
        interval_ms: Some(1000),
        columns: ["page-faults", "cycles"]
            .map(|name| Column {
                name: name.into(),
                sources: 1,
                ..Column::default()
            })
            .into(),
        scopes: ["CPU0", "CPU1"]
            .map(|name| Scope {
                name: Some(name.into()),
                cpus: Some(1),
            })
            .into(),
        ..Header::default()
    };
    let mut writer =
        Writer::new(io::BufWriter::new(fs::File::create(path).unwrap()), &header).unwrap();
    for second in 1..=seconds {
        let cycles = if second == 2 {
            Reading::new(0, SECOND, 0)
        } else {
            Reading::new(500, SECOND, SECOND / 2)
        };
        let cells = [
            Reading::new(1000 * second, SECOND, SECOND),
            cycles,
            Reading::new(7, SECOND, SECOND),
            cycles,
        ];
        writer
            .interval(&Interval {
                end: second * SECOND,
                cells: cells.map(Some).into(),
            })
            .unwrap();
    }
    writer.finish(&Ending::default()).unwrap();
}

pub fn upload(server: &Server, path: &Path) -> Command {
    let mut command = pmuscope();
    command
        .args(["upload", "--format", "json"])
        .arg(path)
        .arg(&server.url);
    command
}
