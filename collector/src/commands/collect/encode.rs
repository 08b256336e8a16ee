//! `encode`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::counters::{Attr, CatalogTable, Encoder, Event, syntax};
use pmuscope_shared::text::UNKNOWN;
use serde::Serialize;

use super::flags::optional_catalog;
use crate::commands::{CatalogArgs, CpuArgs, Format};
use crate::kernel::attribute;
use crate::machine::{Machine, SysDirectory, Tables};
use crate::target::ranges;
use crate::terminal::{self, Table};

#[derive(clap::Args)]
pub struct Args {
    /// Events, as `stat -e` takes them
    #[arg(required = true, value_name = "EVENT")]
    events: Vec<String>,
    /// A copy of a machine's /sys, to encode for its PMUs [default: this machine's; with --cpu,
    /// PMUs as the catalog implies]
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
        let catalog = if self.cpu.cpu.is_some() {
            Some(self.catalog.open()?)
        } else {
            optional_catalog(&self.catalog)?
        };
        let machine = Machine::this();
        let table = match &catalog {
            Some(catalog) if self.cpu.cpu.is_some() => {
                CatalogTable::new(Some(catalog), Some(self.cpu.model(catalog)?))
            }
            _ => CatalogTable::for_id(catalog.as_ref(), &machine.host(None).cpu_id),
        };

        // With --cpu alone, this machine's PMUs say nothing of that CPU's, so the usual ones are
        // assumed.
        let sys = SysDirectory(self.sysfs.clone().unwrap_or("/sys".into()));
        let assumed = self.sysfs.is_none() && self.cpu.cpu.is_some();
        let tables = Tables::new(&sys, table);
        let encoder = match self.sysfs {
            Some(_) => tables.encoder(&sys),
            None if assumed => Encoder::assumed(&tables.main),
            None => machine.encoder(&tables),
        };
        ensure!(
            !encoder.pmus().is_empty(),
            "{} has no PMUs in bus/event_source/devices",
            sys.0.display()
        );

        let mut encoded = Vec::new();
        for event in &self.events {
            let mut attrs = Vec::new();
            for spec in syntax::parse(event)?.iter().flat_map(|item| &item.events) {
                for event in encoder.encode(spec).with_context(|| spec.name())? {
                    attrs.extend(
                        event
                            .attrs
                            .iter()
                            .map(|attr| Shown::new(&event, attr, assumed)),
                    );
                }
            }
            encoded.push(Encoded { event, attrs });
        }

        if assumed {
            terminal::note(
                "without --sysfs, core PMUs are taken to have their usual layout; what depends on \
                 the machine is unknown",
            );
        }
        match self.format {
            Format::Json => terminal::print_json(&encoded)?,
            Format::Table => print_table(encoded)?,
        }

        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Serialize)]
struct Encoded<'a> {
    /// As typed.
    event: &'a str,
    attrs: Vec<Shown>,
}

/// An attribute. What only the machine can tell is `None` for one that is not at hand.
#[derive(Serialize)]
struct Shown {
    name: String,
    pmu: String,
    r#type: Option<u32>,
    config: Option<String>,
    config1: Option<String>,
    config2: Option<String>,
    config3: Option<String>,
    cpus: Option<String>,
    fields: String,
    /// What its modifiers set, by the kernel's names.
    flags: BTreeMap<&'static str, u64>,
    unit: String,
    scale: Option<f64>,
}

impl Shown {
    fn new(event: &Event, attr: &Attr, assumed: bool) -> Self {
        let fields: Vec<_> = event
            .fields
            .iter()
            .map(|(name, value)| format!("{name}={value:#x}"))
            .collect();
        let [config, config1, config2, config3, _] = attr
            .config
            .map(|config| (!attr.unpacked).then(|| format!("{config:#x}")));

        let modifiers = event.modifiers;
        let set = attribute(attr, event.modifiers);
        let flags = [
            ("exclude_user", set.exclude_user()),
            ("exclude_kernel", set.exclude_kernel()),
            ("exclude_hv", set.exclude_hv()),
            ("exclude_host", set.exclude_host()),
            ("exclude_guest", set.exclude_guest()),
            ("exclude_idle", set.exclude_idle()),
            ("pinned", modifiers.pinned.into()),
            ("exclusive", modifiers.exclusive.into()),
            ("precise_ip", modifiers.precise.into()),
        ];

        Shown {
            flags: flags.into_iter().filter(|&(_, value)| value > 0).collect(),
            name: event.name.clone(),
            pmu: attr.pmu.clone(),
            r#type: Some(attr.kind).filter(|&kind| kind != u32::MAX),
            config,
            config1,
            config2,
            config3,
            cpus: attr
                .cpus
                .as_deref()
                .map(ranges)
                .or((!assumed).then(|| "all".into())),
            fields: fields.join(","),
            unit: event.unit.clone(),
            scale: event.scale,
        }
    }
}

fn print_table(encoded: Vec<Encoded>) -> io::Result<()> {
    let mut table = Table::new(&[
        "EVENT", "PMU", ">TYPE", ">CONFIG", ">CONFIG1", ">CONFIG2", "CPUS", "FIELDS",
    ]);
    for attr in encoded.into_iter().flat_map(|encoded| encoded.attrs) {
        let numbers = [
            attr.r#type.map(|kind| kind.to_string()),
            attr.config,
            attr.config1,
            attr.config2,
            attr.cpus,
        ];
        let numbers = numbers.map(|number| number.unwrap_or(UNKNOWN.into()));
        let flags = attr
            .flags
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let fields: Vec<_> = [attr.fields]
            .into_iter()
            .chain(flags)
            .filter(|it| !it.is_empty())
            .collect();
        table.row(
            [attr.name, attr.pmu]
                .into_iter()
                .chain(numbers)
                .chain([fields.join(" ")]),
        );
    }
    let mut out = terminal::stdout();
    table.write(&mut out)?;
    out.flush()
}
