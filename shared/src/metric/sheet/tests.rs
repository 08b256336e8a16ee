use super::*;
use crate::catalog::tests::catalog;
use crate::metric::{Analysis, dot};
use crate::perfstat;

const SHEET: &str = include_str!("made-up.csv");

fn parse(text: &str) -> Sheet {
    Sheet::parse(text, &Overrides::default()).unwrap()
}

fn metrics(sheet: &Sheet, cpu: &str) -> SheetMetrics {
    sheet
        .metrics(sheet.cpu(cpu).unwrap(), &catalog(), None)
        .unwrap()
}

fn row(cpu: &str, name: &str) -> Option<SheetMetric> {
    metrics(&parse(SHEET), cpu)
        .metrics
        .into_iter()
        .find(|metric| metric.name == name)
}

#[test]
fn the_parts_are_found_by_their_labels() {
    let sheet = parse(SHEET);
    let cpus: Vec<_> = sheet
        .cpus
        .iter()
        .map(|cpu| (cpu.name.as_str(), cpu.server))
        .collect();
    assert_eq!(
        cpus,
        [
            ("SPR", true),
            ("ADL", false),
            ("RPL", false),
            ("SKX", true),
            ("CLX", true),
            ("SKL", false),
            ("KBL", false)
        ]
    );
    assert_eq!(sheet.version.as_deref(), Some("9.1-made-up"));
    assert_eq!(
        (
            sheet.layout.header_row,
            sheet.layout.server_row,
            sheet.layout.tree_rows
        ),
        (3, Some(2), Some((6, 12)))
    );
    let overlap = row("kbl", "4K_Overlap").unwrap();
    assert_eq!(
        (
            overlap.level,
            overlap.parent.as_deref(),
            row("SKL", "Waiting").unwrap().level
        ),
        (Some(3), Some("Slow_Memory"), None)
    );
}

#[test]
fn a_client_inherits_from_clients_and_a_server_from_either() {
    let cells = |name| {
        ["SPR", "ADL", "SKX", "SKL"]
            .map(|cpu| row(cpu, name).map(|metric| metric.cell).unwrap_or_default())
    };
    assert_eq!(cells("Backend_Bound"), ["G8", "H8", "G8", "H8"]);
    assert_eq!(cells("Frontend_Bound"), ["F6", "F6", "H6", "H6"]);
    assert_eq!(cells("4K_Overlap"), ["", "", "H10", "H10"]);
}

#[test]
fn events_take_perfs_spelling() {
    assert_eq!(
        row("SKL", "4K_Overlap").unwrap().events[0],
        "cpu/LD_BLOCKS_PARTIAL.ADDRESS_ALIAS,cmask=1,edge=1/u"
    );
    assert_eq!(
        row("SPR", "Frontend_Bound").unwrap().events,
        ["topdown-fe-bound", "CPU_CLK_UNHALTED.THREAD"]
    );
    assert_eq!(
        row("SKX", "Box_Rate").unwrap().events,
        ["UNC_CHA_CLOCKTICKS", "duration_time"]
    );
    assert_eq!(
        row("CLX", "Frontend_Bound").unwrap().locate_with,
        ["FRONTEND_RETIRED.LATENCY_GE_4"]
    );
    assert!(row("SPR", "Frontend_Bound").unwrap().locate_with.is_empty());
}

#[test]
fn an_event_that_one_alias_lacks_comes_from_the_other() {
    let catalog = catalog();
    let models = [
        catalog.model("newlake").unwrap(),
        catalog.model("oldlake").unwrap(),
    ];
    let events = events::Events {
        catalog: &catalog,
        models: &models,
        pmu: "cpu",
    };
    assert_eq!(events.formula("JUMPS.TAKEN_PS").unwrap(), "JUMPS.TAKEN");
    assert_eq!(
        events.formula("JUMPS.FAR").unwrap(),
        r"cpu@event\=0xc4\,umask\=0x40\,name\=JUMPS.FAR@"
    );
}

