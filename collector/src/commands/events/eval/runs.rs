//! The runs of a file, each with the formulas of its CPU.

use std::cell::OnceCell;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use pmuscope_shared::catalog::{Catalog, Model, ModelChoice};
use pmuscope_shared::counters::{Counts, Row, Spread};
use pmuscope_shared::metric::{
    Analysis, Facts, Graph, MetricId, Parameter, could_come_from, counting_commands, fitting_models,
};
use pmuscope_shared::perfstat::{self, Remarks, StatRun};
use pmuscope_shared::{run, text};

use super::Args;
use crate::commands::CpuArgs;
use crate::{input, terminal};

/// A run whose formulas have been found. Nothing can fail from here on.
pub struct Prepared<'a> {
    run: StatRun,
    spread: Option<Spread>,
    model: Option<&'a Model>,
    graph: Arc<Graph>,
    /// `None` stands for all that the counts allow.
    chosen: Option<Vec<MetricId>>,
}

/// One run, bound to its formulas.
pub struct Evaluated<'a> {
    pub subject: Option<String>,
    pub counts: Counts,
    /// If the counts are the means of repeats.
    pub spread: Option<Spread>,
    pub model: Option<&'a Model>,
    pub analysis: Analysis,
    pub metrics: Vec<MetricId>,
    /// The sheet that the formulas came from.
    pub sheet: Option<&'a str>,
}

/// What the runs of one command share.
pub struct Evaluator<'a> {
    args: &'a Args,
    catalog: &'a Catalog,
    /// By the index of the model.
    graphs: HashMap<Option<u16>, Arc<Graph>>,
    /// This machine's model, once it has been looked for.
    own: OnceCell<Option<&'a Model>>,
    told: HashSet<String>,
}

impl<'a> Evaluator<'a> {
    pub fn new(args: &'a Args, catalog: &'a Catalog) -> Self {
        Evaluator {
            args,
            catalog,
            graphs: HashMap::new(),
            own: OnceCell::new(),
            told: HashSet::new(),
        }
    }

    pub fn read(&mut self, path: &Path) -> Result<Vec<Prepared<'a>>> {
        let total = self.args.total || self.args.against.is_some();
        let duration = self
            .args
            .set
            .iter()
            .rfind(|(name, _)| name == "duration_time")
            .map(|&(_, seconds)| seconds);
        let bytes = input::read(path, perfstat::MAX_BYTES)?;
        let runs =
            parse(path, bytes, total, duration).with_context(|| path.display().to_string())?;
        runs.into_iter()
            .map(|(run, spread)| self.prepare(run, spread))
            .collect()
    }

    pub fn evaluate(
        &mut self,
        Prepared {
            run,
            spread,
            model,
            graph,
            chosen,
        }: Prepared<'a>,
    ) -> Evaluated<'a> {
        let analysis = Analysis::new(graph, &run.counts);
        let metrics = chosen.unwrap_or_else(|| analysis.covered());
        let sheet = self
            .args
            .sheet
            .sheet
            .as_ref()
            .and_then(|path| path.to_str());
        let evaluated = Evaluated {
            subject: run.subject,
            counts: run.counts,
            spread,
            model,
            analysis,
            metrics,
            sheet,
        };

        for note in evaluated.notes() {
            self.note(note);
        }
        evaluated
    }

    /// Says each thing once, however many runs it holds for.
    fn note(&mut self, note: String) {
        if self.told.insert(note.clone()) {
            terminal::note(note);
        }
    }

    fn prepare(&mut self, mut run: StatRun, spread: Option<Spread>) -> Result<Prepared<'a>> {
        let args = self.args;
        let catalog = self.catalog;
        run.counts.constants.extend(args.set.iter().cloned());
        // A --cpu that is a CPU id also answers the formulas that ask for the id.
        if let Some(id) = args
            .cpu
            .as_ref()
            .filter(|id| catalog.model_for_id(id).is_ok())
        {
            run.counts.cpu_id = Some(id.clone());
        }

        let model = self.model(&run.counts)?;
        let graph = match self.graphs.entry(model.map(|model| model.index)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert(args.sheet.graph(catalog, model)?).clone(),
        };
        let graph = graph.for_core_types(&run.counts);
        for (name, _) in args.set.iter().filter(|(name, _)| !graph.takes(name)) {
            self.note(format!(
                "--set {name} has no effect: none of these formulas has such a constant"
            ));
        }

        let names = args.explain.clone().unwrap_or(args.metrics.join(","));
        let chosen = (!names.is_empty())
            .then(|| graph.select(&names))
            .transpose()?;
        Ok(Prepared {
            run,
            spread,
            model,
            graph,
            chosen,
        })
    }

    fn model(&mut self, counts: &Counts) -> Result<Option<&'a Model>> {
        let catalog = self.catalog;
        let named = match &self.args.cpu {
            Some(cpu) => Some(catalog.model(cpu)?),
            None => None,
        };
        let cpu_id = counts.cpu_id.as_deref();
        let choice = if self.args.sheet.sheet_cpu.is_some() {
            // --sheet-cpu already selects the formulas, so there is no need to guess a model.
            catalog.choose_model(named, cpu_id, || Ok(Vec::new()), || None)?
        } else {
            let own = || {
                let own = self
                    .own
                    .get_or_init(|| CpuArgs::default().model(catalog).ok());
                own.filter(|own| could_come_from(catalog, own, counts))
            };
            catalog.choose_model(named, cpu_id, || fitting_models(catalog, counts), own)?
        };

        let (model, why) = match choice {
            ModelChoice::OnlyFitting(model) => (model, "the only CPU with these events"),
            ModelChoice::FittingFallback(model) => (model, "this machine's CPU"),
            ModelChoice::UnknownId(error) => {
                terminal::warn(error);
                return Ok(None);
            }
            ModelChoice::Ambiguous(models) => {
                let ids: Vec<&str> = models.iter().map(|model| model.id.as_str()).collect();
                bail!(
                    "the counts do not say which CPU they are from. Give --cpu with one of those \
                     that have these events:\n  {}",
                    ids.join("\n  ")
                );
            }
            other => return Ok(other.model()),
        };
        self.note(format!(
            "taking the formulas of {}, {why}; --cpu names another",
            model.id
        ));
        Ok(Some(model))
    }
}

