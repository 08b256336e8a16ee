//! `encode`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::counters::{CatalogTable, Encoder, Event, syntax};
use serde_json::{Value, json};

use super::flags::optional_catalog;
use crate::commands::{CatalogArgs, CpuArgs, Format};
use crate::machine::{Machine, SysDirectory};
use crate::terminal::{self, Table};

#[derive(clap::Args)]
pub struct Args {
    /// Events, as `stat -e` takes them
    #[arg(required = true, value_name = "EVENT")]
    events: Vec<String>,
    /// A copy of a machine's /sys, to encode for its PMUs [default: this machine's; with --cpu, PMUs as the catalog implies]
    #[arg(long, value_name = "ROOT")]
    sysfs: Option<PathBuf>,
    #[command(flatten)]
    cpu: CpuArgs,
    #[command(flatten)]
    catalog: CatalogArgs,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let catalog =
            if self.cpu.cpu.is_some() { Some(self.catalog.open()?) } else { optional_catalog(&self.catalog)? };
        let table = match &catalog {
            Some(catalog) if self.cpu.cpu.is_some() => CatalogTable::new(Some(catalog), Some(self.cpu.model(catalog)?)),
            _ => CatalogTable::for_id(catalog.as_ref(), &Machine::this().host(None).cpu_id),
        };
        let sys = SysDirectory(self.sysfs.clone().unwrap_or("/sys".into()));
        let assumed = self.sysfs.is_none() && self.cpu.cpu.is_some();
        let encoder = if assumed { Encoder::assumed(&table) } else { Encoder::new(&sys, &table) };
        ensure!(!encoder.pmus().is_empty(), "{} has no PMUs in bus/event_source/devices", sys.0.display());
        let mut encoded = Vec::new();
        for text in &self.events {
            let mut events = Vec::new();
            for spec in syntax::parse(text)?.iter().flat_map(|item| &item.events) {
                events.extend(encoder.encode(spec).with_context(|| spec.name())?);
            }
            encoded.push((text, events));
        }
        if assumed {
            terminal::note(
                "without --sysfs, core PMUs are taken to have their usual layout; what depends on the machine is unknown",
            );
        }
        let attrs = |event: &Event| attrs(event, !assumed);
        if self.format == Format::Json {
            let entry = |(text, events): &(_, Vec<Event>)| json!({"event": text, "attrs": events.iter().flat_map(attrs).collect::<Vec<_>>()});
            terminal::print_json(&encoded.iter().map(entry).collect::<Vec<_>>())?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut table = Table::new(&["EVENT", "PMU", ">TYPE", ">CONFIG", ">CONFIG1", ">CONFIG2", "CPUS", "FIELDS"]);
        for attr in encoded.iter().flat_map(|(_, events)| events).flat_map(attrs) {
            table.row(["name", "pmu", "type", "config", "config1", "config2", "cpus", "fields"].map(|key| match &attr
                [key]
            {
                Value::String(text) => text.clone(),
                Value::Null => pmuscope_shared::text::UNKNOWN.into(),
                number => number.to_string(),
            }));
        }
        let mut out = terminal::stdout();
        table.write(&mut out)?;
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The attributes of `event`. Unless it is for a `real` machine, only some of their numbers are known.
fn attrs(event: &Event, real: bool) -> Vec<Value> {
    let fields: Vec<_> = event.fields.iter().map(|(name, value)| format!("{name}={value:#x}")).collect();
    let describe = |attr: &pmuscope_shared::counters::Attr| {
        let [config, config1, config2, config3, _] =
            attr.config.map(|config| (!attr.unpacked).then(|| format!("{config:#x}")));
        let cpus = attr.cpus.as_deref().map(crate::target::ranges).or(real.then(|| "all".into()));
        json!({
            "name": event.name, "pmu": attr.pmu, "type": Some(attr.kind).filter(|&kind| kind != u32::MAX),
            "config": config, "config1": config1, "config2": config2, "config3": config3,
            "cpus": cpus, "fields": fields.join(","), "unit": event.unit, "scale": event.scale,
        })
    };
    event.attrs.iter().map(describe).collect()
}
