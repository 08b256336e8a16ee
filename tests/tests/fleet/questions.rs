//! `runs`, and `report`, `branches` and `compare` over a server's runs.

use std::fs;
use std::path::Path;

use pmuscope_tests::{fails, json, pmuscope, root, succeeds};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::service::{Build, store_two_services};
use crate::support::{Server, upload};
use crate::{ask, recordings, store_run, text};

fn start(folder: &TempDir) -> Server {
    Server::start(&folder.path().join("data"), &[])
}

/// Empties each stored file, so that an answer can only come from the summaries.
fn empty_raw_files(folder: &Path) {
    for run in fs::read_dir(folder.join("data/runs")).unwrap() {
        fs::write(run.unwrap().path().join("data"), "").unwrap();
    }
}

#[test]
fn runs_are_listed_fetched_pinned_and_deleted() {
    let folder = TempDir::new().unwrap();
    let server = start(&folder);
    let runs = |words: &str| ask(&server, folder.path(), &format!("runs {words}"));
    let listed = |words: &str| {
        let printed = json(&mut runs(&format!("{words} --format json")));
        Vec::from_iter(
            printed["runs"]
                .as_array()
                .unwrap()
                .iter()
                .map(|run| text(&run["name"])),
        )
    };
    let first = store_run(&server, folder.path(), "first", &["--label=env=prod"]);
    store_run(
        &server,
        folder.path(),
        "second",
        &["--label=env=prod", "--label=rack=7"],
    );
    store_run(&server, folder.path(), "third", &[]);

    let api = server.call("GET api/runs", Value::Null).1;
    assert_eq!(json(&mut runs("list --format json")), api);
    assert_eq!(
        listed("list --label env=prod --label rack --since 1h"),
        ["second"]
    );
    assert!(listed("list --until 1h").is_empty());
    assert!(fails(&mut runs("list --since Tuesday")).contains("such as 7d"));

    succeeds(&mut runs(&format!(
        "get {}#/runs/{first} -o copy",
        server.base
    )));
    let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
    assert_eq!(read("copy"), read("first"));
    let saved = succeeds(&mut runs("get --label env=prod -o saved"));
    assert_eq!(read(saved.lines().next().unwrap()), read("second"));

    assert_eq!(
        json(&mut runs(&format!("pin {first} --format json")))["runs"][0]["pinned"],
        true
    );
    assert!(fails(&mut runs("delete")).contains("name the runs"));
    assert!(fails(&mut runs("delete --label env=test")).contains("no run with the label env=test"));
    assert_eq!(listed("delete --label env=prod"), ["second"]);
    assert_eq!(listed("unpin --label env=prod"), ["first"]);
    assert_eq!(listed("delete --label env=prod"), ["first"]);
    assert_eq!(server.names(""), ["third"]);
    assert!(fails(&mut runs(&format!("get {first}"))).contains("there is no run"));
}

#[test]
fn a_service_s_report_is_that_of_its_files_and_needs_only_summaries() {
    let folder = TempDir::new().unwrap();
    let server = start(&folder);
    let files = store_two_services(&server, folder.path());
    let of_server = |flags: &str| {
        let words = format!("report --format folded --label service=api{flags}");
        succeeds(&mut ask(&server, folder.path(), &words))
    };
    let of_files = |files: &[std::path::PathBuf], numbers: &[u8]| {
        let mut report = pmuscope();
        report.args(["report", "--format", "folded"]).args(files);
        for &number in numbers {
            let path = folder.path().join(format!("build-{number}"));
            fs::write(&path, Build::new(folder.path(), number).bytes).unwrap();
            report.arg("--binary").arg(path);
        }
        succeeds(&mut report)
    };

    let one_process = of_server(" --pid 103");
    assert_eq!(one_process, of_files(&files[3..4], &[1]));
    empty_raw_files(folder.path());
    let all = of_server("");
    assert!(
        all.contains("main;parse ") && all.contains("main;eval "),
        "{all}"
    );
    assert_eq!(all, of_files(&files, &[1, 2]));
    assert_eq!(
        of_server(" --since 2026-03-14T10:00 --until 2026-03-15"),
        of_files(&files[10..24], &[1])
    );
    let said = fails(&mut ask(
        &server,
        folder.path(),
        "report --label service=web",
    ));
    assert!(
        said.contains("no recording is stored with the label service=web"),
        "{said}"
    );
}

