//! How events would be grouped on a CPU's counters.

use std::error::Error;

use pmuscope_shared::counters::{CatalogTable, Member, Plan, Selection};
use pmuscope_shared::text::{self, counted};
use yew::prelude::*;

use crate::catalog::{catalog, event_link, graph};
use crate::widgets::{self, Column, Same, Table};

#[derive(PartialEq, Properties)]
pub struct MetricPlanProps {
    /// A model of the catalog.
    pub cpu: AttrValue,
    /// The metrics and groups, as `-M` takes them.
    pub metrics: AttrValue,
}

/// The plan that `stat -M` would make on a CPU. It must stand inside `WithCatalog`.
#[component]
pub fn MetricPlan(MetricPlanProps { cpu, metrics }: &MetricPlanProps) -> Html {
    let planned = use_memo(
        (cpu.clone(), metrics.clone()),
        |(cpu, metrics)| -> Result<_, Box<dyn Error>> {
            let model = Some(catalog().model(cpu)?);
            let selection = Selection {
                metrics: vec![metrics.to_string()],
                ..Selection::default()
            };
            let wants = selection
                .assumed_wants(&CatalogTable::new(Some(catalog()), model), &*graph(model)?)?;
            Ok((
                Same(wants.plan().into()),
                wants
                    .missing
                    .into_iter()
                    .map(|(name, _)| name)
                    .collect::<Vec<_>>(),
            ))
        },
    );
    match &*planned {
        Err(error) => widgets::error(error.to_string()),
        Ok((plan, missing)) => html! {
            <>
                if !missing.is_empty() {
                    {widgets::warning(format!("The catalog alone can't place {}.", missing.join(", ")))}
                }
                if !plan.groups.is_empty() {
                    <PlanView plan={plan.clone()} {cpu} />
                }
            </>
        },
    }
}

#[derive(PartialEq, Properties)]
struct PlanViewProps {
    plan: Same<Plan>,
    cpu: AttrValue,
}

struct Line {
    group: usize,
    share: f64,
    member: Member,
}

#[component]
fn PlanView(PlanViewProps { plan, cpu }: &PlanViewProps) -> Html {
    let rows = use_memo(plan.clone(), |plan| {
        let lines = (1..).zip(&plan.groups).flat_map(|(number, group)| {
            group.members.iter().map(move |member| Line {
                group: number,
                share: group.share,
                member: member.clone(),
            })
        });
        lines.collect::<Vec<_>>()
    });
    let columns = use_memo(cpu.clone(), |cpu| {
        let cpu = cpu.clone();
        vec![
            Column::number("Group", text::number, |it: &Line| Some(it.group as f64)).width(76),
            Column::text("Event", |it: &Line| it.member.event.name.clone())
                .view(move |it| event_link(&cpu, &it.member.event.name)),
            Column::text("PMU", |it: &Line| it.member.event.pmu.clone()).width(130),
            Column::text("Counter", |it: &Line| it.member.counter.to_string()).width(110),
            Column::number("Running", text::percent, |it: &Line| Some(it.share)).width(90),
        ]
    });
    let names = plan.split.join(", ");
    html! {
        <div class="totals">
            <p>
                {plan.summary()}
                {" "}
                <span class="muted">
                    {"The plan assumes that the NMI watchdog holds a counter, and that SMT is on."}
                </span>
            </p>
            if !plan.split.is_empty() {
                {widgets::warning(format!("No one group holds the events of {}, so these mix counts of different times: {names}.", counted(plan.split.len(), "metric")))}
            }
            <Table<Line>
                name="plan"
                {rows}
                {columns}
                height="50vh"
            />
        </div>
    }
}
