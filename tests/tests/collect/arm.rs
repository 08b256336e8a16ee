//! The real binary on a real kernel's PMU driver: Debian's arm64 kernel on QEMU's Neoverse N1,
//! which has six counters and a cycle counter. With `-icount` its counts of instructions are exact.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pmuscope_tests::{cargo, have, root, succeeds};
use serde_json::Value;

use crate::programs::split::{DWARF, EVERY_FAULT, assert_known_stacks};

const TARGET: &str = "aarch64-unknown-linux-gnu";
const LOOP_INSTRUCTIONS: f64 = 180e6;

/// Gets the kernel with apt's own sources, into lists of our own, so that it needs no root and
/// changes nothing.
fn kernel(cache: &Path) -> PathBuf {
    let script = r#"set -e; rm -rf apt; mkdir -p apt/lists/partial; cd apt
        set -- -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/dev/null -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD"
        apt-get "$@" -qq update
        apt-get "$@" -qq download "$(apt-cache "$@" depends linux-image-cloud-arm64 | awk '/Depends: linux-image/ { print $2; exit }')"
        dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards './boot/vmlinuz*'
        mv boot/vmlinuz* ../vmlinuz; cd ..; rm -rf apt"#;
    if !cache.join("vmlinuz").exists() {
        succeeds(Command::new("sh").args(["-c", script]).current_dir(cache));
    }
    cache.join("vmlinuz")
}

/// Has cargo build one program of the collector's package, and gives its path.
fn cross_build(command: &[&str]) -> String {
    let mut cargo = cargo();
    cargo.args(command);
    cargo.args([
        "--locked",
        "-p",
        "pmuscope",
        "--target",
        TARGET,
        "--message-format=json",
    ]);
    cargo.env(
        "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER",
        "aarch64-linux-gnu-gcc",
    );
    cargo.env(
        "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS",
        "-C target-feature=+crt-static -C strip=symbols",
    );

    let messages = succeeds(&mut cargo);
    let program = |line| {
        Some(
            serde_json::from_str::<Value>(line).ok()?["executable"]
                .as_str()?
                .into(),
        )
    };
    messages.lines().find_map(program).unwrap()
}

/// Boots the machine, and gives what each of `commands` printed.
fn run_in_guest(commands: &[String]) -> Vec<String> {
    let cache = root().join("target/arm-machine");
    let files = tempfile::TempDir::new().unwrap();
    fs::create_dir_all(&cache).unwrap();
    fs::copy(cross_build(&["build"]), files.path().join("pmuscope")).unwrap();
    fs::copy(
        cross_build(&["test", "--lib", "--no-run"]),
        files.path().join("unit-tests"),
    )
    .unwrap();
    fs::copy(
        root().join("dist/pmuscope.catalog"),
        files.path().join("pmuscope.catalog"),
    )
    .unwrap();
    fs::write(
        files.path().join("commands"),
        commands
            .iter()
            .map(|line| format!("/pmuscope {line}\n"))
            .collect::<String>(),
    )
    .unwrap();
    // With signed return addresses, as distributions now build, though this CPU leaves them plain.
    succeeds(
        Command::new("aarch64-linux-gnu-gcc")
            .args(["-static", "-O2", "-g", "-fomit-frame-pointer"])
            .arg("-mbranch-protection=standard")
            .arg(root().join("tests/tests/programs/split.c"))
            .arg("-o")
            .arg(files.path().join("split")),
    );
    succeeds(
        Command::new("aarch64-linux-gnu-gcc")
            .args(["-static", "-O2", "-g", "-mbranch-protection=standard"])
            .arg(root().join("tests/tests/programs/odds.c"))
            .arg("-o")
            .arg(files.path().join("odds")),
    );
    let script = "aarch64-linux-gnu-gcc -static -O1 -Wall -Wextra -Werror -o init \"$0\" && ls | cpio --quiet -o -H newc -O \"$1\"";
    let source = root().join("tests/tests/collect/arm_init.c");
    let initramfs = cache.join("initramfs");
    succeeds(
        Command::new("sh")
            .args(["-c", script])
            .arg(source)
            .arg(&initramfs)
            .current_dir(&files),
    );

    let mut qemu = Command::new("timeout");
    qemu.args("600 qemu-system-aarch64 -M virt -cpu neoverse-n1 -smp 2 -m 512 -icount shift=0,sleep=off -nic none -nographic -no-reboot".split(' '));
    qemu.args([
        "-append",
        "console=ttyAMA0 quiet loglevel=0 panic=-1",
        "-kernel",
    ])
    .arg(kernel(&cache))
    .arg("-initrd")
    .arg(initramfs);
    let console = succeeds(qemu.stdin(Stdio::null())).replace('\r', "");
    let outputs: Vec<String> = console
        .split("@begin\n")
        .filter_map(|part| Some(part.split_once("@end")?.0.into()))
        .collect();
    assert_eq!(outputs.len(), commands.len(), "{console}");
    outputs
}

