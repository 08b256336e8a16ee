//! `stat` and `doctor` on this machine's software events.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use pmuscope_shared::run::{Run, View};
use pmuscope_tests::{binary, fails, have, json, pmuscope, skipped, succeeds};
use serde_json::Value;

use crate::support::{Bench, can, count, signal, wait_for_line};

fn stat(flags: &str) -> Command {
    let mut command = pmuscope();
    command
        .args(["stat", "--format", "json"])
        .args(flags.split(' '));
    command
}

#[test]
fn counts_agree_with_perf() {
    if !can("Your programs") || !have("perf") {
        return;
    }
    let bench = Bench::new();
    // The shell's children count too.
    let script = format!(
        "{0} faults 5000; {0} faults 5000 & {0} spin 300; wait",
        bench.work.display()
    );
    let ours = &json(stat("-e page-faults,task-clock,user_time,system_time -- sh -c").arg(&script))
        ["rows"][0];
    let output = bench.path("perf.csv");
    succeeds(
        Command::new("perf")
            .args(["stat", "-x,", "-e", "page-faults", "-o"])
            .arg(&output)
            .args(["sh", "-c", &script]),
    );
    let theirs: f64 = fs::read_to_string(output)
        .unwrap()
        .lines()
        .last()
        .unwrap()
        .split(',')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!(
        theirs > 10_000.0 && (count(ours, "page-faults") - theirs).abs() < 40.0,
        "perf counts {theirs}: {ours}"
    );
    let clock = count(ours, "task-clock");
    let used = (count(ours, "user_time") + count(ours, "system_time")) / 1e6;
    assert!(clock > 290.0 && used > 290.0, "{ours}");
}

#[test]
fn the_times_of_a_child_count_while_it_runs() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let script = format!("{} spin 600; true", bench.work.display());
    let result = json(stat("-I 100 -e task-clock,user_time,system_time -- sh -c").arg(script));
    let mut clock = 0.0;
    let mut used = 0.0;
    for row in result["rows"].as_array().unwrap() {
        clock += count(row, "task-clock");
        used += (count(row, "user_time") + count(row, "system_time")) / 1e6;
        assert!(
            clock < 200.0 || used > clock / 3.0,
            "{used} ms of {clock}: {result}"
        );
    }
    assert!(clock > 500.0, "{result}");
}

#[test]
fn the_exit_status_is_passed_on() {
    if !can("Your programs") {
        return;
    }
    for (script, status) in [("exit 7", 7), ("kill -KILL $$", 137)] {
        let output = stat("-e task-clock sh -c").arg(script).output().unwrap();
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            (output.status.code(), &result["exit_status"]),
            (Some(status), &status.into())
        );
    }
    assert!(
        fails(&mut stat("-e task-clock -- /no/such/program"))
            .contains("can't run `/no/such/program`")
    );
}

#[test]
fn mistakes_are_named_before_anything_runs() {
    let folder = tempfile::TempDir::new().unwrap();
    let mistakes = [
        ("-e page-fualts", "did you mean page-faults?"),
        ("-e {cs", "expected a comma or `}`"),
        ("-e cs -A", "need -a, -C or -G"),
        ("-e cs -C 9999", "CPU 9999 is not online"),
        ("-e cs -p 0", "there is no process 0"),
        (
            "-e faults -o /no/such/folder/x",
            "can't write /no/such/folder/x",
        ),
        ("-e faults --upload http://127.0.0.1:1/", "needs its token"),
        ("--label nothing", "write KEY=VALUE"),
        ("--name=", "a name must have 1 to 200 characters"),
    ];
    for (flags, message) in mistakes {
        let said = fails(
            stat(flags)
                .args(["--", "touch", "ran"])
                .current_dir(&folder),
        );
        assert!(
            said.contains(message) && !folder.path().join("ran").exists(),
            "{flags}: {said}"
        );
    }
}

#[test]
fn a_mistyped_command_costs_no_earlier_file() {
    let folder = tempfile::TempDir::new().unwrap();
    for command in ["stat", "record"]
        .into_iter()
        .filter(|_| can("Your programs"))
    {
        fs::write(folder.path().join("earlier"), "kept").unwrap();
        let said = fails(
            pmuscope()
                .args([
                    command,
                    "-e",
                    "cpu-clock",
                    "-o",
                    "earlier",
                    "no-such-program",
                ])
                .current_dir(&folder),
        );
        assert!(said.contains("can't run `no-such-program`"), "{said}");
        assert_eq!(
            fs::read_to_string(folder.path().join("earlier")).unwrap(),
            "kept"
        );
    }
}

#[test]
fn a_program_that_the_kernel_stops_measuring_is_refused_and_not_counted_as_zero() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    // It can be run but not read. For a user who does not own it, it is setuid too.
    fs::set_permissions(&bench.work, fs::Permissions::from_mode(0o4111)).unwrap();
    let said = fails(
        bench
            .unprivileged()
            .args("stat -e page-faults ./work faults 1000".split(' ')),
    );
    assert!(said.contains("the kernel takes the counters off"), "{said}");
}

