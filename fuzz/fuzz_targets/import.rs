//! What a catalog is built from and chosen by, parted by NULs: a model's JSON, a map file and
//! /proc/cpuinfo.

#![no_main]

use pmuscope_shared::catalog::{Catalog, Codec, Filter, Import, Index, cpu_ids, import};
use pmuscope_shared::text;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.split(|&byte| byte == 0).map(Vec::from);
    let files = ["x86/lake/a.json", "x86/mapfile.csv"]
        .map(String::from)
        .into_iter()
        .zip(parts.by_ref())
        .collect();
    if let Ok(built) = import(&Import {
        files: &files,
        architectures: &[],
        kernel_version: None,
        codec: Codec::None,
    }) {
        let catalog = Catalog::open(built).expect("what was built opens");
        for hit in Index::new(&catalog, None)
            .unwrap()
            .search(&Filter::default())
        {
            hit.fields().unwrap();
        }
        for id in cpu_ids(&text::decode(&parts.next().unwrap_or_default())) {
            drop(catalog.model(&id));
        }
    }
});
