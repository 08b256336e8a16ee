//! The runs of a paste: the choice among them, their metrics and their counts.

use std::collections::HashSet;
use std::rc::Rc;

use pmuscope_shared::counters::{Count, CountedEvent, Counts};
use pmuscope_shared::perfstat::StatRun;
use pmuscope_shared::text;
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::MetricsView;
use super::counts_input::Input;
use super::parameters::Answers;
use super::view::Choices as MetricChoices;
use crate::catalog::event_link;
use crate::route::use_query;
use crate::widgets::{Column, Same, Select, Table};

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct Choices {
    /// Counted from 1, as `against` is.
    run: Option<usize>,
    against: Option<usize>,
    scope: String,
}

#[derive(PartialEq, Properties)]
pub struct RunsProps {
    pub input: Same<Input>,
}

#[component]
pub fn Runs(RunsProps { input }: &RunsProps) -> Html {
    let (choices, MetricChoices { cpu, set, .. }) = (
        use_query::<Choices>(),
        (*use_query::<MetricChoices>()).clone(),
    );
    let duration = Answers::read(&set)
        .numbers()
        .find(|(name, _)| name == "duration_time")
        .map(|(_, seconds)| seconds);
    let intervals = |run: usize, scope: Option<&str>| {
        input.runs[run]
            .counts
            .over_time(scope)
            .or_duration(duration)
    };
    let index = |number: Option<usize>| number?.checked_sub(1).filter(|&at| at < input.runs.len());
    let at = index(choices.run).unwrap_or(input.runs.len() - 1);
    let scopes = use_memo((input.clone(), at), |_| {
        let mut seen = HashSet::new();
        input.runs[at]
            .counts
            .rows
            .iter()
            .filter_map(|row| row.scope.clone())
            .filter(|scope| seen.insert(scope.clone()))
            .collect::<Vec<_>>()
    });
    let scope = scopes
        .contains(&choices.scope)
        .then(|| choices.scope.clone());
    let over_time = Same(use_memo(
        (input.clone(), at, scope, duration),
        |(_, _, scope, _)| intervals(at, scope.as_deref()),
    ));
    let total = Same(use_memo(over_time.clone(), |over_time| over_time.total()));
    // Two runs were given to be compared, so they are until the user chooses 0, which is none.
    let other = index(
        choices
            .against
            .or((input.runs.len() == 2).then_some(2 - at)),
    )
    .filter(|&other| other != at);
    let against = use_memo((input.clone(), other, duration), |_| {
        other.map(|other| Same(Rc::new(intervals(other, None).total())))
    });

    let title = |(at, run): (usize, &StatRun)| {
        (
            (at + 1).to_string(),
            format!("{}. {}", at + 1, run.subject.as_deref().unwrap_or("counts")),
        )
    };
    let runs: Vec<_> = input.runs.iter().enumerate().map(title).collect();
    let others: Vec<_> = [("0".into(), "none".into())]
        .into_iter()
        .chain(runs.iter().filter(|run| **run != runs[at]).cloned())
        .collect();
    let all_scopes: Vec<_> = [(String::new(), "all, summed".into())]
        .into_iter()
        .chain(scopes.iter().map(|it| (it.clone(), it.clone())))
        .collect();
    html! {
        <>
            if runs.len() > 1 || scopes.len() > 1 {
                <div class="toolbar runs">
                    if runs.len() > 1 {
                        <Select label="Run" options={runs} value={(at + 1).to_string()} on_change={choices.push(|it, run: String| it.run = run.parse().ok())} />
                        <Select label="Compare with" options={others} value={other.map_or(0, |at| at + 1).to_string()}
                                on_change={choices.push(|it, run: String| it.against = run.parse().ok())} />
                    }
                    if scopes.len() > 1 {
                        <Select label="Scope" options={all_scopes} value={choices.scope.clone()} on_change={choices.push(|it, scope| it.scope = scope)} />
                    }
                </div>
            }
            <MetricsView total={total.clone()} {over_time} against={(*against).clone()} />
            <h2>{"The counts that were read"}</h2>
            {counts_table(&total, cpu)}
        </>
    }
}

fn counts_table(total: &Counts, cpu: String) -> Html {
    type Row = (CountedEvent, Count);
    let rows: Vec<Row> = total
        .rows
        .iter()
        .flat_map(|row| total.events.iter().cloned().zip(row.counts.iter().copied()))
        .collect();
    let value = |(_, count): &Row| match count {
        Count::NotSupported => "not supported".into(),
        Count::NotCounted => "not counted".into(),
        _ => text::measured(count.value(), count.is_estimate()).into(),
    };
    let columns = vec![
        Column::text("Event", |(event, _): &Row| event.name.clone())
            .view(move |(event, _)| event_link(&cpu, &event.name)),
        Column::number("Count", text::number, |(_, count): &Row| count.value())
            .estimated(|(_, count)| count.is_estimate())
            .view(value)
            .width(170),
        Column::text("Unit", |(event, _): &Row| event.unit.clone()).width(70),
        Column::number("Ran", text::percent, |(_, count): &Row| count.running()).width(70),
    ];
    html! { <div class="read"><Table<Row> name="counts" rows={Rc::new(rows)} columns={Rc::new(columns)} height="40vh" keep_scroll=true /></div> }
}
