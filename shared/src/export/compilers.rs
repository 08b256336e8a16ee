//! Profiles for compilers and linkers.
//!
//! Given addresses in the wrong base, each consumer writes an empty profile and exits with 0, so
//! the base is what matters most here.

use serde::{Deserialize, Serialize};

use crate::address::{FileOffset, ModuleId};
use crate::profile::Edge;
use crate::report::Symbolized;
use crate::session::list_modules;
use crate::symbols::Binary;
use crate::text::{printable, thousands};

/// `llvm-profgen` rounds the first executable segment's address down to this, whatever the
/// machine's page size.
const LLVM_PAGE: u64 = 4096;

/// Who the profile is for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    /// `create_gcov --profiler=text` and `create_llvm_prof --profiler=text`.
    Autofdo,
    /// `llvm-profgen --unsymbolized-profile`.
    Llvm,
    /// `perf2bolt --pa` and `llvm-bolt --pa`.
    Bolt,
    /// A linker's `--symbol-ordering-file`.
    Order,
}

/// An exported profile.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Export {
    pub text: String,
    /// What stands behind it, in a sentence.
    pub basis: String,
}

/// Why there is no export.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(
        "the profile would be empty: {module} has no {missing}. The samples went to:\n{modules}"
    )]
    Empty {
        module: String,
        missing: &'static str,
        modules: String,
    },
    #[error("the profile would be empty: no sample is in any known module")]
    NoModules,
    #[error("this format needs the addresses or symbols of {0}, so its file must be given too")]
    NeedsBinary(String),
    #[error(
        "offset {offset} of {module} is in no executable segment of {file}, so that is not the \
         file that ran"
    )]
    OutsideCode {
        module: String,
        offset: FileOffset,
        file: String,
    },
}

/// The module that an export is of if the user names none: the hottest that is not the kernel or
/// anonymous.
pub(crate) fn main_module(symbolized: &Symbolized) -> Option<ModuleId> {
    let is_file = |&module: &ModuleId| symbolized.profile().modules[module as usize].is_file();
    symbolized
        .modules(None)
        .find(is_file)
        .or(symbolized.modules(None).next())
}

/// A module's profile in a compiler's format.
pub(crate) fn for_compiler(
    symbolized: &Symbolized,
    format: ExportFormat,
    module: Option<ModuleId>,
) -> Result<Export, ExportError> {
    let module = symbolized
        .modules(module.or(main_module(symbolized)))
        .next()
        .ok_or(ExportError::NoModules)?;
    let profile = symbolized.profile();
    let own = &profile.modules[module as usize];
    let samples = own.samples.map(|_| symbolized.sampled_in(module).samples);
    let has_ranges = !profile.ranges_of(module).is_empty();

    let empty = |missing| ExportError::Empty {
        module: own.path.clone(),
        missing,
        modules: list_modules(profile.modules.iter()),
    };
    let text = match format {
        ExportFormat::Autofdo if has_ranges || samples > Some(0) => autofdo(symbolized, module),
        ExportFormat::Autofdo => return Err(empty("ranges or samples")),
        ExportFormat::Llvm if has_ranges => llvm(symbolized, module)?,
        ExportFormat::Llvm => return Err(empty("ranges, which need stacks of every branch")),
        ExportFormat::Bolt if profile.edges_inside(module).next().is_some() => {
            bolt(symbolized, module)?
        }
        ExportFormat::Bolt => return Err(empty("edges, which need branch stacks")),
        ExportFormat::Order => order(symbolized, module)?,
    };
    if text.is_empty() {
        return Err(empty("samples in functions with symbols"));
    }

    let all = thousands(symbolized.whole().samples);
    let samples = samples.map(|own| {
        format!(
            ", and on {} of the recording's {all} samples",
            thousands(own)
        )
    });
    let mut basis = format!(
        "The profile of {} rests on {} taken branches{}.",
        printable(&own.path),
        thousands(own.branches),
        samples.unwrap_or_default()
    );
    if format == ExportFormat::Autofdo && !has_ranges {
        basis += " It has no ranges, so create_gcov needs --use_lbr=false, or it writes an empty \
                  profile.";
    }
    Ok(Export { text, basis })
}

