//! Functions, lines and inlined frames, for each kind of binary and each way to find it.

#![cfg(target_arch = "x86_64")]

mod programs;
mod recordings;

use std::fs;
use std::path::Path;
use std::process::Command;

use pmuscope_shared::elf::Binary;
use pmuscope_shared::perfdata::{Branch, VirtualAddress};
use pmuscope_tests::{fails, have, json, pmuscope, succeeds};
use programs::{branches, build, record, step, table};
use tempfile::TempDir;

fn hottest(branches: &mut Command) -> String {
    table(branches, "functions")[0]["function"]
        .as_str()
        .unwrap()
        .into()
}

fn assert_has_frames(branches: &mut Command) {
    let detail = json(branches.args(["--function", "choose", "--format", "json"]));
    let multiply = detail["instructions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["text"].as_str().unwrap().starts_with("imul"));
    let frames = &multiply.expect("the generator multiplies")["frames"];
    assert_eq!(
        [&frames[0]["function"], &frames[1]["function"]],
        ["next", "choose"]
    );
    assert!(
        frames[0]["line"] == 10 && frames[0]["file"].as_str().unwrap().ends_with("odds.c"),
        "{frames}"
    );
}

fn build_id(recording: &Path) -> String {
    table(&mut branches(recording), "modules")[0]["build_id"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn every_layout_gives_functions_lines_and_inlined_frames() {
    let lld = have("ld.lld-19").then_some(
        &[
            "-B/usr/lib/llvm-19/bin",
            "-fuse-ld=lld",
            "-Wl,--build-id=fast",
        ][..],
    );
    for flags in [
        &["-pie", "-fPIE"][..],
        &["-no-pie"],
        &["-gz=zlib"],
        &["-Wl,--build-id=none"],
    ]
    .into_iter()
    .chain(lld)
    {
        let folder = TempDir::new().unwrap();
        let recording = record(&build(folder.path(), "odds", flags));
        assert_eq!(hottest(&mut branches(&recording)), "choose", "{flags:?}");
        assert_has_frames(&mut branches(&recording));
    }
}

#[test]
fn a_baseline_of_an_overwritten_build_asks_for_its_binary() {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &["-Wl,--build-id=0x11223344"]);
    let [old, before] = ["old", "old.data"].map(|it| folder.path().join(it));
    fs::rename(record(&odds), &before).unwrap();
    fs::rename(odds, &old).unwrap();
    let mut compare = branches(&record(&build(
        folder.path(),
        "odds",
        &["-Wl,--build-id=0xaabbccdd"],
    )));
    let warns = |command: &mut Command| {
        let said = String::from_utf8(command.output().unwrap().stderr).unwrap();
        said.contains("the code of odds can't be paired with the baseline's without the binary of the baseline's build")
    };
    assert!(warns(compare.arg("--baseline").arg(before)));
    assert!(!warns(compare.arg("--binary").arg(old)));
    assert!(
        fails(compare.args(["--format", "bolt"])).contains("--baseline gives tables of changes")
    );
}

#[test]
fn the_last_address_has_no_source_line() {
    let own = Binary::parse(
        "test".into(),
        std::rc::Rc::new(fs::read("/proc/self/exe").unwrap()),
    )
    .unwrap();
    let last = VirtualAddress(u64::MAX);
    assert_eq!(
        (own.has_dwarf, own.line_at(last), own.frames_at(last).len()),
        (true, None, 0)
    );
}

#[test]
fn a_shared_object_is_a_module_of_its_own() {
    let folder = TempDir::new().unwrap();
    let library = folder.path().join("libodds.so");
    let program = folder.path().join("empty");
    fs::rename(
        build(folder.path(), "odds", &["-shared", "-fPIC"]),
        &library,
    )
    .unwrap();
    succeeds(Command::new("cc").arg(&library).arg("-o").arg(&program));
    let recording = record(&program);
    assert_eq!(
        table(&mut branches(&recording), "functions")[0]["module"],
        "libodds.so"
    );
    assert_has_frames(&mut branches(&recording));
}

#[test]
fn a_stripped_program_has_its_functions_from_unwind_information_or_a_debug_file() {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &[]);
    let debug = folder.path().join("odds.debug");
    succeeds(
        Command::new("objcopy")
            .args(["--only-keep-debug", "--compress-debug-sections"])
            .args([&odds, &debug]),
    );
    succeeds(
        Command::new("objcopy")
            .arg("--strip-all")
            .arg("--add-gnu-debuglink")
            .args([&debug, &odds]),
    );
    let recording = record(&odds);
    assert_has_frames(&mut branches(&recording));
    let with_symbols =
        json(branches(&recording).args(["--function", "choose", "--format", "json"]));

    let elsewhere = folder.path().join("elsewhere");
    fs::rename(&debug, &elsewhere).unwrap();
    assert_eq!(
        hottest(&mut branches(&recording)),
        format!(
            "code_{}",
            with_symbols["instructions"][0]["offset"].as_str().unwrap()
        )
    );
    assert_has_frames(branches(&recording).arg("--binary").arg(&elsewhere));
}

#[test]
fn a_program_that_has_moved_is_found_by_symfs_the_cache_or_its_id() {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &[]);
    let recording = record(&odds);
    let symfs = folder.path().join("root");
    let id = build_id(&recording);
    let below_symfs = symfs.join(odds.strip_prefix("/").unwrap());
    let cached =
        recording
            .with_extension("cache")
            .join(format!(".build-id/{}/{}/elf", &id[..2], &id[2..]));
    for path in [&below_symfs, &cached].iter() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
    }

    fs::rename(&odds, &below_symfs).unwrap();
    assert!(hottest(&mut branches(&recording)).starts_with("code_0x"));
    assert_eq!(
        hottest(branches(&recording).arg("--symfs").arg(&symfs)),
        "choose"
    );
    fs::rename(&below_symfs, &cached).unwrap();
    assert_eq!(hottest(&mut branches(&recording)), "choose");
    let renamed = folder.path().join("renamed");
    fs::rename(&cached, &renamed).unwrap();
    let profile = json(
        branches(&recording)
            .args(["--format", "json", "--binary"])
            .arg(&renamed),
    );
    assert_eq!(profile["functions"][0]["function"], "choose");
    assert!(
        profile["symbols"]
            .to_string()
            .contains("inlined into choose"),
        "{}",
        profile["symbols"]
    );
}

