//! The fields that programs read, in the HTTP API and in the commands' JSON. Each is pinned here,
//! and is in its page of the manual. A release may add fields, and may never remove one or change
//! its type.

use std::collections::BTreeSet;
use std::fs;

use pmuscope_tests::{Background, json, pmuscope, root};
use serde_json::{Value, json};

use crate::support::{Bench, Server, can, upload, write_run};

const HOST: &str = "host{arch$ catalog$ cpu$ cpu_id$ hostname$ kernel$}";

/// The names and types in `value`: `$` marks text, `#` a number, `?` a boolean and `-` null. A list
/// shows its first item.
fn shape(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let fields: BTreeSet<_> = fields
                .iter()
                .map(|(name, value)| (name, shape(value)))
                .collect();
            format!(
                "{{{}}}",
                fields
                    .iter()
                    .map(|(name, shape)| format!("{name}{shape}"))
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        }
        Value::Array(items) => format!("[{}]", items.first().map(shape).unwrap_or_default()),
        Value::String(_) => "$".into(),
        Value::Number(_) => "#".into(),
        Value::Bool(_) => "?".into(),
        Value::Null => "-".into(),
    }
}

fn manual(page: &str) -> String {
    fs::read_to_string(root().join("docs").join(page)).unwrap()
}

#[track_caller]
fn pin(page: &str, value: &Value, expected: &str) {
    assert_eq!(shape(value), expected);
    let words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .map(String::from)
            .collect::<BTreeSet<_>>()
    };
    let code: String = manual(page)
        .split('`')
        .skip(1)
        .step_by(2)
        .map(|code| format!("{code} "))
        .collect();
    assert_eq!(
        &words(expected) - &words(&code),
        BTreeSet::new(),
        "{page} lacks these fields"
    );
}

#[track_caller]
fn call(
    server: &Server,
    (route, id): (&str, &str),
    body: Value,
    status: u16,
    expected: &str,
) -> Value {
    assert!(
        manual("http-api.md").contains(&format!("`{route}`")),
        "the manual lacks {route}"
    );
    let answer = server.call(&route.replacen(" /", " ", 1).replace("ID", id), body);
    assert_eq!(answer.0, status, "{}", answer.1);
    pin("http-api.md", &answer.1, expected);
    answer.1
}

#[test]
fn the_routes_of_runs_keep_their_fields() {
    let bench = Bench::new();
    let server = Server::start(&bench.path("data"), &[]);
    let tag = || {
        server.send("GET api/runs", &[], b"").headers()["etag"]
            .to_str()
            .unwrap()
            .to_string()
    };
    let mut tags = vec![tag()];
    let ids = ["one", "two"].map(|name| {
        write_run(&bench.path(name), name, "h", 3);
        let answer = server.send(
            "POST api/runs?name=n&catalog=c&label=env=prod",
            &[],
            &fs::read(bench.path(name)).unwrap(),
        );
        let receipt = serde_json::from_slice(answer.body()).unwrap();
        pin("http-api.md", &receipt, "{duplicate? id$}");
        assert_eq!(answer.status(), 201);
        receipt["id"].as_str().unwrap().to_string()
    });
    let id = ids[0].as_str();
    let entry = format!(
        "{{bytes# {HOST} id$ kind$ labels{{env$}} name$ pinned? received_ms# seconds# started_ms-}}"
    );
    tags.push(tag());
    call(
        &server,
        ("GET /api/runs", id),
        Value::Null,
        200,
        &format!("{{runs[{entry}]}}"),
    );
    call(&server, ("GET /api/runs/ID", id), Value::Null, 200, &entry);
    assert_eq!(
        server
            .send("GET api/runs", &[("if-none-match", &tags[1])], b"")
            .status(),
        304
    );
    call(
        &server,
        ("PATCH /api/runs/ID", id),
        json!({"name": "new"}),
        200,
        &entry,
    );
    assert_eq!(
        [
            server.names("limit=1&catalog=c").len(),
            server.names("cpu=other").len(),
            server.names("kernel=other").len()
        ],
        [1, 0, 0]
    );
    let part = server.send(
        &format!("GET api/runs/{id}/data"),
        &[("range", "bytes=0-7")],
        b"",
    );
    assert_eq!(
        (part.status().as_u16(), part.body().as_slice()),
        (206, &b"PMUSCRUN"[..])
    );
    tags.push(tag());
    assert_eq!(
        server.call(&format!("DELETE api/runs/{id}"), Value::Null).0,
        204
    );
    tags.push(tag());
    assert_eq!(
        BTreeSet::from_iter(tags).len(),
        4,
        "each change gives another tag"
    );
}

