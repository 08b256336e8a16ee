//! The interpreter of `record --step` for this machine, on any registers and any code. It only
//! interprets, so nothing of the input is executed.

#![no_main]

// The folder needs nothing else of the collector, which takes long to build.
#[allow(
    dead_code,
    reason = "the recorder uses more of it than this target does"
)]
#[path = "../../collector/src/step/interpreter/mod.rs"]
mod interpreter;

use interpreter::{Copies, Interpreter, Memory, Pages, Permissions, Registers, look_ahead};

/// An address space in which the same bytes repeat in every page.
struct Repeated<'a>(&'a [u8]);

impl Pages for Repeated<'_> {
    /// Three bits of the address each take one permission away, so that every fault can be reached.
    fn permissions(&mut self, address: u64) -> Permissions {
        let allows = |bit: u32| address >> bit & 1 == 0;
        Permissions {
            read: allows(40),
            write: allows(41),
            execute: allows(42),
        }
    }

    /// A fourth bit makes a page's contents unknown.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        for (byte, value) in bytes.iter_mut().zip(self.0.iter().cycle()) {
            *byte = *value;
        }
        address >> 43 & 1 == 0
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let size = 8 * Registers::SAMPLED.count_ones() as usize;
    let Some((sampled, page)) = input.split_at_checked(size) else {
        return;
    };
    let (words, _) = sampled.as_chunks();
    let words: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
    let Some(registers) = Registers::from_sample(&words) else {
        return;
    };

    // The second path reuses the decoded instructions and the pages' room, and must be the same.
    let mut interpreter = Interpreter::default();
    let mut copies = Copies::default();
    let [first, second] = [registers.clone(), registers].map(|registers| {
        let mut pages = Repeated(page);
        let mut memory = Memory::new(&mut pages, &mut copies);
        let path = look_ahead(&mut interpreter, registers, &mut memory, &|| true);
        (path.end, path.branches)
    });
    assert_eq!(first, second);
});
