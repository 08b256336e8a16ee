//! Has the worker read the files, with progress and cancel, and then shows the result.

use std::rc::Rc;

use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

use super::choices::Choices;
use super::debuginfod::{Fetch, Recipient};
use super::explorer::Explorer;
use super::file_list::file_list;
use super::filters::filters;
use super::given::{Extras, use_given};
use super::heading::Heading;
use super::protocol::{Opened, Options, Remark, Request};
use super::session::{Job, State, use_session};
use super::timeline::Threads;
use crate::compare;
use crate::route::{Route, use_query};
use crate::runs::stored_id;
use crate::widgets::{FileDrop, Same, error, warning};

const MAX_REMARKS: usize = 10;

#[derive(PartialEq, Properties)]
pub struct RecordingViewProps {
    /// At least one recording, with any binaries and source files.
    pub files: Vec<File>,
    /// Gets the files that the user opens in place of these, or none when they close them.
    /// Without it the view has no heading, for a page that has its own.
    #[prop_or_default]
    pub on_open: Option<Callback<Vec<File>>>,
}

/// The profile of some files.
#[component]
pub fn RecordingView(RecordingViewProps { files, on_open }: &RecordingViewProps) -> Html {
    let query = use_query::<Choices>();
    let given = use_given();
    let extras = given.get();
    let on_click = |act| given.change(act).reform(|_: MouseEvent| Vec::new());
    // The panes below are drawn again whenever this is another.
    let add = use_memo(given.address.clone(), |_| given.change(Extras::add));
    let add = (*add).clone();

    let all_files = extras.with(files);
    let session = use_session::<Opened>(Job {
        files: all_files.clone(),
        request: Request::Open(Options {
            pass: query.pass(),
            event: None,
            force: extras.force,
        }),
    });
    let compare = use_compare(&all_files, &extras.added);

    // The filters and the timeline stay, and keep the focus, while a change to them has the files
    // read again.
    let last_opened = use_memo(files.clone(), |_| {
        std::cell::RefCell::new(None::<Rc<Opened>>)
    });
    if let State::Open(_, opened) = &*session.state {
        last_opened.replace(Some(opened.clone()));
    }

    let actions = html! {
        <>
            <FileDrop on_files={&add} multiple=true compact=true whole_page={on_open.is_none()}>
                {"Add binary or source"}
            </FileDrop>
            <FileDrop on_files={&add} multiple=true compact=true picks_folder=true>
                {"Add folder"}
            </FileDrop>
            <FileDrop on_files={compare} multiple=true compact=true>
                {"Compare with an older one…"}
            </FileDrop>
        </>
    };
    let remark = |Remark { text, can_force }: &Remark| {
        warning(html! {
            <>
                <p class="lines">{text}</p>
                if *can_force {
                    <button onclick={on_click(|extras, _| extras.force = true)}>
                        {"Use it anyway"}
                    </button>
                }
            </>
        })
    };

    let listed = match &*session.state {
        State::Open(_, opened) => {
            file_list(&opened.files, &all_files, &given.change(Extras::remove))
        }
        _ => Html::default(),
    };

    let recipient = last_opened.borrow().as_ref().map(|opened| {
        let context = Recipient {
            build_ids: opened.build_ids.as_slice().into(),
            on_files: add.clone(),
        };
        (context, opened.lacking.clone())
    });

    let body = match &*session.state {
        State::Reading(_) | State::Stopped(_) => session.progress(),
        State::Refused(why) => error(html! {
            <>
                <p class="lines">{crate::widgets::with_code(why)}</p>
                if extras != Extras::default() {
                    <button onclick={on_click(|extras, _| *extras = Extras::default())}>
                        {"Remove the added files"}
                    </button>
                }
            </>
        }),
        State::Open(engine, opened) => html! {
            <>
                {for opened.remarks.iter().take(MAX_REMARKS).map(remark)}
                <Explorer engine={engine.clone()} opened={opened.clone()} />
            </>
        },
    };

    // The button stays while the files that it fetched are read, and so does its word on those that
    // it could not.
    let body = match recipient {
        None => body,
        Some((context, wanted)) => html! {
            <ContextProvider<Recipient> {context}>
                {body}
                if !wanted.is_empty() {
                    <Fetch
                        label="Get the missing programs and debug information from debuginfod"
                        {wanted}
                    />
                }
            </ContextProvider<Recipient>>
        },
    };

    let filters = last_opened
        .borrow()
        .as_ref()
        .map(|opened| filters(&query, opened, actions));
    let timed = last_opened
        .borrow()
        .clone()
        .filter(|opened| query.destination(opened).is_of_stacks());

    html! {
        <div class="recording">
            if let Some(on_open) = on_open {
                <Heading files={files.clone()} {all_files} {on_open} on_add={add} />
            }
            {filters}
            {listed}
            {query.cpu_list().err().map(warning)}
            if let Some(opened) = timed {
                <Threads opened={Same(opened)} />
            }
            {body}
        </div>
    }
}

/// A callback that opens the Compare view, with the files that it gets as before and the `shown`
/// ones as after. A stored recording goes by its id there, beside what was `added` to it.
#[hook]
fn use_compare(shown: &[File], added: &[File]) -> Callback<Vec<File>> {
    let navigator = use_navigator().expect("pages are inside the router");
    let stored = use_route::<Route>().and_then(stored_id);
    let local = if stored.is_some() { added } else { shown }.to_vec();
    Callback::from(move |older| {
        let local = (!local.is_empty()).then(|| compare::keep(local.clone()));
        let after = Vec::from_iter(stored.clone().into_iter().chain(local));
        let choices = compare::Choices::between(&[compare::keep(older)], &after);
        navigator
            .push_with_query(&Route::Changes, &choices)
            .expect("a query is a flat struct");
    })
}
