//! Integer operations on each lane of a vector, and comparisons of lanes.

use iced_x86::Mnemonic as M;

use super::super::vector::Vector;
use super::super::{Step, low_bits, signed};
use super::decode::{Decoded, Operand};
use super::flags::{CARRY, STATUS, ZERO, when};
use super::{Cpu, Handler};

pub fn handler(mnemonic: M) -> Option<Handler> {
    Some(match mnemonic {
        M::Pxor | M::Vpxor | M::Xorps | M::Vxorps | M::Vpxord => |cpu, it| exclusive_or(cpu, it, 4),
        M::Xorpd | M::Vxorpd | M::Vpxorq => |cpu, it| exclusive_or(cpu, it, 8),
        M::Pand | M::Vpand | M::Andps | M::Vandps | M::Vpandd => {
            |cpu, it| combine(cpu, it, 4, |a, b| a & b)
        }
        M::Andpd | M::Vandpd | M::Vpandq => |cpu, it| combine(cpu, it, 8, |a, b| a & b),
        M::Pandn | M::Vpandn | M::Andnps | M::Vandnps | M::Vpandnd => {
            |cpu, it| combine(cpu, it, 4, |a, b| !a & b)
        }
        M::Andnpd | M::Vandnpd | M::Vpandnq => |cpu, it| combine(cpu, it, 8, |a, b| !a & b),
        M::Por | M::Vpor | M::Orps | M::Vorps | M::Vpord => {
            |cpu, it| combine(cpu, it, 4, |a, b| a | b)
        }
        M::Orpd | M::Vorpd | M::Vporq => |cpu, it| combine(cpu, it, 8, |a, b| a | b),
        M::Vpternlogd => |cpu, it| ternary_logic(cpu, it, 4),
        M::Vpternlogq => |cpu, it| ternary_logic(cpu, it, 8),

        M::Paddb | M::Vpaddb => |cpu, it| combine(cpu, it, 1, u64::wrapping_add),
        M::Paddw | M::Vpaddw => |cpu, it| combine(cpu, it, 2, u64::wrapping_add),
        M::Paddd | M::Vpaddd => |cpu, it| combine(cpu, it, 4, u64::wrapping_add),
        M::Paddq | M::Vpaddq => |cpu, it| combine(cpu, it, 8, u64::wrapping_add),
        M::Psubb | M::Vpsubb => |cpu, it| combine(cpu, it, 1, u64::wrapping_sub),
        M::Psubw | M::Vpsubw => |cpu, it| combine(cpu, it, 2, u64::wrapping_sub),
        M::Psubd | M::Vpsubd => |cpu, it| combine(cpu, it, 4, u64::wrapping_sub),
        M::Psubq | M::Vpsubq => |cpu, it| combine(cpu, it, 8, u64::wrapping_sub),
        M::Pminub | M::Vpminub => |cpu, it| combine(cpu, it, 1, u64::min),
        M::Pminud | M::Vpminud => |cpu, it| combine(cpu, it, 4, u64::min),
        M::Pmaxub | M::Vpmaxub => |cpu, it| combine(cpu, it, 1, u64::max),

        M::Pcmpeqb | M::Vpcmpeqb => |cpu, it| equal(cpu, it, 1),
        M::Pcmpeqw | M::Vpcmpeqw => |cpu, it| equal(cpu, it, 2),
        M::Pcmpeqd | M::Vpcmpeqd => |cpu, it| equal(cpu, it, 4),
        M::Pcmpeqq | M::Vpcmpeqq => |cpu, it| equal(cpu, it, 8),
        M::Pcmpgtb | M::Vpcmpgtb => |cpu, it| greater(cpu, it, 1),
        M::Pcmpgtw | M::Vpcmpgtw => |cpu, it| greater(cpu, it, 2),
        M::Pcmpgtd | M::Vpcmpgtd => |cpu, it| greater(cpu, it, 4),
        M::Pcmpgtq | M::Vpcmpgtq => |cpu, it| greater(cpu, it, 8),
        M::Vpcmpb => |cpu, it| by_predicate(cpu, it, 1, true),
        M::Vpcmpub => |cpu, it| by_predicate(cpu, it, 1, false),
        M::Vpcmpd => |cpu, it| by_predicate(cpu, it, 4, true),
        M::Vpcmpud => |cpu, it| by_predicate(cpu, it, 4, false),
        M::Vptestmb => |cpu, it| compare(cpu, it, 1, |a, b| a & b != 0),
        M::Vptestmd => |cpu, it| compare(cpu, it, 4, |a, b| a & b != 0),
        M::Vptestnmb => |cpu, it| compare(cpu, it, 1, |a, b| a & b == 0),
        M::Vptestnmd => |cpu, it| compare(cpu, it, 4, |a, b| a & b == 0),

        M::Pmovmskb | M::Vpmovmskb => |cpu, it| gather_signs(cpu, it, 1),
        M::Movmskps | M::Vmovmskps => |cpu, it| gather_signs(cpu, it, 4),
        M::Movmskpd | M::Vmovmskpd => |cpu, it| gather_signs(cpu, it, 8),
        M::Ptest | M::Vptest => test,
        _ => return None,
    })
}

