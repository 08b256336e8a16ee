//! `report -M`: the metrics of each function or line.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, ensure};
use pmuscope_shared::metric::Graph;
use pmuscope_shared::report::stacks::{StackScope, StackView};
use pmuscope_shared::report::{AnyView, EventWeights, PlaceMetrics};

use super::{Args, Format, note_left_out};
use crate::commands::collect::optional_catalog;
use crate::commands::profile::open::Opened;
use crate::commands::profile::print;
use crate::terminal;

/// The most metrics that fit a terminal, unless they are named.
const MAX_COLUMNS: usize = 6;

impl Args {
    /// `names` are those of `-M`, which may be none.
    pub(super) fn print_metrics(&self, opened: &Opened, names: &str) -> Result<()> {
        let is_json = self.format == Format::Json;
        let by_line = self.show == [AnyView::Stacks(StackView::Lines)];
        ensure!(
            (is_json || self.format == Format::Table)
                && self.profile.function.is_none()
                && (self.show.is_empty() || by_line),
            "-M gives a table of functions, or with --show lines one of lines"
        );
        let scope = StackScope::new(opened.module, self.profile.row_limit(is_json));
        let weights = EventWeights::of(opened.explorer.symbolized(), by_line, scope);

        let graph = match optional_catalog(&self.catalog)? {
            Some(catalog) => {
                let model = weights
                    .cpu_id
                    .as_ref()
                    .and_then(|id| catalog.model_for_id(id).ok());
                Graph::of_model(&catalog, model)?
            }
            None => Graph::generic(),
        };
        let graph = Arc::new(graph).for_core_types(&weights.whole());
        let chosen = (!names.is_empty())
            .then(|| graph.select(names))
            .transpose()?;
        let mut metrics = PlaceMetrics::new(&weights, graph.clone(), chosen.clone());

        let events =
            Vec::from_iter(weights.events.iter().map(|(name, _)| name.as_str())).join(", ");
        let cure = "`pmuscope record -M NAME` samples a metric's events";
        ensure!(
            !metrics.metrics.is_empty(),
            "no such metric can be had from the events {events}. {cure}"
        );
        let lacking = chosen
            .iter()
            .flatten()
            .filter(|id| !metrics.metrics.contains(id));
        for &id in lacking {
            terminal::warn(format_args!(
                "{} can't be had from the events {events}. {cure}",
                graph[id].name
            ));
        }
        if chosen.is_none() && !is_json && metrics.metrics.len() > MAX_COLUMNS {
            terminal::note(format_args!(
                "these are {MAX_COLUMNS} of {} metrics: -M=NAMES chooses others",
                metrics.metrics.len()
            ));
            metrics.metrics.truncate(MAX_COLUMNS);
        }
        ensure!(weights.total > 0, "{}", StackView::Lines.why_empty());
        note_left_out(opened);
        terminal::note(PlaceMetrics::ABOUT);

        let table = metrics.to_table(&weights, !is_json);
        if is_json {
            return Ok(terminal::print_json(
                &serde_json::json!({"metrics": table.to_json()}),
            )?);
        }
        let mut out = terminal::stdout();
        print::table(
            &mut out,
            &format!("Metrics, with the share of {}", weights.events[0].0),
            table,
        )?;
        Ok(out.flush()?)
    }
}
