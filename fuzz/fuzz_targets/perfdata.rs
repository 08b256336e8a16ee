//! A perf.data, down to the tables of its branches and stacks, and the exports of those.

#![no_main]

use std::io;

use pmuscope_shared::Explorer;
use pmuscope_shared::export::{StackExport, StackFormat, write_stacks};
use pmuscope_shared::profile::{Pass, PassOptions};
use pmuscope_shared::report::stacks::{self, StackScope, StackView};
use pmuscope_shared::report::{Scope, View};
use pmuscope_shared::session::Filter;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = PassOptions::new(Filter::default());
    options.timeline = true;
    options.log = true;
    let Ok(explorer) = Pass::read_all(bytes, options).map(Explorer::of) else {
        return;
    };

    let scope = Scope {
        module: None,
        limit: usize::MAX,
    };
    for &view in View::ALL {
        explorer.table(view, scope);
    }

    let symbolized = explorer.symbolized();
    for &view in StackView::ALL {
        stacks::table(symbolized, view, StackScope::new(None, usize::MAX));
    }
    for format in [
        StackFormat::Folded,
        StackFormat::Svg,
        StackFormat::Pprof,
        StackFormat::Firefox,
    ] {
        write_stacks(symbolized, format, StackExport::default(), &mut io::sink())
            .expect("a sink takes anything");
    }
});
