//! What a comparison needs of one recording. It holds names and no binaries, so the files that it
//! was made from may be rebuilt or closed.

use foldhash::HashMap;

use super::HotLine;
use crate::address::{BuildId, ModuleId, Spot};
use crate::profile::{EventChoice, PassOptions, SampleSum};
use crate::report::Symbolized;
use crate::report::stacks::{Forest, NamedStacks, StackFunction};
use crate::session::{EventId, Filter};

/// One recording, or the sum of a batch of them, reduced to named weights.
pub struct Digest {
    pub(super) event: String,
    pub(super) recordings: usize,
    pub(super) whole: SampleSum,
    /// From the first sample to the last.
    pub(super) seconds: Option<f64>,
    pub(super) cpu: Option<String>,
    pub(super) has_periods: bool,
    /// What of the recording is not in the weights.
    pub(super) omissions: Vec<String>,
    pub(super) modules: Vec<DigestModule>,
    pub(super) functions: Vec<StackFunction>,
    pub(super) forest: Forest,
    /// For each node of the forest, an index into the functions.
    pub(super) node_functions: Vec<usize>,
    /// The self weight of a function in a slice of time.
    pub(super) slices: HashMap<(usize, u8), u64>,
    /// The self weight of the functions' lines.
    pub(super) lines: Vec<(usize, HotLine)>,
    /// How many branch stacks there were, and how many entries they had in all.
    pub(super) stacks: u64,
    pub(super) entries: u64,
    pub(super) cycles: Vec<BranchItem>,
    pub(super) branches: Vec<BranchItem>,
}

pub(super) struct DigestModule {
    pub name: String,
    pub is_program: bool,
    pub build_id: Option<BuildId>,
    /// Whether there is a file to name its functions from.
    pub has_file: bool,
}

/// A function's cycles, or a branch's count.
pub(super) struct BranchItem {
    pub name: String,
    pub module: ModuleId,
    /// Whether the name is of symbols, and not of offsets that only this build has.
    pub has_symbols: bool,
    pub amount: f64,
    /// The two sums of its rate: cycles and instructions, or mispredicts and predictions.
    pub rate: Option<(f64, f64)>,
}

impl Digest {
    /// The options of the pass whose profile a digest is made of.
    pub fn pass_options(filter: Filter) -> PassOptions {
        PassOptions {
            slices: true,
            waits: true,
            ..PassOptions::new(filter)
        }
    }

    /// `None` if the profile has no weight. A sum of recordings counts as one repeat, with their
    /// mean weight.
    pub fn of(symbolized: &Symbolized) -> Option<Self> {
        let profile = symbolized.profile();
        let whole = Some(symbolized.whole()).filter(|whole| whole.period > 0)?;
        let named = symbolized.named_stacks();

        let mut slices = HashMap::<_, u64>::default();
        for slice in &profile.stacks.slices {
            if let Some(sum) = named.sums[slice.sum as usize] {
                let function = named.function_id(sum.node.0 as usize).index();
                let weight = slices.entry((function, slice.index)).or_default();
                *weight = weight.saturating_add(slice.period);
            }
        }

        let module = |number: ModuleId| {
            let module = &profile.modules[number as usize];
            let image = symbolized.image(number);
            DigestModule {
                name: match module.anonymous_of() {
                    // Its own name has the id of its process.
                    Some(_) => "[JIT]".into(),
                    None => module.name().into(),
                },
                is_program: module.is_program(),
                build_id: image.build_id(module).cloned(),
                has_file: image.files().next().is_some(),
            }
        };
        let parts = || {
            symbolized
                .event()
                .events
                .iter()
                .map(|id| &profile.events[id.0 as usize])
        };
        let nodes = 0..named.forest.own.len();
        Some(Digest {
            event: symbolized.event().name.clone(),
            recordings: profile.summary.recordings.max(1) as usize,
            whole,
            seconds: profile.summary.seconds,
            cpu: profile.summary.info.cpu.clone(),
            has_periods: parts().all(|event| event.has_periods),
            omissions: omissions(symbolized),
            modules: symbolized.modules(None).map(module).collect(),
            functions: named.functions.clone(),
            forest: named.forest.clone(),
            node_functions: nodes.map(|node| named.function_id(node).index()).collect(),
            slices,
            lines: lines(symbolized, named),
            stacks: whole.samples,
            entries: profile.summary.branches,
            cycles: cycles(symbolized),
            branches: branches(symbolized),
        })
    }

