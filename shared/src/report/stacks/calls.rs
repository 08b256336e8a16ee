//! One function's callers and callees.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::forest::ROOT;
use super::{FunctionKey, StackFunction};
use crate::address::{ModuleId, Spot};
use crate::profile::SampleSum;
use crate::report::Style::{Count, Key, Share, Text};
use crate::report::search::{MAX_SUGGESTIONS, typed_offset};
use crate::report::{Cell, FunctionError, Symbolized, Table};
use crate::text::{counted, percent};

/// A function with its weight, and whom it shares that with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Calls {
    pub function: StackFunction,
    /// The samples that were taken in it.
    pub own: SampleSum,
    /// Those that have it in their stacks.
    pub total: SampleSum,
    /// What shares are of.
    pub whole: SampleSum,
    pub callers: Table,
    pub callees: Table,
}

impl Calls {
    /// Where it is and how hot, as `in app: total 40.0% (8 samples), self 5.0% (1 sample)`.
    /// Without call stacks the total is not known.
    pub fn standing(&self, has_call_stacks: bool) -> String {
        let weight = |sum: SampleSum| {
            format!(
                "{} ({})",
                percent(sum.share_of(self.whole)),
                counted(sum.samples as usize, "sample")
            )
        };
        let module = self
            .function
            .module_name
            .as_ref()
            .map(|module| format!("in {module}: "));
        let total = has_call_stacks.then(|| format!("total {}, ", weight(self.total)));
        format!(
            "{}{}self {}",
            module.unwrap_or_default(),
            total.unwrap_or_default(),
            weight(self.own)
        )
    }
}

/// The callers and callees of the function with this key.
pub fn calls(symbolized: &Symbolized, key: FunctionKey) -> Option<Calls> {
    let functions = &symbolized.named_stacks().functions;
    Some(calls_of(
        symbolized,
        functions.iter().position(|function| function.key == key)?,
    ))
}

/// Those of the function that begins at `spot`.
pub(crate) fn calls_at(symbolized: &Symbolized, spot: Spot) -> Option<Calls> {
    let functions = &symbolized.named_stacks().functions;
    let begins_there =
        |function: &StackFunction| !function.is_inlined && function.spot == Some(spot);
    Some(calls_of(
        symbolized,
        functions.iter().position(begins_there)?,
    ))
}

fn calls_of(symbolized: &Symbolized, function: usize) -> Calls {
    let named = symbolized.named_stacks();
    let forest = &named.forest;
    let function_at = |node: usize| (node != ROOT).then(|| named.function_id(node).index());
    let is_it = |node: usize| function_at(node) == Some(function);

    let count = named.functions.len();
    let callers = forest.totals_by(count, |node| {
        function_at(forest.parent(node)).filter(|_| is_it(node))
    });
    let callees = forest.totals_by(count, |node| {
        function_at(node).filter(|_| is_it(forest.parent(node)))
    });
    let total = forest
        .outermost(is_it)
        .into_iter()
        .map(|node| forest.totals[node])
        .sum();

    Calls {
        function: named.functions[function].clone(),
        own: forest
            .sampled()
            .filter(|&(node, _)| is_it(node))
            .map(|(_, sum)| sum)
            .sum(),
        total,
        whole: symbolized.whole(),
        callers: calls_table(symbolized, &callers, total),
        callees: calls_table(symbolized, &callees, total),
    }
}

/// The functions that have any of `sums`, each with its share of all weight and of `total`.
fn calls_table(symbolized: &Symbolized, sums: &[SampleSum], total: SampleSum) -> Table {
    let functions = symbolized.named_stacks().functions.iter().zip(sums);
    Table::ranked(
        [
            ("Share", Share),
            ("Of function", Share),
            ("Samples", Count),
            ("Period", Key),
            ("Module", Text),
            ("Inlined", Key),
            ("Function", Text),
        ],
        (functions.filter(|(_, sum)| sum.samples > 0), usize::MAX),
        |(_, sum)| sum.period,
        |&(function, sum)| {
            let cells = [
                sum.share_of(symbolized.whole()).into(),
                sum.share_of(total).into(),
                sum.samples.into(),
                sum.period.into(),
                function.module_name.clone().into(),
                Cell::Flag(function.is_inlined),
                function.name.as_str().into(),
            ];
            (function.spot, cells)
        },
    )
}

/// The function of the stacks that has this name, part of a name, or offset.
pub fn find_function(
    symbolized: &Symbolized,
    wanted: &str,
    module: Option<ModuleId>,
) -> Result<StackFunction, FunctionError> {
    let named = symbolized.named_stacks();
    let in_scope = |function: &StackFunction| module.is_none() || function.module == module;
    let mut all: Vec<(&StackFunction, SampleSum)> =
        named.functions.iter().zip(named.total_sums()).collect();
    all.retain(|(function, total)| total.samples > 0 && in_scope(function));
    all.sort_by_key(|(_, total)| Reverse(total.period));

    let offset = typed_offset(wanted);
    let holds_offset = |function: &StackFunction| {
        let (spot, offset) = function.spot.filter(|_| !function.is_inlined).zip(offset)?;
        Some(symbolized.image(spot.module).function_at(offset)?.begin == spot.offset.0)
    };
    let has_name = |function: &StackFunction| {
        function.name == wanted || function.name.split('(').next() == Some(wanted)
    };
    let tests: [&dyn Fn(&StackFunction) -> bool; 4] = [
        &|function| holds_offset(function) == Some(true),
        // The name alone picks the function that was called, and with its mark the inlined one.
        &|function| has_name(function) && !function.is_inlined,
        &|function| has_name(function) || function.label() == wanted,
        &|function| function.name.contains(wanted),
    ];

    for test in tests {
        let found: Vec<&StackFunction> = all
            .iter()
            .map(|(function, _)| *function)
            .filter(|it| test(it))
            .collect();
        match found[..] {
            [] => {}
            [function] => return Ok(function.clone()),
            _ => {
                let lines: Vec<String> = found
                    .into_iter()
                    .take(MAX_SUGGESTIONS)
                    .map(suggestion)
                    .collect();
                return Err(FunctionError::Ambiguous(wanted.into(), lines.join("\n")));
            }
        }
    }
    Err(FunctionError::Unknown(wanted.into()))
}

fn suggestion(function: &StackFunction) -> String {
    let module = function.module_name.as_deref().unwrap_or("no module");
    match function.spot.filter(|_| !function.is_inlined) {
        Some(spot) => format!("  {} ({module} {})", function.name, spot.offset),
        None => format!("  {} ({module})", function.label()),
    }
}
