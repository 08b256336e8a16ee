use std::sync::Arc;

use proptest::prelude::*;

use super::api::{Entry, Filter};
use super::*;
use crate::counters::{Count, Row};
use crate::metric::{Analysis, Definition, Graph};

fn header(scopes: usize, columns: usize) -> Header {
    Header {
        interval_ms: Some(1000),
        scopes: (0..scopes)
            .map(|cpu| Scope {
                name: Some(format!("CPU{cpu}")),
                cpus: Some(1),
            })
            .collect(),
        columns: (0..columns)
            .map(|at| Column {
                name: format!("e{at}"),
                sources: 1,
                ..Column::default()
            })
            .collect(),
        ..Header::default()
    }
}

fn stored(header: &Header, intervals: &[Interval]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), header).unwrap();
    for interval in intervals.iter() {
        writer.interval(interval).unwrap();
    }
    writer.finish(&Ending::default()).unwrap();
    writer.output().clone()
}

fn interval(second: u64, cells: &[(u64, u64, u64)]) -> Interval {
    let cells = cells
        .iter()
        .map(|&(raw, enabled, running)| Some(Reading::new(raw, enabled, running)));
    Interval {
        end: second * 1_000_000_000,
        cells: cells.collect(),
    }
}

#[test]
fn version_1_stays_readable() {
    let header =
        br#"{"interval_ms":500,"columns":[{"name":"a","scale":0.5},{"name":"b"},{"name":"c"}],"scopes":[{}],"new":1}"#;
    let bytes = [
        &b"PMUSCRUN\x01\0\0\0H\x68\0\0\0"[..],
        header,
        b"I\x0c\0\0\0\x80\x01",  // an interval that ends at 128 ns
        b"\x01\x0a\xc8\x01",     // exact: 10 events, enabled for 100 ns
        b"\x02\x05\x13\x2d\x0a", // multiplexed: 5 events, enabled 10 ns less, ran 45 ns, scaled to 10
        b"\x00",                 // absent
        b"Z\x02\0\0\0??",        // a frame of a later release
        b"E\x11\0\0\0{\"exit_status\":3}",
    ];
    let run = Run::parse(bytes.concat()).unwrap();
    assert_eq!(
        run.ending,
        Some(Ending {
            exit_status: Some(3)
        })
    );
    let row = &run.counts(View::STORED).unwrap().rows[0];
    assert_eq!(row.time, Some(128e-9));
    let counted = |value, running| Count::Counted { value, running };
    assert_eq!(
        row.counts,
        [counted(5.0, 1.0), counted(10.0, 0.5), Count::Absent]
    );
}

#[test]
fn each_counter_is_scaled_before_the_sum() {
    let run = Run::parse(stored(
        &header(2, 1),
        &[interval(1, &[(100, 10, 1), (100, 10, 10)])],
    ))
    .unwrap();
    assert_eq!(
        run.counts(View::TOTAL).unwrap().rows[0].counts,
        [Count::Counted {
            value: 1100.0,
            running: 0.55
        }]
    );
}

#[test]
fn starving_is_unknown_and_sleeping_is_zero() {
    let intervals = [
        interval(1, &[(0, 10, 0)]),
        interval(2, &[(0, 0, 0)]),
        interval(3, &[(7, 10, 10)]),
    ];
    let run = Run::parse(stored(&header(1, 1), &intervals)).unwrap();
    let values: Vec<_> = run
        .counts(View::STORED)
        .unwrap()
        .rows
        .iter()
        .map(|row| row.counts[0].value())
        .collect();
    assert_eq!(values, [None, Some(0.0), Some(7.0)]);
    let total = &run.counts(View::TOTAL).unwrap().rows[0];
    assert_eq!((total.time, total.duration), (None, Some(3.0)));
    assert_eq!(
        total.counts,
        [Count::Counted {
            value: 14.0,
            running: 0.5
        }]
    );
}

