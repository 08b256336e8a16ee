//! Recording `split.c`, and checking the stacks that are known of it.

use std::path::{Path, PathBuf};
use std::process::Command;

use pmuscope_tests::{pmuscope, succeeds};

use super::build;

/// Each page fault is a sample. The ring holds them all, so none can be lost.
pub const EVERY_FAULT: [&str; 6] = ["-e", "page-faults:u", "-c", "1", "-m", "1024"];
/// A signal frame alone takes 11 KiB on some x86 CPUs.
pub const DWARF: [&str; 2] = ["--call-graph", "dwarf,16384"];

/// The program, without frame pointers.
pub fn program(folder: &Path) -> PathBuf {
    build(folder, "split", &["-fomit-frame-pointer", "-Wl,-z,now"])
}

/// `perf record`, which leaves the user's build-id cache alone.
pub fn perf_record() -> Command {
    let mut command = Command::new("perf");
    command.args(["record", "--quiet", "--no-buildid-cache"]);
    command
}

pub fn our_record() -> Command {
    let mut command = pmuscope();
    command.arg("record");
    command
}

/// Records the faults of `program` into a file beside it.
pub fn record(mut recorder: Command, flags: &[&str], program: &Path) -> PathBuf {
    let recording = program.with_extension("data");
    recorder.args(EVERY_FAULT).args(flags);
    succeeds(recorder.arg("-o").arg(&recording).arg("--").arg(program));
    recording
}

/// The weight of the folded stacks that have these frames in this order, and end in the last.
pub fn weight_of(folded: &str, path: &[&str]) -> u64 {
    let weigh = |line: &str| {
        let (stack, weight) = line.rsplit_once(' ')?;
        let mut frames = stack.split(';');
        let has_path = path.iter().all(|name| frames.any(|frame| frame == *name));
        (has_path && frames.next().is_none()).then(|| weight.parse::<u64>().unwrap())
    };
    folded.lines().filter_map(weigh).sum()
}

/// Checks the stacks that the program's first comment lists.
pub fn assert_known_stacks(folded: &str) {
    let known: [(&[&str], u64); 4] = [
        (&["_start", "main", "three_parts", "touch"], 60),
        (
            &["_start", "main", "one_part", "by_way_of_[i]", "touch"],
            20,
        ),
        (&["_start", "main", "signalled", "on_signal", "touch"], 8),
        (&["_start", "main", "sorted", "compare", "touch"], 4),
    ];
    for (path, faults) in known {
        assert_eq!(weight_of(folded, path), faults, "{path:?} in\n{folded}");
    }

    // What the vDSO's functions are called depends on the kernel.
    let is_timed = |line: &&str| line.starts_with("_start;") && line.contains(";main;timed;");
    let weights = folded.lines().filter(is_timed).map(|line| {
        let (_, weight) = line.rsplit_once(' ').unwrap();
        weight.parse::<u64>().unwrap()
    });
    assert_eq!(weights.sum::<u64>(), 6, "{folded}");
}
