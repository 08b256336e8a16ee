//! Builds a catalog from the kernel's `tools/perf/pmu-events/arch`.

mod definition;
mod json;
mod tables;

use std::collections::{BTreeMap, BTreeSet};

use definition::{Definition, pmu_name};
use json::{Files, Object};
use tables::Definitions;

use super::model::Header;
use super::{Codec, Counters, EventDetails, ImportError, MetricDetails, Model};

/// What to import, and how to store it.
pub struct Import<'a> {
    /// The content of each file, by its `/`-separated path below `arch`.
    pub files: &'a BTreeMap<String, Vec<u8>>,
    /// The architectures to keep. Empty means all. The generic events are always kept.
    pub architectures: &'a [String],
    /// The version of Linux that the files came from.
    pub kernel_version: Option<&'a str>,
    /// How to store the blocks.
    pub codec: Codec,
}

/// The bytes of a catalog. The same input gives the same bytes.
pub fn import(import: &Import) -> Result<Vec<u8>, ImportError> {
    let files = Files(import.files);
    let folders = model_folders(import)?;

    let mut found = Found::default();
    let mut standards = BTreeMap::new();
    for (index, (folder, paths)) in folders.iter().enumerate() {
        let index = u16::try_from(index).map_err(|_| ImportError::TooManyModels(folders.len()))?;
        let mut model = Model {
            id: (*folder).into(),
            index,
            ..Model::default()
        };
        let architecture = split(folder).0;
        if !standards.contains_key(architecture) {
            standards.insert(architecture, standard_definitions(files, architecture)?);
        }
        model.patterns = id_patterns(files, folder)?;
        for path in paths {
            found.read(files, path, &standards[architecture], &mut model)?;
        }
        found.models.push(model);
    }

    let Found {
        mut models,
        events,
        metrics,
        groups,
    } = found;
    events.each_model(|index| models[index].events += 1);
    metrics.each_model(|index| models[index].metrics += 1);
    if models.iter().all(|model| model.events + model.metrics == 0) {
        return Err(ImportError::Empty);
    }

    let header = Header {
        kernel_version: import.kernel_version.map(String::from),
        models,
    };
    Ok(tables::write(header, groups, events, metrics).finish(import.codec))
}

#[derive(Default)]
struct Found {
    models: Vec<Model>,
    events: Definitions<EventDetails>,
    metrics: Definitions<MetricDetails>,
    groups: BTreeMap<String, String>,
}

impl Found {
    fn read(
        &mut self,
        files: Files,
        path: &str,
        standard: &Standard,
        model: &mut Model,
    ) -> Result<(), ImportError> {
        let stem = path
            .rsplit('/')
            .next()
            .unwrap_or(path)
            .trim_end_matches(".json");
        if stem.ends_with("metricgroups") {
            self.groups
                .extend(files.parse::<BTreeMap<String, String>>(path)?);
            return Ok(());
        }

        let topic = stem.replace(['-', '_'], " ");
        for mut object in files.objects(path)? {
            if let Some(name) = object.get("ArchStdEvent") {
                let problem = || {
                    object.error(format!(
                        "the architecture has no standard event or metric `{name}`"
                    ))
                };
                let base = standard
                    .get(&name.to_ascii_lowercase())
                    .ok_or_else(problem)?;
                object.inherit(base);
            }

            if let Some(event) = Definition::event(&object, &topic)? {
                self.events
                    .add(model.index, event.details.pmu.clone(), event);
            }
            if let Some(metric) = Definition::metric(&object)? {
                self.metrics
                    .add(model.index, metric.details.pmu.clone(), metric);
            }
            if let Some(generic) = object.number("CountersNumGeneric")? {
                let fixed = object.number("CountersNumFixed")?.unwrap_or(0);
                model.counters.push(Counters {
                    pmu: pmu_name(&object),
                    fixed: fixed as u32,
                    generic: generic as u32,
                });
            }
        }
        Ok(())
    }
}

/// A path's first part, and the rest.
fn split(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

/// The JSON files of each wanted model.
fn model_folders<'a>(import: &Import<'a>) -> Result<BTreeMap<&'a str, Vec<&'a str>>, ImportError> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for path in import
        .files
        .keys()
        .filter(|path| path.ends_with(".json") && split(path).0 != "test")
    {
        if let Some((folder, _)) = path
            .rsplit_once('/')
            .filter(|(folder, _)| folder.contains('/'))
        {
            folders.entry(folder).or_default().push(path.as_str());
        }
    }

    let known: BTreeSet<&str> = folders.keys().map(|folder| split(folder).0).collect();
    let is = |wanted: &String, architecture: &str| wanted.trim().eq_ignore_ascii_case(architecture);
    if known.is_empty() {
        return Err(ImportError::Empty);
    }
    if let Some(wanted) = import
        .architectures
        .iter()
        .find(|wanted| !known.iter().any(|known| is(wanted, known)))
    {
        let known = known.into_iter().map(String::from).collect();
        return Err(ImportError::NoSuchArchitecture {
            wanted: wanted.clone(),
            known,
        });
    }

    // The events that all architectures have in common are always kept.
    folders.retain(|folder, _| {
        let architecture = split(folder).0;
        import.architectures.is_empty()
            || architecture == "common"
            || import
                .architectures
                .iter()
                .any(|wanted| is(wanted, architecture))
    });
    Ok(folders)
}

/// What `ArchStdEvent` can name, by lower-case name.
type Standard = BTreeMap<String, Object>;

fn standard_definitions(files: Files, architecture: &str) -> Result<Standard, ImportError> {
    let mut standard = Standard::new();
    for path in files.0.keys().filter(|path| path.ends_with(".json")) {
        if path
            .rsplit_once('/')
            .is_some_and(|(folder, _)| folder == architecture)
        {
            for object in files.objects(path)? {
                if let Some(name) = object.get("EventName").or(object.get("MetricName")) {
                    standard.insert(name.to_ascii_lowercase(), object.clone());
                }
            }
        }
    }
    Ok(standard)
}

/// The lines of the architecture's map file that name `folder`.
fn id_patterns(files: Files, folder: &str) -> Result<Vec<(usize, String)>, ImportError> {
    let (architecture, model) = split(folder);
    let path = format!("{architecture}/mapfile.csv");
    if !files.0.contains_key(&path) {
        return Ok(Vec::new());
    }

    let mut patterns = Vec::new();
    for (at, line) in files.text(&path)?.lines().enumerate() {
        let error = |problem: String| ImportError::InFile {
            file: path.clone(),
            line: at + 1,
            problem,
        };
        let cells: Vec<&str> = line
            .split(',')
            .map(|cell| cell.trim().trim_matches('"'))
            .collect();
        match cells[..] {
            _ if cells[0].starts_with('#') || cells.iter().all(|cell| cell.is_empty()) => {}
            [pattern, _, name, ..] if name == model => {
                regex_lite::Regex::new(pattern)
                    .map_err(|problem| error(format!("`{pattern}`: {problem}")))?;
                patterns.push((at, pattern.into()));
            }
            [_, _, _, ..] => {}
            _ => {
                return Err(error(
                    "expected a CPU id pattern, a version and a folder, separated by commas".into(),
                ));
            }
        }
    }
    Ok(patterns)
}
