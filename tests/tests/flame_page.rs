//! Call stacks in Chromium: the flame graph, the timeline and the downloads.

mod programs;
mod recordings;

use std::path::PathBuf;

use fantoccini::actions::{InputSource, MOUSE_BUTTON_LEFT, MouseActions, PointerAction};
use fantoccini::key::Key;
use pmuscope_tests::{Browser, static_host, succeeds};
use programs::report;
use programs::split::{self, DWARF, assert_known_stacks, our_record, record};
use tempfile::TempDir;

const GRAPH: &str = ".flame-graph .scroll";

async fn page_with(files: &[&PathBuf]) -> Option<Browser> {
    let browser = Browser::start().await?;
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    let files = Vec::from_iter(files.iter().map(|file| file.as_path()));
    browser.drop_files(".drop", &files).await;
    browser.find(".flame-graph canvas").await;
    Some(browser)
}

async fn assert_matches(browser: &Browser, search: &str, samples: &str) {
    let matched = format!("({samples} samples)");
    let script = "return document.querySelector('.matched')?.innerText.includes(arguments[0])";
    // A file that was just dropped replaces the graph, and with it the field and its text.
    let attempt = async || {
        browser.paste("input[name=find]", search).await;
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        (browser.run(script, vec![matched.as_str().into()]).await == true).then_some(())
    };
    browser.until(&matched, attempt).await;
}

async fn download(browser: &Browser, file: &str) -> Vec<u8> {
    let button = format!("[data-file='{file}'] button:enabled");
    browser.click(&button, "Download").await;
    browser.downloaded(file).await
}

#[tokio::test]
async fn a_packed_recording_is_unwound_and_saved_as_the_command_does_it() {
    let folder = TempDir::new().unwrap();
    let flags = [&DWARF[..], &["--pack"]].concat();
    let recording = record(our_record(), &flags, &split::program(folder.path()));
    let Some(browser) = page_with(&[&recording]).await else {
        return;
    };
    assert_matches(&browser, "by_way", "20").await;
    let painted_width = "const canvas = document.querySelector('.flame-graph canvas');
        if (!canvas.width) return 0;
        const row = canvas.getContext('2d').getImageData(0, 1, canvas.width, 1).data;
        return row.filter((value, at) => at % 4 == 3 && value > 0).length / devicePixelRatio / innerWidth;";
    let is_painted = async || {
        let share = browser.run(painted_width, Vec::new()).await.as_f64()?;
        (share > 0.8).then_some(())
    };
    browser
        .until("the first level across the page", is_painted)
        .await;

    browser.click(".recording .tabs a", "Export").await;
    let folded = String::from_utf8(download(&browser, "stacks.folded").await).unwrap();
    assert_known_stacks(&folded);
    for (file, format) in [
        ("flame.svg", "svg"),
        ("profile.pb.gz", "pprof"),
        ("profile.json", "firefox"),
    ] {
        let output = report(&recording).args(["--format", format]).output();
        let is_same = download(&browser, file).await == output.unwrap().stdout;
        assert!(is_same, "{file}");
    }
    assert_eq!(
        folded,
        succeeds(report(&recording).args(["--format", "folded"]))
    );
}

#[tokio::test]
async fn a_program_that_is_dropped_later_unwinds_the_stacks_and_leads_to_its_lines() {
    let folder = TempDir::new().unwrap();
    let program = split::program(folder.path());
    let recording = record(our_record(), &DWARF, &program);
    let Some(browser) = page_with(&[&recording]).await else {
        return;
    };
    browser.find_text(".notice", "not at hand").await;

    let source = pmuscope_tests::root().join("tests/tests/programs/split.c");
    browser.drop_files("main", &[&program, &source]).await;
    assert_matches(&browser, "three_parts", "60").await;

    // Inverted, the frames of the first level are in order of their names, and `touch` is the last.
    browser.click(".flame button", "Inverted").await;
    browser.find_text(".flame-graph", "Callers are below").await;
    browser
        .until("the frame of touch", async || {
            let keys = format!("{}{}", Key::Up, Key::Down) + &Key::Right.repeat(200);
            browser.type_into(GRAPH, &keys).await;
            let name = browser.read(".tooltip .name", "").await;
            (name == "touch").then_some(())
        })
        .await;
    browser.type_into(GRAPH, &Key::Enter).await;
    browser.find_text(".chosen-function h2", "touch").await;
    let caller = browser.read("[data-name=callers] tbody tr", "").await;
    assert!(
        caller.contains("three_parts") && caller.contains("60"),
        "{caller}"
    );

    browser.click("a", "Source and instructions").await;
    browser
        .find_text(".source .line.chosen", "fresh_page = 1")
        .await;
    browser.client.back().await.unwrap();
    browser.find_text(".chosen-function h2", "touch").await;
}

#[tokio::test]
async fn the_timeline_chooses_a_time_and_a_thread_and_back_undoes_that() {
    let folder = TempDir::new().unwrap();
    let recording = folder.path().join("perf.data");
    recordings::one_thread_after_another(&recording);
    let Some(browser) = page_with(&[&recording]).await else {
        return;
    };
    assert_matches(&browser, "app", "2,000").await;

    browser.click(".timeline .names button", "11").await;
    browser.find_text(".matched", "(500 samples)").await;
    browser.client.back().await.unwrap();
    browser.find_text(".matched", "(2,000 samples)").await;

    let tracks = browser.find(".timeline .tracks").await;
    let (_, _, width, _) = tracks.rectangle().await.unwrap();
    let move_to = |share: f64| PointerAction::MoveToElement {
        element: tracks.clone(),
        duration: None,
        x: (width * (share - 0.5)).round(),
        y: 0.0,
    };
    let button = MOUSE_BUTTON_LEFT;
    let drag = MouseActions::new("mouse".into())
        .then(move_to(0.25))
        .then(PointerAction::Down { button })
        .then(move_to(0.5))
        .then(PointerAction::Up { button });
    browser.client.perform_actions(drag).await.unwrap();

    let samples = browser
        .until("a quarter of the samples", async || {
            let text = browser.read(".matched", "").await;
            let count = text.split_once('(')?.1.split_once(' ')?.0;
            count.parse::<u64>().ok()
        })
        .await;
    assert!((490..=510).contains(&samples), "{samples}");
}