    pub fn event(&self) -> &str {
        &self.event
    }
}

fn omissions(symbolized: &Symbolized) -> Vec<String> {
    let profile = symbolized.profile();
    let mut omissions = profile.summary.warnings.clone();
    for (_, what, why, field) in profile.summary.dropped.of_samples().reasons() {
        if field != "filtered_samples" {
            omissions.push(format!(
                "its weights lack {}s: {why}",
                what.trim_end_matches('s')
            ));
        }
    }

    let shown = symbolized.event();
    let is_left_out = |choice: &EventChoice| {
        let is_admitted = |id: &EventId| {
            let event = &profile.events[id.0 as usize];
            event.is_admitted && !event.is_of_waits()
        };
        choice
            .events
            .iter()
            .any(|id| is_admitted(id) && !shown.events.contains(id))
    };
    let others = profile.event_choices().into_iter().filter(is_left_out);
    let others = Vec::from_iter(others.map(|choice| choice.name));
    if !others.is_empty() {
        omissions.push(format!(
            "only {} is compared, and not {}",
            shown.name,
            others.join(", ")
        ));
    }
    omissions
}

fn lines(symbolized: &Symbolized, named: &NamedStacks) -> Vec<(usize, HotLine)> {
    let stacks = &symbolized.profile().stacks;
    let mut by_spot = HashMap::<(usize, Spot), f64>::default();
    for (sum, named_sum) in stacks.sums.iter().zip(&named.sums) {
        let frame = stacks.frames_of(sum.stack).next();
        let spot = frame.and_then(|frame| stacks.frame(frame).instruction());
        if let Some((spot, named_sum)) = spot.zip(*named_sum) {
            let function = named.function_id(named_sum.node.0 as usize).index();
            *by_spot.entry((function, spot)).or_default() += sum.sum.period as f64;
        }
    }

    let mut by_line = HashMap::<_, f64>::default();
    for ((function, spot), weight) in by_spot {
        if let Some(line) = symbolized.image(spot.module).line_at(spot.offset) {
            *by_line.entry((function, line)).or_default() += weight;
        }
    }
    let line = |((function, (file, line)), weight)| (function, HotLine { file, line, weight });
    by_line.into_iter().map(line).collect()
}

fn cycles(symbolized: &Symbolized) -> Vec<BranchItem> {
    if symbolized
        .profile()
        .edges
        .iter()
        .all(|edge| edge.weight.cycles.is_none())
    {
        return Vec::new();
    }
    let timed = symbolized.functions_in(None).filter_map(|function| {
        let cycles = function.cycles?;
        let instructions = function.timed_instructions as f64;
        Some(BranchItem {
            name: function.name.clone(),
            module: function.module,
            has_symbols: function.symbol.is_some(),
            amount: cycles,
            rate: (instructions > 0.0).then_some((cycles, instructions)),
        })
    });
    timed.collect()
}

fn branches(symbolized: &Symbolized) -> Vec<BranchItem> {
    let edges = symbolized.profile().edges.iter().map(|edge| {
        let ends = [edge.source(), edge.target()];
        let names = ends.map(|spot| symbolized.symbol_and_offset(spot));
        let [from, to] = [0, 1].map(|end| {
            names[end]
                .clone()
                .unwrap_or_else(|| ends[end].offset.to_string())
        });
        let weight = edge.weight;
        BranchItem {
            name: format!("{from} → {to}"),
            module: edge.from_module,
            has_symbols: names.iter().all(Option::is_some),
            amount: weight.count as f64,
            rate: weight
                .mispredicts
                .map(|count| (count as f64, weight.predictions as f64)),
        }
    });
    edges.collect()
}
