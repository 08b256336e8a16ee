//! Asks the user for the constants that the counts do not record.

use std::collections::BTreeMap;

use pmuscope_shared::metric::Parameter;
use pmuscope_shared::text;
use yew::prelude::*;

use crate::widgets::{Select, on_text};

/// What the user has typed, by parameter. The address holds it as `name:value name:value`.
pub struct Answers(BTreeMap<String, String>);

/// The key of [`Parameter::CpuId`].
const CPU_ID: &str = "cpu_id";
const YES_OR_NO: [&str; 4] = ["smt_on", "core_wide", "target_cpu", "has_pmem"];

impl Answers {
    pub fn read(text: &str) -> Self {
        Answers(
            text.split(' ')
                .filter_map(|pair| pair.split_once(':'))
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }

    /// The answers as the address holds them.
    fn written(&self) -> String {
        let given = self.0.iter().filter(|(_, value)| !value.is_empty());
        let pairs: Vec<String> = given
            .map(|(name, value)| format!("{name}:{value}"))
            .collect();
        pairs.join(" ")
    }

    /// The text of all answers but one.
    pub fn without(mut self, name: &str) -> String {
        self.0.remove(name);
        self.written()
    }

    pub fn numbers(&self) -> impl Iterator<Item = (String, f64)> {
        self.0
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), text::typed_number(value)?)))
    }

    pub fn cpu_id(&self) -> Option<String> {
        self.0.get(CPU_ID).cloned()
    }

    /// A field for each of `open` and for each that has been answered. `on_change` gets the text of
    /// all answers.
    pub fn form(&self, open: &[Parameter], on_change: &Callback<String>) -> Html {
        let answered = self.0.keys().map(|name| {
            if name == CPU_ID {
                Parameter::CpuId
            } else {
                Parameter::Number(name.clone())
            }
        });
        let mut all: Vec<Parameter> = open.iter().cloned().chain(answered).collect();
        all.sort();
        all.dedup();
        html! {
            if !all.is_empty() {
                <div
                    class={classes!("notice", "parameters", (!open.is_empty()).then_some("warning"))}
                >
                    <p>
                        {if open.is_empty() { "What you have said of the machine:" } else { "Some metrics need facts that the counts do not tell:" }}
                    </p>
                    {for all.iter().map(|parameter| self.field(parameter, on_change))}
                </div>
            }
        }
    }

    fn field(&self, parameter: &Parameter, on_change: &Callback<String>) -> Html {
        let name = if let Parameter::Number(name) = parameter {
            name.clone()
        } else {
            CPU_ID.into()
        };
        let value = self.0.get(&name).cloned().unwrap_or_default();
        let is_unreadable =
            name != CPU_ID && !value.is_empty() && text::typed_number(&value).is_none();
        let on_change = on_change.reform({
            let all = self.0.clone();
            let name = name.clone();
            move |value: String| {
                let mut all = all.clone();
                all.insert(name.clone(), value.replace(' ', ""));
                Answers(all).written()
            }
        });
        let options: Vec<(String, String)> = [("", "?"), ("1", "1"), ("0", "0")]
            .map(|(value, text)| (value.into(), text.into()))
            .into();

        html! {
            <div class="toolbar" key={name.clone()}>
                if YES_OR_NO.contains(&name.as_str()) {
                    <Select label={name} {options} {value} {on_change} />
                } else {
                    <label>
                        <span class="muted">{&name}</span>
                        <input {name} size="12" {value} oninput={on_text(on_change)} />
                    </label>
                }
                <span>{parameter.help()}</span>
                if is_unreadable {
                    <span class="badge bad">{"not a plain number"}</span>
                }
            </div>
        }
    }
}
