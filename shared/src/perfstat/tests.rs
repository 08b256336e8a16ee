use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::counters::Count;

pub fn one(text: &str) -> Counts {
    let mut runs = parse(text).unwrap_or_else(|error| panic!("{error}: {text}"));
    assert_eq!(runs.len(), 1, "{text}");
    runs.remove(0).counts
}

/// Each cell as `time scope event value running`.
pub fn cells(counts: &Counts) -> Vec<String> {
    let cell = |row: &crate::counters::Row, event: &str, count: Count| {
        let place = row.time.map(|time| format!("{time} ")).unwrap_or_default()
            + &row
                .scope
                .as_ref()
                .map(|it| format!("{it} "))
                .unwrap_or_default();
        match count {
            Count::Counted { value, running } => format!("{place}{event} {value} {running}"),
            other => format!("{place}{event} {other:?}"),
        }
    };
    counts
        .rows
        .iter()
        .flat_map(|row| {
            counts
                .events
                .iter()
                .zip(&row.counts)
                .map(move |(event, count)| cell(row, &event.name, *count))
        })
        .collect()
}

#[test]
fn a_running_share_may_end_the_line_of_a_later_metric() {
    for (before, place) in [
        ("", ""),
        ("1.000000000 ", "1 "),
        ("CPU3 ", "CPU3 "),
        ("1.000000000 S0-D0-C1  2 ", "1 S0-D0-C1 "),
        ("a b-7 ", "a b-7 "),
    ] {
        let lines = [
            "20  a.b  #  2.0 first",
            "         #  3.0 second",
            "         #  0.1 third  ( +-  1.35% )  (50.00%)",
            "30  c.d  #  1.0 first",
            "                                      (25.00%)",
            "40  e.f  #  1.0 first",
            "  TopdownL1  #  9.0 % of events that are not shown",
            "         #  8.0 % and another  (75.00%)",
        ];
        let text: String = lines.map(|line| format!("  {before}   {line}\n")).concat();
        assert_eq!(
            cells(&one(&text)),
            ["a.b 20 0.5", "c.d 30 0.25", "e.f 40 1"].map(|cell| format!("{place}{cell}")),
            "{text}"
        );
    }
}

#[test]
fn the_summary_of_intervals_is_no_second_run() {
    let intervals = " 0.100000000  9.99 msec task-clock\n 0.100000000  7  faults\n 0.150000000  5.00 msec task-clock\n 0.150000000  <not counted>  faults\n";
    let with_totals = |faults: u32, seconds: f64| {
        let totals = format!(
            "15.00 msec task-clock\n {faults}  faults\n\n {seconds} seconds time elapsed\n 0.0 seconds user"
        );
        parse(&format!(
            "{intervals}\n Performance counter stats for 'app':\n\n {totals}"
        ))
        .unwrap()
    };
    assert_eq!(
        with_totals(7, 0.1501),
        [StatRun {
            subject: Some("app".into()),
            counts: one(intervals)
        }]
    );
    assert_eq!(
        [with_totals(8, 0.1501).len(), with_totals(7, 0.25).len()],
        [2, 2]
    );
    assert_eq!(
        one("0.1,7,,faults,9,100.00\n0.2,5,,faults,9,100.00\nsummary,12,,faults,18,100.00")
            .rows
            .len(),
        2
    );
}

#[test]
fn a_count_is_read_behind_the_programs_progress() {
    for line in [
        "     0.200000000      7      faults",
        "     0.200000000,7,,faults,9,100.00,,",
        r#"{"interval" : 0.200000000, "counter-value" : "7.000000", "unit" : "", "event" : "faults"}"#,
    ] {
        for progress in ["", ".", "é 10.5% of 3"] {
            assert_eq!(
                cells(&one(&format!("{progress}{line}"))),
                ["0.2 faults 7 1"],
                "{progress}{line}"
            );
        }
    }
}

#[test]
fn a_threads_name_may_hold_the_separator() {
    assert_eq!(
        cells(&one("     0.100000000,a,b;c-19,7,,faults,9,100.00,,")),
        ["0.1 a,b;c-19 faults 7 1"]
    );
}

#[test]
fn a_sum_that_lacks_an_interval_is_an_estimate() {
    let excerpt = one("0.7,5,,b,9,100.00\n0.8,3,,a,9,100.00\n0.8,5,,b,9,100.00");
    assert_eq!(cells(&excerpt.total()), ["b 10 1", "a 3 0.5"]);
}

