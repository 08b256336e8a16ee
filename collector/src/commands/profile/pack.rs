//! `pmuscope pack`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::Explorer;
use pmuscope_shared::perfdata::attachments::{self, Attachment, Kind};
use pmuscope_shared::profile::PassOptions;
use pmuscope_shared::session::Filter;
use pmuscope_shared::text::{bytes, counted};

use super::input;
use super::symbols::SymbolArgs;
use crate::{binaries, terminal};

/// A larger file is not source that anyone reads.
const MAX_SOURCE: usize = 4 << 20;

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

/// Replaces the recording at `path` by one that also holds its binaries, and gives the number of files in it.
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
        "{} is a pipe's output, unfinished or cut short, so what is added to it would be read as records",
        path.display()
    );
    let only = module
        .map(|name| explorer.symbolized().profile().find_module(name))
        .transpose()?;
    symbols.attach(&mut explorer, &[path.into()], only)?;
    let packed = attachments::list(&old)?;

    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::copy(
        &mut File::open(path)?.take(packed.first().map_or(u64::MAX, |file| file.offset)),
        new.as_file_mut(),
    )?;
    let mut index = Vec::new();
    let mut names = BTreeSet::new();
    let mut add = |path: &str, kind, content: &[u8]| {
        if names.insert(path.to_owned()) {
            index.push(Attachment {
                path: path.into(),
                kind,
                offset: new.stream_position()?,
                size: content.len() as u64,
            });
            new.write_all(content)?;
        }
        io::Result::Ok(())
    };
    for index in explorer.modules(only) {
        let image = explorer.image(index);
        let module = &explorer.symbolized().profile().modules[index as usize];
        // A program goes by its module's path, by which it is found again if it has no build id.
        let program = image.program.as_ref().map(|program| {
            (
                if module.is_file() || module.path == binaries::vdso::NAME {
                    &module.path
                } else {
                    &program.name
                },
                program,
            )
        });
        for (name, binary) in program
            .into_iter()
            .chain(image.debug.as_ref().map(|debug| (&debug.name, debug)))
        {
            add(name, Kind::Binary, binary.content())?;
        }
    }
    for file in packed.iter().filter(|file| file.kind == Kind::Source) {
        add(
            &file.path,
            Kind::Source,
            &old[file.offset as usize..][..file.size as usize],
        )?;
    }
    for file in explorer
        .modules(only)
        .filter(|_| with_source)
        .flat_map(|module| explorer.source_files(module))
    {
        if let Some(content) = binaries::map(file.as_ref())
            .ok()
            .filter(|content| content.len() <= MAX_SOURCE)
        {
            add(&file, Kind::Source, &content)?;
        }
    }
    if !index.is_empty() {
        new.write_all(&attachments::trailer(&index)?)?;
        new.as_file()
            .set_permissions(path.metadata()?.permissions())?;
        new.as_file().sync_all()?;
        new.persist(path)?;
    }
    let (files, size) = (
        counted(index.len(), "file"),
        bytes(index.iter().map(|file| file.size).sum()),
    );
    let list: String = index
        .iter()
        .map(|file| format!("\n  {}", file.path))
        .collect();
    terminal::note(format_args!(
        "packed {files} ({size}) into {}{list}",
        path.display()
    ));
    Ok(index.len())
}
