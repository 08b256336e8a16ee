//! The profile as files for other tools.

mod compilers;
mod stacks;

use std::rc::Rc;

use pmuscope_shared::address::ModuleId;
use yew::prelude::*;

use self::compilers::CompilerExports;
use self::stacks::StackExports;
use super::engine::Engine;
use super::protocol::Opened;

#[derive(Clone, PartialEq, Properties)]
pub struct ExportsProps {
    pub engine: Engine,
    pub opened: Rc<Opened>,
    pub module: Option<ModuleId>,
}

#[component]
pub fn Exports(props: &ExportsProps) -> Html {
    let mut parts = [
        html! { <StackExports ..props.clone() /> },
        html! { <CompilerExports ..props.clone() /> },
    ];
    if props.opened.has_branch_stacks {
        parts.reverse();
    }
    html! { <div class="exports">{for parts}</div> }
}
