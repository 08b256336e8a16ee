//! The files, and the memory without a file, that code ran from.

use serde::Serialize;

use crate::address::{BuildId, FileOffset, RuntimeAddress};
use crate::symbols::jitdump;
use crate::text::{printable, thousands};

/// A program, a library, the kernel, or a process's anonymous memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Module {
    pub path: String,
    pub build_id: Option<BuildId>,
    /// Only the kernel has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchor: Option<Anchor>,
    /// Only a module of the kernel has one: where its offset 0 was in this boot.
    #[serde(skip)]
    pub loaded_at: Option<RuntimeAddress>,
    /// The counts of the edges that start in it.
    pub branches: u64,
    /// The counts of its sampled addresses. `None` if the profile has none of any module.
    pub samples: Option<u64>,
}

impl Module {
    /// Followed by a pid, the path of that process's anonymous memory.
    pub(crate) const ANONYMOUS: &str = "//anon:";

    /// The process whose anonymous memory this is, such as the output of a JIT compiler.
    pub fn anonymous_of(&self) -> Option<u32> {
        self.path.strip_prefix(Self::ANONYMOUS)?.parse().ok()
    }

    /// The pid in its name, if it is the jitdump in which a JIT compiler keeps a copy of its
    /// output.
    pub fn jit_dump_of(&self) -> Option<u32> {
        jitdump::pid_in_name(self.file_path())
    }

    /// The path, less the mark that the kernel adds once the file has been removed.
    pub fn file_path(&self) -> &str {
        self.path.trim_end_matches(" (deleted)")
    }

    /// What the kernel calls it, if it is one of its modules.
    pub fn kernel_name(&self) -> String {
        Module::kernel_name_of(self.name())
    }

    /// What the kernel calls the module `[nf_nat]`, or that of the file `nf-nat.ko.xz`.
    pub fn kernel_name_of(name: &str) -> String {
        let stem = name.split(".ko").next().unwrap_or_default();
        stem.trim_matches(['[', ']']).replace('-', "_")
    }

    /// Whether it is a program or a library, and not the kernel or anonymous memory.
    pub fn is_file(&self) -> bool {
        let is_path = self.path.starts_with('/') && !self.path.starts_with("//");
        is_path && self.loaded_at.is_none() && self.jit_dump_of().is_none()
    }

    /// Whether it is the kernel or one of its modules.
    pub fn is_kernel(&self) -> bool {
        self.anchor.is_some() || self.loaded_at.is_some()
    }

    /// Whether it is a file, and not named as shared libraries are.
    pub fn is_program(&self) -> bool {
        self.is_file() && !self.name().split('.').skip(1).any(|part| part == "so")
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        if self.path.starts_with("//") {
            &self.path
        } else {
            self.path.rsplit('/').next().unwrap_or(&self.path)
        }
    }
}

/// Where a symbol of the kernel was in this boot, which tells how far the kernel was moved.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Anchor {
    pub symbol: String,
    pub address: FileOffset,
}

/// The first few modules, one to a line, with how much of the profile each has.
pub(crate) fn list_modules<'a>(modules: impl Iterator<Item = &'a Module>) -> String {
    let line = |Module {
                    path,
                    build_id,
                    branches,
                    samples,
                    ..
                }: &Module| {
        let id = build_id
            .as_ref()
            .map(|id| format!(", build id {id}"))
            .unwrap_or_default();
        let samples = samples
            .map(|samples| format!(", {} samples", thousands(samples)))
            .unwrap_or_default();
        format!(
            "  {} ({} branches{samples}{id})",
            printable(path),
            thousands(*branches)
        )
    };
    modules.take(8).map(line).collect::<Vec<_>>().join("\n")
}
