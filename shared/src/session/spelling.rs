//! The parts of an event's name, as recordings spell it: `cycles:u`, `cpu_core/cycles/u`.

use crate::perfdata::PERF_OFF_CPU;

/// The event whose weight is the nanoseconds that threads were blocked or waited for a CPU.
pub const OFF_CPU: &str = "off-cpu";
/// The same with the nanoseconds that they ran.
pub const WALL_TIME: &str = "wall-time";

/// The name without the modifiers after its last colon.
fn without_modifiers(name: &str) -> &str {
    name.rsplit_once(':').map_or(name, |(bare, _)| bare)
}

/// The PMU, and what follows it with the slashes taken out: `cycles:u` of `cpu_core/cycles/u`.
pub(crate) fn split_pmu(name: &str) -> Option<(&str, String)> {
    let (pmu, rest) = name.split_once('/')?;
    let (event, modifiers) = rest.rsplit_once('/')?;
    match modifiers.trim_start_matches(':') {
        "" => Some((pmu, event.into())),
        modifiers => Some((pmu, format!("{event}:{modifiers}"))),
    }
}

/// Whether the PMU is that of one core type of a CPU that has several.
pub(crate) fn is_core_type(pmu: &str) -> bool {
    ["cpu_", "armv8_", "armv9_", "apple_"]
        .iter()
        .any(|prefix| pmu.starts_with(prefix))
}

/// Whether `typed` names the event. It may differ in letter case, and leave out the modifiers, the
/// PMU or the terms.
pub(crate) fn is_name_of(typed: &str, name: &str) -> bool {
    let is_typed = |name: &str| {
        typed.eq_ignore_ascii_case(name) || typed.eq_ignore_ascii_case(without_modifiers(name))
    };
    if is_typed(name) {
        return true;
    }

    // What precedes the first slash is a PMU, as in `cpu/cycles/`, or an event, as in
    // `cycles/freq=9/`.
    split_pmu(name).is_some_and(|(head, event)| {
        let without_suffix = &name[..=name.rfind('/').unwrap_or(0)];
        is_typed(&event) || is_typed(head) || is_typed(without_suffix)
    })
}

/// Whether the event's periods are nanoseconds.
pub(crate) fn is_clock(name: &str) -> bool {
    is_name_of("cpu-clock", name)
        || is_name_of("task-clock", name)
        || [OFF_CPU, WALL_TIME, PERF_OFF_CPU].contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_found_without_its_pmu_terms_or_modifiers() {
        for name in [
            "cycles",
            "cycles:ppp",
            "cpu_core/cycles:ppp/",
            "cpu_atom/cycles/Pu",
            "cycles/period=9/u",
        ] {
            assert!(is_name_of("Cycles", name), "{name}");
            assert!(is_name_of(name, name), "{name}");
            assert!(!is_name_of("ref-cycles", name), "{name}");
        }
        assert!(is_name_of("cpu_atom/cycles/", "cpu_atom/cycles/Pu"));
        assert!(!is_name_of("cpu_core/cycles/", "cpu_atom/cycles/Pu"));
    }
}
