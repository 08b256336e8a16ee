//! One CPU's metrics, with inheritance applied.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;

use super::events::Events;
use super::translate::{Translator, outside};
use super::{Row, Sheet, SheetCpu, SheetProblem, column_name};
use crate::catalog::{Catalog, CatalogError, Model};
use crate::metric::{Definition, Facts, Graph, MetricId, Needs, TreePosition};
use crate::text;

/// The most that one CPU's metrics may depend on, summed over the metrics, as [`Graph::prune`]
/// counts it. Each metric lists all events that it needs, so a chain of references is quadratic.
const MAX_DEPENDENCIES: usize = 4_000_000;

/// What a sheet defines for one CPU.
pub struct SheetMetrics {
    /// The CPU's name in the sheet.
    pub cpu: String,
    /// The id of the catalog's model that its events were looked up in.
    pub model: Option<String>,
    pub graph: Arc<Graph>,
    /// In the sheet's order, without the auxiliary rows.
    pub metrics: Vec<SheetMetric>,
    pub problems: Vec<SheetProblem>,
}

/// A row of a sheet, for one CPU.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SheetMetric {
    pub cpu: String,
    pub name: String,
    /// `None` outside the top-down tree.
    pub level: Option<u8>,
    pub parent: Option<String>,
    /// The inherited cell's text.
    pub formula: String,
    /// All that it may need, as perf spells them.
    pub events: Vec<String>,
    /// The rows that its formula names.
    pub refers_to: Vec<String>,
    pub locate_with: Vec<String>,
    pub key: String,
    pub domain: String,
    pub groups: Vec<String>,
    pub threshold: String,
    pub description: String,
    /// Where the formula stands, such as `N17`.
    pub cell: String,
    #[serde(skip)]
    pub id: MetricId,
}

impl SheetMetrics {
    /// Keeps only the tree's nodes at `levels`.
    pub fn keep_levels(&mut self, levels: &RangeInclusive<u8>) {
        self.metrics
            .retain(|metric| metric.level.is_some_and(|level| levels.contains(&level)));
    }
}

impl Sheet {
    /// The metrics of `cpu`. Its events are looked up in `model` if one is given, else in its own,
    /// and then in its aliases'.
    pub fn metrics(
        &self,
        cpu: &SheetCpu,
        catalog: &Catalog,
        model: Option<&Model>,
    ) -> Result<SheetMetrics, CatalogError> {
        let models: Vec<&Model> = model.into_iter().chain(cpu.models(catalog)).collect();
        let listed = models
            .first()
            .map(|model| catalog.events(Some(model)))
            .transpose()?;
        let is_hybrid = listed.iter().flatten().any(|event| event.pmu == "cpu_core");
        let pmu = if is_hybrid { cpu.hybrid_pmu() } else { "cpu" };
        let events = Events {
            catalog,
            models: &models,
            pmu,
        };
        let translator = Translator::new(self, cpu, events);

        let mut problems = Vec::new();
        let definitions = self.definitions(&translator, &mut problems);
        let mut graph = Graph::new(definitions, listed.as_deref());
        self.locate_problems(&graph, &translator, &mut problems);
        problems.extend(self.prune(&mut graph, &translator));
        problems.sort_by(|a, b| (a.row, &a.message).cmp(&(b.row, &b.message)));
        problems.dedup();

        Ok(SheetMetrics {
            cpu: cpu.name.clone(),
            model: models.first().map(|model| model.id.clone()),
            metrics: self.listing(&graph, &translator),
            graph: Arc::new(graph),
            problems,
        })
    }

    /// The rows that the CPU has. A formula that cannot be translated is left empty.
    fn definitions(
        &self,
        translator: &Translator,
        problems: &mut Vec<SheetProblem>,
    ) -> Vec<Definition> {
        let mut definitions: Vec<Definition> = Vec::new();
        // For each row, the definition that has its threshold. A row that the CPU lacks passes on
        // its parent's.
        let mut threshold_of: Vec<Option<usize>> = Vec::new();
        for (row, formula) in self.rows.iter().zip(&translator.formulas) {
            let inherited = row.parent.and_then(|parent| threshold_of[parent]);
            // The row of errata lists their ids, and is no formula.
            let is_formula =
                outside(&row.name).is_none() && !row.name.to_ascii_lowercase().contains("errata");
            let Some((cell, column)) = formula.filter(|_| is_formula) else {
                threshold_of.push(inherited);
                continue;
            };

            let mut definition = self.definition(row, translator);
            if !translator.is_exhausted() {
                let filled = self.fill_in(&mut definition, row, cell, translator);
                problems.extend(filled.err().map(|message| row.problem(column, &message)));
            }
            if !translator.is_exhausted() {
                let parent = inherited.map_or("", |at| &definitions[at].threshold);
                let column = self.layout.threshold.unwrap_or(0);
                match translator.threshold(row, parent, true) {
                    Ok(threshold) => definition.threshold = threshold,
                    Err(message) => problems.push(row.problem(column, &message)),
                }
            }
            threshold_of.push(Some(definitions.len()));
            definitions.push(definition);
        }
        definitions
    }

