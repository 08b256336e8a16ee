//! Random instructions on random values, each run by the interpreter and by the CPU.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;

use iced_x86::{Code, Instruction, Mnemonic as M, OpKind};

use super::super::flags::{Flags, STATUS};
use super::super::registers::{RCX, RDI, RSI, RSP};
use super::super::{Interpreter, Registers, decode};

use super::disagreement;
use crate::step::interpreter::End;
use crate::step::interpreter::tests::{Debugger, Random};
use crate::step::process::Reader;

const DRAWS: usize = 400_000;
const CASES_IF_INTERPRETED: usize = 16;
/// The memory that operands point into. It spans two pages.
const DATA_BYTES: usize = 384;

type Bytes = [u8; 16];

/// Random bytes behind a plausible prefix: none, legacy ones, VEX or EVEX.
fn draw(random: &mut Random) -> Bytes {
    let [a, b, c, ..] = random.next().to_le_bytes();
    let map = 1 + random.below(3) as u8;
    // An instruction with two operands wants ones in the field for a third.
    let third = random.pick(&[0, 0x78]);
    let mut prefix = match random.below(4) {
        0 => vec![0xc4, a & 0xe0 | map, b | third],
        1 => vec![0x62, a & 0xf0 | map, b | 4 | third, c & 0x60 | 8],
        _ => {
            let mandatory = random.pick::<&[u8]>(&[&[], &[0x66], &[0xf2], &[0xf3]]);
            let rex = random.pick::<&[u8]>(&[&[], &[0x40 | a & 15]]).to_vec();
            let escape = random.pick::<&[u8]>(&[&[], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]]);
            [mandatory, &rex, escape].concat()
        }
    };
    prefix.extend(
        [random.next(), random.next()]
            .map(u64::to_le_bytes)
            .as_flattened(),
    );
    prefix[..16].try_into().unwrap()
}

/// The same instruction with other operands.
fn vary(mut bytes: Bytes, code: Code, random: &mut Random) -> Bytes {
    for _ in 0..24 {
        let mut changed = bytes;
        let flipped = if random.below(2) == 0 {
            1 << random.below(8)
        } else {
            random.next() as u8
        };
        changed[random.below(8) as usize] ^= flipped;
        if decode::instruction(0, &changed).is_ok_and(|it| it.code() == code) {
            bytes = changed;
        }
    }
    bytes
}

/// These trap, wait, stop halfway or are emulated, all of which upsets single-stepping.
fn is_unsteppable(instruction: &Instruction) -> bool {
    instruction.is_vsib()
        || matches!(
            instruction.mnemonic(),
            M::Int3
                | M::Sgdt
                | M::Sidt
                | M::Sldt
                | M::Str
                | M::Smsw
                | M::Cpuid
                | M::Rdpmc
                | M::Mwait
                | M::Mwaitx
                | M::Umwait
                | M::Tpause
        )
}

struct Rig {
    debugger: Debugger,
    reader: Reader,
    interpreter: Interpreter,
    random: Random,
    start: Registers,
    data: u64,
}

impl Rig {
    /// Registers at random, but for those that address memory.
    fn registers_for(&mut self, instruction: &Instruction) -> Registers {
        let random = &mut self.random;
        let mut registers = self.start.clone();
        registers.general = std::array::from_fn(|_| random.awkward());
        registers.flags = Flags::known(random.next() as u32 & STATUS);
        registers.masks = std::array::from_fn(|_| Some(random.awkward()));
        let common = random.awkward_bytes(64);
        for vector in &mut registers.vectors {
            let at = random.below(8) as usize * 8;
            vector.bytes.copy_from_slice(&common);
            vector.bytes.rotate_left(random.pick(&[0, 0, 8, 24]));
            vector.bytes[at..at + 8].copy_from_slice(&random.awkward().to_le_bytes());
        }

        let general = &mut registers.general;
        general[usize::from(RSP)] = self.data + 64;
        if instruction.is_string_instruction() {
            general[usize::from(RCX)] = random.below(12);
            general[usize::from(RSI)] = self.data + random.below(128);
            general[usize::from(RDI)] = self.data + random.below(128);
        }
        let base = instruction.memory_base();
        let operand = instruction
            .op_kinds()
            .position(|kind| kind == OpKind::Memory);
        if let Some(operand) =
            operand.filter(|_| base.is_gpr64() && instruction.mnemonic() != M::Lea)
        {
            let value_of = |it: iced_x86::Register, _, _| {
                Some(if it.is_gpr() { general[it.number()] } else { 0 })
            };
            let address = instruction
                .virtual_address(operand as u32, 0, value_of)
                .unwrap();
            let wanted = self.data + random.pick(&[128, 128, 176, 192]);
            general[base.number()] =
                general[base.number()].wrapping_add(wanted.wrapping_sub(address));
        }
        registers
    }

