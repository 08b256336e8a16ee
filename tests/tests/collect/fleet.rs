//! Hosts that upload, an HTTPS proxy, and Prometheus.

use std::fs;
use std::process::{Command, Stdio};

use pmuscope_tests::{Background, binary, fails, have, pmuscope, succeeds};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Server, can, eventually, free_port, write_run};

/// Starts a server that prints nothing when it is ready.
fn background(script: &str, folder: &TempDir) -> Background {
    Background::start(
        Command::new("sh")
            .args(["-c", &format!("echo; exec {script}")])
            .current_dir(folder)
            .stderr(Stdio::null()),
        |_| Some(()),
    )
    .0
}

#[test]
fn a_failed_upload_keeps_the_run_and_says_how_to_resend_it() {
    if !can("Your programs") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    let stat = || {
        let mut command = pmuscope();
        command
            .args([
                "stat",
                "-e",
                "faults",
                "--label",
                "rack=it's 7",
                "--upload",
                &server.base,
            ])
            .env("XDG_DATA_HOME", folder.path());
        command
    };
    let said = fails(stat().arg("true").env("PMUSCOPE_TOKEN", "outdated"));
    assert!(
        !said.contains("outdated") && server.names("").is_empty(),
        "{said}"
    );
    let resend = said
        .lines()
        .last()
        .unwrap()
        .replacen("pmuscope", "\"$0\"", 1);
    let token = fs::read_to_string(folder.path().join("data/upload-token")).unwrap();
    succeeds(
        Command::new("sh")
            .args(["-c", &format!("{resend} && {resend}")])
            .arg(binary())
            .env("PMUSCOPE_TOKEN", token),
    );
    assert_eq!(server.names("label=rack%3Dit's+7"), ["true"]);

    succeeds(
        stat()
            .arg("--token-file")
            .arg(folder.path().join("data/upload-token"))
            .args(["--name", "again", "true"]),
    );
    let entry = &server.call("GET api/runs", Value::Null).1["runs"][0];
    assert_eq!(
        (&entry["name"], entry["host"]["kernel"].as_str().unwrap()),
        (
            &"again".into(),
            succeeds(Command::new("uname").arg("-r")).trim()
        )
    );
    assert_eq!(
        fs::read_dir(folder.path().join("pmuscope/unsent"))
            .unwrap()
            .count(),
        1,
        "a run that was sent is not kept"
    );
}

#[test]
fn a_recording_does_not_carry_the_token() {
    if !can("Your programs") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    succeeds(
        pmuscope()
            .args([
                "record",
                "-e",
                "cpu-clock",
                "--upload",
                &server.url,
                "--",
                "sleep",
                "0.01",
            ])
            .current_dir(&folder),
    );
    assert_eq!(server.names("kind=recording"), ["sleep 0.01"]);
    let text =
        String::from_utf8_lossy(&fs::read(folder.path().join("perf.data")).unwrap()).into_owned();
    assert!(text.contains(&server.base) && !text.contains(&server.token));
}

#[test]
fn https_works_and_checks_the_certificate() {
    if !have("openssl") || !have("socat") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    let port = free_port();
    let certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test -keyout key -out certificate \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    succeeds(
        Command::new("openssl")
            .args(certify.split(' '))
            .current_dir(&folder),
    );
    let _proxy = background(
        &format!(
            "socat OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,cert=certificate,key=key,verify=0 TCP:{}",
            server.address()
        ),
        &folder,
    );
    eventually("the proxy", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).ok()
    });
    write_run(&folder.path().join("x.pmurun"), "over TLS", "h", 3);
    let mut upload = pmuscope();
    upload
        .args([
            "upload",
            "x.pmurun",
            &format!("https://127.0.0.1:{port}/?token={}", server.token),
        ])
        .current_dir(&folder);
    assert!(fails(&mut upload).contains("certificate"));
    succeeds(upload.env("SSL_CERT_FILE", folder.path().join("certificate")));
    assert_eq!(server.names(""), ["over TLS"]);
}

#[test]
fn prometheus_scrapes_counts_and_metrics() {
    if !can("Whole machine") || !have("prometheus") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let flags = [
        "-A",
        "-I",
        "200",
        "-M",
        "CPUs_utilized",
        "-e",
        "cpu-clock,software/config=2,name='a \"b\\'/",
    ];
    let server = Server::start(&folder.path().join("data"), &flags);
    let port = free_port();
    let job = format!(
        "job_name: pmuscope, scrape_interval: 1s, static_configs: [{{targets: ['{}']}}]",
        server.address()
    );
    fs::write(
        folder.path().join("config.yml"),
        format!(
            "scrape_configs: [{{{job}, authorization: {{credentials_file: data/metrics-token}}}}]"
        ),
    )
    .unwrap();
    let _prometheus = background(
        &format!(
            "prometheus --config.file=config.yml --storage.tsdb.path=series --web.listen-address=127.0.0.1:{port}"
        ),
        &folder,
    );
    let ask = |query: &str| {
        eventually(query, || {
            let mut answer = ureq::get(format!("http://127.0.0.1:{port}/api/v1/query"))
                .query("query", query)
                .call()
                .ok()?;
            let answer: Value =
                serde_json::from_slice(&answer.body_mut().read_to_vec().ok()?).ok()?;
            answer["data"]["result"][0]["value"][1]
                .as_str()?
                .parse::<f64>()
                .ok()
        })
    };
    assert!(
        ask(r#"increase(pmuscope_event_total{event="cpu-clock",unit="msec",scope="CPU0"}[1m])"#)
            > 0.0
    );
    assert!((0.5..1.5).contains(&ask(
        r#"pmuscope_metric{name="CPUs_utilized",scope="CPU0"}"#
    )));
    assert_eq!(
        ask(r#"pmuscope_event_running_ratio{event="a \"b\\",scope="CPU0"}"#),
        1.0
    );
}
