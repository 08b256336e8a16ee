//! The output of perf stat.

#![no_main]

use pmuscope_shared::{perfstat, text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for run in perfstat::parse(&text::decode(bytes)).unwrap_or_default() {
        assert!(
            run.counts
                .rows
                .iter()
                .all(|row| row.counts.len() == run.counts.events.len())
        );
        assert_eq!(run.counts.over_time(None).total().rows.len(), 1);
    }
});
