//! Stubs, split and shared debug information, MiniDebugInfo and kernel modules.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use pmuscope_shared::address::VirtualAddress;
use pmuscope_shared::perfdata::Branch;
use pmuscope_shared::symbols::Binary;
use pmuscope_tests::{have, succeeds};
use tempfile::TempDir;

use crate::programs::split::{assert_known_stacks, weight_of};
use crate::programs::table;
use crate::recordings::Recording;
use crate::{command, folded, packed, record_faults, shell};

const DWARF: &str = "--call-graph dwarf,16384 ./split";
const INLINED: [&str; 3] = ["one_part", "by_way_of_[i]", "touch"];

/// Where each call in `split.c` of a function of the C library goes, by the disassembly.
fn call_targets(folder: &Path, objdump: &str) -> BTreeMap<&'static str, u64> {
    let calls = |function: &str| -> Vec<u64> {
        let listing = shell(
            folder,
            &format!("{objdump} --no-show-raw-insn --disassemble={function} split"),
        );
        let target = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "call" | "bl", target, ..] => u64::from_str_radix(target, 16).ok(),
            _ => None,
        };
        listing.lines().filter_map(target).collect()
    };
    let in_signalled = calls("signalled");
    BTreeMap::from([
        ("signal", in_signalled[0]),
        ("raise", in_signalled[1]),
        ("qsort", calls("sorted")[0]),
    ])
}

#[test]
fn each_linker_s_stubs_are_named_for_their_functions() {
    let builds = [
        ("ld.bfd", "cc -fuse-ld=bfd"),
        ("ld.bfd", "cc -fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt"),
        ("ld.bfd", "cc -fuse-ld=bfd -no-pie -Wl,-z,now"),
        ("ld.gold", "cc -fuse-ld=gold"),
        ("ld.lld-19", "cc -B/usr/lib/llvm-19/bin -fuse-ld=lld"),
        (
            "ld.lld-19",
            "cc -B/usr/lib/llvm-19/bin -fuse-ld=lld -Wl,-z,force-ibt",
        ),
        ("mold", "cc -fuse-ld=mold"),
        ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-gcc"),
        (
            "aarch64-linux-gnu-gcc",
            "aarch64-linux-gnu-gcc -no-pie -Wl,-z,force-bti",
        ),
    ];
    let folder = TempDir::new().unwrap();
    for (_, compiler) in builds.into_iter().filter(|(tool, _)| have(tool)) {
        shell(
            folder.path(),
            &format!("{compiler} -O2 $PROGRAMS/split.c -o split"),
        );
        let bytes = fs::read(folder.path().join("split")).unwrap();
        let binary = Binary::parse("split".into(), Rc::new(bytes)).unwrap();

        let is_arm = compiler.starts_with("aarch64");
        let objdump = if is_arm {
            "aarch64-linux-gnu-objdump"
        } else {
            "objdump"
        };
        for (callee, address) in call_targets(folder.path(), objdump) {
            let stub = binary.function_at(VirtualAddress(address + 4)).unwrap();
            // mold gives its stubs symbols of its own.
            let name = String::from_utf8_lossy(stub.name).replace('$', "@");
            assert_eq!(
                (stub.address.0, name),
                (address, format!("{callee}@plt")),
                "{compiler}"
            );
        }
    }
}

#[test]
fn split_dwarf_gives_inlined_functions_from_its_files_or_its_package_and_is_packed() {
    let builds = [
        ("cc", "cc -gdwarf-5", "llvm-dwp-19"),
        ("cc", "cc -gdwarf-4", "dwp"),
        (
            "clang-19",
            "clang-19 -Wno-unknown-attributes -Dnoipa=noinline",
            "llvm-dwp-19",
        ),
    ];
    for (_, compiler, dwp) in builds
        .into_iter()
        .filter(|(tool, _, dwp)| have(tool) && have(dwp))
    {
        let folder = TempDir::new().unwrap();
        let folder = folder.path();
        let compile = format!("{compiler} -O2 -g -gsplit-dwarf -c $PROGRAMS/split.c");
        shell(
            folder,
            &format!("{compile}; cc -Wl,-z,now split.o -o split"),
        );
        record_faults(folder, DWARF);
        assert_eq!(weight_of(&folded(folder, "").0, &INLINED), 20, "{compiler}");
        shell(folder, "cp perf.data packed.data");
        succeeds(&mut command(folder, "pack packed.data"));

        shell(
            folder,
            &format!("{dwp} -o elsewhere.dwp split.dwo; {compile} -O1 -Dby_way_of=other"),
        );
        let (stacks, notes) = folded(folder, "");
        assert_eq!(weight_of(&stacks, &["one_part", "touch"]), 20);
        assert!(
            !stacks.contains("by_way_of") && !stacks.contains("other"),
            "{stacks}"
        );
        assert!(
            notes.contains("absent or of another build: ") && notes.contains("split.dwo"),
            "{notes}"
        );

        assert_eq!(
            weight_of(&folded(folder, "--binary elsewhere.dwp").0, &INLINED),
            20,
            "{compiler}"
        );
        shell(folder, "mv elsewhere.dwp split.dwp");
        assert_eq!(weight_of(&folded(folder, "").0, &INLINED), 20, "{compiler}");
        shell(folder, "rm split split.dwo split.dwp");
        assert_eq!(
            weight_of(&folded(folder, "packed.data").0, &INLINED),
            20,
            "{compiler}"
        );
    }
}

