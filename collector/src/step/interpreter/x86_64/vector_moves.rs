//! Moves of whole vectors, and of single lanes into and out of them.

use iced_x86::Mnemonic as M;

use super::super::vector::Vector;
use super::super::{End, Step};
use super::decode::{Decoded, Operand};
use super::{Cpu, Handler};

pub fn handler(mnemonic: M) -> Option<Handler> {
    Some(match mnemonic {
        M::Vmovdqu8 => |cpu, it| copy(cpu, it, 1),
        M::Vmovdqu16 => |cpu, it| copy(cpu, it, 2),
        M::Movaps | M::Movups | M::Vmovaps | M::Vmovups | M::Vmovdqa32 | M::Vmovdqu32 => {
            |cpu, it| copy(cpu, it, 4)
        }
        M::Movapd | M::Movupd | M::Vmovapd | M::Vmovupd | M::Vmovdqa64 | M::Vmovdqu64 => {
            |cpu, it| copy(cpu, it, 8)
        }
        M::Movdqa | M::Movdqu | M::Vmovdqa | M::Vmovdqu | M::Movntdq | M::Vmovntdq | M::Lddqu => {
            |cpu, it| copy(cpu, it, 8)
        }
        M::Movd | M::Vmovd => |cpu, it| copy_low_lane(cpu, it, 4),
        M::Movq | M::Vmovq => |cpu, it| copy_low_lane(cpu, it, 8),
        M::Movss | M::Vmovss => |cpu, it| copy_scalar(cpu, it, 4),
        M::Movsd | M::Vmovsd => |cpu, it| copy_scalar(cpu, it, 8),
        M::Movlps | M::Movlpd | M::Vmovlps | M::Vmovlpd => |cpu, it| copy_half(cpu, it, 0),
        M::Movhps | M::Movhpd | M::Vmovhps | M::Vmovhpd => |cpu, it| copy_half(cpu, it, 1),
        M::Movlhps | M::Vmovlhps => |cpu, it| insert(cpu, it, 8, 0, 1),
        M::Movhlps | M::Vmovhlps => |cpu, it| insert(cpu, it, 8, 1, 0),
        M::Pinsrb | M::Vpinsrb => |cpu, it| insert(cpu, it, 1, 0, it.immediate % 16),
        M::Pinsrw | M::Vpinsrw => |cpu, it| insert(cpu, it, 2, 0, it.immediate % 8),
        M::Pinsrd | M::Vpinsrd => |cpu, it| insert(cpu, it, 4, 0, it.immediate % 4),
        M::Pinsrq | M::Vpinsrq => |cpu, it| insert(cpu, it, 8, 0, it.immediate % 2),
        M::Pextrb | M::Vpextrb => |cpu, it| extract(cpu, it, 1, it.immediate % 16),
        M::Pextrw | M::Vpextrw => |cpu, it| extract(cpu, it, 2, it.immediate % 8),
        M::Pextrd | M::Vpextrd => |cpu, it| extract(cpu, it, 4, it.immediate % 4),
        M::Pextrq | M::Vpextrq => |cpu, it| extract(cpu, it, 8, it.immediate % 2),
        M::Vpbroadcastb => |cpu, it| broadcast(cpu, it, 1),
        M::Vpbroadcastw => |cpu, it| broadcast(cpu, it, 2),
        M::Vpbroadcastd | M::Vbroadcastss => |cpu, it| broadcast(cpu, it, 4),
        M::Vpbroadcastq | M::Vbroadcastsd => |cpu, it| broadcast(cpu, it, 8),
        M::Vzeroupper => |cpu, _| {
            for vector in &mut cpu.registers.vectors[..16] {
                vector.truncate(16);
            }
            Ok(())
        },
        _ => return None,
    })
}

fn copy(cpu: &mut Cpu, instruction: &Decoded, lane: usize) -> Step {
    let value = cpu.read_vector(instruction, 1)?;
    cpu.write_vector(instruction, lane, value)
}

fn copy_low_lane(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    let mut value = cpu.read_vector(instruction, 1)?;
    value.truncate(size);
    cpu.write_vector(instruction, size, value)
}

/// Between registers the other lanes are kept, and from memory they are cleared.
fn copy_scalar(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    if instruction.write_mask != 0 {
        return Err(End::Unsupported);
    }
    match instruction.operands {
        [Operand::Vector { .. }, Operand::Vector { .. }, ..] => {
            insert(cpu, instruction, size, 0, 0)
        }
        _ => copy_low_lane(cpu, instruction, size),
    }
}

fn copy_half(cpu: &mut Cpu, instruction: &Decoded, half: u64) -> Step {
    match instruction.operands[0] {
        Operand::Memory { .. } => extract(cpu, instruction, 8, half),
        _ => insert(cpu, instruction, 8, 0, half),
    }
}

/// Replaces the first source's lane `to` with the second source's lane `from`.
fn insert(cpu: &mut Cpu, instruction: &Decoded, size: usize, from: usize, to: u64) -> Step {
    let (mut result, source) = cpu.read_sources(instruction)?;
    result.set_lane(to as usize, size, source.lane(from, size));
    cpu.write_vector(instruction, size, result)
}

fn extract(cpu: &mut Cpu, instruction: &Decoded, size: usize, index: u64) -> Step {
    let lane = cpu.read_vector(instruction, 1)?.lane(index as usize, size);
    cpu.write(instruction, 0, lane)
}

fn broadcast(cpu: &mut Cpu, instruction: &Decoded, size: usize) -> Step {
    let lane = cpu.read_vector(instruction, 1)?.lane(0, size);
    let result = Vector::from_lanes(instruction.size(0), size, |_| lane);
    cpu.write_vector(instruction, size, result)
}