    /// Gives a row's definition its groups, its events to sample with, and the formula in `cell`.
    fn fill_in(
        &self,
        definition: &mut Definition,
        row: &Row,
        cell: &str,
        translator: &Translator,
    ) -> Result<(), String> {
        let groups = row.field(self.layout.group);
        translator.spend(groups.len() + row.field(self.layout.locate_with).len())?;
        for group in groups.split(';').map(str::trim) {
            if !group.is_empty() && !group.to_ascii_lowercase().starts_with("topdownl") {
                definition.groups.push(group.into());
            }
        }

        definition.sample_with = translator.sample_with(row);
        definition.formula = translator.formula(cell)?;
        Ok(())
    }

    /// Adds the graph's problems to `problems`, each with the cell that it comes from.
    fn locate_problems(
        &self,
        graph: &Graph,
        translator: &Translator,
        problems: &mut Vec<SheetProblem>,
    ) {
        for problem in graph.problems() {
            let Some(at) = self.find(&problem.metric) else {
                continue;
            };
            // A formula that could not be translated has been reported already.
            let is_untranslated = graph
                .find(translator.events.pmu, &problem.metric)
                .is_some_and(|id| graph[id].formula.is_empty());
            let column = if problem.in_threshold {
                self.layout.threshold
            } else if is_untranslated {
                continue;
            } else {
                translator.formulas[at].map(|(_, column)| column)
            };
            problems.push(self.rows[at].problem(column.unwrap_or(0), &problem.message));
        }
    }

    /// Makes the metrics past [`MAX_DEPENDENCIES`] unknown, and reports the first of them.
    fn prune(&self, graph: &mut Graph, translator: &Translator) -> Option<SheetProblem> {
        let find = |row: &Row| graph.find(translator.events.pmu, &row.name);
        let in_order: Vec<MetricId> = self.rows.iter().filter_map(find).collect();
        let first = graph.prune(&in_order, MAX_DEPENDENCIES)?;

        let at = self.find(&graph[first].name)?;
        let (_, column) = translator.formulas[at]?;
        let message = format!(
            "the metrics' dependencies add up to more than the limit of {}, so this metric and \
             those below it are unknown",
            text::thousands(MAX_DEPENDENCIES as u64)
        );
        Some(self.rows[at].problem(column, &message))
    }

    /// The parts of a row's definition that need no translation.
    fn definition(&self, row: &Row, translator: &Translator) -> Definition {
        let parent = std::iter::successors(row.parent, |&at| self.rows[at].parent)
            .find(|&ancestor| translator.has(ancestor))
            .map(|ancestor| self.rows[ancestor].name.clone());
        let scale_unit = match row.field(self.layout.domain) {
            _ if row.level.is_some() => "100%",
            "Scaled_Slots" => "1%",
            "GB/sec" => "1GB/s",
            "MB/sec" => "1MB/s",
            "NanoSeconds" => "1ns",
            "Seconds" => "1s",
            _ if row.name.starts_with('%') => "1%",
            _ => "",
        };
        let section = row
            .level
            .map_or(row.key.clone(), |level| format!("TopdownL{level}"));
        Definition {
            name: row.name.clone(),
            pmu: translator.events.pmu.into(),
            scale_unit: scale_unit.into(),
            groups: vec![section],
            description: row.field(self.layout.description).into(),
            place: row.level.map(|level| TreePosition {
                level: if parent.is_some() { level } else { 1 },
                parent,
            }),
            auxiliary: row.key.eq_ignore_ascii_case("aux") || row.name.starts_with('#'),
            ..Definition::default()
        }
    }

    fn listing(&self, graph: &Graph, translator: &Translator) -> Vec<SheetMetric> {
        let pmu = translator.events.pmu;
        let defined = self
            .rows
            .iter()
            .zip(&translator.formulas)
            .filter_map(|(row, &formula)| Some((row, graph.find(pmu, &row.name)?, formula?)));
        let shown: Vec<_> = defined.filter(|(_, id, _)| !graph[*id].auxiliary).collect();
        let needs = graph.needs(
            &shown.iter().map(|(_, id, _)| *id).collect::<Vec<_>>(),
            &Facts::NONE,
        );

        let metric =
            |((row, id, (formula, column)), needs): ((&Row, MetricId, (&str, usize)), Needs)| {
                SheetMetric {
                    cpu: translator.cpu.name.clone(),
                    name: row.name.clone(),
                    level: row.level,
                    parent: row.parent.map(|at| self.rows[at].name.clone()),
                    formula: formula.into(),
                    events: needs.events,
                    refers_to: graph
                        .refers_to(id)
                        .into_iter()
                        .map(|other| graph[other].name.clone())
                        .collect(),
                    locate_with: graph[id].sample_with.clone(),
                    key: row.key.clone(),
                    domain: row.field(self.layout.domain).into(),
                    groups: graph[id].groups.clone(),
                    threshold: row.field(self.layout.threshold).into(),
                    description: graph[id].description.clone(),
                    cell: format!("{}{}", column_name(column), row.number),
                    id,
                }
            };

        shown.into_iter().zip(needs).map(metric).collect()
    }
}
