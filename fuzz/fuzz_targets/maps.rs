//! /proc/PID/maps, which must read the same through any buffer.

#![no_main]

// The file needs nothing else of the collector, which takes long to build.
#[path = "../../collector/src/recorder/maps.rs"]
mod maps;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [small, large] = [1 + bytes.len() % 7, 1 << 14].map(|size| {
        let mut found = Vec::new();
        let outcome = maps::parse(bytes, &mut vec![0; size], |mapping| {
            found.push(format!("{mapping:?}"))
        });
        (found, outcome.is_ok())
    });
    assert_eq!(small, large);
});
