//! One step from a function to its caller.

use gimli::{
    Encoding, EndianSlice, EvaluationResult, Format, LittleEndian, Location, Register, Value,
};

use super::machine::{Machine, Registers};
use crate::symbols::Arch;

/// Real expressions have a dozen operations and no loop.
const MAX_OPERATIONS: u32 = 200;
/// A frame pointer that is further above the stack pointer is more likely no frame pointer at all.
const MAX_FRAME_SIZE: u64 = 1 << 20;
/// The fewest bits that Linux gives an address on AArch64.
const MIN_ADDRESS_BITS: u32 = 39;

/// The top of a thread's stack, as a sample saved it.
pub(crate) struct StackCopy<'a> {
    /// The address of the first byte.
    pub start: u64,
    pub bytes: &'a [u8],
}

impl StackCopy<'_> {
    #[inline]
    fn read(&self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        Some(u64::from_le_bytes(
            *self.bytes.get(offset..)?.first_chunk()?,
        ))
    }
}

/// Where a step led.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    /// To a caller, at this return address.
    Returned(u64),
    /// Out of a signal handler, to the instruction that it interrupted.
    Interrupted(u64),
    /// The function has no caller.
    Root,
    /// The return address is further up the stack than the copy reaches.
    PastCopy,
    /// The rule does not lead up the stack.
    Lost,
    /// The address is no code, so the step before has gone astray.
    NotCode,
}

/// How to find the canonical frame address, which is the stack pointer that the caller had.
pub(super) enum FrameAddress {
    Offset(Register, i64),
    Expression(Box<[u8]>),
}

/// Where the caller's value of a register is.
pub(super) enum Saved {
    /// In memory, at this offset from the frame address.
    At(i64),
    /// In memory, at the address that this expression gives.
    AtExpression(Box<[u8]>),
    /// It is the frame address plus this.
    Offset(i64),
    /// It is what this expression gives.
    Expression(Box<[u8]>),
    InRegister(Register),
    Unknown,
}

/// What kind of frame a rule leaves.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FrameKind {
    Ordinary,
    /// The return address carries a pointer authentication code in its upper bits.
    Signed,
    /// There is no unwind information, and the frame pointer is trusted instead.
    FramePointer,
    /// The kernel made the frame, to run a signal handler.
    Signal,
    Root,
    /// The address is in the file's data.
    NotCode,
}

/// How to get the caller's registers at one address.
pub(crate) struct Rule {
    pub(super) kind: FrameKind,
    pub(super) frame_address: FrameAddress,
    /// A register that is not listed keeps its value.
    pub(super) saved: Vec<(Register, Saved)>,
}

impl Rule {
    /// For a function that keeps its caller's frame pointer and its return address where its own
    /// frame pointer points.
    pub fn by_frame_pointer(machine: &Machine) -> Rule {
        Rule {
            kind: FrameKind::FramePointer,
            frame_address: FrameAddress::Offset(machine.frame_pointer, 16),
            saved: vec![
                (machine.frame_pointer, Saved::At(-16)),
                (machine.return_address, Saved::At(-8)),
            ],
        }
    }

    /// For code that has done nothing since it was called, such as a stub of the PLT.
    pub(super) fn at_entry(machine: &Machine) -> Rule {
        let (pushed, saved) = match machine.arch {
            Arch::Aarch64 => (0, Vec::new()),
            _ => (8, vec![(machine.return_address, Saved::At(-8))]),
        };
        Rule {
            kind: FrameKind::Ordinary,
            frame_address: FrameAddress::Offset(machine.sp, pushed),
            saved,
        }
    }

    /// For an AArch64 function that has no frame, and so keeps its return address in the link
    /// register. It may have signed that.
    pub(super) fn in_leaf(machine: &Machine) -> Rule {
        Rule {
            kind: FrameKind::Signed,
            ..Rule::at_entry(machine)
        }
    }

    /// For the code that a signal handler returns to.
    pub(super) fn at_signal_return(machine: &Machine) -> Rule {
        let offsets = (0..).step_by(8).map(Saved::At);
        Rule {
            kind: FrameKind::Signal,
            frame_address: FrameAddress::Offset(machine.sp, machine.signal_context),
            saved: machine
                .signal_registers
                .iter()
                .copied()
                .map(Register)
                .zip(offsets)
                .collect(),
        }
    }

    pub fn leaves_signal_handler(&self) -> bool {
        self.kind == FrameKind::Signal
    }

    /// Changes `registers` into the caller's.
    #[inline]
    pub fn step(&self, registers: &mut Registers, stack: &StackCopy) -> Step {
        match self.kind {
            FrameKind::Root => return Step::Root,
            FrameKind::NotCode => return Step::NotCode,
            _ => {}
        }
        let machine = registers.machine;
        let frame_address = match &self.frame_address {
            FrameAddress::Offset(base, offset) => match registers.get(*base) {
                Some(base) => Some(base.wrapping_add_signed(*offset)),
                None if *base == machine.sp => self.frame_address_by_record(registers),
                None => None,
            },
            FrameAddress::Expression(code) => evaluate(code, None, registers, stack),
        };
        let Some(frame_address) = frame_address else {
            return Step::Lost;
        };

        // A handler may run on another stack, so a signal's frame says nothing of the next one's
        // place.
        let is_signal = self.kind == FrameKind::Signal;
        if !is_signal && (frame_address <= registers.floor || frame_address < stack.start) {
            return Step::Lost;
        }
        registers.floor = if is_signal { 0 } else { frame_address };
        self.restore(frame_address, registers, stack);

        let holder = if is_signal {
            machine.ip
        } else {
            machine.return_address
        };
        let Some(address) = registers.get(holder) else {
            return self.without_return_address(frame_address, stack);
        };
        self.arrive(address, registers, stack)
    }

