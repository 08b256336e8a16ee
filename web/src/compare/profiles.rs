//! The comparison of recordings, which a worker reads.

use std::rc::Rc;

use pmuscope_shared::compare::{Basis, Comparison, ItemChange, ProfileChanges};
use pmuscope_shared::session::Filter;
use pmuscope_shared::text::thousands;
use yew::prelude::*;

use super::changes::Changes;
use super::choices::{Choices, Tab};
use super::flame::flame;
use super::inputs::Files;
use super::items::Items;
use super::lines::Lines;
use crate::recording::{
    Compared, Engine, Job, OpenedSides, Request, SideFiles, State, use_answer, use_session,
    when_answered,
};
use crate::route::{Query, use_query};
use crate::widgets::{self, Same, Select, save_file};

#[derive(PartialEq, Properties)]
pub struct ProfilesProps {
    pub sides: [Same<Files>; 2],
    pub basis: Basis,
    /// The comparison of the same sides' counts, if they have any.
    #[prop_or_default]
    pub counts: Option<Same<Comparison>>,
}

#[component]
pub fn Profiles(
    ProfilesProps {
        sides,
        basis,
        counts,
    }: &ProfilesProps,
) -> Html {
    let choices = use_query::<Choices>();
    let filter = Filter {
        commands: choices.process.iter().cloned().collect(),
        events: choices.event.iter().cloned().collect(),
        ..Filter::default()
    };
    let layout = sides.each_ref().map(|side| SideFiles {
        name: side.name(),
        recordings: side.recordings.len(),
        others: side.others.len(),
    });
    let files = sides
        .iter()
        .flat_map(|side| side.recordings.iter().chain(&side.others));
    let session = use_session::<OpenedSides>(Job {
        files: files.cloned().collect(),
        request: Request::OpenSides(layout, filter),
    });

    let opened = match &*session.state {
        State::Open(_, opened) => Some(&**opened),
        _ => None,
    };
    let filters = html! {
        <div class="toolbar">
            {filter_choice("Process", "all", opened.map(|it| &it.processes), &choices.process,
                           choices.push(|it, name| { it.process = Some(name); it.zoom = None; }))}
            {filter_choice("Event", "the first", opened.map(|it| &it.events), &choices.event,
                           choices.push(|it, name| { it.event = Some(name); it.zoom = None; }))}
        </div>
    };
    let body = match &*session.state {
        State::Open(engine, _) => {
            html! { <Answered engine={engine.clone()} basis={*basis} counts={counts.clone()} /> }
        }
        State::Refused(why) => widgets::error(why.as_str()),
        _ => session.progress(),
    };
    html! { <>{filters}{body}</> }
}

/// A choice among `names`, if there is one to make or to undo.
fn filter_choice(
    label: &'static str,
    unset: &str,
    names: Option<&Vec<String>>,
    chosen: &Option<String>,
    on_change: Callback<String>,
) -> Html {
    let mut names = names.cloned().unwrap_or_default();
    if names.len() < 2 && chosen.is_none() {
        return Html::default();
    }
    names.extend(chosen.clone().filter(|chosen| !names.contains(chosen)));
    let names = names.into_iter().map(|name| (name.clone(), name));
    let options = Vec::from_iter([(String::new(), unset.into())].into_iter().chain(names));
    html! { <Select {label} {options} value={chosen.clone().unwrap_or_default()} {on_change} /> }
}

#[derive(PartialEq, Properties)]
struct AnsweredProps {
    engine: Engine,
    basis: Basis,
    counts: Option<Same<Comparison>>,
}

