//! A profile with its binaries, and the code that is found in them.

use std::cell::OnceCell;
use std::rc::Rc;

use super::code::{Flow, Function, functions};
use crate::address::Spot;
use crate::perfdata::BranchKind;
use crate::profile::{Edge, Profile};
use crate::session::{Image, Leniency, Mismatch, owners};
use crate::symbols::{Binary, Frame, demangle};

/// A profile and the files of its modules. Every table and export is a function of this.
pub struct Symbolized {
    profile: Profile,
    images: Vec<Image>,
    /// For each module.
    code: Vec<ModuleCode>,
    /// The indexes of the edges, in order of their targets.
    by_target: OnceCell<Vec<u32>>,
}

/// What is worked out of a module's code when it is first asked for.
#[derive(Default)]
struct ModuleCode {
    flow: OnceCell<Flow>,
    functions: OnceCell<Vec<Function>>,
}

impl Symbolized {
    pub(crate) fn new(profile: Profile) -> Self {
        Symbolized {
            images: profile.modules.iter().map(Image::of).collect(),
            code: profile
                .modules
                .iter()
                .map(|_| ModuleCode::default())
                .collect(),
            by_target: OnceCell::new(),
            profile,
        }
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub(crate) fn into_profile(self) -> Profile {
        self.profile
    }

    pub fn image(&self, module: u32) -> &Image {
        &self.images[module as usize]
    }

    /// Uses a file for the modules that it is of.
    pub(crate) fn add_binary(
        &mut self,
        binary: &Rc<Binary>,
        leniency: Leniency,
    ) -> Result<(), Mismatch> {
        for (module, evidence) in owners(binary, &self.profile.modules, &self.images, leniency)? {
            self.images[module].add(binary, evidence);
        }

        // One module's instructions tell which edges into another are calls, so all is found anew.
        self.code.fill_with(ModuleCode::default);
        Ok(())
    }

    /// What makes the symbols less than they seem.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let modules = self.images.iter().zip(&self.profile.modules);
        modules
            .filter_map(|(image, module)| image.warning(module))
            .collect()
    }

    /// The functions of the `chosen` module, or of all.
    pub(crate) fn functions_in(&self, chosen: Option<u32>) -> impl Iterator<Item = &Function> {
        self.modules(chosen)
            .flat_map(|module| self.functions(module))
    }

    /// The `chosen` module, or all.
    pub fn modules(&self, chosen: Option<u32>) -> impl Iterator<Item = u32> + use<> {
        (0..self.images.len() as u32)
            .filter(move |&module| chosen.is_none_or(|chosen| chosen == module))
    }

    pub(crate) fn module_name(&self, module: u32) -> &str {
        self.profile.modules[module as usize].name()
    }

    pub(crate) fn flow(&self, module: u32) -> &Flow {
        self.code[module as usize]
            .flow
            .get_or_init(|| Flow::of(self, module))
    }

    /// In order of address.
    pub(crate) fn functions(&self, module: u32) -> &[Function] {
        self.code[module as usize]
            .functions
            .get_or_init(|| functions(self, module))
    }

    pub(crate) fn function_at(&self, spot: Spot) -> Option<&Function> {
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
    pub(crate) fn edges_into(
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
    pub(crate) fn kind_of(&self, edge: &Edge) -> Option<BranchKind> {
        self.flow(edge.from_module).kind_at(edge.from.0)
    }

    /// What to call a spot beside its address: its place in its function, or without a symbol its module.
    pub(crate) fn label(&self, spot: Spot) -> String {
        self.symbol_and_offset(spot)
            .unwrap_or_else(|| self.module_name(spot.module).into())
    }

    /// As `sort+0x1c`.
    pub(crate) fn symbol_and_offset(&self, spot: Spot) -> Option<String> {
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
    pub(crate) fn short_line(&self, spot: Spot) -> Option<String> {
        let (file, line) = self.image(spot.module).line_at(spot.offset)?;
        Frame {
            function: None,
            file: Some(file),
            line: Some(line),
        }
        .short_line()
    }
}
