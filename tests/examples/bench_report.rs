//! `pmuscope report --format folded` beside `perf report` and `samply import`.
//!
//! `BIG_RECORDING` names a program that is run as `PROGRAM OUT --mib N --repeat FILE` to make a
//! large recording of a small one, and `CHAINS_RECORDING` a small one with call chains. `PYTHON`
//! names the CPython to record, which should have debug information. `LARGE_BINARY` names a build
//! of pmuscope with all of its debug information, which is otherwise made.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use pmuscope_tests::{Cost, best_of, cargo, have, pmuscope, root, skipped, succeeds};

/// Parses, prints, serializes and searches, for as long as gives 256 MiB of samples.
const PYTHON_WORK: &str = r"
import ast, json, re, time
source = open(ast.__file__).read()
while time.process_time() < 7.9:
    tree = ast.parse(source)
    ast.unparse(tree)
    words = re.findall(r'(\w+)=\[?(\w+)\(', ast.dump(tree))
    json.loads(json.dumps({str(n): sorted(words[n:n + 5]) for n in range(3000)}))
";

fn main() {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let [recording, larger] = ["perf.data", "larger.data"].map(|name| folder.path().join(name));

    match env::var_os("CHAINS_RECORDING") {
        Some(small) if repeat(small.as_ref(), 256, &recording) => {
            beside_peers("call chains", &recording);
            at_ten_times("call chains", &recording, &larger);
        }
        _ => skipped("CHAINS_RECORDING or BIG_RECORDING is not set"),
    }

    let python = env::var("PYTHON").unwrap_or("python3".into());
    if have("perf") && have(&python) {
        let mut perf = Command::new("perf");
        perf.args(["record", "--no-buildid-cache", "--call-graph", "dwarf"]);
        perf.args(["-m", "1024", "-o"]).arg(&recording);
        succeeds(perf.args([&python, "-c", PYTHON_WORK]));
        beside_peers("CPython with --call-graph dwarf", &recording);
    }
    if have("perf") {
        large_debug_information(&recording);
    }
}

/// Records this project's own collector, built with all of its debug information.
fn large_debug_information(recording: &Path) {
    let program = match env::var_os("LARGE_BINARY") {
        Some(program) => program.into(),
        None => build_with_debug_information(),
    };
    let mut perf = Command::new("perf");
    perf.args([
        "record",
        "--no-buildid-cache",
        "--call-graph",
        "dwarf",
        "-F",
        "1000",
        "-o",
    ]);
    perf.arg(recording)
        .arg(&program)
        .args(["catalog", "check", "--catalog"]);
    succeeds(perf.arg(root().join("dist/pmuscope.catalog")));

    let ours = best_of(3, pmuscope().arg("report").arg(recording));
    println!(
        "report, a program of {} MiB with its debug information: {:.3} s in {} MiB",
        mebibytes(&program),
        ours.seconds,
        ours.mebibytes
    );

    let mut flat = Command::new("perf");
    flat.args(["report", "--stdio", "--no-inline", "-g", "none", "-i"]);
    let Cost { seconds, mebibytes } = best_of(3, flat.arg(recording));
    let ratio = seconds / ours.seconds;
    println!(
        "  perf report --no-inline -g none: {seconds:.2} s in {mebibytes} MiB, \
         {ratio:.1} times as long"
    );
    perf_with_inlining(recording, ours.seconds);
}

/// perf asks addr2line about every address, which can take far longer than all other benchmarks.
fn perf_with_inlining(recording: &Path, our_seconds: f64) {
    const PATIENCE_SECONDS: &str = "60";
    /// The exit status of `timeout` when it has stopped its command.
    const STOPPED: i32 = 124;

    let mut perf = Command::new("timeout");
    perf.args([PATIENCE_SECONDS, "perf", "report", "--stdio", "-i"]);
    perf.arg(recording).stdin(Stdio::null());
    let start = Instant::now();
    let status = perf.output().expect("timeout starts").status;
    let seconds = start.elapsed().as_secs_f64();

    let ratio = seconds / our_seconds;
    match status.code() {
        Some(0) => println!("  perf report: {seconds:.1} s, {ratio:.1} times as long"),
        Some(STOPPED) => println!("  perf report: stopped after {seconds:.0} s, {ratio:.0} times"),
        _ => panic!("perf report failed with {status}"),
    }
}

fn build_with_debug_information() -> PathBuf {
    let target = root().join("target/with-debug-information");
    let mut cargo = cargo();
    cargo
        .args(["build", "--locked", "-p", "pmuscope", "--target-dir"])
        .arg(&target);
    cargo.args([
        "--config",
        "profile.dev.debug=2",
        "--config",
        "profile.dev.package.'*'.debug=2",
    ]);
    succeeds(cargo.env("PMUSCOPE_SITE", "none"));
    target.join("debug/pmuscope")
}

/// Returns whether there is a program to do it.
fn repeat(small: &Path, mebibytes: u64, large: &Path) -> bool {
    let Some(program) = env::var_os("BIG_RECORDING") else {
        return false;
    };
    let mut command = Command::new(program);
    command.arg(large).args(["--mib", &mebibytes.to_string()]);
    succeeds(command.arg("--repeat").arg(small));
    true
}

fn mebibytes(file: &Path) -> u64 {
    file.metadata().expect("it was just written").len() >> 20
}

fn folded(recording: &Path, runs: usize) -> Cost {
    let mut report = pmuscope();
    report.args(["report", "--format", "folded"]).arg(recording);
    best_of(runs, &mut report)
}

fn beside_peers(name: &str, recording: &Path) {
    let ours = folded(recording, 9);
    println!(
        "report, {name}, {} MiB: {:.3} s in {} MiB",
        mebibytes(recording),
        ours.seconds,
        ours.mebibytes
    );

    let mut perf = Command::new("perf");
    perf.args(["report", "--stdio", "-i"]).arg(recording);
    let mut perf_without_inlining = Command::new("perf");
    perf_without_inlining
        .args(perf.get_args())
        .arg("--no-inline");
    let mut samply = Command::new("samply");
    samply.args(["import", "--save-only", "--output"]);
    samply.arg(recording.with_extension("json")).arg(recording);

    let mut peers = vec![
        ("perf report --stdio", perf),
        ("the same with --no-inline", perf_without_inlining),
    ];
    if samply.output().is_ok_and(|run| run.status.success()) {
        peers.push(("samply import, which gives no names", samply));
    } else {
        println!("  samply is not installed, or can't read this recording");
    }

    for (title, mut peer) in peers {
        if have(&peer.get_program().to_string_lossy()) {
            let Cost { seconds, mebibytes } = best_of(1, &mut peer);
            let ratio = seconds / ours.seconds;
            println!("  {title}: {seconds:.2} s in {mebibytes} MiB, {ratio:.1} times as long");
        }
    }
}

fn at_ten_times(name: &str, recording: &Path, larger: &Path) {
    if repeat(recording, 10 * mebibytes(recording), larger) {
        let ours = folded(larger, 2);
        println!(
            "report, {name}, {} MiB: {:.2} s in {} MiB",
            mebibytes(larger),
            ours.seconds,
            ours.mebibytes
        );
    }
}
