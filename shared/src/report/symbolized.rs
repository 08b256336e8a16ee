//! A profile with its binaries, and the code that is found in them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use super::code::{Flow, Function, functions};
use super::stacks::NamedStacks;
use super::unnamed::Absence;
use crate::address::{ModuleId, Spot};
use crate::perfdata::BranchKind;
use crate::profile::{
    Activity, Edge, EventChoice, Profile, SampleSum, SampledAddress, SampledEvent, between,
    sum_by_key,
};
use crate::session::{
    Candidates, Evidence, Image, Leniency, Mismatch, Refusal, Thread, may_be_packed_for,
};
use crate::symbols::{Binary, Frame, demangle};

/// A profile and the files of its modules. Every table and export is a function of this.
pub struct Symbolized {
    profile: Profile,
    images: Vec<Image>,
    /// For each module, why a file that was looked for is not used.
    absences: Vec<Option<Absence>>,
    /// Why files that have a module's name are not used.
    doubts: Vec<String>,
    /// The event that shares are of.
    event: EventChoice,
    /// Its sampled addresses, in order, each summed over the core types.
    addresses: Vec<SampledAddress>,
    shows_inlined: bool,
    named_stacks: OnceCell<NamedStacks>,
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
    /// Shows the event with the `preferred` name, or else the first. One with branch stacks comes
    /// before those without, so that the samples go with the edges.
    pub(crate) fn new(profile: Profile, preferred: Option<&str>) -> Self {
        let choices = profile.event_choices().into_iter();
        let parts = |choice: &EventChoice| {
            Vec::from_iter(
                choice
                    .events
                    .iter()
                    .map(|id| &profile.events[id.0 as usize]),
            )
        };
        let admitted = choices.filter(|choice| parts(choice).iter().all(|event| event.is_admitted));
        let event = admitted.min_by_key(|choice| {
            let has_samples = parts(choice).iter().any(|event| event.kept.samples > 0);
            let has_branches = parts(choice).iter().any(|event| event.has_branch_stacks);
            (
                Some(choice.name.as_str()) != preferred,
                !has_samples,
                !has_branches,
            )
        });
        let event = event.unwrap_or_default();

        let addresses = profile
            .addresses
            .iter()
            .filter(|address| event.events.contains(&address.event));
        let mut addresses: Vec<SampledAddress> = addresses.copied().collect();
        sum_by_key(&mut addresses, |address| address.spot, SampledAddress::add);

        Symbolized {
            images: profile.modules.iter().map(Image::of).collect(),
            absences: vec![None; profile.modules.len()],
            doubts: Vec::new(),
            event,
            addresses,
            shows_inlined: true,
            named_stacks: OnceCell::new(),
            code: profile
                .modules
                .iter()
                .map(|_| ModuleCode::default())
                .collect(),
            by_target: OnceCell::new(),
            profile,
        }
    }

    /// The event that shares are of. It has no name if no sample is left.
    pub fn event(&self) -> &EventChoice {
        &self.event
    }

    fn event_parts(&self) -> impl Iterator<Item = &SampledEvent> {
        self.event
            .events
            .iter()
            .map(|id| &self.profile.events[id.0 as usize])
    }

    /// The samples of that event that passed the filter.
    pub fn whole(&self) -> SampleSum {
        self.event_parts().map(|event| event.kept).sum()
    }

    /// Whether that event's samples have call stacks, and the pass has summed them.
    pub fn has_call_stacks(&self) -> bool {
        !self.profile.stacks.sums.is_empty()
            && self.event_parts().any(|event| event.has_call_stacks)
    }

    /// That event's activity in each thread.
    pub(crate) fn activities(&self) -> impl Iterator<Item = (&Thread, &Activity)> {
        let own = self
            .profile
            .activities
            .iter()
            .filter(|activity| self.event.events.contains(&activity.event));
        own.map(|activity| (&self.profile.threads[activity.thread.0 as usize], activity))
    }

    pub(crate) fn addresses(&self) -> &[SampledAddress] {
        &self.addresses
    }

    pub(crate) fn addresses_of(&self, module: ModuleId) -> &[SampledAddress] {
        between(&self.addresses, module, module + 1, |address| {
            address.spot.module
        })
    }

    /// The sampled addresses from `begin` up to `end` of a module.
    pub(crate) fn addresses_within(
        &self,
        module: ModuleId,
        begin: u64,
        end: u64,
    ) -> &[SampledAddress] {
        between(self.addresses_of(module), begin, end, |address| {
            address.spot.offset.0
        })
    }

    pub(crate) fn sampled_in(&self, module: ModuleId) -> SampleSum {
        self.addresses_of(module)
            .iter()
            .map(|address| address.sum)
            .sum()
    }

    pub(crate) fn sampled_within(&self, module: ModuleId, begin: u64, end: u64) -> SampleSum {
        self.addresses_within(module, begin, end)
            .iter()
            .map(|address| address.sum)
            .sum()
    }