#[test]
fn levels_are_not_summed() {
    let mut header = header(2, 2);
    header.columns[0].level_over = Some(Axis::Time);
    header.columns[1].level_over = Some(Axis::Scopes);
    let intervals = [interval(1, &[(1, 1, 1); 4]), interval(2, &[(10, 1, 1); 4])];
    let counts = Run::parse(stored(&header, &intervals))
        .unwrap()
        .counts(View::TOTAL)
        .unwrap();
    assert_eq!(
        counts.rows[0]
            .counts
            .iter()
            .map(|count| count.value())
            .collect::<Vec<_>>(),
        [Some(20.0), Some(11.0)]
    );
}

#[test]
fn formulas_get_a_run_s_times_and_cpus_before_and_after_it_is_counted() {
    let mut header = header(1, 1);
    header.columns[0] = Column {
        name: "user_time".into(),
        unit: "ns".into(),
        ..Column::default()
    };
    let formula = "user_time / duration_time + aggr_nr(user_time)".into();
    let graph = Arc::new(Graph::new(
        vec![Definition {
            name: "m".into(),
            pmu: "cpu".into(),
            formula,
            ..Definition::default()
        }],
        None,
    ));
    let counts = Run::parse(stored(&header, &[interval(2, &[(500_000_000, 1, 1)])]))
        .unwrap()
        .counts(View::TOTAL)
        .unwrap();
    for bound in [&header.expected_counts(), &counts] {
        let analysis = Analysis::new(graph.clone(), bound);
        assert_eq!(
            analysis
                .value(
                    graph.named("m").unwrap(),
                    &analysis.evaluate(&counts.rows[0])
                )
                .value,
            Some(1.25)
        );
    }
}

#[test]
fn a_level_has_no_rate_and_time_has_one_in_cpus() {
    let row = Row {
        duration: Some(2.0),
        ..Row::default()
    };
    let count = Count::Counted {
        value: 500.0,
        running: 1.0,
    };
    let rate = |unit: &str, level_over| {
        Column {
            unit: unit.into(),
            level_over,
            ..Column::default()
        }
        .rate(count, &row)
    };
    assert_eq!(
        [
            rate("", None),
            rate("msec", None),
            rate("Bytes", Some(Axis::Time))
        ],
        [Some(250.0), Some(0.25), None]
    );
}

#[test]
fn a_table_that_is_too_large_is_refused_and_the_totals_are_not() {
    let mut header = header(1, 1);
    header.scopes[0].name = Some("x".repeat(1 << 20));
    let run = Run::parse(stored(&header, &vec![interval(1, &[(1, 1, 1)]); 600])).unwrap();
    assert!(
        run.counts(View::STORED)
            .unwrap_err()
            .to_string()
            .contains("600 rows of 1 events are past the limit of 512 MiB")
    );
    assert_eq!(
        run.counts(View::TOTAL).unwrap().rows[0].counts[0].value(),
        Some(600.0)
    );
}

#[test]
fn each_scope_of_many_is_read_alone_as_it_is_among_the_others() {
    let cell = |at: u64| {
        (!at.is_multiple_of(7))
            .then(|| Reading::new(at << (at % 40), 9000 + at * at % 311, 8900 + at))
    };
    let intervals = [1, 2, 3].map(|end| Interval {
        end,
        cells: (0..60 * 5).map(|at| cell(at + end)).collect(),
    });
    let run = Run::parse(stored(&header(60, 5), &intervals)).unwrap();
    let all = run.counts(View::STORED).unwrap().rows;
    for scope in 0..60 {
        let alone = run.rows(View {
            over_time: true,
            scopes: Scopes::One(scope),
        });
        assert!(
            alone.eq(all[scope..].iter().step_by(60).cloned()),
            "CPU{scope}"
        );
    }
}

