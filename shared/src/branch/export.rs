//! Profiles for compilers and linkers.
//!
//! Given addresses in the wrong base, each consumer writes an empty profile and exits with 0, so the base is what
//! matters most here.

use serde::{Deserialize, Serialize};

use super::profile::list;
use super::{Edge, Explorer};
use crate::perfdata::FileOffset;
use crate::text::{counted, thousands};

/// `llvm-profgen` rounds the first executable segment's address down to this, whatever the machine's page size.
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
    #[error("the profile would be empty: {module} has no {missing}. The samples went to:\n{modules}")]
    Empty { module: String, missing: &'static str, modules: String },
    #[error("the profile would be empty: no sample is in any known module")]
    NoModules,
    #[error("this format needs the addresses or symbols of {0}, so its file must be given too")]
    NeedsBinary(String),
    #[error("offset {offset} of {module} is in no executable segment of {file}, so that is not the file that ran")]
    OutsideCode { module: String, offset: FileOffset, file: String },
}

impl Explorer {
    /// The module that an export is of if the user names none: the hottest that is not the kernel or anonymous.
    pub fn main_module(&self) -> Option<u32> {
        let is_file = |&module: &u32| self.profile().modules[module as usize].is_file();
        self.modules(None).find(is_file).or(self.modules(None).next())
    }

    /// A module's profile in a compiler's format.
    pub fn export(&self, format: ExportFormat, module: Option<u32>) -> Result<Export, ExportError> {
        let module = self.modules(module.or(self.main_module())).next().ok_or(ExportError::NoModules)?;
        let (profile, own) = (self.profile(), &self.profile().modules[module as usize]);
        let empty =
            |missing| ExportError::Empty { module: own.path.clone(), missing, modules: list(profile.modules.iter()) };
        let (ranges, addresses) = (profile.ranges_of(module), profile.addresses_of(module));
        let inner = || profile.edges_from(module).iter().filter(|edge| edge.to_module == module);
        let mut text = String::new();
        match format {
            ExportFormat::Autofdo if ranges.is_empty() && addresses.is_empty() => {
                return Err(empty("ranges or samples"));
            }
            ExportFormat::Llvm if ranges.is_empty() => return Err(empty("ranges, which need stacks of every branch")),
            ExportFormat::Bolt if inner().next().is_none() => return Err(empty("edges, which need branch stacks")),
            ExportFormat::Autofdo => {
                section(&mut text, ranges.iter().map(|it| format!("{:x}-{:x}:{}", it.begin.0, it.end.0, it.count)));
                section(&mut text, addresses.iter().map(|it| format!("{:x}:{}", it.address.0, it.count)));
                section(&mut text, inner().map(|it| format!("{:x}->{:x}:{}", it.from.0, it.to.0, it.weight.count)));
            }
            ExportFormat::Llvm => {
                let base = self.image(module).program.as_ref().and_then(|program| program.code_start());
                let base = base.ok_or_else(|| ExportError::NeedsBinary(own.path.clone()))?.0 / LLVM_PAGE * LLVM_PAGE;
                let line = |(a, between, b, count): (_, &str, _, u64)| {
                    let [a, b] = [self.linked(module, a)?, self.linked(module, b)?].map(|at| at.wrapping_sub(base));
                    Ok(format!("{a:x}{between}{b:x}:{count}"))
                };
                let ranges = ranges.iter().map(|range| (range.begin, "-", range.end, range.count)).map(line);
                let edges = inner().map(|edge| (edge.from, "->", edge.to, edge.weight.count)).map(line);
                section(&mut text, ranges.collect::<Result<Vec<_>, _>>()?);
                section(&mut text, edges.collect::<Result<Vec<_>, _>>()?);
            }
            ExportFormat::Bolt => text = self.bolt(module)?,
            ExportFormat::Order => {
                self.image(module).program.as_ref().ok_or_else(|| ExportError::NeedsBinary(own.path.clone()))?;
                let mut functions: Vec<_> = self.functions(module).iter().collect();
                functions.sort_by_key(|function| function.first_time);
                let symbols = functions.iter().filter_map(|function| function.symbol.as_ref());
                let mut seen = foldhash::HashSet::default();
                let usable = |symbol: &&String| !symbol.starts_with(".plt") && !symbol.contains(char::is_control);
                text.extend(
                    symbols.filter(usable).filter(|symbol| seen.insert(*symbol)).flat_map(|symbol| [symbol, "\n"]),
                );
                if text.is_empty() {
                    return Err(empty("samples in functions with symbols"));
                }
            }
        }
        let mut basis = format!(
            "The profile of {} rests on {} of the recording's {}, and on {} taken branches.",
            own.path,
            thousands(own.samples),
            counted(profile.summary.samples_used() as usize, "sample"),
            thousands(own.branches)
        );
        if format == ExportFormat::Autofdo && ranges.is_empty() {
            basis += " It has no ranges, so create_gcov needs --use_lbr=false, or it writes an empty profile.";
        }
        Ok(Export { text, basis })
    }

    /// An end in another module is written as 0, which BOLT reads as unknown: such edges still count calls.
    fn bolt(&self, module: u32) -> Result<String, ExportError> {
        let end = |of: u32, offset| if of == module { self.linked(module, offset) } else { Ok(0) };
        let mut text = String::new();
        for &Edge { from_module, from, to_module, to, weight, .. } in &self.profile().edges {
            if from_module == module || to_module == module {
                let (from, to, missed) =
                    (end(from_module, from)?, end(to_module, to)?, weight.mispredicts.unwrap_or(0));
                text += &format!("B {from:x} {to:x} {} {missed}\n", weight.count);
            }
        }
        for range in self.profile().ranges_of(module) {
            text += &format!("F {:x} {:x} {}\n", end(module, range.begin)?, end(module, range.end)?, range.count);
        }
        Ok(text)
    }

    fn linked(&self, module: u32, offset: FileOffset) -> Result<u64, ExportError> {
        let (image, path) = (self.image(module), || self.profile().modules[module as usize].path.clone());
        let program = image.program.as_ref().filter(|program| program.has_code());
        let file = &program.ok_or_else(|| ExportError::NeedsBinary(path()))?.name;
        let outside = || ExportError::OutsideCode { module: path(), offset, file: file.clone() };
        Ok(image.address_of(offset).ok_or_else(outside)?.0)
    }
}

/// Appends the number of `lines`, and then the lines.
fn section(text: &mut String, lines: impl IntoIterator<Item = String>) {
    let lines: Vec<_> = lines.into_iter().collect();
    *text += &format!("{}\n", lines.len());
    text.extend(lines.iter().flat_map(|line| [line, "\n"]));
}