    /// After a step by frame pointer on AArch64, the stack pointer is unknown. The frame pointer
    /// then leads on only through a function that has a frame record. In any other it is a
    /// caller's, and following it would skip frames unnoticed.
    fn frame_address_by_record(&self, registers: &Registers) -> Option<u64> {
        let machine = registers.machine;
        let offset_of = |wanted: Register| {
            self.saved.iter().find_map(|(register, saved)| match saved {
                Saved::At(offset) if *register == wanted => Some(*offset),
                _ => None,
            })
        };
        let record = offset_of(machine.frame_pointer)?;
        let frame_pointer = registers.get(machine.frame_pointer)?;
        let is_record = offset_of(machine.return_address)?.checked_sub(record) == Some(8);
        is_record.then(|| frame_pointer.wrapping_sub(record as u64))
    }

    /// Why the return address of the frame at `frame_address` could not be read.
    fn without_return_address(&self, frame_address: u64, stack: &StackCopy) -> Step {
        let height = frame_address.saturating_sub(stack.start);
        match self.kind {
            FrameKind::Signal => Step::PastCopy,
            FrameKind::FramePointer if height > MAX_FRAME_SIZE => Step::Lost,
            _ if height > stack.bytes.len() as u64 => Step::PastCopy,
            _ => Step::Lost,
        }
    }

    /// Gives each register the value that the caller had in it.
    #[inline]
    fn restore(&self, frame_address: u64, registers: &mut Registers, stack: &StackCopy) {
        let machine = registers.machine;
        // On AArch64 the frame pointer points at the bottom of a frame, whose size it does not
        // tell.
        let knows_sp = self.kind != FrameKind::FramePointer || machine.arch != Arch::Aarch64;
        let mut sp = knows_sp.then_some(frame_address);

        // A rule speaks of the callee's registers, so those that read any need them as they were.
        let callee = self.needs_callee().then(|| registers.clone());
        for (register, saved) in &self.saved {
            let value = match (saved, &callee) {
                (Saved::At(offset), _) => {
                    let address = frame_address.wrapping_add_signed(*offset);
                    if address < stack.start {
                        // An epilogue has popped it already, and compilers don't say so.
                        continue;
                    }
                    stack.read(address)
                }
                (Saved::Offset(offset), _) => Some(frame_address.wrapping_add_signed(*offset)),
                (Saved::AtExpression(code), Some(callee)) => {
                    evaluate(code, Some(frame_address), callee, stack)
                        .and_then(|address| stack.read(address))
                }
                (Saved::Expression(code), Some(callee)) => {
                    evaluate(code, Some(frame_address), callee, stack)
                }
                (Saved::InRegister(other), Some(callee)) => callee.get(*other),
                _ => None,
            };
            if *register == machine.sp {
                sp = value;
            } else {
                registers.set(*register, value);
            }
        }
        registers.set(machine.sp, sp);
    }

    /// Whether any register's value comes of other registers.
    #[inline]
    fn needs_callee(&self) -> bool {
        let is_plain =
            |saved: &Saved| matches!(saved, Saved::At(_) | Saved::Offset(_) | Saved::Unknown);
        !self.saved.iter().all(|(_, saved)| is_plain(saved))
    }

    /// Ends a step at the caller's `address`.
    #[inline]
    fn arrive(&self, mut address: u64, registers: &mut Registers, stack: &StackCopy) -> Step {
        let machine = registers.machine;
        if machine.arch == Arch::Aarch64
            && matches!(self.kind, FrameKind::Signed | FrameKind::FramePointer)
        {
            // Stacks lie at the top of the address space, so theirs tell how wide an address is.
            let bits = (u64::BITS - stack.start.leading_zeros()).max(MIN_ADDRESS_BITS);
            address &= u64::MAX >> (u64::BITS - bits);
        }
        registers.set(machine.ip, Some(address));

        match self.kind {
            FrameKind::Signal => Step::Interrupted(address),
            FrameKind::FramePointer if address == 0 => Step::Lost,
            // Some thread libraries end a stack with a null return address.
            _ if address == 0 => Step::Root,
            _ => Step::Returned(address),
        }
    }
}

/// The value of a DWARF expression, which starts with `first` on its stack.
#[inline(never)]
fn evaluate(
    code: &[u8],
    first: Option<u64>,
    registers: &Registers,
    stack: &StackCopy,
) -> Option<u64> {
    let encoding = Encoding {
        address_size: 8,
        format: Format::Dwarf32,
        version: 4,
    };
    let mut evaluation =
        gimli::Expression(EndianSlice::new(code, LittleEndian)).evaluation(encoding);
    evaluation.set_max_iterations(MAX_OPERATIONS);
    if let Some(first) = first {
        evaluation.set_initial_value(first);
    }

    let mut state = evaluation.evaluate().ok()?;
    loop {
        state = match state {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresRegister { register, .. } => evaluation
                .resume_with_register(Value::Generic(registers.get(register)?))
                .ok()?,
            EvaluationResult::RequiresMemory {
                address, size: 8, ..
            } => evaluation
                .resume_with_memory(Value::Generic(stack.read(address)?))
                .ok()?,
            _ => return None,
        };
    }
    match evaluation.as_result().last()?.location {
        Location::Address { address } => Some(address),
        _ => None,
    }
}
