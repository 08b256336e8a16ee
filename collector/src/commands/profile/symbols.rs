//! The flags that tell where a recording's binaries are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pmuscope_shared::Explorer;
use pmuscope_shared::profile::FindImage;
use pmuscope_shared::session::{Leniency, Offered};

use crate::binaries::{self, Search};
use crate::terminal;

#[derive(Clone, Default, clap::Args)]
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

        let mut offered = self.named()?;
        for recording in recordings {
            if let Err(error) = binaries::add_packed(recording, &mut offered) {
                terminal::warn(format_args!("{}: {error:#}", recording.display()));
            }
        }
        let refused = explorer.add_offered(
            &offered,
            Leniency {
                module,
                force: self.force,
            },
        );
        if let Some((binary, mismatch)) = refused.first() {
            let force = "\n--force uses it anyway, for the module of its name or of --module";
            bail!(
                "can't use {}: {mismatch}{}",
                binary.name,
                if mismatch.can_be_forced() { force } else { "" }
            );
        }

        let mut search = self.search();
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

    /// What finds the files that the stacks of `recording` are unwound by. It opens none until a stack needs
    /// one, and leaves it to `attach` to tell of those that can't be used.
    pub fn finder(&self, recording: &Path) -> FindImage {
        let args = self.clone();
        let recording = recording.to_owned();
        let mut search = self.search();
        let mut offered = None;

        Box::new(move |module, info| {
            let offered = offered.get_or_insert_with(|| {
                let mut offered = args.named().unwrap_or_default();
                let _ = binaries::add_packed(&recording, &mut offered);
                offered
            });
            let mut image = offered.image_of(module, args.force);
            search.complete_image(module, info, &mut image);
            image
        })
    }

    /// The files of `--binary`.
    fn named(&self) -> Result<Offered> {
        let mut offered = Offered::default();
        for path in &self.binary {
            offered.add_named(
                binaries::open(path).with_context(|| format!("can't use {}", path.display()))?,
            );
        }
        Ok(offered)
    }

    fn search(&self) -> Search {
        let cache = self
            .buildid_dir
            .clone()
            .or_else(|| Some(dirs::home_dir()?.join(".debug")));
        Search::new(self.symfs.clone(), cache)
    }
}
