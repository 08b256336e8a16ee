//! The dashboard of collected runs.

use yew::prelude::*;

#[component]
pub fn RunsPage() -> Html {
    html! { <p>{"This view is not built yet."}</p> }
}

#[derive(PartialEq, Properties)]
pub struct RunProps {
    pub id: AttrValue,
}

#[component]
pub fn RunPage(_props: &RunProps) -> Html {
    html! { <RunsPage /> }
}

#[component]
pub fn LivePage() -> Html {
    html! { <RunsPage /> }
}
