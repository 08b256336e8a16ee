//! The metrics of a run that is being counted.

use std::sync::Arc;

use pmuscope_shared::catalog::CatalogError;
use pmuscope_shared::counters::{CatalogTable, Selection};
use pmuscope_shared::metric::{Analysis, Graph, MetricId};
use pmuscope_shared::run::Header;

/// Formulas that are bound to a run's columns.
#[derive(Clone)]
pub struct Formulas {
    pub analysis: Arc<Analysis>,
    /// The metrics that were asked for, or else all that the events allow.
    pub metrics: Vec<MetricId>,
    /// Whether only the generic metrics are bound, because the model's own were not read.
    pub only_generic: bool,
}

impl Formulas {
    /// Binds `graph`, or else the generic metrics.
    pub(super) fn new(
        graph: Option<Arc<Graph>>,
        selection: &Selection,
        header: &Header,
    ) -> anyhow::Result<Self> {
        let only_generic = graph.is_none();
        let mut counts = header.expected_counts();
        let graph = graph
            .unwrap_or_else(|| Graph::generic().into())
            .for_core_types(&counts);
        let chosen = selection.chosen(&graph)?;
        if chosen.is_empty() {
            // Drop the refused events, which come last, so that metrics that nobody asked for don't
            // report them as missing.
            counts.events.truncate(
                header
                    .columns
                    .iter()
                    .filter(|column| column.refused.is_none())
                    .count(),
            );
        }

        let analysis = Arc::new(Analysis::new(graph, &counts));
        Ok(Formulas {
            metrics: if chosen.is_empty() {
                analysis.covered()
            } else {
                chosen
            },
            analysis,
            only_generic,
        })
    }
}

/// The graph that is `known`, or else the model's if it is `needed`. Reading the model's graph is
/// the slowest step before counting, so it is avoided if possible.
pub(super) fn graph_if(
    needed: bool,
    known: Option<Arc<Graph>>,
    table: &CatalogTable,
) -> Result<Option<Arc<Graph>>, CatalogError> {
    match (known, table.catalog) {
        (None, Some(catalog)) if needed => Ok(Some(Graph::of_model(catalog, table.model)?.into())),
        (known, _) => Ok(known),
    }
}
