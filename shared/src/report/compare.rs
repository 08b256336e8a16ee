//! A profile beside its baseline. Recordings differ in length, so shares are what is compared.

use std::collections::BTreeMap;

use super::Style::{Change, Share, Short, Text};
use super::totals::Totals;
use super::{Cell, Scope, Symbolized, Table};
use crate::address::{ModuleId, Spot};
use crate::session::Module;

/// The two profiles of a comparison.
#[derive(Clone, Copy)]
pub(crate) struct Comparison<'a> {
    pub before: &'a Symbolized,
    pub after: &'a Symbolized,
}

/// A function and its module, or the two ends of an edge.
type Names = (String, String);

/// Something that can be found in both profiles.
struct Item {
    names: Names,
    spot: Spot,
    standing: Standing,
}

/// How an item stands in one profile.
#[derive(Clone, Copy, Default)]
struct Standing {
    share: f64,
    mispredict_rate: Option<f64>,
}

impl Standing {
    fn add(&mut self, other: Standing) {
        self.share += other.share;
        self.mispredict_rate = other.mispredict_rate;
    }
}

/// How an item stands in both profiles.
#[derive(Default)]
struct Pair {
    before: Standing,
    after: Standing,
    /// Where it is in the newer profile.
    spot: Option<Spot>,
}

impl Pair {
    fn change(&self) -> f64 {
        self.after.share - self.before.share
    }
}

/// Pairs up the items of the two profiles. `items` gets each profile, with the names of its
/// modules.
fn pairs(
    Comparison { before, after }: Comparison,
    scope: Scope,
    items: impl Fn(&Symbolized, &[&str]) -> Vec<Item>,
) -> BTreeMap<Names, Pair> {
    let wanted = scope.module.map(|module| after.module_name(module));
    let items_in_scope = |side: &Symbolized| {
        let modules = common_names(after, side);
        let mut items = items(side, &modules);
        items.retain(|item| wanted.is_none_or(|name| name == modules[item.spot.module as usize]));
        items
    };

    let mut pairs = BTreeMap::<Names, Pair>::new();
    for item in items_in_scope(before) {
        pairs
            .entry(item.names)
            .or_default()
            .before
            .add(item.standing);
    }
    for item in items_in_scope(after) {
        let pair = pairs.entry(item.names).or_default();
        pair.after.add(item.standing);
        pair.spot = Some(item.spot);
    }
    pairs
}

/// What the modules of `side` are called in the `newer` profile. The hottest programs of the two
/// are one, as `app` and `app.old` are, unless either profile has both names.
fn common_names<'a>(newer: &'a Symbolized, side: &'a Symbolized) -> Vec<&'a str> {
    let names = |of: &'a Symbolized| Vec::from_iter(of.profile().modules.iter().map(Module::name));
    let program = |of: &Symbolized| of.profile().modules.iter().position(Module::is_program);

    let ours = names(newer);
    let mut theirs = names(side);
    if let Some((own, other)) = program(newer).zip(program(side))
        && !ours.contains(&theirs[other])
        && !theirs.contains(&ours[own])
    {
        theirs[other] = ours[own];
    }
    theirs
}

/// A warning if the shares of the two profiles' samples are of different events.
pub(crate) fn unpaired_events(Comparison { before, after }: Comparison) -> Option<String> {
    let old = &before.event().name;
    let new = &after.event().name;
    (old != new).then(|| format!("the baseline's samples are of {old}, and these are of {new}"))
}

/// A warning for each module whose functions will not find their own in the baseline.
pub(crate) fn unpaired_modules(Comparison { before, after }: Comparison) -> Vec<String> {
    let old_names = common_names(after, before);
    let old_modules: BTreeMap<&str, ModuleId> = old_names.into_iter().zip(0..).collect();

    let warning = |new: ModuleId| {
        let name = after.module_name(new);
        let old = *old_modules.get(name)?;
        let has_old_file = before.image(old).files().next().is_some();
        let has_new_file = after.image(new).files().next().is_some();
        let old_id = before.profile().modules[old as usize].build_id.as_ref();
        let new_id = after.profile().modules[new as usize].build_id.as_ref();
        let was_rebuilt = old_id.zip(new_id).is_some_and(|(old, new)| old != new);

        let lacking = match (has_old_file, has_new_file) {
            (false, true) => "the baseline's build",
            (true, false) => "the newer build",
            (false, false) if was_rebuilt => "both builds",
            _ => return None,
        };
        Some(format!(
            "the code of {name} can't be paired with the baseline's without the binary of \
             {lacking}"
        ))
    };
    after.modules(None).filter_map(warning).collect()
}

