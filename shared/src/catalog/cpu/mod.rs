//! From what a user or a machine calls a CPU to its model.

mod choice;
mod cpuinfo;

pub use choice::{IdentifiedCpu, ModelChoice};
pub use cpuinfo::{cpu_ids, map_file_id, perf_header_id};
use regex_lite::RegexBuilder;

use super::{CpuError, Model, number};
use crate::text;

/// The variant and revision fields of Arm's MIDR_EL1, which together are the version of a part.
const ARM_VERSION: u64 = 0xf0_000f;

/// Whether the Arm CPU `id` is the same part as `wanted`, at that revision or later. `None` if
/// either is no Arm id.
pub fn arm_id_at_least(id: &str, wanted: &str) -> Option<bool> {
    let [id, wanted] = [id, wanted]
        .map(|text| number(text.trim()).filter(|midr| midr >> 24 != 0 && midr >> 32 == 0));
    Some(id? & !ARM_VERSION == wanted? & !ARM_VERSION && id? & ARM_VERSION >= wanted? & ARM_VERSION)
}

/// Whether a CPU id fits a pattern of a map file or of `strcmp_cpuid_str`.
pub fn cpu_id_matches(id: &str, pattern: &str) -> bool {
    if let Some(fits) = arm_id_at_least(id, pattern) {
        return fits;
    }
    let fits = |pattern: &str, id: &str| {
        let whole = RegexBuilder::new(&format!("^(?:{pattern})$"))
            .case_insensitive(true)
            .build();
        whole.is_ok_and(|whole| whole.is_match(id))
    };
    // Most x86 patterns leave out the stepping.
    let without_stepping = id
        .rsplit_once('-')
        .filter(|(rest, _)| rest.matches('-').count() == 2);
    // /proc/cpuinfo on IBM Z gives the machine type alone, which is enough.
    let machine_type = pattern
        .split_once(".*")
        .filter(|_| id.starts_with("IBM,") && id.matches(',').count() == 1);
    fits(pattern, id)
        || without_stepping.is_some_and(|(rest, _)| fits(pattern, rest))
        || machine_type.is_some_and(|(start, _)| fits(start, id))
}

fn first_match<'a>(models: &'a [Model], id: &str) -> Option<&'a Model> {
    // Compiling a pattern costs far more than seeing that it starts with another letter.
    let may_fit = |pattern: &str| {
        let [a, b] =
            [pattern, id].map(|text| text.bytes().next().filter(u8::is_ascii_alphanumeric));
        a.zip(b).is_none_or(|(a, b)| a.eq_ignore_ascii_case(&b))
    };
    let lines = models.iter().flat_map(|model| {
        model
            .patterns
            .iter()
            .map(move |(line, pattern)| (line, pattern, model))
    });
    let fitting = lines.filter(|(_, pattern, _)| may_fit(pattern) && cpu_id_matches(id, pattern));
    fitting
        .min_by_key(|(line, ..)| **line)
        .map(|(.., model)| model)
}

pub(super) fn by_id<'a>(models: &'a [Model], id: &str) -> Result<&'a Model, CpuError> {
    let id = &map_file_id(id.trim());
    if let Some(model) = first_match(models, id) {
        return Ok(model);
    }
    let steppings = if id.matches('-').count() == 2 {
        0..16
    } else {
        0..0
    };
    let mut fitting: Vec<&Model> = steppings
        .filter_map(|step| first_match(models, &format!("{id}-{step:X}")))
        .collect();
    fitting.dedup_by_key(|model| model.index);
    match fitting[..] {
        [] => Err(CpuError::Unknown {
            name: id.into(),
            nearest: None,
        }),
        [model] => Ok(model),
        _ => Err(CpuError::NeedsStepping {
            name: id.into(),
            candidates: ids(&fitting),
        }),
    }
}

pub(super) fn resolve<'a>(models: &'a [Model], name: &str) -> Result<&'a Model, CpuError> {
    let wanted = letters(name);
    let names = |model: &Model| {
        [
            letters(&model.id),
            letters(model.short_id()),
            letters(&model.title()),
            letters(&model.name()),
        ]
    };

    if let Some(model) = models.iter().find(|model| model.id == name) {
        return Ok(model);
    }

    // A whole name is preferred to a CPU id, and a CPU id to a part of a name.
    let mut fitting: Vec<&Model> = models
        .iter()
        .filter(|model| names(model).contains(&wanted))
        .collect();
    if fitting.is_empty() {
        match by_id(models, name) {
            Err(CpuError::Unknown { .. }) => {}
            known => return known,
        }
        fitting.extend(models.iter().filter(|model| {
            !wanted.is_empty() && names(model).iter().any(|it| it.contains(&wanted))
        }));
    }

    match fitting[..] {
        [] => {
            let short = name.rsplit('/').next().unwrap_or(name);
            let nearest = text::nearest(short, models.iter().map(Model::short_id))
                .into_iter()
                .next()
                .map(String::from);
            Err(CpuError::Unknown {
                name: name.into(),
                nearest,
            })
        }
        [model] => Ok(model),
        _ => Err(CpuError::Ambiguous {
            name: name.into(),
            candidates: ids(&fitting),
        }),
    }
}

/// Lets `Sapphire Rapids` find `sapphirerapids`.
fn letters(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

fn ids(models: &[&Model]) -> Vec<String> {
    models.iter().map(|model| model.id.clone()).collect()
}
