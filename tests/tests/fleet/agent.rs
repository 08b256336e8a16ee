//! `pmuscope agent`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use pmuscope_tests::{Background, fails, have, lasting_port, pmuscope, root, skipped, succeeds};
use tempfile::TempDir;

use crate::support::{Server, can, eventually, signal};
use crate::{ask, entries, text};

/// A program that spins in `hot_loop` at the lowest priority.
pub struct Spinner {
    process: Background,
    program: PathBuf,
}

impl Spinner {
    pub fn start(folder: &Path) -> Self {
        let program = folder.join("spinner");
        let mut cc = Command::new("cc");
        cc.args([
            "-O1",
            "-pthread",
            "-fno-omit-frame-pointer",
            "-Wl,--build-id",
            "-o",
        ]);
        succeeds(
            cc.arg(&program)
                .arg(root().join("tests/tests/collect/work.c")),
        );
        let mut spin = Command::new("nice");
        spin.args(["-n", "5"])
            .arg(&program)
            .args(["spin", "600000"]);
        let (process, ()) = Background::start(&mut spin, |_| Some(()));
        Spinner { process, program }
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }
}

/// An agent with short periods. Dropping it is a `kill -9`.
pub struct Agent {
    process: Child,
    spool: PathBuf,
}

impl Agent {
    pub const PERIOD_SECONDS: f64 = 3.0;

    /// The `flags` have spaces between them, and none within.
    pub fn start(spool: &Path, flags: &str) -> Self {
        let mut agent = pmuscope();
        agent.args([
            "agent",
            "-I",
            "500",
            "--period",
            &format!("{}s", Self::PERIOD_SECONDS),
        ]);
        agent
            .arg("--spool")
            .arg(spool)
            .args(flags.split(' '))
            .stdout(Stdio::null());
        Agent {
            process: agent.spawn().unwrap(),
            spool: spool.into(),
        }
    }

    /// How many runs are in its spool.
    pub fn waiting(&self) -> usize {
        let runs = fs::read_dir(self.spool.join("runs"))
            .into_iter()
            .flatten()
            .flatten();
        runs.filter(|run| !run.file_name().to_string_lossy().starts_with('.'))
            .count()
    }

