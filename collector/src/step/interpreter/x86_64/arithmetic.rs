//! Integer arithmetic and logic.

use iced_x86::{Instruction, Mnemonic as M, OpKind};

use super::super::{End, Step, mask, signed};
use super::decode::Decoded;
use super::flags::{CARRY, OVERFLOW, STATUS, of_result, when};
use super::registers::{RAX, RDX};
use super::{Cpu, Handler};

/// A result, and the status flags that go with it.
type Outcome = (u64, u32);

pub fn handler(instruction: &Instruction) -> Option<Handler> {
    let is_with_itself = instruction.op0_kind() == OpKind::Register
        && instruction.op1_kind() == OpKind::Register
        && instruction.op0_register() == instruction.op1_register();
    let is_with_all_ones = instruction.try_immediate(1).is_ok_and(|it| it == u64::MAX);

    Some(match instruction.mnemonic() {
        // These idioms give the same whatever the register held, so they make an unknown one known.
        M::Xor | M::Sub if is_with_itself => |cpu, it| finish(cpu, it, Some(logic(0, it.size(0)))),
        M::Or if is_with_all_ones => |cpu, it| finish(cpu, it, Some(logic(!0, it.size(0)))),
        M::Sbb if is_with_itself => |cpu, it| {
            let borrow = cpu.registers.flags.get(CARRY);
            finish(
                cpu,
                it,
                borrow.map(|borrow| subtract(0, 0, borrow, it.size(0))),
            )
        },

        M::Add => |cpu, it| binary(cpu, it, |a, b, size| Some(add(a, b, false, size))),
        M::Sub => |cpu, it| binary(cpu, it, |a, b, size| Some(subtract(a, b, false, size))),
        M::And => |cpu, it| binary(cpu, it, |a, b, size| Some(logic(a & b, size))),
        M::Or => |cpu, it| binary(cpu, it, |a, b, size| Some(logic(a | b, size))),
        M::Xor => |cpu, it| binary(cpu, it, |a, b, size| Some(logic(a ^ b, size))),
        M::Adc => |cpu, it| {
            let carry = cpu.registers.flags.get(CARRY);
            binary(cpu, it, |a, b, size| Some(add(a, b, carry?, size)))
        },
        M::Sbb => |cpu, it| {
            let borrow = cpu.registers.flags.get(CARRY);
            binary(cpu, it, |a, b, size| Some(subtract(a, b, borrow?, size)))
        },
        M::Cmp => |cpu, it| compare(cpu, it, |a, b, size| subtract(a, b, false, size)),
        M::Test => |cpu, it| compare(cpu, it, |a, b, size| logic(a & b, size)),
        M::Inc => |cpu, it| unary(cpu, it, STATUS & !CARRY, |a, size| add(a, 1, false, size)),
        M::Dec => |cpu, it| {
            unary(cpu, it, STATUS & !CARRY, |a, size| {
                subtract(a, 1, false, size)
            })
        },
        M::Neg => |cpu, it| unary(cpu, it, STATUS, |a, size| subtract(0, a, false, size)),
        M::Not => |cpu, it| unary(cpu, it, 0, |a, _| (!a, 0)),
        M::Xadd if instruction.op0_kind() == OpKind::Memory => exchange_and_add,
        M::Cmpxchg if instruction.op0_kind() == OpKind::Memory => compare_and_exchange,
        M::Imul if instruction.op_count() == 2 => |cpu, it| multiply(cpu, it, 0),
        M::Imul if instruction.op_count() == 3 => |cpu, it| multiply(cpu, it, 1),
        M::Imul => |cpu, it| multiply_wide(cpu, it, true),
        M::Mul => |cpu, it| multiply_wide(cpu, it, false),
        M::Mulx => multiply_without_flags,
        M::Idiv => |cpu, it| divide(cpu, it, true),
        M::Div => |cpu, it| divide(cpu, it, false),
        _ => return None,
    })
}

#[inline]
fn add(a: u64, b: u64, carry: bool, size: usize) -> Outcome {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    let carries = signed(a & b | (a | b) & !sum, size) < 0;
    let overflows = signed((a ^ sum) & (b ^ sum), size) < 0;
    (
        sum,
        of_result(sum, size) | when(carries, CARRY) | when(overflows, OVERFLOW),
    )
}

#[inline]
fn subtract(a: u64, b: u64, borrow: bool, size: usize) -> Outcome {
    let (difference, flags) = add(a, !b, !borrow, size);
    (difference, flags ^ CARRY)
}

#[inline]
fn logic(result: u64, size: usize) -> Outcome {
    (result, of_result(result, size))
}

#[inline(always)]
fn finish(cpu: &mut Cpu, instruction: &Decoded, outcome: Option<Outcome>) -> Step {
    cpu.registers
        .flags
        .set(STATUS, outcome.map(|(_, flags)| flags));
    cpu.write(instruction, 0, outcome.map(|(result, _)| result))
}

#[inline]
fn binary(
    cpu: &mut Cpu,
    instruction: &Decoded,
    operation: impl Fn(u64, u64, usize) -> Option<Outcome>,
) -> Step {
    let pair = cpu.read_pair(instruction, 0, 1)?;
    let outcome = pair.and_then(|(a, b)| operation(a, b, instruction.size(0)));
    finish(cpu, instruction, outcome)
}

#[inline]
fn compare(
    cpu: &mut Cpu,
    instruction: &Decoded,
    operation: impl Fn(u64, u64, usize) -> Outcome,
) -> Step {
    let pair = cpu.read_pair(instruction, 0, 1)?;
    let flags = pair.map(|(a, b)| operation(a, b, instruction.size(0)).1);
    cpu.registers.flags.set(STATUS, flags);
    Ok(())
}