fn autofdo(symbolized: &Symbolized, module: ModuleId) -> String {
    let profile = symbolized.profile();
    let ranges = profile
        .ranges_of(module)
        .iter()
        .map(|it| format!("{:x}-{:x}:{}", it.begin.0, it.end.0, it.count));
    let addresses = symbolized
        .addresses_of(module)
        .iter()
        .map(|it| format!("{:x}:{}", it.spot.offset.0, it.sum.samples));
    let edges = profile
        .edges_inside(module)
        .map(|it| format!("{:x}->{:x}:{}", it.from.0, it.to.0, it.weight.count));
    section(ranges.collect()) + &section(addresses.collect()) + &section(edges.collect())
}

fn llvm(symbolized: &Symbolized, module: ModuleId) -> Result<String, ExportError> {
    let start = program(symbolized, module)?
        .code_start()
        .ok_or_else(|| needs_binary(symbolized, module))?;
    let base = start.0 / LLVM_PAGE * LLVM_PAGE;
    let line = |first, between: &str, second, count: u64| {
        let [first, second] = [
            linked(symbolized, module, first)?,
            linked(symbolized, module, second)?,
        ]
        .map(|at| at.wrapping_sub(base));
        Ok(format!("{first:x}{between}{second:x}:{count}"))
    };
    let ranges = symbolized
        .profile()
        .ranges_of(module)
        .iter()
        .map(|it| line(it.begin, "-", it.end, it.count));
    let edges = symbolized
        .profile()
        .edges_inside(module)
        .map(|it| line(it.from, "->", it.to, it.weight.count));
    Ok(section(ranges.collect::<Result<_, _>>()?) + &section(edges.collect::<Result<_, _>>()?))
}

/// An end in another module is written as 0, which BOLT reads as unknown: such edges still count
/// calls.
fn bolt(symbolized: &Symbolized, module: ModuleId) -> Result<String, ExportError> {
    let end = |of: ModuleId, offset| {
        if of == module {
            linked(symbolized, module, offset)
        } else {
            Ok(0)
        }
    };
    let mut text = String::new();
    for &Edge {
        from_module,
        from,
        to_module,
        to,
        weight,
        ..
    } in &symbolized.profile().edges
    {
        if from_module == module || to_module == module {
            let from = end(from_module, from)?;
            let to = end(to_module, to)?;
            let missed = weight.mispredicts.unwrap_or(0);
            text += &format!("B {from:x} {to:x} {} {missed}\n", weight.count);
        }
    }
    for range in symbolized.profile().ranges_of(module) {
        text += &format!(
            "F {:x} {:x} {}\n",
            end(module, range.begin)?,
            end(module, range.end)?,
            range.count
        );
    }
    Ok(text)
}

fn order(symbolized: &Symbolized, module: ModuleId) -> Result<String, ExportError> {
    program(symbolized, module)?;
    let mut functions: Vec<_> = symbolized.functions(module).iter().collect();
    functions.sort_by_key(|function| function.first_time);
    let mut seen = foldhash::HashSet::default();
    // A line of the file can't hold a control character, and a linker takes one that starts with #
    // for a comment.
    let is_usable = |symbol: &str| {
        !symbol.starts_with(".plt")
            && !symbol.starts_with('#')
            && !symbol.contains(char::is_control)
    };
    let symbols = functions
        .iter()
        .filter_map(|function| function.symbol.as_deref());
    Ok(symbols
        .filter(|symbol| is_usable(symbol) && seen.insert(*symbol))
        .flat_map(|symbol| [symbol, "\n"])
        .collect())
}

fn linked(
    symbolized: &Symbolized,
    module: ModuleId,
    offset: FileOffset,
) -> Result<u64, ExportError> {
    let program = program(symbolized, module)?;
    match symbolized.image(module).address_of(offset) {
        _ if !program.has_code() => Err(needs_binary(symbolized, module)),
        Some(address) => Ok(address.0),
        None => Err(ExportError::OutsideCode {
            module: path(symbolized, module),
            offset,
            file: program.name.clone(),
        }),
    }
}

fn program(symbolized: &Symbolized, module: ModuleId) -> Result<&Binary, ExportError> {
    symbolized
        .image(module)
        .program
        .as_deref()
        .ok_or_else(|| needs_binary(symbolized, module))
}

fn needs_binary(symbolized: &Symbolized, module: ModuleId) -> ExportError {
    ExportError::NeedsBinary(path(symbolized, module))
}

fn path(symbolized: &Symbolized, module: ModuleId) -> String {
    symbolized.profile().modules[module as usize].path.clone()
}

/// The number of `lines`, and then the lines.
fn section(lines: Vec<String>) -> String {
    [lines.len().to_string()]
        .into_iter()
        .chain(lines)
        .map(|line| line + "\n")
        .collect()
}
