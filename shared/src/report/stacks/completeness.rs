//! Telling whether a stack reaches the start of its thread.
//!
//! An unwinder knows why it stopped. The kernel's walk by frame pointers does not, and neither does
//! the hardware's call stack, so those are judged by their outermost frames. A stack is only called
//! incomplete on evidence: without symbols, some that are go unmarked.

use crate::address::ModuleId;
use crate::profile::{StackEnd, StackFrame, StackId, Stacks};
use crate::report::Symbolized;

/// The functions in which threads begin, in glibc, musl, Bionic, the dynamic loader and Go, without
/// their leading underscores.
const THREAD_STARTS: &[&str] = &[
    "main",
    "start",
    "libc_start_main",
    "libc_start_main_impl",
    "libc_start_call_main",
    "libc_start_main_stage2",
    "libc_init",
    "start_thread",
    "start_context",
    "thread_start",
    "ZL15__pthread_startPv",
    "clone",
    "clone3",
    "dl_start",
    "dl_start_user",
    "runtime.goexit",
    "runtime.main",
    "runtime.mcall",
    "runtime.mstart",
];

/// The libraries that call a program's `main` and its threads' functions.
const C_LIBRARIES: [&str; 5] = ["libc.so", "libc-", "libpthread", "ld-linux", "ld-musl"];

/// What the frames of a stack tell, read from the outermost inward.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    NoFrames,
    /// So far there are only addresses that are no code, which is what a lost frame pointer gives.
    Garbage,
    /// The outermost frame is a nameless one of the C library. It starts a thread if it calls out.
    InCLibrary(ModuleId),
    /// The outermost frame is in a file that is not at hand, and is the only one in user mode so
    /// far.
    OneUnknown,
    Unknown,
    StartsMidway,
    /// The stack has no user-mode frames.
    Kernel,
    ReachesStart,
}

/// For each stack of a profile, what its frames tell.
pub(super) struct Completeness(Vec<Evidence>);

impl Completeness {
    pub fn of(symbolized: &Symbolized) -> Self {
        let Stacks { frames, nodes, .. } = &symbolized.profile().stacks;
        let frames: Vec<FrameFacts> = frames
            .iter()
            .map(|&frame| FrameFacts::of(symbolized, frame))
            .collect();

        let mut evidence = vec![Evidence::NoFrames];
        for node in nodes.iter().skip(1) {
            evidence.push(extended(
                evidence[node.parent.0 as usize],
                frames[node.frame.0 as usize],
            ));
        }
        Completeness(evidence)
    }

