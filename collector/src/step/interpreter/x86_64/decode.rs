//! Instructions in a form that is quick to interpret.

use iced_x86::{
    ConditionCode, Decoder, DecoderError, DecoderOptions, EncodingKind, Instruction, Mnemonic,
    OpKind, Register,
};

use super::super::{End, Step};
use super::{
    Handler, arithmetic, bits, control, float, lanes, masks, moves, opaque, shifts, shuffles, text,
    vector_moves,
};

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    General { number: u8, size: u8 },
    HighByte { number: u8 },
    Vector { number: u8, size: u8 },
    Mask { number: u8 },
    Memory { size: u8 },
    Immediate,
    Absent,
}

/// How the address of a memory operand is formed.
#[derive(Clone, Copy)]
pub struct Address {
    /// With the instruction's own address added, if it is relative to that.
    pub displacement: u64,
    pub base: Option<u8>,
    pub index: Option<u8>,
    pub scale: u8,
    /// The size of the registers and of their sum.
    pub size: u8,
    pub segment: Register,
}

#[derive(Clone, Copy)]
pub struct Decoded {
    pub ip: u64,
    /// The instruction's bytes, and whatever follows them.
    pub bytes: [u8; 16],
    pub length: u8,
    pub handler: Handler,
    pub mnemonic: Mnemonic,
    pub operands: [Operand; 4],
    /// The immediate, sign-extended, or a direct branch's target.
    pub immediate: u64,
    pub address: Address,
    pub condition: ConditionCode,
    /// It has no VEX or EVEX prefix, so its destination is its first source too.
    pub is_legacy: bool,
    /// The mask register that selects the lanes to write, or 0.
    pub write_mask: u8,
    pub zeroes_masked_lanes: bool,
    /// Its memory operand is one lane, which stands for all.
    pub is_broadcast: bool,
}

impl Decoded {
    pub fn new(instruction: &Instruction, bytes: u128) -> Self {
        let mut operands = [Operand::Absent; 4];
        let mut immediate = instruction.near_branch_target();
        let mut is_plain = instruction.op_count() <= 4 && !instruction.is_vsib();
        for (at, slot) in (0..instruction.op_count()).zip(&mut operands) {
            match operand(instruction, at) {
                Some(operand) => *slot = operand,
                None => is_plain = false,
            }
            immediate = instruction.try_immediate(at).unwrap_or(immediate);
        }

        let handler = if is_plain {
            handler(instruction)
        } else {
            moves::string_handler(instruction)
        };
        Decoded {
            ip: instruction.ip(),
            bytes: bytes.to_le_bytes(),
            length: instruction.len() as u8,
            handler: handler.unwrap_or(opaque::forget_results),
            mnemonic: instruction.mnemonic(),
            operands,
            immediate,
            address: address(instruction),
            condition: instruction.condition_code(),
            is_legacy: instruction.encoding() == EncodingKind::Legacy,
            write_mask: instruction.op_mask().number() as u8,
            zeroes_masked_lanes: instruction.zeroing_masking(),
            is_broadcast: instruction.is_broadcast(),
        }
    }

    /// The size of an operand in bytes.
    #[inline]
    pub fn size(&self, operand: usize) -> usize {
        match self.operands[operand] {
            Operand::General { size, .. }
            | Operand::Vector { size, .. }
            | Operand::Memory { size } => size.into(),
            Operand::HighByte { .. } => 1,
            Operand::Mask { .. } | Operand::Immediate | Operand::Absent => 8,
        }
    }

    /// The places of the two sources of a vector operation.
    pub fn sources(&self) -> (usize, usize) {
        if self.is_legacy { (0, 1) } else { (1, 2) }
    }

    /// Whether these very bytes are at `ip`.
    #[inline]
    pub fn is_at(&self, ip: u64, bytes: u128, available: usize) -> bool {
        let same_bits = (u128::from_le_bytes(self.bytes) ^ bytes).trailing_zeros();
        self.ip == ip && usize::from(self.length) <= available.min(same_bits as usize / 8)
    }
}

/// The handler of an instruction whose operands are all of the kinds in [`Operand`].
pub fn handler(instruction: &Instruction) -> Option<Handler> {
    let mnemonic = instruction.mnemonic();
    moves::handler(instruction)
        .or_else(|| control::handler(instruction))
        .or_else(|| arithmetic::handler(instruction))
        .or_else(|| shifts::handler(mnemonic))
        .or_else(|| bits::handler(instruction))
        .or_else(|| vector_moves::handler(mnemonic))
        .or_else(|| lanes::handler(mnemonic))
        .or_else(|| shuffles::handler(instruction))
        .or_else(|| masks::handler(mnemonic))
        .or_else(|| text::handler(instruction))
        .or_else(|| float::handler(instruction))
}

fn operand(instruction: &Instruction, at: u32) -> Option<Operand> {
    match instruction.op_kind(at) {
        OpKind::Register => register(instruction.op_register(at)),
        OpKind::Memory => {
            let size = instruction.memory_size().size().try_into().ok()?;
            Some(Operand::Memory { size })
        }
        OpKind::NearBranch64 => Some(Operand::Immediate),
        _ => instruction
            .try_immediate(at)
            .ok()
            .map(|_| Operand::Immediate),
    }
}

fn register(register: Register) -> Option<Operand> {
    let number = register.full_register().number() as u8;
    let size = register.size() as u8;
    match register {
        Register::AH | Register::CH | Register::DH | Register::BH => {
            Some(Operand::HighByte { number })
        }
        _ if register.is_gpr() && number < 16 => Some(Operand::General { number, size }),
        _ if register.is_vector_register() => Some(Operand::Vector { number, size }),
        _ if register.is_k() => Some(Operand::Mask { number }),
        _ => None,
    }
}

fn address(instruction: &Instruction) -> Address {
    let base = instruction.memory_base();
    let index = instruction.memory_index();
    let number = |register: Register| register.is_gpr().then(|| register.number() as u8);
    Address {
        displacement: instruction.memory_displacement64(),
        base: number(base),
        index: number(index),
        scale: instruction.memory_index_scale() as u8,
        size: if base.is_gpr32() || index.is_gpr32() {
            4
        } else {
            8
        },
        segment: instruction.memory_segment(),
    }
}

/// Decodes the instruction that `bytes` start with.
pub fn instruction(ip: u64, bytes: &[u8]) -> Step<Instruction> {
    // AMD and Intel differ on branches with an operand-size prefix. Decoded as AMD has them, they
    // are 16-bit branches, which have no handler.
    let mut decoder = Decoder::with_ip(64, bytes, ip, DecoderOptions::AMD);
    let instruction = decoder.decode();
    match decoder.last_error() {
        DecoderError::None => Ok(instruction),
        DecoderError::NoMoreBytes => Err(End::UnknownCode),
        _ => Err(End::Fault),
    }
}
