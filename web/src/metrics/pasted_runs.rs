//! The runs of a paste: the choice among them, their metrics and their counts.

use std::collections::HashSet;
use std::rc::Rc;

use pmuscope_shared::counters::{Count, CountedEvent, Counts, Spread};

use pmuscope_shared::text;
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::MetricsView;
use super::counts_input::Input;
use super::parameters::Answers;
use super::view::Choices as MetricChoices;
use crate::catalog::event_link;
use crate::route::use_query;
use crate::widgets::{self, Column, Same, Select, Table};

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct Choices {
    /// The number of the run that is shown, counted from 1 as `against` is.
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
    let choices = use_query::<Choices>();
    let MetricChoices { cpu, set, .. } = (*use_query::<MetricChoices>()).clone();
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
        (input.clone(), at, scope.clone(), duration),
        |(_, _, scope, _)| intervals(at, scope.as_deref()),
    ));
    let total = Same(use_memo(over_time.clone(), |over_time| over_time.total()));

    // Exactly two runs are compared by default, until the user chooses 0, which means no
    // comparison.
    let other = index(
        choices
            .against
            .or((input.runs.len() == 2).then_some(2 - at)),
    )
    .filter(|&other| other != at);
    let title = |at: usize| format!("{}. {}", at + 1, input.origins[at].title);
    let compared = use_memo((input.clone(), other, at, scope.clone()), |(.., scope)| {
        let side = |at: usize| input.side(title(at), at..at + 1, scope.as_deref());
        other.map(|other| Ok::<_, String>(Same(Rc::new([side(other)?, side(at)?]))))
    });

    let swap = other.map(|other| {
        choices.push(move |it, _: MouseEvent| {
            it.run = Some(other + 1);
            it.against = Some(at + 1);
        })
    });

    let rows = &input.runs[at].counts.rows;
    let shown_rows = (0..rows.len()).filter(|&row| scope.is_none() || rows[row].scope == scope);
    let spread = input.origins[at]
        .spread
        .as_ref()
        .map(|spread| spread.of_sum(&input.runs[at].counts, shown_rows));

    let runs = Vec::from_iter((0..input.runs.len()).map(|at| ((at + 1).to_string(), title(at))));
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
                        <Select
                            label="Run"
                            options={runs}
                            value={(at + 1).to_string()}
                            on_change={choices.push(|it, run: String| it.run = run.parse().ok())}
                        />
                        <Select
                            label="Compare with"
                            options={others}
                            value={other.map_or(0, |at| at + 1).to_string()}
                            on_change={choices.push(|it, run: String| it.against = run.parse().ok())}
                        />
                        if let Some(onclick) = swap {
                            <button {onclick}>{"Swap sides"}</button>
                        }
                    }
                    if scopes.len() > 1 {
                        <Select
                            label="Scope"
                            options={all_scopes}
                            value={choices.scope.clone()}
                            on_change={choices.push(|it, scope| it.scope = scope)}
                        />
                    }
                </div>
            }
            if let Some(Err(problem)) = &*compared {
                {widgets::error(problem.as_str())}
            }
            <MetricsView
                total={total.clone()}
                {over_time}
                compared={(*compared).clone().and_then(Result::ok)}
            />
            <h2>{"The counts that were read"}</h2>
            if let Some(spread) = &spread {
                <p class="muted">{spread.heading()}{"."}</p>
            }
            {counts_table(&total, spread.as_ref(), cpu)}
        </>
    }
}

fn counts_table(total: &Counts, spread: Option<&Spread>, cpu: String) -> Html {
    type Row = (CountedEvent, Count, Option<f64>);
    let counts = total.rows.iter().flat_map(|row| &row.counts);
    let row = |(column, (event, &count)): (usize, (&CountedEvent, _))| {
        (
            event.clone(),
            count,
            spread.and_then(|spread| spread.of(0, column)),
        )
    };
    let rows: Vec<Row> = total
        .events
        .iter()
        .zip(counts)
        .enumerate()
        .map(row)
        .collect();
    let value = |(_, count, _): &Row| match count {
        Count::NotSupported => "not supported".into(),
        Count::NotCounted => "not counted".into(),
        _ => text::measured(count.value(), count.is_estimate()).into(),
    };

    let mut columns = vec![
        Column::text("Event", |(event, ..): &Row| event.name.clone())
            .view(move |(event, ..)| event_link(&cpu, &event.name)),
        Column::number("Count", text::number, |(_, count, _): &Row| count.value())
            .estimated(|(_, count, _)| count.is_estimate())
            .view(value)
            .width(170),
        Column::text("Unit", |(event, ..): &Row| event.unit.clone()).width(70),
        Column::number("Ran", text::percent, |(_, count, _): &Row| count.running()).width(70),
    ];
    if spread.is_some() {
        columns
            .push(Column::number("Spread", text::spread, |(.., spread): &Row| *spread).width(90));
    }
    html! {
        <div class="read">
            <Table<Row>
                name="counts"
                rows={Rc::new(rows)}
                columns={Rc::new(columns)}
                height="40vh"
                keep_scroll=true
            />
        </div>
    }
}
