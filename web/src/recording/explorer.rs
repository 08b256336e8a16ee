//! An open recording: its tabs and its overview.

use std::rc::Rc;

use pmuscope_shared::branch::report::{Spot, View};
use pmuscope_shared::text::thousands;
use yew::prelude::*;

use super::arcs::Arcs;
use super::choices::{Choices, Page};
use super::engine::Engine;
use super::export::Exports;
use super::function::FunctionPage;
use super::protocol::Opened;
use super::tables::Answers;
use crate::route::use_query;
use crate::widgets::{facts, info, warning};

const MOST_WARNINGS: usize = 10;

/// The tabs that hold tables, each with its tables.
const FUNCTIONS: (&str, &[View]) = ("Functions", &[View::Functions, View::Lines, View::Startup]);
const ANSWERS: (&str, &[View]) = (
    "Answers",
    &[
        View::Loops,
        View::Mispredicts,
        View::Blocks,
        View::Odds,
        View::Indirect,
        View::Pages,
    ],
);
const RAW: (&str, &[View]) = (
    "Raw data",
    &[
        View::Edges,
        View::Ranges,
        View::Addresses,
        View::Processes,
        View::Binaries,
    ],
);
const CHANGES: (&str, &[View]) = ("Changes", &[View::FunctionChanges, View::EdgeChanges]);

#[derive(PartialEq, Properties)]
pub struct ExplorerProps {
    pub engine: Engine,
    pub opened: Rc<Opened>,
}

#[component]
pub fn Explorer(ExplorerProps { engine, opened }: &ExplorerProps) -> Html {
    let query = use_query::<Choices>();
    let summary = &opened.summary;
    let module = query
        .module
        .filter(|&module| (module as usize) < opened.modules.len());
    let link = |title: &str, view: Option<View>, page: Option<Page>, is_current: bool| {
        let href = query.href(|choices| (choices.view, choices.page) = (view, page));
        html! { <a {href} aria-current={is_current.then_some("page")}>{title}</a> }
    };
    let has_view = |views: &[View]| query.view.is_some_and(|view| views.contains(&view));
    let tables_tab =
        |(title, views): (&str, &[View])| link(title, Some(views[0]), None, has_view(views));
    let page_tab = |title: &str, page: Option<Page>| {
        link(
            title,
            None,
            page,
            query.view.is_none() && query.page == page,
        )
    };
    let show = query.push(Choices::show);
    let table = |view: View, height: &'static str| {
        let on_spot = match view {
            View::Modules => {
                Some(query.push(|choices, spot: Spot| choices.choose_module(Some(spot.module))))
            }
            View::Processes | View::Pages | View::Binaries => None,
            _ => Some(show.clone()),
        };
        html! { <Answers key={view.name()} engine={engine.clone()} {view} {module} {height} {on_spot} /> }
    };
    let overview = || {
        let shown = module.unwrap_or(0);
        html! {
            <>
                <div class="columns">
                    <section>
                        <h2>{"Recording"}</h2>
                        {facts(summary.facts().into_iter().map(|(title, value)| (title, value.into())))}
                    </section>
                    <section>
                        <h2>{View::Dropped.title()}</h2>
                        if summary.dropped.reasons().is_empty() {
                            <p class="muted">{"Nothing: every sample, entry and range was counted."}</p>
                        } else {
                            <ul class="dropped">
                                for (count, what, why, _) in summary.dropped.reasons() {
                                    <li><strong>{thousands(count)}{" "}{what}</strong>{": "}{why}</li>
                                }
                            </ul>
                        }
                    </section>
                </div>
                <h2>{View::Modules.title()}</h2>
                {table(View::Modules, "160px")}
                if let Some(name) = opened.modules.get(shown as usize).filter(|_| summary.branches > 0) {
                    <h2>{"Hot edges of "}{name}</h2>
                    <Arcs engine={engine.clone()} module={shown} />
                    <Answers engine={engine.clone()} view={View::Edges} module={shown} height="60vh" on_spot={show.clone()} />
                } else {
                    <h2>{"Sampled addresses"}</h2>
                    {table(View::Addresses, "60vh")}
                }
            </>
        }
    };
    html! {
        <>
            {for summary.warnings.iter().take(MOST_WARNINGS).map(|message| warning(message.as_str()))}
            if summary.warnings.len() > MOST_WARNINGS {
                {warning(format!("There are {} warnings in all.", thousands(summary.warnings.len() as u64)))}
            }
            if query.view.is_none() && query.page.is_none() || summary.samples_used() == 0 {
                {for summary.notes().iter().map(|note| info(note.as_str()))}
            }
            <nav class="tabs" aria-label="Views">
                {page_tab("Overview", None)}
                {tables_tab(FUNCTIONS)}
                {page_tab("Graph", Some(Page::Graph))}
                {tables_tab(ANSWERS)}
                {tables_tab(RAW)}
                if opened.has_baseline { {tables_tab(CHANGES)} }
                {page_tab("Export", Some(Page::Export))}
            </nav>
            if let Some(view) = query.view {
                <nav class="pills" aria-label="Tables">
                    for &other in [FUNCTIONS, ANSWERS, RAW, CHANGES].iter().filter(|(_, views)| has_view(views)).flat_map(|(_, views)| *views) {
                        {link(other.title(), Some(other), None, other == view)}
                    }
                </nav>
                <p class="muted about">
                    {view.about()}
                    if !opened.has_binaries && has_view(FUNCTIONS.1) {
                        {" Without the program's file, functions are guessed from the edges: drop it here for their names."}
                    }
                </p>
                {table(view, "68vh")}
            } else if query.page == Some(Page::Graph) {
                <FunctionPage engine={engine.clone()} spot={query.spot()} {module} on_spot={show.clone()} />
            } else if query.page == Some(Page::Export) {
                <Exports engine={engine.clone()} opened={opened.clone()} {module} />
            } else {
                {overview()}
            }
        </>
    }
}
