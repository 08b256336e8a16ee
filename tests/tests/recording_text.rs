//! Symbols and paths stay text in all that `branches` writes, and a reader may stop reading it.

#![cfg(target_arch = "x86_64")]

mod programs;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use pmuscope_tests::{Browser, have, static_host, succeeds};
use programs::{branches, build, step, table};
use tempfile::TempDir;

const SYMBOL: &str = "=1<img/src=x>\"&lt;\\";
const PROGRAM: &str = "-'$(id)`<i>\x1b[2J\nB 1";

/// The program, with both names, and its packed recording.
fn recorded() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &[]);
    let program = folder.path().join(PROGRAM);
    let rename = folder.path().join("rename");
    fs::write(&rename, format!("choose {SYMBOL}\nmain \x1b[31mred\n")).unwrap();
    succeeds(
        Command::new("objcopy")
            .arg("--redefine-syms")
            .args([&rename, &odds, &program]),
    );
    let recording = folder.path().join("perf.data");
    succeeds(step(&recording).arg("--pack").arg(&program).arg("40000"));
    (folder, recording)
}

const OUTPUTS: [&[&str]; 11] = [
    &[],
    &[
        "--show",
        "functions,lines,odds,loops,symbols,binaries,modules,processes,edges",
    ],
    &["--function", "=1"],
    &["--function", "red", "--format", "svg"],
    &["--function", "red", "--format", "dot"],
    &["--function", "=1", "--format", "json"],
    &["--format", "json"],
    &["--format", "autofdo"],
    &["--format", "llvm"],
    &["--format", "bolt"],
    &["--format", "order"],
];

#[test]
fn no_output_has_a_control_character_of_a_name() {
    let (_folder, recording) = recorded();
    for args in OUTPUTS {
        let output = branches(&recording).args(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {output:?}");
        for text in [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()) {
            assert!(
                !text.contains('\x1b') && !text.contains("[2J\nB"),
                "{args:?}: {text}"
            );
        }
    }
    assert_eq!(
        table(&mut branches(&recording), "functions")[0]["function"],
        SYMBOL
    );
    assert!(
        succeeds(branches(&recording).args(["--format", "order"]))
            .lines()
            .any(|line| line == SYMBOL)
    );
}

#[test]
fn a_graph_has_the_symbol_as_text() {
    const ESCAPED: &str = "=1&lt;img/src=x&gt;&quot;&amp;lt;";
    let (folder, recording) = recorded();
    let graph =
        |format| succeeds(branches(&recording).args(["--function", "red", "--format", format]));
    assert!(
        graph("svg").contains(&format!("call {ESCAPED}\\")),
        "{}",
        graph("svg")
    );
    if have("dot") {
        let dot = folder.path().join("graph.dot");
        fs::write(&dot, graph("dot")).unwrap();
        let drawn = succeeds(Command::new("dot").arg("-Tsvg").arg(&dot));
        assert!(drawn.contains(&format!("call {ESCAPED}\\")), "{drawn}");
    }
}

#[test]
fn a_closed_pipe_ends_every_output_quietly() {
    let (_folder, recording) = recorded();
    for args in OUTPUTS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = branches(&recording)
            .args(args)
            .stdout(writer.try_clone().unwrap())
            .output()
            .unwrap();
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && messages.lines().all(|line| line.starts_with("note: ")),
            "{args:?}: {output:?}"
        );
        assert!(
            branches(&recording)
                .args(args)
                .stderr(writer)
                .output()
                .unwrap()
                .status
                .success(),
            "{args:?}"
        );
    }
}

#[tokio::test]
async fn the_page_shows_saves_and_copies_them_as_text() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let (_folder, recording) = recorded();
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    browser.drop_files(".drop", &[&recording]).await;
    browser.click(".recording .tabs a", "Functions").await;
    browser
        .click("[data-name=functions] button", "Save CSV")
        .await;
    let saved = String::from_utf8(browser.downloaded("functions.csv").await).unwrap();
    assert!(
        saved.contains(&format!(
            ",\"'{}\",\"'{PROGRAM}\"",
            SYMBOL.replace('"', "\"\"")
        )),
        "{saved}"
    );

    browser.click("[data-name=functions] tbody tr", "red").await;
    browser
        .find_text(".canvas .block", &format!("call {SYMBOL}"))
        .await;
    browser.find_text(".listing .line", SYMBOL).await;
    assert_eq!(
        browser
            .run(
                "return document.querySelectorAll('main :is(img, i)').length",
                vec![]
            )
            .await,
        0
    );

    browser.click(".recording .tabs a", "Export").await;
    browser.find("[data-format=bolt] code").await;
    let command = browser
        .run(
            "return document.querySelector('[data-format=bolt] code').textContent",
            vec![],
        )
        .await;
    let words = succeeds(
        Command::new("sh")
            .arg("-c")
            .arg(format!("printf '%s\\0' {}", command.as_str().unwrap())),
    );
    let words: Vec<_> = words.split('\0').collect();
    assert_eq!(
        words[1..5],
        [
            &format!("./{PROGRAM}"),
            "--pa",
            "-p",
            "___id___i___2J_B_1.bolt"
        ]
    );
}