    /// Why the stack ends early, if it does.
    pub fn cause(&self, stack: StackId, end: StackEnd) -> Option<StackEnd> {
        let is_incomplete = match (end, self.0[stack.0 as usize]) {
            (StackEnd::NotRecorded | StackEnd::Root, _) | (_, Evidence::ReachesStart) => false,
            (StackEnd::FramePointers | StackEnd::Lbr, evidence) => !matches!(
                evidence,
                Evidence::NoFrames | Evidence::Unknown | Evidence::Kernel
            ),
            _ => true,
        };
        is_incomplete.then_some(end)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum FrameFacts {
    Unmapped,
    Kernel,
    ThreadStart,
    NamelessInCLibrary(ModuleId),
    /// In user mode, with its module and whether the bounds of its function are known.
    Other(ModuleId, bool),
}

impl FrameFacts {
    fn of(symbolized: &Symbolized, frame: StackFrame) -> Self {
        let Some(spot) = frame.instruction() else {
            // The kernel has no mapping in the recording of a user from whom its addresses are
            // hidden.
            let is_kernel = frame.address >> 48 == 0xffff;
            return if is_kernel {
                FrameFacts::Kernel
            } else {
                FrameFacts::Unmapped
            };
        };
        let module = &symbolized.profile().modules[spot.module as usize];
        if module.is_kernel() {
            return FrameFacts::Kernel;
        }

        let function = symbolized.image(spot.module).function_at(spot.offset.0);
        let symbol = function
            .as_ref()
            .map_or(&[][..], |function| function.symbol);
        if starts_threads(symbol) {
            FrameFacts::ThreadStart
        } else if symbol.is_empty()
            && C_LIBRARIES
                .iter()
                .any(|name| module.name().starts_with(name))
        {
            FrameFacts::NamelessInCLibrary(spot.module)
        } else {
            FrameFacts::Other(spot.module, function.is_some())
        }
    }
}

fn starts_threads(symbol: &[u8]) -> bool {
    let name = str::from_utf8(symbol).unwrap_or_default();
    let name = name.split('@').next().unwrap_or_default();
    let name = name
        .trim_start_matches("__GI_")
        .trim_start_matches('_')
        .trim_end_matches(".abi0");
    THREAD_STARTS.contains(&name)
}

/// The evidence of a stack with one more frame at its inner end.
fn extended(outer: Evidence, frame: FrameFacts) -> Evidence {
    use {Evidence as E, FrameFacts as F};
    match (outer, frame) {
        (_, F::ThreadStart) => E::ReachesStart,
        (E::NoFrames, F::Kernel) => E::Kernel,
        (E::NoFrames | E::Garbage, F::Unmapped) => E::Garbage,
        (E::NoFrames | E::Garbage, F::NamelessInCLibrary(module)) => E::InCLibrary(module),
        (E::NoFrames, F::Other(_, false)) => E::OneUnknown,
        (E::NoFrames | E::Garbage, _) => E::StartsMidway,
        (E::InCLibrary(library), F::Other(module, _)) if module != library => E::Unknown,
        // The function that calls `main` is itself called from the library.
        (E::InCLibrary(_), F::NamelessInCLibrary(module)) => E::InCLibrary(module),
        (E::InCLibrary(_), _) => E::StartsMidway,
        (E::OneUnknown, F::Kernel) => E::StartsMidway,
        (E::OneUnknown, _) => E::Unknown,
        (settled, _) => settled,
    }
}

/// What programs call a cause.
pub(super) fn cause_name(end: StackEnd) -> &'static str {
    match end {
        StackEnd::NotRecorded | StackEnd::Root => "none",
        StackEnd::FramePointers => "no_frame_pointers",
        StackEnd::Lbr => "lbr_depth",
        StackEnd::DepthLimit => "depth_limit",
        StackEnd::StackCopy => "stack_copy",
        StackEnd::NoBinary => "no_binary",
        StackEnd::NoUnwindInformation => "no_unwind_information",
        StackEnd::NoUserStack => "no_user_stack",
    }
}

/// The cause and the cure of stacks that end early, in a sentence each.
pub(crate) fn explain(end: StackEnd) -> (&'static str, &'static str) {
    match end {
        StackEnd::NotRecorded | StackEnd::Root => ("", ""),
        StackEnd::FramePointers => (
            "The code has no frame pointers.",
            "Record with `--call-graph dwarf`, or build with `-fno-omit-frame-pointer`.",
        ),
        StackEnd::Lbr => (
            "The hardware keeps only the last 16 or 32 calls, and none from before the recording.",
            "Record with `--call-graph dwarf`.",
        ),
        StackEnd::DepthLimit => (
            "They are deeper than the kernel follows.",
            "Raise `kernel.perf_event_max_stack`.",
        ),
        StackEnd::StackCopy => (
            "They are deeper than the part of the stack that each sample saved.",
            "Record with a larger size, up to `--call-graph dwarf,65528`.",
        ),
        StackEnd::NoBinary => (
            "Unwinding needs a program or library that is not at hand.",
            "Give its file, or run `pmuscope pack` where the recording was made.",
        ),
        StackEnd::NoUnwindInformation => (
            "The code has no unwind information that leads to its caller.",
            "Build with `-fasynchronous-unwind-tables`, or have a JIT compiler keep frame \
             pointers.",
        ),
        StackEnd::NoUserStack => (
            "The kernel could not read or deferred their user-mode part, or it is not 64-bit x86 \
             or Arm code.",
            "If they are many, record with `--call-graph fp`.",
        ),
    }
}
