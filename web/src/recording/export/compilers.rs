//! Profiles for compilers, as downloads.

use pmuscope_shared::export::{Export, ExportFormat, Recipe};
use yew::prelude::*;

use super::ExportsProps;
use crate::recording::engine::{Engine, use_answer};
use crate::recording::file_name;
use crate::recording::protocol::Request;
use crate::widgets::{CommandLine, error, info, save_file, warning, with_code};

/// A format as the page offers it.
struct Offer {
    format: ExportFormat,
    title: &'static str,
    extension: &'static str,
}

const OFFERS: [Offer; 4] = [
    Offer {
        format: ExportFormat::Bolt,
        title: "BOLT",
        extension: "bolt",
    },
    Offer {
        format: ExportFormat::Llvm,
        title: "LLVM",
        extension: "llvm",
    },
    Offer {
        format: ExportFormat::Autofdo,
        title: "AutoFDO, for GCC",
        extension: "autofdo",
    },
    Offer {
        format: ExportFormat::Order,
        title: "Function order, for a linker",
        extension: "order",
    },
];

#[component]
pub fn CompilerExports(
    ExportsProps {
        engine,
        opened,
        module,
    }: &ExportsProps,
) -> Html {
    let outcome = use_state(|| None);
    let module = module.or(opened.main_module);
    let Some(name) = module.and_then(|module| opened.modules.get(module as usize)) else {
        return info("No sample is in any known module, so there is nothing to export.");
    };

    let card = |Offer {
                    format,
                    title,
                    extension,
                }| {
        let file = file_name(name, extension);
        let request = Request::Recipe(format, module.unwrap_or_default(), file.clone());
        let steps = html! { <Steps engine={engine.clone()} {request} /> };

        let engine = engine.clone();
        let set = outcome.setter();
        let onclick = move |_| {
            let file = file.clone();
            let set = set.clone();
            engine.ask(
                &Request::Export(format, module),
                &[],
                move |export: Result<Export, String>| {
                    if let Ok(export) = &export {
                        save_file(&file, "application/octet-stream", export.text.as_bytes());
                    }
                    set.set(Some(((format, module), export.map(|export| export.basis))));
                },
            );
        };

        html! {
            <section class="panel" data-format={extension}>
                <div class="toolbar">
                    <h3 class="grow">{title}</h3>
                    <button class="primary" aria-label={format!("Download: {title}")} {onclick}>
                        {"Download"}
                    </button>
                </div>
                {steps}
                {match outcome.as_ref().filter(|(of, _)| *of == (format, module)) {
                    Some((_, Ok(basis))) => info(basis.clone()),
                    Some((_, Err(message))) => error(html! { <p class="lines">{message}</p> }),
                    None => Html::default(),
                }}
            </section>
        }
    };

    html! {
        <>
            <h2>{"For compilers and linkers: the profile of "}{name}</h2>
            {for OFFERS.map(card)}
        </>
    }
}

#[derive(PartialEq, Properties)]
struct StepsProps {
    engine: Engine,
    request: Request,
}

/// What the program's build lacks, and the commands that use the export.
#[component]
fn Steps(StepsProps { engine, request }: &StepsProps) -> Html {
    match use_answer::<Recipe>(engine, request.clone()) {
        None => Html::default(),
        Some(Err(message)) => error(message),
        Some(Ok(recipe)) => html! {
            <>
                {for recipe.needs.iter().map(|need| warning(need.as_str()))}
                for command in &recipe.commands {
                    <CommandLine text={command.clone()} />
                }
                if let Some(versions) = &recipe.versions {
                    <p class="muted about">{with_code(versions)}</p>
                }
            </>
        },
    }
}