/// The JSON in a command's output, which follows its warnings.
fn json_in(output: &str) -> Value {
    let start = output.find("{\"").unwrap_or_else(|| panic!("{output}"));
    serde_json::from_str(&output[start..]).unwrap_or_else(|error| panic!("{error}: {output}"))
}

/// Checks that each count is the loop's length to within 1%, and gives their running shares and
/// groups.
fn loop_counts(output: &str) -> Vec<(f64, u64)> {
    let check = |count: &Value| {
        assert!(
            (count["value"].as_f64().unwrap() / LOOP_INSTRUCTIONS - 1.0).abs() < 0.01,
            "{output}"
        );
        (
            count["running"].as_f64().unwrap(),
            count["group"].as_u64().unwrap(),
        )
    };
    json_in(output)["rows"][0]["counts"]
        .as_array()
        .unwrap()
        .iter()
        .map(check)
        .collect()
}

/// Takes the outputs of the interpreter's own tests, and of `record --step` on two programs.
fn assert_stepping_works(outputs: &[String]) {
    let [unit_tests, record, branches, exclusive] = outputs else {
        panic!("{outputs:?}");
    };
    assert!(
        unit_tests.contains("test result: ok. 4 passed"),
        "{unit_tests}"
    );
    for output in [record, exclusive] {
        assert_eq!(
            json_in(output)["paths"]["ends"][0]["reason"],
            "complete",
            "{output}"
        );
    }

    let tables = json_in(branches);
    for (line, expected) in [("odds.c:16", 0.1), ("odds.c:18", 0.5), ("odds.c:20", 0.7)] {
        let mut rows = tables["odds"].as_array().unwrap().iter();
        let row = rows
            .find(|row| row["source"] == line)
            .unwrap_or_else(|| panic!("{branches}"));
        // The compiler chooses which side is the taken one.
        let taken = row["taken"].as_f64().unwrap();
        assert!(
            (taken - expected).abs().min((1.0 - taken - expected).abs()) < 0.03,
            "{row}"
        );
    }
}

