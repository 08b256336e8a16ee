//! The address of each view. All of it follows the `#`, so the site works on any static host, under any path.

use serde::Serialize;
use serde::de::DeserializeOwned;
use yew::prelude::*;
use yew_router::prelude::*;

/// A page. Its choices (CPU, search, tab) are in the query: see [`use_query`].
#[derive(Clone, Debug, PartialEq, Routable)]
pub enum Route {
    #[at("/")]
    Home,
    #[at("/catalog")]
    Catalog,
    #[at("/catalog/event")]
    Event,
    #[at("/recording")]
    Recording,
    #[at("/recording/:id")]
    StoredRecording { id: String },
    #[at("/runs")]
    Runs,
    #[at("/runs/:id")]
    Run { id: String },
    #[at("/live")]
    Live,
    #[not_found]
    #[at("/not-found")]
    NotFound,
}

impl Route {
    /// The `href` of this page.
    pub fn href(&self) -> String {
        format!("#{}", self.to_path())
    }

    /// The `href` of this page with `query`, a struct of strings and numbers.
    pub fn href_with(&self, query: &impl Serialize) -> String {
        match serde_urlencoded::to_string(query).expect("a query is a flat struct") {
            query if query.is_empty() => self.href(),
            query => format!("{}?{query}", self.href()),
        }
    }
}

/// The state that a page keeps in its address.
#[derive(Clone, PartialEq)]
pub struct Query<Q> {
    value: Q,
    route: Route,
    navigator: Navigator,
}

impl<Q> std::ops::Deref for Query<Q> {
    type Target = Q;

    fn deref(&self) -> &Q {
        &self.value
    }
}

impl<Q: Clone + Serialize + 'static> Query<Q> {
    /// The `href` of this page after `change`.
    pub fn href(&self, change: impl FnOnce(&mut Q)) -> String {
        self.route.href_with(&self.changed(change))
    }

    /// A callback that changes the query as a step that Back undoes.
    pub fn push<T: 'static>(&self, change: impl Fn(&mut Q, T) + 'static) -> Callback<T> {
        let this = self.clone();
        Callback::from(move |input| {
            let query = this.changed(|query| change(query, input));
            this.navigator.push_with_query(&this.route, &query).expect("a query is a flat struct");
        })
    }

    /// A callback that changes the query in place, for keystrokes.
    pub fn replace<T: 'static>(&self, change: impl Fn(&mut Q, T) + 'static) -> Callback<T> {
        let this = self.clone();
        Callback::from(move |input| {
            let query = this.changed(|query| change(query, input));
            this.navigator.replace_with_query(&this.route, &query).expect("a query is a flat struct");
        })
    }

    fn changed(&self, change: impl FnOnce(&mut Q)) -> Q {
        let mut value = self.value.clone();
        change(&mut value);
        value
    }
}

/// Reads the query of the current address. Give `Q` `#[serde(default)]`.
#[hook]
pub fn use_query<Q: Default + DeserializeOwned + 'static>() -> Query<Q> {
    let value = use_location().and_then(|location| location.query::<Q>().ok()).unwrap_or_default();
    let route = use_route().unwrap_or(Route::Home);
    Query { value, route, navigator: use_navigator().expect("pages are inside the router") }
}

/// Names the browser's tab and history entry.
#[hook]
pub fn use_title(title: &str) {
    let title = if title.is_empty() { "pmuscope".into() } else { format!("{title} · pmuscope") };
    use_effect_with(title, |title| gloo_utils::document().set_title(title));
}
