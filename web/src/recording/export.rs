//! Profiles for compilers, as downloads.

use std::rc::Rc;

use pmuscope_shared::branch::{Export, ExportFormat};
use pmuscope_shared::text::shell_word;
use yew::prelude::*;

use super::engine::Engine;
use super::protocol::{Opened, Request};
use crate::widgets::{CommandLine, error, info, save_file};

/// Each format's title, file extension, and the command that takes `FILE` for `PROGRAM`.
const FORMATS: [(ExportFormat, &str, &str, &str); 4] = [
    (
        ExportFormat::Bolt,
        "BOLT",
        "bolt",
        "llvm-bolt PROGRAM --pa -p FILE -o optimized -reorder-blocks=ext-tsp -reorder-functions=cdsort",
    ),
    (
        ExportFormat::Llvm,
        "LLVM",
        "llvm",
        "llvm-profgen --binary=PROGRAM --unsymbolized-profile=FILE --output=profile.prof",
    ),
    (
        ExportFormat::Autofdo,
        "AutoFDO, for GCC",
        "autofdo",
        "create_gcov --profiler=text --binary=PROGRAM --profile=FILE --gcov=profile.afdo",
    ),
    (
        ExportFormat::Order,
        "Function order, for a linker",
        "order",
        "cc -ffunction-sections -fuse-ld=lld -Xlinker --symbol-ordering-file=FILE *.c",
    ),
];

#[derive(PartialEq, Properties)]
pub struct ExportsProps {
    pub engine: Engine,
    pub opened: Rc<Opened>,
    pub module: Option<u32>,
}

#[component]
pub fn Exports(ExportsProps { engine, opened, module }: &ExportsProps) -> Html {
    let outcome = use_state(|| None);
    let module = module.or(opened.main_module);
    let Some(name) = module.and_then(|module| opened.modules.get(module as usize)) else {
        return info("No sample is in any known module, so there is nothing to export.");
    };
    let card = |(format, title, extension, command): (ExportFormat, &str, &str, &str)| {
        let file = format!("{}.{extension}", name.replace(|c: char| !c.is_alphanumeric() && c != '.' && c != '-', "_"));
        let word = |word: &str| match word
            .strip_suffix("PROGRAM")
            .map(|flag| (flag, format!("./{name}")))
            .or(word.strip_suffix("FILE").map(|flag| (flag, file.clone())))
        {
            Some((flag, value)) => format!("{flag}{}", shell_word(&value)),
            None => word.into(),
        };
        let command = command.split(' ').map(word).collect::<Vec<_>>().join(" ");
        let (engine, set) = (engine.clone(), outcome.setter());
        let onclick = move |_| {
            let (file, set) = (file.clone(), set.clone());
            engine.ask(&Request::Export(format, module), &[], move |export: Result<Export, String>| {
                export.iter().for_each(|export| save_file(&file, "application/octet-stream", export.text.as_bytes()));
                set.set(Some(((format, module), export.map(|export| export.basis))));
            });
        };
        html! {
            <section class="panel" data-format={extension.to_owned()}>
                <div class="toolbar"><h3 class="grow">{title}</h3><button class="primary" {onclick}>{"Download"}</button></div>
                <CommandLine text={command} />
                {match outcome.as_ref().filter(|(of, _)| *of == (format, module)) {
                    Some((_, Ok(basis))) => info(basis.clone()),
                    Some((_, Err(message))) => error(html! { <p class="lines">{message}</p> }),
                    None => Html::default(),
                }}
            </section>
        }
    };
    html! {
        <div class="exports">
            <h2>{"The profile of "}{name}</h2>
            {for FORMATS.map(card)}
        </div>
    }
}
