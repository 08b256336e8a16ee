//! Recordings and binaries past each limit, under a cap on memory.

mod binaries;
mod format;
mod growth;
#[path = "../programs/mod.rs"]
mod programs;
#[path = "../recordings/mod.rs"]
mod recordings;

use std::process::Command;

use pmuscope_tests::{capped, fails};
use recordings::Recording;
use tempfile::NamedTempFile;

/// A recording with what `fill` adds.
fn recording(fill: impl FnOnce(&mut Recording)) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let mut recording = Recording::create(file.path());
    fill(&mut recording);
    recording.finish();
    file
}

/// `branches` with only so much memory.
fn within(mebibytes: u64, file: &NamedTempFile) -> Command {
    let mut command = programs::branches(file.path());
    capped(&mut command, mebibytes);
    command
}

#[track_caller]
fn assert_refused(command: &mut Command, why: &str) {
    let message = fails(command);
    assert!(message.contains(why), "{message}");
}
