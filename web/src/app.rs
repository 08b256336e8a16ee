//! The frame around every page.

use yew::prelude::*;
use yew_router::prelude::*;

use crate::catalog::WithCatalog;
use crate::catalog_pages::{CatalogPage, ComparePage, EventPage, MetricPage, TopDownPage};
use crate::home::HomePage;
use crate::metrics::{CountsPage, SheetPage};
use crate::recording::RecordingPage;
use crate::route::Route;
use crate::runs::{LivePage, RunPage, RunsPage};
use crate::scroll::use_fresh_start;
use crate::widgets::ThemeButton;

#[component]
pub fn App() -> Html {
    html! {
        <HashRouter>
            <Header />
            <main><Switch<Route> render={page} /></main>
        </HashRouter>
    }
}

fn page(route: Route) -> Html {
    match route {
        Route::Home => html! { <HomePage /> },
        Route::Catalog => html! { <WithCatalog><CatalogPage /></WithCatalog> },
        Route::Event => html! { <WithCatalog><EventPage /></WithCatalog> },
        Route::Metric => html! { <WithCatalog><MetricPage /></WithCatalog> },
        Route::TopDown => html! { <WithCatalog><TopDownPage /></WithCatalog> },
        Route::Compare => html! { <WithCatalog><ComparePage /></WithCatalog> },
        Route::Sheet => html! { <WithCatalog><SheetPage /></WithCatalog> },
        Route::Counts => html! { <WithCatalog><CountsPage /></WithCatalog> },
        Route::Recording => html! { <RecordingPage /> },
        Route::Runs => html! { <RunsPage /> },
        Route::Run { id } => html! { <RunPage {id} /> },
        Route::Live => html! { <LivePage /> },
        Route::NotFound => html! {
            <>
                <h1>{"No such page"}</h1>
                <p><a href={Route::Home.href()}>{"Go to the start page"}</a></p>
            </>
        },
    }
}

#[component]
fn Header() -> Html {
    let route = use_route::<Route>();
    use_fresh_start(route.clone());
    // The tab of the profiles leads back to the place that the user left.
    let profiles = use_mut_ref(|| Route::Recording.href());
    if route == Some(Route::Recording) {
        profiles.replace(gloo_utils::window().location().hash().unwrap_or_default());
    }
    let section = match route {
        Some(Route::Event | Route::Metric | Route::TopDown | Route::Compare | Route::Sheet) => {
            Some(Route::Catalog)
        }
        Some(Route::Run { .. }) => Some(Route::Runs),
        other => other,
    };
    let tab = |(route, title): (Route, &str)| {
        let current = (section.as_ref() == Some(&route)).then_some("page");
        let href = match route {
            Route::Recording => profiles.borrow().clone(),
            _ => route.href(),
        };
        html! { <a {href} aria-current={current}>{title}</a> }
    };
    let tabs = [
        (Route::Catalog, "Catalog"),
        (Route::Counts, "Metrics"),
        (Route::Recording, "Profiles"),
        (Route::Runs, "Runs"),
        (Route::Live, "Live"),
    ];
    html! {
        <header class="top">
            <a class="brand" href={Route::Home.href()}>{"pmu"}<span>{"scope"}</span></a>
            <nav class="tabs" aria-label="Sections">{for tabs.into_iter().map(tab)}</nav>
            <ThemeButton />
        </header>
    }
}
