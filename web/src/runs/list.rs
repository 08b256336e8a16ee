//! The page of the stored runs, and the place to drop one.

use pmuscope_shared::run::api::Receipt;
use pmuscope_shared::text::shell_word;
use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

use super::listing::{Index, RunTable};
use super::notices::{Trouble, loading};
use super::request::{use_action, use_load};
use super::stored::open_dropped;
use super::{api, file, token};
use crate::route::{Route, use_title};
use crate::widgets::{self, CommandLine, FileDrop};

/// How often to look for new runs, in milliseconds.
const REFRESH: u32 = 3000;
/// Each so many runs add that time once more.
const RUNS_A_REFRESH: usize = 5000;

#[component]
pub fn RunsPage() -> Html {
    use_title("Runs");
    let navigator = use_navigator().expect("pages are inside the router");
    let action = use_action();
    let period = use_state_eq(|| REFRESH);
    let (listing, reload) = use_load((), Some(*period), async |(), last| Index::fetch(last).await);
    if let Some(Ok(index)) = &listing {
        // A fleet's list changes all the time, and each change fetches the whole of it.
        period.set(REFRESH * (1 + index.len() / RUNS_A_REFRESH) as u32);
    }

    let open = action.callback(async move |files: Vec<File>| {
        let run = file::read_run(&files[0], drop)
            .await
            .map_err(|error| about(&files[0], error))?;
        navigator.push(&open_dropped(run));
        Ok(())
    });

    let duplicates = use_state(Vec::new);
    let store = action.callback({
        let reload = reload.clone();
        let shown = duplicates.setter();
        async move |files: Vec<File>| {
            let mut failures = Vec::new();
            let mut duplicates = Vec::new();
            for file in &files {
                match api::upload::<Receipt>(file).await {
                    Ok(receipt) if receipt.duplicate => duplicates.push((file.name(), receipt.id)),
                    Ok(_) => {}
                    Err(error) => failures.push(about(file, error).to_string()),
                }
            }
            shown.set(duplicates);
            reload.emit(());
            if failures.is_empty() {
                Ok(())
            } else {
                Err(api::Error::Other(failures.join("\n")))
            }
        }
    });

    let connected = matches!(listing, Some(Ok(_)));
    html! {
        <>
            <div class="toolbar">
                <h1>{"Runs"}</h1>
                if connected {
                    <span class="actions">
                        <FileDrop on_files={&open} compact=true whole_page=true>
                            {"Open a run file"}
                        </FileDrop>
                        <FileDrop on_files={store} compact=true multiple=true>
                            {"Upload files"}
                        </FileDrop>
                    </span>
                }
            </div>
            if action.is_busy() {
                {loading("Working", None)}
            }
            {action.notice()}
            {for duplicates.iter().map(duplicate_notice)}
            if connected && token::was_link_refused() {
                {widgets::warning("The server does not let the token of that link read runs, so the page keeps the token that it had.")}
            }
            {match listing {
                None => loading("Loading", None),
                Some(Ok(index)) if index.is_empty() => no_runs(),
                Some(Ok(index)) => html! { <RunTable {index} /> },
                Some(Err(error)) => html! {
                    <>
                        <Trouble {error} retry={reload} />
                        <h2>{"Open a run without a server"}</h2>
                        <CommandLine text="pmuscope stat -I 100 -o program.pmurun -- ./program" />
                        <FileDrop on_files={open} whole_page=true>
                            <strong>{"Drop a run here, or click to pick one"}</strong><br />
                            <span class="muted">{"It is read in this page and sent nowhere."}</span>
                        </FileDrop>
                    </>
                },
            }}
        </>
    }
}

fn duplicate_notice((name, id): &(String, String)) -> Html {
    let link = html! { <a href={Route::Run { id: id.clone() }.href()}>{"that run"}</a> };
    widgets::info(html! {
        <>
            {"The server had "}
            {name}
            {" already, and "}
            {link}
            {" keeps its name and labels."}
        </>
    })
}

fn about(file: &File, error: api::Error) -> api::Error {
    api::Error::Other(format!("{}: {error}", file.name()))
}

fn no_runs() -> Html {
    let url = format!("{}?token=TOKEN", api::server_url());
    let advice = html! {
        <>
            {"No runs yet. "}
            <a href={Route::Live.href()}>{"Count this machine live"}</a>
            {", or send a run from any machine, with the token that the server printed:"}
        </>
    };

    html! {
        <>
            {widgets::info(advice)}
            <CommandLine
                text={format!("pmuscope stat -I 100 --upload {} -- ./program", shell_word(&url))}
            />
            <CommandLine text={format!("pmuscope upload perf.data {}", shell_word(&url))} />
        </>
    }
}
