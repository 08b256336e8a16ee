//! A file is never taken for another that has its name.

use std::path::Path;
use std::process::Command;

use pmuscope_tests::{have, succeeds};
use tempfile::TempDir;

use crate::programs::split::weight_of;
use crate::{command, folded, packed, record_faults, set_time, shell};

const WITHOUT_ID: &str = "cc -O2 -g -Wl,-z,now,--build-id=none $PROGRAMS/split.c";

/// Two programs called `app`, in which one function has different names.
fn build_namesakes(folder: &Path, compile: &str) {
    shell(
        folder,
        &format!("mkdir a b; {compile} -Dtouch=of_a -o a/app; {compile} -Dtouch=of_b -o b/app"),
    );
}

#[test]
fn namesakes_without_build_ids_keep_their_own_names() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    build_namesakes(folder, WITHOUT_ID);
    shell(folder, "echo 'a/app; b/app; b/app' > both");
    record_faults(folder, "sh both");
    let weights = |stacks: &str| ["of_a", "of_b"].map(|name| weight_of(stacks, &[name]));
    assert_eq!(weights(&folded(folder, "").0), [92, 184]);

    shell(folder, "cp perf.data packed.data");
    succeeds(&mut command(folder, "pack packed.data"));
    shell(folder, "mkdir moved; mv a b moved; cp moved/a/app .");
    assert_eq!(weights(&folded(folder, "packed.data").0), [92, 184]);
    assert_eq!(weights(&folded(folder, "--binary moved/a/app").0), [92, 0]);

    let (stacks, notes) = folded(folder, "--binary app");
    assert_eq!(weights(&stacks), [0, 0]);
    assert!(
        notes.contains("no build ids to tell whether it is"),
        "{notes}"
    );
}

#[test]
fn a_program_that_was_rebuilt_or_replaced_lends_no_names() {
    if !have("perf") {
        return;
    }
    // perf's pipe has no build ids, even of programs that have one.
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    build_namesakes(folder, "cc -O2 -Wl,-z,now $PROGRAMS/split.c");
    let mut perf = Command::new("perf");
    perf.args("record -q -e page-faults:u -c 1 -o - a/app".split(' '))
        .current_dir(folder);
    succeeds(perf.stdout(std::fs::File::create(folder.join("perf.data")).unwrap()));
    assert_eq!(weight_of(&folded(folder, "").0, &["of_a"]), 92);

    let assert_refused = || {
        let (stacks, notes) = folded(folder, "");
        assert!(!stacks.contains("of_"), "{stacks}");
        assert!(
            notes.contains("in app: the file has changed since it ran"),
            "{notes}"
        );
    };
    // Written in place, it keeps its inode.
    shell(folder, "cat b/app > a/app");
    set_time(&folder.join("a/app"), true);
    assert_refused();
    // Installed from a package, it has an old time.
    shell(folder, "mv b/app a/app");
    set_time(&folder.join("a/app"), false);
    assert_refused();
}

#[test]
fn a_stale_debug_file_is_known_by_the_checksum_of_the_debug_link() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    build_namesakes(folder, WITHOUT_ID);
    shell(
        folder,
        "objcopy --only-keep-debug a/app a/app.debug; objcopy --strip-all --add-gnu-debuglink=a/app.debug a/app",
    );
    record_faults(folder, "a/app");
    assert_eq!(weight_of(&folded(folder, "").0, &["of_a"]), 92);

    shell(folder, "objcopy --only-keep-debug b/app a/app.debug");
    let (stacks, notes) = folded(folder, "");
    assert!(!stacks.contains("of_"), "{stacks}");
    assert!(
        notes.contains("whose debug link has another checksum"),
        "{notes}"
    );
}

#[test]
fn two_builds_at_one_path_are_both_packed() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    build_namesakes(folder, "cc -O2 -g -Wl,-z,now,--build-id $PROGRAMS/split.c");
    shell(
        folder,
        "echo 'cp a/app app; ./app; rm app; cp b/app app; ./app' > both",
    );
    record_faults(folder, "sh both");
    let (_, notes) = folded(folder, "");
    assert!(
        notes.contains("in app: the file at hand is another build"),
        "{notes}"
    );

    succeeds(&mut command(folder, "pack --binary a/app"));
    let files = packed(&folder.join("perf.data"));
    assert_eq!(
        files
            .iter()
            .filter(|(path, _)| path.ends_with("/app"))
            .count(),
        2
    );
    shell(folder, "rm -r a b app");
    let (stacks, _) = folded(folder, "");
    assert_eq!(
        ["of_a", "of_b"].map(|name| weight_of(&stacks, &[name])),
        [92, 92]
    );

    shell(folder, "cc -O2 $PROGRAMS/split.c -o gone");
    record_faults(folder, "./gone");
    shell(folder, "rm gone");
    let (_, notes) = crate::outputs(&mut command(folder, "branches perf.data --show functions"));
    assert!(
        notes.contains("in gone: the file is not at hand. Give it with --binary"),
        "{notes}"
    );
}
