//! What users have stored keeps opening: `version-1/` is a data directory as the first release left
//! it. Never change it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use pmuscope_shared::counters::Count;
use pmuscope_shared::run::{Run, View};
use pmuscope_tests::{Browser, fails, json, pmuscope, root, succeeds};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Server, upload};

const RUN: &str = "7b1ba2eb40d0e574782bac2b";
const RECORDING: &str = "36bf2d1cdf74d1d74919a428";

fn sample(path: &str) -> PathBuf {
    root().join("tests/tests/collect/version-1").join(path)
}

fn copy_of_store() -> TempDir {
    let data = TempDir::new().unwrap();
    succeeds(
        Command::new("cp")
            .arg("-r")
            .arg(sample("."))
            .arg(data.path()),
    );
    data
}

#[test]
fn a_run_of_version_1_opens_whole() {
    let bytes = fs::read(sample(&format!("runs/{RUN}/data"))).unwrap();
    let run = Run::parse(&bytes).unwrap();
    let stored: Value = serde_json::Deserializer::from_slice(&bytes[17..])
        .into_iter()
        .next()
        .unwrap()
        .unwrap();
    assert_holds(&serde_json::to_value(&run.header).unwrap(), &stored);
    assert_eq!(
        (
            run.intervals,
            run.seconds,
            run.ending.as_ref().unwrap().exit_status
        ),
        (2, 0.75, Some(3))
    );
    let table = |view| -> Vec<String> {
        let cell = |count: &Count| match count {
            Count::Counted { value, running } => format!("{value}@{running}"),
            other => format!("{other:?}"),
        };
        run.rows(view)
            .map(|row| row.counts.iter().map(cell).collect::<Vec<_>>().join(" "))
            .collect()
    };
    let expected = [
        "1000@0.5 3000@0.5 64@1 7@1 500000000@1 NotSupported",
        "400@1 600@1 Absent Absent 500000000@1 NotSupported",
        "NotCounted NotCounted 32@1 9@1 250000000@1 NotSupported",
        "200@1 100@1 Absent Absent 250000000@1 NotSupported",
    ];
    assert_eq!(table(View::STORED), expected);
    let share = 2.0 / 3.0;
    assert_eq!(
        table(View::TOTAL),
        [format!(
            "2100@{share} 5200@{share} 96@1 9@1 750000000@1 NotSupported"
        )]
    );
}

/// `now` may have gained fields, and has every one that was `stored`.
fn assert_holds(now: &Value, stored: &Value) {
    match stored {
        Value::Object(fields) => {
            for (name, value) in fields.iter() {
                assert_holds(&now[name], value);
            }
        }
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                assert_holds(&now[at], item);
            }
        }
        _ => assert_eq!(now, stored),
    }
}

#[test]
fn a_store_of_version_1_opens_whole() {
    let data = copy_of_store();
    let server = Server::start(data.path(), &[]);
    assert_eq!(server.names(""), ["a recording", "a run, renamed"]);
    for id in [RUN, RECORDING] {
        let mut stored: Value =
            serde_json::from_slice(&fs::read(sample(&format!("runs/{id}/entry.json"))).unwrap())
                .unwrap();
        assert_eq!(
            stored.as_object_mut().unwrap().remove("version"),
            Some(json!(1))
        );
        assert_holds(
            &server.call(&format!("GET api/runs/{id}"), Value::Null).1,
            &stored,
        );
        let file = sample(&format!("runs/{id}/data"));
        assert_eq!(
            server.download(&format!("api/runs/{id}/data")),
            fs::read(&file).unwrap()
        );
        assert_holds(
            &json(&mut upload(&server, &file)),
            &json!({"id": id, "duplicate": true}),
        );
    }
    let found = json(
        pmuscope()
            .args([
                "branches", "--format", "json", "--label", "env=test", "--data",
            ])
            .arg(data.path()),
    );
    assert_eq!(found["samples"], 2);
}

#[test]
fn what_a_later_release_stored_is_refused_and_left_alone() {
    let data = copy_of_store();
    let entry = data.path().join(format!("runs/{RUN}/entry.json"));
    let newer = r#"{"version": 2, "name": ["reshaped"]}"#;
    fs::write(&entry, newer).unwrap();
    let server = Server::start(data.path(), &[]);
    assert_eq!(server.names(""), ["a recording"]);
    let said = fails(&mut upload(&server, &sample(&format!("runs/{RUN}/data"))));
    assert!(
        said.contains("its entry has version 2, and this pmuscope reads version 1"),
        "{said}"
    );
    assert_eq!(fs::read_to_string(entry).unwrap(), newer);

    drop(server);
    fs::write(data.path().join("version"), "2\n").unwrap();
    for command in ["serve --listen 0 --data", "branches --label env --data"] {
        let said = fails(pmuscope().args(command.split(' ')).arg(data.path()));
        assert!(
            said.contains("has version 2, and this pmuscope reads version 1: use a newer pmuscope"),
            "{said}"
        );
    }
}

#[test]
fn a_run_whose_entry_is_damaged_is_mended_by_its_upload() {
    let data = copy_of_store();
    fs::write(data.path().join(format!("runs/{RUN}/entry.json")), "{").unwrap();
    let server = Server::start(data.path(), &[]);
    assert_eq!(
        json(&mut upload(
            &server,
            &data.path().join(format!("runs/{RUN}/data"))
        ))["id"],
        RUN
    );
    assert_eq!(server.names("kind=counts"), ["a run"]);
}

#[tokio::test]
async fn a_kept_token_and_bookmarks_of_the_first_release_work() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let data = copy_of_store();
    let server = Server::start(data.path(), &[]);
    browser.open(&server.base).await;
    browser
        .run(
            "localStorage.setItem('pmuscope-token /', arguments[0])",
            vec![server.token.clone().into()],
        )
        .await;
    let bookmarks = [
        (
            "runs?q=renamed&host=db1&cpu=Made-up+CPU&kernel=6.1.0&catalog=6.12&label=env%3Dtest&kind=counts".into(),
            ".foot",
            "1 row",
        ),
        (format!("runs/{RUN}?show=counters&scope=S1&events=instr"), "[data-name=totals] tbody tr:only-child", "700"),
        (format!("runs/{RUN}?show=intervals"), "[data-name=intervals]", "~1,400"),
        (format!("runs/{RUN}?show=scopes"), "[data-name=scopes]", "~1,500"),
        (format!("runs/{RUN}?show=metrics&scope=S1&against={RUN}"), "[data-name=comparison] tr", "insn_per_cycle"),
        (format!("runs/{RECORDING}"), "h1", "a recording"),
        ("runs/merged%3Alabel%3Denv%253Dtest".into(), ".recording .tabs", "Overview"),
        ("live".into(), "h1", "Live on"),
    ];
    for (address, css, text) in bookmarks {
        browser.open("about:blank").await;
        browser.open(&format!("{}#/{address}", server.base)).await;
        browser.find_text(css, text).await;
    }
}