#[test]
fn a_duration_that_perf_summed_over_threads_gives_way() {
    let run = |counted: u64| {
        one(&format!(
            "{counted} ns duration_time\n\n 0.5 seconds time elapsed"
        ))
    };
    assert_eq!(
        [499_000_000, 1_500_000_000].map(|it| run(it).rows[0].duration),
        [Some(0.499), Some(0.5)]
    );
    assert_eq!(cells(&run(1_500_000_000)), ["duration_time Absent"]);
    assert_eq!(
        run(499_000_000).with_duration(Some(2.0)).rows[0].duration,
        Some(2.0)
    );
}

#[test]
fn every_form_gives_the_same_counts() {
    let wanted = [
        "task-clock 1234.5 1",
        "cpu/A.B,cmask=1/u 1234567 0.25",
        "cycles NotSupported",
        "x.y NotCounted",
    ];
    for text in [
        " 1,234.50 msec task-clock  # 0.9 CPUs utilized\n 1,234,567  cpu/A.B,cmask=1/u # 3.0 % m  ( +-  1.35% )  (25.00%)\n # 1.0 % other\n\
         <not supported>  cycles\n <not counted>  x.y   (0.00%)",
        " 1.234,50 msec task-clock\n 1.234.567  cpu/A.B,cmask=1/u  (25,00%)\n <not supported>  cycles\n <not counted>  x.y",
        "1234.50,msec,task-clock,9,100.00,0.9,CPUs utilized\n1234567,,cpu/A.B,cmask=1/u,1.35%,9,25.00,,\n,,,,,3.0,%  m\n\
         <not supported>,,cycles,0,100.00,,\n<not counted>,,x.y,0,0.00,,",
        "1234,50,msec,task-clock,9,100,00,0,CPUs utilized\n1234567,,cpu/A.B,cmask=1/u,1,35%,9,25,00,,\n<not supported>,,cycles,0,100,00,,\n<not counted>,,x.y,0,0,00,,",
        "1234,50;msec;task-clock;9;100,00;;\n1234567;;cpu/A.B,cmask=1/u;9;25,00;;\n<not supported>;;cycles;0;100,00;;\n<not counted>;;x.y;0;0,00;;",
        "1234.50 :: msec :: task-clock :: 9 :: 100.00 :: \n1234567 ::  :: cpu/A.B,cmask=1/u :: 9 :: 25.00 :: \n\
         <not supported> ::  :: cycles :: 0 :: 100.00\n<not counted> ::  :: x.y :: 0 :: 0.00",
        r#"{"counter-value" : "1234,500000", "unit" : "msec", "event" : "task-clock", "pcnt-running" : 100,00, }
           {"counter-value" : "1234567.000000", "unit" : "", "event" : "cpu/A.B,cmask=1/u", "event-runtime" : 9, "pcnt-running" : 25.00}
           {"metric-value" : "3.0", "metric-unit" : "%  m"}
           {"counter-value":"<not supported>","event":"cycles"}
           {"counter-value" : "<not counted>", "unit" : "", "event" : "x.y"}"#,
    ] {
        assert_eq!(cells(&one(text)), wanted, "{text}");
        assert_eq!(
            cells(&one(
                &format!("\u{feff}My notes\n\n{text}\n\n").replace('\n', "\r\n")
            )),
            wanted,
            "{text}"
        );
        assert_eq!(one(text).events[0].scale, Some(1e-6));
    }
}

#[test]
fn every_thousands_separator_is_read() {
    for number in [
        "1,234,567",
        "1.234.567",
        "1 234 567",
        "1\u{a0}234\u{a0}567",
        "1\u{202f}234\u{202f}567",
        "1'234'567",
        "1’234’567",
        "12,34,567",
        "1234567",
    ] {
        assert_eq!(
            cells(&one(&format!("  {number}   cycles\n  1   x.y"))),
            ["cycles 1234567 1", "x.y 1 1"],
            "{number}"
        );
    }
    assert_eq!(cells(&one(" 1.234  cycles")), cells(&one(" 1,234  cycles")));
}

