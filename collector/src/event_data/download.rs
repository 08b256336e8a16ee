//! Gets the event data from the kernel's repository or from the distribution. Neither needs root.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::tree::{EventTree, IN_KERNEL, output};
use crate::terminal;

/// A mirror of the kernel that serves partial clones.
pub const KERNEL_REPOSITORY: &str = "https://github.com/torvalds/linux.git";
/// The release whose event data pmuscope is tested with.
pub const KERNEL_TAG: &str = "v7.3";

/// The event data at `tag` of `repository`, or else that of the distribution's newest kernel source
/// package.
pub fn download(repository: &str, tag: &str) -> Result<EventTree> {
    terminal::note(format_args!(
        "getting the event data of Linux {tag} from {repository}"
    ));
    from_git(repository, tag).or_else(|error| {
        terminal::warn(format_args!("{error:#}"));
        from_distribution().context("no source of event data worked; name a kernel tree or tarball")
    })
}

fn from_git(repository: &str, tag: &str) -> Result<EventTree> {
    let folder = TempDir::new()?;
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(folder.path())
            .env("GIT_TERMINAL_PROMPT", "0");
        output(
            git.args([
                "-c",
                "http.lowSpeedLimit=1000",
                "-c",
                "http.lowSpeedTime=60",
            ])
            .args(arguments),
        )
    };

    git(&[
        "clone",
        "--quiet",
        "--depth=1",
        "--filter=blob:none",
        "--sparse",
        "--branch",
        tag,
        "--",
        repository,
        ".",
    ])?;
    git(&["sparse-checkout", "set", IN_KERNEL])?;
    EventTree::read(folder.path())
}

fn from_distribution() -> Result<EventTree> {
    let folder = TempDir::new()?;
    // Use private package lists, because the system's may be missing or stale and only root can
    // update them.
    let lists = folder.path().join("lists");
    fs::create_dir_all(lists.join("partial"))?;

    let apt = |program: &str, arguments: &[&str]| {
        let mut apt = Command::new(program);
        apt.current_dir(folder.path())
            .arg("-o")
            .arg(format!("Dir::State::Lists={}", lists.display()));
        output(
            apt.arg("-o")
                .arg(format!("Dir::Cache={}", folder.path().display()))
                .args(arguments),
        )
    };

    terminal::note("looking for the distribution's newest linux-source package");
    apt("apt-get", &["update", "-o", "Debug::NoLocking=true"])?;
    let names = apt("apt-cache", &["pkgnames", "linux-source-"])?;
    let package = newest(&names).context("the distribution has no linux-source package")?;

    terminal::note(format_args!("downloading {package} (about 150 MB)"));
    apt("apt-get", &["download", package])?;

    terminal::note(format_args!("unpacking {package}"));
    let unpacked = folder.path().join("unpacked");
    output(
        Command::new("dpkg-deb")
            .arg("--extract")
            .arg(file_named(folder.path(), package, ".deb")?)
            .arg(&unpacked),
    )?;
    EventTree::read(&file_named(&unpacked, package, ".tar")?)
}

fn newest(names: &str) -> Option<&str> {
    let version = |name: &str| -> Option<Vec<u32>> {
        name.strip_prefix("linux-source-")?
            .split('.')
            .map(|part| part.parse().ok())
            .collect()
    };
    names
        .lines()
        .filter_map(|name| Some((version(name)?, name)))
        .max()
        .map(|(_, name)| name)
}

fn file_named(folder: &Path, start: &str, part: &str) -> Result<PathBuf> {
    let files = WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let mut named = files.filter(|entry| {
        entry
            .file_name()
            .to_str()
            .is_some_and(|it| it.starts_with(start) && it.contains(part))
    });
    Ok(named
        .next()
        .with_context(|| format!("{start} came without a {part} file"))?
        .into_path())
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_compare_as_numbers() {
        let names = "linux-source-6.8.0\nlinux-source-6.12\nlinux-source-6.1\nlinux-source-extra";
        assert_eq!(super::newest(names), Some("linux-source-6.12"));
    }
}