/// The output of perf stat, or a stored run. With `total`, each run is summed to one row.
fn parse(
    path: &Path,
    bytes: Vec<u8>,
    total: bool,
    duration: Option<f64>,
) -> Result<Vec<(StatRun, Option<Spread>)>> {
    if run::is_run(&bytes) {
        let run = run::Run::parse(bytes)?;
        if run.ending.is_none() {
            terminal::warn(
                "the run was cut short, so these are only the counts that were saved by then",
            );
        }
        let view = if total {
            run::View::TOTAL
        } else {
            run::View::STORED
        };
        let stored = StatRun {
            subject: Some(run.header.target.clone()),
            counts: run.counts(view)?,
        };
        return Ok(vec![(stored, run.spread(view.scopes))]);
    }

    let finished = |(StatRun { subject, counts }, spread): (StatRun, Option<Spread>)| {
        let mut counts = counts.with_duration(duration);
        let mut spread = spread;
        if total {
            spread = spread.map(|spread| spread.of_sum(&counts, 0..counts.rows.len()));
            counts = counts.total();
        }
        (StatRun { subject, counts }, spread)
    };

    let paste = perfstat::read(&text::decode(&bytes))?;
    tell_remarks(path, &paste.remarks);
    Ok(paste
        .runs
        .into_iter()
        .zip(paste.spreads)
        .map(finished)
        .collect())
}

/// Says what a file has besides the counts that were read.
pub fn tell_remarks(path: &Path, remarks: &Remarks) {
    if let Some(heading) = remarks.unused_heading() {
        let lines: String = remarks
            .unused
            .iter()
            .map(|line| format!("\n  {}", text::printable(&line.to_string())))
            .collect();
        terminal::warn(format_args!("{}: {heading}:{lines}", path.display()));
    }
    for note in &remarks.notes {
        terminal::note(format_args!("{}: {note}", path.display()));
    }
}

impl Evaluated<'_> {
    pub fn heading(&self, row: &Row) -> String {
        let parts = [
            self.model.map(Model::title),
            self.subject.clone(),
            row.time.map(|time| format!("at {time:.3} s")),
            row.scope.clone(),
        ];
        let heading = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        if heading.is_empty() {
            "Counts".into()
        } else {
            heading
        }
    }

    /// What the user should know of the counts, or could add to them.
    fn notes(&self) -> Vec<String> {
        let Evaluated {
            analysis, metrics, ..
        } = self;
        let mut notes = Vec::from_iter(
            analysis
                .is_user_only()
                .then(|| "these counts are of user mode only".into()),
        );

        for parameter in analysis.open_parameters(metrics) {
            let flag = if let Parameter::Number(name) = &parameter {
                format!("--set {name}=N")
            } else {
                "--cpu ID".into()
            };
            notes.push(format!("some metrics need {flag}: {}", parameter.help()));
        }

        let lacking: Vec<MetricId> = metrics
            .iter()
            .copied()
            .filter(|&id| !analysis.covers(id))
            .collect();
        if metrics.is_empty() {
            let cpu = self.model.map_or("any CPU", |model| &model.id);
            notes.push(format!(
                "no metric of {cpu} has all of its events among these counts; try `perf stat -M \
                 TopdownL1`"
            ));
        } else if (1..=12).contains(&lacking.len()) {
            let commands = counting_commands(
                analysis.graph(),
                &lacking,
                &Facts::of(&self.counts),
                self.sheet,
            );
            let commands = [commands.pmuscope, commands.perf].join("\n  ");
            notes.push(format!(
                "the counts lack events. Either of these measures them:\n  {commands}"
            ));
        }
        notes
    }
}
