//! What an event's term list says, without a machine's sysfs at hand.

use super::{Event, Model};

/// A decimal number, or a hexadecimal one after `0x`.
pub fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// Whether the kernel's name for a PMU is that of a CPU core.
pub fn is_core_pmu(pmu: &str) -> bool {
    pmu == "cpu" || pmu.starts_with("cpu_")
}

/// The names and values in `event=0xc4,umask=0x20,inv`. A bare name is 1; a value that is no number
/// is `None`.
pub fn terms(encoding: &str) -> impl Iterator<Item = (&str, Option<u64>)> {
    encoding
        .split(',')
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .map(|term| match term.split_once('=') {
            Some((name, value)) => (name.trim(), number(value.trim())),
            None => (term, Some(1)),
        })
}

/// The factor and the unit in a `ScaleUnit` such as `100%` or `9.765625e-4KB`. No number is a
/// factor of 1.
pub fn scale_and_unit(scale_unit: &str) -> (f64, &str) {
    let digits = scale_unit
        .find(|c: char| !c.is_ascii_digit() && !".eE+-".contains(c))
        .unwrap_or(scale_unit.len());
    let split = (1..=digits)
        .rev()
        .find_map(|end| Some((scale_unit[..end].parse().ok()?, scale_unit[end..].trim())));
    split.unwrap_or((1.0, scale_unit.trim()))
}

/// Intel's data gives made-up codes to the top-down events of an E-core's fixed counters 4 to 6.
/// Linux 6.12 takes those for event 0, which counts nothing, and knows the events by these codes.
pub(crate) fn architectural_encoding(encoding: &str) -> Option<&'static str> {
    let value = |wanted| terms(encoding).find(|(name, _)| *name == wanted)?.1;
    match (value("event").unwrap_or(0), value("umask")?) {
        (0, 5) => Some("event=0x73"),
        (0, 6) => Some("event=0x9c,umask=1"),
        (0, 7) => Some("event=0xc2,umask=2"),
        _ => None,
    }
}

/// The `config` register of a core event, which perf takes as `rNNNN`, and whether it is all that
/// the event needs.
pub fn raw_code(event: &Event, model: &Model) -> Option<(u64, bool)> {
    if !is_core_pmu(&event.pmu) {
        return None;
    }
    let mut code = 0;
    let mut whole = true;
    let architectural =
        architectural_encoding(event.encoding()).filter(|_| model.vendor() == "Intel");
    for (name, value) in terms(architectural.unwrap_or(event.encoding())) {
        let value = value?;
        code |= match (model.architecture(), name) {
            // The event-select register. AMD keeps an event's high bits at 32, and Intel a unit
            // mask's at 40.
            ("x86", "event") => value & 0xff | value >> 8 << 32,
            ("x86", "umask") => (value & 0xff) << 8 | value >> 8 << 40,
            ("x86", "edge") => value << 18,
            ("x86", "any") => value << 21,
            ("x86", "inv") => value << 23,
            ("x86", "cmask") => value << 24,
            (_, "event" | "config") => value,
            (_, "offcore_rsp" | "ldlat" | "frontend") => {
                whole = false;
                0
            }
            _ => return None,
        };
    }
    Some((code, whole))
}

/// The event as `perf -e` takes it by name. On a hybrid CPU, that names the PMU.
pub fn perf_event(event: &Event) -> String {
    if event.pmu.starts_with("cpu_") {
        format!("{}/{}/", event.pmu, event.name)
    } else {
        event.name.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scale_units_split_after_the_number() {
        let split = [
            "100%",
            "9.765625e-4KB",
            "1e3per_1k_instr",
            "1events",
            "1percent of slots",
            "MB",
            "",
        ]
        .map(scale_and_unit);
        let wanted = [
            (100.0, "%"),
            (9.765625e-4, "KB"),
            (1e3, "per_1k_instr"),
            (1.0, "events"),
            (1.0, "percent of slots"),
        ];
        assert_eq!(split[..5], wanted);
        assert_eq!(split[5..], [(1.0, "MB"), (1.0, "")]);
    }
}
