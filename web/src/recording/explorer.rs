//! An open recording: its tabs, and the view that is chosen among them.

use std::rc::Rc;

use pmuscope_shared::address::{ModuleId, Spot};
use pmuscope_shared::report::stacks::StackView;
use pmuscope_shared::report::{AnyView, View};
use pmuscope_shared::text::thousands;
use yew::prelude::*;

use super::choices::{Choices, Destination, Page};
use super::engine::Engine;
use super::export::Exports;
use super::findings::{CountedRun, Findings};
use super::flame::FlamePage;
use super::function::FunctionPage;
use super::overview::Overview;
use super::place_metrics::MetricsPage;
use super::protocol::Opened;
use super::tables::Answers;
use super::tree::TreePage;
use crate::route::{Query, use_query};
use crate::widgets::{info, warning};

const MAX_WARNINGS: usize = 10;

/// A tab, with its one page or its several tables.
struct Tab {
    title: &'static str,
    destinations: Vec<Destination>,
}

/// The tabs that have something to show of this recording.
fn tabs(opened: &Opened) -> Vec<Tab> {
    let page = |title, page| Tab {
        title,
        destinations: vec![Destination::Page(page)],
    };
    let of_branches = |title, views: &[View]| {
        let destinations = views
            .iter()
            .map(|&view| Destination::Table(AnyView::Branches(view)));
        Tab {
            title,
            destinations: destinations.collect(),
        }
    };
    let of_stacks = |title| {
        let needs_stacks = |view: &StackView| {
            matches!(
                view,
                StackView::Tree | StackView::Inverted | StackView::Incomplete
            )
        };
        let views = StackView::ALL
            .iter()
            .filter(|view| opened.has_call_stacks || !needs_stacks(view))
            .filter(|&&view| view != StackView::States || opened.timeline.has_states());
        Tab {
            title,
            destinations: views
                .map(|&view| Destination::Table(AnyView::Stacks(view)))
                .collect(),
        }
    };

    let mut tabs = if opened.has_branch_stacks {
        vec![
            page("Overview", Page::Overview),
            page("Flame graph", Page::Flame),
            of_stacks("Samples"),
            of_branches("Functions", &[View::Functions, View::Lines, View::Startup]),
            page("Graph", Page::Graph),
            of_branches(
                "Answers",
                &[
                    View::Loops,
                    View::Mispredicts,
                    View::Blocks,
                    View::Odds,
                    View::Indirect,
                    View::Pages,
                ],
            ),
            of_branches(
                "Raw data",
                &[
                    View::Edges,
                    View::Ranges,
                    View::Addresses,
                    View::Processes,
                    View::Binaries,
                ],
            ),
        ]
    } else {
        vec![
            page("Flame graph", Page::Flame),
            of_stacks("Functions"),
            page("Code", Page::Graph),
            page("Overview", Page::Overview),
            of_branches(
                "Raw data",
                &[View::Addresses, View::Startup, View::Binaries],
            ),
        ]
    };

    if opened.diagnosis.is_some() {
        tabs.insert(0, page("Findings", Page::Findings));
    }
    if opened.has_several_events {
        tabs.push(page("Metrics", Page::Metrics));
    }
    if opened.counts.is_some() {
        tabs.push(page("Counts", Page::Counts));
    }
    tabs.push(page("Export", Page::Export));
    tabs
}

#[derive(PartialEq, Properties)]
pub struct ExplorerProps {
    pub engine: Engine,
    pub opened: Rc<Opened>,
}

