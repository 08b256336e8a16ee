//! Which CPUs some counts could have come from.

use std::collections::BTreeSet;

use super::graph::core_pmus;
use crate::catalog::{Catalog, CatalogError, Model, ModelKind};
use crate::counters::kernel_events::may_come_from_kernel;
use crate::counters::{CatalogTable, Counts, EventName, EventTable, is_arm_core};

/// The models that have the most of the counts' events. The list is empty if no event narrows the
/// choice, as with generic events.
pub fn fitting_models<'a>(
    catalog: &'a Catalog,
    counts: &Counts,
) -> Result<Vec<&'a Model>, CatalogError> {
    let mut scores = vec![0; catalog.models().len()];
    let names = counts
        .events
        .iter()
        .map(|event| EventName::new(&event.name));
    let names: BTreeSet<_> = names
        .map(|it| (it.is_hybrid().then(|| it.pmu.clone()), it.name))
        .collect();

    for (core, name) in names
        .into_iter()
        .filter(|(_, name)| !may_come_from_kernel(name))
    {
        let events = catalog.find_events(None, &name)?;
        // A hybrid CPU's core events are printed with their PMU, and no other CPU's are with one of
        // those.
        let on_pmu = events.iter().filter(|event| {
            core.as_ref()
                .map_or(!event.pmu.starts_with("cpu_"), |core| *core == event.pmu)
        });
        let models: BTreeSet<u16> = on_pmu
            .flat_map(|event| event.models())
            .map(|model| model.index)
            .collect();
        for score in models
            .into_iter()
            .map(usize::from)
            .filter(|&index| index < catalog.models().len())
        {
            scores[score] += 1;
        }
    }

    let cpus = || {
        catalog
            .models()
            .iter()
            .zip(&scores)
            .filter(|(model, _)| model.kind() == ModelKind::Cpu)
    };
    let best = cpus().map(|(_, score)| *score).max().unwrap_or(0);
    Ok(cpus()
        .filter(|(_, score)| best > 0 && **score == best)
        .map(|(model, _)| model)
        .collect())
}

/// Whether a CPU of `model` could have the core PMUs that `counts` name. A model of Arm's describes
/// one type of core, so it is not the CPU of counts that name two.
pub fn could_come_from(catalog: &Catalog, model: &Model, counts: &Counts) -> bool {
    let named = core_pmus(counts);

    if named.iter().any(|pmu| is_arm_core(pmu)) {
        return named.len() == 1 && model.architecture().starts_with("arm");
    }
    if named.is_empty() {
        return true;
    }

    let own = CatalogTable::new(Some(catalog), Some(model)).core_pmus();
    named.iter().all(|pmu| own.contains(pmu))
}