#[component]
fn Answered(
    AnsweredProps {
        engine,
        basis,
        counts,
    }: &AnsweredProps,
) -> Html {
    let choices = use_query::<Choices>();
    let answer = use_answer::<Compared>(engine, Request::Changes(*basis));
    let compared = answer.clone().and_then(Result::ok).map(Same);
    let whole = use_memo((compared, counts.clone()), |(compared, counts)| {
        let Compared {
            comparison, flame, ..
        } = &**compared.as_ref()?;
        let mut whole = comparison.clone();
        whole.profile.as_mut()?.flame = flame.clone();
        if let Some(counts) = counts {
            let profiles = std::mem::replace(&mut whole, Comparison::clone(counts));
            whole.add_profiles(profiles);
        }
        Some(Same(Rc::new(whole)))
    });

    when_answered(answer, |compared| {
        let Some((comparison, profile)) = (*whole)
            .as_ref()
            .and_then(|it| Some((it, it.profile.as_ref()?)))
        else {
            return Html::default();
        };
        let tabs = [
            (
                Tab::Functions,
                "Functions",
                profile.sampled_functions().len(),
                compared.totals[0],
            ),
            (Tab::Flame, "Flame graph", 1, 1),
            (
                Tab::Cycles,
                "Cycles",
                profile.cycles.len(),
                compared.totals[1],
            ),
            (
                Tab::Branches,
                "Branches",
                profile.branches.len(),
                compared.totals[2],
            ),
        ];
        let tabs = Vec::from_iter(tabs.into_iter().filter(|&(_, _, rows, _)| rows > 0));
        let chosen = tabs.iter().find(|(tab, ..)| Some(*tab) == choices.show);
        let &(tab, _, rows, total) = chosen.unwrap_or(&tabs[0]);

        html! {
            <Changes comparison={comparison.clone()}>
                <nav class="tabs" aria-label="Views of the change">
                    for &(other, title, ..) in &tabs {
                        <a
                            href={choices.href(|it| it.show = Some(other))}
                            aria-current={(other == tab).then_some("page")}
                        >
                            {title}
                        </a>
                    }
                </nav>
                if rows < total {
                    {widgets::info(format!("These are the first {} of {}. The command line gives all.", thousands(rows as u64), thousands(total as u64)))}
                }
                {view(tab, comparison, profile, engine, &choices)}
            </Changes>
        }
    })
}

fn view(
    tab: Tab,
    comparison: &Same<Comparison>,
    profile: &ProfileChanges,
    engine: &Engine,
    choices: &Query<Choices>,
) -> Html {
    let about = match tab {
        Tab::Flame => return flame(profile, choices, save_button(engine, comparison.basis)),
        Tab::Functions => format!(
            "By the {} that was sampled in each function itself{}.",
            profile.event,
            comparison.basis.suffix()
        ),
        Tab::Cycles => "By the cycles that the branch records give each function.".into(),
        Tab::Branches => "By how often each branch was taken.".into(),
    };
    let functions = profile.sampled_functions();
    let is_chosen = |it: &ItemChange| {
        Some(&it.name) == choices.function.as_ref() && it.module == choices.module
    };
    let selected =
        (tab == Tab::Functions).then(|| functions.iter().position(is_chosen).unwrap_or(0));

    html! {
        <>
            <p class="muted">{about}</p>
            <Items comparison={comparison.clone()} {tab} {selected} />
            if let Some(function) = selected.and_then(|at| functions.get(at)) {
                {lines(function, profile, engine)}
            }
        </>
    }
}

fn lines(function: &ItemChange, profile: &ProfileChanges, engine: &Engine) -> Html {
    let all = function.lines_before.iter().chain(&function.lines_after);
    let heaviest = all.map(|line| line.weight).fold(0.0, f64::max);
    let sides = [
        (&function.lines_before, function.before),
        (&function.lines_after, function.after),
    ];
    html! {
        <>
            <h2>
                {"The hottest lines of "}
                <code>{&function.name}</code>
            </h2>
            <div class="columns">
                for (side, (lines, weight)) in sides.into_iter().enumerate() {
                    <Lines
                        engine={engine.clone()}
                        {side}
                        lines={lines.clone()}
                        {weight}
                        {heaviest}
                        unit={profile.readable_unit()}
                    />
                }
            </div>
        </>
    }
}

fn save_button(engine: &Engine, basis: Basis) -> Html {
    let engine = engine.clone();
    let onclick = move |_| {
        engine.ask(
            &Request::ChangeSvg(basis),
            &[],
            |svg: Result<String, String>| {
                if let Ok(svg) = svg {
                    save_file("change.svg", "image/svg+xml", svg.as_bytes());
                }
            },
        );
    };
    html! { <button {onclick}>{"Save SVG"}</button> }
}
