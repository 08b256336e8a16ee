//! Call stacks for other viewers, as downloads.

use pmuscope_shared::export::{StackExport, StackFormat};
use yew::prelude::*;

use super::ExportsProps;
use crate::recording::protocol::{Download, Request};
use crate::widgets::{error, info, save_url, with_code};

/// A format as the page offers it.
struct Offer {
    format: StackFormat,
    title: &'static str,
    file: &'static str,
    about: &'static str,
}

const OFFERS: [Offer; 4] = [
    Offer {
        format: StackFormat::Svg,
        title: "Flame graph",
        file: "flame.svg",
        about: "One picture, with a tooltip on each frame.",
    },
    Offer {
        format: StackFormat::Folded,
        title: "Folded stacks",
        file: "stacks.folded",
        about: "For `flamegraph.pl`, inferno and speedscope.",
    },
    Offer {
        format: StackFormat::Pprof,
        title: "pprof",
        file: "profile.pb.gz",
        about: "For `go tool pprof`, with source lines.",
    },
    Offer {
        format: StackFormat::Firefox,
        title: "Firefox Profiler",
        file: "profile.json",
        about: "Every sample with its time. The recording is read again for it.",
    },
];

/// What became of the last click. The outcome is `None` while the worker is at it.
type Attempt = (StackFormat, Option<Result<Option<String>, String>>);

#[component]
pub fn StackExports(
    ExportsProps {
        engine,
        opened,
        module,
    }: &ExportsProps,
) -> Html {
    let attempt = use_state(|| None::<Attempt>);
    if opened.summary.samples_used() == 0 {
        return Html::default();
    }
    let is_busy = matches!(*attempt, Some((_, None)));
    let mut export = StackExport::default();
    export.module = *module;

    let card = |Offer {
                    format,
                    title,
                    file,
                    about,
                }| {
        let engine = engine.clone();
        let setter = attempt.setter();
        let onclick = move |_| {
            setter.set(Some((format, None)));
            let setter = setter.clone();
            engine.ask(
                &Request::Stacks(format, export),
                &[],
                move |download: Result<Download, String>| {
                    if let Ok(download) = &download {
                        save_url(file, &download.url);
                    }
                    setter.set(Some((format, Some(download.map(|download| download.note)))));
                },
            );
        };
        let outcome = match attempt.as_ref().filter(|(of, _)| *of == format) {
            Some((_, None)) => info("Working…"),
            Some((_, Some(Ok(Some(note))))) => info(note.clone()),
            Some((_, Some(Err(message)))) => error(message.clone()),
            _ => Html::default(),
        };
        html! {
            <section class="panel" data-file={file}>
                <div class="toolbar">
                    <h3>{title}</h3>
                    <span class="muted grow">{with_code(about)}</span>
                    <button
                        class="primary"
                        aria-label={format!("Download: {title}")}
                        disabled={is_busy}
                        {onclick}
                    >
                        {"Download"}
                    </button>
                </div>
                {outcome}
            </section>
        }
    };

    let sampled_in = module.and_then(|module| opened.modules.get(module as usize));
    html! {
        <>
            <h2>
                {"For other viewers: the samples of "}
                {&opened.event}
                {sampled_in.map(|name| format!(" in {name}"))}
            </h2>
            {for OFFERS.map(card)}
        </>
    }
}
