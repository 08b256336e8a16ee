//! One CPU's metrics, with inheritance applied.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;

use super::events::Events;
use super::translate::{Translator, outside};
use super::{Row, Sheet, SheetCpu, SheetProblem, column_name};
use crate::catalog::{Catalog, CatalogError, Model};
use crate::metric::{Definition, Facts, Graph, MetricId, Needs, TreePosition};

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
        let translator = Translator {
            sheet: self,
            cpu,
            events: Events {
                catalog,
                models: &models,
                pmu,
            },
        };

        let (mut definitions, mut problems) = (Vec::new(), Vec::new());
        let mut thresholds = vec![String::new(); self.rows.len()];
        for (at, row) in self.rows.iter().enumerate() {
            let inherited = row
                .parent
                .map_or(String::new(), |parent| thresholds[parent].clone());
            // The row of errata lists their ids, and is no formula.
            let is_formula =
                outside(&row.name).is_none() && !row.name.to_ascii_lowercase().contains("errata");
            let Some((cell, column)) = self.formula(row, cpu).filter(|_| is_formula) else {
                thresholds[at] = inherited;
                continue;
            };
            let mut or_report = |translated: Result<String, String>, column: usize| {
                translated.unwrap_or_else(|message| {
                    problems.push(SheetProblem {
                        row: row.number,
                        column: column_name(column),
                        message: format!("{}: {message}", row.name),
                    });
                    String::new()
                })
            };
            let formula = or_report(translator.formula(cell), column);
            thresholds[at] = or_report(
                translator.threshold(row, &inherited, true),
                self.layout.threshold.unwrap_or(0),
            );
            definitions.push(Definition {
                formula,
                threshold: thresholds[at].clone(),
                ..self.definition(row, &translator)
            });
        }

        let graph = Graph::new(definitions, listed.as_deref());
        for problem in graph.problems() {
            let Some(row) = self.row(&problem.metric) else {
                continue;
            };
            let column = if problem.in_threshold {
                self.layout.threshold
            } else {
                self.formula(row, cpu).map(|(_, column)| column)
            };
            let untranslated = !problem.in_threshold
                && graph
                    .find(pmu, &row.name)
                    .is_some_and(|id| graph[id].formula.is_empty());
            let message = format!("{}: {}", row.name, problem.message);
            problems.extend((!untranslated).then(|| SheetProblem {
                row: row.number,
                column: column_name(column.unwrap_or(0)),
                message,
            }));
        }
        problems.sort_by(|a, b| (a.row, &a.message).cmp(&(b.row, &b.message)));
        problems.dedup();
        let model = models.first().map(|model| model.id.clone());
        Ok(SheetMetrics {
            cpu: cpu.name.clone(),
            model,
            metrics: self.listing(cpu, &graph, pmu),
            graph: Arc::new(graph),
            problems,
        })
    }

    /// All of a row's definition but its formula and threshold.
    fn definition(&self, row: &Row, translator: &Translator) -> Definition {
        let ancestors =
            std::iter::successors(row.parent, |&at| self.rows[at].parent).map(|at| &self.rows[at]);
        let parent = ancestors
            .into_iter()
            .find(|ancestor| translator.has(ancestor))
            .map(|ancestor| ancestor.name.clone());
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
        let mut groups: Vec<String> = row
            .field(self.layout.group)
            .split(';')
            .map(|group| group.trim().into())
            .collect();
        groups.retain(|group| {
            !group.is_empty() && !group.to_ascii_lowercase().starts_with("topdownl")
        });
        groups.insert(0, section);
        Definition {
            name: row.name.clone(),
            pmu: translator.events.pmu.into(),
            scale_unit: scale_unit.into(),
            groups,
            description: row.field(self.layout.description).into(),
            sample_with: translator.sample_with(row),
            place: row.level.map(|level| TreePosition {
                level: if parent.is_some() { level } else { 1 },
                parent,
            }),
            auxiliary: row.key.eq_ignore_ascii_case("aux") || row.name.starts_with('#'),
            ..Definition::default()
        }
    }

    fn listing(&self, cpu: &SheetCpu, graph: &Graph, pmu: &str) -> Vec<SheetMetric> {
        let defined = self
            .rows
            .iter()
            .filter_map(|row| Some((row, graph.find(pmu, &row.name)?, self.formula(row, cpu)?)));
        let shown: Vec<_> = defined.filter(|(_, id, _)| !graph[*id].auxiliary).collect();
        let needs = graph.needs(
            &shown.iter().map(|(_, id, _)| *id).collect::<Vec<_>>(),
            &Facts::NONE,
        );
        let metric =
            |((row, id, (formula, column)), needs): ((&Row, MetricId, (&str, usize)), Needs)| {
                SheetMetric {
                    cpu: cpu.name.clone(),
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
