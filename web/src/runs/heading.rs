//! A stored run's name and labels, and the buttons that rename, download and delete it.

use pmuscope_shared::run::api::{Entry, MAX_TEXT, Rename};
use web_sys::{File, HtmlElement};
use yew::prelude::*;
use yew_router::prelude::*;

use super::pin::PinButton;
use super::request::{on_submit, use_action};
use super::{api, badges};
use crate::route::{Route, use_title};
use crate::widgets::on_text;

#[derive(PartialEq, Properties)]
pub struct HeadingProps {
    pub entry: Entry,
    /// The run's file, once it has been fetched.
    pub file: Option<File>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Showing,
    Renaming,
    Deleting,
}

#[component]
pub fn Heading(props: &HeadingProps) -> Html {
    let entry = use_state(|| props.entry.clone());
    let typed = use_state(String::new);
    let mode = use_state(|| None::<Mode>);
    let action = use_action();
    let navigator = use_navigator().expect("pages are inside the router");
    let url = use_memo(props.file.clone(), |file| {
        Some(gloo_file::ObjectUrl::from(gloo_file::File::from(
            file.clone()?,
        )))
    });
    let focused = use_node_ref();
    use_title(&entry.name);
    // A change of mode removes the control that had the focus, so move the focus to its successor.
    // A page that has just opened is left alone.
    use_effect_with((*mode, focused.clone()), |(mode, focused)| {
        if mode.is_some()
            && let Some(element) = focused.cast::<HtmlElement>()
        {
            let _ = element.focus();
        }
    });

    let enter = |next: Mode| {
        let mode = mode.setter();
        let typed = typed.setter();
        let name = entry.name.clone();
        Callback::from(move |()| {
            typed.set(name.clone());
            mode.set(Some(next));
        })
    };
    let click = |next: Mode| enter(next).reform(|_: MouseEvent| ());
    let onkeydown = enter(Mode::Showing)
        .filter_reform(|event: KeyboardEvent| (event.key() == "Escape").then_some(()));
    let onkeydown = Callback::from(move |event| _ = onkeydown.emit(event));

    let path = format!("runs/{}", entry.id);
    let bar = match mode.unwrap_or(Mode::Showing) {
        Mode::Showing => html! {
            <div class="toolbar" key="showing">
                <h1>{&entry.name}</h1>
                {badges(entry.label_texts())}
                <span class="actions">
                    <button ref={&focused} onclick={click(Mode::Renaming)}>{"Rename"}</button>
                    if let Some(url) = &*url {
                        <a class="button" href={url.to_string()} download={entry.file_name()}>
                            {"Download"}
                        </a>
                    }
                    <PinButton id={entry.id.clone()} />
                    <button onclick={click(Mode::Deleting)}>{"Delete"}</button>
                </span>
            </div>
        },
        Mode::Renaming => {
            let name = typed.clone();
            let on_input = typed.setter();
            let renamed = entry.setter();
            let done = enter(Mode::Showing);
            let save = action.callback(async move |()| {
                let rename = Rename {
                    name: (*name).clone(),
                };
                renamed.set(api::patch(&path, &rename).await?);
                done.emit(());
                Ok(())
            });
            html! {
                <form class="toolbar" key="renaming" onsubmit={on_submit(save)} {onkeydown}>
                    <h1 class="unseen">{"Rename "}{&entry.name}</h1>
                    <input
                        ref={&focused}
                        class="grow"
                        name="name"
                        aria-label="Name"
                        required=true
                        maxlength={MAX_TEXT.to_string()}
                        value={(*typed).clone()}
                        oninput={on_text((move |name| on_input.set(name)).into())}
                    />
                    <span class="actions">
                        <button class="primary">{"Save"}</button>
                        <button type="button" onclick={click(Mode::Showing)}>{"Cancel"}</button>
                    </span>
                </form>
            }
        }
        Mode::Deleting => {
            let delete = action.callback(async move |_: MouseEvent| {
                api::delete(&path)
                    .await
                    .map(|()| navigator.replace(&Route::Runs))
            });
            // Cancel takes the focus, and the place of Delete, so that a second press or click
            // loses nothing.
            html! {
                <div class="toolbar" key="deleting" {onkeydown}>
                    <h1>{"Delete "}{&entry.name}{"?"}</h1>
                    <span class="actions">
                        <button class="danger" onclick={delete}>{"Delete for good"}</button>
                        <button ref={&focused} onclick={click(Mode::Showing)}>{"Cancel"}</button>
                    </span>
                </div>
            }
        }
    };

    html! {
        <>
            <>{bar}</>
            {action.notice()}
        </>
    }
}