#[inline]
fn unary(
    cpu: &mut Cpu,
    instruction: &Decoded,
    changed_flags: u32,
    operation: impl Fn(u64, usize) -> Outcome,
) -> Step {
    let value = cpu.read(instruction, 0)?;
    let outcome = value.map(|value| operation(value, instruction.size(0)));
    cpu.registers
        .flags
        .set(changed_flags, outcome.map(|(_, flags)| flags));
    cpu.write(instruction, 0, outcome.map(|(result, _)| result))
}

fn exchange_and_add(cpu: &mut Cpu, instruction: &Decoded) -> Step {
    let old = cpu.read(instruction, 0)?;
    binary(cpu, instruction, |a, b, size| Some(add(a, b, false, size)))?;
    cpu.write(instruction, 1, old)
}

fn compare_and_exchange(cpu: &mut Cpu, instruction: &Decoded) -> Step {
    let size = instruction.size(0);
    let found = cpu.read(instruction, 0)?;
    let new = cpu.read(instruction, 1)?;
    let pair = cpu.registers.get(RAX, size).zip(found);
    let flags = pair.map(|(expected, found)| subtract(expected, found, false, size).1);
    cpu.registers.flags.set(STATUS, flags);

    match pair.map(|(expected, found)| expected == found) {
        Some(true) => cpu.write(instruction, 0, new)?,
        Some(false) => {
            cpu.write(instruction, 0, found)?;
            cpu.registers.set(RAX, size, found);
        }
        None => {
            cpu.write(instruction, 0, None)?;
            cpu.registers.set(RAX, 8, None);
        }
    }
    Ok(())
}

/// The whole product, and the flags that tell whether it fits in `size` bytes.
fn product(a: u64, b: u64, size: usize, is_signed: bool) -> (u128, u32) {
    let widen = |value: u64| match is_signed {
        true => signed(value, size) as u128,
        false => (value & mask(size)).into(),
    };
    let product = widen(a).wrapping_mul(widen(b));
    (
        product,
        when(widen(product as u64) != product, CARRY | OVERFLOW),
    )
}

fn multiply(cpu: &mut Cpu, instruction: &Decoded, first: usize) -> Step {
    let pair = cpu.read_pair(instruction, first, first + 1)?;
    let outcome = pair.map(|(a, b)| product(a, b, instruction.size(0), true));
    cpu.registers
        .flags
        .set_only(CARRY | OVERFLOW, outcome.map(|(_, flags)| flags));
    cpu.write(instruction, 0, outcome.map(|(product, _)| product as u64))
}

fn multiply_wide(cpu: &mut Cpu, instruction: &Decoded, is_signed: bool) -> Step {
    let size = instruction.size(0);
    let pair = cpu.read(instruction, 0)?.zip(cpu.registers.get(RAX, size));
    let outcome = pair.map(|(a, b)| product(a, b, size, is_signed));
    cpu.registers
        .flags
        .set_only(CARRY | OVERFLOW, outcome.map(|(_, flags)| flags));

    let halves = outcome.map(|(product, _)| (product as u64, (product >> (8 * size)) as u64));
    set_halves(cpu, size, halves);
    Ok(())
}

fn multiply_without_flags(cpu: &mut Cpu, instruction: &Decoded) -> Step {
    let size = instruction.size(0);
    let pair = cpu.read(instruction, 2)?.zip(cpu.registers.get(RDX, size));
    let whole = pair.map(|(a, b)| product(a, b, size, false).0);
    cpu.write(instruction, 1, whole.map(|whole| whole as u64))?;
    cpu.write(
        instruction,
        0,
        whole.map(|whole| (whole >> (8 * size)) as u64),
    )
}

fn divide(cpu: &mut Cpu, instruction: &Decoded, is_signed: bool) -> Step {
    let size = instruction.size(0);
    let divisor = cpu.read(instruction, 0)?;
    let low = cpu.registers.get(RAX, size);
    let high = match size {
        1 => cpu.registers.high_byte(RAX),
        _ => cpu.registers.get(RDX, size),
    };

    let mut halves = None;
    if let (Some(high), Some(low), Some(divisor)) = (high, low, divisor) {
        let division = if is_signed {
            signed_division
        } else {
            unsigned_division
        };
        halves = Some(division(high, low, divisor, size).ok_or(End::Fault)?);
    }
    cpu.registers.flags.set(STATUS, None);
    set_halves(cpu, size, halves);
    Ok(())
}

/// The quotient and the remainder, unless the quotient does not fit.
fn unsigned_division(high: u64, low: u64, divisor: u64, size: usize) -> Option<(u64, u64)> {
    let dividend = u128::from(high) << (8 * size) | u128::from(low);
    let divisor = u128::from(divisor);
    (u128::from(high) < divisor).then(|| ((dividend / divisor) as u64, (dividend % divisor) as u64))
}

fn signed_division(high: u64, low: u64, divisor: u64, size: usize) -> Option<(u64, u64)> {
    let dividend = i128::from(signed(high, size)) << (8 * size) | i128::from(low);
    let divisor = i128::from(signed(divisor, size));
    let quotient = dividend.checked_div(divisor)?;
    let fits = i128::from(signed(quotient as u64, size)) == quotient;
    fits.then(|| (quotient as u64, (dividend % divisor) as u64))
}

/// Writes the low half to the accumulator, and the high half to `rdx`, or for bytes to `ah`.
fn set_halves(cpu: &mut Cpu, size: usize, halves: Option<(u64, u64)>) {
    let (low, high) = halves.unzip();
    cpu.registers.set(RAX, size, low);
    match size {
        1 => cpu.registers.set_high_byte(RAX, high),
        _ => cpu.registers.set(RDX, size, high),
    }
}
