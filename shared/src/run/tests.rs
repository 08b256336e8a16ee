use proptest::prelude::*;

use super::api::{Entry, Filter};
use super::*;
use crate::counters::Count;

fn header(scopes: usize, columns: usize) -> Header {
    Header {
        interval_ms: Some(1000),
        scopes: (0..scopes).map(|cpu| Scope { name: Some(format!("CPU{cpu}")), cpus: Some(1) }).collect(),
        columns: (0..columns).map(|at| Column { name: format!("e{at}"), sources: 1, ..Column::default() }).collect(),
        ..Header::default()
    }
}

fn stored(header: &Header, intervals: &[Interval]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), header).unwrap();
    intervals.iter().for_each(|interval| writer.interval(interval).unwrap());
    writer.finish(&Ending::default()).unwrap();
    writer.output().clone()
}

fn interval(second: u64, cells: &[(u64, u64, u64)]) -> Interval {
    let cells = cells.iter().map(|&(raw, enabled, running)| Some(Reading::new(raw, enabled, running)));
    Interval { end: second * 1_000_000_000, cells: cells.collect() }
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
    assert_eq!(run.ending, Some(Ending { exit_status: Some(3) }));
    let row = &run.counts(View::STORED).rows[0];
    assert_eq!(row.time, Some(128e-9));
    let counted = |value, running| Count::Counted { value, running };
    assert_eq!(row.counts, [counted(5.0, 1.0), counted(10.0, 0.5), Count::Absent]);
}

#[test]
fn each_counter_is_scaled_before_the_sum() {
    let run = Run::parse(stored(&header(2, 1), &[interval(1, &[(100, 10, 1), (100, 10, 10)])])).unwrap();
    assert_eq!(run.counts(View::TOTAL).rows[0].counts, [Count::Counted { value: 1100.0, running: 0.55 }]);
}

#[test]
fn starving_is_unknown_and_sleeping_is_zero() {
    let intervals = [interval(1, &[(0, 10, 0)]), interval(2, &[(0, 0, 0)]), interval(3, &[(7, 10, 10)])];
    let run = Run::parse(stored(&header(1, 1), &intervals)).unwrap();
    let values: Vec<_> = run.counts(View::STORED).rows.iter().map(|row| row.counts[0].value()).collect();
    assert_eq!(values, [None, Some(0.0), Some(7.0)]);
    let total = &run.counts(View::TOTAL).rows[0];
    assert_eq!((total.time, total.duration), (None, Some(3.0)));
    assert_eq!(total.counts, [Count::Counted { value: 14.0, running: 0.5 }]);
}

#[test]
fn levels_are_not_summed() {
    let mut header = header(2, 2);
    header.columns[0].level_over = Some(Axis::Time);
    header.columns[1].level_over = Some(Axis::Scopes);
    let intervals = [interval(1, &[(1, 1, 1); 4]), interval(2, &[(10, 1, 1); 4])];
    let counts = Run::parse(stored(&header, &intervals)).unwrap().counts(View::TOTAL);
    assert_eq!(counts.rows[0].counts.iter().map(|count| count.value()).collect::<Vec<_>>(), [Some(20.0), Some(11.0)]);
}

#[test]
fn other_files_are_named() {
    let message = |bytes: &[u8]| Run::parse(bytes.to_vec()).unwrap_err().to_string();
    assert!(message(b"PERFILE2 and more").contains("not a pmuscope run"));
    assert!(message(b"PMUSCRUN\x02\0\0\0").contains("version 2"));
    assert!(message(b"PMUSCRUN\x01\0\0\0H\xff\xff\xff\xff").contains("at byte 12: a frame claims 4294967295 bytes"));
    assert!(message(&stored(&header(3000, 3000), &[])).contains("3000 scopes by 3000 events"));
    assert!(message(&stored(&header(1, 2), &[interval(1, &[(1, 1, 1)])])).contains("does not hold its 2 counts"));
}

#[test]
fn filters_match_facts_labels_and_words() {
    let entry = Entry {
        id: "0123456789".into(),
        name: "Build `x`; ../y".into(),
        host: Host { hostname: "db1".into(), ..Host::default() },
        labels: [("env".into(), "prod".into())].into(),
        ..Entry::default()
    };
    let matches = |query: &str| serde_json::from_str::<Filter>(query).unwrap().matches(&entry);
    assert!(["{}", r#"{"host":"db1","label":"env=prod,env"}"#, r#"{"q":"BUILD db"}"#].into_iter().all(matches));
    assert!(![r#"{"host":"db"}"#, r#"{"label":"env=dev"}"#, r#"{"kind":"recording"}"#].into_iter().any(matches));
    assert_eq!(entry.file_name(), "Build-x-y-01234567.pmurun");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_prefix_gives_its_whole_intervals(
        cells in prop::collection::vec(any::<[(u64, u64, u64); 4]>(), 1..5),
        cut in any::<prop::sample::Index>(),
    ) {
        let intervals: Vec<_> = (1..).zip(&cells).map(|(second, cells)| interval(second, cells)).collect();
        let bytes = stored(&header(2, 2), &intervals);
        let first = Writer::new(Vec::new(), &header(2, 2)).unwrap().output().len();
        for end in [bytes.len(), first + cut.index(bytes.len() - first)] {
            let mut reader = Reader::new(&bytes[..end]).unwrap();
            let (mut read, mut next) = (Vec::new(), Interval::default());
            while reader.next_interval(&mut next).unwrap() {
                read.push(next.clone());
            }
            prop_assert!(intervals.starts_with(&read));
            prop_assert_eq!(reader.ending().is_some(), end == bytes.len());
            prop_assert!(end < bytes.len() || read == intervals);
        }
    }

    #[test]
    fn damage_is_never_a_panic(at in any::<prop::sample::Index>(), byte in any::<u8>()) {
        let mut bytes = stored(&header(2, 1), &vec![interval(1, &[(u64::MAX, u64::MAX, 1), (9, 8, 7)]); 9]);
        *at.get_mut(&mut bytes) = byte;
        if let Ok(run) = Run::parse(bytes) {
            prop_assert_eq!(run.counts(View::STORED).rows.len(), run.intervals * run.header.scopes.len());
            prop_assert!(run.counts(View::TOTAL).rows.len() <= 1);
        }
    }
}
