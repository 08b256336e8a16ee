//! The page of one of the kernel's own events, such as `cache-misses`.

use pmuscope_shared::catalog::{CatalogError, Event, Hit, KernelEvent, Kind, Model, perf_event};
use yew::prelude::*;

use crate::catalog::links::{Item, item_href};
use crate::catalog::{CpuSelect, catalog, frame};
use crate::route::Query;
use crate::widgets::{self, CommandLine};

/// `None` if the kernel has no event of that name on `model`.
pub fn page(item: &Query<Item>, model: Option<&Model>) -> Result<Option<Html>, CatalogError> {
    let cpu = model.map_or("", |model| &model.id);
    let mut name = "";
    let mut sections = Vec::new();
    for event in catalog().kernel_events(model)? {
        let is_it = |it: &&KernelEvent| it.names().any(|own| own.eq_ignore_ascii_case(&item.name));
        if let Some(kernel) = Hit::Event(event).kernel().filter(is_it) {
            name = event.name;
            sections.push(on_one_pmu(&event, kernel, cpu)?);
        }
    }
    if sections.is_empty() {
        return Ok(None);
    }

    Ok(Some(html! {
        <>
            {frame::crumbs(cpu, &model.map_or("All CPUs".into(), Model::title))}
            <h1 class="item">{name}</h1>
            <div class="toolbar">
                <CpuSelect
                    value={cpu.to_owned()}
                    none="Any CPU"
                    on_change={item.push(|item, cpu| item.cpu = cpu)}
                />
                <span class="muted">
                    {"The kernel names this event itself. What it counts is given as of Linux 6.12."}
                </span>
            </div>
            {sections}
        </>
    }))
}

fn on_one_pmu(event: &Event, kernel: &KernelEvent, cpu: &str) -> Result<Html, CatalogError> {
    let code = |text: &str| {
        html! { <code>{text}</code> }
    };
    let mut facts = vec![("PMU", code(&event.pmu))];
    facts.extend(kernel.names().skip(1).map(|alias| ("Alias", code(alias))));
    if let Some(name) = &kernel.counts_as {
        let href = item_href(Kind::Event, cpu, &event.pmu, name);
        facts.push(("Counts as", html! { <a class="mono" {href}>{name}</a> }));
    }
    if !event.encoding().is_empty() {
        facts.push(("Encoding", code(event.encoding())));
    }

    Ok(html! {
        <div class="columns">
            <section>
                <h2>{"Definition"}</h2>
                <p>{event.summary()?}</p>
                {widgets::facts(facts)}
            </section>
            if kernel.supported != Some(false) {
                <section>
                    <h2>{"Commands"}</h2>
                    <CommandLine
                        text={format!("pmuscope stat -e {} -- COMMAND", perf_event(event))}
                    />
                </section>
            }
        </div>
    })
}
