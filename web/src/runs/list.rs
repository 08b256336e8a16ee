//! The list of stored runs, and the place to drop one.

use std::collections::BTreeSet;
use std::rc::Rc;

use pmuscope_shared::run::api::{Entry, Filter, Kind, Listing, Receipt};
use pmuscope_shared::run::{self, Run};
use pmuscope_shared::text::{self, shell_word};
use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

use super::request::{Trouble, use_action, use_load};
use super::stored::open_dropped;
use super::{api, local_time, merged};
use crate::route::{Route, use_query, use_title};
use crate::widgets::{self, Column, CommandLine, FileDrop, Same, Select, Table, on_text};

/// How often to look for new runs, in milliseconds.
const REFRESH: u32 = 3000;

#[component]
pub fn RunsPage() -> Html {
    use_title("Runs");
    let (navigator, action) = (use_navigator().expect("pages are inside the router"), use_action());
    let (listing, reload) = use_load((), Some(REFRESH), async |(), last: Option<&Listing>| {
        Ok(Some(api::get::<Listing>("runs").await?).filter(|listing| last != Some(listing)))
    });
    let open = action.callback({
        let navigator = navigator.clone();
        async move |files: Vec<File>| {
            let start = api::read(&files[0].slice_with_i32_and_i32(0, 8)?).await?;
            if !run::is_run(&start) {
                return Err(api::Error::Other(format!(
                    "{} is not a run from `pmuscope stat -o`. A perf.data opens under Branches.",
                    files[0].name()
                )));
            }
            navigator.push(&open_dropped(Run::parse(api::read(&files[0]).await?)?));
            Ok(())
        }
    });
    let store = action.callback({
        let reload = reload.clone();
        async move |files: Vec<File>| {
            for file in &files {
                api::upload::<Receipt>(file).await?;
                reload.emit(());
            }
            Ok(())
        }
    });
    let connected = matches!(listing, Some(Ok(_)));
    html! {
        <>
            <div class="toolbar">
                <h1 class="grow">{"Runs"}</h1>
                if connected {
                    <FileDrop on_files={&open} compact=true whole_page=true>{"Open a run file"}</FileDrop>
                    <FileDrop on_files={store} compact=true multiple=true>{if action.is_busy() { "Working…" } else { "Upload files" }}</FileDrop>
                }
            </div>
            {action.notice()}
            {match listing {
                None => html! { <p class="muted">{"Loading…"}</p> },
                Some(Ok(listing)) if listing.runs.is_empty() => no_runs(),
                Some(Ok(listing)) => html! { <List {listing} /> },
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

fn no_runs() -> Html {
    let url = format!("{}?token=TOKEN", api::server_url());
    html! {
        <>
            {widgets::info(html! { <>{"No runs yet. "}<a href={Route::Live.href()}>{"Count this machine live"}</a>{", or send a run from any machine, with the token that the server printed:"}</> })}
            <CommandLine text={format!("pmuscope stat -I 100 --upload {} -- ./program", shell_word(&url))} />
            <CommandLine text={format!("pmuscope upload perf.data {}", shell_word(&url))} />
        </>
    }
}

#[derive(PartialEq, Properties)]
struct ListProps {
    listing: Same<Listing>,
}

fn labels(entry: &Entry) -> impl Iterator<Item = String> {
    entry.labels.iter().map(|(key, value)| format!("{key}={value}"))
}

#[component]
fn List(ListProps { listing }: &ListProps) -> Html {
    let filter = use_query::<Filter>();
    let rows = use_memo((listing.clone(), (*filter).clone()), |(listing, filter)| {
        listing.runs.iter().filter(|entry| filter.matches(entry)).cloned().collect::<Vec<_>>()
    });
    let recordings = rows.iter().filter(|entry| entry.kind == Kind::Recording).count();
    let columns = use_memo((), |()| columns());
    // A fact in which no two runs differ needs no filter.
    let choice = |label: &'static str, chosen: &str, facts: fn(&Entry) -> Vec<String>, set: fn(&mut Filter, String)| {
        let mut values: BTreeSet<String> = listing.runs.iter().flat_map(facts).chain([chosen.into()]).collect();
        values.remove("");
        let differ = !chosen.is_empty()
            || listing.runs.iter().any(|entry| facts(entry).len() < values.len() || facts(entry) == [""]);
        let options: Vec<_> = [(String::new(), "any".into())]
            .into_iter()
            .chain(values.iter().map(|it| (it.clone(), it.clone())))
            .collect();
        html! { if differ && !values.is_empty() { <Select {label} {options} value={chosen.to_string()} on_change={filter.push(set)} /> } }
    };
    html! {
        <>
            <div class="toolbar run-filters">
                <input class="grow" type="search" aria-label="Search the runs" placeholder="Search names, hosts and labels"
                       value={filter.q.clone()} oninput={on_text(filter.replace(|filter, text| filter.q = text))} />
                {choice("Host", &filter.host, |it| vec![it.host.hostname.clone()], |filter, value| filter.host = value)}
                {choice("CPU", &filter.cpu, |it| vec![it.host.cpu.clone()], |filter, value| filter.cpu = value)}
                {choice("Kernel", &filter.kernel, |it| vec![it.host.kernel.clone()], |filter, value| filter.kernel = value)}
                {choice("Catalog", &filter.catalog, |it| vec![it.host.catalog.clone()], |filter, value| filter.catalog = value)}
                {choice("Label", &filter.label, |it| labels(it).collect(), |filter, value| filter.label = value)}
            </div>
            if rows.is_empty() {
                {widgets::info(html! { <>{"No run matches. "}<a href={Route::Runs.href()}>{"Show all"}</a></> })}
            } else {
                <Table<Entry> name="runs" rows={Rc::clone(&rows)} {columns} keep_scroll=true />
                if recordings > 1 {
                    <a class="button" href={merged::route(&filter).href()}>{format!("Open these {recordings} recordings merged")}</a>
                }
            }
        </>
    }
}

fn columns() -> Vec<Column<Entry>> {
    let link = |entry: &Entry| html! { <a href={Route::Run { id: entry.id.clone() }.href()}>{&entry.name}</a> };
    let badges = |entry: &Entry| labels(entry).map(|label| html! { <span class="badge">{label}</span> }).collect();
    vec![
        Column::text("Name", |it: &Entry| it.name.clone()).view(link),
        Column::text("Kind", |it: &Entry| if it.kind == Kind::Counts { "counts" } else { "recording" }.into())
            .width(84),
        Column::text("Stored", |it: &Entry| local_time(it.received_ms as f64)).width(166),
        Column::number("Seconds", text::number, |it: &Entry| it.seconds).width(84),
        Column::text("Host", |it: &Entry| it.host.hostname.clone()).width(110),
        Column::text("CPU", |it: &Entry| it.host.cpu.clone()).width(190),
        Column::text("Kernel", |it: &Entry| it.host.kernel.clone()).width(130),
        Column::text("Labels", |it: &Entry| labels(it).collect::<Vec<_>>().join(",")).view(badges).width(190),
        Column::number("Size", |size| text::bytes(size as u64), |it: &Entry| Some(it.bytes as f64)).width(90),
    ]
}
