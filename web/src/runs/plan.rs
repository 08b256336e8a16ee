//! How events would be grouped on a CPU's counters.

use std::rc::Rc;

use pmuscope_shared::counters::{Member, Plan};
use pmuscope_shared::text::{self, counted};
use yew::prelude::*;

use super::counters::event_link;
use crate::widgets::{self, Column, Table};

#[derive(PartialEq, Properties)]
pub struct PlanViewProps {
    pub plan: Rc<Plan>,
    /// The CPU that the events link to.
    pub cpu: AttrValue,
}

struct Line {
    group: usize,
    share: f64,
    member: Member,
}

#[component]
pub fn PlanView(PlanViewProps { plan, cpu }: &PlanViewProps) -> Html {
    let rows = use_memo(plan.clone(), |plan| {
        let lines = (1..).zip(&plan.groups).flat_map(|(number, group)| {
            group.members.iter().map(move |member| Line { group: number, share: group.share, member: member.clone() })
        });
        lines.collect::<Vec<_>>()
    });
    let columns = use_memo(cpu.clone(), |cpu| {
        let cpu = cpu.clone();
        vec![
            Column::number("Group", text::number, |it: &Line| Some(it.group as f64)).width(76),
            Column::text("Event", |it: &Line| it.member.event.name.clone())
                .mono()
                .view(move |it| event_link(&cpu, &it.member.event.name)),
            Column::text("PMU", |it: &Line| it.member.event.pmu.clone()).width(130),
            Column::text("Counter", |it: &Line| it.member.counter.to_string()).width(110),
            Column::number("Running", text::percent, |it: &Line| Some(it.share)).width(90),
        ]
    });
    let names = plan.split.join(", ");
    html! {
        <div class="totals">
            <p>{plan.summary()}{" "}<span class="muted">{"The plan assumes that the NMI watchdog holds a counter, and that SMT is on."}</span></p>
            if !plan.split.is_empty() {
                {widgets::warning(format!("No one group holds the events of {}, so these mix counts of different times: {names}.", counted(plan.split.len(), "metric")))}
            }
            <Table<Line> name="plan" {rows} {columns} height="50vh" />
        </div>
    }
}