#[test]
fn a_number_that_could_be_two_is_refused() {
    assert_eq!(
        parse("\n 1,234 MiB  imc/reads/"),
        Err(StatError::AmbiguousNumber {
            line: 2,
            number: "1,234".into()
        })
    );
    assert_eq!(
        cells(&one(" 1,234 MiB  imc/reads/\n 0,50 seconds time elapsed")),
        ["imc/reads/ 1.234 1"]
    );
}

#[test]
fn intervals_and_scopes_make_rows() {
    for (text, scope, cpus) in [
        ("CPU3   7  a.b", "CPU3", Some(1)),
        ("S0-D0-C1    2    7  a.b", "S0-D0-C1", Some(2)),
        ("S1   8   7  a.b", "S1", Some(8)),
        ("  web 2 worker-4711    7  a.b", "web 2 worker-4711", None),
        (
            "7  a.b                       /system.slice",
            "/system.slice",
            None,
        ),
        ("CPU3,7,,a.b,9,100.00,,", "CPU3", Some(1)),
        ("S0-D0-C1,2,7,,a.b,9,100.00,,", "S0-D0-C1", Some(2)),
        ("worker-4711,7,,a.b,9,100.00,,", "worker-4711", None),
        ("7,,a.b,/,9,100.00,,", "/", None),
    ] {
        assert_eq!(
            (cells(&one(text)), one(text).rows[0].cpus),
            (vec![format!("{scope} a.b 7 1")], cpus),
            "{text}"
        );
        let gap = if text.contains(',') { "," } else { "  " };
        let timed = one(&format!(
            "#  time  counts unit events\n  0.500000000{gap}{}\n  1.000000000{gap}{0}",
            text.trim()
        ));
        assert_eq!(
            cells(&timed),
            ["0.5", "1"].map(|time| format!("{time} {scope} a.b 7 1")),
            "{text}"
        );
        assert_eq!(
            [timed.rows[0].duration, timed.total().rows[0].duration],
            [Some(0.5), Some(1.0)]
        );
    }
}

#[test]
fn an_excerpt_does_not_know_how_long_its_first_interval_is() {
    let counts = one("30.000000000  5  a.b\n31.000000000  5  a.b");
    assert_eq!(
        counts
            .rows
            .iter()
            .map(|row| row.duration)
            .collect::<Vec<_>>(),
        [None, Some(1.0)]
    );
}

#[test]
fn the_programs_output_and_prompts_are_passed_over() {
    let run = |count| {
        format!(
            "me@box:~$ perf stat -e a.b ./work\n12 files\n3 errors found\n\n Performance counter stats for './work' (3 runs):\n\n\
             \x1b[31m {count}  a.b\x1b[0m\n\n 2.5 +- 0.1 seconds time elapsed  ( +- 4.00% )\n\n 2.0 seconds user\n5 done\n"
        )
    };
    let runs = parse(&(run(7) + &run(8))).unwrap();
    let read: Vec<_> = runs
        .iter()
        .map(|run| {
            (
                run.subject.as_deref(),
                run.counts.rows[0].duration,
                cells(&run.counts).join(", "),
            )
        })
        .collect();
    assert_eq!(
        read,
        [7, 8].map(|count| (
            Some("./work"),
            Some(2.5),
            format!("a.b {count} 1, user_time 2000000000 1")
        ))
    );
    assert_eq!(
        cells(&one("12 files\n7,,a.b,9,100.00,,\n3 errors")),
        ["a.b 7 1"]
    );
}

