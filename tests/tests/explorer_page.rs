//! From a recording to its code, in Chromium.

#![cfg(target_arch = "x86_64")]

mod programs;
mod recordings;

use std::fs;
use std::process::Command;

use fantoccini::key::Key;
use pmuscope_tests::{Background, Browser, have, json, pmuscope, root, static_host, succeeds};
use programs::{build, record, step};
use tempfile::TempDir;

/// What docs/optimizing.md has the user do.
#[tokio::test]
async fn a_program_is_stepped_uploaded_explored_exported_and_optimized() {
    let Some(browser) = Browser::start().await.filter(|_| have("llvm-bolt-19")) else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &["-Wl,--emit-relocs"]);
    let mut serve = pmuscope();
    serve
        .args(["serve", "--listen", "0", "--data"])
        .arg(folder.path().join("server"));
    let (_server, url) = Background::start(&mut serve, |line| {
        line.starts_with("http").then(|| line.to_owned())
    });
    for name in ["a.data", "b.data"] {
        succeeds(
            step(&folder.path().join(name))
                .args(["--pack", "--label", "fleet=web", "--upload", &url])
                .arg(&odds)
                .arg("40000"),
        );
    }

    let mut stored = pmuscope();
    stored
        .args([
            "branches",
            "--label",
            "fleet=web",
            "--format",
            "json",
            "--data",
        ])
        .arg(folder.path().join("server"));
    assert_eq!(json(&mut stored)["recordings"], 2);

    browser.open(&url).await;
    browser.click("header a", "Runs").await;
    browser.click("tbody a", "odds").await;
    browser.click(".recording .tabs a", "Functions").await;
    browser
        .click("[data-name=functions] tbody tr:first-child", "choose")
        .await;
    browser.click(".canvas .block", "odds.c:21").await;
    browser.find_text(".source .line.chosen", "common++;").await;
    browser.click(".source .line", "rare++;").await;
    browser
        .find_text(".canvas .block[data-chosen]", "odds.c:17")
        .await;
    browser
        .find_text(".listing .line.chosen", "odds.c:17")
        .await;
    browser.click(".graph button", "SVG").await;
    assert!(browser.downloaded("choose.svg").await.starts_with(b"<svg"));

    browser
        .open(&format!(
            "{}#/runs?label=fleet%3Dweb",
            url.split('?').next().unwrap()
        ))
        .await;
    browser.click("a", "2 recordings merged").await;
    browser.find_text(".facts", "Recordings").await;
    browser.click(".recording .tabs a", "Export").await;
    browser.click("[data-format=bolt] button", "Download").await;
    let [profile, optimized] = ["odds.bolt", "optimized"].map(|name| folder.path().join(name));
    fs::write(&profile, browser.downloaded("odds.bolt").await).unwrap();
    let mut bolt = Command::new("llvm-bolt-19");
    bolt.arg(&odds)
        .args([
            "-reorder-blocks=ext-tsp",
            "-reorder-functions=cdsort",
            "--pa",
            "-p",
        ])
        .arg(&profile)
        .arg("-o")
        .arg(&optimized);
    let log = succeeds(&mut bolt);
    assert!(
        log.contains("basic block reordering modified layout of")
            && !log.contains("modified layout of 0 "),
        "{log}"
    );
    assert_eq!(
        succeeds(Command::new(optimized).arg("100")),
        succeeds(Command::new(odds).arg("100"))
    );
}

#[tokio::test]
async fn the_sample_opens_on_its_flame_graph_from_a_static_host() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    browser.click("a", "Open the sample").await;
    browser.paste(".flame input[name=find]", "main").await;
    browser.find_text(".matched", "100.0%").await;
    browser.click(".recording .tabs a", "Graph").await;
    browser.find_text(".canvas .block", "words.c:").await;
    browser.find(".source .line.chosen").await;
    browser.click(".recording .tabs a", "Answers").await;
    browser.click(".pills a", "Indirect").await;
    browser
        .click("[data-name=indirect] tbody tr", "by_count")
        .await;
    browser.find_text(".function h2", "sort").await;
    browser
        .find_text(".source .line.chosen", "before(&word")
        .await;
    browser
        .find_text("[data-name='branch callees']", "by_length")
        .await;
}

#[tokio::test]
async fn the_keyboard_leads_from_a_row_to_a_block_and_its_lines() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!(
            "{}#/recording?sample=true&view=functions",
            static_host().await
        ))
        .await;
    browser
        .type_into("[data-name=functions] tbody tr", &Key::Enter)
        .await;
    browser.find_text(".function h2:focus", "count_words").await;
    let chosen = async || {
        browser
            .find(".canvas [data-chosen]")
            .await
            .attr("data-offset")
            .await
            .unwrap()
            .unwrap()
    };
    let first = chosen().await;
    browser.type_into(".canvas", "j").await;
    browser
        .find(&format!(".canvas [data-offset='{first}'] + [data-chosen]"))
        .await;
    browser
        .find_text(".listing .line.chosen", &chosen().await)
        .await;
    browser
        .type_into(".source .lines-of-code", &Key::Home)
        .await;
    browser.find("#Source-0[aria-selected=true]").await;
}

#[tokio::test]
async fn files_dropped_later_add_symbols_and_source_which_go_along_into_a_comparison() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let other = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &["-Wl,--build-id=0xaabbccdd"]);
    let recording = record(&odds);
    let rebuilt = build(other.path(), "odds", &["-Wl,--build-id=0x11223344"]);
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    browser.drop_files(".drop", &[&recording]).await;
    browser.click(".recording .tabs a", "Graph").await;
    browser.find_text(".function h2", "code_0x").await;
    browser.find(".canvas .block").await;

    browser.drop_files("main", &[&rebuilt]).await;
    assert!(
        browser
            .read(".notice.warning", "aabbccdd")
            .await
            .contains("11223344")
    );
    browser
        .drop_files(
            "main",
            &[&odds, &root().join("tests/tests/programs/odds.c")],
        )
        .await;
    browser.find_text(".function h2", "choose").await;
    browser.find_text(".source .line", "common++;").await;

    let baseline = folder.path().join("baseline.data");
    recordings::two_programs(&baseline);
    browser
        .drop_files(".actions .drop:last-child", &[&baseline])
        .await;
    browser
        .find_text(".side[data-side=Before]", "baseline.data")
        .await;
    browser
        .find_text(".side[data-side=After]", "odds.data")
        .await;
    browser
        .find("[data-name='changed functions'] tbody tr")
        .await;
    browser
        .click(".side[data-side=After] button", "Open its profile")
        .await;
    browser.click(".recording .tabs a", "Graph").await;
    browser.find_text(".function h2", "choose").await;
}

#[tokio::test]
async fn a_clicked_line_is_not_marked_in_another_source_file() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let program = build(folder.path(), "two_files", &[]);
    let recording = record(&program);
    let source = root().join("tests/tests/programs/two_files.c");
    let header = source.with_extension("h");
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    browser
        .drop_files(".drop", &[&recording, &program, &source, &header])
        .await;
    browser.click(".recording .tabs a", "Graph").await;

    let file = ".source select[name=File]";
    browser.choose(file, source.to_str().unwrap()).await;
    browser.click(".source .line", "One hot function").await;
    browser
        .find_text(".source .line.chosen", "One hot function")
        .await;

    browser.choose(file, header.to_str().unwrap()).await;
    browser
        .find_text(".source .line:not(.chosen)", "inlined from another file")
        .await;
}
