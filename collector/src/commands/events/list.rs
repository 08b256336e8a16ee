//! `pmuscope list`

use std::io::Write;
use std::mem::ManuallyDrop;

use anyhow::Result;
use pmuscope_shared::catalog::{Catalog, CatalogError, Filter, Hit, Index, Kind, Model, raw_code};
use pmuscope_shared::text;
use serde_json::{Value, json};

use crate::commands::{CatalogArgs, CpuArgs, Format};
use crate::terminal::{self, Table};

#[derive(clap::Args)]
pub struct Args {
    /// Words to find in names and descriptions (L2 misses), an event as perf spells it
    /// (cpu_core/cycles/u), a raw code (r20c4), or terms (event=0xc4,umask=0x20)
    query: Vec<String>,
    #[command(flatten)]
    cpu: CpuArgs,
    /// Only what belongs to this PMU, such as cpu_atom or uncore_imc
    #[arg(
        long,
        visible_alias = "unit",
        default_value = "",
        hide_default_value = true
    )]
    pmu: String,
    /// Only events of this topic, or metrics of this group
    #[arg(long, default_value = "", hide_default_value = true)]
    topic: String,
    /// Only events, or only metrics
    #[arg(long, value_parser = ["event", "metric"])]
    kind: Option<String>,
    /// Give everything that is known of each, as for a single match
    #[arg(long, short = 'v', visible_alias = "long-desc")]
    details: bool,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The lists that the output is divided into.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Events,
    KernelEvents,
    Metrics,
}

