//! Unwinding the stacks that `--call-graph dwarf` saves, through the modules of their process.

use foldhash::HashMap;

use super::StackEnd;
use super::walk::RawFrame;
use crate::address::{ModuleId, RuntimeAddress, Spot};
use crate::perfdata::{Info, SampleRecord, UserState};
use crate::session::{Image, Module, Session};
use crate::symbols::unwind::{Machine, Registers, Rule, StackCopy, Step, UnwindTable};

/// More frames than the 64 KiB of a record can hold. Only damaged signal frames lead in a circle.
const MAX_FRAMES: usize = 8192;

/// Gives the files of a module. A pass asks once for each module that it has to unwind through.
pub type FindImage = Box<dyn FnMut(&Module, &Info) -> Image>;

pub(crate) struct StackUnwinder {
    find_image: FindImage,
    /// By module. `None` if its file was not found.
    tables: HashMap<ModuleId, Option<UnwindTable>>,
    /// By the place and whether it is a return address. `None` if the module's file was not found.
    rules: HashMap<(Spot, bool), Option<Rule>>,
}

impl StackUnwinder {
    pub fn new(find_image: FindImage) -> Self {
        StackUnwinder {
            find_image,
            tables: HashMap::default(),
            rules: HashMap::default(),
        }
    }

    pub fn image_of(&mut self, module: &Module, info: &Info) -> Image {
        (self.find_image)(module, info)
    }

    /// Appends the user-mode frames of a sample to those of the kernel.
    pub(super) fn unwind(
        &mut self,
        record: &SampleRecord,
        session: &mut Session,
        frames: &mut Vec<RawFrame>,
    ) -> StackEnd {
        let state = match record.user_state() {
            Some(UserState::Saved(state)) => state,
            Some(UserState::Absent) => return StackEnd::Root,
            Some(UserState::Foreign) | None => return StackEnd::NoUserStack,
        };
        let Some(machine) = Machine::of(record.info().arch.as_deref(), state.mask) else {
            return StackEnd::NoUserStack;
        };
        let mut registers = Registers::from_perf(machine, state.registers());
        let Some((ip, sp)) = registers.ip().zip(registers.sp()) else {
            return StackEnd::NoUserStack;
        };
        let stack = StackCopy {
            start: sp,
            bytes: state.stack,
        };

        // In user mode the sampled address stands for this frame already.
        let mut frame = RawFrame::exact(ip);
        if record.is_in_kernel() || frames.is_empty() {
            frames.push(frame);
        }
        if state.stack.is_empty() {
            return StackEnd::NoUserStack;
        }

        let mut spot = session.locate(RuntimeAddress(ip));
        while let Some(here) = spot {
            if frames.len() >= MAX_FRAMES {
                return StackEnd::DepthLimit;
            }
            let Some(rule) = self.rule_at(
                machine,
                here,
                frame.is_return_address,
                session,
                record.info(),
            ) else {
                return StackEnd::NoBinary;
            };
            // A handler returns to the first instruction of the trampoline, which no call precedes.
            if let Some(last) = frames.last_mut().filter(|_| rule.leaves_signal_handler()) {
                last.is_return_address = false;
            }

            frame = match rule.step(&mut registers, &stack) {
                Step::Returned(address) => RawFrame {
                    address,
                    is_return_address: true,
                },
                Step::Interrupted(address) => RawFrame::exact(address),
                Step::Root => return StackEnd::Root,
                Step::PastCopy if state.is_full => return StackEnd::StackCopy,
                Step::NotCode if frame.is_return_address => {
                    frames.pop();
                    break;
                }
                Step::PastCopy | Step::Lost | Step::NotCode => break,
            };

            // An address that is no code is no caller, so it does not become a frame.
            spot = session.locate(RuntimeAddress(frame.address));
            if spot.is_some() {
                frames.push(frame);
            }
        }
        StackEnd::NoUnwindInformation
    }

    #[inline]
    fn rule_at(
        &mut self,
        machine: &'static Machine,
        spot: Spot,
        is_return_address: bool,
        session: &Session,
        info: &Info,
    ) -> Option<&Rule> {
        let find = || {
            let module = &session.modules.list[spot.module as usize];
            let table = self.tables.entry(spot.module).or_insert_with(|| {
                let image = (self.find_image)(&module.with_build_id_from(&info.build_ids), info);
                UnwindTable::new(machine, image.program?, image.debug)
            });
            match table {
                Some(table) => Some(table.rule_at(spot.offset, is_return_address)),
                // Most programs lack frame pointers, and following them would skip callers
                // unnoticed.
                None if module.is_file() => None,
                None if module.path == "[vdso]" && !machine.has_frames_in_vdso() => None,
                // The output of JIT compilers keeps them.
                None => Some(Rule::by_frame_pointer(machine)),
            }
        };
        self.rules
            .entry((spot, is_return_address))
            .or_insert_with(find)
            .as_ref()
    }
}