#[test]
fn other_files_are_named() {
    let message = |bytes: &[u8]| Run::parse(bytes).unwrap_err().to_string();
    assert!(message(b"PERFILE2 and more").contains("not a pmuscope run"));
    assert!(message(b"PMUSCRUN\x02\0\0\0").contains("version 2"));
    assert!(
        message(b"PMUSCRUN\x01\0\0\0H\xff\xff\xff\xff")
            .contains("at byte 12: a frame claims 4294967295 bytes")
    );
    let unwritten = Writer::new(Vec::new(), &header(3000, 3000)).err().unwrap();
    assert!(
        unwritten.to_string().contains("3000 scopes by 3000 events"),
        "what can't be read is not written"
    );
    let wide = [&b"I\x0c\0\0\0"[..], &[0xff; 9], b"\x02\0\0"].concat();
    assert!(
        message(&[stored(&header(1, 2), &[]), wide].concat()).contains("does not hold"),
        "a number of 65 bits"
    );
    assert!(
        message(&stored(&header(1, 2), &[interval(1, &[(1, 1, 1)])]))
            .contains("does not hold its 2 counts")
    );
}

#[test]
fn filters_match_facts_labels_and_words() {
    let entry = Entry {
        id: "0123456789".into(),
        name: "Build `x`; ../y".into(),
        host: Host {
            hostname: "db1".into(),
            ..Host::default()
        },
        labels: [("env".into(), "prod".into())].into(),
        ..Entry::default()
    };
    let matches = |query: &str| {
        serde_json::from_str::<Filter>(query)
            .unwrap()
            .matches(&entry)
    };
    assert!(
        [
            "{}",
            r#"{"host":"db1","label":"env=prod,env"}"#,
            r#"{"q":"BUILD db"}"#
        ]
        .into_iter()
        .all(matches)
    );
    assert!(
        ![
            r#"{"host":"db"}"#,
            r#"{"label":"env=dev"}"#,
            r#"{"kind":"recording"}"#
        ]
        .into_iter()
        .any(matches)
    );
    assert_eq!(entry.file_name(), "Build-x-y-01234567.pmurun");
}

