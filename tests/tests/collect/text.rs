//! Users' text stays text: in the page, in saved tables, in headers, in the terminal and in
//! commands to copy.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use pmuscope_shared::run::{Column, Ending, Header, Host, Interval, Reading, Scope, Writer};
use pmuscope_tests::{Browser, binary, fails, json, pmuscope, succeeds};
use serde_json::Value;

use crate::support::{Bench, Server, can, eventually, upload};

/// A formula to a spreadsheet, markup to a page, a command to a shell and to a terminal, and the
/// end of a header.
const HOSTILE: &str = "=1+1<img src=x><b>\"'$(touch ran)`touch ran`\x1b[2J\r\nx-added: 1\\";

fn write_hostile_run(path: &Path) {
    let text = || String::from(HOSTILE);
    let header = Header {
        name: Some(text()),
        target: text(),
        command: Some(text()),
        host: Host {
            hostname: text(),
            cpu: text(),
            cpu_id: text(),
            arch: text(),
            kernel: text(),
            catalog: text(),
        },
        labels: [("+key<i>".into(), text())].into(),
        metrics: vec![text()],
        interval_ms: Some(1000),
        columns: [text(), "task-clock".into()]
            .map(|name| Column {
                name,
                unit: text(),
                ..Column::default()
            })
            .into(),
        scopes: [text(), "other".into()]
            .map(|name| Scope {
                name: Some(name),
                cpus: Some(1),
            })
            .into(),
        notes: vec![text()],
        ..Header::default()
    };
    let mut writer = Writer::new(File::create(path).unwrap(), &header).unwrap();
    for second in 1..=2 {
        writer
            .interval(&Interval {
                end: second * 1_000_000_000,
                cells: vec![Some(Reading::new(5, 9, 9)); 4],
            })
            .unwrap();
    }
    writer.finish(&Ending::default()).unwrap();
}

#[tokio::test]
async fn a_run_s_text_is_no_markup_formula_or_header() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let bench = Bench::new();
    let server = Server::start(&bench.path("data"), &[]);
    write_hostile_run(&bench.path("run"));
    let id = json(&mut upload(&server, &bench.path("run")))["id"]
        .as_str()
        .unwrap()
        .to_string();
    let download = server.send(&format!("GET api/runs/{id}/data"), &[], b"");
    let disposition = format!(
        "attachment; filename=\"1-1-img-src-x-b-touch-ran-{}.pmurun\"",
        &id[..8]
    );
    assert!(
        download.headers()["content-disposition"] == disposition
            && !download.headers().contains_key("x-added")
    );

    let views = [
        ("runs".into(), "[data-name=runs]", Some("runs.csv")),
        (
            format!("runs/{id}?show=counters"),
            ".chart",
            Some("totals.csv"),
        ),
        (
            format!("runs/{id}?show=intervals"),
            "[data-name=intervals]",
            Some("intervals.csv"),
        ),
        (
            format!("runs/{id}?show=scopes"),
            "[data-name=scopes]",
            Some("scopes.csv"),
        ),
        (
            format!("runs/{id}?show=metrics"),
            "select[name=Scope]",
            None,
        ),
    ];
    browser.open(&server.url).await;
    browser.find("main").await;
    for (address, css, saved) in views {
        browser.open(&format!("{}#/{address}", server.base)).await;
        browser.find_text(css, "<img src=x><b>").await;
        let added = "return document.querySelectorAll('main img, main i, h1 b, td b, dd b, figcaption b').length";
        assert_eq!(browser.run(added, vec![]).await, 0, "{address}");
        if let Some(name) = saved {
            browser.click("button", "Save CSV").await;
            let csv = String::from_utf8(browser.downloaded(name).await).unwrap();
            assert!(
                csv.contains("\"'=1+1") && !csv.contains("\"=1+1") && !csv.contains("\"+key"),
                "{csv}"
            );
        }
    }
}

#[test]
fn the_terminal_gets_no_escapes_and_the_shell_no_commands() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    write_hostile_run(&bench.path("run"));
    let event = format!("software/config=2,name='{}'/", HOSTILE.replace('\'', ""));
    let commands = [
        vec!["stat", "-e", &event, "true"],
        vec!["stat", "--dry-run", "-e", &event],
        vec!["encode", &event],
        vec!["eval", "run"],
        vec!["stat", "-e", HOSTILE],
    ];
    for words in commands {
        let output = pmuscope()
            .args(&words)
            .current_dir(&bench.folder)
            .output()
            .unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            said.contains(r"\u{1b}[2J") && !said.contains(['\x1b', '\r']),
            "{words:?}: {said}"
        );
    }

    let server = Server::start(&bench.path("data"), &[]);
    let text = HOSTILE.split('\x1b').next().unwrap();
    let mut record = pmuscope();
    record.args([
        "record",
        "-e",
        "cpu-clock",
        "--name",
        text,
        "-o",
        text,
        "--label",
        &format!("a={text}"),
        "--upload",
        &server.base,
        "true",
    ]);
    let said = fails(
        record
            .env("PMUSCOPE_TOKEN", "wrong")
            .current_dir(&bench.folder),
    );
    let again = said
        .lines()
        .last()
        .unwrap()
        .replacen("pmuscope", "\"$0\"", 1);
    succeeds(
        Command::new("sh")
            .args(["-c", &again])
            .arg(binary())
            .env("PMUSCOPE_TOKEN", &server.token)
            .current_dir(&bench.folder),
    );
    let entry = &server.call("GET api/runs", Value::Null).1["runs"][0];
    assert!(
        entry["name"] == text
            && entry["labels"]["a"] == text
            && !fs::exists(bench.path("ran")).unwrap(),
        "{entry}"
    );
}

#[test]
fn an_event_s_name_adds_no_series() {
    if !can("Whole machine") {
        return;
    }
    let bench = Bench::new();
    let server = Server::start(
        &bench.path("data"),
        &[
            "-I",
            "100",
            "-e",
            "software/config=2,name='a\"} 1\nadded{b=\"\\'/",
        ],
    );
    let page = eventually("a reading", || {
        String::from_utf8(server.download("metrics"))
            .ok()
            .filter(|page| !page.is_empty())
    });
    assert!(
        page.contains(r#"pmuscope_event_total{event="a\"} 1\nadded{b=\"\\"} "#),
        "{page}"
    );
    assert!(
        page.lines()
            .all(|line| line.starts_with("# ") || line.starts_with("pmuscope_")),
        "{page}"
    );
}
