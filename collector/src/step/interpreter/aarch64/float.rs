//! Scalar floating point. Half precision is unknown.

use std::cmp::Ordering;

use super::super::float::{decode, encode, from_integer, fused};
use super::super::{End, Step, signed};
use super::Cpu;
use super::registers::{CARRY, NEGATIVE, OVERFLOW, ZERO};
use super::word::Word;

pub fn run(cpu: &mut Cpu, word: Word) -> Step {
    let size = 4 << word.field(22, 1);
    let is_plain = !word.bit(23) && !word.bit(29);
    if !is_plain || !word.bit(24) && !word.bit(21) {
        return Err(End::Unsupported);
    }
    if !word.bit(24) && word.field(10, 6) == 0 {
        return convert(cpu, word, size);
    }

    let bits = |register: usize| cpu.registers.vectors[register].lane(0, size);
    let number = |register| decode(bits(register), size);
    let pair = number(word.rn()).zip(number(word.rm()));
    let holds = cpu.registers.holds(word.field(12, 4));

    let result = if word.bit(24) {
        // fmadd, fmsub, fnmadd and fnmsub.
        let negate = |number: f64, does: bool| if does { -number } else { number };
        pair.zip(number(word.ra())).and_then(|((a, b), c)| {
            fused(
                negate(a, word.bit(21) != word.bit(15)),
                b,
                negate(c, word.bit(21)),
                size,
            )
        })
    } else if word.field(10, 2) == 0b01 {
        // fccmp.
        let otherwise = Some(word.field(0, 4) as u8);
        cpu.registers.flags =
            holds.and_then(|holds| if holds { pair.map(compare) } else { otherwise });
        return Ok(());
    } else if word.field(10, 2) == 0b10 {
        encode(pair.and_then(|(a, b)| two_sources(word, a, b)), size)
    } else if word.field(10, 2) == 0b11 {
        holds.and_then(|holds| bits(if holds { word.rn() } else { word.rm() }))
    } else if word.bit(12) {
        encode(Some(immediate(word)), size)
    } else if word.bit(13) {
        let second = if word.bit(3) {
            Some(0.0)
        } else {
            number(word.rm())
        };
        cpu.registers.flags = number(word.rn()).zip(second).map(compare);
        return Ok(());
    } else {
        one_source(cpu, word, size);
        return Ok(());
    };
    cpu.registers.set_scalar(word.rd(), size, result);
    Ok(())
}

fn compare((a, b): (f64, f64)) -> u8 {
    match a.partial_cmp(&b) {
        Some(Ordering::Less) => NEGATIVE,
        Some(Ordering::Equal) => ZERO | CARRY,
        Some(Ordering::Greater) => CARRY,
        None => CARRY | OVERFLOW,
    }
}

fn two_sources(word: Word, a: f64, b: f64) -> Option<f64> {
    match word.field(12, 4) {
        0 => Some(a * b),
        1 => Some(a / b),
        2 => Some(a + b),
        3 => Some(a - b),
        _ => None,
    }
}

/// The number that fmov holds in eight bits: a sign, three of exponent and four of fraction.
fn immediate(word: Word) -> f64 {
    let exponent = word.signed_field(17, 3) as i32 + 1;
    let magnitude = (16 + word.field(13, 4)) as f64 / 16.0 * 2f64.powi(exponent);
    if word.bit(20) { -magnitude } else { magnitude }
}

fn one_source(cpu: &mut Cpu, word: Word, size: usize) {
    let bits = cpu.registers.vectors[word.rn()].lane(0, size);
    let sign = 1 << (8 * size - 1);
    let apply = |operation: fn(f64) -> f64, to| (encode(decode(bits, size).map(operation), to), to);
    let (result, size) = match word.field(15, 6) {
        0 => (bits, size),
        1 => (bits.map(|bits| bits & !sign), size),
        2 => (bits.map(|bits| bits ^ sign), size),
        3 => apply(f64::sqrt, size),
        4 => apply(|number| number, 4),
        5 => apply(|number| number, 8),
        9 => apply(f64::ceil, size),
        10 => apply(f64::floor, size),
        11 => apply(f64::trunc, size),
        _ => (None, 8),
    };
    cpu.registers.set_scalar(word.rd(), size, result);
}

/// Conversions and moves between a general register and a floating-point one.
fn convert(cpu: &mut Cpu, word: Word, size: usize) -> Step {
    let registers = &mut *cpu.registers;
    let width = word.size();
    let integer = registers.get(word.rn(), width);
    let bits = registers.vectors[word.rn()].lane(0, size);

    let to_general = match (word.field(19, 2), word.field(16, 3)) {
        (0, opcode @ (2 | 3 | 7)) => {
            let converted = integer.map(|integer| match opcode {
                2 => from_integer(signed(integer, width).into(), size),
                3 => from_integer(integer.into(), size),
                _ => integer,
            });
            registers.set_scalar(word.rd(), size, converted);
            return Ok(());
        }
        (0, 6) if width == size => bits,
        // fcvtzs and fcvtzu saturate, as Rust's casts do.
        (3, 0) if width == 4 => decode(bits, size).map(|number| number as i32 as u64),
        (3, 0) => decode(bits, size).map(|number| number as i64 as u64),
        (3, 1) if width == 4 => decode(bits, size).map(|number| (number as u32).into()),
        (3, 1) => decode(bits, size).map(|number| number as u64),
        (_, 0 | 1) | (0, 4 | 5) => None,
        _ => return Err(End::Unsupported),
    };
    registers.set(word.rd(), width, to_general);
    Ok(())
}
