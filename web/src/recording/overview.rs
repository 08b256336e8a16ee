//! What a recording is, what was left out of it, and its hottest edges or addresses.

use std::rc::Rc;

use pmuscope_shared::address::{ModuleId, Spot};
use pmuscope_shared::report::{AnyView, View};
use pmuscope_shared::text::thousands;
use yew::prelude::*;

use super::arcs::Arcs;
use super::choices::Choices;
use super::engine::Engine;
use super::protocol::Opened;
use super::tables::Answers;
use crate::route::use_query;
use crate::widgets::facts;

#[derive(PartialEq, Properties)]
pub struct OverviewProps {
    pub engine: Engine,
    pub opened: Rc<Opened>,
    pub module: Option<ModuleId>,
}

#[component]
pub fn Overview(
    OverviewProps {
        engine,
        opened,
        module,
    }: &OverviewProps,
) -> Html {
    let query = use_query::<Choices>();
    let summary = &opened.summary;
    let table =
        |view: View, module: Option<ModuleId>, height: &'static str, on_spot: Callback<Spot>| {
            html! {
                <Answers
                    key={view.name()}
                    engine={engine.clone()}
                    view={AnyView::Branches(view)}
                    {module}
                    {height}
                    {on_spot}
                />
            }
        };
    let choose_module = query.push(|choices, spot: Spot| choices.choose_module(Some(spot.module)));
    let show = query.push(Choices::show);
    let shown = module.unwrap_or(0);

    html! {
        <>
            <div class="columns">
                <section>
                    <h2>{"Recording"}</h2>
                    {facts(opened.facts.iter().map(|(title, value)| (title.as_str(), value.into())))}
                </section>
                <section>
                    <h2>{View::Dropped.title()}</h2>
                    if summary.dropped.reasons().is_empty() {
                        <p class="muted">
                            {"Nothing: every sample, entry and range was counted."}
                        </p>
                    } else {
                        <ul class="dropped">
                            for (count, what, why, _) in summary.dropped.reasons() {
                                <li>
                                    <strong>{thousands(count)}{" "}{what}</strong>
                                    {": "}
                                    {crate::widgets::with_code(why)}
                                </li>
                            }
                        </ul>
                    }
                </section>
            </div>
            <h2>{View::Modules.title()}</h2>
            {table(View::Modules, *module, "160px", choose_module)}
            if let Some(name) = opened.modules.get(shown as usize).filter(|_| summary.branches > 0) {
                <h2>{"Hot edges of "}{name}</h2>
                <Arcs engine={engine.clone()} module={shown} />
                {table(View::Edges, Some(shown), "60vh", show)}
            } else {
                <h2>{"Sampled addresses"}</h2>
                {table(View::Addresses, *module, "60vh", show)}
            }
        </>
    }
}