impl Section {
    fn of(hit: &Hit) -> Self {
        match hit {
            Hit::Event(_) if hit.kernel().is_some() => Section::KernelEvents,
            Hit::Event(_) => Section::Events,
            Hit::Metric(_) => Section::Metrics,
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    // Freeing its records one by one would take a tenth of the command's time.
    let catalog = ManuallyDrop::new(args.catalog.open()?);
    let model = args.cpu.model(&catalog)?;
    let kind = args.kind.as_deref().map(|kind| {
        if kind == "event" {
            Kind::Event
        } else {
            Kind::Metric
        }
    });
    let filter = Filter {
        query: &args.query.join(" "),
        pmu: &args.pmu,
        topic: &args.topic,
        kind,
    };

    let index = Index::with_kernel_events(&catalog, Some(model))?;
    let found = index.find(&filter);
    let hits = found.hits;
    if hits.is_empty() {
        terminal::note(why_nothing(&catalog, model, &index, &filter)?);
    } else if let Some(corrected) = &found.corrected {
        let name = hits[0].name();
        let meant = if name.eq_ignore_ascii_case(corrected) {
            name
        } else {
            corrected
        };
        terminal::note(format_args!(
            "no event or metric of {} matches; did you mean {meant}? These are its matches",
            model.id
        ));
    }

    if args.format == Format::Json {
        let of = |section| {
            hits.iter()
                .filter(|hit| Section::of(hit) == section)
                .map(to_json)
                .collect::<Result<Vec<_>, _>>()
        };
        return Ok(terminal::print_json(&json!({
            "cpu": model.id,
            "corrected": found.corrected,
            "events": of(Section::Events)?,
            "kernel_events": of(Section::KernelEvents)?,
            "metrics": of(Section::Metrics)?,
        }))?);
    }

    let mut out = terminal::stdout();
    if args.details || hits.len() == 1 {
        for hit in &hits {
            write_details(hit, model, &mut out)?;
        }
    } else {
        write_tables(&hits, model, &mut out)?;
    }
    Ok(out.flush()?)
}

fn why_nothing(catalog: &Catalog, model: &Model, index: &Index, filter: &Filter) -> Result<String> {
    if !filter.pmu.is_empty()
        && index
            .search(&Filter {
                pmu: filter.pmu,
                ..Filter::default()
            })
            .is_empty()
    {
        return Ok(format!(
            "{} has no PMU {}; it has {}",
            model.id,
            filter.pmu,
            Vec::from_iter(index.pmus()).join(", ")
        ));
    }
    let mut message = format!("no event or metric of {} matches", model.id);
    let elsewhere: Vec<_> = catalog
        .find_events(None, filter.query)?
        .iter()
        .flat_map(|event| event.models())
        .collect();
    let all = index.search(&Filter::default());
    let near = text::nearest(filter.query, all.iter().map(Hit::name));
    if let Some(other) = elsewhere.first().filter(|_| !elsewhere.contains(&model)) {
        message += &format!("; {} has such an event", other.id);
    } else if !near.is_empty() {
        message += &format!("; did you mean {}?", near.join(" or "));
    }
    Ok(message)
}

fn write_tables(hits: &[Hit], model: &Model, out: &mut impl Write) -> Result<()> {
    let mut sections = [
        (Section::Events, "event"),
        (Section::KernelEvents, "kernel event"),
        (Section::Metrics, "metric"),
    ];
    // The table with the best match comes first.
    sections.sort_by_key(|(section, _)| hits.iter().position(|hit| Section::of(hit) == *section));

    for (section, noun) in sections {
        let mut table = Table::new(&["NAME", "PMU", "SUMMARY"]).fit_terminal();
        let mut count = 0;
        for hit in hits.iter().filter(|hit| Section::of(hit) == section) {
            table.row([hit.name(), hit.pmu(), &hit.summary()?.replace('\n', " ")]);
            count += 1;
        }
        if count > 0 {
            writeln!(
                out,
                "{} of {}\n",
                text::counted(count, noun),
                text::printable(&model.title())
            )?;
            table.write(out)?;
            writeln!(out)?;
        }
    }
    Ok(())
}

fn write_details(hit: &Hit, model: &Model, out: &mut impl Write) -> Result<()> {
    let mut table = Table::new(&["", "", ""]).wrap_terminal();
    let mut row = |name: &str, value: &str| {
        if !value.is_empty() {
            table.row(["", name, &value.replace('\n', " ")]);
        }
    };
    row("Summary", hit.summary()?);
    match hit {
        Hit::Event(event) => {
            row("Description", &event.description()?);
            let aliases = hit.kernel().into_iter().flat_map(|it| it.names().skip(1));
            row("Aliases", &aliases.collect::<Vec<_>>().join(", "));

            let has_code = hit.kernel().is_none() || !event.encoding().is_empty();
            if has_code {
                row("Encoding", &format!("{}/{}/", event.pmu, event.encoding()));
            } else {
                row("PMU", &event.pmu);
            }
            let raw = raw_code(event, model).filter(|(_, whole)| *whole && has_code);
            row(
                "Raw code",
                &raw.map(|(code, _)| format!("r{code:x}"))
                    .unwrap_or_default(),
            );
            row("Topic", &event.topic);
            row("Counters", &event.counters);
            row("Errata", &event.errata);
            row("Notes", &event.notes().join(" "));
        }
        Hit::Metric(metric) => {
            row("Description", &metric.description()?);
            row("PMU", &metric.pmu);
            row("Formula", metric.formula());
            row("Unit", &metric.scale_unit);
            row("Threshold", &metric.threshold);
            row("Groups", &metric.groups().collect::<Vec<_>>().join(", "));
        }
    }
    writeln!(out, "{}", text::printable(hit.name()))?;
    table.write(out)?;
    Ok(writeln!(out)?)
}

fn to_json(hit: &Hit) -> Result<Value, CatalogError> {
    let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    if let (Hit::Event(event), Some(kernel)) = (hit, hit.kernel()) {
        return Ok(json!({
            "pmu": event.pmu,
            "name": event.name,
            "aliases": kernel.names().skip(1).collect::<Vec<_>>(),
            "summary": event.summary()?,
            "supported": kernel.supported,
            "counts_as": kernel.counts_as,
            "encoding": some(event.encoding()),
        }));
    }

    Ok(match hit {
        Hit::Event(event) => json!({
            "pmu": event.pmu,
            "name": event.name,
            "encoding": event.encoding(),
            "topic": event.topic,
            "summary": some(event.summary()?),
            "description": some(&event.description()?),
            "counters": some(&event.counters),
            "period": event.period,
            "pebs": event.pebs,
            "errata": some(&event.errata),
            "deprecated": event.deprecated,
            "experimental": event.experimental,
            "scale_unit": some(&event.scale_unit),
            "compat": some(&event.compat),
        }),
        Hit::Metric(metric) => json!({
            "pmu": metric.pmu,
            "name": metric.name,
            "formula": metric.formula(),
            "threshold": some(&metric.threshold),
            "groups": metric.groups().collect::<Vec<_>>(),
            "summary": some(metric.summary()?),
            "description": some(&metric.description()?),
            "scale_unit": some(&metric.scale_unit),
            "constraint": some(&metric.constraint),
            "compat": some(&metric.compat),
        }),
    })
}
