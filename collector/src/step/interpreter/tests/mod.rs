//! The copy of memory, and what the tests of each architecture share.

mod debugger;
mod programs;

pub use self::debugger::Debugger;
use super::memory::PAGE_SIZE;
use super::{Copies, End, Memory, Pages, Permissions};

/// A seeded source of test values: SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// A number that is often at the edge of some range, or a floating-point one of everyday size.
    pub fn awkward(&mut self) -> u64 {
        let everyday = (self.below(4001) as f64 - 2000.0) / self.pick(&[1.0, 2.0, 7.0]);
        let edge = 1u64 << self.pick(&[0, 7, 8, 15, 16, 31, 32, 63]);
        match self.below(8) {
            0 => self.below(70),
            1 => edge - self.below(2),
            2 => self.below(3).wrapping_neg(),
            3 => everyday.to_bits(),
            4 => u64::from((everyday as f32).to_bits()) * 0x1_0000_0001,
            5 => self.next() & 0x8303_0183_0301_0383,
            _ => self.next(),
        }
    }

    pub fn awkward_bytes(&mut self, length: usize) -> Vec<u8> {
        (0..length / 8)
            .flat_map(|_| self.awkward().to_le_bytes())
            .collect()
    }
}

/// Pages 0 and 1 are writable, page 2 is too but is absent, and page 3 is read-only.
struct FourPages;

impl Pages for FourPages {
    fn permissions(&mut self, address: u64) -> Permissions {
        let page = address as usize / PAGE_SIZE;
        Permissions {
            read: page < 4,
            write: page < 3,
            execute: false,
        }
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        bytes.fill(7);
        address as usize / PAGE_SIZE != 2
    }
}

#[test]
fn loads_give_what_was_stored_across_pages_and_unknown_bytes() {
    let mut random = Random(2);
    let mut copies = Copies::default();
    for _ in 0..20 {
        let mut pages = FourPages;
        let mut memory = Memory::new(&mut pages, &mut copies);
        let mut model = [
            [Some(7); PAGE_SIZE],
            [Some(7); PAGE_SIZE],
            [None; PAGE_SIZE],
        ]
        .concat();

        for _ in 0..200 {
            let address = random.pick(&[PAGE_SIZE, 2 * PAGE_SIZE]) - 16 + random.below(32) as usize;
            let size = random.pick(&[1, 2, 4, 8]);
            let bytes = &mut model[address..address + size];
            if random.below(2) == 0 {
                let value = Some(random.next()).filter(|value| value % 5 != 0);
                memory.store(address as u64, size, value).unwrap();
                for (at, byte) in bytes.iter_mut().enumerate() {
                    *byte = value.map(|value| value >> (8 * at) & 0xff);
                }
            } else {
                let expected = bytes
                    .iter()
                    .rev()
                    .try_fold(0, |sum, &byte| Some(sum << 8 | byte?));
                assert_eq!(memory.load(address as u64, size), Ok(expected));
            }
        }
    }
}

#[test]
fn an_access_that_the_mapping_forbids_ends_the_path() {
    let mut copies = Copies::default();
    let mut pages = FourPages;
    let mut memory = Memory::new(&mut pages, &mut copies);
    let read_only = 3 * PAGE_SIZE as u64;

    assert_eq!(memory.load(read_only, 1), Ok(Some(7)));
    assert_eq!(memory.store(read_only - 1, 2, Some(0)), Err(End::Fault));
    assert_eq!(
        memory.load(read_only + PAGE_SIZE as u64 - 1, 2),
        Err(End::Fault)
    );
    assert_eq!(memory.code(0), Err(End::Fault));
}