#[test]
fn the_collector_counts_on_an_emulated_neoverse_n1() {
    if ![
        "qemu-system-aarch64",
        "aarch64-linux-gnu-gcc",
        "cpio",
        "apt-get",
    ]
    .into_iter()
    .all(have)
    {
        return;
    }
    let copies = |count| vec!["inst_retired:u"; count].join(",");
    let stat = |flags: String| format!("stat --format json {flags} -- /init loop");
    let commands = [
        "doctor --format json".into(),
        stat(format!("-e {}", copies(10))),
        stat(format!("-e {{{}}}", copies(8))),
        stat(format!("--no-multiplex -e {}", copies(10))),
        // Only the kernel can tell that pinned events hold two of the counters.
        format!(
            "stat -q -a -e inst_retired:D,inst_retired:D -- /pmuscope {}",
            stat(format!("-e {{{}}}", copies(6)))
        ),
        stat("-M ipc".into()),
        "record --format json -e inst_retired:u -c 1000000 -o /perf.data -- /init loop".into(),
        format!(
            "record {} {} -o /split.data -- /split",
            EVERY_FAULT.join(" "),
            DWARF.join(" ")
        ),
        "report /split.data --format folded".into(),
        "doctor --verify --format json".into(),
        "stat -j -C 1 -e {inst_retired:u,cpu_cycles:u} -- /init unplug".into(),
        "stat -j -C 1 -e inst_retired:u -- /init unplug".into(),
        "record -C 1 -e cpu-clock -o /unplugged.data -- /init unplug".into(),
        "stat -q -e task-clock -- /unit-tests step::interpreter --skip gzip --skip xz --skip perl --skip awk".into(),
        "record --step --format json -F 200 -o /odds.data -- /odds 10000".into(),
        "branches /odds.data --format json --show odds".into(),
        "record --step --format json -o /exclusive.data -- /init exclusive".into(),
    ];
    let outputs = run_in_guest(&commands);
    assert_stepping_works(&outputs[13..]);

    let doctor = json_in(&outputs[0]);
    let check = |name| {
        doctor["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .unwrap()
            .clone()
    };
    assert_eq!(doctor["host"]["cpu_id"], "0x00000000414fd0c1");
    assert!(
        check("Catalog")["found"]
            .as_str()
            .unwrap()
            .starts_with("arm64/arm/neoverse-n1"),
        "{doctor}"
    );
    assert_eq!(check("Hardware counters")["status"], "ok", "{doctor}");

    let multiplexed = loop_counts(&outputs[1]);
    assert!(
        multiplexed.len() == 10 && multiplexed.iter().all(|(running, _)| *running < 0.9),
        "{}",
        outputs[1]
    );
    let groups: Vec<_> = loop_counts(&outputs[2])
        .into_iter()
        .map(|(_, group)| group)
        .collect();
    assert!(
        groups == [0, 0, 0, 0, 0, 0, 1, 1] && outputs[2].contains("are split"),
        "{}",
        outputs[2]
    );
    assert!(
        loop_counts(&outputs[3])
            .iter()
            .all(|(running, _)| *running == 1.0),
        "{}",
        outputs[3]
    );
    let beside_pinned: Vec<_> = loop_counts(&outputs[4])
        .into_iter()
        .map(|(_, group)| group)
        .collect();
    assert!(
        beside_pinned == [0, 0, 0, 0, 1, 1] && outputs[4].contains("use 4 of its 6"),
        "{}",
        outputs[4]
    );

    // QEMU counts a cycle for each instruction.
    let metric = &json_in(&outputs[5])["rows"][0]["metrics"][0];
    assert!(
        metric["name"] == "ipc" && (metric["value"].as_f64().unwrap() - 1.0).abs() < 0.01,
        "{}",
        outputs[5]
    );
    assert!(
        json_in(&outputs[6])["samples"].as_u64().unwrap() > 0,
        "{}",
        outputs[6]
    );
    assert_known_stacks(&outputs[8]);
    assert_verified(&outputs[9]);
    assert_counted_again(&outputs[10]);
    assert_counted_again(&outputs[11]);
    assert!(
        outputs[12].contains("CPU 1 went offline"),
        "{}",
        outputs[12]
    );
}

/// QEMU counts instructions and cycles, and none of the other events.
fn assert_verified(output: &str) {
    let report = json_in(output);
    for check in report["verifications"].as_array().unwrap() {
        if check["name"].as_str().unwrap().starts_with("instructions") {
            assert_eq!(check["status"], "passed", "{output}");
        } else {
            assert!(
                check["status"] == "skipped" && check["reason"].is_string(),
                "{output}"
            );
        }
    }
    assert_eq!(output.matches("\"passed\"").count(), 3, "{output}");
}

/// The loop ran on CPU 1 before that went offline, and again after it was back.
fn assert_counted_again(output: &str) {
    let line = output.lines().find(|line| line.contains("inst_retired"));
    let count = json_in(line.unwrap())["counter-value"]
        .as_str()
        .unwrap()
        .parse::<f64>();
    let loops = count.unwrap() / LOOP_INSTRUCTIONS;
    // The moment from the CPU's return to the next look at it is estimated.
    assert!((1.99..2.3).contains(&loops), "{output}");
    assert!(output.contains("CPU 1 went offline"), "{output}");
}
