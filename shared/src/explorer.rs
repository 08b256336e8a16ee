//! The one object that a front end holds: a profile, its binaries and its baseline. Each method
//! hands its work to [`report`] or [`export`].

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::address::{BuildId, ModuleId, Spot};
use crate::export::{self, Export, ExportError, ExportFormat};
use crate::report::{
    self, Absence, BranchArc, Comparison, Detail, FunctionError, Graph, Scope, Symbolized, Table,
    View,
};
use crate::session::{Image, Leniency, Mismatch, Offered};
use crate::symbols::{Binary, SourceChecksum};
use crate::{branch, profile::Profile};

/// Answers questions on a profile. A module's code is analysed when it is first asked about.
pub struct Explorer {
    symbolized: Symbolized,
    /// The profile as the first release had it, once a caller has asked for that.
    counts: OnceCell<branch::Profile>,
    /// What this profile is compared with.
    pub baseline: Option<Box<Explorer>>,
}

impl Explorer {
    pub fn of(profile: Profile) -> Self {
        Explorer::showing(profile, None)
    }

    /// From plain counts, whose samples all weigh the same.
    pub fn new(profile: branch::Profile) -> Self {
        let explorer = Explorer::of(profile.clone().into());
        Explorer {
            counts: profile.into(),
            ..explorer
        }
    }

    /// Shows the event with this name, if the profile has it.
    pub fn showing(profile: Profile, event: Option<&str>) -> Self {
        Explorer {
            symbolized: Symbolized::new(profile, event),
            counts: OnceCell::new(),
            baseline: None,
        }
    }

    /// Sets the baseline. It shows the same event as this profile, if it has that.
    pub fn compare_with(&mut self, baseline: Profile) {
        let baseline = Explorer::showing(baseline, Some(&self.symbolized.event().name));
        self.baseline = Some(Box::new(baseline));
    }

    /// Chooses whether an inlined function is a frame of its own in a stack, as it is at first.
    pub fn show_inlined(&mut self, shows_inlined: bool) {
        self.symbolized.show_inlined(shows_inlined);
    }

    /// The profile as plain counts, which are copied from it when they are first asked for.
    pub fn profile(&self) -> &branch::Profile {
        self.counts
            .get_or_init(|| self.symbolized.profile().clone().into())
    }

    /// The profile with its binaries, which the functions of [`report`] and [`export`] take.
    pub fn symbolized(&self) -> &Symbolized {
        &self.symbolized
    }

    /// The profile as plain counts.
    pub fn into_profile(self) -> branch::Profile {
        self.counts
            .into_inner()
            .unwrap_or_else(|| self.symbolized.into_profile().into())
    }

    /// Whether any module has its file.
    pub fn has_binaries(&self) -> bool {
        self.modules(None)
            .any(|module| self.image(module).program.is_some())
    }

    pub fn image(&self, module: ModuleId) -> &Image {
        self.symbolized.image(module)
    }

    /// Uses a program, its debug information or a list of symbols for the modules that it is of,
    /// here or in the baseline. Add programs before their debug information.
    pub fn add_binary(&mut self, binary: &Rc<Binary>, leniency: Leniency) -> Result<(), Mismatch> {
        let strict = Leniency::default();
        if let Some(baseline) = &mut self.baseline
            && baseline.add_binary(binary, strict).is_ok()
        {
            // The file has a use, so it is not forced on this profile, and need not match it.
            let _ = self.symbolized.add_binary(binary, strict);
            return Ok(());
        }
        self.symbolized.add_binary(binary, leniency)
    }

    /// Uses each of the `offered` files, and gives those that the user named and that match
    /// nothing. The `leniency` is only for those.
    pub fn add_offered(
        &mut self,
        offered: &Offered,
        leniency: Leniency,
    ) -> Vec<(Rc<Binary>, Mismatch)> {
        let companions = offered.companion_finder();
        let mut refused = Vec::new();
        for (binary, is_packed) in offered.in_order() {
            binary.companions.look_in(&companions);
            if is_packed {
                self.add_packed(binary);
            } else if let Err(mismatch) = self.add_binary(binary, leniency) {
                refused.push((binary.clone(), mismatch));
            }
        }
        refused
    }