#[test]
fn formulas_and_thresholds_evaluate() {
    let text = "1000,,CPU_CLK_UNHALTED.THREAD,1,100.00\n400,,IDQ_UOPS_NOT_DELIVERED.CORE,1,100.00\n500,,CYCLE_ACTIVITY.STALLS_TOTAL,1,100.00\n\
                375,,CYCLE_ACTIVITY.STALLS_L1D_MISS,1,100.00\n1000,,INST_RETIRED.ANY,1,100.00";
    let mut counts = perfstat::parse(text).unwrap().remove(0).counts;
    counts.constants.insert("smt_on".into(), 0.0);
    let skylake = metrics(&parse(SHEET), "SKL");
    assert_eq!(skylake.problems, []);
    let analysis = Analysis::new(skylake.graph.clone(), &counts);
    let values = analysis.evaluate(&counts.rows[0]);
    let result = |name| analysis.value(skylake.graph.named(name).unwrap(), &values);
    let results = ["Frontend_Bound", "Slow_Memory", "Waiting", "Retiring"]
        .map(|name| (result(name).value, result(name).over_threshold));
    assert_eq!(
        results,
        [
            (Some(10.0), Some(false)),
            (Some(37.5), Some(true)),
            (Some(75.0), Some(true)),
            (Some(25.0), Some(true))
        ]
    );
}

#[test]
fn faults_are_reported_by_row_and_column() {
    let sheet = parse(
        &SHEET
            .replace("Info.Thread,SLOTS", "Info.Thread,clks")
            .replace("- Slow_Memory,", "- * Slow_Memory,"),
    );
    assert_eq!(
        sheet.problems[0].to_string(),
        "row 15, column B: `clks` is already defined in row 14, which counts"
    );
    let problems: Vec<String> = metrics(&sheet, "SKL")
        .problems
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(
        problems[0],
        "row 6, column H: Frontend_Bound: `SLOTS` is not defined"
    );
    assert_eq!(
        problems[1],
        "row 11, column H: Busy_Units: expected a number, a name or `(`, found `*`"
    );
    assert_eq!(
        Sheet::parse("a,b\n1,2", &Overrides::default()),
        Err(SheetError::NoHeader)
    );
}

#[test]
fn a_sheet_saved_another_way_reads_the_same() {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(b';')
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::new());
    for record in csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(SHEET.as_bytes())
        .records()
    {
        writer
            .write_record(
                record
                    .unwrap()
                    .iter()
                    .map(|cell| if cell == "4.0" { "4,0" } else { cell }),
            )
            .unwrap();
    }
    let text = String::from_utf8(writer.into_inner().unwrap())
        .unwrap()
        .replace("Level1", "LEVEL1")
        .replace("Server", "server");
    let saved = parse(&format!("\u{feff}My copy\r\n\r\n{text};;;\r\n"));
    assert_eq!(
        (saved.layout.header_row, saved.version.as_deref()),
        (5, Some("9.1-made-up"))
    );
    let definitions = |sheet| {
        let graph = metrics(sheet, "SKX").graph;
        graph
            .metrics()
            .chain(graph.named("#Width"))
            .map(|id| graph[id].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(definitions(&saved), definitions(&parse(SHEET)));
}

#[test]
fn overrides_replace_what_was_detected() {
    let overrides = Overrides {
        header_row: Some(3),
        server_row: Some(1),
        cpu_columns: Some(column_range("g-H").unwrap()),
    };
    let sheet = Sheet::parse(SHEET, &overrides).unwrap();
    assert_eq!((sheet.cpus.len(), sheet.cpus[0].server), (4, false));
    assert_eq!(
        Sheet::parse(
            SHEET,
            &Overrides {
                header_row: Some(4),
                ..overrides
            }
        ),
        Err(SheetError::NotHeader(4))
    );
}

#[test]
fn names_stay_text_in_dot() {
    let mut skylake = metrics(
        &parse(&SHEET.replace(",Busy_Units,", r#","a""];b\","#)),
        "SKL",
    );
    skylake.keep_levels(&(1..=2));
    let dot = dot(&[skylake]);
    assert!(
        dot.contains(r#""SKL Backend_Bound" -> "SKL a\"];b\\";"#) && !dot.contains("4K_Overlap"),
        "{dot}"
    );
}

#[test]
fn a_sheet_past_a_limit_is_refused() {
    let refusal = |text: String| {
        Sheet::parse(&text, &Overrides::default())
            .unwrap_err()
            .to_string()
    };
    let rows: String = (0..=MAX_ROWS).map(|row| format!("m{row},1\n")).collect();
    assert_eq!(
        refusal(format!("Level1,SKL\n{rows}")),
        "the sheet is past the limit of 5000 metrics"
    );
    assert_eq!(
        refusal(format!("Level1{}", ",A/B".repeat(129))),
        "the sheet is past the limit of 256 CPUs"
    );
    assert_eq!(
        refusal(",".repeat(MAX_COLUMNS)),
        "the sheet is past the limit of 1024 columns"
    );
    assert!(refusal(format!("{}\n", ",".repeat(999)).repeat(1100)).ends_with(" cells"));
}
