//! Scalar floating point, and the four basic operations on vectors of it.

use std::cmp::Ordering;

use iced_x86::{EncodingKind, Instruction, Mnemonic as M};

use super::super::float::{decode, encode, from_integer, fused};
use super::super::vector::Vector;
use super::super::{Step, signed};
use super::decode::Decoded;
use super::flags::{CARRY, PARITY, STATUS, ZERO};
use super::{Cpu, Handler};

pub fn handler(instruction: &Instruction) -> Option<Handler> {
    // An EVEX prefix can choose another rounding, or mask a scalar.
    let is_plain = instruction.encoding() != EncodingKind::EVEX;
    is_plain.then(|| arithmetic(instruction.mnemonic()).or(conversion(instruction.mnemonic())))?
}

fn arithmetic(mnemonic: M) -> Option<Handler> {
    Some(match mnemonic {
        M::Addss | M::Vaddss => |cpu, it| scalar(cpu, it, 4, |a, b| a + b),
        M::Addsd | M::Vaddsd => |cpu, it| scalar(cpu, it, 8, |a, b| a + b),
        M::Subss | M::Vsubss => |cpu, it| scalar(cpu, it, 4, |a, b| a - b),
        M::Subsd | M::Vsubsd => |cpu, it| scalar(cpu, it, 8, |a, b| a - b),
        M::Mulss | M::Vmulss => |cpu, it| scalar(cpu, it, 4, |a, b| a * b),
        M::Mulsd | M::Vmulsd => |cpu, it| scalar(cpu, it, 8, |a, b| a * b),
        M::Divss | M::Vdivss => |cpu, it| scalar(cpu, it, 4, |a, b| a / b),
        M::Divsd | M::Vdivsd => |cpu, it| scalar(cpu, it, 8, |a, b| a / b),
        M::Minss | M::Vminss => |cpu, it| scalar(cpu, it, 4, |a, b| if a < b { a } else { b }),
        M::Minsd | M::Vminsd => |cpu, it| scalar(cpu, it, 8, |a, b| if a < b { a } else { b }),
        M::Maxss | M::Vmaxss => |cpu, it| scalar(cpu, it, 4, |a, b| if a > b { a } else { b }),
        M::Maxsd | M::Vmaxsd => |cpu, it| scalar(cpu, it, 8, |a, b| if a > b { a } else { b }),
        M::Sqrtss | M::Vsqrtss => |cpu, it| unary(cpu, it, 4, 4, f64::sqrt),
        M::Sqrtsd | M::Vsqrtsd => |cpu, it| unary(cpu, it, 8, 8, f64::sqrt),
        M::Addps | M::Vaddps => |cpu, it| packed(cpu, it, 4, |a, b| a + b),
        M::Addpd | M::Vaddpd => |cpu, it| packed(cpu, it, 8, |a, b| a + b),
        M::Subps | M::Vsubps => |cpu, it| packed(cpu, it, 4, |a, b| a - b),
        M::Subpd | M::Vsubpd => |cpu, it| packed(cpu, it, 8, |a, b| a - b),
        M::Mulps | M::Vmulps => |cpu, it| packed(cpu, it, 4, |a, b| a * b),
        M::Mulpd | M::Vmulpd => |cpu, it| packed(cpu, it, 8, |a, b| a * b),
        M::Divps | M::Vdivps => |cpu, it| packed(cpu, it, 4, |a, b| a / b),
        M::Divpd | M::Vdivpd => |cpu, it| packed(cpu, it, 8, |a, b| a / b),
        M::Vfmadd132sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [a, c, b]),
        M::Vfmadd213sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [b, a, c]),
        M::Vfmadd231sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [b, c, a]),
        M::Vfmsub132sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [a, c, -b]),
        M::Vfmsub213sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [b, a, -c]),
        M::Vfmsub231sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [b, c, -a]),
        M::Vfnmadd132sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [-a, c, b]),
        M::Vfnmadd213sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [-b, a, c]),
        M::Vfnmadd231sd => |cpu, it| multiply_add(cpu, it, |[a, b, c]| [-b, c, a]),
        M::Comiss | M::Ucomiss | M::Vcomiss | M::Vucomiss => |cpu, it| compare(cpu, it, 4),
        M::Comisd | M::Ucomisd | M::Vcomisd | M::Vucomisd => |cpu, it| compare(cpu, it, 8),
        M::Cmpss => |cpu, it| compare_to_mask(cpu, it, 4),
        M::Cmpsd => |cpu, it| compare_to_mask(cpu, it, 8),
        _ => return None,
    })
}

