//! Advanced SIMD, as far as copies and the C library's string functions use it. Every other
//! instruction of the group writes one vector register, which becomes unknown.

use super::super::vector::Vector;
use super::super::{Step, mask, signed};
use super::Cpu;
use super::word::Word;

pub fn run(cpu: &mut Cpu, word: Word) -> Step {
    let vectors = &cpu.registers.vectors;
    let first = &vectors[word.rn()];
    let second = &vectors[word.rm()];

    let result = if word.is(0xbfe0_ec00, 0x0e00_2c00) {
        move_to_general(cpu, word);
        return Ok(());
    } else if word.is(0x9fe0_8400, 0x0e00_0400) {
        copy(cpu, word)
    } else if word.is(0x9ff8_0c00, 0x0f00_0400) {
        immediate(word).map(|lane| Vector::from_lanes(length(word), 8, |_| Some(lane)))
    } else if word.is(0x9f20_fc00, 0x0e20_1c00) {
        Some(logic(word, first, second, &vectors[word.rd()]))
    } else if word.is(0x9f20_0400, 0x0e20_0400) {
        three_same(word, first, second)
    } else if word.is(0xbf3f_fc00, 0x0e20_9800) {
        // cmeq with zero.
        let size = 1 << word.field(22, 2);
        Some(Vector::from_lanes(length(word), size, |at| {
            Some(all(first.lane(at, size)? == 0))
        }))
    } else if word.is(0xfff8_fc00, 0x0f08_8400) {
        // shrn from halfwords to bytes.
        let count = 8 - word.field(16, 3);
        Some(Vector::from_lanes(8, 1, |at| {
            Some(first.lane(at, 2)? >> count)
        }))
    } else if word.is(0xffe0_8400, 0x6e00_0000) {
        // ext.
        Some(Vector::from_lanes(16, 1, |at| {
            let from = at + word.field(11, 4);
            [first, second][from / 16].lane(from % 16, 1)
        }))
    } else {
        None
    };

    if result.is_none() {
        *cpu.last_opaque = Some(word);
    }
    cpu.registers.vectors[word.rd()] = result.unwrap_or(Vector::UNKNOWN);
    Ok(())
}

fn length(word: Word) -> usize {
    8 << word.field(30, 1)
}

fn all(holds: bool) -> u64 {
    u64::from(holds).wrapping_neg()
}

/// The size and the index of the lane that a copy names.
fn named_lane(word: Word) -> (usize, usize) {
    let scale = word.rm().trailing_zeros().min(3);
    (1 << scale, word.rm() >> (scale + 1))
}

/// smov and umov.
fn move_to_general(cpu: &mut Cpu, word: Word) {
    let (size, index) = named_lane(word);
    let mut lane = cpu.registers.vectors[word.rn()].lane(index, size);
    if !word.bit(12) {
        lane = lane.map(|lane| signed(lane, size) as u64);
    }
    cpu.registers.set(word.rd(), length(word) / 2, lane);
}

/// dup and ins.
fn copy(cpu: &Cpu, word: Word) -> Option<Vector> {
    let (size, index) = named_lane(word);
    let source = &cpu.registers.vectors[word.rn()];
    let general = cpu.registers.get(word.rn(), 8);
    let inserted = match (word.bit(29), word.field(11, 4)) {
        (false, 0) => {
            return Some(Vector::from_lanes(length(word), size, |_| {
                source.lane(index, size)
            }));
        }
        (false, 1) => return Some(Vector::from_lanes(length(word), size, |_| general)),
        (false, 3) => general,
        (false, _) => return None,
        (true, offset) => source.lane(offset / size, size),
    };
    let mut result = cpu.registers.vectors[word.rd()];
    result.set_lane(index, size, inserted);
    Some(result)
}

/// The 8 bytes that movi or mvni repeats.
fn immediate(word: Word) -> Option<u64> {
    let byte = (word.field(16, 3) << 5 | word.field(5, 5)) as u64;
    let mode = word.field(12, 4);
    let (lane, size) = match mode {
        0 | 2 | 4 | 6 => (byte << (4 * mode), 4),
        8 | 10 => (byte << (4 * (mode - 8)), 2),
        14 if word.bit(29) => {
            return Some((0..8).map(|at| ((byte >> at & 1) * 0xff) << (8 * at)).sum());
        }
        14 => (byte, 1),
        _ => return None,
    };
    Some((lane * (u64::MAX / mask(size))) ^ all(word.bit(29)))
}

/// and, bic, orr, orn, eor, bsl, bit and bif.
fn logic(word: Word, first: &Vector, second: &Vector, old: &Vector) -> Vector {
    Vector::from_lanes(length(word), 4, |at| {
        let a = first.lane(at, 4)?;
        let b = second.lane(at, 4)?;
        let old = old.lane(at, 4);
        Some(match (word.bit(29), word.field(22, 2)) {
            (false, 0) => a & b,
            (false, 1) => a & !b,
            (false, 2) => a | b,
            (false, _) => a | !b,
            (true, 0) => a ^ b,
            (true, 1) => a & old? | b & !old?,
            (true, 2) => a & b | old? & !b,
            (true, _) => a & !b | old? & b,
        })
    })
}

/// add, sub, cmtst, cmeq and cmhs, and the pairwise umaxp, uminp and addp.
fn three_same(word: Word, first: &Vector, second: &Vector) -> Option<Vector> {
    let opcode = word.field(11, 5);
    let operation: fn(u64, u64) -> u64 = match (word.bit(29), opcode) {
        (false, 0b10000 | 0b10111) => u64::wrapping_add,
        (true, 0b10000) => u64::wrapping_sub,
        (false, 0b10001) => |a, b| all(a & b != 0),
        (true, 0b10001) => |a, b| all(a == b),
        (true, 0b00111) => |a, b| all(a >= b),
        (true, 0b10100) => u64::max,
        (true, 0b10101) => u64::min,
        _ => return None,
    };
    let size = 1 << word.field(22, 2);
    let lanes = length(word) / size;
    let joined = |at: usize| [first, second][at / lanes].lane(at % lanes, size);
    let is_pairwise = opcode >= 0b10100;

    Some(Vector::from_lanes(length(word), size, |at| {
        let (left, right) = if is_pairwise {
            (2 * at, 2 * at + 1)
        } else {
            (at, lanes + at)
        };
        Some(operation(joined(left)?, joined(right)?))
    }))
}
