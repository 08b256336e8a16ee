//! One function: its graph, its instructions and its source, each following what is chosen in the
//! others.

mod canvas;
mod graph;
mod lines;
mod listing;
mod source;
mod viewport;
mod weights;

use std::rc::Rc;

use pmuscope_shared::address::{FileOffset, ModuleId, Spot};
use pmuscope_shared::report::{Annotated, Detail};
use web_sys::HtmlElement;
use yew::prelude::*;

use self::graph::Graph;
use self::listing::Listing;
use self::source::Source;
use super::calls::{CallTables, section};
use super::choices::Choices;
use super::engine::{Engine, use_answer, when_answered};
use super::protocol::Request;
use crate::route::use_query;
use crate::widgets::Same;

type Function = Same<Annotated>;

/// Indexes into a function's listing, the one to bring into view first.
type Selection = Rc<Vec<usize>>;

#[derive(PartialEq, Properties)]
pub struct FunctionPageProps {
    pub engine: Engine,
    /// `None` for the hottest function of `module`.
    pub spot: Option<Spot>,
    pub module: Option<ModuleId>,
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
        use_answer::<Annotated>(engine, Request::Function(*spot, *module)),
        |function| {
            let start = spot
                .filter(|spot| *spot != function.detail.spot)
                .map(|spot| spot.offset);
            html! { <Panes engine={engine.clone()} function={Same(function)} {start} {on_spot} /> }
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
    let detail = &function.detail;
    let query = use_query::<Choices>();
    let selection: Selection = use_memo(
        (function.clone(), *start, query.chosen.clone()),
        |(function, start, chosen)| match chosen {
            Some(chosen) => parse_selection(&function.detail, chosen),
            None => first_selection(function, *start),
        },
    );
    let select = query.replace({
        let function = function.clone();
        move |choices, lines: Vec<usize>| {
            choices.chosen = Some(written_selection(&function.detail, &lines))
        }
    });

    // A row that names an inlined line leads to that line's file, and not to that of the call.
    let first_file = start.and_then(|start| {
        let line = detail.listing.iter().rfind(|line| line.offset <= start)?;
        let frame = line.frames.iter().find(|frame| frame.line.is_some())?;
        frame.file.clone()
    });

    let select_block = use_callback(
        (function.clone(), select.clone()),
        |block, (function, select)| {
            select.emit(lines_of_block(&function.detail, block));
        },
    );
    let blocks: Vec<_> = selection
        .iter()
        .filter_map(|&line| detail.listing[line].block)
        .collect();

    let calls = use_memo(function.clone(), |function| {
        function.calls.clone().map(Rc::new)
    });
    let has_ranges = detail.listing.iter().any(|line| line.count.is_some());
    let standing = match calls.as_ref() {
        Some(calls) if !has_ranges => calls.standing(true),
        _ => detail.standing(),
    };

    let heading = use_node_ref();
    // The row that led here is gone, and the focus with it.
    use_effect_with(heading.clone(), |heading| {
        if gloo_utils::document().active_element() == Some(gloo_utils::body().into())
            && let Some(heading) = heading.cast::<HtmlElement>()
        {
            let _ = heading.focus();
        }
    });

    let has_lines = detail.listing.iter().any(|line| !line.frames.is_empty());
    html! {
        <div class="function">
            <div class="toolbar">
                <h2 class="mono" ref={heading} tabindex="-1">{&detail.name}</h2>
                <span class="muted">{standing}</span>
            </div>
            <div class="panes">
                if detail.listing.iter().any(|line| line.block.is_some()) {
                    <Graph
                        engine={engine.clone()}
                        spot={detail.spot}
                        name={detail.name.clone()}
                        chosen={blocks}
                        on_block={select_block}
                    />
                }
                <div class="code">
                    if has_lines {
                        <Source
                            engine={engine.clone()}
                            function={function.clone()}
                            {first_file}
                            selection={selection.clone()}
                            on_select={&select}
                        />
                    }
                    <Listing
                        function={function.clone()}
                        selection={selection.clone()}
                        on_select={&select}
                    />
                </div>
            </div>
            if let Some(calls) = calls.as_ref() {
                <CallTables calls={Same(calls.clone())} {on_spot} />
            }
            if let Some((callers, callees)) = detail.callers.clone().zip(detail.callees.clone()) {
                <div class="columns">
                    {section("branch callers", "Callers in the branch stacks", callers, "None were seen.", on_spot)}
                    {section("branch callees", "Callees in the branch stacks", callees, "None were seen.", on_spot)}
                </div>
            } else if function.instructions.iter().all(|weight| weight.total.is_none()) {
                <p class="muted">
                    {"Its callers and callees are unknown without call stacks or branch stacks."}
                </p>
            }
        </div>
    }
}

/// Instructions are named by their offsets, which stay the same when a binary is added.
fn written_selection(detail: &Detail, lines: &[usize]) -> String {
    let offset = |&line: &usize| format!("{:x}", detail.listing[line].offset.0);
    let offsets: Vec<String> = lines.iter().map(offset).collect();
    if offsets.is_empty() {
        "none".into()
    } else {
        offsets.join(".")
    }
}

fn parse_selection(detail: &Detail, text: &str) -> Vec<usize> {
    let line = |digits| {
        let offset = FileOffset(u64::from_str_radix(digits, 16).ok()?);
        detail.listing.iter().position(|line| line.offset == offset)
    };
    text.split('.').filter_map(line).collect()
}

fn lines_of_block(detail: &Detail, block: FileOffset) -> Vec<usize> {
    (0..detail.listing.len())
        .filter(|&line| detail.listing[line].block == Some(block))
        .collect()
}

fn first_selection(function: &Annotated, start: Option<FileOffset>) -> Vec<usize> {
    let detail = &function.detail;
    let lines = &detail.listing;
    if let Some(start) = start {
        return lines
            .iter()
            .rposition(|line| line.offset <= start)
            .into_iter()
            .collect();
    }
    let weight = |at: usize| {
        function.instructions[at]
            .total
            .unwrap_or(function.instructions[at].own)
            .period
    };
    let hottest = lines
        .iter()
        .enumerate()
        .max_by_key(|&(at, line)| (line.count, weight(at)));
    hottest.map_or(Vec::new(), |(index, line)| {
        line.block
            .map_or(vec![index], |block| lines_of_block(detail, block))
    })
}
