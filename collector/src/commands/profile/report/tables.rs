//! The tables of `report --show`.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pmuscope_shared::report::stacks::{self, StackScope, StackView, TreeOptions, call_tree};
use pmuscope_shared::report::{AnyView, Scope, Table, View, stack_facts};

use super::{Args, Format, note_left_out};
use crate::commands::profile::open::Opened;
use crate::commands::profile::{branches, print};
use crate::terminal;

/// The least percentage of the weight that a tree for people shows, unless the user gives another.
const DEFAULT_PERCENT_LIMIT: f64 = 1.0;

/// The table of call stacks with this name, or else that of `branches`.
fn view_named(name: &str) -> Option<AnyView> {
    let of_stacks = StackView::ALL
        .iter()
        .copied()
        .find(|view| view.name() == name);
    of_stacks
        .map(AnyView::Stacks)
        .or_else(|| branches::view_named(name).map(AnyView::Branches))
}

pub fn view_parser() -> impl TypedValueParser<Value = AnyView> {
    let of_stacks = StackView::ALL.iter().copied().map(AnyView::Stacks);
    let of_branches = View::ALL.iter().copied().map(AnyView::Branches);
    let views = of_stacks
        .chain(of_branches)
        .filter(|&view| view_named(view.name()) == Some(view));
    let values = views.map(|view| PossibleValue::new(view.name()).help(view.about()));
    PossibleValuesParser::new(values).try_map(|name| view_named(&name).ok_or("no such table"))
}

impl Args {
    /// The tables that were asked for.
    pub(super) fn views(&self) -> Vec<AnyView> {
        if self.show.is_empty() && !self.profile.baseline.is_empty() {
            return vec![AnyView::Branches(View::FunctionChanges)];
        }
        self.show.clone()
    }

    fn table(&self, opened: &Opened, view: AnyView) -> Table {
        let limit = self.profile.row_limit(self.format == Format::Json);
        match view {
            AnyView::Branches(view) => opened.explorer.table(
                view,
                Scope {
                    module: opened.module,
                    limit,
                },
            ),
            AnyView::Stacks(view @ (StackView::Tree | StackView::Inverted)) => {
                self.tree(opened, view)
            }
            AnyView::Stacks(view) => {
                let mut scope = StackScope::new(opened.module, limit);
                scope.by_total = self.children;
                stacks::table(opened.explorer.symbolized(), view, scope)
            }
        }
    }

    /// A limit on a tree's rows would cut whole branches off, so it is thinned by share instead.
    fn tree(&self, opened: &Opened, view: StackView) -> Table {
        let default_limit = if self.format == Format::Json {
            0.0
        } else {
            DEFAULT_PERCENT_LIMIT
        };
        let mut options = TreeOptions::default();
        options.inverted = view == StackView::Inverted;
        options.module = opened.module;
        options.min_share = self.percent_limit.unwrap_or(default_limit) / 100.0;
        options.by_weight = true;
        if let Some(limit @ 1..) = self.profile.limit {
            options.max_rows = limit;
        }

        let tree = call_tree(opened.explorer.symbolized(), &options);
        if let Some(omission) = tree.omission() {
            terminal::note(format_args!(
                "{}: {omission} --percent-limit and -n change that.",
                view.title()
            ));
        }
        tree.to_table(options.inverted)
    }

    pub(super) fn print_json_tables(&self, opened: &Opened) -> Result<()> {
        note_left_out(opened);
        let tables = self.views().into_iter().map(|view| {
            (
                print::json_key(view.name()),
                self.table(opened, view).to_json(),
            )
        });
        Ok(terminal::print_json(&BTreeMap::from_iter(tables))?)
    }

    pub(super) fn print_tables(&self, opened: &Opened) -> Result<()> {
        note_left_out(opened);
        let mut views = self.views();
        let is_overview = views.is_empty();
        if is_overview {
            views = [
                StackView::Processes,
                StackView::Modules,
                StackView::Functions,
            ]
            .map(AnyView::Stacks)
            .into();
        }
        // The notes on all tables come before any output, where they are not lost among the rows.
        let tables: Vec<(AnyView, Table)> = views
            .into_iter()
            .map(|view| (view, self.table(opened, view)))
            .collect();

        let mut out = terminal::stdout();
        print::facts(&mut out, &stack_facts(opened.explorer.symbolized()))?;
        for (view, table) in tables {
            let title = view.title();
            let min_rows = if view == AnyView::Stacks(StackView::Processes) {
                2
            } else {
                1
            };
            if is_overview && table.total < min_rows {
                continue;
            }
            if table.total == 0 {
                terminal::note(format_args!("{title}: {}", view.why_empty()));
            }
            print::table(&mut out, title, table)?;
        }
        Ok(out.flush()?)
    }
}
