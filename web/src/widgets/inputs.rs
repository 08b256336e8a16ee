//! Form controls that give their value as a `String`.

use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

/// An `oninput` or `onchange` handler, for an `<input>` or a `<textarea>`, that passes the text on.
pub fn on_text<E: TargetCast + 'static>(callback: Callback<String>) -> Callback<E> {
    callback.reform(|event: E| event.target_unchecked_into::<HtmlInputElement>().value())
}

#[derive(PartialEq, Properties)]
pub struct SelectProps {
    pub label: AttrValue,
    /// The options, each as its value and the text that is shown for it.
    pub options: Vec<(String, String)>,
    pub value: AttrValue,
    pub on_change: Callback<String>,
    /// Markup for more options, after `options`.
    #[prop_or_default]
    pub children: Html,
}

/// A labelled drop-down list.
#[component]
pub fn Select(props: &SelectProps) -> Html {
    let select = use_node_ref();
    // Set the value directly. Once the user has chosen, the `selected` attribute no longer changes
    // the selection, which the Back button must be able to do.
    use_effect({
        let select = select.clone();
        let value = props.value.clone();
        move || {
            if let Some(select) = select.cast::<HtmlSelectElement>() {
                select.set_value(&value);
            }
        }
    });
    html! {
        <label>
            <span class="muted">{&props.label}</span>
            <select ref={select} name={&props.label} onchange={on_text(props.on_change.clone())}>
                for (value, text) in &props.options {
                    <option value={value.clone()}>{text}</option>
                }
                {props.children.clone()}
            </select>
        </label>
    }
}