#[inline]
pub fn combine(
    cpu: &mut Cpu,
    instruction: &Decoded,
    size: usize,
    operation: impl Fn(u64, u64) -> u64,
) -> Step {
    let (left, right) = cpu.read_sources(instruction)?;
    let result = Vector::from_lanes(instruction.size(0), size, |index| {
        Some(operation(left.lane(index, size)?, right.lane(index, size)?))
    });
    cpu.write_vector(instruction, size, result)
}

/// Whether both sources are one register, as in the idioms that set all of its bits or none.
fn is_with_itself(instruction: &Decoded) -> bool {
    let (first, second) = instruction.sources();
    instruction.operands[first] == instruction.operands[second]
}

fn exclusive_or(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    if is_with_itself(instruction) {
        return cpu.write_vector(instruction, size, Vector::ZERO);
    }
    combine(cpu, instruction, size, |a, b| a ^ b)
}

/// The immediate is a truth table, indexed by a bit of each of the three operands.
fn ternary_logic(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    let first = cpu.read_vector(instruction, 0)?;
    let (second, third) = cpu.read_sources(instruction)?;
    let result = Vector::from_lanes(instruction.size(0), size, |index| {
        let inputs = [
            third.lane(index, size)?,
            second.lane(index, size)?,
            first.lane(index, size)?,
        ];
        let matching = |row: u64| {
            let literal = |at: usize| {
                if row >> at & 1 == 1 {
                    inputs[at]
                } else {
                    !inputs[at]
                }
            };
            literal(0) & literal(1) & literal(2)
        };
        let rows = (0..8).filter(|row| instruction.immediate >> row & 1 == 1);
        Some(rows.map(matching).sum())
    });
    cpu.write_vector(instruction, size, result)
}

/// Fills each lane with the verdict, or gives a mask register a bit for each.
#[inline]
fn compare(
    cpu: &mut Cpu,
    instruction: &Decoded,
    size: usize,
    holds: impl Fn(u64, u64) -> bool,
) -> Step {
    if !matches!(instruction.operands[0], Operand::Mask { .. }) {
        return combine(cpu, instruction, size, |a, b| {
            u64::from(holds(a, b)).wrapping_neg()
        });
    }

    let (left, right) = cpu.read_sources(instruction)?;
    let verdicts = cpu.selected_lanes(instruction).and_then(|selected| {
        let indexes = (0..instruction.size(1) / size).filter(|index| selected >> index & 1 == 1);
        let verdict = |index| {
            let holds = holds(left.lane(index, size)?, right.lane(index, size)?);
            Some(u64::from(holds) << index)
        };
        indexes.map(verdict).sum()
    });
    cpu.write(instruction, 0, verdicts)
}

#[inline]
fn equal(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    if is_with_itself(instruction) && matches!(instruction.operands[0], Operand::Vector { .. }) {
        return cpu.write_vector(instruction, size, Vector::from_lanes(64, 8, |_| Some(!0)));
    }
    compare(cpu, instruction, size, |a, b| a == b)
}

fn greater(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    compare(cpu, instruction, size, |a, b| {
        signed(a, size) > signed(b, size)
    })
}

#[inline]
fn by_predicate(cpu: &mut Cpu, instruction: &Decoded, size: usize, is_signed: bool) -> Step {
    compare(cpu, instruction, size, |a, b| {
        let order = if is_signed {
            signed(a, size).cmp(&signed(b, size))
        } else {
            a.cmp(&b)
        };
        let holds = match instruction.immediate % 4 {
            0 => order.is_eq(),
            1 => order.is_lt(),
            2 => order.is_le(),
            _ => false,
        };
        let is_negated = instruction.immediate & 4 != 0;
        holds != is_negated
    })
}

#[inline]
fn gather_signs(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    let source = cpu.read_vector(instruction, 1)?;
    let sign = |index| Some(source.lane(index, size)? >> (8 * size - 1) << index);
    let signs = (0..instruction.size(1) / size).map(sign).sum();
    cpu.write(instruction, 0, signs)
}

fn test(cpu: &mut Cpu, instruction: &Decoded) -> Step {
    let size = instruction.size(0);
    let left = cpu.read_vector(instruction, 0)?;
    let right = cpu.read_vector(instruction, 1)?;
    let pairs = || left.bytes.iter().zip(&right.bytes).take(size);

    let is_known = !(left.known & right.known) & low_bits(size) == 0;
    let flags = when(pairs().all(|(a, b)| a & b == 0), ZERO)
        | when(pairs().all(|(a, b)| !a & b == 0), CARRY);
    cpu.registers.flags.set(STATUS, is_known.then_some(flags));
    Ok(())
}