#[test]
fn the_routes_of_the_machine_keep_their_fields() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let server = Server::start(&bench.path("data"), &[]);
    let mut work = bench.start(["threads", "1"]);
    let no_pmu = shape(&server.call("GET api/live", Value::Null).1["no_pmu"]);
    let live = |collection: &str| {
        format!("{{collection{collection} {HOST} kept_as- no_pmu{no_pmu} process_ended?}}")
    };
    let collection = "{bytes# error- request{events[$] interval_ms# metrics[$] per_cpu? pid# topdown-} running? serial#}";
    let request = json!({"events": ["faults"], "metrics": ["CPUs_utilized"], "topdown": null, "pid": work.id(), "per_cpu": false, "interval_ms": 50});
    call(&server, ("GET /api/live", ""), Value::Null, 200, &live("-"));
    call(
        &server,
        ("POST /api/live", ""),
        request,
        200,
        &live(collection),
    );
    let stopped = call(
        &server,
        ("DELETE /api/live", ""),
        Value::Null,
        200,
        &live(collection),
    );
    let part = server.download(&format!(
        "api/live/data?serial={}&from=8",
        stopped["collection"]["serial"]
    ));
    assert_eq!(
        (&part[..4], 8 + part.len() as u64),
        (
            &[1, 0, 0, 0][..],
            stopped["collection"]["bytes"].as_u64().unwrap()
        )
    );
    call(
        &server,
        ("POST /api/live/keep", ""),
        json!({}),
        201,
        "{duplicate? id$}",
    );
    call(
        &server,
        ("POST /api/record", ""),
        json!({"seconds": 0.1, "pid": work.id(), "branches": false}),
        201,
        "{duplicate? id$}",
    );
    call(
        &server,
        ("GET /api/processes", ""),
        Value::Null,
        200,
        "{processes[{name$ pid#}]}",
    );
    drop(work.stdin.take());
    work.wait().unwrap();
}

#[test]
fn every_failure_has_its_status_and_a_message_in_json() {
    let bench = Bench::new();
    let server = Server::start(&bench.path("data"), &[]);
    let failures = [
        (
            "GET api/runs?hots=a",
            Value::Null,
            400,
            "unknown field `hots`",
        ),
        ("GET api/runs/%ff", Value::Null, 400, "UTF-8"),
        ("POST api/runs?lable=a", Value::Null, 400, "not `lable`"),
        (
            "POST api/live",
            json!({"event": ["cycles"]}),
            400,
            "unknown field `event`",
        ),
        ("POST api/live", json!({"pid": "1"}), 400, "invalid type"),
        (
            "POST api/live",
            json!({"pid": 0, "per_cpu": true}),
            400,
            "leave `pid` out",
        ),
        (
            "PATCH api/runs/1",
            json!({"name": "a", "labels": {}}),
            400,
            "unknown field `labels`",
        ),
        (
            "POST api/record",
            json!({"seconds": 61}),
            400,
            "from 0.1 to 60 seconds",
        ),
        ("GET api/runs/1", Value::Null, 404, "there is no run `1`"),
        ("GET api/other", Value::Null, 404, "no such route"),
        ("GET api/live/data?serial=1", Value::Null, 404, "replaced"),
        ("GET metrics", Value::Null, 404, "nothing is exported"),
        ("PUT api/runs", Value::Null, 405, "method not allowed"),
        ("POST api/live/keep", json!({}), 409, "has stopped"),
        (
            "POST api/live",
            json!({"pid": 0}),
            422,
            "there is no process 0",
        ),
    ];
    for (route, body, status, message) in failures {
        let (found, answer) = server.call(route, body);
        assert!(
            found == status
                && answer["error"]
                    .as_str()
                    .is_some_and(|it| it.contains(message)),
            "{route}: {found} {answer}"
        );
        assert!(manual("http-api.md").contains(&format!("| {status} |")));
    }
    let untyped = server.send("POST api/live", &[], b"{}");
    assert!(untyped.status() == 415 && untyped.body().starts_with(b"{\"error\":"));
}

#[test]
fn the_commands_keep_their_fields() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let run = |command: &str, flags: &str| {
        json(
            pmuscope()
                .args([command, "--format", "json"])
                .args(flags.split_whitespace())
                .current_dir(&bench.folder),
        )
    };
    let mut counted = run("stat", "-e faults -I 1000 -o x.pmurun true");
    counted["rows"][0]["metrics"] = json!([]);
    let row = "{counts[{event$ group- running# unit$ value#}] duration# metrics[] scope- time#}";
    pin(
        "counting.md",
        &counted,
        &format!("{{exit_status# rows[{row}] seconds#}}"),
    );
    let group = "{events[{counter$ names[$]}] metrics[$] pass# pmu$ running#}";
    pin(
        "counting.md",
        &run("stat", "--dry-run --cpu sapphirerapids --topdown"),
        &format!("{{groups[{group}] passes# split[]}}"),
    );
    let attr = "{config$ config1$ config2$ config3$ cpus$ fields$ flags{exclude_hv# exclude_kernel#} name$ pmu$ scale# type# unit$}";
    pin(
        "counting.md",
        &run("encode", "cpu-clock:u"),
        &format!("[{{attrs[{attr}] event$}}]"),
    );
    pin(
        "doctor.md",
        &run("doctor", ""),
        &format!("{{checks[{{cure- found$ name$ status$}}] {HOST}}}"),
    );
    pin(
        "recording.md",
        &run("record", "-e cpu-clock true"),
        "{bytes# exit_status# file$ lost# samples#}",
    );

    let server = Server::start(&bench.path("data"), &[]);
    pin(
        "server.md",
        &json(&mut upload(&server, &bench.path("x.pmurun"))),
        "{duplicate? id$ url$}",
    );
    let mut serve = pmuscope();
    serve
        .args("serve --format json --listen 0 --data".split(' '))
        .arg(bench.path("other"));
    let (_server, started) = Background::start(serve.stderr(std::process::Stdio::null()), |line| {
        serde_json::from_str(line).ok()
    });
    pin("server.md", &started, "{data$ url$}");
}
