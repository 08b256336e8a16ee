//! The commands that would measure what some counts lack.

use super::graph::Node;
use super::{Facts, Graph, MetricId};
use crate::catalog::is_core_pmu;
use crate::counters::{EventName, is_arm_core};
use crate::text::shell_word;

/// The same measurement as a pmuscope command and as a perf command. Each ends with a placeholder
/// for the user's own command.
#[derive(Clone, Debug, PartialEq)]
pub struct Commands {
    pub pmuscope: String,
    pub perf: String,
}

/// The commands that count all that `metrics` need. `sheet` is the file that the graph came from,
/// if not from the catalog.
pub fn counting_commands(
    graph: &Graph,
    metrics: &[MetricId],
    facts: &Facts,
    sheet: Option<&str>,
) -> Commands {
    let hybrid = |id: MetricId| graph[id].pmu.strip_prefix("cpu_");
    let names: Vec<String> = metrics
        .iter()
        .map(|&id| graph[id].qualified_name())
        .collect();
    let scope = if metrics
        .iter()
        .any(|&id| needs_whole_machine(graph, id, facts))
    {
        " -a"
    } else {
        ""
    };

    let from_sheet = sheet
        .map(|file| format!(" --sheet {}", shell_word(file)))
        .unwrap_or_default();
    let pmuscope = format!(
        "pmuscope stat{scope}{from_sheet} -M {} -- COMMAND",
        shell_word(&names.join(","))
    );

    let perf_knows = sheet.is_none() && metrics.iter().all(|&id| !graph[id].is_generic());
    let what = if perf_knows {
        let core = metrics
            .first()
            .and_then(|&id| hybrid(id))
            .filter(|core| metrics.iter().all(|&id| hybrid(id) == Some(core)));
        let mut names: Vec<&str> = metrics.iter().map(|&id| graph[id].name.as_str()).collect();
        names.dedup();
        format!(
            "{}-M {}",
            core.map(|core| format!("--cputype {core} "))
                .unwrap_or_default(),
            shell_word(&names.join(","))
        )
    } else {
        format!("-e {}", shell_word(&event_list(graph, metrics, facts)))
    };

    Commands {
        pmuscope,
        perf: format!("perf stat{scope} {what} -- COMMAND"),
    }
}

/// Uncore and package PMUs cannot follow a process.
fn needs_whole_machine(graph: &Graph, id: MetricId, facts: &Facts) -> bool {
    let fixed = graph.fixed(facts.constants, facts.cpu_id, |_, _| None);
    graph
        .reach(graph.metrics[id.0].value.root, &fixed)
        .into_iter()
        .any(|node| {
            let Node::Event(event) = graph.nodes[node] else {
                return false;
            };
            let event = &graph.events[event];
            let pmu = event
                .listed
                .as_ref()
                .map_or(&event.name.pmu, |listed| &listed.pmu);
            !(pmu.is_empty()
                || is_core_pmu(pmu)
                || ["msr", "software", "cpum_cf"].contains(&pmu.as_str())
                || is_arm_core(pmu))
        })
}

/// The events of `metrics` for `perf stat -e`. Intel's `topdown-*` events only count in a group
/// that `slots` leads.
fn event_list(graph: &Graph, metrics: &[MetricId], facts: &Facts) -> String {
    let mut grouped = Vec::new();
    let mut single = Vec::new();
    for event in graph
        .needs(metrics, facts)
        .into_iter()
        .flat_map(|needs| needs.events)
    {
        let name = EventName::new(&event);
        let list = if name.name.starts_with("topdown-") {
            &mut grouped
        } else {
            &mut single
        };
        if !name.is_latency() && !list.contains(&event) {
            list.push(event);
        }
    }

    if let Some(first) = grouped.first().map(|event| EventName::new(event)) {
        single.retain(|event| EventName::new(event).name != "topdown.slots");
        let slots = if first.is_hybrid() {
            format!("{}/slots/", first.pmu)
        } else {
            "slots".into()
        };
        single.insert(0, format!("{{{slots},{}}}", grouped.join(",")));
    }
    single.join(",")
}

/// The command that samples where in the code a metric arises, if its source names events for that.
pub fn sampling_command(graph: &Graph, id: MetricId) -> Option<String> {
    let metric = &graph[id];
    let on_pmu = |event: &String| {
        if metric.pmu.starts_with("cpu_") {
            format!("{}/{event}/", metric.pmu)
        } else {
            event.clone()
        }
    };
    let events: Vec<String> = metric.sample_with.iter().map(on_pmu).collect();
    (!events.is_empty()).then(|| {
        format!(
            "pmuscope record -e {} -- COMMAND",
            shell_word(&events.join(","))
        )
    })
}
