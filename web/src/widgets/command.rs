//! A shell command with a button that copies it.

use wasm_bindgen::{JsCast, JsValue};
use web_sys::{HtmlDocument, Node};
use yew::prelude::*;

#[derive(PartialEq, Properties)]
pub struct CommandLineProps {
    /// The command. Any user's text in it must be quoted with `text::shell_word`.
    pub text: AttrValue,
}

#[component]
pub fn CommandLine(props: &CommandLineProps) -> Html {
    let code = use_node_ref();
    let copied = use_state(|| None::<AttrValue>);
    let label = if copied.as_ref() == Some(&props.text) {
        "Copied"
    } else {
        "Copy"
    };
    let onclick = {
        let code = code.clone();
        let text = props.text.clone();
        move |_| {
            if code.get().is_some_and(|node| copy(&node) == Ok(true)) {
                copied.set(Some(text.clone()));
            }
        }
    };
    html! {
        <div class="command">
            <code ref={code}>{&props.text}</code>
            <button class="small" {onclick}>{label}</button>
        </div>
    }
}

/// Copies a node's text by selecting it. `navigator.clipboard` does not exist on plain HTTP, which
/// is how a collector is usually reached.
fn copy(node: &Node) -> Result<bool, JsValue> {
    gloo_utils::window()
        .get_selection()?
        .ok_or(JsValue::NULL)?
        .select_all_children(node)?;
    gloo_utils::document()
        .unchecked_into::<HtmlDocument>()
        .exec_command("copy")
}
