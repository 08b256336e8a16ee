//! A CPU model: one folder of the kernel's event data.

use serde::{Deserialize, Serialize};

/// The first table's only record.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Header {
    pub kernel_version: Option<String>,
    pub models: Vec<Model>,
}

/// A set of events and metrics that belong to one kind of hardware.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Model {
    /// Its folder, such as `x86/sapphirerapids` or `arm64/arm/neoverse-n1`.
    pub id: String,
    /// Its place in [`Catalog::models`](super::Catalog::models).
    pub index: u16,
    /// How many events it has.
    pub events: usize,
    /// How many metrics it has.
    pub metrics: usize,
    /// The counters of each PMU, where the data tells.
    pub counters: Vec<Counters>,
    /// The CPU id patterns that choose it, each with its line in the map file. The earliest line
    /// wins.
    pub(super) patterns: Vec<(usize, String)>,
}

/// How many counters a PMU has.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Counters {
    /// The kernel's name for the PMU.
    pub pmu: String,
    /// Counters that are tied to one event each.
    pub fixed: u32,
    /// Programmable counters.
    pub generic: u32,
}

/// What a model stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelKind {
    /// A CPU, chosen by its id.
    Cpu,
    /// The PMUs of a system on a chip, each chosen by the `compat` of its events.
    System,
    /// Events that the kernel has on every machine.
    Common,
}

/// Endings that are a word of their own in Intel's code names.
const INTEL_WORDS: [&str; 8] = [
    "lake", "bridge", "rapids", "forest", "ridge", "landing", "town", "plus",
];
/// Endings that mark a variant of an Intel design.
const INTEL_VARIANTS: [&str; 7] = ["ep-dp", "ep-sp", "ep", "ex", "de", "x", "n"];

impl Model {
    /// `x86`, `arm64`, `powerpc` and so on.
    pub fn architecture(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    /// What the model stands for.
    pub fn kind(&self) -> ModelKind {
        match () {
            () if self.architecture() == "common" => ModelKind::Common,
            () if self.id.ends_with("/sys") => ModelKind::System,
            () => ModelKind::Cpu,
        }
    }

    /// The patterns of the CPU ids that it covers.
    pub fn id_patterns(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().map(|(_, pattern)| pattern.as_str())
    }

    /// The last part of the id, which tells models apart.
    pub fn short_id(&self) -> &str {
        self.id
            .trim_end_matches("/sys")
            .rsplit('/')
            .next()
            .unwrap_or_default()
    }

    /// Who makes it, for people.
    pub fn vendor(&self) -> String {
        let folder = self.id.split('/').nth(1).unwrap_or_default();
        let known = match (self.architecture(), folder) {
            ("x86", name) if name.starts_with("amd") => "AMD",
            ("x86", _) => "Intel",
            ("powerpc", _) => "IBM POWER",
            ("s390", _) => "IBM Z",
            ("nds32", _) => "Andes",
            ("common", _) => "Linux",
            (_, "hisilicon") => "HiSilicon",
            (_, "nvidia") => "NVIDIA",
            (_, "sifive") => "SiFive",
            (_, "starfive") => "StarFive",
            (_, "thead") => "T-Head",
            (_, "openhwgroup") => "OpenHW",
            (_, other) => return capitalized(other),
        };
        known.into()
    }

    /// Its name without the vendor, for people: `Sapphire Rapids`, `Zen 4`, `Neoverse N1`.
    pub fn name(&self) -> String {
        let short = self.short_id();
        match (self.kind(), self.architecture()) {
            (ModelKind::Common, _) => "generic events".into(),
            (ModelKind::System, _) => format!("{} (system PMUs)", spelled(short)),
            (_, "x86") => short
                .strip_prefix("amdzen")
                .map_or_else(|| intel_name(short), |number| format!("Zen {number}")),
            (_, "s390") => short.trim_start_matches("cf_").replace("zec", "zEC"),
            _ => spelled(short),
        }
    }

    /// Vendor and name: `Intel Sapphire Rapids`.
    pub fn title(&self) -> String {
        let vendor = self.vendor();
        format!(
            "{} {}",
            vendor.split(' ').next().unwrap_or_default(),
            self.name()
        )
    }
}

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .collect()
}

/// Words with a digit are part numbers.
fn spelled(folder: &str) -> String {
    let word = |word: &str| match word.contains(|c: char| c.is_ascii_digit()) {
        true => word.to_ascii_uppercase(),
        false => capitalized(word),
    };
    folder.split('-').map(word).collect::<Vec<_>>().join(" ")
}

fn intel_name(folder: &str) -> String {
    if let Some((first, word)) = INTEL_WORDS
        .iter()
        .find_map(|word| Some((folder.strip_suffix(word)?, word)))
    {
        // Skylake and Jaketown are single words.
        return match first {
            "sky" | "jake" => capitalized(folder),
            _ => format!("{} {}", capitalized(first), capitalized(word)),
        };
    }
    // `skylakex` is Skylake X, but `nehalemex` is Nehalem EX.
    let mut splits = INTEL_VARIANTS
        .iter()
        .filter_map(|variant| Some((folder.strip_suffix(variant)?, variant)));
    match splits.find(|(design, _)| !design.ends_with("lak") && !design.ends_with("ridg")) {
        Some((design, variant)) => {
            format!("{} {}", intel_name(design), variant.to_ascii_uppercase())
        }
        None => capitalized(folder),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_become_titles() {
        for (id, title) in [
            ("x86/sapphirerapids", "Intel Sapphire Rapids"),
            ("x86/skylakex", "Intel Skylake X"),
            ("x86/ivybridge", "Intel Ivy Bridge"),
            ("x86/ivytown", "Intel Ivy Town"),
            ("x86/westmereep-dp", "Intel Westmere EP-DP"),
            ("x86/amdzen4", "AMD Zen 4"),
            ("arm64/arm/neoverse-n1", "Arm Neoverse N1"),
            ("arm64/arm/cmn/sys", "Arm Cmn (system PMUs)"),
            ("powerpc/power10", "IBM POWER10"),
            ("s390/cf_z16", "IBM z16"),
        ] {
            assert_eq!(
                Model {
                    id: id.into(),
                    ..Model::default()
                }
                .title(),
                title
            );
        }
    }
}
