//! Integer operations with an immediate.

use super::super::{End, Step, low_bits, mask};
use super::Cpu;
use super::integer::{add_or_subtract, logic};
use super::word::Word;

pub fn run(cpu: &mut Cpu, word: Word) -> Step {
    let size = word.size();
    match word.field(23, 3) {
        0b000 | 0b001 => {
            // adr and adrp.
            let offset = word.signed_field(5, 19) << 2 | word.field(29, 2) as u64;
            let shift = if word.bit(31) { 12 } else { 0 };
            let address = (cpu.address >> shift).wrapping_add(offset) << shift;
            cpu.registers.set(word.rd(), 8, Some(address));
        }
        0b010 => {
            let immediate = word.field(10, 12) << (12 * word.field(22, 1));
            let first = cpu.registers.get_or_stack(word.rn(), size);
            let result = add_or_subtract(cpu, word, first, Some(immediate as u64));
            set_unless_comparing(cpu, word, word.bit(29), result);
        }
        0b100 => {
            let result = logic(cpu, word, Some(bit_pattern(word).ok_or(End::Fault)?));
            set_unless_comparing(cpu, word, word.field(29, 2) == 3, result);
        }
        0b101 => move_wide(cpu, word),
        0b110 => move_bit_field(cpu, word),
        0b111 if word.field(29, 2) == 0 => {
            // extr.
            let high = cpu.registers.get(word.rn(), size);
            let low = cpu.registers.get(word.rm(), size);
            let both = high
                .zip(low)
                .map(|(high, low)| u128::from(high) << (8 * size) | u128::from(low));
            cpu.registers.set(
                word.rd(),
                size,
                both.map(|both| (both >> word.field(10, 6)) as u64),
            );
        }
        _ => return Err(End::Unsupported),
    }
    Ok(())
}

/// Register 31 is the zero register for an instruction that sets the flags, and else the stack
/// pointer.
pub fn set_unless_comparing(cpu: &mut Cpu, word: Word, sets_flags: bool, result: Option<u64>) {
    if sets_flags {
        cpu.registers.set(word.rd(), word.size(), result);
    } else {
        cpu.registers.set_or_stack(word.rd(), word.size(), result);
    }
}

/// The immediate of a logical instruction: a rotated run of ones, repeated.
fn bit_pattern(word: Word) -> Option<u64> {
    let width = 1 << (word.field(22, 1) << 6 | !word.field(10, 6) & 63).checked_ilog2()?;
    let ones = u128::from(low_bits(word.field(10, 6) % width + 1));
    let element = ((ones << width | ones) >> (word.field(16, 6) % width)) as u64 & low_bits(width);
    Some(element * (u64::MAX / low_bits(width)))
}

/// movn, movz and movk.
fn move_wide(cpu: &mut Cpu, word: Word) {
    let shift = 16 * word.field(21, 2);
    let immediate = (word.field(5, 16) as u64) << shift;
    let result = match word.field(29, 2) {
        0 => Some(!immediate),
        3 => cpu
            .registers
            .get(word.rd(), 8)
            .map(|old| old & !(0xffff << shift) | immediate),
        _ => Some(immediate),
    };
    cpu.registers.set(word.rd(), word.size(), result);
}

/// sbfm, bfm and ubfm, which are also the shifts and the extensions.
fn move_bit_field(cpu: &mut Cpu, word: Word) {
    let size = word.size();
    let rotation = word.field(16, 6) % (8 * size);
    let top = word.field(10, 6) % (8 * size);
    let (from, to) = if top >= rotation {
        (rotation, 0)
    } else {
        (0, 8 * size - rotation)
    };
    let width = top + 1 - from;

    let result = cpu.registers.get(word.rn(), size).and_then(|source| {
        let background = match word.field(29, 2) {
            0 if source >> top & 1 == 1 => mask(size) << to,
            1 => cpu.registers.get(word.rd(), size)?,
            _ => 0,
        };
        Some(background & !(low_bits(width) << to) | (source >> from & low_bits(width)) << to)
    });
    cpu.registers.set(word.rd(), size, result);
}