fn conversion(mnemonic: M) -> Option<Handler> {
    Some(match mnemonic {
        M::Cvtss2sd | M::Vcvtss2sd => |cpu, it| unary(cpu, it, 4, 8, |number| number),
        M::Cvtsd2ss | M::Vcvtsd2ss => |cpu, it| unary(cpu, it, 8, 4, |number| number),
        M::Cvtsi2ss | M::Vcvtsi2ss => |cpu, it| convert_integer(cpu, it, 4),
        M::Cvtsi2sd | M::Vcvtsi2sd => |cpu, it| convert_integer(cpu, it, 8),
        M::Cvttss2si | M::Vcvttss2si => |cpu, it| truncate(cpu, it, 4),
        M::Cvttsd2si | M::Vcvttsd2si => |cpu, it| truncate(cpu, it, 8),
        M::Roundsd | M::Vroundsd => |cpu, it| {
            let round = match it.immediate & 7 {
                1 => f64::floor,
                2 => f64::ceil,
                3 => f64::trunc,
                _ => f64::round_ties_even,
            };
            unary(cpu, it, 8, 8, round)
        },
        _ => return None,
    })
}

fn read_number(
    cpu: &mut Cpu,
    instruction: &Decoded,
    operand: usize,
    size: usize,
) -> Step<Option<f64>> {
    let bits = cpu.read_vector(instruction, operand)?.lane(0, size);
    Ok(decode(bits, size))
}

fn read_numbers(
    cpu: &mut Cpu,
    instruction: &Decoded,
    first: usize,
    size: usize,
) -> Step<Option<(f64, f64)>> {
    let left = read_number(cpu, instruction, first, size)?;
    let right = read_number(cpu, instruction, first + 1, size)?;
    Ok(left.zip(right))
}

/// Writes the low lane. The others come from the first source.
fn write_scalar(cpu: &mut Cpu, instruction: &Decoded, size: usize, bits: Option<u64>) -> Step {
    let mut result = cpu.read_vector(instruction, instruction.sources().0)?;
    result.set_lane(0, size, bits);
    cpu.write_vector(instruction, size, result)
}

fn scalar(
    cpu: &mut Cpu,
    instruction: &Decoded,
    size: usize,
    operation: fn(f64, f64) -> f64,
) -> Step {
    let pair = read_numbers(cpu, instruction, instruction.sources().0, size)?;
    let result = pair.map(|(a, b)| operation(a, b));
    write_scalar(cpu, instruction, size, encode(result, size))
}

fn unary(
    cpu: &mut Cpu,
    instruction: &Decoded,
    from: usize,
    to: usize,
    operation: fn(f64) -> f64,
) -> Step {
    let number = read_number(cpu, instruction, instruction.sources().1, from)?;
    write_scalar(cpu, instruction, to, encode(number.map(operation), to))
}

fn packed(
    cpu: &mut Cpu,
    instruction: &Decoded,
    size: usize,
    operation: fn(f64, f64) -> f64,
) -> Step {
    let (left, right) = cpu.read_sources(instruction)?;
    let result = Vector::from_lanes(instruction.size(0), size, |index| {
        let a = decode(left.lane(index, size), size)?;
        let b = decode(right.lane(index, size), size)?;
        encode(Some(operation(a, b)), size)
    });
    cpu.write_vector(instruction, size, result)
}

/// `arrange` puts the three operands in the order of two factors and an addend.
fn multiply_add(cpu: &mut Cpu, instruction: &Decoded, arrange: fn([f64; 3]) -> [f64; 3]) -> Step {
    let mut result = cpu.read_vector(instruction, 0)?;
    let first = decode(result.lane(0, 8), 8);
    let others = read_numbers(cpu, instruction, 1, 8)?;

    let bits = first.zip(others).and_then(|(first, (second, third))| {
        let [a, b, c] = arrange([first, second, third]);
        fused(a, b, c, 8)
    });
    result.set_lane(0, 8, bits);
    cpu.write_vector(instruction, 8, result)
}

fn compare(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    let flags = read_numbers(cpu, instruction, 0, size)?.map(|(a, b)| match a.partial_cmp(&b) {
        Some(Ordering::Greater) => 0,
        Some(Ordering::Less) => CARRY,
        Some(Ordering::Equal) => ZERO,
        None => ZERO | PARITY | CARRY,
    });
    cpu.registers.flags.set(STATUS, flags);
    Ok(())
}

fn compare_to_mask(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    let verdict = read_numbers(cpu, instruction, 0, size)?.map(|(a, b)| {
        let holds = match instruction.immediate % 4 {
            0 => a == b,
            1 => a < b,
            2 => a <= b,
            _ => a.is_nan() || b.is_nan(),
        };
        let is_negated = instruction.immediate & 4 != 0;
        u64::from(holds != is_negated).wrapping_neg()
    });
    write_scalar(cpu, instruction, size, verdict)
}

fn convert_integer(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    let source = instruction.sources().1;
    let integer = cpu.read(instruction, source)?;
    let integer = integer.map(|integer| signed(integer, instruction.size(source)));
    let bits = integer.map(|integer| from_integer(integer.into(), size));
    write_scalar(cpu, instruction, size, bits)
}

/// A number that is out of range, or no number, gives the most negative integer.
fn truncate(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    let sign_bit = 1u64 << (8 * instruction.size(0) - 1);
    let integer = read_number(cpu, instruction, 1, size)?.map(|number| {
        let fits = number.trunc().abs() < sign_bit as f64;
        if fits { number as i64 as u64 } else { sign_bit }
    });
    cpu.write(instruction, 0, integer)
}
