//! The sharing of wall time, on recordings that are made here, and the stored findings.

use super::*;
use crate::perfdata::Direction::{Blocked, Preempted};
use crate::perfdata::WaitCause;
use crate::profile::waits::tests::Recording;
use crate::report::Symbolized;
use crate::session::Filter;

/// Each kind with its percentage.
fn split(recording: &Recording, facts: &Facts) -> Vec<(Kind, u32)> {
    let symbolized = Symbolized::new(recording.read(Filter::default()), None);
    let parts = diagnose(&symbolized, facts).unwrap().split.into_iter();
    parts
        .map(|part| (part.kind, (100.0 * part.share).round() as u32))
        .collect()
}

#[test]
fn a_thread_that_waits_for_a_working_one_gets_none_of_the_time() {
    let mut recording = Recording::new();
    recording.start_thread(11, 0);
    recording.run(10, 0..0, 0x1100, Blocked);
    recording.look(10, 2, 0x1200, WaitCause::Futex);
    recording.run(11, 0..70, 0x1300, Blocked);
    recording.look(11, 72, 0x1400, WaitCause::Sleep);
    recording.run(11, 100..100, 0x1300, Blocked);
    assert_eq!(
        split(&recording, &Facts::default()),
        [(Kind::Computing, 70), (Kind::Sleep, 30)]
    );
}

#[test]
fn threads_at_a_lock_share_the_time_with_the_one_that_holds_it() {
    let mut recording = Recording::new();
    for tid in 11..14 {
        recording.start_thread(tid, 0);
        recording.run(tid, 0..0, 0x1300, Blocked);
        recording.look(tid, 2, 0x1300, WaitCause::Lock);
    }
    recording.run(10, 0..100, 0x1100, Blocked);
    assert_eq!(
        split(&recording, &Facts::default()),
        [(Kind::Lock, 75), (Kind::Computing, 25)]
    );
}

#[test]
fn a_quota_takes_its_part_of_the_wait_for_a_cpu() {
    let mut recording = Recording::new();
    recording.run(10, 0..10, 0x1100, Preempted);
    recording.run(10, 90..100, 0x1100, Blocked);
    let facts = Facts {
        throttled_nanoseconds: 80e6,
        ..Facts::default()
    };
    assert_eq!(
        split(&recording, &facts),
        [(Kind::Quota, 80), (Kind::Computing, 20)]
    );
}

const VERSION_1: &str = r#"{"findings":[{"kind":"sleep","share":0.75,"function":"nap","module":"/bin/app",
    "source":"app.c:7","offset":"0x1200","estimate":true,"evidence":"3 waits.","advice":"Wait less.",
    "event":"off-cpu","metric":null}],"split":[{"kind":"sleep","share":0.75},{"kind":"computing","share":0.25}],
    "subject":"./app","seconds":2.0,"notes":["A note."],"version":1}"#;

#[test]
fn findings_of_version_1_are_read_whole() {
    let diagnosis = Diagnosis::read(VERSION_1.as_bytes()).unwrap();
    assert_eq!(diagnosis.summary(), "2 s: 75.0% asleep, 25.0% computing.");
    assert_eq!(diagnosis.findings[0].share_text(), "~75.0%");
    assert_eq!(
        serde_json::to_value(&diagnosis).unwrap(),
        serde_json::from_str::<serde_json::Value>(VERSION_1).unwrap()
    );
}

#[test]
fn newer_and_damaged_findings_are_refused() {
    let newer = VERSION_1.replace(r#""version":1"#, r#""version":2"#);
    assert_eq!(Diagnosis::read(newer.as_bytes()), Err(ReadError::Newer));
    assert_eq!(Diagnosis::read(b"{"), Err(ReadError::Damaged));
}
