//! A function's instructions, each with its count.

use pmuscope_shared::symbols::Frame;
use pmuscope_shared::text::percent;
use yew::prelude::*;

use super::lines::Lines;
use super::weights::{Heat, HeatColumns};
use super::{Function, Selection};
use crate::recording::heat;
use crate::widgets::save_file;

#[derive(PartialEq, Properties)]
pub(super) struct ListingProps {
    pub function: Function,
    pub selection: Selection,
    pub on_select: Callback<Vec<usize>>,
}

#[component]
pub(super) fn Listing(
    ListingProps {
        function,
        selection,
        on_select,
    }: &ListingProps,
) -> Html {
    let lines = &function.detail.listing;
    let columns = HeatColumns::new(function, (0..lines.len()).map(|at| heat_of(function, at)));
    let has_counts = lines.iter().any(|line| line.count.is_some());
    let has_predictions = lines.iter().any(|line| line.mispredicted.is_some());

    let shown = function.clone();
    let cells = move |at: usize| {
        let line = &shown.detail.listing[at];
        let line_heat = heat_of(&shown, at);
        let frames: Vec<_> = line.frames.iter().map(ToString::to_string).collect();
        let inlined = line
            .frames
            .first()
            .filter(|_| frames.len() > 1)
            .and_then(|frame| frame.function.as_ref());
        html! {
            <>
                {columns.cells(line_heat)}
                if has_counts {
                    <span class="share">{line.taken.map(percent)}</span>
                }
                if has_predictions {
                    <span class={classes!("share", "missed", heat::class(line.mispredicted))}>
                        {line.mispredicted.map(percent)}
                    </span>
                }
                <span class="address muted">{line.shown_address()}</span>
                <span
                    class={classes!("text", line_heat.is_cold().then_some("muted"))}
                    title={line.text.clone()}
                >
                    {&line.text}
                </span>
                <span class="origin muted" title={frames.join("\ninlined into ")}>
                    {inlined.map(|name| format!("{name} "))}
                    {line.frames.first().and_then(Frame::short_line)}
                </span>
            </>
        }
    };
    let heading = html! {
        <>
            {columns.heading()}
            if has_counts {
                <span class="share">{"Taken"}</span>
            }
            if has_predictions {
                <span class="share" title="Mispredicted, of the times that it was taken">
                    {"Missed"}
                </span>
            }
        </>
    };

    let saved = function.clone();
    let save = move |_| {
        let table = if has_counts {
            saved.detail.listing_table()
        } else {
            saved.instruction_table()
        };
        save_file("instructions.csv", "text/csv", table.to_csv().as_bytes());
    };

    html! {
        <section class="pane listing">
            <div class="toolbar">
                <h3>{"Instructions"}</h3>
                <span class="muted hint">
                    if lines.iter().all(|line| line.address.is_none()) {
                        {"Drop the program's file here to see them disassembled."}
                    }
                    if function.detail.is_cut {
                        {"The function is too long to be listed whole."}
                    }
                </span>
                <button class="small" onclick={save}>{"Save CSV"}</button>
            </div>
            <Lines
                label="Instructions"
                count={lines.len()}
                {heading}
                cells={Callback::from(cells)}
                chosen={selection.to_vec()}
                on_choose={on_select.reform(|line| vec![line])}
            />
        </section>
    }
}

fn heat_of(function: &Function, at: usize) -> Heat {
    let weight = function.instructions[at];
    Heat {
        runs: function.detail.listing[at].count.unwrap_or(0),
        own: weight.own,
        total: weight.total,
    }
}
