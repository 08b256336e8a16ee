//! The address of each view. All of it follows the `#`, so the site works on any static host, under
//! any path.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use yew::prelude::*;
use yew_router::history::{HashHistory, History};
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
    #[at("/catalog/metric")]
    Metric,
    #[at("/catalog/top-down")]
    TopDown,
    #[at("/catalog/compare")]
    Compare,
    #[at("/sheet")]
    Sheet,
    #[at("/counts")]
    Counts,
    #[at("/recording")]
    Recording,
    #[at("/compare")]
    Changes,
    #[at("/runs")]
    Runs,
    #[at("/runs/:id")]
    Run { id: String },
    #[at("/trends")]
    Trends,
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

/// The state that a view keeps in the address. Several views on a page may each have their own
/// keys.
#[derive(Clone, PartialEq)]
pub struct Query<Q> {
    value: Q,
    /// The keys of other views.
    others: Pairs,
    route: Route,
    navigator: Navigator,
}

impl<Q> std::ops::Deref for Query<Q> {
    type Target = Q;

    fn deref(&self) -> &Q {
        &self.value
    }
}

impl<Q: Default + DeserializeOwned + Serialize> Query<Q> {
    fn at(location: &Location, navigator: Navigator) -> Self {
        let value = location.query::<Q>().unwrap_or_default();
        let all = location.query::<Pairs>().unwrap_or_default();
        Query {
            others: without(all, &pairs(&value)),
            value,
            route: Route::recognize(location.path()).unwrap_or(Route::Home),
            navigator,
        }
    }
}

impl<Q: Clone + Default + DeserializeOwned + Serialize + 'static> Query<Q> {
    /// The `href` of this page after `change`.
    pub fn href(&self, change: impl FnOnce(&mut Q)) -> String {
        self.route.href_with(&self.changed(change))
    }

    /// A callback that changes the query as a step that Back undoes.
    pub fn push<T: 'static>(&self, change: impl Fn(&mut Q, T) + 'static) -> Callback<T> {
        self.callback(change, |navigator, route, query| {
            navigator.push_with_query(route, query)
        })
    }

    /// A callback that changes the query in place, for keystrokes.
    pub fn replace<T: 'static>(&self, change: impl Fn(&mut Q, T) + 'static) -> Callback<T> {
        self.callback(change, |navigator, route, query| {
            navigator.replace_with_query(route, query)
        })
    }

    /// The address may have changed since the view was drawn, so the callback reads it again.
    /// Otherwise it would undo that change, or bring back a page that the user has left.
    fn callback<T: 'static, E: Debug + 'static>(
        &self,
        change: impl Fn(&mut Q, T) + 'static,
        navigate: fn(&Navigator, &Route, &Pairs) -> Result<(), E>,
    ) -> Callback<T> {
        let route = self.route.clone();
        let navigator = self.navigator.clone();
        Callback::from(move |input| {
            let now = Self::at(&HashHistory::new().location(), navigator.clone());
            if now.route == route {
                let query = now.changed(|query| change(query, input));
                navigate(&navigator, &route, &query).expect("a query is a flat struct");
            }
        })
    }

    fn changed(&self, change: impl FnOnce(&mut Q)) -> Pairs {
        let mut value = self.value.clone();
        change(&mut value);
        let own = pairs(&value);
        without(self.others.clone(), &own)
            .into_iter()
            .chain(own.into_iter().filter(|(_, value)| !value.is_empty()))
            .collect()
    }
}

type Pairs = Vec<(String, String)>;

fn pairs(query: &impl Serialize) -> Pairs {
    let text = serde_urlencoded::to_string(query).expect("a query is a flat struct");
    serde_urlencoded::from_str(&text).expect("it was just written")
}

fn without(mut all: Pairs, own: &Pairs) -> Pairs {
    all.retain(|(key, _)| own.iter().all(|(own, _)| own != key));
    all
}

/// Reads the query of the current address. Give `Q` `#[serde(default)]`.
#[hook]
pub fn use_query<Q: Default + DeserializeOwned + Serialize + 'static>() -> Query<Q> {
    let location = use_location().expect("pages are inside the router");
    let navigator = use_navigator().expect("pages are inside the router");
    Query::at(&location, navigator)
}

/// Names the browser's tab and history entry.
#[hook]
pub fn use_title(title: &str) {
    let title = if title.is_empty() {
        "pmuscope".into()
    } else {
        format!("{title} · pmuscope")
    };
    use_effect_with(title, |title| gloo_utils::document().set_title(title));
}
