//! The user's own nearest function in a stack.

use std::rc::Rc;

use foldhash::HashMap;

use crate::address::{FileOffset, Spot};
use crate::profile::{FrameId, StackFrame, StackId};
use crate::report::Symbolized;
use crate::symbols::demangle;

/// The libraries that stand between a program and the kernel.
const RUNTIME_MODULES: [&str; 14] = [
    "libc.so",
    "libc-",
    "libpthread",
    "ld-linux",
    "ld-musl",
    "librt",
    "libdl",
    "libm.so",
    "libm-",
    "libstdc++",
    "libc++",
    "libgcc_s",
    "libgomp",
    "[vdso]",
];
/// The functions of C++, Rust and Go that are linked into the program.
const RUNTIME_NAMES: [&str; 13] = [
    "std::",
    "__gnu_cxx::",
    "__gthread",
    "core::",
    "alloc::",
    "runtime.",
    "runtime/",
    "syscall.",
    "internal/",
    "sync.",
    "os.",
    "time.",
    "_start",
];
const RUNTIME_SOURCES: [&str; 4] = ["/usr/include/", "/rustc/", "/sysdeps/", "/library/std/"];
/// The last bytes of x86-64's `syscall`, and AArch64's `svc #0`.
const SYSTEM_CALLS: [&[u8]; 2] = [&[0x0f, 0x05], &[0x01, 0x00, 0x00, 0xd4]];

/// A function at one of its lines.
#[derive(Debug, PartialEq)]
pub struct CodeSite {
    pub function: String,
    pub spot: Spot,
    /// As `FILE:LINE`.
    pub source: Option<String>,
    is_runtime: bool,
    has_symbol: bool,
}

/// What a stack tells.
#[derive(Default)]
pub struct Reading {
    pub own: Option<Rc<CodeSite>>,
    /// What the own function called, the outermost first. It has no functions of the kernel.
    pub callees: Vec<Rc<CodeSite>>,
    /// The names of its functions in the kernel. `None` if it was sampled in user mode.
    pub kernel: Option<Vec<String>>,
    /// Whether its innermost address in user mode follows a system call.
    pub follows_system_call: bool,
}

pub struct Reader<'a> {
    symbolized: &'a Symbolized,
    /// The functions at each frame, the innermost first.
    frames: HashMap<FrameId, Vec<Rc<CodeSite>>>,
    stacks: HashMap<StackId, Rc<Reading>>,
}

impl<'a> Reader<'a> {
    pub fn new(symbolized: &'a Symbolized) -> Self {
        Reader {
            symbolized,
            frames: HashMap::default(),
            stacks: HashMap::default(),
        }
    }

    pub fn read(&mut self, stack: StackId) -> Rc<Reading> {
        if let Some(known) = self.stacks.get(&stack) {
            return known.clone();
        }
        let reading = Rc::new(self.read_anew(stack));
        self.stacks.insert(stack, reading.clone());
        reading
    }

    fn read_anew(&mut self, stack: StackId) -> Reading {
        let symbolized = self.symbolized;
        let stacks = &symbolized.profile().stacks;
        let mut reading = Reading::default();
        let mut places = Vec::new();
        let mut is_first_in_user_mode = true;
        for id in stacks.frames_of(stack) {
            let frame = stacks.frame(id);
            let own = self
                .frames
                .entry(id)
                .or_insert_with(|| places_at(symbolized, frame));
            if is_in_kernel(symbolized, frame) {
                let names = own
                    .iter()
                    .filter(|place| place.has_symbol)
                    .map(|place| place.function.clone());
                reading.kernel.get_or_insert_default().extend(names);
                continue;
            }

            if std::mem::take(&mut is_first_in_user_mode) {
                reading.follows_system_call = follows_system_call(symbolized, frame);
            }
            places.extend(own.iter().cloned());
            if own
                .iter()
                .any(|place| !place.is_runtime && place.source.is_some())
            {
                break;
            }
        }

        // Code with debug information is most likely the user's. A library without it gets the
        // blame only if no such code called it.
        let with_source = places
            .iter()
            .position(|place| !place.is_runtime && place.source.is_some());
        let own = with_source.or_else(|| places.iter().position(|place| !place.is_runtime));
        if let Some(own) = own.or((!places.is_empty()).then_some(0)) {
            reading.own = Some(places[own].clone());
            reading.callees = places[..own]
                .iter()
                .rev()
                .filter(|place| place.has_symbol)
                .cloned()
                .collect();
        }
        reading
    }
}

fn is_in_kernel(symbolized: &Symbolized, frame: StackFrame) -> bool {
    match frame.module {
        Some(module) => symbolized.profile().modules[module as usize].is_kernel(),
        None => frame.address >> 48 == 0xffff,
    }
}

fn follows_system_call(symbolized: &Symbolized, frame: StackFrame) -> bool {
    let Some(image) = frame.module.map(|module| symbolized.image(module)) else {
        return false;
    };
    SYSTEM_CALLS.iter().any(|instruction| {
        let start = frame.address.checked_sub(instruction.len() as u64);
        let address = start.and_then(|start| image.address_of(FileOffset(start)));
        let code = address.and_then(|address| image.program.as_ref()?.code_at(address));
        code.is_some_and(|code| code.starts_with(instruction))
    })
}

fn places_at(symbolized: &Symbolized, frame: StackFrame) -> Vec<Rc<CodeSite>> {
    let Some(spot) = frame.instruction() else {
        return Vec::new();
    };
    let image = symbolized.image(spot.module);
    let module = symbolized.module_name(spot.module);
    let extent = image.function_at(spot.offset.0);
    let symbol = extent.as_ref().filter(|extent| !extent.symbol.is_empty());
    let symbol = symbol.map(|extent| demangle(&String::from_utf8_lossy(extent.symbol)));
    let unnamed = match &extent {
        Some(extent) => format!("{module}+{:#x}", extent.begin),
        None => format!("[{}]", module.trim_matches(['[', ']'])),
    };

    let place = |function: Option<String>, file: Option<String>, line: Option<u32>| {
        let name = function
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches('<');
        let is_runtime = RUNTIME_MODULES
            .iter()
            .any(|start| module.starts_with(start))
            || RUNTIME_NAMES.iter().any(|start| name.starts_with(start))
            || RUNTIME_SOURCES
                .iter()
                .any(|part| file.as_ref().is_some_and(|file| file.contains(part)));
        Rc::new(CodeSite {
            has_symbol: function.is_some(),
            function: function.unwrap_or_else(|| unnamed.clone()),
            spot,
            source: file.zip(line).map(|(file, line)| format!("{file}:{line}")),
            is_runtime,
        })
    };

    // The outermost is the function itself, which its symbol names best.
    let mut inlined = image.frames_at(spot.offset);
    let Some(outermost) = inlined.pop() else {
        return vec![place(symbol, None, None)];
    };
    let inlined = inlined
        .into_iter()
        .map(|it| place(it.function, it.file, it.line));
    inlined
        .chain([place(
            symbol.or(outermost.function),
            outermost.file,
            outermost.line,
        )])
        .collect()
}
