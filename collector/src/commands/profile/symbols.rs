//! The flags that tell where a recording's binaries are.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use pmuscope_shared::Explorer;
use pmuscope_shared::address::ModuleId;
use pmuscope_shared::profile::FindImage;
use pmuscope_shared::session::{Leniency, Offered};

use crate::binaries::debuginfod::Debuginfod;
use crate::binaries::{self, Places, Search, SourceMap, SourceSearch};
use crate::client::Client;
use crate::terminal;

#[derive(Clone, Default, clap::Args)]
pub struct SymbolArgs {
    /// A program, library, debug file, .dwo, .dwp, vmlinux, .ko, copy of /proc/kallsyms,
    /// perf-PID.map or jit-PID.dump; may be repeated
    #[arg(long, visible_aliases = ["vmlinux", "kallsyms"], short_alias = 'k', value_name = "FILE")]
    binary: Vec<PathBuf>,
    /// Look for the recorded paths below this folder
    #[arg(long, value_name = "DIR")]
    symfs: Option<PathBuf>,
    /// perf's build-id cache [default: ~/.debug]
    #[arg(long, value_name = "DIR", env = "PERF_BUILDID_DIR")]
    buildid_dir: Option<PathBuf>,
    /// For `pack --source` and --open: the sources that were compiled below OLD are now below NEW;
    /// may be repeated
    #[arg(long, value_name = "OLD=NEW")]
    source_map: Vec<SourceMap>,
    /// Use a --binary even if it is another build than the one that ran, and sources that were
    /// edited since
    #[arg(short, long)]
    force: bool,
    /// The server that the recordings come from, which may have their binaries.
    #[arg(skip)]
    pub server: Option<Client>,
}

impl SymbolArgs {
    /// As if only `--binary` and `--symfs` were given.
    pub fn of_files(binaries: &[PathBuf], symfs: &Option<PathBuf>) -> Self {
        SymbolArgs {
            binary: binaries.into(),
            symfs: symfs.clone(),
            buildid_dir: std::env::var_os("PERF_BUILDID_DIR").map(PathBuf::from),
            ..SymbolArgs::default()
        }
    }

    /// Whether the user asked for symbols.
    pub fn are_given(&self) -> bool {
        !self.binary.is_empty() || self.symfs.is_some()
    }

    /// Gives `explorer` the files that were named, then those packed into `recordings`, then those
    /// that can be found. A named file that matches no module is taken to be meant for `module`.
    pub fn attach(
        &self,
        explorer: &mut Explorer,
        recordings: &[PathBuf],
        module: Option<ModuleId>,
    ) -> Result<()> {
        let warnings = self.attach_quietly(explorer, recordings, module)?;
        for warning in warnings.iter() {
            terminal::warn(warning);
        }
        Ok(())
    }

    /// As [`Self::attach`], but it leaves the warnings to the caller.
    pub fn attach_quietly(
        &self,
        explorer: &mut Explorer,
        recordings: &[PathBuf],
        module: Option<ModuleId>,
    ) -> Result<Vec<String>> {
        if let Some(symfs) = &self.symfs {
            ensure!(
                symfs.is_dir(),
                "--symfs {} is not a folder",
                symfs.display()
            );
        }

        let mut warnings = Vec::new();
        let mut offered = self.named()?;
        for recording in recordings {
            if let Err(error) = binaries::add_packed(recording, &mut offered) {
                warnings.push(format!("{}: {error:#}", recording.display()));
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

        let mut search = Search::new(self.places(), recorded(recordings));
        if let Some(baseline) = &mut explorer.baseline {
            search.complete(baseline, &offered);
        }
        // A system-wide recording of another machine has dozens of these, and the hottest matter.
        warnings.extend(search.complete(explorer, &offered).into_iter().take(3));
        warnings.extend(explorer.warnings());
        Ok(warnings)
    }

    /// What finds the files that the stacks of `recording` are unwound by. It opens none until a
    /// stack needs one, and leaves it to `attach` to tell of those that can't be used.
    pub fn finder(&self, recording: &Path) -> FindImage {
        let args = self.clone();
        let recording = recording.to_owned();
        let mut search = Search::new(self.places(), binaries::modified(&recording));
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

    fn places(&self) -> Places {
        let default_cache = || Some(dirs::home_dir()?.join(".debug"));
        Places {
            symfs: self.symfs.clone(),
            cache: self.buildid_dir.clone().or_else(default_cache),
            server: self.server.clone(),
        }
    }

    pub fn source_search(&self) -> SourceSearch {
        SourceSearch {
            places: self.places(),
            maps: self.source_map.clone(),
            force: self.force,
            debuginfod: Debuginfod::from_env(),
        }
    }

    /// Whether a flag is given that only a command which reads sources has a use for.
    pub fn maps_sources(&self) -> bool {
        !self.source_map.is_empty()
    }
}

/// When the oldest of `recordings` was last written.
pub fn recorded(recordings: &[PathBuf]) -> Option<SystemTime> {
    recordings
        .iter()
        .filter_map(|path| binaries::modified(path))
        .min()
}
