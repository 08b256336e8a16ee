//! The choice between the system's theme, light and dark.

use yew::prelude::*;

const THEMES: [&str; 3] = ["auto", "light", "dark"];
const KEY: &str = "pmuscope-theme";

fn storage() -> Option<web_sys::Storage> {
    gloo_utils::window().local_storage().ok()?
}

#[component]
pub fn ThemeButton() -> Html {
    let chosen = use_state(|| {
        let saved = storage().and_then(|storage| storage.get_item(KEY).ok()?);
        THEMES
            .iter()
            .position(|theme| saved.as_deref() == Some(theme))
            .unwrap_or(0)
    });
    let theme = THEMES[*chosen];
    use_effect_with(theme, |theme| {
        // With storage off or full, the choice lasts for this visit.
        let _ = gloo_utils::document_element().set_attribute("data-theme", theme);
        if let Some(storage) = storage() {
            let _ = storage.set_item(KEY, theme);
        }
    });
    html! {
        <button class="small" onclick={move |_| chosen.set((*chosen + 1) % THEMES.len())}>
            {"Theme: "}
            {theme}
        </button>
    }
}
