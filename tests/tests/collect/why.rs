//! `why` and `record --off-cpu`, on programs that each have one planted cause.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use pmuscope_tests::{Browser, fails, have, json, pmuscope, root, static_host, succeeds};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Bench, Server};

/// An argument of `slow`, with the kind of finding and the function that are to blame.
struct Cause {
    argument: &'static str,
    kind: &'static str,
    function: &'static str,
}

const CAUSES: [Cause; 9] = [
    Cause {
        argument: "loop",
        kind: "computing",
        function: "spin",
    },
    Cause {
        argument: "sleep",
        kind: "sleep",
        function: "nap",
    },
    Cause {
        argument: "lock",
        kind: "lock",
        function: "contend",
    },
    Cause {
        argument: "fsync",
        kind: "io",
        function: "commit",
    },
    Cause {
        argument: "pipe",
        kind: "pipe",
        function: "drain",
    },
    Cause {
        argument: "faults",
        kind: "page_faults",
        function: "touch",
    },
    Cause {
        argument: "calls",
        kind: "system_calls",
        function: "dribble",
    },
    Cause {
        argument: "threads",
        kind: "cpu_wait",
        function: "spin",
    },
    Cause {
        argument: "child",
        kind: "child",
        function: "delegate",
    },
];

fn source() -> PathBuf {
    root().join("tests/tests/programs/slow.c")
}

struct Slow {
    bench: Bench,
    /// Where it runs. Unlike /tmp, this is on a disk.
    on_disk: TempDir,
}

impl Slow {
    fn new() -> Self {
        let bench = Bench::new();
        let flags = [
            "-O2",
            "-g",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-pthread",
            "-Wl,--build-id",
            "-o",
        ];
        succeeds(
            Command::new("cc")
                .args(flags)
                .arg(bench.path("slow"))
                .arg(source()),
        );
        let on_disk = TempDir::new_in("/var/tmp").unwrap();
        fs::set_permissions(on_disk.path(), fs::Permissions::from_mode(0o777)).unwrap();
        Slow { bench, on_disk }
    }

    /// `tool` with these words, and then `slow CAUSE`.
    fn run(&self, mut tool: Command, words: &str, cause: &str) -> Command {
        tool.args(words.split(' '))
            .arg(self.bench.path("slow"))
            .arg(cause);
        tool.current_dir(self.on_disk.path());
        tool
    }

    fn recording(&self) -> PathBuf {
        self.on_disk.path().join("perf.data")
    }

    fn report(&self, words: &str) -> Command {
        let mut command = pmuscope();
        command
            .arg("report")
            .arg(self.recording())
            .args(words.split(' '));
        command
    }

    /// The total share of a function in an event.
    fn total(&self, event: &str, function: &str) -> f64 {
        let report = json(&mut self.report(&format!("--format json --show functions -e {event}")));
        let mut rows = report["functions"].as_array().unwrap().iter();
        let row = rows.find(|row| row["function"] == function);
        row.unwrap_or_else(|| panic!("no {function} in {report}"))["total"]
            .as_f64()
            .unwrap()
    }
}

/// `slow.c:LINE` for the line that is marked with `@cause`.
fn planted_line(cause: &str) -> String {
    let text = fs::read_to_string(source()).unwrap();
    let index = text
        .lines()
        .position(|line| line.contains(&format!("@{cause}")));
    format!("slow.c:{}", index.unwrap() + 1)
}

/// What a command printed as JSON, and the share of its time that `slow both` says it slept.
fn with_slept_share(command: &mut Command) -> (Value, f64) {
    let output = command.output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    let share = error
        .lines()
        .find_map(|line| line.strip_prefix("slept ")?.parse().ok());
    (
        serde_json::from_slice(&output.stdout).unwrap_or_default(),
        share.expect(&error),
    )
}

fn assert_finds_each_cause(slow: &Slow, tool: impl Fn() -> Command) {
    for Cause {
        argument: cause,
        kind,
        function,
    } in CAUSES
    {
        let result = json(&mut slow.run(tool(), "why --format json", cause));
        let findings = result["findings"].as_array().unwrap();
        // The other tests keep the CPUs busy, which is a true finding but not the planted one.
        let first = findings
            .iter()
            .find(|it| it["kind"] != "cpu_wait" || kind == "cpu_wait");
        let first = first.unwrap_or_else(|| panic!("{result:#}"));
        let line = first["source"]
            .as_str()
            .and_then(|path| path.rsplit('/').next());
        assert_eq!(
            (first["kind"].as_str(), first["function"].as_str(), line),
            (
                Some(kind),
                Some(function),
                Some(planted_line(cause).as_str())
            ),
            "{result:#}"
        );
        let whole: f64 = findings
            .iter()
            .map(|it| it["share"].as_f64().unwrap())
            .sum();
        assert!(whole < 1.001, "{result:#}");
    }

    let (result, slept) = with_slept_share(&mut slow.run(tool(), "why --format json", "both"));
    let share_of = |function: &str| -> f64 {
        let findings = result["findings"].as_array().unwrap().iter();
        let own = findings.filter(|it| it["function"] == function);
        own.map(|it| it["share"].as_f64().unwrap()).sum()
    };
    assert!(
        (share_of("nap") - slept).abs() < 0.05,
        "{slept} in {result:#}"
    );
    assert!(
        (share_of("spin") + slept - 1.0).abs() < 0.05,
        "{slept} in {result:#}"
    );
}

