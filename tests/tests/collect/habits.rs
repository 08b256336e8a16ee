//! The flags that perf's users bring along.

use std::fs;
use std::process::{Command, Stdio};

use pmuscope_shared::counters::Counts;
use pmuscope_shared::perfstat;
use pmuscope_tests::{fails, have, json, pmuscope, succeeds};
use serde_json::Value;

use crate::support::{Bench, can, count, wait_for_line};

fn stat(bench: &Bench, flags: &str) -> Command {
    let mut command = pmuscope();
    command
        .arg("stat")
        .args(flags.split(' '))
        .current_dir(&bench.folder);
    command
}

/// The runs in what `stat` printed, of which every line must be understood.
fn read_back(text: &str) -> Vec<Counts> {
    let runs = perfstat::parse(text).unwrap_or_else(|error| panic!("{error}: {text}"));
    runs.into_iter().map(|run| run.counts).collect()
}

fn total(counts: &Counts, event: &str) -> f64 {
    let is_it = |name: &str| name.trim_end_matches(":u") == event;
    let column = counts.events.iter().position(|it| is_it(&it.name)).unwrap();
    counts
        .rows
        .iter()
        .filter_map(|row| row.counts[column].value())
        .sum()
}

#[test]
fn eval_reads_back_every_form_that_stat_prints() {
    if !can("Whole machine") {
        return;
    }
    let bench = Bench::new();
    let scopes = [
        ("", None),
        (" -a -A", Some("CPU0")),
        (" -a --per-node", Some("N0")),
        (" -a --per-socket", Some("S0")),
    ];
    for form in [
        "-x,",
        "-x;",
        "-x\\t",
        "-j",
        "--format json",
        "--format table",
        "--append -o text",
    ] {
        for (flags, scope) in scopes {
            for interval in ["", " -I 50"] {
                let _ = fs::remove_file(bench.path("text"));
                let flags = format!(
                    "{form}{flags}{interval} -e page-faults,task-clock -- ./work faults 20000"
                );
                let printed = succeeds(&mut stat(&bench, &flags));
                let text = fs::read_to_string(bench.path("text")).unwrap_or(printed);

                let runs = read_back(&text);
                assert_eq!(runs.len(), 1, "{text}");
                assert_eq!(runs[0].events.len(), 2, "{text}");
                assert_eq!(runs[0].rows[0].scope.as_deref(), scope, "{text}");
                assert_eq!(
                    runs[0].rows[0].time.is_some(),
                    !interval.is_empty(),
                    "{text}"
                );
                let max_faults = if scope.is_some() { f64::MAX } else { 20_200.0 };
                assert!(
                    (20_000.0..max_faults).contains(&total(&runs[0], "page-faults")),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn the_fields_are_perf_s() {
    if !can("Whole machine") || !have("perf") {
        return;
    }
    let bench = Bench::new();
    let perf = |flags: &str| {
        let output = Command::new("perf")
            .arg("stat")
            .args(flags.split(' '))
            .output()
            .unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    // Each field of the first line, with its digits hidden.
    let shape = |text: String, fields: usize| -> Vec<String> {
        let line = text.lines().next().unwrap().split(',');
        let hide = |field: &str| field.trim().replace(|c: char| c.is_ascii_digit(), "");
        line.take(fields).map(hide).collect()
    };
    for (flags, fields) in [
        ("", 5),
        (" -a -A", 6),
        (" -a --per-core", 7),
        (" -a --per-node -I 10", 8),
    ] {
        for form in ["-x,", "-j"] {
            let flags = format!("{form}{flags} -e page-faults -- sleep 0.03");
            let ours = shape(succeeds(&mut stat(&bench, &flags)), fields);
            let theirs = shape(perf(&flags), fields);
            let plain = |fields: Vec<String>| fields.concat().replace(['.', '}'], "");
            assert_eq!(ours.len(), theirs.len(), "{flags}");
            assert_eq!(plain(ours), plain(theirs), "{flags}");
        }
    }
}

#[test]
fn appended_runs_stay_apart_and_never_damage_a_saved_run() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    for (file, form) in [("a.txt", ""), ("a.csv", "-x, "), ("a.json", "-j ")] {
        for pages in [1000, 5000] {
            let flags = format!("{form}-o {file} --append -e page-faults -- ./work faults {pages}");
            assert_eq!(succeeds(&mut stat(&bench, &flags)), "");
        }
        let runs = read_back(&fs::read_to_string(bench.path(file)).unwrap());
        let thousands = |run| (total(run, "page-faults") / 1000.0).floor();
        assert_eq!(runs.iter().map(thousands).collect::<Vec<_>>(), [1.0, 5.0]);
    }

    succeeds(&mut stat(&bench, "-o a.pmurun -e page-faults true"));
    let saved = fs::read(bench.path("a.pmurun")).unwrap();
    let message = fails(&mut stat(
        &bench,
        "-o a.pmurun --append -e page-faults true",
    ));
    assert!(message.contains("it holds a saved run"), "{message}");
    assert_eq!(fs::read(bench.path("a.pmurun")).unwrap(), saved);
}

#[test]
fn a_delay_leaves_out_the_start() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    // The command goes on only once it is told to, which is after the first interval.
    let mut command = stat(&bench, "-x, -D 1500 -I 10 -e page-faults --");
    command.args([
        "sh",
        "-c",
        "./work faults 9000; read go; ./work faults 2000",
    ]);
    let mut counting = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let rest = wait_for_line(counting.stdout.take().unwrap(), "page-faults");
    drop(counting.stdin.take());
    let text = std::io::read_to_string(rest).unwrap();
    assert!(counting.wait().unwrap().success());
    let faults = total(&read_back(&text)[0], "page-faults");
    assert!((2000.0..2300.0).contains(&faults), "{text}");

    let output = stat(&bench, "-x, -D 60000 -e page-faults true")
        .output()
        .unwrap();
    assert!(output.stdout.starts_with(b"<not counted>,"), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("ended during the delay"));
}

#[test]
fn threads_are_counted_alone_or_each_in_its_row() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let mut work = bench.start(["threads", "2000"]);
    let tasks = fs::read_dir(format!("/proc/{}/task", work.id())).unwrap();
    let mut tids: Vec<String> = tasks
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .collect();
    tids.retain(|tid| *tid != work.id().to_string());

    let start = |flags: String| {
        let mut command = stat(&bench, &format!("{flags} -e page-faults"));
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let errors = wait_for_line(child.stderr.take().unwrap(), "until Ctrl-C");
        // The note comes a moment before the counters are switched on, and the first interval
        // after.
        let rest = wait_for_line(child.stdout.take().unwrap(), "page-faults");
        (child, rest, errors)
    };
    let alone = start(format!("-x, -I 20 -t {}", tids[0]));
    let each = start(format!("-j -I 20 --per-thread -p {}", work.id()));
    drop(work.stdin.take());
    work.wait().unwrap();
    let [alone, each] = [alone, each].map(|(mut child, rest, _errors)| {
        let text = std::io::read_to_string(rest).unwrap();
        assert!(child.wait().unwrap().success());
        read_back(&text).remove(0)
    });

    assert!((2000.0..2050.0).contains(&total(&alone, "page-faults")));
    for tid in tids {
        let mut own = each.clone();
        own.rows
            .retain(|row| row.scope == Some(format!("work-{tid}")));
        assert!(
            (2000.0..2050.0).contains(&total(&own, "page-faults")),
            "{each:?}"
        );
    }
    let message = fails(&mut stat(&bench, "--per-thread true"));
    assert!(message.contains("give -p or -t"), "{message}");
}

#[test]
fn each_level_of_detail_adds_cache_events_to_the_default_ones() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    for (flag, last) in [
        ("-d", "LLC-load-misses"),
        ("-dd", "iTLB-load-misses"),
        ("-ddd", "L1-dcache-prefetch-misses"),
    ] {
        let plan = succeeds(&mut stat(
            &bench,
            &format!("{flag} --dry-run --cpu skylake"),
        ));
        let last_event = plan.lines().rfind(|line| line.contains("general"));
        assert!(
            plan.contains("task-clock") && last_event.unwrap().ends_with(last),
            "{plan}"
        );
    }
    let result: Value = json(&mut stat(&bench, "-d --format json ./work faults 3000"));
    assert!(count(&result["rows"][0], "page-faults") >= 3000.0);
    assert!(result.to_string().contains("L1-dcache-loads"));
}

#[test]
fn perf_annotates_what_record_writes_with_perf_s_flags() {
    if !can("Whole machine") || !have("perf") || !have("objdump") {
        return;
    }
    let bench = Bench::new();
    let in_folder = |mut command: Command, words: &str| {
        succeeds(command.args(words.split(' ')).current_dir(&bench.folder))
    };
    in_folder(
        pmuscope(),
        "record -e cpu-clock:D -F max -m 4M -d -- ./work spin 100",
    );
    let annotated = in_folder(Command::new("perf"), "annotate --stdio hot_loop");
    assert!(annotated.contains("<hot_loop>:"), "{annotated}");
    let attributes = in_folder(Command::new("perf"), "evlist -v");
    assert!(
        attributes.contains("DATA_SRC") && attributes.contains("pinned: 1"),
        "{attributes}"
    );

    in_folder(
        pmuscope(),
        "record -e cpu-clock --cpu 0 -- taskset -c 0 ./work spin 50",
    );
    let cpus = in_folder(Command::new("perf"), "script -F cpu");
    assert!(
        !cpus.is_empty() && cpus.lines().all(|cpu| cpu.trim() == "[000]"),
        "{cpus}"
    );
}
