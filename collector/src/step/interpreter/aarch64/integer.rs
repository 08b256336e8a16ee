//! Integer operations on registers.

use super::super::{End, Step, mask, signed};
use super::Cpu;
use super::immediates::set_unless_comparing;
use super::registers::{CARRY, NEGATIVE, OVERFLOW, ZERO};
use super::word::Word;

pub fn run(cpu: &mut Cpu, word: Word) -> Step {
    let size = word.size();
    let first = cpu.registers.get(word.rn(), size);
    let second = cpu.registers.get(word.rm(), size);
    let shifted = || second.map(|value| shift(value, word.field(22, 2), word.field(10, 6), size));

    let result = if word.is(0x1f00_0000, 0x0a00_0000) {
        logic(
            cpu,
            word,
            shifted().map(|value| if word.bit(21) { !value } else { value }),
        )
    } else if word.is(0x1f20_0000, 0x0b00_0000) {
        add_or_subtract(cpu, word, first, shifted())
    } else if word.is(0x1fe0_0000, 0x0b20_0000) {
        let first = cpu.registers.get_or_stack(word.rn(), size);
        let second = second.map(|value| extend(value, word.field(13, 3)) << word.field(10, 3));
        let result = add_or_subtract(cpu, word, first, second);
        set_unless_comparing(cpu, word, word.bit(29), result);
        return Ok(());
    } else if word.is(0x1fe0_fc00, 0x1a00_0000) {
        // adc and sbc.
        let carry = cpu.registers.flags.map(|flags| flags & CARRY != 0);
        add_with_carry(cpu, word, first.zip(second), carry)
    } else if word.is(0x3fe0_0410, 0x3a40_0000) {
        compare_if(cpu, word, first, second);
        return Ok(());
    } else if word.is(0x3fe0_0800, 0x1a80_0000) {
        // csel, csinc, csinv and csneg.
        let other = second.map(|value| if word.bit(30) { !value } else { value });
        let other = other.map(|value| value.wrapping_add(word.bit(10).into()));
        let holds = cpu.registers.holds(word.field(12, 4));
        holds.and_then(|holds| if holds { first } else { other })
    } else if word.is(0x7fe0_0000, 0x1ac0_0000) {
        two_sources(word, first.zip(second))?
    } else if word.is(0x7fff_0000, 0x5ac0_0000) {
        first.and_then(|value| one_source(word, value))
    } else if word.is(0x7f00_0000, 0x1b00_0000) {
        let addend = cpu.registers.get(word.ra(), size);
        first
            .zip(second)
            .and_then(|(a, b)| multiply(word, a, b, addend))
    } else {
        return Err(End::Unsupported);
    };
    cpu.registers.set(word.rd(), size, result);
    Ok(())
}

/// lsl, lsr, asr or ror.
fn shift(value: u64, kind: usize, count: usize, size: usize) -> u64 {
    let count = count % (8 * size);
    match kind {
        0 => value << count,
        1 => value >> count,
        2 => (signed(value, size) >> count) as u64,
        _ => ((u128::from(value) << (8 * size) | u128::from(value)) >> count) as u64,
    }
}

/// uxtb to uxtx, and sxtb to sxtx.
pub fn extend(value: u64, option: usize) -> u64 {
    let size = 1 << (option % 4);
    if option >= 4 {
        signed(value, size) as u64
    } else {
        value & mask(size)
    }
}

fn flags_of(result: u64, size: usize) -> u8 {
    (u8::from(signed(result, size) < 0) * NEGATIVE) | (u8::from(result & mask(size) == 0) * ZERO)
}

/// and, orr, eor or ands, of the first source and `second`.
pub fn logic(cpu: &mut Cpu, word: Word, second: Option<u64>) -> Option<u64> {
    let pair = cpu.registers.get(word.rn(), word.size()).zip(second);
    let result = pair.map(|(a, b)| match word.field(29, 2) {
        1 => a | b,
        2 => a ^ b,
        _ => a & b,
    });
    if word.field(29, 2) == 3 {
        cpu.registers.flags = result.map(|result| flags_of(result, word.size()));
    }
    result
}

pub fn add_or_subtract(
    cpu: &mut Cpu,
    word: Word,
    first: Option<u64>,
    second: Option<u64>,
) -> Option<u64> {
    add_with_carry(cpu, word, first.zip(second), Some(word.bit(30)))
}

/// Bit 30 asks to subtract, and bit 29 to set the flags.
fn add_with_carry(
    cpu: &mut Cpu,
    word: Word,
    pair: Option<(u64, u64)>,
    carry: Option<bool>,
) -> Option<u64> {
    let size = word.size();
    let outcome = pair.zip(carry).map(|((a, b), carry)| {
        let b = if word.bit(30) { !b } else { b };
        let sum = a.wrapping_add(b).wrapping_add(carry.into());
        let carries = u8::from(signed(a & b | (a | b) & !sum, size) < 0) * CARRY;
        let overflows = u8::from(signed((a ^ sum) & (b ^ sum), size) < 0) * OVERFLOW;
        (sum, flags_of(sum, size) | carries | overflows)
    });
    if word.bit(29) {
        cpu.registers.flags = outcome.map(|(_, flags)| flags);
    }
    outcome.map(|(sum, _)| sum)
}

/// ccmp and ccmn.
fn compare_if(cpu: &mut Cpu, word: Word, first: Option<u64>, second: Option<u64>) {
    let second = if word.bit(11) {
        Some(word.rm() as u64)
    } else {
        second
    };
    match cpu.registers.holds(word.field(12, 4)) {
        Some(true) => _ = add_or_subtract(cpu, word, first, second),
        Some(false) => cpu.registers.flags = Some(word.field(0, 4) as u8),
        None => cpu.registers.flags = None,
    }
}

fn two_sources(word: Word, pair: Option<(u64, u64)>) -> Step<Option<u64>> {
    let size = word.size();
    Ok(match word.field(10, 6) {
        2 | 3 if matches!(pair, Some((_, 0))) => Some(0),
        2 => pair.map(|(a, b)| a / b),
        3 => pair.map(|(a, b)| signed(a, size).wrapping_div(signed(b, size)) as u64),
        kind @ 8..12 => pair.map(|(a, b)| shift(a, kind - 8, b as usize, size)),
        // The checksums.
        16..24 => None,
        _ => return Err(End::Unsupported),
    })
}

/// rbit, rev16, rev32, rev and clz. Any other gives an unknown.
fn one_source(word: Word, value: u64) -> Option<u64> {
    const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    let unused = 64 - 8 * word.size() as u32;
    Some(match word.field(10, 6) {
        0 => value.reverse_bits() >> unused,
        1 => (value & EVEN_BYTES) << 8 | value >> 8 & EVEN_BYTES,
        2 => value.swap_bytes().rotate_left(32),
        3 => value.swap_bytes(),
        4 => (value.leading_zeros() - unused).into(),
        _ => return None,
    })
}

/// madd and msub, their long forms, smulh and umulh.
fn multiply(word: Word, a: u64, b: u64, addend: Option<u64>) -> Option<u64> {
    let product = match word.field(21, 3) {
        0 => a.wrapping_mul(b),
        1 => (signed(a, 4) * signed(b, 4)) as u64,
        5 => (a & mask(4)) * (b & mask(4)),
        2 => return Some(((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64),
        6 => return Some(((u128::from(a) * u128::from(b)) >> 64) as u64),
        _ => return None,
    };
    let product = if word.bit(15) {
        product.wrapping_neg()
    } else {
        product
    };
    Some(addend?.wrapping_add(product))
}