    pub fn stop(mut self) {
        signal(&self.process, libc::SIGTERM);
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn await_runs(server: &Server, query: &str, count: usize) -> Vec<serde_json::Value> {
    eventually(query, || {
        entries(server, query).filter(|runs| runs.len() >= count)
    })
}

#[test]
fn a_machine_is_counted_and_recorded_and_each_binary_is_sent_once() {
    if !can("Whole machine") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data");
    let server = Server::start(&data, &[]);
    let spinner = Spinner::start(folder.path());
    let token = data.join("upload-token");
    let flags = format!(
        "--server {} --token-file {} --label env=prod -F 999",
        server.base,
        token.display()
    );
    let agent = Agent::start(&folder.path().join("spool"), &flags);
    let recordings = await_runs(&server, "kind=recording", 2);
    let counts = await_runs(&server, "kind=counts", 2);
    agent.stop();

    let hostname = succeeds(Command::new("uname").arg("-n"));
    for run in [&recordings[0], &counts[0]] {
        assert_eq!(
            [&run["labels"]["env"], &run["labels"]["host"]],
            ["prod", hostname.trim()]
        );
        assert!(
            run["started_ms"].is_u64() && run["seconds"].as_f64().unwrap() >= 1.5,
            "{run}"
        );
    }
    let stored = |data: &Path| {
        let files = fs::read_dir(data.join("binaries")).unwrap().flatten();
        Vec::from_iter(
            files.map(|file| (file.path(), file.metadata().unwrap().modified().unwrap())),
        )
    };
    let before = stored(&data);
    assert!(
        before
            .iter()
            .any(|(path, _)| path.extension().unwrap() == "kallsyms")
    );

    // A new agent knows nothing of what was sent, and asks.
    let sent = entries(&server, "kind=recording").unwrap().len();
    let agent = Agent::start(&folder.path().join("spool"), &flags);
    await_runs(&server, "kind=recording", sent + 1);
    agent.stop();
    let after = stored(&data);
    assert!(before.iter().all(|file| after.contains(file)));

    fs::remove_file(&spinner.program).unwrap();
    let folded = succeeds(&mut ask(
        &server,
        folder.path(),
        "report --format folded --label env=prod",
    ));
    assert!(
        folded.contains("hot_loop") && (folded.contains("syscall") || folded.contains("svc")),
        "{folded}"
    );
    let trend = server
        .call("GET api/trend?of=user_time", serde_json::Value::Null)
        .1;
    assert_eq!(trend["per"], "second");
    assert!(
        trend["series"]["points"][0]["value"].as_f64().unwrap() > 0.0,
        "{trend}"
    );
}

#[test]
fn runs_and_binaries_wait_for_a_server_that_is_away_even_across_a_kill() {
    if !can("Your programs") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let spinner = Spinner::start(folder.path());
    let port = lasting_port();
    let spool = folder.path().join("spool");
    let flags = format!(
        "--server http://127.0.0.1:{port}/?token=secret -p {}",
        spinner.id()
    );
    let agent = Agent::start(&spool, &flags);
    let program = fs::read(&spinner.program).unwrap();
    eventually("runs and the program to wait", || {
        let mut copies = fs::read_dir(spool.join("binaries")).ok()?.flatten();
        let is_program = |copy: fs::DirEntry| {
            !copy.file_name().to_string_lossy().starts_with('.')
                && fs::read(copy.path()).is_ok_and(|it| it == program)
        };
        (agent.waiting() >= 3 && copies.any(is_program)).then_some(())
    });
    let waiting = agent.waiting();
    drop(agent);
    fs::remove_file(&spinner.program).unwrap();
    drop(spinner);

    let mut serve = pmuscope();
    serve
        .args(["serve", "--listen", &port.to_string(), "--data"])
        .arg(folder.path().join("data"));
    let server = Server::run(serve.env("PMUSCOPE_TOKEN", "secret"));
    let flags = format!(
        "--server {} --no-record -p {} --label second=yes",
        server.url,
        server.process.id()
    );
    let agent = Agent::start(&spool, &flags);
    let runs = await_runs(&server, "label=program%3Dspinner", waiting);
    agent.stop();

    assert_eq!(text(&runs[0]["labels"]["build_id"]).len(), 40);
    assert!(
        entries(&server, "kind=recording&label=second")
            .unwrap()
            .is_empty()
    );
    let folded = succeeds(&mut ask(&server, folder.path(), "report --format folded"));
    assert!(folded.contains("hot_loop"), "{folded}");
}

/// A cgroup that is removed when this is dropped.
struct Cgroup(PathBuf);

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

#[test]
fn each_cgroup_has_runs_of_its_own_with_its_container() {
    let mounts = fs::read_to_string("/proc/mounts").unwrap();
    let mount =
        |wanted: &dyn Fn(&str) -> bool| mounts.lines().find(|it| wanted(it))?.split(' ').nth(1);
    let root = mount(&|it| it.contains(" cgroup ") && it.contains("perf_event"))
        .or(mount(&|it| it.contains(" cgroup2 ")));
    let prefix = format!("pmuscope-{}", std::process::id());
    let names = ["ab", "cd"].map(|digits| format!("{prefix}-{}.scope", digits.repeat(32)));
    let cgroups = names
        .each_ref()
        .map(|name| Cgroup(Path::new(root.unwrap_or("/proc")).join(name)));
    if !can("Whole machine") || cgroups.iter().any(|it| fs::create_dir(&it.0).is_err()) {
        return skipped("no cgroup can be made");
    }

    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    let spinner = Spinner::start(folder.path());
    fs::write(cgroups[0].0.join("cgroup.procs"), spinner.id().to_string()).unwrap();
    let agent = Agent::start(
        &folder.path().join("spool"),
        &format!("--server {} -G {prefix}-*", server.url),
    );
    let [busy, idle] = ["abababababab", "cdcdcdcdcdcd"].map(|id| format!("label=container%3D{id}"));
    let recordings = await_runs(&server, &format!("kind=recording&{busy}"), 1);
    await_runs(&server, &format!("kind=recording&{idle}"), 1);
    agent.stop();

    assert_eq!(recordings[0]["labels"]["cgroup"], names[0]);
    let clock = |query: &str| {
        let (_, trend) = server.call(
            &format!("GET api/trend?of=count:cpu-clock&{query}"),
            serde_json::Value::Null,
        );
        trend["series"]["points"][0]["value"]
            .as_f64()
            .unwrap_or(0.0)
    };
    assert!(clock(&busy) > 1.0 && clock(&idle) == 0.0);
    let words = "report --format json --show threads --label container=abababababab";
    let threads = pmuscope_tests::json(&mut ask(&server, folder.path(), words));
    assert_eq!(threads["threads"].as_array().unwrap().len(), 1, "{threads}");
}

#[test]
fn a_process_is_stepped_only_when_that_is_asked_for() {
    if !can("Your programs") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    let spinner = Spinner::start(folder.path());
    for (label, flag) in [("plain", "--no-branches"), ("stepped", "--step")] {
        let flags = format!(
            "--server {} -p {} --label {label}=yes {flag}",
            server.url,
            spinner.id()
        );
        let _agent = Agent::start(&folder.path().join(label), &flags);
        let words = format!("branches --format json --label {label}");
        let branches = eventually("samples", || {
            let output = ask(&server, folder.path(), &words).output().unwrap();
            let printed: serde_json::Value = serde_json::from_slice(&output.stdout).ok()?;
            let branches = printed["branches"]
                .as_u64()
                .filter(|_| output.status.success());
            branches.filter(|&count| count > 0 || label == "plain")
        });
        assert_eq!(branches > 0, label == "stepped");
    }
    let said = fails(pmuscope().args(["agent", "--step", "--server", &server.url]));
    assert!(said.contains("--pid"), "{said}");
}

#[test]
fn the_unit_is_valid_and_its_command_is_the_agent_s() {
    if !have("systemd-analyze") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let unit = fs::read_to_string(root().join("docs/pmuscope-agent.service")).unwrap();
    let binary = pmuscope_tests::binary();
    let copy = folder.path().join("agent.service");
    fs::write(
        &copy,
        unit.replace("/usr/local/bin/pmuscope", binary.to_str().unwrap()),
    )
    .unwrap();
    let verified = Command::new("systemd-analyze")
        .arg("verify")
        .arg(copy)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&verified.stderr);
    assert!(
        verified.status.success() && !said.contains("agent.service"),
        "{said}"
    );

    let command = unit
        .lines()
        .find_map(|line| line.strip_prefix("ExecStart="))
        .unwrap();
    let command = command
        .replace("${PMUSCOPE_SERVER}", "http://127.0.0.1:1/")
        .replace(" $PMUSCOPE_FLAGS", "");
    let mut agent = pmuscope();
    agent.args(command.split(' ').skip(1));
    // It gets as far as the token's file, which systemd would have put in place of `%d`.
    assert!(fails(&mut agent).contains("%d/token"));
}