#[test]
fn a_sheet_s_formulas_are_counted_and_evaluated() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let sheet = "Key,Level1,SKL,Locate-with,Count Domain\n\
                 Info.System,Twice,2 * #DurationTimeInSeconds,,Count\n\
                 Info.System,Broken,2 * no_such_row,,Count\n";
    fs::write(bench.path("sheet.csv"), sheet).unwrap();
    let counted = |metric| {
        let mut command = stat(&format!(
            "--sheet sheet.csv --sheet-cpu SKL -M {metric} true"
        ));
        command.current_dir(&bench.folder);
        command
    };
    let row = &json(&mut counted("Twice"))["rows"][0];
    assert!(
        (row["metrics"][0]["value"].as_f64().unwrap() * 1e9 / count(row, "duration_time") - 2.0)
            .abs()
            < 1e-9,
        "{row}"
    );
    assert!(fails(&mut counted("Broken")).contains("their formulas can't be read"));
}

#[test]
fn all_threads_of_a_running_process_are_counted() {
    if !can("Your programs") {
        return;
    }
    let mut work = Bench::new().start(["threads", "2000"]);
    let mut counting = stat(&format!("-I 20 -e page-faults -p {}", work.id()))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let rest = wait_for_line(counting.stdout.take().unwrap(), "rows");
    drop(work.stdin.take());
    let result: Value = serde_json::from_str(&format!(
        "{{\"rows\":[{}",
        std::io::read_to_string(rest).unwrap()
    ))
    .unwrap();
    assert!(counting.wait().unwrap().success() && work.wait().unwrap().success());
    let rows = result["rows"].as_array().unwrap();
    let faults: f64 = rows.iter().map(|row| count(row, "page-faults")).sum();
    assert!((6000.0..6200.0).contains(&faults), "{result}");
    assert_eq!(
        rows[0]["counts"][0]["value"], 0.0,
        "a sleeping process has a count of 0, not an unknown one"
    );
}

#[test]
fn signals_end_a_run_with_complete_results() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    for number in [libc::SIGINT, libc::SIGTERM] {
        let mut command = stat("-e task-clock -o");
        command
            .arg(bench.path("x.pmurun"))
            .arg(&bench.work)
            .args(["spin", "600000"]);
        let mut counting = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let _errors = wait_for_line(counting.stderr.take().unwrap(), "ready");
        signal(&counting, number);
        let result: Value =
            serde_json::from_slice(&counting.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(
            result["exit_status"],
            128 + libc::SIGTERM,
            "the command is ended too"
        );
        let saved = Run::parse(fs::read(bench.path("x.pmurun")).unwrap()).unwrap();
        assert!(saved.ending.is_some() && saved.header.constants["num_cpus_online"] >= 1.0);
        let clock = saved.counts(View::TOTAL).unwrap().rows[0].counts[0]
            .value()
            .unwrap();
        assert!(clock > 0.0 && (clock - count(&result["rows"][0], "task-clock")).abs() < 1e-6);
    }
}

#[test]
fn whole_cpus_are_counted_apart_and_past_the_descriptor_limit() {
    if !can("Whole machine") {
        return;
    }
    let events = ["cpu-clock"; 100].join(",");
    let script = format!(
        "ulimit -Sn 40; exec \"$0\" stat --format json -A -C 0 -I 100 --duration 0.25 -e duration_time,{events}"
    );
    let result = json(Command::new("sh").args(["-c", &script]).arg(binary()));
    let rows = result["rows"].as_array().unwrap();
    assert!(
        rows.iter()
            .all(|row| row["scope"] == "CPU0" && row["counts"].as_array().unwrap().len() == 101)
    );
    let total = |event| rows.iter().map(|row| count(row, event)).sum::<f64>();
    assert_eq!(
        total("duration_time") / 1e9,
        result["seconds"].as_f64().unwrap()
    );
    assert!(total("cpu-clock") > 0.0);
}

#[test]
fn a_cgroup_counts_only_its_own_tasks() {
    let mounts = fs::read_to_string("/proc/mounts").unwrap();
    let root = mounts
        .lines()
        .find(|line| line.contains(" cgroup2 "))
        .and_then(|line| line.split(' ').nth(1));
    let groups = root.map(|root| {
        [(); 2].map(|()| {
            tempfile::Builder::new()
                .prefix("pmuscope-test")
                .disable_cleanup(true)
                .tempdir_in(root)
        })
    });
    let Some([Ok(busy), Ok(idle)]) = groups else {
        return skipped("this user can't make a cgroup");
    };
    let bench = Bench::new();
    let name = |group: &tempfile::TempDir| {
        group
            .path()
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .to_string()
    };
    let script = format!(
        "{0} faults 9000; echo $$ > {1}/cgroup.procs; exec {0} faults 3000",
        bench.work.display(),
        busy.path().display()
    );
    let output = stat(&format!(
        "-e page-faults -G {0},{1},{0} -- sh -c",
        name(&busy),
        name(&idle)
    ))
    .arg(script)
    .output()
    .unwrap();
    for group in [&busy, &idle].iter() {
        fs::remove_dir(group.path()).unwrap();
    }
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        result["rows"].as_array().unwrap().len(),
        2,
        "a cgroup that is named twice counts once"
    );
    assert_eq!(result["rows"][0]["scope"], name(&busy));
    assert!(
        (3000.0..3500.0).contains(&count(&result["rows"][0], "page-faults")),
        "{result}"
    );
    assert_eq!(count(&result["rows"][1], "page-faults"), 0.0);
}

