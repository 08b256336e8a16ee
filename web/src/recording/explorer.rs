//! An open recording: its filters, its tabs and its overview.

use std::rc::Rc;

use pmuscope_shared::branch::report::{Spot, View};
use yew::prelude::*;

use super::arcs::Arcs;
use super::choices::Choices;
use super::engine::Engine;
use super::filters::filters;
use super::protocol::Opened;
use super::tables::Answers;
use crate::route::use_query;
use crate::widgets::{facts, info, warning};

const TABS: [View; 4] = [View::Edges, View::Ranges, View::Addresses, View::Processes];

#[derive(PartialEq, Properties)]
pub struct ExplorerProps {
    pub engine: Engine,
    pub opened: Rc<Opened>,
}

#[component]
pub fn Explorer(ExplorerProps { engine, opened }: &ExplorerProps) -> Html {
    let query = use_query::<Choices>();
    let summary = &opened.summary;
    let module = query.module.filter(|&module| (module as usize) < opened.modules.len());
    let tab = |view: Option<View>| {
        let (href, current) = (query.href(|choices| choices.view = view), (query.view == view).then_some("page"));
        html! { <a {href} aria-current={current}>{view.map_or("Overview", View::title)}</a> }
    };
    let table = |view: View, height: &'static str| {
        let on_spot =
            (view == View::Modules).then(|| query.push(|choices, spot: Spot| choices.module = Some(spot.module)));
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
                            {table(View::Dropped, "170px")}
                        }
                    </section>
                </div>
                <h2>{View::Modules.title()}</h2>
                {table(View::Modules, "160px")}
                if let Some(name) = opened.modules.get(shown as usize).filter(|_| summary.branches > 0) {
                    <h2>{"Hot edges of "}{name}</h2>
                    <Arcs engine={engine.clone()} module={shown} />
                    <Answers engine={engine.clone()} view={View::Edges} module={shown} height="60vh" on_spot={None} />
                } else {
                    <h2>{"Sampled addresses"}</h2>
                    {table(View::Addresses, "60vh")}
                }
            </>
        }
    };
    html! {
        <>
            {for summary.warnings.iter().take(10).map(|message| warning(message.clone()))}
            {for summary.notes().iter().map(|note| info(with_code(note)))}
            {filters(&query, opened)}
            <nav class="tabs" aria-label="Views">{tab(None)}{for TABS.map(Some).map(tab)}</nav>
            if let Some(view) = query.view {
                <p class="muted">{view.about()}</p>
                {table(view, "70vh")}
            } else {
                {overview()}
            }
        </>
    }
}

/// A message with what it has between backticks set as code.
pub fn with_code(message: &str) -> Html {
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 1 {
            html! { <code>{part}</code> }
        } else {
            part.into()
        }
    };
    message.split('`').enumerate().map(part).collect()
}