#[test]
fn another_build_is_refused_with_both_ids_unless_forced() {
    let folder = TempDir::new().unwrap();
    let recording = record(&build(
        folder.path(),
        "odds",
        &["-Wl,--build-id=0xaabbccdd"],
    ));
    let rebuilt = build(folder.path(), "odds", &["-Wl,--build-id=0x11223344"]);
    let message = fails(branches(&recording).arg("--binary").arg(&rebuilt));
    assert!(
        message.contains("aabbccdd") && message.contains("11223344"),
        "{message}"
    );
    assert!(hottest(&mut branches(&recording)).starts_with("code_0x"));
    assert_eq!(
        hottest(
            branches(&recording)
                .arg("--force")
                .arg("--binary")
                .arg(&rebuilt)
        ),
        "choose"
    );
}

#[test]
fn a_packed_recording_needs_no_other_file_and_perf_still_reads_it() {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &[]);
    let recording = folder.path().join("perf.data");
    succeeds(step(&recording).arg("--pack").arg(&odds).arg("40000"));
    let once = fs::read(&recording).unwrap();
    fs::remove_file(&odds).unwrap();
    assert_has_frames(&mut branches(&recording));
    succeeds(pmuscope().arg("pack").arg(&recording));
    assert_eq!(fs::metadata(&recording).unwrap().len(), once.len() as u64);
    if have("perf") {
        assert!(
            succeeds(Command::new("perf").args(["script", "-i"]).arg(&recording)).contains("odds")
        );
    }
}

