//! A function's source, with a count for each line.

use std::collections::BTreeMap;

use pmuscope_shared::report::Line;
use yew::prelude::*;

use super::lines::Lines;
use super::weights::{Heat, HeatColumns};
use super::{Function, Selection};
use crate::recording::choices::Choices;
use crate::recording::debuginfod::Fetch;
use crate::recording::engine::{Engine, use_answer};
use crate::recording::protocol::{Fetchable, Request, SourceRequest, SourceText};
use crate::route::use_query;
use crate::widgets::{Select, error};

#[derive(PartialEq, Properties)]
pub(super) struct SourceProps {
    pub engine: Engine,
    pub function: Function,
    /// The file to show until the user picks one, if not the function's own.
    pub first_file: Option<String>,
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

/// A click on a source line, with the instructions that it selected.
struct Click {
    file: String,
    line: usize,
    selection: Vec<usize>,
}

#[component]
pub(super) fn Source(
    SourceProps {
        engine,
        function,
        first_file,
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
    let query = use_query::<Choices>();
    let file = query
        .file
        .as_ref()
        .filter(|file| files.contains(file))
        .or(first_file.as_ref())
        .or(files.first())
        .cloned()
        .unwrap_or_default();

    // The user's answer holds for the one file that it was asked about.
    let answer = use_state(|| None::<(String, usize)>);
    let request = SourceRequest {
        module: function.detail.spot.module,
        path: file.clone(),
        chosen: answer
            .as_ref()
            .filter(|(path, _)| *path == file)
            .map(|&(_, index)| index),
    };
    let text = use_answer::<SourceText>(engine, Request::Source(request));
    let lines = use_memo(text.clone().and_then(Result::ok), |text| {
        match text.as_deref() {
            Some(SourceText::Found(text)) => text.lines().map(String::from).collect(),
            _ => Vec::new(),
        }
    });
    let on_candidate = {
        let file = file.clone();
        Callback::from(move |index| answer.set(Some((file.clone(), index))))
    };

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

    // The line that was clicked here may have no instructions. It stays marked for as long as its
    // file is shown and the selection is the one that the click made.
    let clicked = use_state(|| None::<Click>);
    let standing = clicked
        .as_ref()
        .filter(|click| click.file == file && click.selection == **selection);
    let chosen: Vec<usize> = match standing {
        Some(click) => vec![click.line],
        None => selection
            .iter()
            .flat_map(|&at| origins(&listing[at], &file))
            .collect(),
    };
    let choose = {
        let function = function.clone();
        let file = file.clone();
        let on_select = on_select.clone();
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
            clicked.set(Some(Click {
                file: file.clone(),
                line,
                selection: made.clone(),
            }));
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
                <span class={classes!("text", heat.is_none().then_some("muted"))}>
                    {&lines[at]}
                </span>
            </>
        }
    };

    let is_absent = matches!(&text, Some(Ok(text)) if !matches!(**text, SourceText::Found(_)));
    let wanted = vec![Fetchable {
        module: function.detail.spot.module,
        route: format!(
            "source?path={}",
            String::from(js_sys::encode_uri_component(&file))
        ),
        name: file.clone(),
    }];
    let name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();

    html! {
        <section class={classes!("pane", "source", (count == 0).then_some("empty"))}>
            <div class="toolbar">
                <h3>{"Source"}</h3>
                if files.len() > 1 {
                    <Select
                        label="File"
                        options={files.iter().map(|file| (file.clone(), name(file))).collect::<Vec<_>>()}
                        value={file.clone()}
                        on_change={query.replace(|choices, file: String| choices.file = Some(file))}
                    />
                } else {
                    <span class="muted" title={file.clone()}>{name(&file)}</span>
                }
            </div>
            {match text {
                None => Html::default(),
                Some(Err(message)) => error(message),
                Some(Ok(text)) if !matches!(*text, SourceText::Found(_)) => why_not_shown(&text, &file, &on_candidate),
                Some(Ok(_)) => html! {
                    <Lines label="Source" {count} cells={Callback::from(cells)} {chosen} on_choose={choose}
                           heading={html! { <>{columns.heading()}<span class="share">{"Line"}</span></> }} />
                },
            }}
            if is_absent {
                <Fetch key={file.clone()} label="Get it from debuginfod" {wanted} />
            }
        </section>
    }
}

/// Asks for the file at `path`, or which of the user's files it is.
fn why_not_shown(text: &SourceText, path: &str, on_candidate: &Callback<usize>) -> Html {
    let button = |index: usize, label: String| {
        html! { <button onclick={on_candidate.reform(move |_| index)}>{label}</button> }
    };
    match text {
        SourceText::Ambiguous(names) => html! {
            <div class="source-doubt">
                <p>
                    {"The names alone don't tell whether one of your files is "}
                    <code>{path}</code>
                    {". Drop its folder, or choose:"}
                </p>
                {for names.iter().enumerate().map(|(index, name)| button(index, format!("Use {name}")))}
            </div>
        },
        SourceText::Edited { name, is_certain } => html! {
            <div class="source-doubt">
                <p>
                    <code>{name}</code>
                    {if *is_certain { " is not the text that was compiled" } else { " is newer than the program" }}
                    {", so the counts could be shown on the wrong lines."}
                </p>
                {button(0, "Show it anyway".into())}
            </div>
        },
        _ => {
            html! {
                <p class="muted">
                    {"Drop "}
                    <code>{path}</code>
                    {" or its folder here to see it."}
                </p>
            }
        }
    }
}
