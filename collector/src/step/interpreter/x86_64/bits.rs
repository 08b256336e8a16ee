//! Testing, counting and gathering the bits of general registers.

use iced_x86::{Instruction, Mnemonic as M, OpKind};

use super::super::{End, Step, low_bits, mask, signed};
use super::decode::{Decoded, Operand};
use super::flags::{CARRY, OVERFLOW, PARITY, SIGN, STATUS, ZERO, of_result, when};
use super::{Cpu, Handler};

pub fn handler(instruction: &Instruction) -> Option<Handler> {
    // With a bit number in a register, these reach beyond their memory operand.
    let is_bit_string =
        instruction.op0_kind() == OpKind::Memory && instruction.op1_kind() == OpKind::Register;

    Some(match instruction.mnemonic() {
        M::Bt | M::Bts | M::Btr | M::Btc if is_bit_string => test_in_string,
        M::Bt | M::Bts | M::Btr | M::Btc => |cpu, it| {
            let number = cpu.read(it, 1)?;
            test(cpu, it, number)
        },
        M::Bsf => |cpu, it| scan(cpu, it, u64::trailing_zeros),
        M::Bsr => |cpu, it| scan(cpu, it, u64::ilog2),
        M::Tzcnt => |cpu, it| count(cpu, it, |value, width| value.trailing_zeros().min(width)),
        M::Lzcnt => |cpu, it| count(cpu, it, |value, width| value.leading_zeros() + width - 64),
        M::Popcnt => |cpu, it| {
            let value = cpu.read(it, 1)?;
            cpu.registers
                .flags
                .set(STATUS, value.map(|value| when(value == 0, ZERO)));
            cpu.write(it, 0, value.map(|value| value.count_ones().into()))
        },
        M::Bswap if instruction.op0_register().size() > 2 => |cpu, it| swap_bytes(cpu, it, 0),
        M::Movbe => |cpu, it| swap_bytes(cpu, it, 1),
        M::Blsr => |cpu, it| manipulate(cpu, it, 1, |a, _| (a & a.wrapping_sub(1), a == 0)),
        M::Blsmsk => |cpu, it| manipulate(cpu, it, 1, |a, _| (a ^ a.wrapping_sub(1), a == 0)),
        M::Blsi => |cpu, it| manipulate(cpu, it, 1, |a, _| (a & a.wrapping_neg(), a != 0)),
        M::Andn => |cpu, it| manipulate(cpu, it, 2, |a, b| (!a & b, false)),
        M::Bzhi => |cpu, it| {
            manipulate(cpu, it, 2, |value, count| {
                let count = usize::from(count as u8);
                (value & low_bits(count.min(64)), count >= 8 * it.size(0))
            })
        },
        M::Pext => |cpu, it| gather(cpu, it, |value, (rank, place)| (value >> place & 1) << rank),
        M::Pdep => |cpu, it| gather(cpu, it, |value, (rank, place)| (value >> rank & 1) << place),
        _ => return None,
    })
}

fn test(cpu: &mut Cpu, instruction: &Decoded, number: Option<u64>) -> Step {
    let width = 8 * instruction.size(0) as u64;
    let bit = number.map(|number| 1 << (number % width));
    let pair = cpu.read(instruction, 0)?.zip(bit);
    cpu.registers.flags.set(OVERFLOW | SIGN | PARITY, None);
    cpu.registers.flags.set(
        CARRY,
        pair.map(|(value, bit)| when(value & bit != 0, CARRY)),
    );

    let result = match instruction.mnemonic {
        M::Bts => pair.map(|(value, bit)| value | bit),
        M::Btr => pair.map(|(value, bit)| value & !bit),
        M::Btc => pair.map(|(value, bit)| value ^ bit),
        _ => return Ok(()),
    };
    cpu.write(instruction, 0, result)
}

fn test_in_string(cpu: &mut Cpu, instruction: &Decoded) -> Step {
    let size = instruction.size(0);
    let number = cpu.read(instruction, 1)?.ok_or(End::Unsupported)?;
    let words = signed(number, size).div_euclid(8 * size as i64);

    let mut moved = *instruction;
    let displacement = &mut moved.address.displacement;
    *displacement = displacement.wrapping_add_signed(words * size as i64);
    test(cpu, &moved, Some(number))
}

fn scan(cpu: &mut Cpu, instruction: &Decoded, find: fn(u64) -> u32) -> Step {
    let value = cpu.read(instruction, 1)?;
    cpu.registers
        .flags
        .set_only(ZERO, value.map(|value| when(value == 0, ZERO)));

    let place = value
        .filter(|&value| value != 0)
        .map(|value| find(value).into());
    if let (None, Operand::General { number, .. }) = (place, instruction.operands[0]) {
        // For a source of 0, CPUs differ even in whether they clear the upper half.
        cpu.registers.set(number, 8, None);
        return Ok(());
    }
    cpu.write(instruction, 0, place)
}

fn count(cpu: &mut Cpu, instruction: &Decoded, zeros: fn(u64, u32) -> u32) -> Step {
    let width = 8 * instruction.size(0) as u32;
    let count = cpu.read(instruction, 1)?.map(|value| zeros(value, width));
    let flags = count.map(|count| when(count == width, CARRY) | when(count == 0, ZERO));
    cpu.registers.flags.set_only(CARRY | ZERO, flags);
    cpu.write(instruction, 0, count.map(u64::from))
}

fn swap_bytes(cpu: &mut Cpu, instruction: &Decoded, source: usize) -> Step {
    let unused = 64 - 8 * instruction.size(0);
    let value = cpu.read(instruction, source)?;
    cpu.write(
        instruction,
        0,
        value.map(|value| value.swap_bytes() >> unused),
    )
}

/// `operation` takes operand 1 and the operand `last`, and gives the result and the carry.
fn manipulate(
    cpu: &mut Cpu,
    instruction: &Decoded,
    last: usize,
    operation: impl Fn(u64, u64) -> (u64, bool),
) -> Step {
    let size = instruction.size(0);
    let outcome = cpu
        .read_pair(instruction, 1, last)?
        .map(|(a, b)| operation(a, b));
    let flags = outcome.map(|(result, carry)| of_result(result, size) | when(carry, CARRY));
    cpu.registers.flags.set_only(STATUS & !PARITY, flags);
    cpu.write(
        instruction,
        0,
        outcome.map(|(result, _)| result & mask(size)),
    )
}

/// `moved` gets the rank and the place of each set bit of the selector, and moves one bit.
fn gather(cpu: &mut Cpu, instruction: &Decoded, moved: fn(u64, (usize, u32)) -> u64) -> Step {
    let result = cpu.read_pair(instruction, 1, 2)?.map(|(value, selector)| {
        let places = (0..64).filter(|place| selector >> place & 1 == 1);
        places.enumerate().map(|bit| moved(value, bit)).sum()
    });
    cpu.write(instruction, 0, result)
}
