//! Moves between general registers and memory: plain, conditional, by the stack and as strings.

use iced_x86::{Code, Instruction, Mnemonic as M, OpKind, Register};

use super::super::{End, Step, signed};
use super::decode::Decoded;
use super::flags::DIRECTION;
use super::registers::{RAX, RBP, RCX, RDI, RDX, RSI, RSP};
use super::{Cpu, Handler};

pub fn handler(instruction: &Instruction) -> Option<Handler> {
    Some(match instruction.mnemonic() {
        M::Mov | M::Movzx | M::Movnti => |cpu, it| {
            let value = cpu.read(it, 1)?;
            cpu.write(it, 0, value)
        },
        M::Movsx | M::Movsxd => |cpu, it| {
            let value = cpu.read(it, 1)?;
            cpu.write(it, 0, value.map(|value| signed(value, it.size(1)) as u64))
        },
        M::Lea => |cpu, it| cpu.write(it, 0, cpu.offset(it)),
        M::Xchg => |cpu, it| {
            let first = cpu.read(it, 0)?;
            let second = cpu.read(it, 1)?;
            cpu.write(it, 0, second)?;
            cpu.write(it, 1, first)
        },
        M::Push if instruction.stack_pointer_increment() == -8 => |cpu, it| {
            let value = cpu.read(it, 0)?;
            cpu.push(value)
        },
        M::Pop if instruction.stack_pointer_increment() == 8 => |cpu, it| {
            let value = cpu.pop()?;
            cpu.write(it, 0, value)
        },
        M::Leave if instruction.code() == Code::Leaveq => |cpu, _| {
            cpu.registers.set(RSP, 8, cpu.registers.get(RBP, 8));
            let frame = cpu.pop()?;
            cpu.registers.set(RBP, 8, frame);
            Ok(())
        },
        M::Cld => |cpu, _| {
            cpu.registers.flags.set(DIRECTION, Some(0));
            Ok(())
        },
        M::Cbw => |cpu, _| widen_accumulator(cpu, 1),
        M::Cwde => |cpu, _| widen_accumulator(cpu, 2),
        M::Cdqe => |cpu, _| widen_accumulator(cpu, 4),
        M::Cwd => |cpu, _| spread_sign(cpu, 2),
        M::Cdq => |cpu, _| spread_sign(cpu, 4),
        M::Cqo => |cpu, _| spread_sign(cpu, 8),
        M::Cmovo | M::Cmovno | M::Cmovb | M::Cmovae | M::Cmove | M::Cmovne => move_if,
        M::Cmovbe | M::Cmova | M::Cmovs | M::Cmovns | M::Cmovp | M::Cmovnp => move_if,
        M::Cmovl | M::Cmovge | M::Cmovle | M::Cmovg => move_if,
        M::Seto | M::Setno | M::Setb | M::Setae | M::Sete | M::Setne => set_if,
        M::Setbe | M::Seta | M::Sets | M::Setns | M::Setp | M::Setnp => set_if,
        M::Setl | M::Setge | M::Setle | M::Setg => set_if,
        M::Nop | M::Endbr64 | M::Lfence | M::Sfence | M::Mfence => |_, _| Ok(()),
        M::Prefetcht0 | M::Prefetcht1 | M::Prefetcht2 | M::Prefetchnta | M::Prefetchw => {
            |_, _| Ok(())
        }
        _ => return None,
    })
}

/// The handler of `movs` and `stos`, with 64-bit addresses and no segment.
pub fn string_handler(instruction: &Instruction) -> Option<Handler> {
    let is_plain = instruction.op0_kind() == OpKind::MemoryESRDI
        && instruction.segment_prefix() == Register::None
        && !instruction.has_repne_prefix();
    if !is_plain {
        return None;
    }
    Some(
        match (instruction.mnemonic(), instruction.has_rep_prefix()) {
            (M::Movsb, true) => |cpu, _| copy(cpu, 1, true),
            (M::Movsd, true) => |cpu, _| copy(cpu, 4, true),
            (M::Movsq, true) => |cpu, _| copy(cpu, 8, true),
            (M::Movsb, false) => |cpu, _| copy(cpu, 1, false),
            (M::Movsw, false) => |cpu, _| copy(cpu, 2, false),
            (M::Movsd, false) => |cpu, _| copy(cpu, 4, false),
            (M::Movsq, false) => |cpu, _| copy(cpu, 8, false),
            (M::Stosb, true) => |cpu, _| fill(cpu, 1),
            (M::Stosd, true) => |cpu, _| fill(cpu, 4),
            (M::Stosq, true) => |cpu, _| fill(cpu, 8),
            _ => return None,
        },
    )
}

