//! Counts, sheets and catalogs past their limits are refused, under a cap on memory that reading
//! them would break.

use std::fs::{self, File};
use std::process::Stdio;

use pmuscope_tests::{capped, fails, pmuscope, succeeds};
use tempfile::NamedTempFile;

fn file(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    file
}

/// What the binary says to `arguments` and a file, with only `mebibytes` to do it in.
fn refusal(arguments: &[&str], file: &NamedTempFile, mebibytes: u64) -> String {
    fails(capped(
        pmuscope().args(arguments).arg(file.path()),
        mebibytes,
    ))
}

#[test]
fn the_cap_is_one() {
    let counts = file(vec![b'#'; 48 << 20]);
    let output = capped(pmuscope().arg("eval").arg(counts.path()), 32)
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("memory"),
        "{output:?}"
    );
    assert!(refusal(&["eval"], &counts, 96).contains("no counts found"));
}

#[test]
fn a_file_that_is_too_large_is_not_read() {
    let huge = NamedTempFile::new().unwrap();
    huge.as_file().set_len(5 << 30).unwrap();
    for (arguments, limit) in [
        (&["eval"][..], "512 MiB"),
        (&["sheet"], "8 MiB"),
        (&["list", "--catalog"], "64 MiB"),
    ] {
        let message = refusal(arguments, &huge, 32);
        assert!(
            message.contains(&format!("past the limit of {limit}")),
            "{message}"
        );
    }
    let endless = Stdio::from(File::open("/dev/zero").unwrap());
    assert!(
        fails(capped(pmuscope().args(["sheet", "-"]).stdin(endless), 48))
            .contains("past the limit of 8 MiB")
    );
}

#[test]
fn counts_are_refused_as_soon_as_they_pass_a_limit() {
    let runs = file("# started on Monday\n1,,cycles,9,100.00\n".repeat(1_000_000));
    assert!(refusal(&["eval"], &runs, 96).contains("more runs than the limit of 10,000"));
    let names: String = (0..1_000_000).map(|n| format!("1 a{n}\n")).collect();
    let events = file(names);
    assert!(refusal(&["eval"], &events, 192).contains("more events than the limit of 500,000"));
}

#[test]
fn many_runs_are_evaluated_one_at_a_time() {
    let runs =
        file("# started on Monday\n8,,cycles,9,100.00\n4,,instructions,9,100.00\n".repeat(300));
    let mut eval = pmuscope();
    eval.arg("eval").arg(runs.path()).args([
        "--cpu",
        "sapphirerapids",
        "-M",
        "insn_per_cycle",
        "--format",
        "json",
    ]);
    assert_eq!(
        succeeds(capped(&mut eval, 48))
            .matches(r#""value":0.5"#)
            .count(),
        300
    );
}

#[test]
fn a_sheet_of_nothing_but_cells_is_refused() {
    let row = ",".repeat(1000) + "\n";
    assert!(
        refusal(&["sheet"], &file(row.repeat(8000)), 96)
            .contains("past the limit of 1048576 cells")
    );
    assert!(
        refusal(&["sheet"], &file(",".repeat(1 << 20)), 96)
            .contains("past the limit of 1024 columns")
    );
}

#[test]
fn a_formula_that_nests_too_deep_is_a_problem_of_that_metric_alone() {
    let deep = format!("{}1{}", "(".repeat(20_000), ")".repeat(20_000));
    let sheet = file(format!("Key,Level1,SKL\nFE,Deep,{deep}\nBE,Plain,2\n"));
    let output = capped(pmuscope().arg("sheet").arg(sheet.path()), 64)
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("row 2, column C: Deep: nested deeper than the limit of 64")
    );
    assert!(String::from_utf8_lossy(&output.stdout).contains("Plain"));
}
