//! Rearranging and shifting the lanes of vectors. Most of these work within each 16-byte block.

use iced_x86::{Instruction, Mnemonic as M, OpKind};

use super::super::vector::Vector;
use super::super::{Step, signed};
use super::decode::Decoded;
use super::{Cpu, Handler};

pub fn handler(instruction: &Instruction) -> Option<Handler> {
    let has_immediate = instruction
        .op_kinds()
        .any(|kind| kind == OpKind::Immediate8);
    Some(match instruction.mnemonic() {
        M::Punpcklbw | M::Vpunpcklbw => |cpu, it| interleave(cpu, it, 1, 0),
        M::Punpcklwd | M::Vpunpcklwd => |cpu, it| interleave(cpu, it, 2, 0),
        M::Punpckldq | M::Vpunpckldq | M::Unpcklps => |cpu, it| interleave(cpu, it, 4, 0),
        M::Punpcklqdq | M::Vpunpcklqdq | M::Unpcklpd => |cpu, it| interleave(cpu, it, 8, 0),
        M::Punpckhbw | M::Vpunpckhbw => |cpu, it| interleave(cpu, it, 1, 8),
        M::Punpckhwd | M::Vpunpckhwd => |cpu, it| interleave(cpu, it, 2, 8),
        M::Punpckhdq | M::Vpunpckhdq | M::Unpckhps => |cpu, it| interleave(cpu, it, 4, 8),
        M::Punpckhqdq | M::Vpunpckhqdq | M::Unpckhpd => |cpu, it| interleave(cpu, it, 8, 8),

        M::Pshufd | M::Vpshufd => |cpu, it| permute(cpu, it, 4, |at| at / 4 * 4 + choice(it, at)),
        M::Pshuflw | M::Vpshuflw => |cpu, it| {
            permute(cpu, it, 2, |at| {
                if at % 8 < 4 {
                    at / 8 * 8 + choice(it, at)
                } else {
                    at
                }
            })
        },
        M::Movddup | M::Vmovddup => |cpu, it| permute(cpu, it, 8, |at| at / 2 * 2),
        M::Vextracti128 | M::Vextractf128 => {
            |cpu, it| permute(cpu, it, 8, |at| at + it.immediate as usize % 2 * 2)
        }
        M::Shufps | M::Vshufps => |cpu, it| {
            select(cpu, it, 4, |sources, at| {
                sources[at / 2 % 2].lane(at / 4 * 4 + choice(it, at), 4)
            })
        },
        M::Shufpd | M::Vshufpd => |cpu, it| {
            select(cpu, it, 8, |sources, at| {
                sources[at % 2].lane(at / 2 * 2 + (it.immediate >> at & 1) as usize, 8)
            })
        },
        M::Vinserti128 | M::Vinsertf128 => |cpu, it| {
            select(cpu, it, 8, |[old, new], at| {
                match at / 2 == it.immediate as usize % 2 {
                    true => new.lane(at % 2, 8),
                    false => old.lane(at, 8),
                }
            })
        },
        M::Pshufb | M::Vpshufb => |cpu, it| {
            select(cpu, it, 1, |[table, indexes], at| {
                match indexes.lane(at, 1)? as usize {
                    0x80.. => Some(0),
                    index => table.lane(at / 16 * 16 + index % 16, 1),
                }
            })
        },
        M::Palignr | M::Vpalignr => |cpu, it| {
            select(cpu, it, 1, |[high, low], at| {
                match at % 16 + it.immediate as usize {
                    from @ ..16 => low.lane(at / 16 * 16 + from, 1),
                    from @ ..32 => high.lane(at / 16 * 16 + from - 16, 1),
                    _ => Some(0),
                }
            })
        },

        M::Pslldq | M::Vpslldq => |cpu, it| shift_bytes(cpu, it, -(it.immediate as isize)),
        M::Psrldq | M::Vpsrldq => |cpu, it| shift_bytes(cpu, it, it.immediate as isize),
        M::Pslld | M::Vpslld if has_immediate => |cpu, it| shift(cpu, it, 4, u64::unbounded_shl),
        M::Psllq | M::Vpsllq if has_immediate => |cpu, it| shift(cpu, it, 8, u64::unbounded_shl),
        M::Psrld | M::Vpsrld if has_immediate => |cpu, it| shift(cpu, it, 4, u64::unbounded_shr),
        M::Psrlq | M::Vpsrlq if has_immediate => |cpu, it| shift(cpu, it, 8, u64::unbounded_shr),
        M::Psrad | M::Vpsrad if has_immediate => |cpu, it| {
            shift(cpu, it, 4, |lane, count| {
                signed(lane, 4).unbounded_shr(count) as u64
            })
        },
        _ => return None,
    })
}

/// The two bits of the immediate that choose for a lane.
fn choice(instruction: &Decoded, lane: usize) -> usize {
    instruction.immediate as usize >> (lane % 4 * 2) & 3
}

/// Builds each lane of the result from the two sources.
#[inline]
fn select(
    cpu: &mut Cpu,
    instruction: &Decoded,
    size: usize,
    lane: impl Fn(&[Vector; 2], usize) -> Option<u64>,
) -> Step {
    let sources = cpu.read_sources(instruction)?.into();
    let result = Vector::from_lanes(instruction.size(0), size, |at| lane(&sources, at));
    cpu.write_vector(instruction, size, result)
}

/// Takes each lane of the result from the lane of the only source that `from` names.
#[inline]
fn permute(
    cpu: &mut Cpu,
    instruction: &Decoded,
    size: usize,
    from: impl Fn(usize) -> usize,
) -> Step {
    let source = cpu.read_vector(instruction, 1)?;
    let result = Vector::from_lanes(instruction.size(0), size, |at| source.lane(from(at), size));
    cpu.write_vector(instruction, size, result)
}

/// Takes lanes from the sources in turn, from byte `start` of each block on.
#[inline]
fn interleave(cpu: &mut Cpu, instruction: &Decoded, size: usize, start: usize) -> Step {
    let lanes = 16 / size;
    select(cpu, instruction, size, |sources, at| {
        let first = at / lanes * lanes + start / size;
        sources[at % 2].lane(first + at % lanes / 2, size)
    })
}

fn shift_bytes(cpu: &mut Cpu, instruction: &Decoded, down: isize) -> Step {
    let source = cpu.read_vector(instruction, instruction.sources().0)?;
    let result = Vector::from_lanes(instruction.size(0), 1, |at| {
        match (at % 16).checked_add_signed(down) {
            Some(from @ ..16) => source.lane(at / 16 * 16 + from, 1),
            _ => Some(0),
        }
    });
    cpu.write_vector(instruction, 1, result)
}

fn shift(cpu: &mut Cpu, instruction: &Decoded, size: usize, shifted: fn(u64, u32) -> u64) -> Step {
    let source = cpu.read_vector(instruction, instruction.sources().0)?;
    let result = Vector::from_lanes(instruction.size(0), size, |at| {
        Some(shifted(
            source.lane(at, size)?,
            instruction.immediate as u32,
        ))
    });
    cpu.write_vector(instruction, size, result)
}