impl Cpu<'_, '_> {
    #[inline]
    pub fn push(&mut self, value: Option<u64>) -> Step {
        let top = self.registers.get(RSP, 8).ok_or(End::UnknownStore)?;
        let top = top.wrapping_sub(8);
        self.registers.set(RSP, 8, Some(top));
        self.memory.store(top, 8, value)
    }

    #[inline]
    pub fn pop(&mut self) -> Step<Option<u64>> {
        let Some(top) = self.registers.get(RSP, 8) else {
            return Ok(None);
        };
        self.registers.set(RSP, 8, Some(top.wrapping_add(8)));
        self.memory.load(top, 8)
    }
}

fn move_if(cpu: &mut Cpu, instruction: &Decoded) -> Step {
    let old = cpu.read(instruction, 0)?;
    let new = cpu.read(instruction, 1)?;
    let holds = cpu.registers.flags.holds(instruction.condition);
    let chosen = holds.and_then(|holds| if holds { new } else { old });
    cpu.write(instruction, 0, chosen)
}

fn set_if(cpu: &mut Cpu, instruction: &Decoded) -> Step {
    let holds = cpu.registers.flags.holds(instruction.condition);
    cpu.write(instruction, 0, holds.map(u64::from))
}

fn widen_accumulator(cpu: &mut Cpu, size: usize) -> Step {
    let value = cpu.registers.get(RAX, size);
    let wide = value.map(|value| signed(value, size) as u64);
    cpu.registers.set(RAX, 2 * size, wide);
    Ok(())
}

fn spread_sign(cpu: &mut Cpu, size: usize) -> Step {
    let value = cpu.registers.get(RAX, size);
    let sign = value.map(|value| (signed(value, size) >> 63) as u64);
    cpu.registers.set(RDX, size, sign);
    Ok(())
}

/// Gives a string instruction's destination and its length in bytes, and moves `rdi` and `rcx` on.
fn take_destination(cpu: &mut Cpu, size: u64, repeats: bool) -> Step<(u64, u64)> {
    if cpu.registers.flags.get(DIRECTION) != Some(false) {
        return Err(End::Unsupported);
    }
    let mut length = size;
    if repeats {
        let count = cpu.registers.get(RCX, 8).ok_or(End::UnknownStore)?;
        length = count.saturating_mul(size);
        cpu.memory.allow_bulk(length)?;
        cpu.registers.set(RCX, 8, Some(0));
    }

    let start = cpu.registers.get(RDI, 8).ok_or(End::UnknownStore)?;
    cpu.registers.set(RDI, 8, Some(start.wrapping_add(length)));
    Ok((start, length))
}

fn copy(cpu: &mut Cpu, size: u64, repeats: bool) -> Step {
    let (to, length) = take_destination(cpu, size, repeats)?;
    let from = cpu.registers.get(RSI, 8).ok_or(End::UnknownStore)?;
    cpu.registers.set(RSI, 8, Some(from.wrapping_add(length)));

    // A destination just above the source repeats a pattern, which a wider piece would not.
    let piece = if to.wrapping_sub(from) < 64 { size } else { 64 };
    let mut buffer = [0; 64];
    for done in (0..length).step_by(piece as usize) {
        let bytes = &mut buffer[..piece.min(length - done) as usize];
        let known = cpu.memory.load_bytes(from.wrapping_add(done), bytes)?;
        cpu.memory
            .store_bytes(to.wrapping_add(done), bytes, known)?;
    }
    Ok(())
}

fn fill(cpu: &mut Cpu, size: usize) -> Step {
    let (to, length) = take_destination(cpu, size as u64, true)?;
    let lane = cpu.registers.get(RAX, size);
    let word = lane.map(|lane| (0..8).step_by(size).map(|at| lane << (8 * at)).sum());

    for done in (0..length).step_by(8) {
        let size = (length - done).min(8) as usize;
        cpu.memory.store(to.wrapping_add(done), size, word)?;
    }
    Ok(())
}
