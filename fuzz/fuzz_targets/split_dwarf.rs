//! A program, and a second file that is offered as its `.dwo`, its `.dwp` and its supplementary
//! file.

#![no_main]

mod two_files;

use std::rc::Rc;

use pmuscope_shared::perfdata::VirtualAddress;
use pmuscope_shared::symbols::{Binary, FindCompanion};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((program, companion)) = two_files::split(input) else {
        return;
    };
    let parse = |name: &str, bytes: &[u8]| Binary::parse(name.into(), Rc::new(bytes.to_vec()));
    let (Ok(program), Ok(companion)) = (parse("a", program), parse("a.dwo", companion)) else {
        return;
    };

    let companion = Rc::new(companion);
    let finder: FindCompanion = Rc::new(move |_, _| vec![companion.clone()]);
    program.companions.look_in(&finder);

    // A split unit is loaded only when the frames of an address in it are asked for.
    let start = program.code_start().map_or(0, |start| start.0);
    for offset in (0..0x1000).step_by(16) {
        drop(program.frames_at(VirtualAddress(start.wrapping_add(offset))));
    }
});
