//! The functions that the frames of stacks are in.

use std::fmt;
use std::str::FromStr;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::address::{FileOffset, ModuleId, Spot};
use crate::profile::StackFrame;
use crate::report::Symbolized;
use crate::session::Module;
use crate::symbols::demangle;

/// An index into the functions of one profile's stacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(pub u32);

impl FunctionId {
    /// Stands for an address in no mapping.
    pub const UNKNOWN: FunctionId = FunctionId(0);
    /// Stands for the callers that a stack lacks.
    pub const INCOMPLETE: FunctionId = FunctionId(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Names a function in a page's address. It is a hash of the function's name and module, so it
/// stays the same under another filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FunctionKey(u32);

impl fmt::Display for FunctionKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:x}", self.0)
    }
}

impl FromStr for FunctionKey {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u32::from_str_radix(text, 16).map(FunctionKey)
    }
}

/// Whose code a function is, which flame graphs show by colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CodeKind {
    Program,
    Library,
    Kernel,
    /// The output of a JIT compiler.
    Generated,
    Unknown,
}

impl CodeKind {
    pub const ALL: [CodeKind; 5] = [
        CodeKind::Program,
        CodeKind::Library,
        CodeKind::Kernel,
        CodeKind::Generated,
        CodeKind::Unknown,
    ];

    pub(crate) fn of(module: &Module) -> Self {
        if module.is_kernel() {
            CodeKind::Kernel
        } else if module.is_program() {
            CodeKind::Program
        } else if module.anonymous_of().is_some() {
            CodeKind::Generated
        } else {
            CodeKind::Library
        }
    }

    pub fn name(self) -> &'static str {
        ["program", "library", "kernel", "JIT", "unknown"][self as usize]
    }
}

/// A function as stacks show it. Where it was inlined it is another than where it was called.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StackFunction {
    /// Demangled. A function of a stripped file is `FILE+0xOFFSET`, and all of a missing file is
    /// `[FILE]`.
    pub name: String,
    pub module: Option<ModuleId>,
    pub module_name: Option<String>,
    pub is_inlined: bool,
    pub kind: CodeKind,
    pub key: FunctionKey,
    /// Where it begins, or for an inlined one some instruction of it. `None` without the module's
    /// file.
    pub spot: Option<Spot>,
}

impl StackFunction {
    fn without_module(name: &str) -> Self {
        StackFunction {
            name: name.into(),
            module: None,
            module_name: None,
            is_inlined: false,
            kind: CodeKind::Unknown,
            key: FunctionKey(crc32fast::hash(name.as_bytes())),
            spot: None,
        }
    }

    /// Its name, with a mark if it is inlined.
    pub fn label(&self) -> String {
        if self.is_inlined {
            format!("{} (inlined)", self.name)
        } else {
            self.name.clone()
        }
    }
}

/// What tells a function from the others of its module.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// Two static functions may have one name.
    BeginsAt(u64),
    Inlined(String),
    /// It stands for all code whose function is not known.
    Rest,
}

/// The functions that have been met so far.
pub(super) struct FunctionTable {
    pub list: Vec<StackFunction>,
    index: HashMap<(u32, Identity), FunctionId>,
}

impl FunctionTable {
    pub fn new() -> Self {
        let list = ["[unknown]", "[incomplete stack]"].map(StackFunction::without_module);
        FunctionTable {
            list: list.into(),
            index: HashMap::default(),
        }
    }

    /// The function that a frame is in, and then each that was inlined into the one before.
    pub fn functions_at(&mut self, symbolized: &Symbolized, frame: StackFrame) -> Vec<FunctionId> {
        let Some(spot) = frame.instruction() else {
            return vec![FunctionId::UNKNOWN];
        };
        let image = symbolized.image(spot.module);
        let module = symbolized.module_name(spot.module);

        let Some(extent) = image.function_at(spot.offset.0) else {
            let name = || {
                format!(
                    "[{}]",
                    module.trim_start_matches(['[', '/']).trim_end_matches(']')
                )
            };
            return vec![self.find(symbolized, spot, Identity::Rest, name)];
        };
        let begin = Spot {
            offset: FileOffset(extent.begin),
            ..spot
        };
        let name = || match extent.symbol {
            [] => format!("{module}+{}", begin.offset),
            symbol => demangle(&String::from_utf8_lossy(symbol)),
        };
        let mut functions =
            vec![self.find(symbolized, begin, Identity::BeginsAt(extent.begin), name)];

        if symbolized.shows_inlined() {
            // The outermost is the function itself, which its symbol has named.
            for inlined in image.frames_at(spot.offset).into_iter().rev().skip(1) {
                let name = inlined.function.unwrap_or_else(|| "[unnamed]".into());
                functions.push(self.find(
                    symbolized,
                    spot,
                    Identity::Inlined(name.clone()),
                    || name,
                ));
            }
        }
        functions
    }

    fn find(
        &mut self,
        symbolized: &Symbolized,
        spot: Spot,
        identity: Identity,
        name: impl FnOnce() -> String,
    ) -> FunctionId {
        *self
            .index
            .entry((spot.module, identity))
            .or_insert_with_key(|(_, identity)| {
                let module = &symbolized.profile().modules[spot.module as usize];
                let name = name();
                let place = match identity {
                    Identity::BeginsAt(offset) => format!("{offset:x}"),
                    Identity::Inlined(_) | Identity::Rest => String::new(),
                };
                self.list.push(StackFunction {
                    key: FunctionKey(crc32fast::hash(
                        format!("{name}\0{}\0{place}", module.path).as_bytes(),
                    )),
                    name,
                    module: Some(spot.module),
                    module_name: Some(module.name().into()),
                    is_inlined: matches!(identity, Identity::Inlined(_)),
                    kind: CodeKind::of(module),
                    spot: (*identity != Identity::Rest).then_some(spot),
                });
                FunctionId(self.list.len() as u32 - 1)
            })
    }
}
