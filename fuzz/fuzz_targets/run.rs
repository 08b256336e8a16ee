//! A stored run.

#![no_main]

use pmuscope_shared::run::{Run, View};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(run) = Run::parse(bytes) {
        drop([View::STORED, View::TOTAL].map(|view| run.counts(view)));
    }
});
