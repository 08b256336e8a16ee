//! `serve --keep` and `--quota`.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use pmuscope_tests::{fails, pmuscope, succeeds};
use serde_json::Value;
use tempfile::TempDir;

use crate::service::Build;
use crate::support::{Server, eventually, upload, write_run};
use crate::{ask, entries, store_run, text};

const DAY: Duration = Duration::from_secs(86_400);

/// Has the run `id` look as if it had been stored so many `days` earlier.
fn age(data: &Path, id: &str, days: u32) {
    let path = data.join("runs").join(id).join("entry.json");
    let mut entry: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    entry["received_ms"] =
        (entry["received_ms"].as_u64().unwrap() - (DAY * days).as_millis() as u64).into();
    fs::write(path, entry.to_string()).unwrap();
}

#[test]
fn old_runs_go_and_then_the_binaries_that_only_they_needed() {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data");
    let server = Server::start(&data, &[]);
    let builds = [1, 2, 3, 4].map(|number| Build::new(folder.path(), number));
    for (build, label) in builds.iter().zip(["run=old", "run=pinned", "run=new"]) {
        build.send(&server);
        build.store(&server, 0, [1, 1], label);
    }
    for file in fs::read_dir(data.join("binaries")).unwrap() {
        let file = File::open(file.unwrap().path()).unwrap();
        file.set_modified(SystemTime::now() - DAY).unwrap();
    }
    // The run that needs this one is still on its way.
    builds[3].send(&server);
    succeeds(&mut ask(
        &server,
        folder.path(),
        "runs pin --label run=pinned",
    ));
    for (run, days) in entries(&server, "").unwrap().iter().zip([29, 40, 31]) {
        age(&data, &text(&run["id"]), days);
    }
    drop(server);

    let kept = |server: &Server| {
        let runs = entries(server, "").unwrap();
        let labels = Vec::from_iter(runs.iter().map(|run| text(&run["labels"]["run"])));
        let has = |build: &Build| {
            server
                .send(&format!("HEAD {}", build.route()), &[], b"")
                .status()
                == 200
        };
        (labels.join(" "), builds.each_ref().map(has))
    };
    let server = Server::start(&data, &[]);
    assert_eq!(kept(&server), ("new old pinned".into(), [true; 4]));
    drop(server);

    let server = Server::start(&data, &["--keep", "30d"]);
    let after = eventually("retention", || {
        Some(kept(&server)).filter(|(_, has)| !has[0])
    });
    assert_eq!(after, ("new pinned".into(), [false, true, true, true]));
    assert_eq!(fs::read_dir(data.join("runs")).unwrap().count(), 2);
}

#[test]
fn a_quota_removes_the_oldest_that_are_not_pinned() {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data");
    let server = Server::start(&data, &[]);
    let ids = ["a", "b", "c", "d", "e"].map(|name| store_run(&server, folder.path(), name, &[]));
    succeeds(&mut ask(
        &server,
        folder.path(),
        &format!("runs pin {}", ids[0]),
    ));
    drop(server);

    let size = |name| {
        data.join("runs")
            .join(&ids[0])
            .join(name)
            .metadata()
            .unwrap()
            .len()
    };
    let quota = format!("{}B", 3 * (size("data") + size("summary")));
    let server = Server::start(&data, &["--quota", &quota]);
    let names = eventually("retention", || {
        Some(server.names("")).filter(|it| it.len() <= 3)
    });
    assert_eq!(names, ["e", "d", "a"]);

    let large = folder.path().join("large");
    write_run(&large, "large", "h", 1000);
    assert!(fails(&mut upload(&server, &large)).contains("--quota"));
    for flag in ["--keep=30", "--keep=0d", "--quota=50"] {
        assert!(
            fails(pmuscope().args(["serve", flag])).contains("with its unit"),
            "{flag}"
        );
    }
}