pub(super) fn function_changes_table(comparison: Option<Comparison>, scope: Scope) -> Table {
    let sides = comparison.iter().flat_map(|it| [it.before, it.after]);
    let totals: Vec<Totals> = sides.map(Totals::of).collect();
    let by_instructions = totals.iter().all(|it| it.instructions > 0);
    let is_estimate = by_instructions && totals.iter().any(|it| it.is_estimate);
    let is_comparable = by_instructions || totals.iter().all(|it| it.sampled.samples > 0);

    let items = |side: &Symbolized, modules: &[&str]| {
        let mut totals = Totals::of(side);
        if !by_instructions {
            totals.instructions = 0;
        }
        let functions = side.functions_in(None).map(|function| Item {
            names: (
                function.name.clone(),
                modules[function.module as usize].into(),
            ),
            spot: function.spot(),
            standing: Standing {
                share: totals.share(function.instructions, function.sampled),
                mispredict_rate: None,
            },
        });
        functions.collect()
    };
    let pairs = comparison
        .filter(|_| is_comparable)
        .map(|it| pairs(it, scope, items));
    let basis = if by_instructions {
        "instructions"
    } else {
        "samples"
    };

    Table::ranked(
        [
            ("Difference", Change),
            ("Before", Share),
            ("After", Share),
            ("Function", Text),
            ("Module", Text),
            ("Share of", Short),
            ("Estimate", Short),
        ],
        (pairs.unwrap_or_default(), scope.limit),
        |(_, pair)| pair.change().abs().to_bits(),
        |((function, module), pair)| {
            let cells = [
                pair.change().into(),
                pair.before.share.into(),
                pair.after.share.into(),
                function.as_str().into(),
                module.as_str().into(),
                basis.into(),
                Cell::Flag(is_estimate),
            ];
            (pair.spot, cells)
        },
    )
}

pub(super) fn edge_changes_table(comparison: Option<Comparison>, scope: Scope) -> Table {
    let has_edges = |side: &Symbolized| !side.profile().edges.is_empty();
    let comparison = comparison.filter(|it| has_edges(it.before) && has_edges(it.after));

    let items = |side: &Symbolized, modules: &[&str]| {
        let name = |spot: Spot| {
            let by_offset = || format!("{}+{}", modules[spot.module as usize], spot.offset);
            side.symbol_and_offset(spot).unwrap_or_else(by_offset)
        };
        let edges = side.profile().edges.iter().map(|edge| Item {
            names: (name(edge.source()), name(edge.target())),
            spot: edge.source(),
            standing: Standing {
                share: edge.weight.count as f64 / side.profile().summary.branches as f64,
                mispredict_rate: edge.weight.mispredict_rate(),
            },
        });
        edges.collect()
    };
    let pairs = comparison.map(|it| pairs(it, scope, items));

    Table::ranked(
        [
            ("Difference", Change),
            ("Before", Share),
            ("After", Share),
            ("Mispredicted before", Share),
            ("Mispredicted after", Share),
            ("From", Text),
            ("To", Text),
        ],
        (pairs.unwrap_or_default(), scope.limit),
        |(_, pair)| pair.change().abs().to_bits(),
        |((from, to), pair)| {
            let cells = [
                pair.change().into(),
                pair.before.share.into(),
                pair.after.share.into(),
                pair.before.mispredict_rate.into(),
                pair.after.mispredict_rate.into(),
                from.as_str().into(),
                to.as_str().into(),
            ];
            (pair.spot, cells)
        },
    )
}
