//! `pmuscope catalog`

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pmuscope_shared::catalog::{Catalog, Codec, FORMAT_VERSION, Import, ModelKind, NOTICE, import};
use pmuscope_shared::text::thousands;
use serde_json::json;

use crate::commands::{CatalogArgs, Format};
use crate::event_data::{self, EventTree, KERNEL_REPOSITORY, KERNEL_TAG};
use crate::terminal::{self, Table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a catalog file from the kernel's tools/perf/pmu-events/arch
    Build {
        /// That folder, or a kernel tree
        dir: PathBuf,
        /// The file to write
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        build: BuildArgs,
    },
    /// Get the event data, and make from it the catalog that your commands then use
    Update {
        /// A kernel tree or tarball [default: a sparse git checkout, else the distribution's
        /// linux-source package]
        source: Option<PathBuf>,
        /// The kernel tag to check out
        #[arg(long, default_value = KERNEL_TAG, conflicts_with = "source")]
        tag: String,
        /// The git repository to check it out from
        #[arg(long, value_name = "URL", default_value = KERNEL_REPOSITORY, conflicts_with = "source")]
        repository: String,
        /// Write this file, and leave your own catalog as it is
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        build: BuildArgs,
    },
    /// Write a catalog without compression, which the build then compresses as a whole for browsers
    #[command(hide = true)]
    Inflate {
        #[command(flatten)]
        catalog: CatalogArgs,
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Parse and resolve every metric and threshold, and list what does not resolve
    Check(super::check::Args),
    /// Say which catalog is in force and what it holds
    Info {
        /// List its CPUs too
        #[arg(long)]
        cpus: bool,
        #[command(flatten)]
        catalog: CatalogArgs,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
}

#[derive(clap::Args)]
pub struct BuildArgs {
    /// Keep only these architectures: x86, arm64, powerpc, riscv, s390
    #[arg(long, value_delimiter = ',')]
    arch: Vec<String>,
    /// Ways to store the tables, in order of preference: zlib, none
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "zlib,none"
    )]
    compress: Vec<String>,
    /// The version of Linux that the data is from [default: read from the tree's Makefile]
    #[arg(long, value_name = "VERSION")]
    kernel_version: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Build { dir, output, build } => build.run(|| EventTree::read(&dir), &output),
            Command::Update {
                source,
                tag,
                repository,
                output,
                build,
            } => {
                let output = output.map_or_else(event_data::user_catalog, Ok)?;
                build.run(
                    || {
                        source.map_or_else(
                            || event_data::download(&repository, &tag),
                            |it| EventTree::read(&it),
                        )
                    },
                    &output,
                )
            }
            Command::Inflate { catalog, output } => {
                event_data::save_catalog(&catalog.open()?.recoded(Codec::None)?, &output)
            }
            Command::Check(args) => super::check::run(args),
            Command::Info {
                cpus,
                catalog,
                format,
            } => describe(
                &catalog.open()?,
                event_data::catalog_file(catalog.catalog.as_deref()).as_deref(),
                cpus,
                format,
            ),
        }
    }
}

impl BuildArgs {
    fn run(&self, read: impl FnOnce() -> Result<EventTree>, output: &Path) -> Result<()> {
        // The names are in order of preference, and the first one that we have is used.
        let known = self
            .compress
            .iter()
            .enumerate()
            .find_map(|(at, name)| Some((at, Codec::named(name)?)));
        let (at, codec) = known.with_context(|| {
            format!(
                "--compress {} names neither zlib nor none",
                self.compress.join(",")
            )
        })?;
        if at > 0 {
            terminal::warn(format_args!(
                "there is no compression {}; using {}",
                self.compress[..at].join(" or "),
                codec.name()
            ));
        }

        let tree = read()?;
        let kernel_version = self
            .kernel_version
            .as_deref()
            .or(tree.kernel_version.as_deref());
        let catalog = Catalog::open(import(&Import {
            files: &tree.files,
            architectures: &self.arch,
            kernel_version,
            codec,
        })?)?;

        event_data::save_catalog(&catalog, output)?;
        describe(&catalog, Some(output), false, self.format)
    }
}

fn describe(catalog: &Catalog, file: Option<&Path>, list_cpus: bool, format: Format) -> Result<()> {
    let models = catalog.models();
    let cpus = models
        .iter()
        .filter(|model| model.kind() == ModelKind::Cpu)
        .count();
    let architectures: BTreeSet<_> = models
        .iter()
        .filter(|it| it.kind() != ModelKind::Common)
        .map(|it| it.architecture())
        .collect();
    let events: usize = models.iter().map(|model| model.events).sum();
    let metrics: usize = models.iter().map(|model| model.metrics).sum();

    if format == Format::Json {
        let models = models.iter().map(|model| {
            let ids: Vec<_> = model.id_patterns().collect();
            json!({
                "cpu": model.id,
                "title": model.title(),
                "ids": ids,
                "events": model.events,
                "metrics": model.metrics,
            })
        });
        return Ok(terminal::print_json(&json!({
            "file": file.map(Path::to_string_lossy),
            "bytes": catalog.bytes().len(),
            "format_version": FORMAT_VERSION,
            "compression": catalog.codec().name(),
            "kernel_version": catalog.kernel_version(),
            "architectures": architectures,
            "events": events,
            "metrics": metrics,
            "models": models.collect::<Vec<_>>(),
            "notice": NOTICE,
        }))?);
    }

    let mut out = terminal::stdout();
    let mut table = Table::new(&["", ""]);
    table.row([
        "Catalog",
        &file.map_or("built into this binary".into(), Path::to_string_lossy),
    ]);
    table.row([
        "Size",
        &format!(
            "{} bytes, compression {}",
            thousands(catalog.bytes().len() as u64),
            catalog.codec().name()
        ),
    ]);
    table.row([
        "Linux",
        catalog.kernel_version().unwrap_or("unknown version"),
    ]);
    table.row([
        "CPUs",
        &format!("{cpus} ({})", Vec::from_iter(architectures).join(", ")),
    ]);
    table.row(["Events", &thousands(events as u64)]);
    table.row(["Metrics", &thousands(metrics as u64)]);
    table.write(&mut out)?;

    if list_cpus {
        let mut table = Table::new(&["CPU", "Name", ">Events", ">Metrics"]);
        for model in models {
            table.row([
                model.id.clone(),
                model.title(),
                thousands(model.events as u64),
                thousands(model.metrics as u64),
            ]);
        }
        writeln!(out)?;
        table.write(&mut out)?;
    }

    writeln!(out, "\n{NOTICE}")?;
    Ok(out.flush()?)
}
