//! A recording with copies of stacks, and the file that stands for each of its modules: an ELF file
//! to unwind by, or a jitdump to map functions from.

#![no_main]

mod two_files;

use std::rc::Rc;

use pmuscope_shared::perfdata::Access;
use pmuscope_shared::profile::{FindImage, Pass, PassOptions};
use pmuscope_shared::session::{Filter, Image};
use pmuscope_shared::symbols::Binary;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((recording, file)) = two_files::split(input) else {
        return;
    };
    // A jitdump needs such a name, and an ELF file may have any.
    let Ok(binary) = Binary::parse("jit-1.dump".into(), Rc::new(file.to_vec())) else {
        return;
    };

    let mut image = Image::default();
    image.program = Some(Rc::new(binary));
    let find_image: FindImage = Box::new(move |_, _| image.clone());
    let options = PassOptions::new(Filter::default());
    drop(Pass::new(Access::Random, options, find_image).read(recording));
});
