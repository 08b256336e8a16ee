//! Servers that share an object store.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use pmuscope_tests::{Seaweed, fails, json, lasting_port, pmuscope, root, succeeds};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::agent::{Agent, Spinner};
use crate::service::Build;
use crate::support::{Server, can, eventually, upload, write_run};
use crate::{ask, entries, serve_bucket, store_run, text};

fn await_names(server: &Server, names: &[&str]) {
    eventually(&format!("the runs {names:?}"), || {
        let runs = entries(server, "")?;
        runs.iter()
            .map(|run| text(&run["name"]))
            .eq(names.iter().copied())
            .then_some(())
    });
}

/// The key of a run's file.
fn data_key(bucket: &Seaweed, id: &str) -> String {
    let entry: Value =
        serde_json::from_slice(&bucket.get(&format!("entries/{id}.json")).unwrap()).unwrap();
    format!("runs/{id}-{}/data", text(&entry["copy"]))
}

#[test]
fn two_servers_see_each_other_s_changes_and_keep_only_a_cache() {
    let Some(bucket) = Seaweed::start() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let serve =
        |name: &str, flags: &[&str]| serve_bucket(&bucket, &folder.path().join(name), 0, flags);
    let [a, b] = ["a", "b"].map(|name| serve(name, &[]));
    assert_eq!(a.token, b.token);

    // It takes three parts to send.
    let large = folder.path().join("large");
    write_run(&large, "large", "h", 700_000);
    assert!(large.metadata().unwrap().len() > 16 << 20);
    let large_id = text(&json(&mut upload(&a, &large))["id"]);
    assert_eq!(
        b.download(&format!("api/runs/{large_id}/data")),
        fs::read(&large).unwrap()
    );
    let small = store_run(&b, folder.path(), "small", &[]);
    await_names(&a, &["small", "large"]);

    // Each changes the entry as the other has left it.
    succeeds(&mut ask(&a, folder.path(), &format!("runs pin {small}")));
    let (_, renamed) = b.call(&format!("PATCH api/runs/{small}"), json!({"name": "kept"}));
    assert_eq!(renamed["pinned"], true);
    await_names(&a, &["kept", "large"]);

    let key = data_key(&bucket, &small);
    bucket.put(&key, b"PMUSCRUN and then rubbish");
    let (status, said) = a.call(&format!("GET api/runs/{small}/data"), Value::Null);
    assert!(
        status == 500 && text(&said["error"]).contains("damaged"),
        "{said}"
    );
    let again =
        |server| json(&mut upload(server, &folder.path().join("small")))["duplicate"].clone();
    assert_eq!([again(&b), again(&a)], [false, true]);
    assert_eq!(
        bucket.get(&key).unwrap(),
        fs::read(folder.path().join("small")).unwrap()
    );

    let large_key = data_key(&bucket, &large_id);
    assert_eq!(
        b.call(&format!("DELETE api/runs/{large_id}"), Value::Null)
            .0,
        204
    );
    await_names(&a, &["kept"]);
    assert_eq!(bucket.get(&large_key), None);

    let build = Build::new(folder.path(), 1);
    build.send(&a);
    build.store(&a, 0, [1, 3], "service=api");
    drop((a, b));
    let fresh = serve("fresh", &[]);
    let folded = succeeds(&mut ask(&fresh, folder.path(), "report --format folded"));
    assert!(folded.contains("main;eval 300009"), "{folded}");

    // This one's cache is from before all of it.
    let old = serve("a", &["--keep", "1s"]);
    await_names(&old, &["kept"]);
    await_names(&fresh, &["kept"]);
}

#[test]
fn one_file_sent_to_two_servers_at_once_is_stored_once() {
    let Some(bucket) = Seaweed::start() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let servers = ["a", "b"].map(|name| serve_bucket(&bucket, &folder.path().join(name), 0, &[]));
    for number in 0..10 {
        let path = folder.path().join(number.to_string());
        write_run(&path, &number.to_string(), "h", 3);
        let bytes = &fs::read(&path).unwrap();
        let mut receipts = std::thread::scope(|threads| {
            let send =
                |server| threads.spawn(move || Server::send(server, "POST api/runs", &[], bytes));
            servers
                .each_ref()
                .map(send)
                .map(|thread| thread.join().unwrap())
        });
        receipts.sort_by_key(|receipt| receipt.status());
        assert_eq!(receipts.each_ref().map(|it| it.status()), [200, 201]);
        let receipt: Value = serde_json::from_slice(receipts[0].body()).unwrap();
        assert_eq!(
            bucket.get(&data_key(&bucket, &text(&receipt["id"]))),
            Some(bytes.clone())
        );
    }
}

