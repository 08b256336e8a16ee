//! An instruction without a handler makes all that it writes unknown.

use std::cell::RefCell;

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, Mnemonic as M, OpAccess, Register,
    RflagsBits, UsedMemory,
};

use super::super::vector::Vector;
use super::super::{End, Step};
use super::Cpu;
use super::decode::{self, Decoded};
use super::flags::{CARRY, DIRECTION, OVERFLOW, PARITY, SIGN, ZERO};

const FLAGS: [(u32, u32); 6] = [
    (RflagsBits::CF, CARRY),
    (RflagsBits::PF, PARITY),
    (RflagsBits::ZF, ZERO),
    (RflagsBits::SF, SIGN),
    (RflagsBits::OF, OVERFLOW),
    (RflagsBits::DF, DIRECTION),
];

thread_local! {
    static FACTORY: RefCell<InstructionInfoFactory> = RefCell::new(InstructionInfoFactory::new());
}

pub fn forget_results(cpu: &mut Cpu, decoded: &Decoded) -> Step {
    let instruction = decode::instruction(decoded.ip, &decoded.bytes)?;
    if has_hidden_effects(&instruction) {
        return Err(End::Unsupported);
    }
    *cpu.last_opaque = Some(decoded.mnemonic);

    FACTORY.with_borrow_mut(|factory| {
        // Addresses are formed from the registers as they were, so memory comes first.
        let info = factory.info(&instruction);
        for memory in info.used_memory().iter().filter(|it| writes(it.access())) {
            forget_memory(cpu, memory)?;
        }
        for register in info
            .used_registers()
            .iter()
            .filter(|it| writes(it.access()))
        {
            forget_register(cpu, register.register())?;
        }
        Ok(())
    })?;

    for (theirs, ours) in FLAGS {
        if instruction.rflags_modified() & theirs != 0 {
            cpu.registers.flags.set(ours, None);
        }
    }
    Ok(())
}

/// Whether it changes control flow, or state that the decoder does not list or that the other
/// instructions depend on.
fn has_hidden_effects(instruction: &Instruction) -> bool {
    let changes_modes = matches!(
        instruction.mnemonic(),
        M::Ldmxcsr | M::Vldmxcsr | M::Wrfsbase | M::Wrpkru | M::Popf | M::Popfq | M::Clzero
    );
    changes_modes
        || instruction.flow_control() != FlowControl::Next
        || instruction.is_privileged()
        || instruction.is_save_restore_instruction()
}

fn writes(access: OpAccess) -> bool {
    matches!(
        access,
        OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite
    )
}

fn forget_memory(cpu: &mut Cpu, memory: &UsedMemory) -> Step {
    // A repeated string instruction has no size.
    let size = memory.memory_size().size() as u64;
    if size == 0 || memory.vsib_size() != 0 {
        return Err(End::UnknownStore);
    }
    let value_of = |register: Register, _, _| match register.is_gpr() {
        true => cpu.registers.get(register.number() as u8, register.size()),
        false => cpu.segment_base(register),
    };
    let start = memory
        .virtual_address(0, value_of)
        .ok_or(End::UnknownStore)?;

    (0..size).try_for_each(|at| cpu.memory.store(start.wrapping_add(at), 1, None))
}

/// The x87 and MMX registers are not kept, so whatever is read from them is unknown anyway.
fn forget_register(cpu: &mut Cpu, register: Register) -> Step {
    let number = register.full_register().number();
    if register.is_gpr() {
        cpu.registers.set(number as u8, 8, None);
    } else if register.is_vector_register() {
        cpu.registers.vectors[number] = Vector::UNKNOWN;
    } else if register.is_k() {
        cpu.registers.masks[number] = None;
    } else if register.is_segment_register() {
        return Err(End::Unsupported);
    }
    Ok(())
}
