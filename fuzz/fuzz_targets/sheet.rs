//! A TMA sheet, down to the graph of its first CPU.

#![no_main]

use std::sync::LazyLock;

use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::metric::{Overrides, Sheet, dot};
use pmuscope_shared::text;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::open(&include_bytes!("../../shared/src/catalog/version-1.catalog")[..]).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(sheet) = Sheet::parse(&text::decode(bytes), &Overrides::default()) {
        dot(&[sheet
            .metrics(&sheet.cpus[0], &CATALOG, CATALOG.model("x86/twinlake").ok())
            .unwrap()]);
    }
});