    /// Whether an inlined function is a frame of its own in a stack.
    pub(crate) fn shows_inlined(&self) -> bool {
        self.shows_inlined
    }

    pub(crate) fn show_inlined(&mut self, shows_inlined: bool) {
        self.shows_inlined = shows_inlined;
        self.named_stacks.take();
    }

    pub(crate) fn named_stacks(&self) -> &NamedStacks {
        self.named_stacks.get_or_init(|| NamedStacks::of(self))
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub(crate) fn into_profile(self) -> Profile {
        self.profile
    }

    pub fn image(&self, module: ModuleId) -> &Image {
        &self.images[module as usize]
    }

    /// Uses a file for the modules that it is of.
    pub(crate) fn add_binary(
        &mut self,
        binary: &Rc<Binary>,
        leniency: Leniency,
    ) -> Result<(), Mismatch> {
        match self.candidates().owners(binary, leniency) {
            Ok(owners) => self.give(binary, owners),
            Err(Refusal::Doubt(why)) => self
                .doubts
                .push(format!("{} is not used: {why}", binary.name)),
            Err(Refusal::Mismatch(mismatch)) => {
                if let Mismatch::OtherBuild { path, .. } = &mismatch
                    && let Some(module) =
                        self.profile.modules.iter().position(|it| it.path == *path)
                {
                    self.absences[module].get_or_insert(Absence::OtherBuild);
                }
                return Err(mismatch);
            }
        }
        Ok(())
    }

    /// Uses a file that is packed into a recording. One that matches nothing is of a module that a
    /// filter has left out.
    pub(crate) fn add_packed(&mut self, binary: &Rc<Binary>) {
        let at_path = self
            .profile
            .modules
            .iter()
            .position(|it| it.path == binary.name);
        let leniency = Leniency {
            module: at_path.map(|module| module as u32),
            force: false,
        };
        let mut owners = self
            .candidates()
            .owners(binary, leniency)
            .unwrap_or_default();
        owners.retain(|&(module, _)| may_be_packed_for(binary, &self.profile.modules[module]));
        self.give(binary, owners);
    }

    fn candidates(&self) -> Candidates<'_> {
        Candidates {
            modules: &self.profile.modules,
            images: &self.images,
        }
    }

    fn give(&mut self, binary: &Rc<Binary>, owners: Vec<(usize, Evidence)>) {
        for (module, evidence) in owners {
            self.images[module].add(binary, evidence);
        }

        // One module's instructions tell which edges into another are calls, so all is found anew.
        self.code.fill_with(ModuleCode::default);
        self.named_stacks.take();
    }

    pub(crate) fn note_absence(&mut self, module: ModuleId, absence: Absence) {
        self.absences[module as usize] = Some(absence);
    }

    pub(crate) fn absence(&self, module: ModuleId) -> Option<Absence> {
        self.absences[module as usize]
    }

    /// What makes the symbols less than they seem.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let modules = self.images.iter().zip(&self.profile.modules);
        let of_images = modules.filter_map(|(image, module)| image.warning(module));
        self.doubts.iter().cloned().chain(of_images).collect()
    }

    /// The functions of the `chosen` module, or of all.
    pub(crate) fn functions_in(&self, chosen: Option<ModuleId>) -> impl Iterator<Item = &Function> {
        self.modules(chosen)
            .flat_map(|module| self.functions(module))
    }

    /// The `chosen` module, or all.
    pub fn modules(&self, chosen: Option<ModuleId>) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.images.len() as u32)
            .filter(move |&module| chosen.is_none_or(|chosen| chosen == module))
    }

    pub(crate) fn module_name(&self, module: ModuleId) -> &str {
        self.profile.modules[module as usize].name()
    }

    pub(crate) fn flow(&self, module: ModuleId) -> &Flow {
        self.code[module as usize]
            .flow
            .get_or_init(|| Flow::of(self, module))
    }

    /// In order of address.
    pub(crate) fn functions(&self, module: ModuleId) -> &[Function] {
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

    /// As `function_at`, or a function that only called others and so has no counts of its own.
    pub(crate) fn function_or_symbol_at(&self, spot: Spot) -> Option<Cow<'_, Function>> {
        if let Some(function) = self.function_at(spot) {
            return Some(Cow::Borrowed(function));
        }
        let image = self
            .images
            .get(spot.module as usize)
            .filter(|_| self.has_call_stacks())?;
        let extent = image.function_at(spot.offset.0)?;
        Some(Cow::Owned(Function::new(
            self,
            spot.module,
            extent.begin..extent.end,
            extent.symbol,
        )))
    }

    /// The edges whose targets are from `begin` up to `end` of a module.
    pub(crate) fn edges_into(
        &self,
        module: ModuleId,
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

    /// What to call a spot beside its address: its place in its function, or without a symbol its
    /// module.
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
