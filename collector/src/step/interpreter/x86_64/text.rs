//! The string comparisons of SSE4.2, on bytes, which `strspn` and its kin are made of.

use iced_x86::{Instruction, Mnemonic as M};

use super::super::vector::Vector;
use super::super::{Step, low_bits, signed};
use super::decode::Decoded;
use super::flags::{CARRY, OVERFLOW, SIGN, STATUS, ZERO, when};
use super::registers::{RAX, RCX, RDX};
use super::{Cpu, Handler};

pub fn handler(instruction: &Instruction) -> Option<Handler> {
    // The low bit of the immediate asks for 16-bit characters.
    if instruction.immediate8() & 1 == 1 {
        return None;
    }
    Some(match instruction.mnemonic() {
        M::Pcmpistri | M::Vpcmpistri => |cpu, it| compare(cpu, it, |_, _, text| terminated(text)),
        M::Pcmpestri | M::Vpcmpestri => |cpu, it| {
            compare(cpu, it, |cpu, register, _| {
                let length = signed(cpu.registers.get(register, 4)?, 4);
                Some(length.unsigned_abs().min(16) as usize)
            })
        },
        _ => return None,
    })
}

/// The length of a string that ends at its first zero.
fn terminated(text: &Vector) -> Option<usize> {
    for at in 0..16 {
        if text.lane(at, 1)? == 0 {
            return Some(at);
        }
    }
    Some(16)
}

fn compare(
    cpu: &mut Cpu,
    instruction: &Decoded,
    length: fn(&Cpu, u8, &Vector) -> Option<usize>,
) -> Step {
    let pattern = cpu.read_vector(instruction, 0)?;
    let text = cpu.read_vector(instruction, 1)?;
    let control = instruction.immediate as u8;
    let characters = |vector: &Vector, register| -> Option<Vec<i64>> {
        let is_signed = control & 2 != 0;
        let widen = |byte: u64| {
            if is_signed {
                signed(byte, 1)
            } else {
                byte as i64
            }
        };
        let places = 0..length(cpu, register, vector)?;
        places.map(|at| vector.lane(at, 1).map(widen)).collect()
    };

    let strings = characters(&pattern, RAX).zip(characters(&text, RDX));
    let outcome = strings.map(|(pattern, text)| search(&pattern, &text, control));
    cpu.registers.set(RCX, 4, outcome.map(|(index, _)| index));
    cpu.registers
        .flags
        .set(STATUS, outcome.map(|(_, flags)| flags));
    Ok(())
}

/// The index that `control` asks for, and the flags.
fn search(pattern: &[i64], text: &[i64], control: u8) -> (u64, u32) {
    let matches_at = |at: usize| match control >> 2 & 3 {
        0 => text.get(at).is_some_and(|it| pattern.contains(it)),
        1 => text.get(at).is_some_and(|it| {
            let mut ranges = pattern.chunks_exact(2);
            ranges.any(|range| (range[0]..=range[1]).contains(it))
        }),
        2 => text.get(at) == pattern.get(at),
        _ => (at..16)
            .zip(pattern)
            .all(|(at, wanted)| text.get(at) == Some(wanted)),
    };
    let negated = match control >> 4 & 3 {
        1 => low_bits(16),
        3 => low_bits(text.len()),
        _ => 0,
    };
    let found = (0..16)
        .map(|at| u64::from(matches_at(at)) << at)
        .sum::<u64>()
        ^ negated;

    let wants_last = control & 0x40 != 0;
    let index = match found {
        0 => 16,
        _ if wants_last => found.ilog2(),
        _ => found.trailing_zeros(),
    };
    let flags = when(found != 0, CARRY)
        | when(text.len() < 16, ZERO)
        | when(pattern.len() < 16, SIGN)
        | when(found & 1 == 1, OVERFLOW);
    (index.into(), flags)
}
