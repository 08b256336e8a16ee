//! Each export, read by the tool that it is for. They write an empty profile and succeed if the addresses are wrong,
//! so what they made is read too.

#![cfg(target_arch = "x86_64")]

mod programs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pmuscope_tests::{fails, have, pmuscope, succeeds};
use programs::{branches, build, record};
use tempfile::TempDir;

/// Calls `check` with a program and its recording, for each way of linking.
fn for_each_layout(flags: &[&str], check: impl Fn(&Path, &Path)) {
    let lld = have("ld.lld-19").then_some(&["-B/usr/lib/llvm-19/bin", "-fuse-ld=lld"][..]);
    for layout in [&["-no-pie"][..], &["-pie", "-fPIE"]]
        .into_iter()
        .chain(lld)
    {
        let folder = TempDir::new().unwrap();
        let odds = build(folder.path(), "odds", &[layout, flags].concat());
        eprintln!("linked with {layout:?}");
        check(&odds, &record(&odds));
    }
}

fn export(recording: &Path, format: &str) -> PathBuf {
    let path = recording.with_extension(format);
    fs::write(
        &path,
        succeeds(branches(recording).args(["--format", format])),
    )
    .unwrap();
    path
}

/// The first function of a profile in LLVM's text form, which `dump_gcov` also writes, and its count.
fn first_function(profile: &str) -> (&str, u64) {
    let mut words = profile
        .lines()
        .next()
        .expect("the profile is not empty")
        .split([':', ' '])
        .filter(|&word| word != "total");
    (
        words.next().unwrap(),
        words.next().unwrap().parse().unwrap(),
    )
}

fn assert_gcov_finds_choose(odds: &Path, recording: &Path, use_lbr: bool) {
    let afdo = odds.with_extension("afdo");
    let mut create = Command::new("create_gcov");
    create.arg(format!("--use_lbr={use_lbr}"));
    succeeds(
        create
            .args(["--profiler=text", "--binary"])
            .arg(odds)
            .arg("--profile")
            .arg(export(recording, "autofdo"))
            .arg("--gcov")
            .arg(&afdo),
    );
    let dump = succeeds(Command::new("dump_gcov").arg(&afdo));
    assert!(matches!(first_function(&dump), ("choose", 1..)), "{dump}");
}

#[test]
fn create_gcov_reads_autofdo_from_branches_or_from_samples_alone() {
    if !have("create_gcov") {
        return;
    }
    // Debian's create_gcov reads no DWARF 5.
    let folder = TempDir::new().unwrap();
    for layout in ["-no-pie", "-pie"] {
        let odds = build(folder.path(), "odds", &["-gdwarf-4", layout]);
        let recording = record(&odds);
        assert_gcov_finds_choose(&odds, &recording, true);
        succeeds(
            pmuscope()
                .args(["record", "-e", "cpu-clock:u", "-o"])
                .args([&recording, &odds])
                .arg("40000"),
        );
        assert_gcov_finds_choose(&odds, &recording, false);
        let message = fails(branches(&recording).args(["--format", "bolt"]));
        assert!(
            message.contains("would be empty") && message.contains("odds (0 branches, "),
            "{message}"
        );
    }
}

#[test]
fn llvm_profgen_reads_llvm() {
    if !have("llvm-profgen-19") {
        return;
    }
    for_each_layout(&[], |odds, recording| {
        let mut profgen = Command::new("llvm-profgen-19");
        profgen
            .args(["--format=text", "--output=-", "--binary"])
            .arg(odds)
            .arg("--unsymbolized-profile")
            .arg(export(recording, "llvm"));
        let profile = succeeds(&mut profgen);
        assert!(
            matches!(first_function(&profile), ("choose", 1..)) && profile.contains("next:"),
            "{profile}"
        );
    });
}

#[test]
fn perf2bolt_reads_bolt() {
    if !have("perf2bolt-19") {
        return;
    }
    for_each_layout(&["-Wl,--emit-relocs"], |odds, recording| {
        let (fdata, mut perf2bolt) = (
            odds.with_extension("fdata"),
            Command::new("/usr/lib/llvm-19/bin/perf2bolt"),
        );
        let log = succeeds(
            perf2bolt
                .arg(odds)
                .args(["--pa", "-p"])
                .arg(export(recording, "bolt"))
                .arg("-o")
                .arg(&fdata),
        );
        // Now and then a stack passes through a stub of the PLT, where BOLT takes every range for a mismatch.
        let after = log
            .split_once("traces mismatching disassembled function contents: ")
            .unwrap()
            .1;
        assert!(
            after.split(' ').next().unwrap().parse::<u32>().unwrap() < 32,
            "{log}"
        );
        let fdata = fs::read_to_string(fdata).unwrap();
        let hottest = fdata.lines().max_by_key(|line| {
            line.rsplit(' ')
                .next()
                .and_then(|count| count.parse::<u64>().ok())
        });
        assert!(
            hottest.is_some_and(|line| line.starts_with("1 choose ")),
            "{fdata}"
        );
    });
}

#[test]
fn lld_reads_order() {
    if !have("ld.lld-19") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let order = export(&record(&build(folder.path(), "odds", &[])), "order");
    let first = fs::read_to_string(&order)
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .to_owned();
    let ordering = format!("-Wl,--symbol-ordering-file={}", order.display());
    let odds = build(
        folder.path(),
        "odds",
        &[
            "-B/usr/lib/llvm-19/bin",
            "-fuse-ld=lld",
            "-ffunction-sections",
            &ordering,
        ],
    );
    let symbols = succeeds(Command::new("nm").arg("-n").arg(odds));
    assert!(
        symbols
            .lines()
            .find(|line| line.contains(" T "))
            .unwrap()
            .ends_with(&first),
        "{first}: {symbols}"
    );
}
