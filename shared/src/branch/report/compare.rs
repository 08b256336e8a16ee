//! A profile beside its baseline. Recordings differ in length, so shares are what is compared.

use std::collections::BTreeMap;

use super::Style::{Change, Share, Text};
use super::{Scope, Spot, Table};
use crate::branch::Explorer;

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
    fn pairs(&self, scope: Scope, items: impl Fn(&Explorer, &[&str]) -> Vec<Item>) -> BTreeMap<(String, String), Pair> {
        let mut pairs = BTreeMap::<_, Pair>::new();
        let Some(baseline) = &self.baseline else { return pairs };
        let wanted = scope.module.map(|module| self.module_name(module));
        for (side, explorer) in [&**baseline, self].into_iter().enumerate() {
            let modules = self.common_names(explorer);
            let in_scope = |item: &Item| wanted.is_none_or(|name| name == modules[item.spot.module as usize]);
            for Item { names, spot, share, mispredict_rate } in items(explorer, &modules).into_iter().filter(in_scope) {
                let pair = pairs.entry(names).or_default();
                (pair.shares[side], pair.rates[side]) = (pair.shares[side] + share, mispredict_rate);
                pair.spot = (side == 1).then_some(spot);
            }
        }
        pairs
    }

    /// What the modules of either profile are called here. The two main programs are one, as `app` and `app.old` are,
    /// unless this profile has a module of the other's name too.
    fn common_names<'a>(&'a self, explorer: &'a Explorer) -> Vec<&'a str> {
        let mut names: Vec<_> = explorer.modules(None).map(|module| explorer.module_name(module)).collect();
        if let Some((theirs, ours)) = explorer.main_module().zip(self.main_module())
            && self.modules(None).all(|own| self.module_name(own) != names[theirs as usize])
        {
            names[theirs as usize] = self.module_name(ours);
        }
        names
    }

    pub(super) fn function_changes_table(&self, scope: Scope) -> Table {
        let pairs = self.pairs(scope, |explorer, modules| {
            let totals = explorer.totals();
            let functions = explorer.functions_in(Scope { module: None, ..scope }).map(|function| Item {
                names: (function.name.clone(), modules[function.module as usize].into()),
                spot: function.spot(),
                share: totals.share(function.instructions, function.samples),
                mispredict_rate: None,
            });
            functions.collect()
        });
        Table::ranked(
            [("Change", Change), ("Before", Share), ("After", Share), ("Function", Text), ("Module", Text)],
            (pairs, scope.limit),
            |(_, pair)| pair.change().abs().to_bits(),
            |((function, module), pair)| {
                let [before, after] = pair.shares.map(Into::into);
                (pair.spot, [pair.change().into(), before, after, function.as_str().into(), module.as_str().into()])
            },
        )
    }

    pub(super) fn edge_changes_table(&self, scope: Scope) -> Table {
        let pairs = self.pairs(scope, |explorer, modules| {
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
        });
        Table::ranked(
            [
                ("Change", Change),
                ("Before", Share),
                ("After", Share),
                ("Missed before", Share),
                ("Missed after", Share),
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
