//! Branches, and the instructions that end a path.

use iced_x86::{Code, Instruction, Mnemonic as M};
use pmuscope_shared::perfdata::BranchKind;

use super::super::{End, Step};
use super::decode::Decoded;
use super::registers::{RCX, RSP};
use super::{Cpu, Handler};

pub fn handler(instruction: &Instruction) -> Option<Handler> {
    if instruction.is_jcc_short_or_near() {
        return Some(|cpu, it| jump_if(cpu, it, cpu.registers.flags.holds(it.condition)));
    }
    Some(match instruction.code() {
        Code::Jmp_rel8_64 | Code::Jmp_rel32_64 => |cpu, it| jump(cpu, it, BranchKind::Jump),
        Code::Jmp_rm64 => |cpu, it| jump(cpu, it, BranchKind::IndirectJump),
        Code::Call_rel32_64 => |cpu, it| call(cpu, it, BranchKind::Call),
        Code::Call_rm64 => |cpu, it| call(cpu, it, BranchKind::IndirectCall),
        Code::Retnq | Code::Retnq_imm16 => return_,
        Code::Jrcxz_rel8_64 => |cpu, it| {
            let count = cpu.registers.get(RCX, 8);
            jump_if(cpu, it, count.map(|count| count == 0))
        },
        _ => match instruction.mnemonic() {
            M::Syscall | M::Sysenter | M::Int => |_, _| Err(End::SystemCall),
            M::Pause => |_, _| Err(End::SpinWait),
            M::Int3 | M::Ud2 | M::Hlt => |_, _| Err(End::Fault),
            _ => return None,
        },
    })
}

#[inline]
fn go(cpu: &mut Cpu, target: Option<u64>, kind: BranchKind) -> Step {
    cpu.registers.ip = target.ok_or(End::UnknownBranch)?;
    cpu.taken = Some(kind);
    Ok(())
}

#[inline]
fn jump_if(cpu: &mut Cpu, instruction: &Decoded, is_taken: Option<bool>) -> Step {
    if is_taken.ok_or(End::UnknownBranch)? {
        go(cpu, Some(instruction.immediate), BranchKind::Conditional)?;
    }
    Ok(())
}

fn jump(cpu: &mut Cpu, instruction: &Decoded, kind: BranchKind) -> Step {
    let target = cpu.read(instruction, 0)?;
    go(cpu, target, kind)
}

fn call(cpu: &mut Cpu, instruction: &Decoded, kind: BranchKind) -> Step {
    let target = cpu.read(instruction, 0)?;
    cpu.push(Some(cpu.registers.ip))?;
    go(cpu, target, kind)
}

/// The immediate, which is 0 if there is none, is the size of the arguments to drop.
fn return_(cpu: &mut Cpu, instruction: &Decoded) -> Step {
    let target = cpu.pop()?;
    let top = cpu.registers.get(RSP, 8);
    let top = top.map(|top| top.wrapping_add(instruction.immediate));
    cpu.registers.set(RSP, 8, top);
    go(cpu, target, BranchKind::Return)
}
