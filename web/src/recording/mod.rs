//! The view of a perf.data.

use yew::prelude::*;

#[derive(PartialEq, Properties)]
pub struct RecordingProps {
    /// The id of a recording on the server. Without one, the page asks for a file.
    #[prop_or_default]
    pub stored: Option<AttrValue>,
}

#[component]
pub fn RecordingPage(_props: &RecordingProps) -> Html {
    html! { <p>{"This view is not built yet."}</p> }
}
