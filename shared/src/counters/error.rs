//! Why an event can't be encoded.

use std::collections::BTreeSet;

use super::syntax::MAX_EVENTS;
use crate::text;

/// A fault in the text of an event, or a mismatch between it and the machine.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("in `{text}`, at character {at}: expected {expected}")]
    Syntax {
        text: String,
        at: usize,
        expected: &'static str,
    },
    #[error(
        "`{0}` is not a set of modifiers: use u, k, h, G, H, I, p (up to three times), P, D, e or \
         W"
    )]
    Modifiers(String),
    #[error("at most {MAX_EVENTS} events can be named at once")]
    TooMany,
    #[error("there is no event `{name}`{}", hint(.close, "`pmuscope list` shows the events of this CPU"))]
    UnknownEvent { name: String, close: Vec<String> },
    #[error("there is no PMU `{name}`{}", hint(.close, "`pmuscope doctor` shows the PMUs of this machine"))]
    UnknownPmu { name: String, close: Vec<String> },
    #[error("this machine does not have the PMU `{0}`: `pmuscope doctor` shows those that it has")]
    MissingPmu(String),
    #[error("the PMU `{pmu}` has no term `{term}`; it has: {}", .terms.join(", "))]
    UnknownTerm {
        pmu: String,
        term: String,
        terms: Vec<String>,
    },
    #[error("`{term}={value}` needs a number that fits in 64 bits")]
    NotANumber { term: String, value: String },
    #[error("`{term}={value:#x}` does not fit: the PMU `{pmu}` has {bits} bits for it, so at most {:#x}", (1u128 << .bits) - 1)]
    TooWide {
        pmu: String,
        term: String,
        value: u64,
        bits: u32,
    },
    #[error(
        "the PMU `{pmu}` describes `{term}` as `{format}`, which is not a list of bits in a \
         config register"
    )]
    Format {
        pmu: String,
        term: String,
        format: String,
    },
    #[error("`{0}` is not a list of CPUs such as 0,2-5")]
    CpuList(String),
    #[error(
        "the tracepoint `{0}` is not in /sys/kernel/tracing/events: check its name, mount tracefs \
         there, or run as root"
    )]
    Tracepoint(String),
    #[error(transparent)]
    Metric(#[from] SelectError),
}

/// A name in `-M` that matches nothing.
// It is defined here, below `metric`, because `Error::Metric` holds one.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("this CPU has no metric or group `{name}`{}", if .nearest.is_empty() { String::new() } else { format!("; did you mean {}?", .nearest.join(" or ")) })]
pub struct SelectError {
    pub name: String,
    pub nearest: Vec<String>,
}

fn hint(close: &[String], otherwise: &str) -> String {
    if close.is_empty() {
        format!(": {otherwise}")
    } else {
        format!(": did you mean {}?", close.join(", "))
    }
}

/// The few of `names` that `typed` is most likely a slip for, or else that start with it.
pub(super) fn closest(typed: &str, names: impl IntoIterator<Item = String>) -> Vec<String> {
    let names: BTreeSet<String> = names.into_iter().collect();
    let mut close = text::nearest(typed, names.iter().map(String::as_str));
    if close.is_empty() {
        let starts = |name: &&str| {
            name.get(..typed.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(typed))
        };
        close.extend(names.iter().map(String::as_str).filter(starts).take(3));
    }
    close.into_iter().map(String::from).collect()
}
