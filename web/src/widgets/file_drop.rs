//! A place to drop or pick files.

use gloo_events::{EventListener, EventListenerOptions};
use wasm_bindgen::JsCast;
use web_sys::{EventTarget, File, FileList, HtmlInputElement};
use yew::prelude::*;

use super::folder;

#[derive(PartialEq, Properties)]
pub struct FileDropProps {
    /// Called with the files, of which there is always at least one.
    pub on_files: Callback<Vec<File>>,
    #[prop_or_default]
    pub multiple: bool,
    /// Whether the picker chooses a folder. A dropped folder is accepted whenever `multiple` is
    /// set.
    #[prop_or_default]
    pub picks_folder: bool,
    /// Whether the control is only the size of a button.
    #[prop_or_default]
    pub compact: bool,
    /// Whether a drop anywhere in the window is accepted. At most one control on a page may set
    /// this.
    #[prop_or_default]
    pub whole_page: bool,
    pub children: Html,
}

#[component]
pub fn FileDrop(props: &FileDropProps) -> Html {
    let label = use_node_ref();
    let over = use_state_eq(|| false);
    use_effect_with((props.on_files.clone(), props.whole_page), {
        let label = label.clone();
        let over = over.setter();
        let takes_folders = props.multiple;
        move |(on_files, whole_page)| {
            let target: Option<EventTarget> = if *whole_page {
                Some(gloo_utils::window().into())
            } else {
                label.get().map(Into::into)
            };
            let listeners = target.map(|target| {
                ["dragover", "dragleave", "drop"].map(|kind| {
                    let on_files = on_files.clone();
                    let over = over.clone();
                    let options = EventListenerOptions::enable_prevent_default();
                    EventListener::new_with_options(&target, kind, options, move |event| {
                        let transfer = event
                            .dyn_ref::<DragEvent>()
                            .and_then(DragEvent::data_transfer);
                        let Some(transfer) =
                            transfer.filter(|it| it.types().includes(&"Files".into(), 0))
                        else {
                            return;
                        };
                        event.prevent_default();
                        event.stop_propagation();
                        over.set(kind == "dragover");
                        if kind != "drop" {
                            return;
                        }
                        match folder::entries(&transfer).filter(|_| takes_folders) {
                            Some(entries) => {
                                let on_files = on_files.clone();
                                let over = over.clone();
                                over.set(true);
                                wasm_bindgen_futures::spawn_local(async move {
                                    let files = folder::walk(entries).await;
                                    over.set(false);
                                    emit(&on_files, files);
                                });
                            }
                            None => emit(&on_files, listed(transfer.files())),
                        }
                    })
                })
            });
            move || drop(listeners)
        }
    });

    let onchange = {
        let on_files = props.on_files.clone();
        let picks_folder = props.picks_folder;
        move |event: Event| {
            let input: HtmlInputElement = event.target_unchecked_into();
            let mut files = listed(input.files());
            if picks_folder {
                files = folder::picked(files);
            }
            emit(&on_files, files);
            // Clear the input, or picking the same file again would fire no change event.
            input.set_value("");
        }
    };

    html! {
        <label
            ref={label}
            class={classes!("drop", props.compact.then_some("compact"), over.then_some("over"))}
        >
            <input
                type="file"
                class="unseen"
                multiple={props.multiple}
                webkitdirectory={props.picks_folder}
                {onchange}
            />
            {props.children.clone()}
        </label>
    }
}

fn listed(list: Option<FileList>) -> Vec<File> {
    list.iter()
        .flat_map(|list| (0..list.length()).filter_map(|at| list.get(at)))
        .collect()
}

fn emit(on_files: &Callback<Vec<File>>, files: Vec<File>) {
    if !files.is_empty() {
        on_files.emit(files);
    }
}