#[test]
fn each_planted_cause_is_the_first_finding() {
    assert_finds_each_cause(&Slow::new(), pmuscope);
}

#[test]
fn each_planted_cause_is_the_first_finding_for_a_plain_user() {
    let slow = Slow::new();
    assert_finds_each_cause(&slow, || slow.bench.unprivileged());
}

#[test]
fn the_command_runs_once_and_its_status_is_passed_on() {
    let folder = TempDir::new().unwrap();
    let mut command = pmuscope();
    command.args(["why", "sh", "-c", "echo ran >> log; exit 4"]);
    let output = command.current_dir(folder.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(4));
    assert!(String::from_utf8_lossy(&output.stdout).contains("failed, with status 4"));
    assert_eq!(
        fs::read_to_string(folder.path().join("log")).unwrap(),
        "ran\n"
    );
    assert!(fails(pmuscope().args(["why", "./no-such-program"])).contains("no such program"));
}

#[test]
fn a_process_that_was_asleep_before_is_found_asleep_and_sleeps_on() {
    let mut sleeper = Command::new("sleep").arg("600").spawn().unwrap();
    let mut command = pmuscope();
    command.args(["why", "--format", "json", "--duration", "1", "-p"]);
    let output = command.arg(sleeper.id().to_string()).output().unwrap();
    let has_ended = sleeper.try_wait().unwrap().is_some();
    sleeper.kill().unwrap();
    sleeper.wait().unwrap();

    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(result["findings"][0]["kind"], "sleep", "{result:#}");
    assert!(!has_ended);
}

#[test]
fn off_cpu_gives_a_wait_its_stack_and_length_and_leaves_out_the_idle_pool() {
    let slow = Slow::new();
    for tool in [slow.bench.unprivileged(), pmuscope()] {
        let (_, slept) = with_slept_share(&mut slow.run(tool, "record --off-cpu", "both"));
        let found = slow.total("wall-time", "nap");
        assert!((found - slept).abs() < 0.05, "{found} for {slept}");
        let notes = slow.report("-e off-cpu").output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&notes).contains("12 idle threads"));
    }
    if have("perf") {
        let mut perf = Command::new("perf");
        perf.args(["script", "-F", "ip,sym", "-i"])
            .arg(slow.recording());
        assert!(succeeds(&mut perf).contains("spin"));
    }
}

#[test]
fn the_switch_events_of_perf_give_lengths_and_say_that_they_have_no_stacks() {
    if !have("perf") {
        return;
    }
    let slow = Slow::new();
    let words = "record -N --switch-events -e cpu-clock -o perf.data";
    let (_, slept) = with_slept_share(&mut slow.run(Command::new("perf"), words, "both"));
    let states = json(&mut slow.report("--format json --show states"));
    let blocked = states["states"][0]["blocked"].as_f64().unwrap();
    assert!((blocked - slept).abs() < 0.05, "{slept} in {states:#}");
    let notes = slow.report("-e off-cpu").output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&notes).contains("Waits with no stack"));
}

#[test]
fn a_metric_is_given_for_each_function_with_its_margin() {
    let slow = Slow::new();
    succeeds(&mut slow.run(pmuscope(), "record -M page_faults_per_second", "faults"));
    let report = json(&mut slow.report("-M --format json"));
    let mut rows = report["metrics"].as_array().unwrap().iter();
    let touch = rows.find(|row| row["place"] == "touch").unwrap();
    let [value, margin] = ["page_faults_per_second", "page_faults_per_second_margin"]
        .map(|name| touch[name].as_f64().unwrap_or_else(|| panic!("{touch}")));
    assert!(value > 1e4 && margin > 0.0 && margin < value, "{touch}");
    assert!(fails(&mut slow.report("-M=insn_per_cycle")).contains("record -M"));
}

#[tokio::test]
async fn a_result_opens_on_its_findings_which_lead_to_the_source_and_the_flame_graph() {
    let slow = Slow::new();
    let data = TempDir::new().unwrap();
    let server = Server::start(data.path(), &[]);
    let words = format!("why --pack -o perf.data --upload {}", server.url);
    succeeds(&mut slow.run(pmuscope(), &words, "sleep"));
    assert!(server.names("")[0].starts_with("why "));

    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    browser.drop_files(".drop", &[&slow.recording()]).await;
    browser
        .find_text(".findings li h3", &planted_line("sleep"))
        .await;
    browser.click(".findings a", "Source").await;
    browser.find_text("main", "usleep(20000)").await;
    browser.client.back().await.unwrap();
    browser.click(".findings a", "Flame graph").await;
    browser.find(".flame-graph canvas").await;
    browser.find_text(".matched", "%").await;
    browser.click("nav a", "Counts").await;
    browser.find_text("main", "task-clock").await;
}
