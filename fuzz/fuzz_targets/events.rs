//! A list of events, as -e takes it, down to its plan.

#![no_main]

use std::sync::LazyLock;

use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{CatalogTable, Selection};
use pmuscope_shared::metric::Graph;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::open(&include_bytes!("../../shared/src/catalog/version-1.catalog")[..]).unwrap()
});
static GRAPH: LazyLock<Graph> = LazyLock::new(Graph::generic);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let table = CatalogTable::new(Some(&CATALOG), CATALOG.model("x86/newlake").ok());
    let selection = Selection {
        events: vec![text.into()],
        ..Selection::default()
    };
    drop(
        selection
            .assumed_wants(&table, &GRAPH)
            .map(|wants| wants.plan()),
    );
});
