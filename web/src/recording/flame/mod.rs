//! The flame graph, with its search, and the callers and callees of the frame that is zoomed into.

mod graph;
mod layout;
mod paint;

use pmuscope_shared::address::ModuleId;
use pmuscope_shared::render::flame::colour;
use pmuscope_shared::report::stacks::{CallTree, Calls, CodeKind, FunctionKey, TreeOptions};
use pmuscope_shared::text::{counted, percent};
use yew::prelude::*;

use self::graph::Graph;
use super::calls::CallTables;
use super::choices::Choices;
use super::engine::{Engine, use_answer, use_latest_answer, when_answered};
use super::protocol::Request;
use crate::route::use_query;
use crate::widgets::{Same, on_text};

/// About half a pixel on a wide screen. The worker leaves narrower frames out, which is what keeps
/// a graph of any number of stacks quick to send and to draw. Zooming asks for them.
const MIN_SHARE: f64 = 1.0 / 3000.0;
const MAX_FRAMES: usize = 20_000;

#[derive(PartialEq, Properties)]
pub struct FlamePageProps {
    pub engine: Engine,
    pub module: Option<ModuleId>,
    pub has_call_stacks: bool,
}

#[component]
pub fn FlamePage(
    FlamePageProps {
        engine,
        module,
        has_call_stacks,
    }: &FlamePageProps,
) -> Html {
    let query = use_query::<Choices>();
    let search = query.find.clone().unwrap_or_default();
    let mut options = TreeOptions::default();
    options.inverted = query.inverted;
    options.module = *module;
    options.zoom = query.zoom_path();
    options.min_share = MIN_SHARE;
    options.max_rows = MAX_FRAMES;
    options.search = search.clone();
    let answer = use_latest_answer::<CallTree>(engine, Request::Tree(options));

    let tree = answer.clone().and_then(Result::ok);
    let matched = tree.as_ref().and_then(|tree| {
        let matched = tree.matched?;
        let share = percent(matched.share_of(tree.whole));
        Some(format!(
            "Matched: {share} ({})",
            counted(matched.samples as usize, "sample")
        ))
    });
    let oninput = on_text(query.replace(|choices, text: String| choices.find = Some(text)));
    let invert = query.push(|choices, _: MouseEvent| {
        choices.inverted = !choices.inverted;
        choices.zoom = None;
    });
    let on_zoom = query.push(|choices, path: Vec<FunctionKey>| choices.zoom_to(&path));
    let is_inverted = query.inverted;

    html! {
        <div class="flame">
            <div class="toolbar">
                <input
                    type="search"
                    name="find"
                    aria-label="Find functions"
                    placeholder="Find functions"
                    value={search}
                    {oninput}
                />
                <button
                    aria-pressed={is_inverted.to_string()}
                    onclick={invert}
                    title="Start at the sampled functions, and go on to their callers"
                >
                    {"Inverted"}
                </button>
                <button disabled={query.zoom.is_none()} onclick={on_zoom.reform(|_| Vec::new())}>
                    {"Reset zoom"}
                </button>
                <span class="matched grow" role="status">{matched}</span>
                {tree.as_deref().map(legend)}
            </div>
            {when_answered(answer, |tree| {
                let zoomed = tree.zoomed.checked_sub(1).map(|row| tree.functions[tree.rows[row].function as usize].key);
                html! {
                    <>
                        <Graph tree={Same(tree.clone())} {is_inverted} {on_zoom} />
                        if let Some(function) = zoomed {
                            <Chosen engine={engine.clone()} {function} {has_call_stacks} />
                        }
                    </>
                }
            })}
        </div>
    }
}

fn legend(tree: &CallTree) -> Html {
    let kinds = CodeKind::ALL
        .into_iter()
        .filter(|&kind| tree.functions.iter().any(|function| function.kind == kind));
    let key = |kind: CodeKind| {
        let [light, dark] = [false, true].map(|is_dark| colour(kind as usize, "", false, is_dark));
        html! {
            <span class="key" style={format!("--miss:light-dark({light}, {dark})")}>
                {kind.name()}
            </span>
        }
    };
    html! { <span class="legend">{for kinds.map(key)}</span> }
}

#[derive(PartialEq, Properties)]
struct ChosenProps {
    engine: Engine,
    function: FunctionKey,
    has_call_stacks: bool,
}

/// A function over all of its calls, and the way to its code.
#[component]
fn Chosen(
    ChosenProps {
        engine,
        function,
        has_call_stacks,
    }: &ChosenProps,
) -> Html {
    let query = use_query::<Choices>();
    when_answered(
        use_answer::<Calls>(engine, Request::Calls(*function)),
        |calls| {
            html! {
                <section class="chosen-function">
                    <div class="toolbar">
                        <h2 class="mono">{calls.function.label()}</h2>
                        <span class="muted">{calls.standing(*has_call_stacks)}</span>
                        if let Some(spot) = calls.function.spot {
                            <a
                                class="button primary"
                                href={query.href(|choices| choices.show(spot))}
                            >
                                {"Source and instructions"}
                            </a>
                        }
                    </div>
                    if *has_call_stacks {
                        <CallTables
                            calls={Same(calls.clone())}
                            on_spot={query.push(Choices::show)}
                        />
                    }
                </section>
            }
        },
    )
}
