//! Chooses a CPU model from what is known. The command and the page both follow these rules.

use super::cpu_ids;
use crate::catalog::{Catalog, CatalogError, CpuError, Model};

/// The model whose formulas apply to some counts and why it was chosen, or why none was.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ModelChoice<'a> {
    /// The user named it.
    Named(&'a Model),
    /// It matches the CPU id that was recorded with the counts.
    Recorded(&'a Model),
    /// It is the only model that has the counts' events.
    OnlyFitting(&'a Model),
    /// Several models have the counts' events, and the fallback is one of them.
    FittingFallback(&'a Model),
    /// The events point to no model, so the fallback is used if there is one.
    Fallback(Option<&'a Model>),
    /// The recorded CPU id matches no single model.
    UnknownId(CpuError),
    /// These models all have the counts' events, and the fallback is not among them.
    Ambiguous(Vec<&'a Model>),
}

impl<'a> ModelChoice<'a> {
    /// The model, if one was chosen.
    pub fn model(&self) -> Option<&'a Model> {
        match *self {
            Self::Named(model)
            | Self::Recorded(model)
            | Self::OnlyFitting(model)
            | Self::FittingFallback(model) => Some(model),
            Self::Fallback(model) => model,
            Self::UnknownId(_) | Self::Ambiguous(_) => None,
        }
    }
}

/// A CPU that was found in some text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct IdentifiedCpu<'a> {
    /// Its CPU id, or the name that was typed.
    pub id: String,
    pub model: Result<&'a Model, CpuError>,
}

impl Catalog {
    /// Chooses the model for some counts.
    ///
    /// The model that the user `named` comes first, then the counts' `cpu_id`. Without either,
    /// `fitting` is asked for the models that have the counts' events. Unless that gives exactly
    /// one, `fallback` is asked too, usually for this machine's model.
    pub fn choose_model<'a>(
        &'a self,
        named: Option<&'a Model>,
        cpu_id: Option<&str>,
        fitting: impl FnOnce() -> Result<Vec<&'a Model>, CatalogError>,
        fallback: impl FnOnce() -> Option<&'a Model>,
    ) -> Result<ModelChoice<'a>, CatalogError> {
        if let Some(model) = named {
            return Ok(ModelChoice::Named(model));
        }
        if let Some(id) = cpu_id {
            return Ok(match self.model_for_id(id) {
                Ok(model) => ModelChoice::Recorded(model),
                Err(error) => ModelChoice::UnknownId(error),
            });
        }

        let fitting = fitting()?;
        Ok(match fitting[..] {
            [] => ModelChoice::Fallback(fallback()),
            [only] => ModelChoice::OnlyFitting(only),
            _ => match fallback() {
                Some(model) if fitting.contains(&model) => ModelChoice::FittingFallback(model),
                _ => ModelChoice::Ambiguous(fitting),
            },
        })
    }

    /// The model of the first CPU in the text of /proc/cpuinfo that the catalog knows.
    pub fn model_for_cpuinfo(&self, cpuinfo: &str) -> Option<&Model> {
        cpu_ids(cpuinfo)
            .iter()
            .find_map(|id| self.model_for_id(id).ok())
    }

    /// The CPUs in what a user typed or pasted: a model's name, a CPU id, or /proc/cpuinfo.
    ///
    /// Returns `None` for text that looks like /proc/cpuinfo but lacks the identifying lines.
    pub fn identify_cpus(&self, text: &str) -> Option<Vec<IdentifiedCpu<'_>>> {
        let mut ids = cpu_ids(text);
        let text = text.trim();
        if ids.is_empty() && !text.is_empty() {
            if text.contains(['\n', ':']) {
                return None;
            }
            ids.push(text.to_owned());
        }

        let identify = |id: String| IdentifiedCpu {
            model: self.model(&id),
            id,
        };
        Some(ids.into_iter().map(identify).collect())
    }
}
