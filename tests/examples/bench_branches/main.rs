//! `pmuscope branches` beside `perf report -b`, and the page beside the command.
//!
//! `BIG_RECORDING` may name a program that is run as `PROGRAM OUT --mib N [--repeat FILE]` to make
//! the input, and `REPEAT_RECORDING` that file. Without them the input is made here. With
//! `REPEAT_BINARY`, the program that `REPEAT_RECORDING` is of, the export for `create_gcov` is
//! timed too.

mod page;
#[path = "../../tests/recordings/mod.rs"]
mod recordings;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use pmuscope_shared::text::thousands;
use pmuscope_tests::{Cost, best_of, have, json, pmuscope, seconds, succeeds};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let path = folder.path().join("perf.data");
    for (name, large) in [("small program", false), ("large service", true)] {
        let source = make(&path, large, 256);
        beside_perf(
            &format!("{name} ({source}), 256 MiB"),
            &path,
            if large { 1 } else { 2 },
        );
        if let Some(program) = named("REPEAT_BINARY").filter(|_| !large && source != "generated")
            && have("create_gcov")
        {
            export_for_gcov(&path, &program);
        }
        for (gibibytes, runs) in [(1, 3), (5, 1)] {
            make(&path, large, gibibytes << 10);
            beside_the_page(&format!("{name}, {gibibytes} GiB"), &path, runs).await;
        }
    }
    fleet(&path);
    page::large_graph(&path).await;
}

fn branches(path: &Path) -> Command {
    let mut command = pmuscope();
    command.arg("branches").arg(path);
    command
}

fn beside_perf(name: &str, path: &Path, runs_of_perf: usize) {
    let ours = best_of(9, &mut branches(path));
    print!(
        "branches, {name}: {:.3} s in {} MiB",
        ours.seconds, ours.mebibytes
    );
    if have("perf") {
        let Cost { seconds, mebibytes } = best_of(
            runs_of_perf,
            Command::new("perf")
                .args(["report", "-b", "--stdio", "-i"])
                .arg(path),
        );
        print!(
            "; perf report -b {seconds:.2} s in {mebibytes} MiB: {:.0} times as fast",
            seconds / ours.seconds
        );
    }
    println!();
}

async fn beside_the_page(name: &str, path: &Path, runs: usize) {
    let native = best_of(runs.max(2), &mut branches(path));
    print!(
        "branches, {name}: {:.2} s in {} MiB",
        native.seconds, native.mebibytes
    );
    if let Some(page::Opening {
        seconds,
        longest_pause,
        mebibytes,
        text,
    }) = page::open(path, runs).await
    {
        let tables =
            json(branches(path).args(["--format", "json", "--show", "modules,edges", "-n", "1"]));
        let module = &tables["modules"][0];
        let edge = &tables["edges"][0];
        for count in [&module["branches"], &module["samples"], &edge["count"]] {
            let count = thousands(count.as_u64().expect("it is a count"));
            assert!(
                text.split_whitespace().any(|word| word == count),
                "the command counts {count}, and the page:\n{text}"
            );
        }
        let ratio = seconds / native.seconds;
        print!(
            "; Chromium, with the same counts, {seconds:.2} s in {mebibytes} MiB: {ratio:.1} times as long"
        );
        print!(", longest pause {longest_pause:.0} ms");
    }
    println!();
}

/// The file that an environment variable names, if it exists.
fn named(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|path| Path::new(path).exists())
}

/// `create_gcov` on our export, beside `create_gcov` on the recording.
fn export_for_gcov(recording: &Path, program: &OsStr) {
    let [text, ours, theirs] =
        ["txt", "ours", "theirs"].map(|extension| recording.with_extension(extension));
    let create_gcov = |profiler: &str, profile: &Path, output: &Path| {
        let mut command = Command::new("create_gcov");
        command
            .args(["--profiler", profiler, "--binary"])
            .arg(program)
            .arg("--profile")
            .arg(profile)
            .arg("--gcov")
            .arg(output);
        best_of(1, &mut command)
    };
    let export = || {
        fs::write(
            &text,
            succeeds(branches(recording).args(["--format", "autofdo"])),
        )
        .expect("the disk has room")
    };
    let exported = seconds(export) + create_gcov("text", &text, &ours).seconds;
    let Cost {
        seconds: direct,
        mebibytes: memory,
    } = create_gcov("perf", recording, &theirs);
    let files = if fs::read(ours).ok() == fs::read(theirs).ok() {
        "the same file"
    } else {
        "ANOTHER FILE"
    };
    println!(
        "export and create_gcov, 256 MiB: {exported:.2} s; create_gcov alone {direct:.1} s in {memory} MiB, and {files}"
    );
}

/// 200 recordings of one large service.
fn fleet(path: &Path) {
    recordings::random_walks(path, 200_000, 5 << 20);
    let Cost {
        seconds,
        mebibytes: memory,
    } = best_of(2, pmuscope().arg("branches").args([path; 200]));
    println!("branches, 200 recordings of 5 MiB: {seconds:.2} s in {memory} MiB");
}

/// Writes a recording, and says where it came from.
fn make(path: &Path, large: bool, mib: u64) -> &'static str {
    match (
        named("BIG_RECORDING"),
        named("REPEAT_RECORDING").filter(|_| !large),
    ) {
        (Some(program), repeat) if large || repeat.is_some() => {
            let repeat = repeat
                .into_iter()
                .flat_map(|file| ["--repeat".into(), file]);
            succeeds(
                Command::new(program)
                    .arg(path)
                    .args(["--mib", &mib.to_string()])
                    .args(repeat),
            );
            "BIG_RECORDING"
        }
        _ => {
            recordings::random_walks(path, if large { 200_000 } else { 300 }, mib << 20);
            "generated"
        }
    }
}
