//! The largest sheets that are allowed, in shapes that would take far more memory than their size.
//! Each is read under a cap.

use std::fs;
use std::process::Stdio;

use pmuscope_tests::{capped, fails, pmuscope};
use tempfile::NamedTempFile;

/// The most metrics that a sheet may have.
const ROWS: usize = 5000;
const CAP_MIB: u64 = 256;
const EXPANSION: &str = "expands past the limit of 1 MiB";
const DEPENDENCIES: &str = "dependencies add up to more than the limit";

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

/// A sheet of one CPU with as many rows as are allowed.
fn sheet(row: impl Fn(usize) -> String) -> NamedTempFile {
    let rows: String = (0..ROWS).map(|number| row(number) + "\n").collect();
    file(&format!(
        "Key,Level1,Level2,SKL,Threshold,Metric Group\n{rows}"
    ))
}

/// The problems that `sheet` lists. Listing it and evaluating counts by it must both fit the cap.
fn problems(sheet: &NamedTempFile) -> String {
    let counts = file("1000,,INST_RETIRED.ANY,9,100.00\n");
    let mut eval = pmuscope();
    eval.arg("eval").arg(counts.path());
    eval.args(["--cpu", "x86/skylake", "--format", "json", "--sheet"]);
    let mut list = pmuscope();
    list.args(["sheet", "--format", "json"]);

    let [_, listed] = [eval, list].map(|mut command| {
        command.arg(sheet.path()).stdout(Stdio::null());
        let output = capped(&mut command, CAP_MIB).output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "{command:?}: {messages:.2000}");
        messages
    });
    listed
}

#[test]
fn a_full_sheet_of_ordinary_rows_has_no_problem() {
    let description = "Words. ".repeat(225);
    let rows: String = (0..ROWS)
        .map(|row| format!("FE,M{row},{row} * INST_RETIRED.ANY / 7,> 0.1,{description}\n"))
        .collect();
    let text = format!("Key,Level1,SKL,Threshold,Description\n{rows}");
    assert!(text.len() > 15 << 19);
    assert_eq!(problems(&file(&text)), "");
}

#[test]
fn a_chain_in_which_each_metric_needs_all_earlier_events() {
    let chain = sheet(|row| match row {
        0 => "Info,M0,,INST_RETIRED.ANY".into(),
        _ => format!("Info,M{row},,M{} + INST_RETIRED.ANY:c{row}", row - 1),
    });
    let problems = problems(&chain);
    assert!(problems.contains(DEPENDENCIES), "{problems:.2000}");
    assert_eq!(problems.lines().count(), 1);
}

#[test]
fn many_metrics_that_share_a_formula_of_many_constants() {
    let constants: Vec<String> = (0..8000).map(|number| format!("#c{number}")).collect();
    let shared = sheet(|row| match row {
        0 => format!("Info,Hub,,INST_RETIRED.ANY+{}", constants.join("+")),
        _ => format!("Info,M{row},,Hub"),
    });
    assert!(problems(&shared).contains(DEPENDENCIES));
}

#[test]
fn every_row_sums_thousands_of_children() {
    let sums = sheet(|row| match row {
        0 => "FE,Root,,INST_RETIRED.ANY".into(),
        1..2500 => format!("FE,,Child{row},1"),
        _ => format!("Info,Sum{row},,##Root"),
    });
    assert!(problems(&sums).contains(EXPANSION));
}

#[test]
fn every_row_inherits_or_names_a_long_threshold() {
    // The first has a long translation. The second has none, and takes long to read.
    for (long, reference) in [
        ("> 1 &".repeat(5000) + "1", "P"),
        ("1".to_owned() + &" ".repeat(60_000) + "]", "Root"),
    ] {
        let thresholds = sheet(|row| match row {
            0 => format!("FE,Root,,INST_RETIRED.ANY,{long}"),
            _ => format!("FE,,Child{row},1,{reference}"),
        });
        assert!(problems(&thresholds).contains(EXPANSION));
    }
}

#[test]
fn every_metric_of_a_chain_closes_a_cycle() {
    let name = |row: usize| format!("M{row:040}");
    let cycles = sheet(|row| match row {
        0 => "Info,Sound,,INST_RETIRED.ANY".into(),
        _ => {
            let next = name((row + 1).min(ROWS - 1));
            format!("Info,{},,{next} + {}", name(row), name(1))
        }
    });
    let problems = problems(&cycles);
    assert!(problems.contains("the metrics form a cycle"));
    assert!(problems.lines().all(|line| line.len() < 600));
}

#[test]
fn rows_that_are_full_of_unknown_events_or_of_groups() {
    let unknown = format!("{}1", "A.B+".repeat(350));
    let groups = format!("1,,{}", "g;".repeat(700));
    for cells in [unknown, groups] {
        let full = sheet(|row| match row {
            0 => "Info,Sound,,INST_RETIRED.ANY".into(),
            _ => format!("Info,M{row:0120},,{cells}"),
        });
        assert!(problems(&full).contains(EXPANSION));
    }
}

#[test]
fn a_cell_of_lists_that_never_close() {
    let cell = "#Model in [".repeat(700_000);
    let text = format!("Key,Level1,SKL\nFE,Sound,INST_RETIRED.ANY\nBE,Open,{cell}\n");
    assert!(problems(&file(&text)).contains("row 3, column C: Open: "));
}

#[test]
fn every_cpu_inherits_every_cell() {
    let cpus: String = (0..256).map(|cpu| format!(",C{cpu}")).collect();
    let empty = ",".repeat(255);
    let description = "Words. ".repeat(20_000);
    let text = format!("Key,Level1{cpus},Description\nFE,M,{empty}1,{description}\n");
    let sheet = file(&text);

    // Together the CPUs' metrics have twice the size of the cap.
    for format in ["tree", "json", "dot"] {
        let mut command = pmuscope();
        command
            .args(["sheet", "--format", format])
            .arg(sheet.path());
        let output = capped(&mut command, 32).output().unwrap();
        assert!(output.status.success(), "{format}: {}", output.status);
        assert!(String::from_utf8_lossy(&output.stdout).contains("C255"));
    }
}

#[test]
fn a_long_name_is_refused_since_it_would_be_repeated() {
    let long = "n".repeat(129);
    for (cpu, key, name) in [
        (&*long, "FE", "M"),
        ("SKL", &long, "M"),
        ("SKL", "FE", &long),
    ] {
        let sheet = file(&format!("Key,Level1,{cpu}\n{key},{name},1\n"));
        let refusal = fails(pmuscope().arg("sheet").arg(sheet.path()));
        assert!(refusal.contains("past the limit of 128 bytes"), "{refusal}");
    }
}
