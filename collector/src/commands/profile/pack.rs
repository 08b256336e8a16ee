//! `pmuscope pack`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::Explorer;
use pmuscope_shared::perfdata::attachments;
use pmuscope_shared::profile::PassOptions;
use pmuscope_shared::session::Filter;

use super::input;
use super::symbols::SymbolArgs;
use crate::binaries::bundle::Bundle;
use crate::{binaries, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The recording to add them to. perf still reads it afterwards
    #[arg(default_value = "perf.data")]
    file: PathBuf,
    /// Also the source files of the code that ran. Whoever gets the recording can then read them
    #[arg(long)]
    source: bool,
    /// Only the files of this module: its path, file name or build id, or a part of its path
    #[arg(long, visible_alias = "dso", value_name = "M")]
    module: Option<String>,
    #[command(flatten, next_help_heading = "Symbols")]
    symbols: SymbolArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            pack(
                &self.file,
                &self.symbols,
                self.module.as_deref(),
                self.source
            )? > 0,
            "none of the recording's files was found: give --binary or --symfs"
        );
        Ok(ExitCode::SUCCESS)
    }
}

/// Replaces the recording at `path` by one that also holds its binaries, and gives the number of
/// files in it.
pub fn pack(
    path: &Path,
    symbols: &SymbolArgs,
    module: Option<&str>,
    with_source: bool,
) -> Result<usize> {
    let old = binaries::map(path).with_context(|| format!("can't read {}", path.display()))?;
    let mut explorer = Explorer::of(input::read(
        &[path.into()],
        &PassOptions::new(Filter::default()),
        symbols,
    )?);
    ensure!(
        attachments::can_follow(&old),
        "{} is a pipe's output, unfinished or cut short, so what is added to it would be read as \
         records",
        path.display()
    );
    let only = module
        .map(|name| explorer.symbolized().profile().find_module(name))
        .transpose()?;
    symbols.attach(&mut explorer, &[path.into()], only)?;

    let packed = attachments::list(&old)?;
    let records_end = packed.first().map_or(u64::MAX, |file| file.offset);
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::copy(&mut File::open(path)?.take(records_end), new.as_file_mut())?;

    let recorded = binaries::modified(path);
    let mut bundle = Bundle::new(new.as_file_mut());
    for module in explorer.modules(only) {
        bundle.add_binaries(&explorer, module)?;
    }
    bundle.keep_sources(&old)?;
    let sources = symbols.source_search();
    for module in explorer.modules(only).filter(|_| with_source) {
        bundle.add_sources(&explorer, module, &sources, recorded)?;
    }

    let count = bundle.len();
    let (amount, list) = bundle.finish()?;
    if count > 0 {
        let file = new.as_file();
        file.set_permissions(path.metadata()?.permissions())?;
        // The recording's time tells which files have changed since it was made.
        file.set_modified(recorded.context("the recording has no time")?)?;
        file.sync_all()?;
        new.persist(path)?;
    }
    terminal::note(format_args!(
        "packed {amount} into {}{list}",
        path.display()
    ));
    Ok(count)
}