#[component]
pub fn Explorer(ExplorerProps { engine, opened }: &ExplorerProps) -> Html {
    let query = use_query::<Choices>();
    let here = query.destination(opened);
    let warnings = &opened.summary.warnings;
    let is_empty = opened.summary.samples_used() == 0;
    let notes = match here {
        Destination::Page(Page::Overview) => &opened.branch_notes[..],
        _ if here.is_of_stacks() || is_empty => &opened.stack_notes,
        _ => &[],
    };

    let link = |title: &str, to: Destination, is_current: bool| {
        let href = query.href(|choices| choices.go(to));
        html! { <a {href} aria-current={is_current.then_some("page")}>{title}</a> }
    };
    let tabs = tabs(opened);
    let siblings = tabs
        .iter()
        .map(|tab| &tab.destinations)
        .find(|all| all.len() > 1 && all.contains(&here));
    let pill = |&to: &Destination| match to {
        Destination::Table(view) => link(view.title(), to, to == here),
        Destination::Page(_) => Html::default(),
    };

    html! {
        <>
            {for warnings.iter().take(MAX_WARNINGS).map(|message| warning(message.as_str()))}
            if warnings.len() > MAX_WARNINGS {
                {warning(format!("There are {} warnings in all.", thousands(warnings.len() as u64)))}
            }
            <nav class="tabs" aria-label="Views">
                {for tabs.iter().map(|tab| link(tab.title, tab.destinations[0], tab.destinations.contains(&here)))}
            </nav>
            {for notes.iter().map(|note| info(note.as_str()))}
            if let Some(siblings) = siblings {
                <nav class="pills" aria-label="Tables">{for siblings.iter().map(pill)}</nav>
            }
            if !(is_empty && here.is_of_stacks()) {
                {view(here, engine, opened, &query)}
            }
            <div class="name-notes">
                {for opened.name_notes.iter().map(|note| info(note.as_str()))}
            </div>
        </>
    }
}

fn view(here: Destination, engine: &Engine, opened: &Rc<Opened>, query: &Query<Choices>) -> Html {
    let engine = engine.clone();
    let module = query
        .module
        .filter(|&module| (module as usize) < opened.modules.len());
    match here {
        Destination::Page(Page::Overview) => {
            html! { <Overview {engine} opened={opened.clone()} {module} /> }
        }
        Destination::Page(Page::Flame) => {
            html! { <FlamePage {engine} {module} has_call_stacks={opened.has_call_stacks} /> }
        }
        Destination::Page(Page::Graph) => {
            html! {
                <FunctionPage
                    {engine}
                    spot={query.spot(opened)}
                    {module}
                    on_spot={query.push(Choices::show)}
                />
            }
        }
        Destination::Page(Page::Findings) => html! { <Findings opened={opened.clone()} /> },
        Destination::Page(Page::Counts) => html! { <CountedRun opened={opened.clone()} /> },
        Destination::Page(Page::Metrics) => html! { <MetricsPage {engine} {module} /> },
        Destination::Page(Page::Export) => {
            html! { <Exports {engine} opened={opened.clone()} {module} /> }
        }
        Destination::Table(view) => {
            let guesses = matches!(
                view,
                AnyView::Branches(View::Functions | View::Lines | View::Startup)
            );
            html! {
                <>
                    <p class="muted about">
                        {view.about()}
                        if guesses && !opened.has_binaries {
                            {" Without the program's file, functions are guessed from the edges: drop it here for their names."}
                        }
                    </p>
                    {table(view, engine, module, query)}
                </>
            }
        }
    }
}

fn table(view: AnyView, engine: Engine, module: Option<ModuleId>, query: &Query<Choices>) -> Html {
    use AnyView::{Branches, Stacks};
    let on_spot = match view {
        Stacks(tree @ (StackView::Tree | StackView::Inverted)) => {
            let key = format!("{} {module:?}", tree.name());
            return html! {
                <TreePage {key} {engine} {module} is_inverted={tree == StackView::Inverted} />
            };
        }
        Branches(View::Modules) | Stacks(StackView::Modules) => {
            Some(query.push(|choices, spot: Spot| choices.choose_module(Some(spot.module))))
        }
        Branches(View::Processes | View::Pages | View::Binaries) => None,
        Branches(_) | Stacks(StackView::Functions | StackView::Lines) => {
            Some(query.push(Choices::show))
        }
        Stacks(_) => None,
    };
    html! { <Answers key={format!("{view:?}")} {engine} {view} {module} height="68vh" {on_spot} /> }
}