#[test]
fn without_privileges_the_rest_is_counted_and_the_cure_is_named() {
    if !can("Your programs")
        || fs::read_to_string("/proc/sys/kernel/perf_event_paranoid")
            .unwrap()
            .trim()
            != "2"
    {
        return skipped("perf_event_paranoid is not 2");
    }
    let bench = Bench::new();
    let output = bench
        .unprivileged()
        .args("stat --format json -e page-faults,context-switches ./work faults 1000".split(' '))
        .output()
        .unwrap();
    let row = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["rows"][0];
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        row["counts"][0]["event"] == "page-faults:u" && count(row, "page-faults") > 1000.0,
        "{row}"
    );
    assert!(
        row["counts"][1]["value"].is_null(),
        "switches happen in the kernel, so 0 would be wrong: {row}"
    );
    assert!(
        said.contains("can't count context-switches: perf_event_paranoid is 2"),
        "{said}"
    );
    assert!(
        fails(bench.unprivileged().args(["stat", "-a", "./work"]))
            .contains("kernel.perf_event_paranoid=0")
    );
}

#[test]
fn doctor_tells_a_seccomp_filter_from_a_missing_capability() {
    // As a container's profile does: the call's number is loaded, and perf_event_open gets EPERM.
    let step = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ,
            1,
            libc::SYS_perf_event_open as u32,
        ),
        step(
            libc::BPF_RET,
            0,
            libc::SECCOMP_RET_ERRNO | libc::EPERM as u32,
        ),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let mut command = pmuscope();
    // SAFETY: the closure makes two system calls on memory of its own, which is safe after a fork.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog {
                len: 4,
                filter: filter.as_mut_ptr(),
            };
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program);
            Ok(())
        })
    };
    let filtered = succeeds(command.arg("doctor"));
    assert!(
        filtered.contains("a seccomp filter") && !filtered.contains("CAP_PERFMON"),
        "{filtered}"
    );
    if can("Your programs") {
        assert!(!succeeds(Bench::new().unprivileged().arg("doctor")).contains("seccomp"));
    }
}

#[test]
fn a_closed_pipe_does_not_cost_the_saved_run() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let script = "\"$0\" stat -I 10 -e task-clock -o x.pmurun -- sleep 0.3 | head -1";
    succeeds(
        Command::new("sh")
            .args(["-c", script])
            .arg(binary())
            .current_dir(&bench.folder),
    );
    let saved = Run::parse(fs::read(bench.path("x.pmurun")).unwrap()).unwrap();
    assert!(saved.seconds >= 0.3 && saved.ending.unwrap().exit_status == Some(0));
}

#[test]
fn a_pipe_that_is_closed_from_the_start_keeps_the_exit_status() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    // pmuscope's own failures have the statuses 1 to 3, so the command's must be another.
    fs::write(bench.path("fail.sh"), "exit 7").unwrap();
    let commands = [
        ("stat -e task-clock -o x.pmurun sh fail.sh", 7),
        ("stat -e task-clock --format json sh fail.sh", 7),
        ("record -e cpu-clock --format json sh fail.sh", 7),
        ("stat --dry-run", 0),
        ("doctor", 0),
        ("encode faults", 0),
    ];
    for (words, status) in commands {
        let closed = || std::io::pipe().unwrap().1;
        let mut command = pmuscope();
        command
            .args(words.split(' '))
            .current_dir(&bench.folder)
            .stdout(closed())
            .stderr(closed());
        assert_eq!(command.status().unwrap().code(), Some(status), "{words}");
    }
    assert_eq!(
        Run::parse(fs::read(bench.path("x.pmurun")).unwrap())
            .unwrap()
            .ending
            .unwrap()
            .exit_status,
        Some(7)
    );
}

#[test]
fn metrics_bring_their_events_and_eval_agrees() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let mut command = stat("-M page_faults_per_second -o");
    let row = &json(
        command
            .arg(bench.path("x.pmurun"))
            .arg(&bench.work)
            .args(["faults", "3000"]),
    )["rows"][0];
    let rate = count(row, "page-faults") / count(row, "cpu-clock") * 1000.0;
    assert!(
        (row["metrics"][0]["value"].as_f64().unwrap() / rate - 1.0).abs() < 1e-9,
        "{row}"
    );
    let again = json(
        pmuscope()
            .args(["eval", "--format", "json", "-M", "page_faults_per_second"])
            .arg(bench.path("x.pmurun")),
    );
    assert_eq!(again["rows"][0]["metrics"], row["metrics"]);
    assert!(fails(&mut stat("-M cpus_utilised true")).contains("did you mean CPUs_utilized"));
}
