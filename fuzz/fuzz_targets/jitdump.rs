//! A jitdump, with the function and the source line of every byte. Its magic number is put in
//! front, so that every input reaches the records.

#![no_main]

use std::rc::Rc;

use pmuscope_shared::perfdata::VirtualAddress;
use pmuscope_shared::symbols::Binary;

const MAGIC: &[u8] = b"DTiJ";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let content = [MAGIC, input.strip_prefix(MAGIC).unwrap_or(input)].concat();
    let length = content.len() as u64;
    let Ok(dump) = Binary::parse("jit-1.dump".into(), Rc::new(content)) else {
        return;
    };

    // A function of a jitdump is known by the place of its code in the file.
    for address in (0..=length).map(VirtualAddress) {
        drop((
            dump.function_at(address),
            dump.frames_at(address),
            dump.code_at(address),
        ));
    }
});
