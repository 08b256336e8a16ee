//! Profiles for compilers, as downloads.

use pmuscope_shared::export::{Export, ExportFormat};
use pmuscope_shared::text::shell_word;
use yew::prelude::*;

use super::ExportsProps;
use crate::recording::file_name;
use crate::recording::protocol::Request;
use crate::widgets::{CommandLine, error, info, save_file};

/// A format as the page offers it.
struct Offer {
    format: ExportFormat,
    title: &'static str,
    extension: &'static str,
    /// The command that takes the file for the program. Both are given as words of the shell.
    command: fn(program: &str, file: &str) -> String,
}

const OFFERS: [Offer; 4] = [
    Offer {
        format: ExportFormat::Bolt,
        title: "BOLT",
        extension: "bolt",
        command: |program, file| {
            format!(
                "llvm-bolt {program} --pa -p {file} -o optimized -reorder-blocks=ext-tsp -reorder-functions=cdsort"
            )
        },
    },
    Offer {
        format: ExportFormat::Llvm,
        title: "LLVM",
        extension: "llvm",
        command: |program, file| {
            format!(
                "llvm-profgen --binary={program} --unsymbolized-profile={file} --output=profile.prof"
            )
        },
    },
    Offer {
        format: ExportFormat::Autofdo,
        title: "AutoFDO, for GCC",
        extension: "autofdo",
        command: |program, file| {
            format!(
                "create_gcov --profiler=text --binary={program} --profile={file} --gcov=profile.afdo"
            )
        },
    },
    Offer {
        format: ExportFormat::Order,
        title: "Function order, for a linker",
        extension: "order",
        command: |_, file| {
            format!(
                "cc -ffunction-sections -fuse-ld=lld -Xlinker --symbol-ordering-file={file} *.c"
            )
        },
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
                    command,
                }| {
        let file = file_name(name, extension);
        let command = command(&shell_word(&format!("./{name}")), &shell_word(&file));
        let (engine, set) = (engine.clone(), outcome.setter());
        let onclick = move |_| {
            let (file, set) = (file.clone(), set.clone());
            engine.ask(
                &Request::Export(format, module),
                &[],
                move |export: Result<Export, String>| {
                    export.iter().for_each(|export| {
                        save_file(&file, "application/octet-stream", export.text.as_bytes())
                    });
                    set.set(Some(((format, module), export.map(|export| export.basis))));
                },
            );
        };
        html! {
            <section class="panel" data-format={extension}>
                <div class="toolbar">
                    <h3 class="grow">{title}</h3>
                    <button class="primary" aria-label={format!("Download: {title}")} {onclick}>{"Download"}</button>
                </div>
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
        <>
            <h2>{"For compilers and linkers: the profile of "}{name}</h2>
            {for OFFERS.map(card)}
        </>
    }
}
