//! A stored run.

#![no_main]

use pmuscope_shared::run::{Run, Scopes, View};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(run) = Run::parse(bytes) {
        let last = View {
            over_time: true,
            scopes: Scopes::One(run.header.scopes.len() - 1),
        };
        drop([View::STORED, View::TOTAL, last].map(|view| run.counts(view)));
    }
});
