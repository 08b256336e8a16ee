//! Reads the event files of a kernel tree or tarball.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use walkdir::WalkDir;

/// Where the event data is in a kernel tree.
pub(super) const IN_KERNEL: &str = "tools/perf/pmu-events/arch";
/// The limit on the size of the event data. Linux 7.3 has under 30 MiB.
const MAX_BYTES: u64 = 512 << 20;

/// The content of `tools/perf/pmu-events/arch`.
pub struct EventTree {
    /// Each file's bytes, by its path below that folder.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The version from the kernel's Makefile, if the tree has one.
    pub kernel_version: Option<String>,
}

impl EventTree {
    /// Reads a kernel tarball, a kernel tree, or any folder of one on the way to the event data.
    pub fn read(path: &Path) -> Result<Self> {
        let is_folder = fs::metadata(path)
            .with_context(|| path.display().to_string())?
            .is_dir();
        if is_folder {
            Self::from_folder(path)
        } else {
            Self::from_tarball(path)
        }
    }

    fn from_folder(path: &Path) -> Result<Self> {
        let ways = [IN_KERNEL, "perf/pmu-events/arch", "pmu-events/arch", "arch"];
        let root = ways
            .iter()
            .map(|way| path.join(way))
            .find(|root| root.is_dir())
            .unwrap_or_else(|| path.into());

        let mut files = BTreeMap::new();
        let mut total = 0;
        // The deepest file is ARCH/VENDOR/MODEL/sys/NAME.json.
        for entry in WalkDir::new(&root).max_depth(5).follow_links(true) {
            let entry = entry?;
            let name = entry
                .path()
                .strip_prefix(&root)?
                .to_string_lossy()
                .into_owned();
            if entry.file_type().is_file()
                && (name.ends_with(".json") || name.ends_with("mapfile.csv"))
            {
                total += entry.metadata()?.len();
                ensure!(
                    total <= MAX_BYTES,
                    "{} has more than the limit of {} MiB of JSON",
                    root.display(),
                    MAX_BYTES >> 20
                );
                files.insert(
                    name,
                    fs::read(entry.path()).with_context(|| entry.path().display().to_string())?,
                );
            }
        }

        let root = root.canonicalize()?;
        let kernel = root
            .ancestors()
            .nth(4)
            .filter(|_| root.ends_with(IN_KERNEL));
        Ok(EventTree {
            files,
            kernel_version: kernel.and_then(kernel_version),
        })
    }

    fn from_tarball(path: &Path) -> Result<Self> {
        let folder = TempDir::new()?;
        let mut tar = Command::new("tar");
        tar.args([
            "--extract",
            "--strip-components=1",
            "--no-same-owner",
            "--force-local",
            "--file",
        ])
        .arg(path);
        tar.arg("--directory").arg(folder.path()).args([
            "--wildcards",
            "--no-wildcards-match-slash",
            "*/Makefile",
        ]);
        output(tar.arg(format!("*/{IN_KERNEL}")))
            .with_context(|| format!("{} is not a kernel tarball", path.display()))?;
        Self::from_folder(folder.path())
    }
}

fn kernel_version(kernel: &Path) -> Option<String> {
    let makefile = fs::read_to_string(PathBuf::from(kernel).join("Makefile")).ok()?;
    let value = |name| {
        makefile
            .lines()
            .find_map(|line| line.split_once('=').filter(|(left, _)| left.trim() == name))
    };
    let [major, minor, patch, extra] = ["VERSION", "PATCHLEVEL", "SUBLEVEL", "EXTRAVERSION"]
        .map(|name| Some(value(name)?.1.trim()));
    Some(format!(
        "{}.{}.{}{}",
        major?,
        minor?,
        patch?,
        extra.unwrap_or_default()
    ))
}

/// Runs `command` and returns its standard output. If it fails, the error holds the last line of
/// its standard error.
pub(super) fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {program}"))?;

    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        said.lines().last().unwrap_or("it gave no reason")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