    fn add_packed(&mut self, binary: &Rc<Binary>) {
        if let Some(baseline) = &mut self.baseline {
            baseline.add_packed(binary);
        }
        self.symbolized.add_packed(binary);
    }

    /// Uses a file that was found for one module of this profile, and not for the baseline.
    pub fn add_found(&mut self, module: ModuleId, binary: &Rc<Binary>) -> Result<(), Mismatch> {
        let leniency = Leniency {
            module: Some(module),
            force: false,
        };
        self.symbolized.add_binary(binary, leniency)
    }

    /// Tells why a file that was looked for is not used, for the notes on missing names.
    pub fn note_absence(&mut self, module: ModuleId, absence: Absence) {
        self.symbolized.note_absence(module, absence);
    }

    /// What makes the symbols less than they seem.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.symbolized.warnings();
        if let Some(comparison) = self.comparison() {
            warnings.extend(report::unpaired_events(comparison));
            warnings.extend(report::unpaired_modules(comparison));
        }
        warnings
    }

    /// A spot in the function with this name, part of a name or offset. Without one, in the hottest
    /// function.
    pub fn find_function(
        &self,
        wanted: Option<&str>,
        module: Option<ModuleId>,
    ) -> Result<Spot, FunctionError> {
        report::find_function(&self.symbolized, wanted, module)
    }

    /// The `chosen` module, or all.
    pub fn modules(&self, chosen: Option<ModuleId>) -> impl Iterator<Item = ModuleId> + use<> {
        self.symbolized.modules(chosen)
    }

    /// Answers a question.
    pub fn table(&self, view: View, scope: Scope) -> Table {
        report::table(view, &self.symbolized, self.comparison(), scope)
    }

    /// The `limit` hottest edges within a module, the hottest first.
    pub fn arcs(&self, module: ModuleId, limit: usize) -> Vec<BranchArc> {
        report::arcs(&self.symbolized, module, limit)
    }

    /// The function at `spot`, if one ran there.
    pub fn detail(&self, spot: Spot) -> Option<Detail> {
        report::detail(&self.symbolized, spot)
    }

    /// The graph of the function at `spot`. Blocks that ran less than `cold` times as often as the
    /// hottest are folded. `None` if there are no ranges there.
    pub fn graph(&self, spot: Spot, cold: f64) -> Option<Graph> {
        report::graph(&self.symbolized, spot, cold)
    }

    /// The source files that the code which ran came from, inlined or not.
    pub fn source_files(&self, module: ModuleId) -> BTreeSet<String> {
        report::source_files(&self.symbolized, module)
    }

    /// The checksums that the debug information has for those source files.
    pub fn source_checksums(&self, module: ModuleId) -> BTreeMap<String, SourceChecksum> {
        let file = self.image(module).files().find(|file| file.has_dwarf);
        file.map(|file| file.source_checksums(&self.source_files(module)))
            .unwrap_or_default()
    }

    /// The module's build id, by the recording or else by its program.
    pub fn build_id(&self, module: ModuleId) -> Option<&BuildId> {
        self.image(module)
            .build_id(&self.symbolized.profile().modules[module as usize])
    }

    /// The module that an export is of if the user names none: the hottest that is not the kernel
    /// or anonymous.
    pub fn main_module(&self) -> Option<ModuleId> {
        export::main_module(&self.symbolized)
    }

    /// A module's profile in a compiler's format.
    pub fn export(
        &self,
        format: ExportFormat,
        module: Option<ModuleId>,
    ) -> Result<Export, ExportError> {
        export::for_compiler(&self.symbolized, format, module)
    }

    fn comparison(&self) -> Option<Comparison<'_>> {
        Some(Comparison {
            before: &self.baseline.as_ref()?.symbolized,
            after: &self.symbolized,
        })
    }
}
