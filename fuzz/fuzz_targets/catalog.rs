//! A catalog file. Its checksum is put right, or no change would get past it.

#![no_main]

use pmuscope_shared::catalog::{Catalog, CatalogError, Filter, Index};
use pmuscope_shared::metric::Graph;

fn read(bytes: Vec<u8>) -> Result<(), CatalogError> {
    let catalog = Catalog::open(bytes)?;
    for hit in Index::new(&catalog, None)?.search(&Filter {
        query: "a",
        ..Filter::default()
    }) {
        hit.fields()?;
    }
    for model in catalog.models() {
        drop((
            catalog.model(&model.title()),
            Graph::of_model(&catalog, Some(model))?,
        ));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    if let Some(checksum) = bytes.get(16..).map(crc32fast::hash) {
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    }
    drop(read(bytes));
});
