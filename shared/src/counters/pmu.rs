//! PMUs as sysfs describes them.

use std::collections::BTreeMap;

use super::{Class, Error};

const DEVICES: &str = "bus/event_source/devices";
/// The limit on CPU numbers, which is twice what the largest kernel configuration allows.
const MAX_CPUS: u32 = 1 << 14;

/// The files under `/sys`, or under what stands for it. Paths are relative to that root.
pub trait Sysfs {
    /// A file's text without the line end, if it can be read.
    fn read(&self, path: &str) -> Option<String>;
    /// The names in a directory, sorted.
    fn list(&self, directory: &str) -> Vec<String>;
}

impl Sysfs for BTreeMap<String, String> {
    fn read(&self, path: &str) -> Option<String> {
        self.get(path).cloned()
    }

    fn list(&self, directory: &str) -> Vec<String> {
        let inside = self.keys().filter_map(|path| {
            path.strip_prefix(directory)?
                .strip_prefix('/')?
                .split('/')
                .next()
        });
        let mut names: Vec<String> = inside.map(String::from).collect();
        names.dedup();
        names
    }
}

/// Parses the kernel's form of a set of CPUs, `0,2-5`, into ascending numbers.
pub fn cpu_list(text: &str) -> Result<Vec<u32>, Error> {
    let mut ranges = Vec::new();
    for range in text.split(',').filter(|_| !text.is_empty()) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        match (first.trim().parse::<u32>(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last && last < MAX_CPUS => ranges.push((first, last)),
            _ => return Err(Error::CpuList(text.into())),
        }
    }

    ranges.sort();
    let mut cpus: Vec<u32> = Vec::new();
    for (first, last) in ranges {
        cpus.extend(cpus.last().map_or(first, |&known| first.max(known + 1))..=last);
    }
    Ok(cpus)
}

/// One directory of `/sys/bus/event_source/devices`. Its formats and aliases are read when they are
/// needed: a server has hundreds of PMUs, and a run uses few.
#[derive(Clone)]
pub struct Pmu<'a> {
    sysfs: &'a dyn Sysfs,
    pub name: String,
    /// The `type` of its attributes.
    pub kind: u32,
    pub class: Class,
    /// The CPUs of a core type, or those that read an uncore unit.
    pub cpus: Option<Vec<u32>>,
}

/// An event that the PMU's driver names.
pub(super) struct Alias {
    pub terms: String,
    pub unit: String,
    pub scale: Option<f64>,
    pub snapshot: bool,
}

impl<'a> Pmu<'a> {
    /// Every PMU of a machine, except for the core types that have no CPU online.
    pub fn all(sysfs: &'a dyn Sysfs) -> Vec<Self> {
        let pmu = |name: String| {
            let read = |file| sysfs.read(&format!("{DEVICES}/{name}/{file}"));
            let (class, cpus) = match (read("cpus"), read("cpumask")) {
                (Some(cpus), _) => (Class::Core, Some(cpus)),
                (None, _) if name == "cpu" || name == "cpum_cf" => (Class::Core, None),
                // Arm's SPE has a mask too, but follows threads.
                (None, Some(mask)) if name.starts_with("arm_spe") => (Class::Software, Some(mask)),
                (None, Some(mask)) => (Class::Uncore, Some(mask)),
                (None, None) => (Class::Software, None),
            };
            let kind = read("type")?.parse().ok()?;
            let cpus = cpus.and_then(|cpus| cpu_list(&cpus).ok());
            if class == Class::Core && cpus.as_ref().is_some_and(Vec::is_empty) {
                return None;
            }
            Some(Pmu {
                sysfs,
                kind,
                class,
                cpus,
                name,
            })
        };

        sysfs.list(DEVICES).into_iter().filter_map(pmu).collect()
    }

    /// Whether sysfs has a core PMU of this name, none of whose CPUs is online.
    pub(super) fn is_offline_core_type(sysfs: &dyn Sysfs, name: &str) -> bool {
        sysfs
            .read(&format!("{DEVICES}/{name}/cpus"))
            .is_some_and(|cpus| cpus.is_empty())
    }

    /// A PMU of which only the name is known.
    pub(super) fn assumed(sysfs: &'a dyn Sysfs, name: &str, class: Class) -> Self {
        let kind = if matches!(name, "cpu" | "cpu_core") {
            super::generic::TYPE_RAW
        } else {
            u32::MAX
        };
        Pmu {
            sysfs,
            name: name.into(),
            kind,
            class,
            cpus: None,
        }
    }

    /// A file of the PMU's directory, such as `caps/branches`.
    pub fn read(&self, file: &str) -> Option<String> {
        self.sysfs.read(&format!("{DEVICES}/{}/{file}", self.name))
    }

