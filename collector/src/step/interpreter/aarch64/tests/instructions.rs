//! Random instructions on random values, each run by the interpreter and by the CPU.

use std::os::unix::fs::FileExt;
use std::path::Path;

use super::super::word::Word;
use super::super::{Interpreter, Registers};
use super::disagreement;
use crate::step::interpreter::End;
use crate::step::interpreter::tests::{Debugger, Random};
use crate::step::process::Reader;

const CASES_OF_A_CLASS: usize = 120;
const DATA_BYTES: usize = 256;
/// Few instructions of this class are interpreted. It checks that the others forget what they
/// write.
const ANY_SIMD: u32 = 0x0e00_0000;

/// The fixed bits of each class of instruction, and their values. The other bits are drawn. The
/// offsets of loads and stores are kept small, and exclusive ones are left out.
const CLASSES: &[(u32, u32)] = &[
    // With an immediate.
    (0x1f00_0000, 0x1000_0000),
    (0x1f80_0000, 0x1100_0000),
    (0x1f80_0000, 0x1200_0000),
    (0x1f80_0000, 0x1280_0000),
    (0x9fc0_0000, 0x9340_0000),
    (0x9fe0_8000, 0x1300_0000),
    (0xffe0_0000, 0x93c0_0000),
    // Branches.
    (0x7c00_0000, 0x1400_0000),
    (0xff00_0010, 0x5400_0000),
    (0x7c00_0000, 0x3400_0000),
    // On registers.
    (0x1f00_0000, 0x0a00_0000),
    (0x1f20_0000, 0x0b00_0000),
    (0x1fe0_0000, 0x0b20_0000),
    (0x1fe0_fc00, 0x1a00_0000),
    (0x3fe0_0410, 0x3a40_0000),
    (0x3fe0_0800, 0x1a80_0000),
    (0x7fe0_d000, 0x1ac0_0000),
    (0x7fff_e000, 0x5ac0_0000),
    (0x7f00_0000, 0x1b00_0000),
    // Loads and stores.
    (0x3b3f_e000, 0x3900_0000),
    (0x3b3c_0000, 0x3800_0000),
    (0x3b20_4c00, 0x3820_4800),
    (0x3a3e_0000, 0x2800_0000),
    (0x3f20_4c00, 0x3820_0000),
    (0x3fa0_7c00, 0x08a0_7c00),
    (0x3fbf_fc00, 0x089f_fc00),
    (0xbfa0_2000, 0x0c80_2000),
    // Advanced SIMD.
    (ANY_SIMD, ANY_SIMD),
    (0x9fe0_8400, 0x0e00_0400),
    (0x9ff8_0c00, 0x0f00_0400),
    (0x9f20_dc00, 0x0e20_1c00),
    (0x9f20_c400, 0x0e20_8400),
    (0xbf3f_fc00, 0x0e20_9800),
    (0xfff8_fc00, 0x0f08_8400),
    (0xffe0_8400, 0x6e00_0000),
    // Floating point.
    (0xff80_0000, 0x1f00_0000),
    (0xffa0_0400, 0x1e20_0400),
    (0xffa0_cc00, 0x1e20_0800),
    (0xffa0_1fe0, 0x1e20_1000),
    (0xffa0_fc07, 0x1e20_2000),
    (0xffb8_7c00, 0x1e20_4000),
    (0x7fb8_fc00, 0x1e20_0000),
    (0x7fbe_fc00, 0x1e38_0000),
];

struct Rig {
    debugger: Debugger,
    reader: Reader,
    random: Random,
    start: Registers,
    data: u64,
}

fn is_transfer(word: Word) -> bool {
    word.is(0x0a00_0000, 0x0800_0000)
}

/// CPUs may do as they like when an access names one register twice.
fn is_unpredictable(word: Word) -> bool {
    let is_pair = word.is(0x3a00_0000, 0x2800_0000);
    let overlaps = word.rd() == word.rn() || is_pair && [word.rd(), word.rn()].contains(&word.ra());
    is_transfer(word) && overlaps
}

impl Rig {
    fn registers_for(&mut self, word: Word) -> Registers {
        let mut registers = self.start.clone();
        registers.flags = Some(self.random.below(16) as u8);
        for number in [word.rd(), word.rn(), word.rm(), word.ra()] {
            registers.general[number] = Some(self.random.awkward());
            registers.vectors[number].bytes[..16].copy_from_slice(&self.random.awkward_bytes(16));
        }
        if is_transfer(word) {
            registers.general[word.rm()] = Some(self.random.below(4));
            registers.general[word.rn()] = Some(self.data + 64);
        }
        registers
    }

    /// Runs one case. Tells whether the destination is known, or gives `None` if either side
    /// refuses.
    fn check(&mut self, word: Word, has_unknowns: bool) -> Result<Option<bool>, String> {
        let mut predicted = self.registers_for(word);
        let mut data = self.random.awkward_bytes(DATA_BYTES);
        let memory = &self.debugger.memory;
        memory
            .write_all_at(&word.0.to_le_bytes(), self.start.ip)
            .unwrap();
        memory.write_all_at(&data, self.data).unwrap();
        self.debugger.set_registers(&predicted);
        if has_unknowns {
            let number = self
                .random
                .pick(&[word.rd(), word.rn(), word.rm(), word.ra()]);
            predicted.general[number] = None;
            predicted.vectors[number].known = 0;
            predicted.vectors[number].bytes = [0x5a; 64];
            predicted.flags = None;
        }

        let interpreted = self.reader.with_memory(self.debugger.thread(), |memory| {
            Interpreter::default().step(&mut predicted, memory)?;
            let words = (self.data..).step_by(8).take(DATA_BYTES / 8);
            words
                .map(|address| memory.load(address, 8))
                .collect::<Result<Vec<_>, End>>()
        });
        let Ok(words) = interpreted.unwrap() else {
            return Ok(None);
        };
        if self.debugger.step().is_err() {
            return Ok(None);
        }

        if let Some(difference) = disagreement(&predicted, &self.debugger.registers()) {
            return Err(difference);
        }
        memory.read_exact_at(&mut data, self.data).unwrap();
        let mut pairs = words.iter().zip(data.as_chunks().0);
        if pairs.any(|(ours, &real)| ours.is_some_and(|ours| ours != u64::from_le_bytes(real))) {
            return Err("memory differs".into());
        }
        let is_known = predicted.general[word.rd()].is_some()
            && predicted.vectors[word.rd()].lane(0, 4).is_some();
        Ok(Some(is_known))
    }
}

#[test]
fn every_known_result_is_the_cpus() {
    let debugger = Debugger::fork(|| {});
    let start = debugger.registers();
    let mut rig = Rig {
        debugger,
        reader: Reader::new(Path::new("/proc")),
        random: Random(15),
        data: (start.stack_pointer() & !0xfff) - 0x1000 - 80,
        start,
    };

    let mut failures = Vec::new();
    for &(fixed, pattern) in CLASSES {
        let mut known = 0;
        for case in 0..CASES_OF_A_CLASS {
            let word = Word(rig.random.next() as u32 & !fixed | pattern);
            if is_unpredictable(word) {
                continue;
            }
            match rig.check(word, case % 4 == 3) {
                Ok(is_known) => known += usize::from(is_known == Some(true)),
                Err(why) => failures.push(format!("{:08x}: {why}", word.0)),
            }
        }
        if known == 0 && fixed != ANY_SIMD {
            failures.push(format!("no result of the class {pattern:08x} was known"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
