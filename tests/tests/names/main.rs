//! The right name and the right source, for the output of real toolchains.

#![cfg(target_arch = "x86_64")]

mod identity;
mod jit;
#[path = "../programs/mod.rs"]
mod programs;
#[path = "../recordings/mod.rs"]
mod recordings;
mod servers;
mod sources;
mod toolchains;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use pmuscope_shared::perfdata::attachments;
use pmuscope_tests::{pmuscope, succeeds};

/// Runs a shell script in `folder`, where `$PROGRAMS` is the folder of the tests' sources.
fn shell(folder: &Path, script: &str) -> String {
    let programs = pmuscope_tests::root().join("tests/tests/programs");
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", script])
        .current_dir(folder)
        .env("PROGRAMS", programs);
    succeeds(&mut shell)
}

/// pmuscope in `folder`, with no build-id cache of the user's.
fn command(folder: &Path, words: &str) -> Command {
    let mut command = pmuscope();
    command.args(words.split(' ')).current_dir(folder);
    command.env("PERF_BUILDID_DIR", folder.join("no-cache"));
    command
}

/// The standard output and the standard error of a command that must succeed.
fn outputs(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    (text(output.stdout), text(output.stderr))
}

/// Records every page fault of a program that is built from `split.c`, into perf.data.
fn record_faults(folder: &Path, flags_and_command: &str) {
    let flags = programs::split::EVERY_FAULT.join(" ");
    succeeds(&mut command(
        folder,
        &format!("record {flags} {flags_and_command}"),
    ));
}

fn folded(folder: &Path, flags: &str) -> (String, String) {
    outputs(&mut command(
        folder,
        format!("report --format folded {flags}").trim_end(),
    ))
}

/// The path and the content of each file that is packed into a recording.
fn packed(recording: &Path) -> Vec<(String, Vec<u8>)> {
    let bytes = fs::read(recording).unwrap();
    let with_content = |file: attachments::Attachment| {
        let content = bytes[file.offset as usize..][..file.size as usize].to_vec();
        (file.path, content)
    };
    attachments::list(&bytes)
        .unwrap()
        .into_iter()
        .map(with_content)
        .collect()
}

/// Has a file look as if it were written an hour from now, or an hour ago.
fn set_time(path: &Path, is_later: bool) {
    let hour = Duration::from_secs(3600);
    let time = if is_later {
        SystemTime::now() + hour
    } else {
        SystemTime::now() - hour
    };
    File::open(path).unwrap().set_modified(time).unwrap();
}