    pub(super) fn list(&self, directory: &str) -> Vec<String> {
        self.sysfs
            .list(&format!("{DEVICES}/{}/{directory}", self.name))
    }

    /// The name that the boxes of one unit share: `uncore_imc` for `uncore_imc_3`.
    pub fn family(&self) -> &str {
        let is_number = |suffix: &str| {
            suffix.bytes().all(|b| b.is_ascii_digit())
                || (suffix.len() > 2 && suffix.bytes().all(|b| b.is_ascii_hexdigit()))
        };
        match self.name.rsplit_once('_') {
            Some((family, suffix)) if self.class != Class::Core && is_number(suffix) => family,
            _ => &self.name,
        }
    }

    /// The catalog's name for the unit that this PMU is a box of. That is its family, except that
    /// HiSilicon numbers both the die and the box: `hisi_sccl3_ddrc1_0` is of `hisi_sccl,ddrc`.
    pub fn unit(&self) -> String {
        let without_number = |word: &str| {
            let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
            letters.to_string()
        };
        match self.name.split('_').collect::<Vec<_>>()[..] {
            ["hisi", die, unit, ..] if die.ends_with(|c: char| c.is_ascii_digit()) => {
                format!("hisi_{},{}", without_number(die), without_number(unit))
            }
            _ => self.family().into(),
        }
    }

    /// Whether `pattern` means this PMU. It may leave out `uncore_` and the instance's number, and
    /// may hold `*`.
    pub(super) fn is_named(&self, pattern: &str) -> bool {
        if pattern.contains(',') {
            return self.unit() == pattern;
        }

        let numbered = |rest: &str| rest.bytes().all(|b| b.is_ascii_digit() || b == b'_');
        let matches = |name: &str| match pattern.split_once('*') {
            Some((start, end)) => name
                .strip_prefix(start)
                .is_some_and(|rest| rest.ends_with(end.trim_matches('*'))),
            // `cha_1` is one box, not also `cha_10`.
            None if pattern.ends_with(|c: char| c.is_ascii_digit()) => name
                .strip_prefix(pattern)
                .is_some_and(|rest| rest.is_empty() || (rest.starts_with('_') && numbered(rest))),
            None => name.strip_prefix(pattern).is_some_and(numbered),
        };

        [self.name.as_str(), self.family()]
            .iter()
            .any(|name| matches(name) || name.strip_prefix("uncore_").is_some_and(matches))
    }

    pub(super) fn alias_names(&self) -> Vec<String> {
        let is_property = |name: &str| {
            [".scale", ".unit", ".snapshot", ".per-pkg"]
                .iter()
                .any(|end| name.ends_with(end))
        };
        self.list("events")
            .into_iter()
            .filter(|name| !is_property(name))
            .collect()
    }

    pub(super) fn alias(&self, name: &str) -> Option<Alias> {
        let name = self
            .alias_names()
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(name))?;
        let read = |suffix| self.read(&format!("events/{name}{suffix}"));
        Some(Alias {
            terms: read("")?,
            unit: read(".unit").unwrap_or_default(),
            scale: read(".scale").and_then(|scale| scale.parse().ok()),
            snapshot: read(".snapshot").is_some(),
        })
    }

    /// The format file of `term`.
    pub(super) fn format(&self, term: &str) -> Result<String, Error> {
        let unknown = || Error::UnknownTerm {
            pmu: self.name.clone(),
            term: term.into(),
            terms: self.list("format"),
        };
        self.read(&format!("format/{term}")).ok_or_else(unknown)
    }

    /// Puts `value` in the bits that `format` lists, the lowest first.
    pub(super) fn pack(
        &self,
        term: &str,
        format: String,
        value: u64,
        config: &mut [u64; 5],
    ) -> Result<(), Error> {
        let pmu = self.name.clone();
        let term = term.to_string();
        let layout = format
            .split_once(':')
            .and_then(|(name, bits)| Some((register(name)?, cpu_list(bits).ok()?)));
        let Some((register, bits)) = layout.filter(|(_, bits)| bits.iter().all(|&bit| bit < 64))
        else {
            return Err(Error::Format { pmu, term, format });
        };

        if value
            .checked_shr(bits.len() as u32)
            .is_some_and(|rest| rest != 0)
        {
            return Err(Error::TooWide {
                pmu,
                term,
                value,
                bits: bits.len() as u32,
            });
        }

        for (from, to) in bits.into_iter().enumerate() {
            config[register] = config[register] & !(1 << to) | (value >> from & 1) << to;
        }
        Ok(())
    }
}

/// The index of `config`, `config1` and so on.
pub(super) fn register(name: &str) -> Option<usize> {
    ["config", "config1", "config2", "config3", "config4"]
        .iter()
        .position(|&known| known == name)
}
