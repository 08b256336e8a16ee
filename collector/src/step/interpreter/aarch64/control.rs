//! Branches, hints and system instructions.

use pmuscope_shared::perfdata::BranchKind;

use super::super::{End, Step};
use super::Cpu;
use super::registers::LINK;
use super::word::Word;

pub fn run(cpu: &mut Cpu, word: Word) -> Step {
    let address = cpu.address;
    let relative = |at, width| address.wrapping_add(word.signed_field(at, width) << 2);

    if word.is(0x7c00_0000, 0x1400_0000) {
        let kind = if word.bit(31) {
            BranchKind::Call
        } else {
            BranchKind::Jump
        };
        go(cpu, Some(relative(0, 26)), kind)
    } else if word.is(0xff00_0000, 0x5400_0000) {
        branch_if(cpu, cpu.registers.holds(word.field(0, 4)), relative(5, 19))
    } else if word.is(0x7e00_0000, 0x3400_0000) {
        // cbz and cbnz.
        let value = cpu.registers.get(word.rd(), word.size());
        branch_if(
            cpu,
            value.map(|value| (value != 0) == word.bit(24)),
            relative(5, 19),
        )
    } else if word.is(0x7e00_0000, 0x3600_0000) {
        // tbz and tbnz.
        let bit = 1 << (word.field(31, 1) << 5 | word.field(19, 5));
        let value = cpu.registers.get(word.rd(), 8);
        branch_if(
            cpu,
            value.map(|value| (value & bit != 0) == word.bit(24)),
            relative(5, 14),
        )
    } else if word.is(0xfe9f_f000, 0xd61f_0000) {
        branch_to_register(cpu, word)
    } else {
        system(cpu, word)
    }
}

fn go(cpu: &mut Cpu, target: Option<u64>, kind: BranchKind) -> Step {
    if matches!(kind, BranchKind::Call | BranchKind::IndirectCall) {
        cpu.registers.set(LINK, 8, Some(cpu.registers.ip));
    }
    cpu.registers.ip = target.ok_or(End::UnknownBranch)?;
    cpu.taken = Some(kind);
    Ok(())
}

fn branch_if(cpu: &mut Cpu, is_taken: Option<bool>, target: u64) -> Step {
    if is_taken.ok_or(End::UnknownBranch)? {
        go(cpu, Some(target), BranchKind::Conditional)?;
    }
    Ok(())
}

fn branch_to_register(cpu: &mut Cpu, word: Word) -> Step {
    let kind = match word.field(21, 2) {
        0 => BranchKind::IndirectJump,
        1 => BranchKind::IndirectCall,
        2 => BranchKind::Return,
        _ => return Err(End::Unsupported),
    };
    let authenticates = word.bit(11);
    let register = if authenticates && kind == BranchKind::Return {
        LINK
    } else {
        word.rn()
    };
    let target = cpu.registers.get(register, 8);
    go(
        cpu,
        if authenticates {
            target.map(strip)
        } else {
            target
        },
        kind,
    )
}

fn system(cpu: &mut Cpu, word: Word) -> Step {
    match word.0 {
        // yield, wfe and isb, which spin loops use.
        0xd503_203f | 0xd503_205f | 0xd503_3fdf => return Err(End::SpinWait),
        // xpaclri, autiaz, autiasp, autibz and autibsp.
        0xd503_20ff | 0xd503_239f | 0xd503_23bf | 0xd503_23df | 0xd503_23ff => {
            let link = cpu.registers.get(LINK, 8);
            cpu.registers.set(LINK, 8, link.map(strip));
        }
        // paciaz, paciasp, pacibz and pacibsp. The key is secret, so the copy of the return address
        // stays unsigned. It is stripped before use, which gives the same address either way.
        0xd503_231f | 0xd503_233f | 0xd503_235f | 0xd503_237f => {}
        // nop and csdb.
        0xd503_201f | 0xd503_229f => {}
        // bti.
        _ if word.is(0xffff_ff3f, 0xd503_241f) => {}
        // dsb and dmb.
        _ if word.is(0xffff_f0df, 0xd503_309f) => {}
        // mrs of tpidr_el0, and then of any other register.
        _ if word.is(0xffff_ffe0, 0xd53b_d040) => {
            cpu.registers
                .set(word.rd(), 8, cpu.registers.thread_pointer);
        }
        _ if word.is(0xfff0_0000, 0xd530_0000) => {
            *cpu.last_opaque = Some(word);
            cpu.registers.set(word.rd(), 8, None);
            // Reading a random number sets the flags too.
            cpu.registers.flags = cpu.registers.flags.filter(|_| word.field(12, 4) != 2);
        }
        _ if word.is(0xffe0_001f, 0xd400_0001) => return Err(End::SystemCall),
        _ => return Err(End::Unsupported),
    }
    Ok(())
}

/// Removes a pointer authentication code. Which bits those are depends on the kernel, so the CPU is
/// asked, with an instruction that does nothing where there are none.
pub fn strip(mut pointer: u64) -> u64 {
    // SAFETY: `xpaclri` changes only the link register.
    unsafe { std::arch::asm!("hint #7", inout("lr") pointer, options(nomem, nostack, pure)) };
    pointer
}
