//! `eval` and `sheet`, on the sample, on a made-up sheet, and on what the real perf prints.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pmuscope_tests::{fails, have, json, pmuscope, root, skipped, succeeds};
use serde_json::{Value, json};
use tempfile::TempDir;

fn sheet() -> PathBuf {
    root().join("shared/src/metric/sheet/made-up.csv")
}

fn eval(file: &Path) -> Command {
    let mut command = pmuscope();
    command.arg("eval").arg(file);
    command
}

fn metric<'a>(row: &'a Value, name: &str) -> &'a Value {
    row["metrics"]
        .as_array()
        .unwrap()
        .iter()
        .find(|metric| metric["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {row}"))
}

/// Counts of Zen 4, which has six slots in a cycle: 60% of them are back-end bound, and 10%
/// front-end bound.
fn zen4(folder: &TempDir, name: &str, retired: u32) -> PathBuf {
    let counts = [
        ("ls_not_halted_cyc", 1000),
        ("de_no_dispatch_per_slot.backend_stalls", 3600),
        ("de_no_dispatch_per_slot.no_ops_from_frontend", 600),
        ("ex_ret_ops", retired),
    ];
    let path = folder.path().join(name);
    fs::write(
        &path,
        counts
            .map(|(event, count)| format!("{count},,{event},9,100.00,,\n"))
            .concat(),
    )
    .unwrap();
    path
}

#[test]
fn the_sample_is_followed_to_its_bottleneck() {
    let sample = root().join("static/sample-counts.txt");
    let text = succeeds(eval(&sample).args([
        "--cpu",
        "sapphirerapids",
        "--total",
        "--set",
        "#HAS_PMEM=0",
    ]));
    assert!(
        text.contains("tma_backend_bound > tma_memory_bound > tma_dram_bound"),
        "{text}"
    );
    assert!(
        text.contains("perf stat -M tma_mem_bandwidth,tma_mem_latency -- COMMAND"),
        "{text}"
    );
    let rows = json(eval(&sample).args([
        "--cpu",
        "sapphirerapids",
        "-M",
        "tma_retiring,tma_divider",
        "--format",
        "json",
    ]))["rows"]
        .take();
    assert_eq!(
        (rows.as_array().unwrap().len(), &rows[1]["time"]),
        (24, &json!(1.000226))
    );
    assert!(
        metric(&rows[0], "tma_retiring")["value"].is_f64()
            && metric(&rows[0], "tma_divider")["value"].is_null()
    );
    assert!(fails(&mut eval(&sample)).contains("x86/sapphirerapids"));
}

#[test]
fn a_given_duration_is_that_of_an_excerpts_first_interval() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "0.7,100.00,msec,task-clock,9,100.00\n0.8,100.00,msec,task-clock,9,100.00\n0.85,50.00,msec,task-clock,9,100.00\n").unwrap();
    let mut command = eval(file.path());
    command.args("--cpu zen4 --total --format json --set duration_time=0.1 --set smt=1".split(' '));
    let busy = metric(&json(&mut command)["rows"][0], "CPUs_utilized")["value"]
        .as_f64()
        .unwrap();
    assert!((busy - 1.0).abs() < 1e-9, "{busy}");
    let notes = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(
        notes.contains("--set smt has no effect") && !notes.contains("duration_time"),
        "{notes}"
    );
}

#[test]
fn a_value_is_explained_and_two_runs_are_compared() {
    let folder = TempDir::new().unwrap();
    let before = zen4(&folder, "before", 1200);
    let after = zen4(&folder, "after", 1500);
    let explained =
        json(eval(&after).args(["--cpu", "zen4", "--explain", "retiring", "--format", "json"]));
    let retiring = metric(&explained["rows"][0], "retiring");
    assert_eq!(
        (&retiring["value"], &retiring["steps"][0]["filled_in"]),
        (&json!(25.0), &json!("d_ratio(1,500, 6,000)"))
    );
    let compared = json(
        eval(&after)
            .args(["--cpu", "zen4", "--format", "json", "--against"])
            .arg(&before),
    );
    assert_eq!(
        (
            &metric(&compared, "retiring")["difference"],
            &metric(&compared, "retiring")["change"]
        ),
        (&json!(5.0), &json!(0.25))
    );
}

