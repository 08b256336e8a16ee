//! The formulas for each side's counts.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use pmuscope_shared::catalog::{Catalog, Model, ModelChoice};
use pmuscope_shared::counters::Counts;
use pmuscope_shared::metric::{Graph, GraphCache, fitting_models};

use crate::commands::CatalogArgs;
use crate::commands::collect::optional_catalog;
use crate::commands::events::setting;

#[derive(clap::Args)]
#[command(next_help_heading = "Metrics")]
pub struct FormulaArgs {
    /// The CPU that pasted counts are from: a model or a CPU id [default: the one that fits the
    /// events]
    #[arg(long, conflicts_with = "commands")]
    cpu: Option<String>,
    /// Give a formula's constant, as in smt_on=1
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting, conflicts_with = "commands")]
    set: Vec<(String, f64)>,
    #[command(flatten)]
    catalog: CatalogArgs,
}

impl FormulaArgs {
    pub fn catalog(&self) -> Result<Option<Catalog>> {
        optional_catalog(&self.catalog)
    }
}

pub struct Formulas<'a> {
    args: &'a FormulaArgs,
    catalog: Option<&'a Catalog>,
    named: Option<&'a Model>,
    graphs: GraphCache,
    /// Why some counts have only the generic metrics.
    pub notes: BTreeSet<String>,
}

impl<'a> Formulas<'a> {
    pub fn new(args: &'a FormulaArgs, catalog: Option<&'a Catalog>) -> Result<Self> {
        let find = |cpu: &String| {
            let catalog =
                catalog.context("--cpu needs the catalog: `pmuscope catalog update` gets one")?;
            anyhow::Ok(catalog.model(cpu)?)
        };
        Ok(Formulas {
            args,
            catalog,
            named: args.cpu.as_ref().map(find).transpose()?,
            graphs: GraphCache::default(),
            notes: BTreeSet::new(),
        })
    }

    /// Gives `counts` what the user has told of their machine.
    pub fn complete(&self, counts: &mut Counts) {
        counts.constants.extend(self.args.set.iter().cloned());
    }

    pub fn graph(&mut self, counts: &Counts) -> Arc<Graph> {
        self.try_graph(counts).unwrap_or_else(|error| {
            self.notes
                .insert(format!("Only the generic metrics are compared: {error:#}."));
            Graph::generic().into()
        })
    }

    fn try_graph(&self, counts: &Counts) -> Result<Arc<Graph>> {
        let Some(catalog) = self.catalog else {
            return Ok(Graph::generic().into());
        };
        // A run that names its CPU has that CPU's formulas, whatever is named for a paste beside
        // it.
        let cpu_id = counts.cpu_id.as_deref();
        let named = self.named.filter(|_| cpu_id.is_none());
        let model = match catalog.choose_model(
            named,
            cpu_id,
            || fitting_models(catalog, counts),
            || None,
        )? {
            ModelChoice::Ambiguous(models) => {
                let ids = Vec::from_iter(models.iter().take(4).map(|model| model.id.as_str()));
                anyhow::bail!(
                    "the counts do not say which CPU they are from. Give --cpu, such as {}",
                    ids.join(" or ")
                );
            }
            choice => choice.model(),
        };

        Ok(self.graphs.of_model(catalog, model)?)
    }
}
