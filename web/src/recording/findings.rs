//! The findings of a result of `why`, each with the way to its flame graph, its source and its
//! tree.

use std::rc::Rc;

use pmuscope_shared::run::{Run, View};
use pmuscope_shared::text::percent;
use pmuscope_shared::why::{Finding, Part};
use yew::prelude::*;

use super::choices::{Choices, Destination, Page};
use super::protocol::Opened;
use crate::metrics::MetricsView;
use crate::route::{Query, use_query};
use crate::runs::Totals;
use crate::widgets::{Same, info, with_code};

/// As many as there are colours of series.
const MAX_PARTS: usize = 8;

#[derive(PartialEq, Properties)]
pub struct FindingsProps {
    pub opened: Rc<Opened>,
}

#[component]
pub fn Findings(FindingsProps { opened }: &FindingsProps) -> Html {
    let query = use_query::<Choices>();
    let Some(diagnosis) = &opened.diagnosis else {
        return info("Only a result of `pmuscope why -o FILE -- COMMAND` has findings.");
    };
    let parts = Vec::from_iter(
        diagnosis
            .split
            .iter()
            .filter(|part| part.share >= 0.01)
            .take(MAX_PARTS),
    );
    let colour = |kind| {
        let series = parts
            .iter()
            .position(|part| part.kind == kind)
            .unwrap_or(MAX_PARTS - 1);
        format!("--series:var(--series-{series})")
    };
    let bar = |part: &&Part| {
        html! { <span style={format!("{};flex-grow:{}", colour(part.kind), part.share)} /> }
    };
    let key = |part: &&Part| {
        html! {
            <span class="key" style={colour(part.kind)}>
                {percent(part.share)}
                {" "}
                {part.kind.title()}
            </span>
        }
    };

    html! {
        <div class="findings">
            <h2>
                <code>{&diagnosis.subject}</code>
                {format!(" took {} s", pmuscope_shared::text::number(diagnosis.seconds))}
            </h2>
            <div class="split" aria-hidden="true">{for parts.iter().map(bar)}</div>
            <p class="keys">{for parts.iter().map(key)}</p>
            if query.is_filtered() {
                {info("The findings are of the whole run, whatever the filters.")}
            }
            {diagnosis.flatness().map(info)}
            <ol>
                for finding in &diagnosis.findings {
                    <li class="panel" style={colour(finding.kind)}>{view(finding, &query)}</li>
                }
            </ol>
            <ul class="muted">
                for note in &diagnosis.notes {
                    <li>{with_code(note)}</li>
                }
            </ul>
        </div>
    }
}

fn view(finding: &Finding, query: &Query<Choices>) -> Html {
    let link = |page: Page, change: &dyn Fn(&mut Choices)| {
        query.href(|choices| {
            *choices = choices.of_same_files();
            choices.go(Destination::Page(page));
            change(choices);
        })
    };
    let flame = link(Page::Flame, &|choices| {
        choices.event = Some(finding.event.clone());
        choices.find.clone_from(&finding.function);
    });
    let source = link(Page::Graph, &|choices| {
        choices.event = Some(finding.event.clone());
        choices.within.clone_from(&finding.module);
        choices.at = finding.offset;
    });
    let tree = link(Page::Counts, &|choices| {
        choices.metric.clone_from(&finding.metric)
    });

    html! {
        <>
            <h3>
                <span class="share">{finding.share_text()}</span>
                {" "}
                {finding.kind.title()}
                if let Some(function) = &finding.function {
                    {", in "}
                    <code>{function}</code>
                }
                if let Some(place) = finding.short_place() {
                    {" "}
                    <span class="muted mono" title={finding.source.clone()}>{place}</span>
                }
            </h3>
            <p>{with_code(&finding.evidence)}</p>
            <p class="muted">{with_code(&finding.advice)}</p>
            <div class="toolbar">
                if finding.offset.is_some() {
                    <a class="button small" href={source}>{"Source"}</a>
                }
                <a class="button small" href={flame}>
                    {"Flame graph"}
                </a>
                if finding.metric.is_some() {
                    <a class="button small" href={tree}>{"Top-down tree"}</a>
                }
            </div>
        </>
    }
}

/// The counts that a result holds.
#[component]
pub fn CountedRun(FindingsProps { opened }: &FindingsProps) -> Html {
    let total = use_memo(Same(opened.clone()), |opened| {
        let run = Run::parse(opened.counts.as_ref()?).ok()?;
        let total = run.counts(View::TOTAL).ok()?;
        Some((Same(Rc::new(run)), Same(Rc::new(total))))
    });
    match &*total {
        Some((run, total)) => html! {
            <>
                <MetricsView total={total.clone()} over_time={total.clone()} />
                <h2>{"Counts"}</h2>
                <Totals run={run.clone()} counts={total.clone()} search="" />
            </>
        },
        None => info("This recording holds no counts that can be read."),
    }
}