#[test]
fn time_that_goes_back_starts_another_run() {
    assert_eq!(
        parse("1.0,7,,a.b,9,100.00\n2.0,7,,a.b,9,100.00\n1.0,8,,a.b,9,100.00")
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_sum_with_a_gap_is_an_estimate() {
    assert_eq!(
        cells(&one("1.0,7,,a.b,9,100.00\n2.0,<not counted>,,a.b,0,0.00").total()),
        ["a.b 7 0.5"]
    );
}

#[test]
fn clocks_and_latencies_are_not_summed_over_scopes() {
    let cpu = |n: u32| {
        format!(
            "CPU{n},1000,ns,duration_time,9,100.00\nCPU{n},{},,a.b:R,9,100.00\nCPU{n},5,,a.b,9,100.00\n",
            10 + n * 10
        )
    };
    assert_eq!(
        cells(&one(&(cpu(0) + &cpu(1))).total()),
        ["duration_time 1000 1", "a.b:R 15 1", "a.b 10 1"]
    );
}

#[test]
fn a_spreadsheets_changes_are_read_or_refused() {
    let text = ",0.5,\"1,234\",,\"cpu/a,inv/\",\"500,000\",100.00\n,0.5,\"8,923,947\",,a.b,\"500,000\",100.00";
    assert_eq!(
        cells(&one(text)),
        ["0.5 cpu/a,inv/ 1234 1", "0.5 a.b 8923947 1"]
    );
    for damaged in [
        "0.5,8.92E+09,,a.b,9,100.00",
        "5.0E-01,7,,a.b,9,100.00",
        "n/a,7,,a.b,9,100.00",
    ] {
        assert_eq!(
            parse(&format!("0.5,1,,c.d,9,100.00\n{damaged}")),
            Err(StatError::DamagedLine(2))
        );
        assert_eq!(parse(damaged), Err(StatError::DamagedLine(1)));
    }
}

#[test]
fn other_input_is_named() {
    assert_eq!(parse(""), Err(StatError::NoCounts));
    assert_eq!(parse("Hello there.\n1 + 1"), Err(StatError::NoCounts));
    assert_eq!(parse("PERFILE2...."), Err(StatError::Recording));
    assert_eq!(
        parse(" Performance counter stats for 'x':\n %  tma_retiring\n  31.0\n"),
        Err(StatError::MetricsOnly)
    );
}

#[test]
fn too_many_runs_or_cells_are_refused() {
    let wide: String = (0..6000)
        .map(|n| format!("CPU{n},1,,e{n},9,100.00\n"))
        .collect();
    assert_eq!(
        parse(&wide),
        Err(StatError::TooMany {
            what: "rows times events",
            most: MAX_CELLS
        })
    );
    let runs = |count| {
        parse(&"$ perf stat -x, true\n1,,cycles,9,100.00\n".repeat(count)).map(|runs| runs.len())
    };
    assert_eq!(runs(MAX_RUNS), Ok(MAX_RUNS));
    assert_eq!(
        runs(MAX_RUNS + 1),
        Err(StatError::TooMany {
            what: "runs",
            most: MAX_RUNS
        })
    );
}

#[test]
fn a_pasted_interval_does_not_last_as_long_as_the_whole_run() {
    let counts =
        one("1.000000000 5 cycles\n2.000000000 6 cycles\n2.000500000 seconds time elapsed");
    assert_eq!(
        counts
            .rows
            .iter()
            .map(|row| row.duration)
            .collect::<Vec<_>>(),
        [Some(1.0); 2]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn counts_survive_any_locale(count in 0..1u64 << 53, hundredths in 0..1u64 << 40, marks in "[,' \u{202f}]\\.|[. ],", end in "\n|\r\n|\r") {
        let (group, decimal) = marks.split_at(marks.len() - 1);
        let grouped = |number| crate::text::thousands(number).replace(',', group);
        let time = format!("{}{decimal}{:02}", grouped(hundredths / 100), hundredths % 100);
        let read = one(&format!(" {}  cycles{end} {time} msec task-clock{end}", grouped(count)));
        let values: Vec<_> = read.rows[0].counts.iter().map(|count| count.value()).collect();
        prop_assert_eq!(values, [Some(count as f64), Some(hundredths as f64 / 100.0)]);
    }

    #[test]
    fn counts_survive_any_separator(counts in prop::collection::vec((0..1u64 << 53, 1..=10_000u32), 1..6), separator in "[,;|\t!~ ]|::", timed: bool, comma: bool) {
        let line = |(at, (count, ran)): (usize, &(u64, u32))| {
            let ran = format!("{}{}{:02}", ran / 100, if comma { ',' } else { '.' }, ran % 100);
            let fields = [&count.to_string(), "", &format!("cpu/e{at},inv=1/"), "12345", &ran, "", ""].join(&separator);
            if timed { format!("     1.500000000{separator}{fields}\n") } else { fields + "\n" }
        };
        let read = one(&counts.iter().enumerate().map(line).collect::<String>());
        let wanted = counts.iter().map(|&(count, ran)| Count::Counted { value: count as f64, running: f64::from(ran) / 100.0 / 100.0 });
        prop_assert_eq!(&read.rows[0].counts, &wanted.collect::<Vec<_>>());
    }
}
