//! The catalog's pages.

use yew::prelude::*;

#[component]
pub fn CatalogPage() -> Html {
    html! { <p>{"This view is not built yet."}</p> }
}

#[component]
pub fn EventPage() -> Html {
    html! { <CatalogPage /> }
}
