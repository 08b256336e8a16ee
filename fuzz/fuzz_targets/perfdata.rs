//! A perf.data, down to the explorer's tables.

#![no_main]

use pmuscope_shared::branch::report::{Scope, View};
use pmuscope_shared::branch::{Explorer, Filter, Pass};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(explorer) = Pass::read_all(bytes, Filter::default()).map(Explorer::new) {
        for &view in View::ALL {
            explorer.table(
                view,
                Scope {
                    module: None,
                    limit: usize::MAX,
                },
            );
        }
    }
});
