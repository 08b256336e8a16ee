//! Fetches the catalog, once, when a view first needs it.

use std::cell::Cell;
use std::error::Error;
use std::sync::Arc;

use gloo_net::http::Request;
use pmuscope_shared::catalog::{Catalog, CatalogError, Model};
use pmuscope_shared::metric::{Graph, GraphCache};
use yew::prelude::*;

use crate::widgets;

/// Beside index.html.
const FILE: &str = "pmuscope.catalog";

thread_local! {
    static CATALOG: Cell<Option<&'static Catalog>> = const { Cell::new(None) };
    static GRAPHS: GraphCache = GraphCache::default();
}

/// The catalog. Only views inside [`WithCatalog`] may call this.
pub fn catalog() -> &'static Catalog {
    CATALOG.get().expect("the view is inside WithCatalog")
}

/// The metrics of a model, parsed once.
pub fn graph(model: Option<&Model>) -> Result<Arc<Graph>, CatalogError> {
    GRAPHS.with(|graphs| graphs.of_model(catalog(), model))
}

async fn fetch() -> Result<(), Box<dyn Error>> {
    let response = Request::get(FILE).send().await?;
    if !response.ok() {
        // pmuscope's own server says why in plain text. Another host has only its error page.
        let is_plain = response
            .headers()
            .get("content-type")
            .is_some_and(|kind| kind.starts_with("text/plain"));
        let why = if is_plain {
            response.text().await?
        } else {
            String::new()
        };
        return Err(format!(
            "the server answered {} for {FILE}. {why}",
            response.status()
        )
        .trim()
        .trim_end_matches('.')
        .into());
    }
    let catalog = Catalog::open(response.binary().await?)?;
    if CATALOG.get().is_none() {
        CATALOG.set(Some(Box::leak(Box::new(catalog))));
    }
    Ok(())
}

#[derive(PartialEq, Properties)]
pub struct WithCatalogProps {
    pub children: Html,
}

/// Shows its children once the catalog is there.
#[component]
pub fn WithCatalog(props: &WithCatalogProps) -> Html {
    let outcome = use_state(|| None);
    use_effect_with(outcome.is_none(), {
        let outcome = outcome.setter();
        move |&waiting| {
            if waiting && CATALOG.get().is_none() {
                wasm_bindgen_futures::spawn_local(async move { outcome.set(Some(fetch().await)) });
            }
        }
    });
    match (CATALOG.get(), &*outcome) {
        (Some(_), _) => props.children.clone(),
        (None, Some(Err(error))) => {
            let message = format!("The catalog could not be loaded: {error}. ");
            let outcome = outcome.setter();
            widgets::error(html! {
                <>
                    {message}
                    <button class="small" onclick={move |_| outcome.set(None)}>
                        {"Try again"}
                    </button>
                </>
            })
        }
        (None, _) => html! { <p class="muted" role="status">{"Loading the catalog…"}</p> },
    }
}
