//! One function: its graph, its instructions and its source, each following what is chosen in the others.

mod canvas;
mod graph;
mod lines;
mod listing;
mod source;
mod viewport;

use std::rc::Rc;

use pmuscope_shared::branch::report::{Detail, Spot, Table};
use pmuscope_shared::perfdata::FileOffset;
use web_sys::HtmlElement;
use yew::prelude::*;

use self::graph::Graph;
use self::listing::Listing;
use self::source::Source;
use super::engine::{Engine, use_answer, when_answered};
use super::protocol::Request;
use super::tables::Rows;
use crate::widgets::Same;

type Function = Same<Detail>;

/// Indexes into a function's listing, the one to bring into view first.
type Selection = Rc<Vec<usize>>;

#[derive(PartialEq, Properties)]
pub struct FunctionPageProps {
    pub engine: Engine,
    /// `None` for the hottest function of `module`.
    pub spot: Option<Spot>,
    pub module: Option<u32>,
    pub on_spot: Callback<Spot>,
}

#[component]
pub fn FunctionPage(
    FunctionPageProps {
        engine,
        spot,
        module,
        on_spot,
    }: &FunctionPageProps,
) -> Html {
    when_answered(
        use_answer::<Detail>(engine, Request::Detail(*spot, *module)),
        |detail| {
            let start = spot
                .filter(|spot| *spot != detail.spot)
                .map(|spot| spot.offset);
            html! { <Panes engine={engine.clone()} function={Same(detail)} {start} {on_spot} /> }
        },
    )
}

#[derive(PartialEq, Properties)]
struct PanesProps {
    engine: Engine,
    function: Function,
    /// What is chosen at first, if not the hottest block.
    start: Option<FileOffset>,
    on_spot: Callback<Spot>,
}

#[component]
fn Panes(
    PanesProps {
        engine,
        function,
        start,
        on_spot,
    }: &PanesProps,
) -> Html {
    let detail = &function.0;
    let selection = use_state(|| Selection::new(first_selection(detail, *start)));
    let select = use_callback(selection.setter(), |lines: Vec<usize>, selection| {
        selection.set(lines.into())
    });
    let select_block = use_callback(
        (function.clone(), select.clone()),
        |block, (function, select)| {
            select.emit(lines_of_block(&function.0, block));
        },
    );
    let blocks: Vec<_> = selection
        .iter()
        .filter_map(|&line| detail.listing[line].block)
        .collect();
    let calls = |name: &'static str, title: &str, table: &Option<Table>| {
        let empty = if table.is_some() {
            "None were seen."
        } else {
            "Unknown without branch stacks."
        };
        html! {
            <section>
                <h3>{title}</h3>
                <Rows {name} table={Rc::new(table.clone().unwrap_or_default())} {empty} height="190px" on_spot={on_spot.clone()} />
            </section>
        }
    };
    let heading = use_node_ref();
    // The row that led here is gone, and the focus with it.
    use_effect_with(heading.clone(), |heading| {
        if gloo_utils::document().active_element() == Some(gloo_utils::body().into()) {
            heading
                .cast::<HtmlElement>()
                .iter()
                .for_each(|heading| drop(heading.focus()));
        }
    });
    let has_lines = detail.listing.iter().any(|line| !line.frames.is_empty());
    html! {
        <div class="function">
            <div class="toolbar">
                <h2 class="mono" ref={heading} tabindex="-1">{&detail.name}</h2>
                <span class="muted">{detail.standing()}</span>
            </div>
            <div class="panes">
                if detail.listing.iter().any(|line| line.block.is_some()) {
                    <Graph engine={engine.clone()} spot={detail.spot} name={detail.name.clone()} chosen={blocks} on_block={select_block} />
                }
                <div class="code">
                    if has_lines {
                        <Source engine={engine.clone()} function={function.clone()} selection={(*selection).clone()} on_select={&select} />
                    }
                    <Listing function={function.clone()} selection={(*selection).clone()} on_select={&select} />
                </div>
            </div>
            <div class="columns">
                {calls("callers", "Callers", &detail.callers)}
                {calls("callees", "Callees", &detail.callees)}
            </div>
        </div>
    }
}

fn lines_of_block(detail: &Detail, block: FileOffset) -> Vec<usize> {
    (0..detail.listing.len())
        .filter(|&line| detail.listing[line].block == Some(block))
        .collect()
}

fn first_selection(detail: &Detail, start: Option<FileOffset>) -> Vec<usize> {
    let lines = &detail.listing;
    if let Some(start) = start {
        return lines
            .iter()
            .rposition(|line| line.offset <= start)
            .into_iter()
            .collect();
    }
    let hottest = lines
        .iter()
        .enumerate()
        .max_by_key(|(_, line)| (line.count, line.samples));
    hottest.map_or(Vec::new(), |(index, line)| {
        line.block
            .map_or(vec![index], |block| lines_of_block(detail, block))
    })
}

/// The style of a cell whose bar shows `count` out of `most`.
fn bar(count: u64, most: u64) -> String {
    format!("--heat:{:.0}%", 100.0 * count as f64 / most.max(1) as f64)
}
