//! Choosing a CPU: by vendor and name, by its id, or from /proc/cpuinfo.

use std::collections::BTreeMap;

use pmuscope_shared::catalog::Model;
use yew::prelude::*;

use super::catalog;
use crate::widgets::{self, Select, on_text};

#[derive(PartialEq, Properties)]
pub struct CpuSelectProps {
    #[prop_or(AttrValue::Static("CPU"))]
    pub label: AttrValue,
    /// A model's id, or empty.
    pub value: AttrValue,
    /// What the empty choice is called.
    pub none: AttrValue,
    pub on_change: Callback<String>,
}

/// All models, by vendor.
#[component]
pub fn CpuSelect(props: &CpuSelectProps) -> Html {
    let options = use_memo((), |()| {
        let mut vendors = BTreeMap::<_, Vec<&Model>>::new();
        for model in catalog().models() {
            let vendor = model.vendor();
            let rank = ["Intel", "AMD", "Arm"]
                .iter()
                .position(|common| *common == vendor)
                .unwrap_or(usize::MAX);
            vendors.entry((rank, vendor)).or_default().push(model);
        }
        html! {
            for ((_, vendor), models) in vendors {
                <optgroup label={vendor}>
                    for model in models {
                        <option value={model.id.clone()}>{model.title()}</option>
                    }
                </optgroup>
            }
        }
    });
    let none = vec![(String::new(), props.none.to_string())];
    html! {
        <Select
            label={&props.label}
            options={none}
            value={&props.value}
            on_change={&props.on_change}
        >
            {(*options).clone()}
        </Select>
    }
}

#[derive(PartialEq, Properties)]
pub struct IdentifyProps {
    pub on_change: Callback<String>,
}

/// A field for a CPU id or a pasted /proc/cpuinfo.
#[component]
pub fn Identify(props: &IdentifyProps) -> Html {
    let typed = use_state(String::new);
    let oninput = on_text(Callback::from({
        let typed = typed.setter();
        let on_change = props.on_change.clone();
        move |text: String| {
            if let Some((_, Ok(model))) = identify(&text).first() {
                on_change.emit(model.id.clone());
            }
            typed.set(text);
        }
    }));
    let outcome = |(id, model): (String, Result<&'static Model, String>)| match model {
        Ok(model) => {
            let choose = props.on_change.reform(|_| model.id.clone());
            widgets::info(html! {
                <>
                    <code>{id}</code>
                    {" is "}
                    <button class="link" onclick={choose}>{model.title()}</button>
                </>
            })
        }
        Err(problem) => widgets::warning(problem),
    };
    html! {
        <div class="panel identify">
            <label for="identify">
                {"Type a CPU id, such as "}
                <code>{"GenuineIntel-6-55-7"}</code>
                {" or "}
                <code>{"0x00000000414fd0c1"}</code>
                {", or paste "}
                <code>{"/proc/cpuinfo"}</code>
            </label>
            <textarea id="identify" rows="3" spellcheck="false" value={(*typed).clone()} {oninput} />
            {for identify(&typed).into_iter().map(outcome)}
        </div>
    }
}

/// The ids in `text`, each with its model.
fn identify(text: &str) -> Vec<(String, Result<&'static Model, String>)> {
    let Some(cpus) = catalog().identify_cpus(text) else {
        let problem =
            "That has none of the lines that identify a CPU. Paste a whole processor's block.";
        return vec![(String::new(), Err(problem.into()))];
    };
    cpus.into_iter()
        .map(|cpu| (cpu.id, cpu.model.map_err(|error| error.to_string())))
        .collect()
}