#[test]
fn the_supplementary_file_of_dwz_gives_the_shared_names_and_is_packed() {
    if !have("dwz") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    shell(
        folder,
        "cc -O2 -g -Wl,-z,now $PROGRAMS/split.c -o split; cp split twin; dwz -m common.debug split twin",
    );
    record_faults(folder, &format!("--pack {DWARF}"));
    assert!(
        packed(&folder.join("perf.data"))
            .iter()
            .any(|(path, _)| path.ends_with("common.debug"))
    );
    shell(folder, "mv perf.data packed.data");
    record_faults(folder, DWARF);
    assert_known_stacks(&folded(folder, "").0);

    shell(folder, "rm common.debug");
    let (stacks, notes) = folded(folder, "");
    assert!(
        !stacks.contains("by_way_of") && notes.contains("common.debug"),
        "{notes}"
    );
    assert_known_stacks(&folded(folder, "packed.data").0);
}

#[test]
fn a_stripped_program_has_its_names_from_mini_debug_info_or_says_why_not() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    shell(
        folder,
        "cc -O2 -Wl,-z,now $PROGRAMS/split.c -o split; objcopy --only-keep-debug split mini; strip split",
    );
    record_faults(folder, DWARF);
    let (stacks, notes) = folded(folder, "");
    assert!(!stacks.contains("touch"), "{stacks}");
    assert!(
        notes.contains("no function name, in split") && notes.contains("the file is stripped"),
        "{notes}"
    );

    shell(
        folder,
        "xz mini; objcopy --add-section .gnu_debugdata=mini.xz split",
    );
    let (stacks, notes) = folded(folder, "");
    assert_eq!(weight_of(&stacks, &["main", "three_parts", "touch"]), 60);
    assert!(!notes.contains("in split"), "{notes}");
}

#[test]
fn a_kernel_module_is_laid_out_as_the_kernel_does_it_and_may_be_compressed() {
    const LOADED: u64 = 0xffff_ffff_c010_0000;
    let source = r#"
        __attribute__((section(".modinfo"))) const char name[] = "name=my_disk";
        __attribute__((section(".text"))) void first(void) { __asm__(".fill 99, 1, 0x90"); }
        __attribute__((section(".init.text"))) void at_start(void) { __asm__(".fill 999, 1, 0x90"); }
        __attribute__((section(".text.unlikely"), aligned(256))) void seldom(void) { __asm__(".fill 9, 1, 0x90"); }"#;
    for (packer, extension) in [
        ("true", ""),
        ("gzip", ".gz"),
        ("xz", ".xz"),
        ("zstd", ".zst"),
    ] {
        if !have(packer) {
            continue;
        }
        let folder = TempDir::new().unwrap();
        let folder = folder.path();
        fs::write(folder.join("module.c"), source).unwrap();
        let file = format!("kernel/my-disk.ko{extension}");
        shell(
            folder,
            &format!(
                "mkdir kernel; cc -O2 -c module.c; ld -r module.o -o kernel/my-disk.ko; {packer} kernel/*"
            ),
        );

        let mut recording = Recording::create(&folder.join("perf.data"));
        recording.map(None, LOADED, 0x1000, "[my_disk]");
        for offset in [8, 8, 0x104] {
            recording.sample(1, &[Branch::new(LOADED + offset, LOADED + offset)]);
        }
        recording.finish();

        let rows = table(
            &mut command(folder, &format!("report --binary {file}")),
            "functions",
        );
        let row = |row: &serde_json::Value| format!("{} {}", row["function"], row["samples"]);
        assert_eq!(
            rows.iter().map(row).collect::<Vec<_>>(),
            [r#""first" 2"#, r#""seldom" 1"#],
            "{file}"
        );
    }
}
