//! Decoding and disassembly, for x86 and AArch64.

use iced_x86::{DecoderOptions, FlowControl, Formatter, IntelFormatter, Mnemonic};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64;

use crate::address::VirtualAddress;
use crate::perfdata::BranchKind;

/// An instruction set that we can decode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arch {
    X86,
    X86_64,
    Aarch64,
}

/// What the analysis needs of an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    pub address: VirtualAddress,
    pub size: u64,
    /// `None` if the instruction is not a branch.
    pub kind: Option<BranchKind>,
    /// The target, if the instruction is a direct branch.
    pub target: Option<VirtualAddress>,
}

impl Arch {
    /// The instructions of `code`, which is at `address`. An invalid encoding counts as one
    /// instruction.
    pub fn decode(
        self,
        code: &[u8],
        address: VirtualAddress,
    ) -> Box<dyn Iterator<Item = Instruction> + '_> {
        if self == Arch::Aarch64 {
            let words = code.as_chunks().0.iter().zip((0..).step_by(4));
            return Box::new(words.map(move |(word, at)| {
                decode_aarch64(u32::from_le_bytes(*word), address.0.wrapping_add(at))
            }));
        }

        let decoder = self.x86_decoder(code, address);
        Box::new(decoder.into_iter().map(|instruction| {
            // The decoder gives 0 for an instruction that is not a direct branch.
            let target = instruction.near_branch_target();
            Instruction {
                address: VirtualAddress(instruction.ip()),
                size: instruction.len() as u64,
                kind: x86_branch_kind(&instruction),
                target: (target != 0).then_some(VirtualAddress(target)),
            }
        }))
    }

    /// The first instruction of `code` in assembly language. x86 is written in Intel syntax.
    pub fn disassemble(self, code: &[u8], address: VirtualAddress) -> String {
        if self == Arch::Aarch64 {
            return disassemble_aarch64(code, address);
        }

        let instruction = self.x86_decoder(code, address).decode();
        let mut text = String::new();
        x86_formatter().format(&instruction, &mut text);
        text
    }

    fn x86_decoder(self, code: &[u8], address: VirtualAddress) -> iced_x86::Decoder<'_> {
        let bitness = if self == Arch::X86 { 32 } else { 64 };
        iced_x86::Decoder::with_ip(bitness, code, address.0, DecoderOptions::NONE)
    }
}

fn x86_formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    formatter
}

/// The kind of an x86 instruction that can send control elsewhere.
pub fn x86_branch_kind(instruction: &iced_x86::Instruction) -> Option<BranchKind> {
    Some(match instruction.flow_control() {
        FlowControl::Next | FlowControl::Exception => return None,
        FlowControl::ConditionalBranch => BranchKind::Conditional,
        FlowControl::UnconditionalBranch if instruction.is_jmp_short_or_near() => BranchKind::Jump,
        FlowControl::IndirectBranch if instruction.is_jmp_near_indirect() => {
            BranchKind::IndirectJump
        }
        FlowControl::Call if instruction.is_call_near() => BranchKind::Call,
        FlowControl::IndirectCall if instruction.is_call_near_indirect() => {
            BranchKind::IndirectCall
        }
        FlowControl::Return if instruction.mnemonic() == Mnemonic::Ret => BranchKind::Return,
        _ => BranchKind::System,
    })
}

fn disassemble_aarch64(code: &[u8], address: VirtualAddress) -> String {
    let Ok(instruction) = a64::InstDecoder::default().decode(&mut U8Reader::new(code)) else {
        return "(bad)".into();
    };
    let text = instruction.to_string();

    // The disassembler writes a branch's target as `$+offset`. An address is easier to follow.
    if let Some((before_target, _)) = text.split_once('$')
        && let Some(decoded) = Arch::Aarch64.decode(code, address).next()
        && let Some(target) = decoded.target
    {
        return format!("{before_target}{target}");
    }
    text
}

/// AArch64 has few branch encodings, so matching their bits is far faster than a full decoder.
fn decode_aarch64(word: u32, address: u64) -> Instruction {
    // A direct branch holds a signed offset, in words, in `bits` bits from bit `at` up.
    let relative = |at: u32, bits: u32| {
        let words = ((word << (32 - at - bits)) as i32) >> (32 - bits);
        Some(VirtualAddress(
            address.wrapping_add_signed(i64::from(words) * 4),
        ))
    };

    let (kind, target) = match word >> 24 {
        0x14..=0x17 => (Some(BranchKind::Jump), relative(0, 26)),
        0x94..=0x97 => (Some(BranchKind::Call), relative(0, 26)),
        // B.cond, CBZ and CBNZ, then TBZ and TBNZ.
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => (Some(BranchKind::Conditional), relative(5, 19)),
        0x36 | 0x37 | 0xb6 | 0xb7 => (Some(BranchKind::Conditional), relative(5, 14)),
        0xd4 => (Some(BranchKind::System), None),
        0xd6 | 0xd7 => {
            let kind = match (word >> 21) & 7 {
                0 => BranchKind::IndirectJump,
                1 => BranchKind::IndirectCall,
                2 => BranchKind::Return,
                _ => BranchKind::System,
            };
            (Some(kind), None)
        }
        _ => (None, None),
    };

    Instruction {
        address: VirtualAddress(address),
        size: 4,
        kind,
        target,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(arch: Arch, code: &[u8]) -> Vec<(String, Option<&'static str>)> {
        let line = |instruction: Instruction| {
            let offset = (instruction.address.0 - 0x1000) as usize;
            let text = arch.disassemble(&code[offset..], instruction.address);
            (text, instruction.kind.map(BranchKind::name))
        };
        arch.decode(code, VirtualAddress(0x1000))
            .map(line)
            .collect()
    }

    #[test]
    fn x86_branches_have_their_kinds_and_targets() {
        let expected = [
            ("add rax, 1", None),
            ("jne 0x1000", Some("conditional")),
            ("call rax", Some("indirect call")),
            ("syscall", Some("system")),
            ("ret", Some("return")),
        ];
        let code = [
            0x48, 0x83, 0xc0, 0x01, 0x75, 0xfa, 0xff, 0xd0, 0x0f, 0x05, 0xc3,
        ];
        assert_eq!(
            listing(Arch::X86_64, &code),
            expected.map(|(text, kind)| (text.to_owned(), kind))
        );
    }

    #[test]
    fn aarch64_branches_have_their_kinds_and_targets() {
        let cases = [
            (0x9100_0400_u32, "add x0, x0, #0x1", None),
            (0x54ff_ffe1, "b.ne 0x1000", Some("conditional")),
            (0x9400_0010, "bl 0x1048", Some("call")),
            (0x3607_ffa0, "tbz w0, #0x0, 0x1000", Some("conditional")),
            (0xd63f_0020, "blr x1", Some("indirect call")),
            (0xd65f_03c0, "ret", Some("return")),
        ];
        let code = cases.map(|(word, ..)| word.to_le_bytes());
        assert_eq!(
            listing(Arch::Aarch64, code.as_flattened()),
            cases.map(|(_, text, kind)| (text.to_owned(), kind))
        );
    }
}
