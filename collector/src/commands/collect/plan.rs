//! Prints a plan, for `stat --dry-run`.

use std::io::{self, Write};

use pmuscope_shared::counters::{Group, Plan};
use pmuscope_shared::text;
use serde_json::json;

use crate::commands::Format;
use crate::terminal::{self, Table};

pub fn print(plan: &Plan, format: Format) -> io::Result<()> {
    if format == Format::Json {
        let groups: Vec<_> = plan.groups.iter().map(group_json).collect();
        let passes = plan.passes();
        return terminal::print_json(
            &json!({"groups": groups, "split": plan.split, "passes": passes}),
        );
    }

    let mut table = Table::new(&[">GROUP", "PMU", ">RUNS", "COUNTER", "EVENT"]);
    for (number, group) in (1..).zip(&plan.groups) {
        // Only a group's first row has its number, PMU and share.
        let mut heading = [
            format!("{number}"),
            group.leader().pmu.clone(),
            text::percent(group.share),
        ];
        for member in &group.members {
            table.row(
                std::mem::take(&mut heading)
                    .into_iter()
                    .chain([member.counter.to_string(), member.names.join(" = ")]),
            );
        }
    }

    let mut out = terminal::stdout();
    table.write(&mut out)?;
    writeln!(out, "\n{}", plan.summary())?;
    if !plan.split.is_empty() {
        terminal::paragraph(
            &mut out,
            "",
            &format!("Split over several groups: {}", plan.split.join(", ")),
        )?;
    }
    out.flush()
}

fn group_json(group: &Group) -> serde_json::Value {
    let events = group
        .members
        .iter()
        .map(|member| json!({"names": member.names, "counter": member.counter.to_string()}));
    json!({
        "pmu": group.leader().pmu,
        "running": group.share,
        "pass": group.pass,
        "metrics": group.metrics,
        "events": events.collect::<Vec<_>>(),
    })
}
