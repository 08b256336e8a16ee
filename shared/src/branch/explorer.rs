//! A profile with its binaries, ready to be asked about.

use std::cell::OnceCell;
use std::rc::Rc;

use super::code::{Flow, Function, functions};
use super::image::owners;
use super::report::Spot;
use super::{Edge, Image, Leniency, Mismatch, Profile};
use crate::elf::{Binary, Frame, demangle};
use crate::perfdata::BranchKind;

/// Answers questions on a profile. A module's code is analysed when it is first asked about.
pub struct Explorer {
    profile: Profile,
    images: Vec<Image>,
    flows: Vec<OnceCell<Flow>>,
    functions: Vec<OnceCell<Vec<Function>>>,
    /// The indexes of the edges, in order of their targets.
    by_target: OnceCell<Vec<u32>>,
    /// What this profile is compared with.
    pub baseline: Option<Box<Explorer>>,
}

/// Why a name picks no function.
#[derive(Debug, thiserror::Error)]
pub enum FunctionError {
    #[error(
        "no function that ran has `{0}` in its name or at that offset. `--show functions` lists them"
    )]
    Unknown(String),
    #[error("several functions match `{0}`; give more of the name, or an offset:\n{1}")]
    Ambiguous(String, String),
}

impl Explorer {
    pub fn new(profile: Profile) -> Self {
        let images = profile.modules.iter().map(Image::of).collect();
        let mut explorer = Explorer {
            profile,
            images,
            flows: Vec::new(),
            functions: Vec::new(),
            by_target: OnceCell::new(),
            baseline: None,
        };
        explorer.forget_analysis();
        explorer
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn into_profile(self) -> Profile {
        self.profile
    }

    /// Whether any module has its file.
    pub fn has_binaries(&self) -> bool {
        self.images.iter().any(|image| image.program.is_some())
    }

    pub fn image(&self, module: u32) -> &Image {
        &self.images[module as usize]
    }

    /// Uses a program, its debug information or a list of symbols for the modules that it is of, here or in the baseline.
    /// Add programs before their debug information.
    pub fn add_binary(&mut self, binary: &Rc<Binary>, leniency: Leniency) -> Result<(), Mismatch> {
        let in_baseline = self
            .baseline
            .as_mut()
            .map(|baseline| baseline.add_binary(binary, Leniency::default()));
        let is_baselines = matches!(in_baseline, Some(Ok(())));
        match owners(
            binary,
            &self.profile.modules,
            &self.images,
            if is_baselines {
                Leniency::default()
            } else {
                leniency
            },
        ) {
            Ok(owners) => owners
                .into_iter()
                .for_each(|(module, evidence)| self.images[module].add(binary, evidence)),
            Err(mismatch) if !is_baselines => return Err(mismatch),
            Err(_) => {}
        }
        self.forget_analysis();
        Ok(())
    }

    /// What makes the symbols less than they seem.
    pub fn warnings(&self) -> Vec<String> {
        let of_files = self
            .images
            .iter()
            .zip(&self.profile.modules)
            .filter_map(|(image, module)| image.warning(module));
        of_files.chain(self.unpaired_modules()).collect()
    }

    fn forget_analysis(&mut self) {
        self.flows = self.images.iter().map(|_| OnceCell::new()).collect();
        self.functions = self.images.iter().map(|_| OnceCell::new()).collect();
    }

    /// A spot in the function with this name, part of a name or offset. Without one, in the hottest function.
    pub fn find_function(
        &self,
        wanted: Option<&str>,
        module: Option<u32>,
    ) -> Result<Spot, FunctionError> {
        let mut all: Vec<_> = self
            .modules(module)
            .flat_map(|module| self.functions(module))
            .collect();
        all.sort_by_key(|function| std::cmp::Reverse(function.heat()));
        let wanted = wanted.unwrap_or_default();
        let offset = wanted
            .strip_prefix("0x")
            .and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let tests: [&dyn Fn(&Function) -> bool; 3] = [
            &|function| {
                offset.is_some_and(|offset| (function.begin..function.end).contains(&offset))
            },
            &|function| {
                function.name.split('(').next() == Some(wanted)
                    || function.symbol.as_deref() == Some(wanted)
            },
            &|function| function.name.contains(wanted),
        ];
        for test in tests {
            let found: Vec<_> = all.iter().filter(|function| test(function)).collect();
            match found[..] {
                [] => {}
                [function, ..] if found.len() == 1 || wanted.is_empty() => {
                    return Ok(function.spot());
                }
                _ => {
                    let line = |it: &&&Function| {
                        format!(
                            "  {} ({} {:#x})",
                            it.name,
                            self.module_name(it.module),
                            it.begin
                        )
                    };
                    let lines: Vec<_> = found.iter().take(8).map(line).collect();
                    return Err(FunctionError::Ambiguous(wanted.into(), lines.join("\n")));
                }
            }
        }
        Err(FunctionError::Unknown(wanted.into()))
    }

    /// The `chosen` module, or all.
    pub fn modules(&self, chosen: Option<u32>) -> impl Iterator<Item = u32> + use<> {
        (0..self.images.len() as u32)
            .filter(move |&module| chosen.is_none_or(|chosen| chosen == module))
    }

    pub(super) fn module_name(&self, module: u32) -> &str {
        self.profile.modules[module as usize].name()
    }

    pub(super) fn flow(&self, module: u32) -> &Flow {
        self.flows[module as usize].get_or_init(|| Flow::of(self, module))
    }

    /// In order of address.
    pub(super) fn functions(&self, module: u32) -> &[Function] {
        self.functions[module as usize].get_or_init(|| functions(self, module))
    }

    pub(super) fn function_at(&self, spot: Spot) -> Option<&Function> {
        let functions = self
            .modules(Some(spot.module))
            .next()
            .map(|module| self.functions(module))?;
        let before =
            &functions[..functions.partition_point(|function| function.begin <= spot.offset.0)];
        before
            .last()
            .filter(|function| spot.offset.0 < function.end)
    }

    /// The edges whose targets are from `begin` up to `end` of a module.
    pub(super) fn edges_into(
        &self,
        module: u32,
        begin: u64,
        end: u64,
    ) -> impl Iterator<Item = &Edge> {
        let edges = &self.profile.edges;
        let target = |index: &u32| {
            (
                edges[*index as usize].to_module,
                edges[*index as usize].to.0,
            )
        };
        let order = self.by_target.get_or_init(|| {
            let mut order: Vec<u32> = (0..edges.len() as u32).collect();
            order.sort_by_cached_key(target);
            order
        });
        let [first, last] = [begin, end]
            .map(|offset| order.partition_point(|index| target(index) < (module, offset)));
        order[first..last]
            .iter()
            .map(|&index| &edges[index as usize])
    }

    /// What the branch at an edge's source is, as decoded, recorded or guessed.
    pub(super) fn kind_of(&self, edge: &Edge) -> Option<BranchKind> {
        self.flow(edge.from_module).kind_at(edge.from.0)
    }

    /// What to call a spot beside its address: its place in its function, or without a symbol its module.
    pub(super) fn label(&self, spot: Spot) -> String {
        self.symbol_and_offset(spot)
            .unwrap_or_else(|| self.module_name(spot.module).into())
    }

    /// As `sort+0x1c`.
    pub(super) fn symbol_and_offset(&self, spot: Spot) -> Option<String> {
        let function = self
            .image(spot.module)
            .function_at(spot.offset.0)
            .filter(|it| !it.symbol.is_empty())?;
        let name = demangle(&String::from_utf8_lossy(function.symbol));
        Some(if spot.offset.0 == function.begin {
            name
        } else {
            format!("{name}+{:#x}", spot.offset.0 - function.begin)
        })
    }

    /// As `sort.c:12`.
    pub(super) fn short_line(&self, spot: Spot) -> Option<String> {
        let (file, line) = self.image(spot.module).line_at(spot.offset)?;
        Frame {
            function: None,
            file: Some(file),
            line: Some(line),
        }
        .short_line()
    }
}