#[test]
fn branches_and_a_compiler_s_profile_come_from_summaries_and_packed_programs() {
    let folder = TempDir::new().unwrap();
    let server = start(&folder);
    let made_up = folder.path().join("made-up.data");
    recordings::two_programs(&made_up);
    let files = [root().join("static/sample/words.data"), made_up];
    for file in &files {
        succeeds(upload(&server, file).arg("--label=set=both"));
    }
    empty_raw_files(folder.path());

    for words in [
        "branches --format autofdo --module app",
        "branches --format llvm --module words",
        "branches --format json --show functions,edges,ranges",
    ] {
        let of_files = succeeds(pmuscope().args(words.split(' ')).args(&files));
        let of_server = succeeds(ask(&server, folder.path(), words).arg("--label=set=both"));
        assert!(of_files.len() > 40, "{words}: {of_files}");
        assert_eq!(of_server, of_files, "{words}");
    }
}

#[test]
fn a_summary_that_is_missing_or_damaged_is_made_anew_and_a_lost_run_is_told() {
    let folder = TempDir::new().unwrap();
    let server = start(&folder);
    let build = Build::new(folder.path(), 1);
    build.send(&server);
    for hour in 0..3 {
        build.store(&server, hour, [1, 2], "service=api");
    }
    let runs = Vec::from_iter(
        fs::read_dir(folder.path().join("data/runs"))
            .unwrap()
            .map(|it| it.unwrap().path()),
    );
    fs::remove_file(runs[0].join("summary")).unwrap();
    fs::write(runs[1].join("summary"), "PMUSUMRY\x01\0\0\0").unwrap();
    fs::remove_file(runs[2].join("summary")).unwrap();
    fs::remove_file(runs[2].join("data")).unwrap();

    let output = ask(&server, folder.path(), "report --format json")
        .output()
        .unwrap();
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(printed["events"][0]["samples"], 6);
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        said.contains("left out 1 recording: the stored file is gone"),
        "{said}"
    );
    assert!(runs[0].join("summary").exists());
}

#[test]
fn compare_finds_the_function_by_label_and_by_time() {
    let folder = TempDir::new().unwrap();
    let server = start(&folder);
    store_two_services(&server, folder.path());
    empty_raw_files(folder.path());
    let compare = |flags: &str| {
        ask(
            &server,
            folder.path(),
            &format!("compare --format json {flags}"),
        )
    };

    for sides in [
        "--before-label build=b1 --after-label build=b2",
        "--label service=api --split 2026-03-15T16:00",
    ] {
        let printed = json(&mut compare(sides));
        assert_eq!(
            [&printed["before"]["repeats"], &printed["after"]["repeats"]],
            [40, 20]
        );
        let whole = &printed["changes"][0];
        let number = |key: &str| whole[key].as_f64().unwrap();
        // A batch has two recordings before and one after, and counts as their mean.
        assert!((0.98e8..1.02e8).contains(&number("before")), "{whole}");
        assert!(number("low") > 0.08 && number("high") < 0.12, "{whole}");
        let first = &printed["profile"]["functions"][0];
        assert_eq!([&first["name"], &first["verdict"]], ["parse", "higher"]);
    }

    let quiet = json(&mut compare(
        "--label service=quiet --split 2026-03-19T10:00",
    ));
    assert_eq!(quiet["changes"][0]["verdict"], "unclear");
    assert!(fails(&mut compare("--label service=api")).contains("--split"));
    assert!(
        fails(&mut compare("--label service=api --split 2020-01-01")).contains("nothing is stored")
    );
}

#[test]
fn compare_takes_a_server_s_counts() {
    let folder = TempDir::new().unwrap();
    let server = start(&folder);
    for (name, build) in [("a", 1), ("b", 1), ("c", 2), ("d", 2)] {
        store_run(
            &server,
            folder.path(),
            name,
            &[&format!("--label=build={build}")],
        );
    }
    let words = "compare --format json --before-label build=1 --after-label build=2";
    let printed = json(&mut ask(&server, folder.path(), words));
    let changes = printed["changes"].as_array().unwrap();
    let faults = changes
        .iter()
        .find(|it| it["name"] == "page-faults")
        .unwrap();
    assert_eq!(
        [&faults["before"], &faults["change"]],
        [&json!(6021.0), &json!(0.0)]
    );
}

#[test]
fn a_binary_is_kept_only_under_its_own_id_and_the_upload_token_can_t_read_it() {
    let folder = TempDir::new().unwrap();
    let server = start(&folder);
    let [build, other] = [1, 2].map(|number| Build::new(folder.path(), number));
    let token = fs::read_to_string(folder.path().join("data/upload-token")).unwrap();
    let status = |method: &str, body: &[u8]| {
        let bearer = format!("Bearer {}", token.trim());
        let route = format!("{method} {}", build.route());
        server
            .raw(&route, &[("authorization", &bearer)], body)
            .status()
    };
    assert_eq!(
        [status("PUT", &other.bytes), status("HEAD", b"")],
        [422, 404]
    );
    assert_eq!(
        [
            status("PUT", &build.bytes),
            status("HEAD", b""),
            status("GET", b"")
        ],
        [204, 200, 403]
    );
    assert_eq!(server.download(&build.route()), build.bytes);
}
