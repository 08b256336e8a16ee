//! A profile beside its baseline. Recordings differ in length, so shares are what is compared.

use std::collections::BTreeMap;

use super::Style::{Change, Share, Short, Text};
use super::functions::Totals;
use super::{Cell, Scope, Spot, Table};
use crate::branch::{Explorer, Module};

/// Something that can be found in both profiles.
struct Item {
    names: (String, String),
    spot: Spot,
    share: f64,
    mispredict_rate: Option<f64>,
}

/// An item's share and mispredict rate, before and after.
#[derive(Default)]
struct Pair {
    shares: [f64; 2],
    rates: [Option<f64>; 2],
    spot: Option<Spot>,
}

impl Pair {
    fn change(&self) -> f64 {
        self.shares[1] - self.shares[0]
    }
}

impl Explorer {
    /// `items` gets each profile, with the names of its modules.
    fn pairs(
        &self,
        scope: Scope,
        items: impl Fn(&Explorer, &[&str]) -> Vec<Item>,
    ) -> BTreeMap<(String, String), Pair> {
        let mut pairs = BTreeMap::<_, Pair>::new();
        let Some(baseline) = &self.baseline else {
            return pairs;
        };
        let wanted = scope.module.map(|module| self.module_name(module));
        for (side, explorer) in [&**baseline, self].into_iter().enumerate() {
            let modules = self.common_names(explorer);
            let in_scope =
                |item: &Item| wanted.is_none_or(|name| name == modules[item.spot.module as usize]);
            for Item {
                names,
                spot,
                share,
                mispredict_rate,
            } in items(explorer, &modules).into_iter().filter(in_scope)
            {
                let pair = pairs.entry(names).or_default();
                (pair.shares[side], pair.rates[side]) =
                    (pair.shares[side] + share, mispredict_rate);
                pair.spot = (side == 1).then_some(spot);
            }
        }
        pairs
    }

    /// What the modules of either profile are called here. The hottest programs of the two are one, as `app` and
    /// `app.old` are, unless either profile has both names.
    fn common_names<'a>(&'a self, explorer: &'a Explorer) -> Vec<&'a str> {
        let names = |of: &'a Explorer| {
            of.profile()
                .modules
                .iter()
                .map(Module::name)
                .collect::<Vec<_>>()
        };
        let program = |of: &Explorer| of.profile().modules.iter().position(Module::is_program);
        let (ours, mut theirs) = (names(self), names(explorer));
        if let Some((own, other)) = program(self).zip(program(explorer))
            && !ours.contains(&theirs[other])
            && !theirs.contains(&ours[own])
        {
            theirs[other] = ours[own];
        }
        theirs
    }

    /// A warning for each module whose functions will not find their own in the baseline.
    pub(in crate::branch) fn unpaired_modules(&self) -> Vec<String> {
        let Some(baseline) = &self.baseline else {
            return Vec::new();
        };
        let theirs: BTreeMap<&str, u32> = self
            .common_names(baseline)
            .into_iter()
            .zip(baseline.modules(None))
            .collect();
        let warning = |own: u32| {
            let sides = [
                (self, own),
                (&**baseline, *theirs.get(self.module_name(own))?),
            ];
            let [after, before] =
                sides.map(|(side, module)| side.image(module).files().next().is_some());
            let [new, old] = sides
                .map(|(side, module)| side.profile().modules[module as usize].build_id.as_ref());
            let lacking = match (before, after) {
                (false, true) => "the baseline's build",
                (true, false) => "the newer build",
                (false, false) if old.zip(new).is_some_and(|(old, new)| old != new) => {
                    "both builds"
                }
                _ => return None,
            };
            Some(format!(
                "the code of {} can't be paired with the baseline's without the binary of {lacking}",
                self.module_name(own)
            ))
        };
        self.modules(None).filter_map(warning).collect()
    }

    /// This profile, and its baseline if it has one.
    fn sides(&self) -> impl Iterator<Item = &Explorer> {
        std::iter::once(self).chain(self.baseline.as_deref())
    }

    pub(super) fn function_changes_table(&self, scope: Scope) -> Table {
        let totals: Vec<Totals> = self.sides().map(Explorer::totals).collect();
        let by_instructions = totals.iter().all(|it| it.instructions > 0);
        let is_estimate = by_instructions && totals.iter().any(|it| it.is_estimate);
        let is_comparable = by_instructions || totals.iter().all(|it| it.samples > 0);
        let items = |explorer: &Explorer, modules: &[&str]| {
            let totals = explorer.totals();
            let totals = Totals {
                instructions: if by_instructions {
                    totals.instructions
                } else {
                    0
                },
                ..totals
            };
            let functions = explorer
                .functions_in(Scope {
                    module: None,
                    ..scope
                })
                .map(|function| Item {
                    names: (
                        function.name.clone(),
                        modules[function.module as usize].into(),
                    ),
                    spot: function.spot(),
                    share: totals.share(function.instructions, function.samples),
                    mispredict_rate: None,
                });
            functions.collect()
        };
        let pairs = if is_comparable {
            self.pairs(scope, items)
        } else {
            BTreeMap::new()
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
            (pairs, scope.limit),
            |(_, pair)| pair.change().abs().to_bits(),
            |((function, module), pair)| {
                let [before, after] = pair.shares.map(Into::into);
                let ([function, module], of) = (
                    [function, module].map(|it| it.as_str().into()),
                    if by_instructions {
                        "instructions"
                    } else {
                        "samples"
                    },
                );
                (
                    pair.spot,
                    [
                        pair.change().into(),
                        before,
                        after,
                        function,
                        module,
                        of.into(),
                        Cell::Flag(is_estimate),
                    ],
                )
            },
        )
    }

    pub(super) fn edge_changes_table(&self, scope: Scope) -> Table {
        let is_comparable = self.sides().all(|it| !it.profile().edges.is_empty());
        let items = |explorer: &Explorer, modules: &[&str]| {
            let name = |spot: Spot| {
                explorer
                    .symbol_and_offset(spot)
                    .unwrap_or_else(|| format!("{}+{}", modules[spot.module as usize], spot.offset))
            };
            let edges = explorer.profile().edges.iter().map(|edge| Item {
                names: (name(edge.source()), name(edge.target())),
                spot: edge.source(),
                share: edge.weight.count as f64 / explorer.profile().summary.branches as f64,
                mispredict_rate: edge.weight.mispredict_rate(),
            });
            edges.collect()
        };
        let pairs = if is_comparable {
            self.pairs(scope, items)
        } else {
            BTreeMap::new()
        };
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
            (pairs, scope.limit),
            |(_, pair)| pair.change().abs().to_bits(),
            |((from, to), pair)| {
                let ([before, after], [missed_before, missed_after]) =
                    (pair.shares.map(Into::into), pair.rates.map(Into::into));
                (
                    pair.spot,
                    [
                        pair.change().into(),
                        before,
                        after,
                        missed_before,
                        missed_after,
                        from.as_str().into(),
                        to.as_str().into(),
                    ],
                )
            },
        )
    }
}
