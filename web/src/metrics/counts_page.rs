//! The page that takes pasted or dropped counts.

use std::cell::Cell;
use std::rc::Rc;

use gloo_net::http::Request;
use pmuscope_shared::perfstat::Remarks;
use serde::{Deserialize, Serialize};
use wasm_bindgen_futures::spawn_local;
use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

use super::counts_input::Input;
use super::kept_input::{keep, kept};
use super::parameters::Answers;
use super::pasted_runs::Runs;
use crate::route::{Route, use_query, use_title};
use crate::widgets::{self, CommandLine, FileDrop, Same, on_text};

const SAMPLE: &str = "sample-counts.txt";
/// The sample is a part of the address, so that its CPU and its facts are never taken for those of
/// the user's own counts.
const SAMPLE_QUERY: [(&str, &str); 3] = [
    ("sample", "1"),
    ("cpu", "x86/sapphirerapids"),
    ("set", "has_pmem:0 smt_on:0"),
];

/// The parts of the address that hold for one input only.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct Choices {
    /// If it is not empty, the sample is shown in place of the user's input.
    sample: String,
    /// The fingerprint of the input that the other choices were made for.
    input: String,
    set: String,
    interval: String,
}

impl Choices {
    /// Makes these the choices for the input that has `fingerprint`.
    fn renew(&mut self, fingerprint: String) {
        if self.input == fingerprint {
            return;
        }
        self.input = fingerprint;
        // A duration is a fact of one run, unlike the other answers, which are facts of a machine.
        self.set = Answers::read(&self.set).without("duration_time");
        self.interval.clear();
    }
}

#[component]
pub fn CountsPage() -> Html {
    use_title("Metrics");
    let choices = use_query::<Choices>();
    let navigator = use_navigator().expect("pages are inside the router");
    let is_sample = !choices.sample.is_empty();
    let sample = use_sample(is_sample);
    let own = use_state(kept);
    let input = if is_sample { sample } else { (*own).clone() };

    // A link or Back may lead to choices that were made for another input. The results wait until
    // those are dropped, or they would be drawn with a wrong duration first.
    let is_stale = !is_sample && !input.runs.is_empty() && choices.input != input.fingerprint;
    let renew = choices.replace(Choices::renew);
    use_effect({
        let renew = renew.clone();
        let fingerprint = input.fingerprint.clone();
        move || {
            if is_stale {
                renew.emit(fingerprint);
            }
        }
    });

    let give = Callback::from({
        let own = own.setter();
        let navigator = navigator.clone();
        // Several events may come before the page is drawn again, and Back must undo one step.
        let shows_sample = Cell::new(is_sample);
        move |given: Input| {
            let given = keep(given);
            if shows_sample.take() {
                navigator.push(&Route::Counts);
            }
            if !given.runs.is_empty() {
                renew.emit(given.fingerprint.clone());
            }
            own.set(given);
        }
    });

    let on_files = Callback::from({
        let give = give.clone();
        move |mut files: Vec<File>| {
            // The older of two files is the "before" side. Files that were dropped earlier stay, so
            // that they can be compared with the new ones.
            files.sort_by(|a, b| a.last_modified().total_cmp(&b.last_modified()));
            let earlier = kept();
            let is_used = |file: &&File| {
                earlier
                    .origins
                    .iter()
                    .any(|origin| origin.title == file.name())
            };
            let is_again = |old: &File| {
                files.iter().any(|new| {
                    (new.name(), new.last_modified()) == (old.name(), old.last_modified())
                })
            };
            let stay = earlier
                .files
                .iter()
                .filter(is_used)
                .filter(|old| !is_again(old));
            let files = Vec::from_iter(stay.chain(&files).cloned());
            let give = give.clone();
            spawn_local(async move { give.emit(Input::dropped(files).await) });
        }
    });

    let clear = move |_| {
        own.set(keep(Input::default()));
        navigator.push(&Route::Counts);
    };

    let is_empty = input.runs.is_empty();

    html! {
        <>
            <h1 class={(!is_empty).then_some("unseen")}>{"What holds my program back?"}</h1>
            <textarea
                class="paste"
                name="counts"
                aria-label="The output of perf stat"
                rows={if is_empty { "12" } else { "3" }}
                wrap="off"
                spellcheck="false"
                placeholder="Paste the output of perf stat here: as text, -x or -j, with whatever was printed around it."
                value={input.text.clone()}
                oninput={on_text(give.reform(Input::pasted))}
            />
            <div class="toolbar">
                <FileDrop compact=true multiple=true whole_page=true {on_files}>
                    {"Drop or pick files…"}
                </FileDrop>
                if !is_empty || !input.problems.is_empty() {
                    <button onclick={clear}>{"Clear"}</button>
                }
                if is_empty {
                    <a class="button" href={Route::Counts.href_with(&SAMPLE_QUERY)}>
                        {"Try a made-up sample"}
                    </a>
                }
                <span class="muted">
                    {"Give two runs to compare them. Nothing leaves the browser."}
                </span>
            </div>
            {input_notices(&input)}
            if is_empty {
                <p>
                    {"This takes the first level of a top-down analysis on most Intel and Arm CPUs. On AMD the group is "}
                    <code>{"PipelineL1"}</code>
                    {"."}
                </p>
                <CommandLine text="perf stat -M TopdownL1 -- COMMAND" />
            } else if !is_stale {
                <Runs input={Same(input.clone())} />
            }
        </>
    }
}

/// The sample, which is fetched when it is first `wanted`. It is empty until then.
#[hook]
fn use_sample(wanted: bool) -> Rc<Input> {
    let sample = use_state(Rc::<Input>::default);
    use_effect_with(wanted && sample.runs.is_empty(), {
        let sample = sample.setter();
        move |&is_lacking| {
            if is_lacking {
                spawn_local(async move { sample.set(Rc::new(fetch_sample().await)) });
            }
        }
    });
    (*sample).clone()
}

async fn fetch_sample() -> Input {
    let text = async { Request::get(SAMPLE).send().await?.text().await };
    match text.await {
        Ok(text) => Input::pasted(text),
        Err(error) => Input {
            problems: vec![format!("The sample could not be loaded: {error}")],
            ..Input::default()
        },
    }
}

/// What could not be read of `input`, and what was left out.
pub fn input_notices(input: &Input) -> Html {
    html! {
        <>
            {for input.problems.iter().map(|problem| widgets::error(problem.as_str()))}
            {for input.warnings.iter().map(|warning| widgets::warning(warning.as_str()))}
            {for input.remarks.iter().map(|(what, it)| remarks(what, it))}
        </>
    }
}

/// What was left out of the text or file `what`.
fn remarks(what: &str, remarks: &Remarks) -> Html {
    let unused = remarks.unused_heading().map(|heading| {
        widgets::warning(html! {
            <>
                <p>{format!("{what}: {heading}.")}</p>
                <ul class="unused mono">
                    for line in &remarks.unused {
                        <li>{line.to_string()}</li>
                    }
                </ul>
            </>
        })
    });
    let note = |note| widgets::info(widgets::with_code(&format!("{what}: {note}.")));
    unused
        .into_iter()
        .chain(remarks.notes.iter().map(note))
        .collect()
}
