//! The mask registers of AVX-512, as far as the C library's string functions use them.

use iced_x86::Mnemonic as M;

use super::super::{Step, mask};
use super::decode::Decoded;
use super::flags::{CARRY, STATUS, ZERO, when};
use super::{Cpu, Handler};

pub fn handler(mnemonic: M) -> Option<Handler> {
    Some(match mnemonic {
        M::Kmovb => |cpu, it| combine(cpu, it, 1, 1, |a, _| a),
        M::Kmovw => |cpu, it| combine(cpu, it, 2, 1, |a, _| a),
        M::Kmovd => |cpu, it| combine(cpu, it, 4, 1, |a, _| a),
        M::Kmovq => |cpu, it| combine(cpu, it, 8, 1, |a, _| a),
        M::Knotd => |cpu, it| combine(cpu, it, 4, 1, |a, _| !a),
        M::Knotq => |cpu, it| combine(cpu, it, 8, 1, |a, _| !a),
        M::Kord => |cpu, it| combine(cpu, it, 4, 2, |a, b| a | b),
        M::Korq => |cpu, it| combine(cpu, it, 8, 2, |a, b| a | b),
        M::Kandd => |cpu, it| combine(cpu, it, 4, 2, |a, b| a & b),
        M::Kandq => |cpu, it| combine(cpu, it, 8, 2, |a, b| a & b),
        M::Kxnord => |cpu, it| combine(cpu, it, 4, 2, |a, b| !(a ^ b)),
        M::Kxnorq => |cpu, it| combine(cpu, it, 8, 2, |a, b| !(a ^ b)),
        M::Kunpckbw => |cpu, it| combine(cpu, it, 2, 2, |a, b| a << 8 | b & mask(1)),
        M::Kunpckdq => |cpu, it| combine(cpu, it, 8, 2, |a, b| a << 32 | b & mask(4)),
        M::Kortestb => |cpu, it| test(cpu, it, 1, |a, b| (a | b, !(a | b))),
        M::Kortestw => |cpu, it| test(cpu, it, 2, |a, b| (a | b, !(a | b))),
        M::Kortestd => |cpu, it| test(cpu, it, 4, |a, b| (a | b, !(a | b))),
        M::Kortestq => |cpu, it| test(cpu, it, 8, |a, b| (a | b, !(a | b))),
        M::Ktestd => |cpu, it| test(cpu, it, 4, |a, b| (a & b, !a & b)),
        M::Ktestq => |cpu, it| test(cpu, it, 8, |a, b| (a & b, !a & b)),
        _ => return None,
    })
}

/// `operation` takes operand 1 and the operand `last`.
fn combine(
    cpu: &mut Cpu,
    instruction: &Decoded,
    size: usize,
    last: usize,
    operation: fn(u64, u64) -> u64,
) -> Step {
    let pair = cpu.read_pair(instruction, 1, last)?;
    cpu.write(
        instruction,
        0,
        pair.map(|(a, b)| operation(a, b) & mask(size)),
    )
}

/// `operation` gives the two values that set the zero flag and the carry flag by being 0.
fn test(
    cpu: &mut Cpu,
    instruction: &Decoded,
    size: usize,
    operation: fn(u64, u64) -> (u64, u64),
) -> Step {
    let flags = cpu.read_pair(instruction, 0, 1)?.map(|(a, b)| {
        let (for_zero, for_carry) = operation(a, b);
        when(for_zero & mask(size) == 0, ZERO) | when(for_carry & mask(size) == 0, CARRY)
    });
    cpu.registers.flags.set(STATUS, flags);
    Ok(())
}