#[test]
fn every_form_of_the_real_perf_is_read() {
    if !have("perf") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("counts");
    let own = std::process::id().to_string();
    let scopes: [&[&str]; 8] = [
        &[],
        &["-r2"],
        &["-I20"],
        &["-aA"],
        &["-a", "--per-core", "-I20"],
        &["-a", "--per-socket"],
        &["-a", "--per-node"],
        &["--per-thread", "-p", &own],
    ];
    for form in ["--big-num", "-x,", "-x;", "-x\t", "-j"] {
        for scope in scopes {
            let mut perf = Command::new("perf");
            let output = perf
                .args(["stat", form, "-e", "task-clock,page-faults,cycles"])
                .args(scope)
                .args(["--", "sleep", "0.05"])
                .output()
                .unwrap();
            if !output.status.success() {
                skipped(&format!("perf stat {scope:?} is not allowed here"));
                continue;
            }
            fs::write(
                &file,
                [b"$ perf stat\n3 files\n", &output.stderr[..]].concat(),
            )
            .unwrap();
            let text = String::from_utf8_lossy(&output.stderr);
            let read =
                json(eval(&file).args(["--explain", "page_faults_per_second", "--format", "json"]));
            let rows = read["rows"].as_array().unwrap();
            assert_eq!(rows.len(), text.matches("task-clock").count(), "{text}");
            let first = &rows[0];
            assert_eq!(
                (first["time"].is_f64(), first["scope"].is_string()),
                (
                    scope.contains(&"-I20"),
                    scope.iter().any(|it| it.contains("-per-") || *it == "-aA")
                ),
                "{text}"
            );
            // A thread that slept has no count.
            if let Some(faults) = first["metrics"][0]["counts"][0]["value"]
                .as_f64()
                .filter(|_| !scope.contains(&"--per-thread"))
            {
                let line = text
                    .lines()
                    .find(|line| line.contains("page-faults"))
                    .unwrap();
                let line = if form == "--big-num" {
                    line.replace(',', "")
                } else {
                    line.into()
                };
                assert!(
                    line.split(|c: char| !c.is_ascii_digit())
                        .any(|number| number == faults.to_string()),
                    "{faults} in {line}"
                );
            } else {
                assert!(scope.contains(&"--per-thread"), "{text}");
            }
        }
    }
}

#[test]
fn a_sheet_is_listed_drawn_and_used() {
    let listed = json(
        pmuscope()
            .arg("sheet")
            .arg(sheet())
            .args(["--cpu", "rpl", "--levels", "1-1", "--format", "json"]),
    );
    assert_eq!(
        (&listed["version"], &listed["cpus"][0]["model"]),
        (&json!("9.1-made-up"), &json!("x86/alderlake"))
    );
    assert_eq!(listed["metrics"].as_array().unwrap().len(), 4);
    assert_eq!(
        listed["metrics"][0]["events"][0],
        "cpu_core/topdown-fe-bound/"
    );
    assert!(
        fails(pmuscope().arg("sheet").arg(sheet()).args(["--cpu", "XYZ"]))
            .contains("it has SPR, ADL")
    );

    let folder = TempDir::new().unwrap();
    let counts = folder.path().join("counts");
    fs::write(
        &counts,
        "1000,,CPU_CLK_UNHALTED.THREAD,9,100.00\n300,,RESOURCE_STALLS.ANY,9,100.00\n",
    )
    .unwrap();
    let evaluated = json(
        eval(&counts)
            .args(["--cpu", "skylakex", "--format", "json", "--sheet"])
            .arg(sheet()),
    );
    assert_eq!(
        metric(&evaluated["rows"][0], "Backend_Bound")["value"],
        30.0
    );

    if have("dot") {
        let graph = folder.path().join("graph");
        fs::write(
            &graph,
            succeeds(pmuscope().arg("sheet").arg(sheet()).args([
                "--exclude",
                "SPR,KBL",
                "--format",
                "dot",
            ])),
        )
        .unwrap();
        let svg = succeeds(Command::new("dot").arg("-Tsvg").arg(graph));
        assert!(
            svg.contains(">4K_Overlap</text>")
                && svg.contains(">CLX</text>")
                && !svg.contains(">SPR</text>")
        );
    }
}
