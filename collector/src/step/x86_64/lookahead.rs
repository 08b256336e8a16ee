//! Following a stopped thread's path by decoding it, as far as it is certain.

use iced_x86::{
    ConditionCode, Decoder, DecoderOptions, FlowControl, Instruction, OpKind, Register,
};
use libc::user_regs_struct;
use pmuscope_shared::elf::x86_branch_kind;
use pmuscope_shared::perfdata::{Branch, BranchKind};

/// As many as the deepest hardware keeps.
pub const DEPTH: usize = 32;
/// Ends a walk through memory that is not code.
const MOST_INSTRUCTIONS: usize = 1 << 16;
const LONGEST_INSTRUCTION: usize = 15;
/// Code is fetched in pieces of this size, each within one page.
const PIECE: u64 = 512;

/// A thread's memory, for the length of one burst.
pub struct Memory<F> {
    /// Fills a buffer from an address.
    read: F,
    code: Vec<(u64, Vec<u8>)>,
}

impl<F: Fn(u64, &mut [u8]) -> Option<()>> Memory<F> {
    pub fn new(read: F) -> Self {
        Memory {
            read,
            code: Vec::new(),
        }
    }

    /// Adds to `stack`, oldest first, the branches that a thread with these registers is sure to
    /// take next. Gives the address of the first branch that is in doubt, or `None` if the stack is
    /// full or can't be followed further: a system call ends it, so that no thread is ever traced
    /// while it blocks, forks or execs.
    pub fn follow(&mut self, registers: &user_regs_struct, stack: &mut Vec<Branch>) -> Option<u64> {
        let (mut at, mut registers) = (registers.rip, Some(registers));
        for _ in 0..MOST_INSTRUCTIONS {
            let instruction = self
                .decode(at)
                .filter(|it| it.flow_control() != FlowControl::Exception)?;
            let kind = x86_branch_kind(&instruction);
            let target = match (kind, registers) {
                (None, _) => None,
                (Some(BranchKind::System), _) => return None,
                (Some(BranchKind::Jump | BranchKind::Call), _) => {
                    Some(instruction.near_branch_target())
                }
                (_, None) => return Some(at),
                (Some(BranchKind::Conditional), Some(registers)) => {
                    is_taken(&instruction, registers)?.then(|| instruction.near_branch_target())
                }
                (Some(BranchKind::Return), Some(registers)) => Some(self.word(registers.rsp)?),
                (_, Some(registers)) => Some(self.indirect_target(&instruction, registers)?),
            };
            stack.extend(
                target
                    .zip(kind)
                    .map(|(target, kind)| Branch::new(at, target).with_kind(kind)),
            );
            if stack.len() == DEPTH {
                return None;
            }
            // Plain jumps change no register, so one stop can decide several in a row.
            registers = registers
                .filter(|_| instruction.is_jcc_short_or_near() || kind == Some(BranchKind::Jump));
            at = target.unwrap_or(instruction.next_ip());
        }
        None
    }

    fn decode(&mut self, at: u64) -> Option<Instruction> {
        let start = at - at % PIECE;
        let index = self
            .code
            .iter()
            .position(|(known, _)| *known == start)
            .or_else(|| {
                let mut bytes = vec![0; PIECE as usize + LONGEST_INSTRUCTION];
                let (piece, overhang) = bytes.split_at_mut(PIECE as usize);
                (self.read)(start, piece)?;
                if (self.read)(start.wrapping_add(PIECE), overhang).is_none() {
                    bytes.truncate(PIECE as usize);
                }
                self.code.push((start, bytes));
                Some(self.code.len() - 1)
            })?;
        Some(
            Decoder::with_ip(
                64,
                &self.code[index].1[(at - start) as usize..],
                at,
                DecoderOptions::NONE,
            )
            .decode(),
        )
    }

    fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        (self.read)(address, &mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    fn indirect_target(
        &self,
        instruction: &Instruction,
        registers: &user_regs_struct,
    ) -> Option<u64> {
        match instruction.op0_kind() {
            OpKind::Register => value(instruction.op0_register(), registers),
            _ => self.word(
                instruction.virtual_address(0, 0, |register, _, _| value(register, registers))?,
            ),
        }
    }
}

/// A general register, or a segment's base.
fn value(register: Register, r: &user_regs_struct) -> Option<u64> {
    let general = [
        r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9, r.r10, r.r11, r.r12,
        r.r13, r.r14, r.r15,
    ];
    match register {
        Register::FS => Some(r.fs_base),
        Register::GS => Some(r.gs_base),
        _ if register.is_segment_register() => Some(0),
        _ if register.is_gpr64() => general.get(register.number()).copied(),
        _ => None,
    }
}

fn is_taken(instruction: &Instruction, registers: &user_regs_struct) -> Option<bool> {
    use iced_x86::Code::*;
    let [carry, parity, zero, sign, overflow] =
        [0, 2, 6, 7, 11].map(|bit| registers.eflags >> bit & 1 == 1);
    let holds = match instruction.condition_code() {
        ConditionCode::None => true,
        ConditionCode::o => overflow,
        ConditionCode::no => !overflow,
        ConditionCode::b => carry,
        ConditionCode::ae => !carry,
        ConditionCode::e => zero,
        ConditionCode::ne => !zero,
        ConditionCode::be => carry || zero,
        ConditionCode::a => !carry && !zero,
        ConditionCode::s => sign,
        ConditionCode::ns => !sign,
        ConditionCode::p => parity,
        ConditionCode::np => !parity,
        ConditionCode::l => sign != overflow,
        ConditionCode::ge => sign == overflow,
        ConditionCode::le => zero || sign != overflow,
        ConditionCode::g => !zero && sign == overflow,
    };
    match instruction.code() {
        _ if instruction.is_jcc_short_or_near() => Some(holds),
        Jrcxz_rel8_64 => Some(registers.rcx == 0),
        Jecxz_rel8_64 => Some(registers.rcx as u32 == 0),
        Loop_rel8_64_RCX | Loope_rel8_64_RCX | Loopne_rel8_64_RCX => {
            Some(registers.rcx != 1 && holds)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The edges that are sure, and the next branch in doubt, for `code` at address 0.
    fn follow(
        code: &[u8],
        set: impl FnOnce(&mut user_regs_struct),
    ) -> (Vec<(u64, u64)>, Option<u64>) {
        let mut memory = code.to_vec();
        memory.resize(1024, 0xcc);
        memory[0x108..0x110].copy_from_slice(&0x40_u64.to_le_bytes());
        let read = |at: u64, buffer: &mut [u8]| {
            memory
                .get(at as usize..)?
                .get(..buffer.len())
                .map(|it| buffer.copy_from_slice(it))
        };
        // SAFETY: the struct is plain integers.
        let (mut registers, mut stack) = (unsafe { std::mem::zeroed() }, Vec::new());
        set(&mut registers);
        let next = Memory::new(read).follow(&registers, &mut stack);
        (
            stack
                .iter()
                .map(|branch| (branch.from.0, branch.to.0))
                .collect(),
            next,
        )
    }

    #[test]
    fn direct_branches_need_no_stop() {
        // nop; jmp 4; int3; call 9; ret
        assert_eq!(
            follow(&[0x90, 0xeb, 1, 0xcc, 0xe8, 0, 0, 0, 0, 0xc3], |_| {}),
            (vec![(1, 4), (4, 9)], Some(9))
        );
    }

    #[test]
    fn one_stop_decides_the_jumps_that_share_its_flags() {
        // je 8; jl 6; int3; int3; nop; je 9
        let code = [0x74, 6, 0x7c, 2, 0xcc, 0xcc, 0x90, 0x74, 0];
        assert_eq!(
            follow(&code, |registers| registers.eflags = 1 << 7),
            (vec![(2, 6)], Some(7))
        );
    }

    #[test]
    fn indirect_targets_come_from_registers_and_memory() {
        assert_eq!(
            follow(&[0xc3], |registers| registers.rsp = 0x108).0,
            [(0, 0x40)]
        );
        assert_eq!(
            follow(&[0x41, 0xff, 0xd3], |registers| registers.r11 = 0x50).0,
            [(0, 0x50)]
        );
        // jmp [rax*8 + 0x100], then jmp [rip + 0x102]
        assert_eq!(
            follow(&[0xff, 0x24, 0xc5, 0, 1, 0, 0], |registers| registers.rax =
                1)
            .0,
            [(0, 0x40)]
        );
        assert_eq!(follow(&[0xff, 0x25, 2, 1, 0, 0], |_| {}).0, [(0, 0x40)]);
    }

    #[test]
    fn a_system_call_or_a_full_stack_ends_the_path() {
        assert_eq!(
            follow(&[0xeb, 0, 0x0f, 0x05, 0xc3], |_| {}),
            (vec![(0, 2)], None)
        );
        assert_eq!(follow(&[0xeb, 0xfe], |_| {}), (vec![(0, 0); DEPTH], None));
    }
}