    /// Makes some values unknown, and wrong too, so that any use of them shows.
    fn forget_some(&mut self, registers: &mut Registers) {
        for number in 0..16 {
            if self.random.below(3) == 0 {
                registers.general[number] = self.random.next();
                registers.unknown[number] = u64::MAX;
                registers.vectors[number].bytes = [0x5a; 64];
                registers.vectors[number].known = 0;
                registers.masks[number % 8] = None;
            }
        }
        registers.flags.unknown = self.random.next() as u32 & STATUS;
        registers.flags.bits ^= registers.flags.unknown;
    }

    /// Runs one case. Tells whether nothing became unknown, or gives `None` if the CPU refuses it.
    fn check(&mut self, bytes: &Bytes, has_unknowns: bool) -> Result<Option<bool>, String> {
        let instruction = decode::instruction(self.start.ip, bytes).unwrap();
        // Only here must faults match. An access to memory may be masked, or make the stack grow.
        let is_division = matches!(instruction.mnemonic(), M::Div | M::Idiv)
            && instruction.op0_kind() == OpKind::Register;
        let mut predicted = self.registers_for(&instruction);
        let mut data = self.random.awkward_bytes(DATA_BYTES);
        self.debugger
            .memory
            .write_all_at(bytes, self.start.ip)
            .unwrap();
        self.debugger.memory.write_all_at(&data, self.data).unwrap();
        self.debugger.set_registers(&predicted);
        if has_unknowns {
            self.forget_some(&mut predicted);
        }

        let interpreted = self.reader.with_memory(self.debugger.thread(), |memory| {
            self.interpreter.step(&mut predicted, memory)?;
            let words = (self.data..).step_by(8).take(DATA_BYTES / 8);
            words
                .map(|address| memory.load(address, 8))
                .collect::<Result<Vec<_>, End>>()
        });
        let words = match interpreted.unwrap() {
            Ok(words) => words,

            Err(End::Fault) if is_division && self.debugger.step().is_ok() => {
                return Err("it does not fault".into());
            }
            Err(_) => return Ok(None),
        };

        loop {
            match self.debugger.step() {
                Err(libc::SIGFPE) if is_division && !has_unknowns => {
                    return Err("it faults".into());
                }
                Err(_) => return Ok(None),
                Ok(())
                    if instruction.is_string_instruction()
                        && self.debugger.registers().ip == self.start.ip => {}
                Ok(()) => break,
            }
        }
        if let Some(difference) = disagreement(&predicted, &self.debugger.registers()) {
            return Err(difference);
        }
        self.debugger
            .memory
            .read_exact_at(&mut data, self.data)
            .unwrap();
        let mut pairs = words.iter().zip(data.as_chunks().0);
        if pairs.any(|(ours, &real)| ours.is_some_and(|ours| ours != u64::from_le_bytes(real))) {
            return Err("memory differs".into());
        }

        let mut vectors = predicted.vectors.iter().zip(&self.start.vectors);
        Ok(Some(
            predicted.unknown == [0; 16]
                && vectors.all(|(now, before)| before.known & !now.known == 0)
                && predicted.masks.iter().all(Option::is_some)
                && words.iter().all(Option::is_some),
        ))
    }
}

#[test]
fn every_known_result_is_the_cpus() {
    let debugger = Debugger::start(&mut Command::new("true"));
    let start = debugger.registers();
    let mut rig = Rig {
        debugger,
        reader: Reader::new(Path::new("/proc")),
        interpreter: Interpreter::default(),
        random: Random(15),
        data: (start.stack_pointer() & !0xfff) - 0x1000 - DATA_BYTES as u64 / 2,
        start,
    };

    let mut forms = BTreeMap::new();
    for _ in 0..DRAWS {
        let bytes = draw(&mut rig.random);
        if let Ok(instruction) = decode::instruction(0, &bytes) {
            let repeats = instruction.is_string_instruction() && instruction.has_rep_prefix();
            forms
                .entry((instruction.code(), repeats))
                .or_insert((bytes, instruction));
        }
    }

    // For each mnemonic with a handler that this CPU ran: whether any result was wholly known.
    let mut interpreted: BTreeMap<M, bool> = BTreeMap::new();
    let mut failures = BTreeMap::new();
    for ((code, _), (bytes, instruction)) in forms {
        if is_unsteppable(&instruction) {
            continue;
        }
        let has_handler =
            decode::handler(&instruction).is_some() || instruction.is_string_instruction();
        for case in 0..if has_handler { CASES_IF_INTERPRETED } else { 1 } {
            let bytes = vary(bytes, code, &mut rig.random);
            let has_unknowns = case % 4 == 3;
            match rig.check(&bytes, has_unknowns) {
                Err(why) => drop(failures.insert(code, format!("{bytes:02x?}: {why}"))),
                Ok(Some(is_known)) if has_handler => {
                    *interpreted.entry(code.mnemonic()).or_default() |= is_known;
                }
                Ok(_) => {}
            }
        }
    }

    assert!(failures.is_empty(), "{failures:#?}");
    let known = interpreted.values().filter(|&&is_known| is_known).count();
    assert!(
        known > 200 && known * 100 > interpreted.len() * 90,
        "{interpreted:?}"
    );
}
