//! The frame around every page.

use yew::prelude::*;
use yew_router::prelude::*;

use crate::catalog::WithCatalog;
use crate::catalog_pages::{CatalogPage, ComparePage, EventPage, MetricPage, TopDownPage};
use crate::compare::ChangesPage;
use crate::home::HomePage;
use crate::metrics::{CountsPage, SheetPage};
use crate::recording::RecordingPage;
use crate::route::Route;
use crate::runs::{LivePage, RunPage, RunsPage};
use crate::scroll::use_fresh_start;
use crate::trends::TrendsPage;
use crate::widgets::ThemeButton;

#[component]
pub fn App() -> Html {
    html! {
        <HashRouter>
            <Header />
            <main>
                <Switch<Route> render={page} />
            </main>
        </HashRouter>
    }
}

fn page(route: Route) -> Html {
    let with_catalog = |page: Html| html! { <WithCatalog>{page}</WithCatalog> };
    match route {
        Route::Home => html! { <HomePage /> },
        Route::Catalog => with_catalog(html! { <CatalogPage /> }),
        Route::Event => with_catalog(html! { <EventPage /> }),
        Route::Metric => with_catalog(html! { <MetricPage /> }),
        Route::TopDown => with_catalog(html! { <TopDownPage /> }),
        Route::Compare => with_catalog(html! { <ComparePage /> }),
        Route::Sheet => with_catalog(html! { <SheetPage /> }),
        Route::Counts => with_catalog(html! { <CountsPage /> }),
        Route::Recording => html! { <RecordingPage /> },
        Route::Changes => html! { <ChangesPage /> },
        Route::Runs => html! { <RunsPage /> },
        Route::Run { id } => html! { <RunPage {id} /> },
        Route::Trends => html! { <TrendsPage /> },
        Route::Live => html! { <LivePage /> },
        Route::NotFound => html! {
            <>
                <h1>{"No such page"}</h1>
                <p>
                    <a href={Route::Home.href()}>{"Go to the start page"}</a>
                </p>
            </>
        },
    }
}

#[component]
fn Header() -> Html {
    let route = use_route::<Route>();
    use_fresh_start(route.clone());

    // The tabs of the profiles and of the comparison lead back to the place that the user left.
    let left =
        use_mut_ref(|| [Route::Recording, Route::Changes].map(|route| (route.href(), route)));
    if let Some((href, _)) = left
        .borrow_mut()
        .iter_mut()
        .find(|(_, known)| route.as_ref() == Some(known))
    {
        *href = gloo_utils::window().location().hash().unwrap_or_default();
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
        let left = left.borrow();
        let href = left
            .iter()
            .find(|(_, known)| *known == route)
            .map_or(route.href(), |(href, _)| href.clone());
        html! { <a {href} aria-current={current}>{title}</a> }
    };
    let tabs = [
        (Route::Catalog, "Catalog"),
        (Route::Counts, "Metrics"),
        (Route::Recording, "Profiles"),
        (Route::Changes, "Compare"),
        (Route::Runs, "Runs"),
        (Route::Trends, "Trends"),
        (Route::Live, "Live"),
    ];

    html! {
        <header class="top">
            <a class="brand" href={Route::Home.href()}>
                {"pmu"}
                <span>{"scope"}</span>
            </a>
            <nav class="tabs" aria-label="Sections">{for tabs.into_iter().map(tab)}</nav>
            <ThemeButton />
        </header>
    }
}
