//! Each export, read by the tool that it is for. They write an empty profile and succeed if the
//! addresses are wrong, so what they made is read too.

#![cfg(target_arch = "x86_64")]

mod programs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pmuscope_tests::{Browser, fails, have, pmuscope, root, static_host, succeeds};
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

/// The first function of a profile in LLVM's text form, which `dump_gcov` also writes, and its
/// count.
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
        let fdata = odds.with_extension("fdata");
        let mut perf2bolt = Command::new("/usr/lib/llvm-19/bin/perf2bolt");
        let log = succeeds(
            perf2bolt
                .arg(odds)
                .args(["--pa", "-p"])
                .arg(export(recording, "bolt"))
                .arg("-o")
                .arg(&fdata),
        );
        // Now and then a stack passes through a stub of the PLT, where BOLT takes every range for a
        // mismatch.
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

/// Runs commands as a user would, with LLVM's tools under their plain names. Gives their output.
fn shell(folder: &Path, commands: &str) -> String {
    let script = format!("PATH=/usr/lib/llvm-19/bin:$PATH; exec 2>&1; {commands}");
    succeeds(
        Command::new("sh")
            .args(["-ec", &script])
            .current_dir(folder),
    )
}

/// A folder with `odds`, as `compiler` builds it, its source, and its recording.
fn ordinary_build(compiler: &str, source: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let original = root().join("tests/tests/programs/odds.c");
    fs::copy(original, folder.path().join(source)).unwrap();
    shell(
        folder.path(),
        &format!("{compiler} -O2 -g {source} -o odds"),
    );
    record(&folder.path().join("odds"));
    folder
}

/// Saves the page's export in `folder`, and gives the commands and the warnings that the page has
/// for it.
async fn offer(browser: &Browser, folder: &Path, format: &str) -> (Vec<String>, String) {
    let card = format!("[data-format={format}]");
    browser.find(&format!("{card} .command")).await;
    browser.click(&format!("{card} button"), "Download").await;
    let name = format!("odds.{format}");
    fs::write(folder.join(&name), browser.downloaded(&name).await).unwrap();

    let texts = async |css: &str| -> Vec<String> {
        let script =
            "return [...document.querySelectorAll(arguments[0])].map(it => it.textContent)";
        let texts = browser.run(script, vec![format!("{card} {css}").into()]);
        serde_json::from_value(texts.await).unwrap()
    };
    (
        texts(".command code").await,
        texts(".warning").await.concat(),
    )
}

async fn export_page(folder: &Path) -> Option<Browser> {
    let browser = Browser::start().await?;
    let url = format!("{}#/recording", static_host().await);
    browser.open(&url).await;
    let files = ["odds.data", "odds"].map(|name| folder.join(name));
    browser.drop_files(".drop", &[&files[0], &files[1]]).await;
    browser.click(".recording .tabs a", "Export").await;
    Some(browser)
}

#[tokio::test]
async fn the_commands_of_the_page_change_what_bolt_and_clang_make() {
    if !["llvm-bolt-19", "clang-19", "ld.lld-19"]
        .into_iter()
        .all(have)
    {
        return;
    }
    for (compiler, source, is_relocatable) in [
        ("g++", "odds.cpp", false),
        ("clang -fuse-ld=lld -Wl,--emit-relocs", "odds.c", true),
    ] {
        let folder = ordinary_build(compiler, source);
        let folder = folder.path();
        let Some(browser) = export_page(folder).await else {
            return;
        };
        let result = shell(folder, "./odds 100");

        let (commands, warnings) = offer(&browser, folder, "bolt").await;
        assert_eq!(warnings.contains("--emit-relocs"), !is_relocatable);
        let log = shell(folder, &commands.join("\n"));
        assert!(
            log.contains("modified layout of") && !log.contains("modified layout of 0 "),
            "{log}"
        );
        assert_eq!(shell(folder, "./optimized 100"), result);

        let (commands, _) = offer(&browser, folder, "llvm").await;
        let code = |commands: &str| {
            shell(folder, commands);
            assert_eq!(shell(folder, "./optimized 100"), result);
            shell(folder, "objcopy -O binary -j .text optimized code");
            fs::read(folder.join("code")).unwrap()
        };
        let plain = commands[1].replace("-fprofile-sample-use=profile.prof", "");
        assert_ne!(code(&commands.join("\n")), code(&plain), "{compiler}");

        let (commands, _) = offer(&browser, folder, "order").await;
        code(&commands[0]);
    }
}

#[test]
fn a_build_is_told_what_create_gcov_needs_exactly_when_its_profile_would_be_empty() {
    if !have("create_gcov") || !have("ld.lld-19") {
        return;
    }
    for (compiler, need) in [
        ("gcc", Some("-gdwarf-4")),
        ("gcc -gdwarf-4", None),
        ("gcc -gdwarf-4 -fuse-ld=lld", Some("separate-code")),
        ("gcc -gdwarf-4 -fuse-ld=lld -Wl,-z,separate-code", None),
    ] {
        let folder = ordinary_build(compiler, "odds.c");
        let folder = folder.path();
        let mut command = branches(&folder.join("odds.data"));
        let output = command.args(["--format", "autofdo"]).output().unwrap();
        fs::write(folder.join("FILE"), output.stdout).unwrap();
        let notes = String::from_utf8(output.stderr).unwrap();
        assert_eq!(notes.contains("record again"), need.is_some(), "{notes}");
        assert!(need.is_none_or(|need| notes.contains(need)), "{notes}");

        let commands = notes.split_once("run: ").unwrap().1;
        let create = commands.split_once(" && ").unwrap().0;
        let script = format!("{create} 2>log; dump_gcov --gcov_version=2 profile.afdo");
        let dump = shell(folder, &script);
        assert_eq!(dump.contains("choose total"), need.is_none(), "{dump}");
    }
}
