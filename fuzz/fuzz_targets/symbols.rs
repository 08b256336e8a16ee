//! A file of symbols: ELF, kallsyms or a JIT's map.

#![no_main]

use pmuscope_shared::elf::Binary;
use pmuscope_shared::perfdata::{FileOffset, VirtualAddress};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A JIT's map is known by its name.
    let name = if bytes.len().is_multiple_of(2) {
        "perf-1.map"
    } else {
        "kallsyms"
    };
    let Ok(binary) = Binary::parse(name.into(), std::rc::Rc::new(bytes.to_vec())) else {
        return;
    };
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
