//! Shifts and rotations of general registers.

use iced_x86::Mnemonic as M;

use super::super::{Step, mask, signed};
use super::decode::Decoded;
use super::flags::{CARRY, OVERFLOW, STATUS, of_result, when};
use super::{Cpu, Handler};

/// Gives the result for a value, a count and a size, and the last bit that was shifted out.
trait Shift: Fn(u64, u32, usize) -> (u64, bool) {}
impl<F: Fn(u64, u32, usize) -> (u64, bool)> Shift for F {}

pub fn handler(mnemonic: M) -> Option<Handler> {
    Some(match mnemonic {
        M::Shl | M::Sal => |cpu, it| shift(cpu, it, 1, STATUS, left),
        M::Shr => |cpu, it| shift(cpu, it, 1, STATUS, right),
        M::Sar => |cpu, it| shift(cpu, it, 1, STATUS, right_signed),
        M::Rol => |cpu, it| shift(cpu, it, 1, CARRY | OVERFLOW, rotate_left),
        M::Ror => |cpu, it| shift(cpu, it, 1, CARRY | OVERFLOW, rotate_right),
        M::Shlx => |cpu, it| shift_without_flags(cpu, it, left),
        M::Shrx => |cpu, it| shift_without_flags(cpu, it, right),
        M::Sarx => |cpu, it| shift_without_flags(cpu, it, right_signed),
        M::Rorx => |cpu, it| shift_without_flags(cpu, it, rotate_right),
        M::Shld => |cpu, it| {
            shift_double(cpu, it, |value, fill, count, size| {
                let (shifted, carry) = left(value, count, size);
                (shifted | fill >> (8 * size as u32 - count), carry)
            })
        },
        M::Shrd => |cpu, it| {
            shift_double(cpu, it, |value, fill, count, size| {
                let (shifted, carry) = right(value, count, size);
                (shifted | fill << (8 * size as u32 - count), carry)
            })
        },
        _ => return None,
    })
}

fn left(value: u64, count: u32, size: usize) -> (u64, bool) {
    let wide = u128::from(value) << count;
    (wide as u64, wide >> (8 * size) & 1 == 1)
}

fn right(value: u64, count: u32, _: usize) -> (u64, bool) {
    (value >> count, value >> count.saturating_sub(1) & 1 == 1)
}

fn right_signed(value: u64, count: u32, size: usize) -> (u64, bool) {
    let value = signed(value, size);
    (
        (value >> count) as u64,
        value >> count.saturating_sub(1) & 1 == 1,
    )
}

fn rotate_left(value: u64, count: u32, size: usize) -> (u64, bool) {
    let wide = u128::from(value) << (count % (8 * size as u32));
    let result = (wide | wide >> (8 * size)) as u64 & mask(size);
    (result, result & 1 == 1)
}

fn rotate_right(value: u64, count: u32, size: usize) -> (u64, bool) {
    let width = 8 * size as u32;
    let (result, _) = rotate_left(value, width - count % width, size);
    (result, signed(result, size) < 0)
}

/// The CPU looks only at the low bits of a count.
fn read_count(cpu: &mut Cpu, instruction: &Decoded, operand: usize) -> Step<Option<u32>> {
    let limit = if instruction.size(0) == 8 { 64 } else { 32 };
    Ok(cpu
        .read(instruction, operand)?
        .map(|count| count as u32 % limit))
}

#[inline]
fn shift(
    cpu: &mut Cpu,
    instruction: &Decoded,
    count_operand: usize,
    changed_flags: u32,
    operation: impl Shift,
) -> Step {
    let size = instruction.size(0);
    let value = cpu.read(instruction, 0)?;
    let count = read_count(cpu, instruction, count_operand)?;
    if count == Some(0) {
        return cpu.write(instruction, 0, value);
    }
    let Some((value, count)) = value.zip(count) else {
        cpu.registers.flags.set(changed_flags, None);
        return cpu.write(instruction, 0, None);
    };

    let (result, carry) = operation(value, count, size);
    let changes_sign = signed(value ^ result, size) < 0;
    let bits = of_result(result, size) | when(carry, CARRY) | when(changes_sign, OVERFLOW);
    let undefined = when(count != 1, OVERFLOW) | when(count as usize >= 8 * size, CARRY);
    cpu.registers.flags.set(changed_flags, Some(bits));
    cpu.registers.flags.set(undefined, None);
    cpu.write(instruction, 0, Some(result))
}

fn shift_without_flags(cpu: &mut Cpu, instruction: &Decoded, operation: impl Shift) -> Step {
    let value = cpu.read(instruction, 1)?;
    let count = read_count(cpu, instruction, 2)?;
    let size = instruction.size(0);
    let result = value
        .zip(count)
        .map(|(value, count)| operation(value, count, size).0);
    cpu.write(instruction, 0, result)
}

fn shift_double(
    cpu: &mut Cpu,
    instruction: &Decoded,
    operation: fn(u64, u64, u32, usize) -> (u64, bool),
) -> Step {
    // With 16 bits, the count can exceed the size, and the result is then undefined.
    let Some(fill) = cpu
        .read(instruction, 1)?
        .filter(|_| instruction.size(0) > 2)
    else {
        cpu.registers.flags.set(STATUS, None);
        return cpu.write(instruction, 0, None);
    };
    shift(cpu, instruction, 2, STATUS, |value, count, size| {
        operation(value, fill, count, size)
    })
}
