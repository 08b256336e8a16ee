//! A file of symbols: ELF, a kernel module, kallsyms, a JIT's map or a jitdump. An ELF file is also
//! offered as its own split or supplementary debug information.

#![no_main]

use std::rc::Rc;

use pmuscope_shared::perfdata::{FileOffset, VirtualAddress};
use pmuscope_shared::symbols::{Binary, FindCompanion};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Several formats are known by their names.
    let names = ["perf-1.map", "kallsyms", "jit-1.dump", "module.ko.xz"];
    let parse = |name: &str| Binary::parse(name.into(), Rc::new(bytes.to_vec()));
    let name = names[bytes.len() % names.len()];
    let (Ok(binary), Ok(companion)) = (parse(name), parse(name)) else {
        return;
    };
    let companion = Rc::new(companion);
    let finder: FindCompanion = Rc::new(move |_, _| vec![companion.clone()]);
    binary.companions.look_in(&finder);

    drop(binary.source_checksums(&["/a.c".to_string()].into()));
    let in_file = (0..0x2000)
        .step_by(0x140)
        .filter_map(|offset| binary.address_of(FileOffset(offset)));
    for address in in_file.chain([0, 0x1234, u64::MAX].map(VirtualAddress)) {
        drop((
            binary.function_at(address),
            binary.frames_at(address),
            binary.code_at(address),
        ));
    }
});