/// Of three scopes by two columns, with cells of every form and numbers of every length.
fn intervals() -> impl Strategy<Value = Vec<Interval>> {
    let number = || (any::<u64>(), 0..64u32).prop_map(|(number, shift)| number >> shift);
    let cell = prop::option::of(
        (number(), number(), number())
            .prop_map(|(raw, enabled, running)| Reading::new(raw, enabled, running)),
    );
    let numbered = |all: Vec<_>| {
        (1..)
            .zip(all)
            .map(|(second, cells)| Interval {
                end: second * 1_000_000_000,
                cells,
            })
            .collect()
    };
    prop::collection::vec(prop::collection::vec(cell, 6), 1..5).prop_map(numbered)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_prefix_gives_its_whole_intervals(intervals in intervals(), cut in any::<prop::sample::Index>()) {
        let bytes = stored(&header(3, 2), &intervals);
        let (_, start, rest) = Reader::start(&bytes).unwrap();
        for end in [rest.len(), cut.index(rest.len())] {
            let mut reader = start.clone();
            let mut read = Vec::new();
            reader.feed(&rest[..end], |interval, _| read.push(interval.clone())).unwrap();
            prop_assert!(intervals.starts_with(&read));
            prop_assert_eq!(reader.ending().is_some(), end == rest.len());
            prop_assert!(end < rest.len() || read == intervals);
        }
    }

    /// As a page reads a file, or follows a live collection.
    #[test]
    fn any_split_gives_the_same_tables(intervals in intervals(), sizes in prop::collection::vec(1..90usize, 1..9)) {
        let bytes = stored(&header(3, 2), &intervals);
        let whole = Run::parse(&bytes).unwrap();
        let mut rest = Reader::start(&bytes).unwrap().2;
        let mut parts = Run::parse(&bytes[..bytes.len() - rest.len()]).unwrap();
        for size in sizes.into_iter().cycle() {
            let Some(part) = rest.split_off(..size.min(rest.len())).filter(|part| !part.is_empty()) else { break };
            parts.extend(part).unwrap();
        }
        prop_assert_eq!((parts.size(), &parts.ending, parts.seconds), (bytes.len() as u64, &whole.ending, whole.seconds));
        for view in [true, false].into_iter().flat_map(|over_time| {
            [Scopes::Each, Scopes::All, Scopes::One(1)].map(|scopes| View { over_time, scopes })
        }) {
            prop_assert_eq!(parts.counts(view).unwrap(), whole.counts(view).unwrap());
        }
    }

    #[test]
    fn every_view_agrees_with_the_intervals(intervals in intervals()) {
        let header = header(3, 2);
        let run = Run::parse(stored(&header, &intervals)).unwrap();
        let rows = |over_time, scopes| run.counts(View { over_time, scopes }).unwrap().rows;
        let expected = |rows: &dyn Fn(u64, &Interval) -> Vec<Row>| -> Vec<Row> {
            intervals.iter().flat_map(|it| rows(it.end - 1_000_000_000, it)).collect()
        };
        prop_assert_eq!(rows(true, Scopes::Each), expected(&|start, it| header.rows(start, it)));
        prop_assert_eq!(rows(true, Scopes::One(2)), expected(&|start, it| header.rows(start, it).split_off(2)));
        prop_assert_eq!(rows(true, Scopes::All), expected(&|start, it| header.rows_of(&[header.whole()], start, &header.sum_scopes(it))));
        prop_assert_eq!(rows(false, Scopes::One(1)), &rows(false, Scopes::Each)[1..2]);
        prop_assert_eq!((rows(true, Scopes::One(3)), rows(false, Scopes::One(3))), (vec![], vec![]));
    }

    #[test]
    fn damage_is_never_a_panic(at in any::<prop::sample::Index>(), byte in any::<u8>()) {
        let mut bytes = stored(&header(2, 1), &vec![interval(1, &[(u64::MAX, u64::MAX, 1), (9, 8, 7)]); 9]);
        *at.get_mut(&mut bytes) = byte;
        if let Ok(run) = Run::parse(bytes) {
            prop_assert_eq!(run.counts(View::STORED).unwrap().rows.len(), run.intervals * run.header.scopes.len());
            prop_assert!(run.counts(View::TOTAL).unwrap().rows.len() <= 1);
        }
    }
}

/// A stored run of `stat -r 2`, without its mean and its ending.
fn repeats_of_version_1() -> Vec<u8> {
    let header = br#"{"columns":[{"name":"cs"}],"scopes":[{}]}"#;
    let mut bytes = b"PMUSCRUN\x01\0\0\0H".to_vec();
    bytes.extend((header.len() as u32).to_le_bytes());
    bytes.extend(header);
    // Each has its length of 50 or 60 ns, an exact cell, its count, and twice its enabled time.
    bytes.extend(b"R\x04\0\0\0\x32\x01\x01\x64");
    bytes.extend(b"R\x04\0\0\0\x3c\x01\x02\x78");
    bytes
}

#[test]
fn repeats_give_their_mean_with_its_fraction_even_if_the_run_was_cut_short() {
    let run = Run::parse(repeats_of_version_1()).unwrap();
    let counts = run
        .repeats(Scopes::All)
        .map(|rows| rows[0].counts[0].value());
    assert_eq!(Vec::from_iter(counts), [Some(1.0), Some(2.0)]);
    assert_eq!(
        run.counts(View::TOTAL).unwrap().rows[0].counts[0].value(),
        Some(1.5)
    );
    assert_eq!(run.spread(Scopes::All).unwrap().of(0, 0), Some(0.5 / 1.5));
    assert_eq!((run.intervals, (run.seconds * 1e9).round()), (1, 55.0));

    let damaged = [&repeats_of_version_1()[..], b"R\x01\0\0\0\x32"].concat();
    assert!(
        Run::parse(damaged)
            .unwrap_err()
            .to_string()
            .contains("a repeat does not hold")
    );
}
