//! The button that pins a stored run, so that retention never removes it.

use serde::Deserialize;
use yew::prelude::*;

use super::api;
use super::request::{use_action, use_load};
use super::stored::RunProps;

#[derive(Deserialize)]
struct Pinned {
    pinned: bool,
}

#[component]
pub fn PinButton(RunProps { id }: &RunProps) -> Html {
    let action = use_action();
    let (state, reload) = use_load(
        id.clone(),
        None,
        async |id: AttrValue, _: Option<&Pinned>| api::get(&format!("runs/{id}")).await.map(Some),
    );
    let Some(Ok(state)) = state else {
        return Html::default();
    };

    let pinned = state.pinned;
    let path = format!("runs/{id}/pin");
    let onclick = action.callback(async move |_: MouseEvent| {
        api::set(&path, !pinned).await?;
        reload.emit(());
        Ok(())
    });
    html! {
        <>
            <button {onclick} title="The server's limits on age and size never remove a pinned run">
                {if pinned { "Unpin" } else { "Pin" }}
            </button>
            {action.notice()}
        </>
    }
}
