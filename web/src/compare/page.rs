//! The page: the two sides, the choices that hold for both, and the result.

use std::collections::BTreeSet;
use std::rc::Rc;

use pmuscope_shared::compare::{Basis, Comparison};
use pmuscope_shared::run::api::Listing;
use web_sys::File;
use yew::prelude::*;

use super::changes::Changes;
use super::choices::{Choices, Per, SIDES};
use super::inputs::{self, Files, keep};
use super::profiles::Profiles;
use super::side::SidePanel;
use crate::catalog::WithCatalog;
use crate::metrics::{FormulaChoices, use_compared_counts};
use crate::route::{Query, use_query, use_title};
use crate::runs::{MAX_LISTED, api, use_load};
use crate::widgets::{self, CommandLine, FileDrop, Same, Select, on_text};

type Sides = [Same<Files>; 2];

#[component]
pub fn ChangesPage() -> Html {
    use_title("Compare");
    let choices = use_query::<Choices>();
    let load = async |ids: Vec<String>, _: Option<&Files>| Ok(Some(inputs::load(ids).await));
    let (before, retry_before) = use_load(choices.ids(0), None, load);
    let (after, retry_after) = use_load(choices.ids(1), None, load);
    let [before, after] = [before, after].map(|files| files?.ok());
    let (listing, retry_listing) = use_load((), None, async |(), _: Option<&Listing>| {
        api::get(&format!("runs?limit={MAX_LISTED}"))
            .await
            .map(Some)
    });
    let stored = listing
        .and_then(Result::ok)
        .map(|it| it.runs.clone())
        .unwrap_or_default();
    let retry = Callback::from(move |()| {
        for retry in [&retry_before, &retry_after, &retry_listing] {
            retry.emit(());
        }
    });

    let filled = [0, 1].map(|side| !choices.ids(side).is_empty());
    html! {
        <div class="compare">
            <div class="toolbar">
                <h1 class="grow">{"Did it get slower?"}</h1>
                if filled != [true; 2] {
                    <FileDrop
                        compact=true
                        multiple=true
                        whole_page=true
                        on_files={choices.push(deal)}
                    >
                        {if filled == [false; 2] { "Drop or pick both files…" } else { "Drop or pick the other…" }}
                    </FileDrop>
                }
                if filled != [false; 2] {
                    <button onclick={choices.push(|it, _: MouseEvent| it.swap())}>
                        {"Swap sides"}
                    </button>
                }
            </div>
            <div class="columns sides">
                <SidePanel side=0 files={before.clone()} stored={stored.clone()} retry={&retry} />
                <SidePanel side=1 files={after.clone()} {stored} {retry} />
            </div>
            if filled != [true; 2] {
                {introduction()}
            } else if let Some((before, after)) = before.zip(after) {
                {result(&[before, after], &choices)}
            }
        </div>
    }
}

/// Gives files that were dropped on neither side to the empty ones. Of two, the older is before.
fn deal(choices: &mut Choices, mut files: Vec<File>) {
    if choices.before.is_empty() && choices.after.is_empty() && files.len() == 2 {
        files.sort_by(|a, b| a.last_modified().total_cmp(&b.last_modified()));
        choices.add(1, keep(files.split_off(1)));
    }
    choices.add(usize::from(!choices.before.is_empty()), keep(files));
}

fn introduction() -> Html {
    html! {
        <>
            <p>
                {"Each side takes saved runs, the output of perf stat, or perf.data files with their binaries and sources. \
                 Several files on a side are its repeats. What you paste or drop stays in the browser."}
            </p>
            <p>
                {"Only repeats tell a change from noise. This interleaves the runs of two commands, and leaves a folder to drop on each side:"}
            </p>
            <CommandLine
                text="pmuscope compare --command ./old --command ./new --profile --save result"
            />
        </>
    }
}