#[test]
fn the_kernel_is_relocated_to_its_symbols() {
    const BOOTED_AT: u64 = 0xffff_ffff_9a00_0000;
    let folder = TempDir::new().unwrap();
    let [path, kallsyms] = ["perf.data", "symbols.txt"].map(|name| folder.path().join(name));
    let vmlinux = folder.path().join("vmlinux");
    fs::rename(
        build(
            folder.path(),
            "odds",
            &["-no-pie", "-Wl,--defsym=_text=choose-0x100"],
        ),
        &vmlinux,
    )
    .unwrap();
    let mut recording = recordings::Recording::create(&path);
    recording.boot(BOOTED_AT);
    recording.sample(1, &[Branch::new(BOOTED_AT + 0x110, BOOTED_AT + 0x100)]);
    recording.finish();
    assert_has_frames(branches(&path).arg("--vmlinux").arg(&vmlinux));

    fs::write(
        &kallsyms,
        "ffffffff81000000 T _text\r\nffffffff81000100 t _ZN1a1bEv\r\nffffffff81000200 T after\t[mod]\r\n",
    )
    .unwrap();
    assert_eq!(
        hottest(branches(&path).arg("--kallsyms").arg(&kallsyms)),
        "a::b()"
    );
    fs::write(&kallsyms, "0000000000000000 T _text\n").unwrap();
    assert!(fails(branches(&path).arg("--kallsyms").arg(&kallsyms)).contains("as root"));
}

#[test]
fn sampled_addresses_alone_give_functions_and_lines() {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &[]);
    let recording = folder.path().join("perf.data");
    succeeds(
        pmuscope()
            .args(["record", "-e", "cpu-clock:u", "-o"])
            .args([&recording, &odds])
            .arg("40000"),
    );
    assert_eq!(hottest(&mut branches(&recording)), "choose");
    assert!(
        (10..=21).contains(
            &table(&mut branches(&recording), "lines")[0]["line"]
                .as_u64()
                .unwrap()
        )
    );
}

#[test]
fn a_module_of_the_kernel_has_its_symbols_only_from_the_boot_that_ran_it() {
    const LOADED_AT: u64 = 0xffff_ffff_c012_0000;
    let folder = TempDir::new().unwrap();
    let [path, kallsyms] = ["perf.data", "kallsyms"].map(|name| folder.path().join(name));
    let mut recording = recordings::Recording::create(&path);
    recording.map(None, LOADED_AT, 0x4000, "/lib/modules/6.1/nf-nat.ko.xz");
    recording.sample(1, &[Branch::new(LOADED_AT + 0x110, LOADED_AT + 0x100)]);
    recording.finish();
    let list = |start: u64| {
        format!(
            "{start:x} t first\t[nf_nat]\n{:x} t translate\t[nf_nat]\n",
            start + 0x100
        )
    };
    fs::write(&kallsyms, list(LOADED_AT)).unwrap();
    assert_eq!(
        hottest(branches(&path).arg("--kallsyms").arg(&kallsyms)),
        "translate"
    );
    fs::write(&kallsyms, list(LOADED_AT - 0x1000)).unwrap();
    assert!(fails(branches(&path).arg("--kallsyms").arg(&kallsyms)).contains("no module that ran"));
}

#[test]
fn a_jit_compilers_map_names_the_code_of_its_own_process() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("perf.data");
    let map = folder.path().join("tmp/perf-7.map");
    let mut recording = recordings::Recording::create(&path);
    for pid in [7, 7, 8] {
        recording.map(Some(pid), recordings::BASE, 0x1000, "//anon");
        recording.sample(pid, &[recordings::jump(0x110, 0x100); 2]);
    }
    recording.finish();
    fs::create_dir(folder.path().join("tmp")).unwrap();
    fs::write(&map, "550000000100 40 JS:*sum /app/a b.js:1:12\n").unwrap();
    let functions = table(branches(&path).arg("--binary").arg(&map), "functions");
    assert_eq!(
        [&functions[0]["function"], &functions[1]["function"]],
        ["JS:*sum /app/a b.js:1:12", "code_0x550000000100"]
    );

    succeeds(
        pmuscope()
            .arg("pack")
            .arg(&path)
            .arg("--symfs")
            .arg(folder.path()),
    );
    fs::remove_file(&map).unwrap();
    assert_eq!(table(&mut branches(&path), "functions"), functions);
}