#[test]
fn a_bucket_of_version_1_opens_whole_and_a_later_one_is_refused() {
    let Some(bucket) = Seaweed::start() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    // These are the objects as the first release with buckets wrote them. Never change them.
    let id = "7b1ba2eb40d0e574782bac2b";
    let data =
        fs::read(root().join(format!("tests/tests/collect/version-1/runs/{id}/data"))).unwrap();
    let mut entry = json!({
        "version": 1, "id": id, "kind": "counts", "name": "nightly", "labels": {"env": "prod"},
        "host": {"hostname": "db1", "cpu": "", "cpu_id": "", "arch": "x86_64", "kernel": "6.8.0", "catalog": ""},
        "received_ms": 1_790_000_000_000u64, "started_ms": null, "seconds": 0.75, "bytes": data.len(), "pinned": true,
        "builds": ["0123456789abcdef"], "kernel": null, "summary_bytes": 0, "copy": "00000000000000aa", "deleted_ms": null,
    });
    bucket.put("layout.json", br#"{"version":1,"id":"00000000000000bb"}"#);
    bucket.put("tokens/token", b"the-first-token\n");
    bucket.put(&format!("entries/{id}.json"), entry.to_string().as_bytes());
    bucket.put(&format!("runs/{id}-00000000000000aa/data"), &data);
    bucket.put("binaries/0123456789abcdef.kallsyms", b"symbols");

    let server = serve_bucket(&bucket, folder.path(), 0, &[]);
    for private in [
        "version",
        "builds",
        "kernel",
        "summary_bytes",
        "copy",
        "deleted_ms",
    ] {
        entry.as_object_mut().unwrap().remove(private);
    }
    assert_eq!(entries(&server, "").unwrap(), [entry]);
    assert_eq!(server.token, "the-first-token");
    assert_eq!(server.download(&format!("api/runs/{id}/data")), data);
    assert_eq!(
        server.download("api/binaries/0123456789abcdef01/kallsyms"),
        b"symbols"
    );
    assert_eq!(server.call("GET api/trend", Value::Null).1["runs"], 1);
    drop(server);

    bucket.put("layout.json", br#"{"version":2}"#);
    let serve = |url: &str| {
        let mut serve = pmuscope();
        serve
            .args(["serve", "--listen", "0", "--store", url, "--data"])
            .arg(folder.path());
        fails(bucket.configure(&mut serve))
    };
    assert!(serve(&bucket.url()).contains("use a newer pmuscope"));
    assert!(serve("/a/folder").contains("s3://BUCKET/PREFIX"));
}

#[test]
fn a_store_that_has_frozen_gives_an_error_and_no_acknowledgement() {
    let Some(bucket) = Seaweed::start() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let server = serve_bucket(&bucket, &folder.path().join("cache"), 0, &[]);
    let path = folder.path().join("run");
    write_run(&path, "run", "h", 3);
    // SAFETY: `kill` takes no pointer, and the process is not reaped.
    let signal = |signal| unsafe { libc::kill(bucket.id() as i32, signal) };

    signal(libc::SIGSTOP);
    let said = fails(&mut upload(&server, &path));
    assert!(
        said.contains("s3://fleet/team/a has not answered"),
        "{said}"
    );
    eventually("the list to be refused", || {
        entries(&server, "").is_none().then_some(())
    });
    signal(libc::SIGCONT);
    eventually("an upload", || {
        upload(&server, &path)
            .output()
            .unwrap()
            .status
            .success()
            .then_some(())
    });
    assert_eq!(server.names(""), ["run"]);
}

#[test]
fn three_agents_and_two_servers_lose_nothing_when_a_server_and_the_bucket_are_killed() {
    let Some(mut bucket) = Seaweed::start().filter(|_| can("Your programs")) else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let ports = [lasting_port(), lasting_port()];
    let serve = |bucket: &Seaweed, at: usize| {
        serve_bucket(bucket, &folder.path().join(at.to_string()), ports[at], &[])
    };
    let first = serve(&bucket, 0);
    let second = serve(&bucket, 1);
    let urls = [first.url.clone(), second.url.clone()];
    let spinner = Spinner::start(folder.path());
    let agents = ["x", "y", "z"].map(|name| {
        let flags = format!(
            "--server {} --server {} -p {} --label host={name}",
            urls[0],
            urls[1],
            spinner.id()
        );
        Agent::start(&folder.path().join(name), &flags)
    });

    // An agent does not tell what was acknowledged, so these uploads go on beside theirs.
    let acknowledged = Mutex::new(Vec::new());
    let is_over = AtomicBool::new(false);
    let upload_all_the_time = || {
        for number in (0..).take_while(|_| !is_over.load(Ordering::SeqCst)) {
            let path = folder.path().join(format!("run-{number}"));
            write_run(&path, &format!("run {number}"), "h", 3);
            let output = pmuscope()
                .args(["upload", "--format", "json"])
                .arg(&path)
                .arg(&urls[number % 2])
                .output()
                .unwrap();
            if let Ok(receipt) = serde_json::from_slice::<Value>(&output.stdout) {
                acknowledged
                    .lock()
                    .unwrap()
                    .push((text(&receipt["id"]), path));
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    };
    let await_more = |what: &str| {
        let count = || acknowledged.lock().unwrap().len();
        let before = count();
        eventually(what, || (count() >= before + 10).then_some(()));
    };

    let first = std::thread::scope(|threads| {
        threads.spawn(upload_all_the_time);
        let _end = SetOnDrop(&is_over);
        await_more("uploads to both");
        eventually("every agent", || {
            let has_sent = |name| {
                entries(&second, &format!("label=host%3D{name}")).is_some_and(|it| !it.is_empty())
            };
            ["x", "y", "z"].into_iter().all(has_sent).then_some(())
        });
        drop(first);
        await_more("uploads while a server is away");
        let first = serve(&bucket, 0);

        bucket.kill();
        eventually("both to notice", || {
            [&first, &second]
                .iter()
                .all(|it| entries(it, "").is_none())
                .then_some(())
        });
        eventually("runs to wait", || {
            agents
                .iter()
                .all(|agent| agent.waiting() >= 2)
                .then_some(())
        });
        bucket.revive();
        await_more("uploads after the bucket's return");
        eventually("the spools to drain", || {
            agents
                .iter()
                .all(|agent| agent.waiting() <= 1)
                .then_some(())
        });
        first
    });
    for agent in agents {
        Agent::stop(agent);
    }

    let fresh = serve_bucket(&bucket, &folder.path().join("fresh"), 0, &[]);
    let ids = |server| {
        Some(BTreeSet::from_iter(
            entries(server, "")?.iter().map(|run| text(&run["id"])),
        ))
    };
    eventually("all to agree", || {
        (ids(&first)? == ids(&fresh)? && ids(&second)? == ids(&fresh)?).then_some(())
    });
    let listed = ids(&fresh).unwrap();
    for (id, path) in acknowledged.into_inner().unwrap() {
        assert!(listed.contains(&id), "{} is lost", path.display());
        assert_eq!(
            fresh.download(&format!("api/runs/{id}/data")),
            fs::read(path).unwrap()
        );
    }
    for id in &listed {
        fresh.download(&format!("api/runs/{id}/data"));
    }

    // Each period gave a run of counts, so a lost one would leave a gap in their numbers.
    for name in ["x", "y", "z"] {
        let mut runs = entries(&fresh, &format!("kind=counts&label=host%3D{name}")).unwrap();
        runs.sort_by_key(|run| run["started_ms"].as_u64());
        assert!(runs.len() >= 3);
        for pair in runs.windows(2) {
            let [start, next] = [0, 1].map(|at| pair[at]["started_ms"].as_f64().unwrap() / 1e3);
            let gap = next - start - pair[0]["seconds"].as_f64().unwrap();
            assert!(
                gap < Agent::PERIOD_SECONDS,
                "{gap} s are missing after {}",
                pair[0]
            );
        }
    }
    let folded = succeeds(&mut ask(
        &fresh,
        folder.path(),
        "report --format folded --label agent",
    ));
    assert!(folded.contains("hot_loop"), "{folded}");
}

/// Ends the uploads even if the test fails.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}