fn result(sides: &Sides, choices: &Query<Choices>) -> Html {
    let has_counts = sides.iter().all(|side| !side.counts.runs.is_empty());
    let has_recordings = sides.iter().all(|side| !side.recordings.is_empty());
    if !has_counts && !has_recordings {
        return widgets::info(
            "There is nothing to compare yet: both sides need counts, or both need recordings.",
        );
    }

    let left_out = sides.iter().zip(SIDES).filter_map(|(side, title)| {
        let what = match has_counts {
            true if !has_recordings && !side.recordings.is_empty() => "recordings",
            false if !side.counts.runs.is_empty() => "counts",
            _ => return None,
        };
        Some(widgets::warning(format!(
            "{title}: its {what} are left out, since the other side has none."
        )))
    });
    let body = match choices.basis() {
        None => widgets::info(
            "Give the units of work, such as requests, that one run did on each side.",
        ),
        Some(basis) if has_counts => {
            html! {
                <WithCatalog>
                    <Counted sides={sides.clone()} {basis} />
                </WithCatalog>
            }
        }
        Some(basis) => html! { <Profiles sides={sides.clone()} {basis} /> },
    };
    html! {
        <>
            {for left_out}
            <div class="toolbar">{basis_choice(choices)}{scope_choice(sides, choices)}</div>
            {body}
        </>
    }
}

fn basis_choice(choices: &Query<Choices>) -> Html {
    const BASES: [(Option<Per>, &str); 3] = [
        (None, "in all"),
        (Some(Per::Second), "for each second"),
        (Some(Per::Unit), "for each unit of work"),
    ];
    let options = Vec::from_iter(BASES.map(|(_, title)| (title.into(), title.into())));
    let value = BASES
        .iter()
        .find(|(per, _)| *per == choices.per)
        .map_or("", |basis| basis.1);
    let on_change = choices.push(|it, title: String| {
        it.per = BASES
            .iter()
            .find(|basis| basis.1 == title)
            .and_then(|basis| basis.0)
    });

    let units = |title: &str, typed: &Option<String>, set: fn(&mut Choices, String)| {
        html! {
            <label>
                <span class="muted">{title}</span>
                <input
                    class="units"
                    inputmode="decimal"
                    value={typed.clone()}
                    oninput={on_text(choices.replace(set))}
                />
            </label>
        }
    };

    html! {
        <>
            <Select label="Compare" {options} {value} {on_change} />
            if choices.per == Some(Per::Unit) {
                {units("Units before", &choices.work_before, |it, typed| it.work_before = Some(typed))}
                {units("Units after", &choices.work_after, |it, typed| it.work_after = Some(typed))}
            }
        </>
    }
}

fn scope_choice(sides: &Sides, choices: &Query<Choices>) -> Html {
    let of_before = sides[0]
        .counts
        .runs
        .first()
        .map_or(&[][..], |run| &run.counts.rows);
    let mut seen = BTreeSet::new();
    let scopes = of_before
        .iter()
        .filter_map(|row| row.scope.as_ref())
        .chain(&choices.scope);
    let scopes = scopes
        .filter(|&scope| seen.insert(scope))
        .map(|scope| (scope.clone(), scope.clone()));
    let options = Vec::from_iter(
        [(String::new(), "all, summed".into())]
            .into_iter()
            .chain(scopes),
    );
    let on_change = choices.push(|it, scope| it.scope = Some(scope));
    html! {
        if options.len() > 1 {
            <Select
                label="Scope"
                {options}
                value={choices.scope.clone().unwrap_or_default()}
                {on_change}
            />
        }
    }
}

#[derive(PartialEq, Properties)]
struct CountedProps {
    sides: Sides,
    basis: Basis,
}

/// The comparison of the counts, with that of the recordings if there are any.
#[component]
fn Counted(CountedProps { sides, basis }: &CountedProps) -> Html {
    let scope = use_query::<Choices>().scope.clone();
    let measured = use_memo((sides.clone(), scope), |(sides, scope)| {
        let side = |side: &Files| {
            side.counts
                .side(side.name(), 0..side.counts.runs.len(), scope.as_deref())
        };
        Ok::<_, String>(Same(Rc::new([side(&sides[0])?, side(&sides[1])?])))
    });
    let counts: Option<Same<Comparison>> =
        use_compared_counts((*measured).clone().ok(), *basis, None);
    let first = &sides[0].counts.runs[0].counts;

    html! {
        <>
            if let Err(problem) = &*measured {
                {widgets::error(problem.as_str())}
            }
            if let Some(counts) = counts {
                if sides.iter().all(|side| !side.recordings.is_empty()) {
                    <Profiles sides={sides.clone()} basis={*basis} {counts} />
                } else {
                    <Changes comparison={counts} />
                }
            }
            if first.cpu_id.is_none() {
                <FormulaChoices counts={Same(Rc::new(first.total()))} />
            }
        </>
    }
}
