//! What the catalog's pages share: their tabs and the data's notice.

use pmuscope_shared::catalog::NOTICE;
use serde::{Deserialize, Serialize};
use yew::prelude::*;
use yew_router::prelude::*;

use super::catalog;
use crate::route::{Route, use_query};

/// The part of the query that goes along from tab to tab.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Cpu {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cpu: String,
}

#[component]
pub fn Tabs() -> Html {
    let cpu = use_query::<Cpu>();
    let current = use_route::<Route>();
    let tabs = [
        (Route::Catalog, "Events and metrics"),
        (Route::TopDown, "Top-down tree"),
        (Route::Compare, "Compare CPUs"),
        (Route::Sheet, "TMA sheet"),
    ];
    html! {
        <nav class="tabs" aria-label="Views of the catalog">
            for (route, title) in tabs {
                <a
                    href={route.href_with(&*cpu)}
                    aria-current={(current.as_ref() == Some(&route)).then_some("page")}
                >
                    {title}
                </a>
            }
        </nav>
    }
}

pub fn notice() -> Html {
    let version = catalog()
        .kernel_version()
        .map_or("The kernel's version is not known.".into(), |it| {
            format!("Linux {it}.")
        });
    html! { <p class="muted source">{NOTICE}{" "}{version}</p> }
}

/// The way back from an item's page to its CPU's list.
pub fn crumbs(cpu: &str, title: &str) -> Html {
    html! {
        <p class="crumbs">
            <a href={Route::Catalog.href()}>{"Catalog"}</a>
            {" / "}
            <a href={Route::Catalog.href_with(&Cpu { cpu: cpu.into() })}>{title}</a>
        </p>
    }
}
