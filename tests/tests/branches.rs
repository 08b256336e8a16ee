//! `pmuscope branches` on made-up recordings.

mod recordings;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use pmuscope_tests::{fails, have, json, pmuscope, succeeds};
use serde_json::json;
use tempfile::TempDir;

fn recording() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("perf.data");
    recordings::two_programs(&path);
    (folder, path)
}

fn branches() -> Command {
    let mut command = pmuscope();
    command.arg("branches");
    command
}

#[test]
fn json_has_the_edges_and_ranges_with_null_for_what_is_unknown() {
    let (_folder, path) = recording();
    let profile = json(branches().arg(&path).args(["--format", "json"]));
    assert_eq!(
        [
            &profile["samples"],
            &profile["branches"],
            &profile["dropped"]["empty_entries"]
        ],
        [1100, 4100, 100]
    );
    assert_eq!(profile["modules"][0]["path"], "/opt/app");
    let fields = [
        "from_module",
        "from",
        "to_module",
        "to",
        "count",
        "mispredicts",
        "cycles",
    ];
    let edge = |at: usize| json!(fields.map(|field| &profile["edges"][at][field]));
    assert_eq!(
        edge(1),
        json!([0, "0x1234", 0, "0x1200", 3000, 1000, 36_000])
    );
    assert_eq!(edge(2), json!([1, "0x50", 1, "0x40", 100, null, null]));
    let range = ["module", "begin", "end", "count"].map(|field| &profile["ranges"][0][field]);
    assert_eq!(json!(range), json!([0, "0x1200", "0x1234", 3000]));
}

#[test]
fn the_table_has_shares_and_rates() {
    let (_folder, path) = recording();
    let output = succeeds(branches().arg(&path).args(["--module", "app"]));
    let rows: Vec<_> = output
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert!(
        rows.contains(&"3,000 73.2% 33.3% 12 0x1234 app 0x1200 app".into()),
        "{output}"
    );
    assert!(
        rows.contains(&"100 entries both addresses are zero".into()),
        "{output}"
    );
    assert!(!output.contains("0x50"), "{output}");
}

#[test]
fn a_pipe_gives_the_same_as_the_file() {
    let (_folder, path) = recording();
    let mut cat = Command::new("cat")
        .arg(&path)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let piped = json(
        branches()
            .args(["-", "--format", "json"])
            .stdin(cat.stdout.take().unwrap()),
    );
    assert!(cat.wait().unwrap().success());
    assert_eq!(
        piped,
        json(branches().arg(&path).args(["--format", "json"]))
    );
}

#[test]
fn several_files_are_summed_and_filtered() {
    let (_folder, path) = recording();
    let args = [
        "--format", "json", "--show", "edges", "--comms", "app", "--time", ",0.4995",
    ];
    let edges = &json(branches().args([&path; 5]).args(args))["edges"];
    assert_eq!(
        [&edges[0]["count"], &edges[1]["count"], &edges[2]],
        [&json!(7500), &json!(2500), &json!(null)]
    );
}

#[test]
fn samples_that_were_not_counted_are_unknown() {
    let (_folder, path) = recording();
    let json = |args: &[&str]| {
        json(
            branches()
                .arg(&path)
                .args(["--no-ip", "--format", "json"])
                .args(args),
        )
    };
    assert_eq!(json(&[])["modules"][0]["samples"], json!(null));
    let function = json(&["--function", "0x1200"]);
    assert_eq!(
        [
            &function["instructions"][0]["samples"],
            &function["estimate"]
        ],
        [&json!(null), &json!(true)]
    );
}

#[test]
fn a_cut_file_gives_what_it_has_with_a_warning() {
    let (_folder, path) = recording();
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() / 2]).unwrap();
    let profile = json(branches().arg(&path).args(["--format", "json"]));
    assert!(
        (500..550).contains(&profile["samples"].as_u64().unwrap()),
        "{}",
        profile["samples"]
    );
    assert!(
        profile["warnings"][0]
            .as_str()
            .unwrap()
            .contains("cut short"),
        "{}",
        profile["warnings"]
    );
}

#[test]
fn an_empty_result_is_a_failure_that_says_why() {
    let (folder, path) = recording();
    assert!(
        fails(branches().arg(&path).args(["-e", "branch-misses"])).contains("events are cycles:u")
    );
    assert!(
        fails(branches().arg(&path).args(["--module", "libc"]))
            .contains("/opt/app (4,000 branches")
    );
    assert!(fails(branches().arg(folder.path())).contains("this is a folder"));
    fs::write(&path, "Performance counter stats").unwrap();
    assert!(
        fails(branches().arg(&path))
            .contains("perf.data: this is not a perf.data file: it is text")
    );
}

#[test]
fn perf_reads_the_same_entries_from_our_writer() {
    if !have("perf") {
        return;
    }
    let (_folder, path) = recording();
    let script = succeeds(
        Command::new("perf")
            .args(["script", "-F", "comm,event,brstack", "-i"])
            .arg(&path),
    );
    assert_eq!(
        script
            .matches("0x550000001234/0x550000001200/M/-/-/12")
            .count(),
        1000
    );
    assert_eq!(
        script
            .lines()
            .filter(|line| line.contains("app") && line.contains("cycles:u"))
            .count(),
        1000
    );
}
