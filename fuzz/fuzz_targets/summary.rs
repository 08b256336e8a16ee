//! A stored run's summary, down to a sum of two and its tables, and to a trend.

#![no_main]

use pmuscope_shared::Explorer;
use pmuscope_shared::fleet::{Observation, Per, RunSummary, TrendBuilder, split_summaries};
use pmuscope_shared::profile::Merger;
use pmuscope_shared::report::stacks::{self, StackScope, StackView};
use pmuscope_shared::report::{Scope, View};

/// A summary with these two sections. A changed byte of a compressed one would only fail its
/// checksum.
fn framed(sections: [&[u8]; 2]) -> Vec<u8> {
    let mut summary = b"PMUSUMRY\x01\0\0\0".to_vec();
    for section in sections {
        let compressed = miniz_oxide::deflate::compress_to_vec_zlib(section, 0);
        summary.extend((compressed.len() as u64).to_le_bytes());
        summary.extend(compressed);
    }
    summary
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = split_summaries(bytes);
    let Some((size, rest)) = bytes.split_first_chunk() else {
        return;
    };
    let (head, detail) = rest.split_at(rest.len().min(u16::from_le_bytes(*size).into()));
    let Ok(summary) = RunSummary::parse(&framed([head, detail])) else {
        return;
    };

    let mut trend = TrendBuilder::new(Per::Second, |_| Vec::new());
    for time in 0..7 {
        trend.add(Observation::new(String::new(), time, None), summary.clone());
    }
    trend.finish(None);

    let Ok(profile) = summary.into_profile() else {
        return;
    };
    let mut sum = Merger::default();
    if sum.add(profile.clone()).and(sum.add(profile)).is_err() {
        return;
    }
    let explorer = Explorer::of(sum.finish());
    let scope = Scope {
        module: None,
        limit: usize::MAX,
    };
    for &view in View::ALL {
        explorer.table(view, scope);
    }
    for &view in StackView::ALL {
        stacks::table(
            explorer.symbolized(),
            view,
            StackScope::new(None, usize::MAX),
        );
    }
});
