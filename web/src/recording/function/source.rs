//! A function's source, with a count for each line.

use std::collections::BTreeMap;

use pmuscope_shared::report::Line;
use yew::prelude::*;

use super::lines::Lines;
use super::weights::{Heat, HeatColumns};
use super::{Function, Selection};
use crate::recording::engine::{Engine, use_answer};
use crate::recording::protocol::Request;
use crate::widgets::{Select, error};

#[derive(PartialEq, Properties)]
pub(super) struct SourceProps {
    pub engine: Engine,
    pub function: Function,
    pub selection: Selection,
    pub on_select: Callback<Vec<usize>>,
}

/// The indexes of the lines of `file` that an instruction came from, the innermost first.
fn origins<'a>(instruction: &'a Line, file: &'a str) -> impl Iterator<Item = usize> + 'a {
    let frames = instruction
        .frames
        .iter()
        .filter(move |frame| frame.file.as_deref() == Some(file));
    frames.filter_map(|frame| (frame.line? as usize).checked_sub(1))
}

#[component]
pub(super) fn Source(
    SourceProps {
        engine,
        function,
        selection,
        on_select,
    }: &SourceProps,
) -> Html {
    let listing = &function.detail.listing;
    // The function's own file first, then those of what was inlined into it.
    let files = use_memo(function.clone(), |function| {
        let mut files = Vec::<String>::new();
        for file in function
            .detail
            .listing
            .iter()
            .flat_map(|line| line.frames.iter().rev())
            .filter_map(|frame| frame.file.as_ref())
        {
            if !files.contains(file) {
                files.push(file.clone());
            }
        }
        files
    });
    let picked = use_state(|| None::<String>);
    let file = picked
        .as_ref()
        .or(files.first())
        .cloned()
        .unwrap_or_default();
    let text = use_answer::<Option<String>>(engine, Request::Source(file.clone()));
    let lines = use_memo(text.clone().and_then(Result::ok), |text| {
        text.as_deref()
            .into_iter()
            .flatten()
            .flat_map(|text| text.lines())
            .map(String::from)
            .collect::<Vec<_>>()
    });
    let heats = use_memo((function.clone(), file.clone()), |(function, file)| {
        let lines = function.source.iter().filter(|line| line.file == *file);
        let heats = lines.map(|line| {
            (
                line.line as usize,
                Heat {
                    runs: line.counts.runs,
                    own: line.counts.sampled,
                    total: line.total,
                },
            )
        });
        heats.collect::<BTreeMap<_, _>>()
    });
    // The line that was chosen here, which may have no instructions, with the selection that it made.
    let clicked = use_state(|| None::<(usize, Vec<usize>)>);
    let chosen: Vec<usize> = match clicked.as_ref().filter(|(_, made)| *made == **selection) {
        Some(&(line, _)) => vec![line],
        None => selection
            .iter()
            .flat_map(|&at| origins(&listing[at], &file))
            .collect(),
    };
    let choose = {
        let (function, file, on_select) = (function.clone(), file.clone(), on_select.clone());
        move |line: usize| {
            let listing = &function.detail.listing;
            let mut made: Vec<_> = (0..listing.len())
                .filter(|&at| origins(&listing[at], &file).any(|it| it == line))
                .collect();
            let weights = &function.instructions;
            made.sort_by_key(|&at| {
                std::cmp::Reverse((
                    listing[at].count,
                    weights[at].total.unwrap_or(weights[at].own).period,
                ))
            });
            clicked.set(Some((line, made.clone())));
            on_select.emit(made);
        }
    };
    let count = lines.len();
    let columns = HeatColumns::new(function, heats.values().copied());
    let cells = move |at: usize| {
        let heat = heats.get(&(at + 1)).copied();
        html! {
            <>
                {columns.cells(heat.unwrap_or_default())}
                <span class="share muted">{at + 1}</span>
                <span class={classes!("text", heat.is_none().then_some("muted"))}>{&lines[at]}</span>
            </>
        }
    };
    let name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    html! {
        <section class={classes!("pane", "source", (count == 0).then_some("empty"))}>
            <div class="toolbar">
                <h3>{"Source"}</h3>
                if files.len() > 1 {
                    <Select label="File" options={files.iter().map(|file| (file.clone(), name(file))).collect::<Vec<_>>()}
                            value={file.clone()} on_change={move |file| picked.set(Some(file))} />
                } else {
                    <span class="muted" title={file.clone()}>{name(&file)}</span>
                }
            </div>
            {match text {
                None => Html::default(),
                Some(Err(message)) => error(message),
                Some(Ok(text)) if text.is_none() => html! { <p class="muted">{"Drop "}<code>{&file}</code>{" here to see it."}</p> },
                Some(Ok(_)) => html! {
                    <Lines label="Source" {count} cells={Callback::from(cells)} {chosen} on_choose={choose}
                           heading={html! { <>{columns.heading()}<span class="share">{"Line"}</span></> }} />
                },
            }}
        </section>
    }
}
