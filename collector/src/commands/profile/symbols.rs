//! The flags that tell where a recording's binaries are.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use pmuscope_shared::branch::{Explorer, Leniency};

use crate::binaries::{self, Search};
use crate::terminal;

#[derive(Default, clap::Args)]
pub struct SymbolArgs {
    /// A program, library, debug file, vmlinux, copy of /proc/kallsyms or perf-PID.map; may be repeated
    #[arg(long, visible_aliases = ["vmlinux", "kallsyms"], short_alias = 'k', value_name = "FILE")]
    binary: Vec<PathBuf>,
    /// Look for the recorded paths below this folder
    #[arg(long, value_name = "DIR")]
    symfs: Option<PathBuf>,
    /// perf's build-id cache [default: ~/.debug]
    #[arg(long, value_name = "DIR", env = "PERF_BUILDID_DIR")]
    buildid_dir: Option<PathBuf>,
    /// Use a --binary even if it is another build than the one that ran
    #[arg(short, long, requires = "binary")]
    force: bool,
}

impl SymbolArgs {
    /// Whether the user asked for symbols.
    pub fn are_given(&self) -> bool {
        !self.binary.is_empty() || self.symfs.is_some()
    }

    /// Gives `explorer` the files that were named, then those packed into `recordings`, then those that can be found.
    /// A named file that matches no module is taken to be meant for `module`.
    pub fn attach(
        &self,
        explorer: &mut Explorer,
        recordings: &[PathBuf],
        module: Option<u32>,
    ) -> Result<()> {
        if let Some(symfs) = &self.symfs {
            ensure!(
                symfs.is_dir(),
                "--symfs {} is not a folder",
                symfs.display()
            );
        }
        let open = |path: &PathBuf| {
            binaries::open(path).with_context(|| format!("can't use {}", path.display()))
        };
        let mut named = self.binary.iter().map(open).collect::<Result<Vec<_>>>()?;
        named.sort_by_key(|binary| !binary.has_code());
        for binary in named {
            explorer
                .add_binary(
                    &binary,
                    Leniency {
                        module,
                        force: self.force,
                    },
                )
                .map_err(|mismatch| {
                    let force =
                        "\n--force uses it anyway, for the module of its name or of --module";
                    anyhow!(
                        "can't use {}: {mismatch}{}",
                        binary.name,
                        if mismatch.can_be_forced() { force } else { "" }
                    )
                })?;
        }
        for recording in recordings {
            match binaries::packed(recording) {
                // One that matches nothing is of a module that a filter has left out.
                Ok(packed) => packed
                    .iter()
                    .for_each(|binary| drop(explorer.add_binary(binary, Leniency::default()))),
                Err(error) => terminal::warn(format_args!("{}: {error:#}", recording.display())),
            }
        }
        let cache = self
            .buildid_dir
            .clone()
            .or_else(|| Some(dirs::home_dir()?.join(".debug")));
        let mut search = Search::new(self.symfs.clone(), cache);
        if let Some(baseline) = &mut explorer.baseline {
            search.complete(baseline);
        }
        // A system-wide recording of another machine has dozens of these, and the hottest matter.
        for (path, mismatch) in search.complete(explorer).iter().take(3) {
            terminal::warn(format_args!("{} is not used: {mismatch}", path.display()));
        }
        explorer.warnings().iter().for_each(terminal::warn);
        Ok(())
    }
}
