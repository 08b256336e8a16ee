//! Where the formulas for some counts come from: a model of the catalog, or a sheet.

use std::error::Error;
use std::sync::Arc;

use pmuscope_shared::catalog::Model;
use pmuscope_shared::counters::Counts;
use pmuscope_shared::metric::{Graph, Overrides, Sheet, fitting_models};
use yew::prelude::*;

use super::sheet_file::SheetFile;
use super::view::Choices;
use crate::catalog::{CpuSelect, catalog, graph};
use crate::route::Query;
use crate::widgets::{self, Select};

pub struct Source {
    pub model: Option<&'static Model>,
    /// The models that have the counts' events, if the counts do not name their CPU.
    fitting: Vec<&'static Model>,
    /// The sheet's CPUs, and the one that is used.
    sheet_cpus: (Vec<String>, String),
    pub graph: Result<Arc<Graph>, String>,
}

impl Source {
    pub fn new(counts: &Counts, choices: &Choices, sheet: Option<&SheetFile>) -> Self {
        let fitting = if counts.cpu_id.is_some() {
            Vec::new()
        } else {
            fitting_models(catalog(), counts).unwrap_or_default()
        };
        let named = catalog().model(&choices.cpu).ok();
        let cpu_id = counts.cpu_id.as_deref();
        // A page can't tell which CPU it runs on, so it has no fallback.
        let choice = catalog().choose_model(named, cpu_id, || Ok(fitting.clone()), || None);
        let model = choice.ok().and_then(|choice| choice.model());

        let mut sheet_cpus = Default::default();
        let mut from_sheet = |file: &SheetFile| -> Result<_, Box<dyn Error>> {
            let sheet = Sheet::parse(&file.text, &Overrides::default())?;
            let cpu = sheet
                .cpu(&choices.sheet_cpu)
                .ok()
                .or(model.and_then(|model| sheet.cpu_for(model).ok()));
            sheet_cpus = (
                sheet.cpus.iter().map(|cpu| cpu.name.clone()).collect(),
                cpu.map(|cpu| cpu.name.clone()).unwrap_or_default(),
            );
            Ok(sheet
                .metrics(cpu.ok_or("choose one of its CPUs")?, catalog(), model)?
                .graph)
        };
        let graph = match sheet {
            Some(file) => from_sheet(file).map_err(|error| format!("{}: {error}", file.name)),
            None => graph(model).map_err(|error| error.to_string()),
        };
        let graph = graph.map(|graph| graph.for_core_types(counts));
        Source {
            model,
            fitting,
            sheet_cpus,
            graph,
        }
    }

    pub fn selects(&self, choices: &Query<Choices>) -> Html {
        let (names, chosen) = &self.sheet_cpus;
        let options: Vec<_> = [(String::new(), "Choose…".into())]
            .into_iter()
            .chain(names.iter().map(|it| (it.clone(), it.clone())))
            .collect();
        html! {
            <>
                <CpuSelect
                    value={self.model.map_or("", |model| &model.id)}
                    none="Not known"
                    on_change={choices.push(|it, cpu| it.cpu = cpu)}
                />
                if !names.is_empty() {
                    <Select
                        label="In the sheet"
                        {options}
                        value={chosen.clone()}
                        on_change={choices.push(|it, cpu| it.sheet_cpu = cpu)}
                    />
                }
            </>
        }
    }

    /// Offers the models that fit, or says that the chosen one does not.
    pub fn offer(&self, choices: &Query<Choices>) -> Html {
        let lead = match self.model {
            _ if self.fitting.is_empty() || !self.sheet_cpus.1.is_empty() => {
                return Html::default();
            }
            Some(model) if self.fitting.contains(&model) => return Html::default(),
            Some(model) => format!(
                "{} lacks some of these events. Those that have the most of them:",
                model.title()
            ),
            None => "The text does not say which CPU it is from. These have its events:".into(),
        };
        let button = |model: &&'static Model| {
            html! {
                <a class="button" href={choices.href(|it| it.cpu = model.id.clone())}>
                    {model.title()}
                </a>
            }
        };
        widgets::warning(html! {
            <>
                <p>{lead}</p>
                <div class="toolbar">{for self.fitting.iter().map(button)}</div>
            </>
        })
    }
}
