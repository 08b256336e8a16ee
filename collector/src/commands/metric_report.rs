//! Metrics in the terminal, for `eval` and `stat` alike.

use std::collections::BTreeMap;
use std::io::{self, Write};

use pmuscope_shared::counters::Row;
use pmuscope_shared::metric::{
    Analysis, Facts, MetricId, Report, Tree, Values, Verdict, counting_commands, sampling_command,
};
use pmuscope_shared::text;

use crate::terminal::{self, Table};

/// The chosen metrics of some counts.
pub struct MetricReport<'a> {
    pub analysis: &'a Analysis,
    pub metrics: &'a [MetricId],
    /// For advice on what else to count.
    pub facts: Facts<'a>,
    /// The sheet that the formulas came from.
    pub sheet: Option<&'a str>,
}

impl MetricReport<'_> {
    /// The `metrics` of a row in the JSON output.
    pub fn json(&self, row: &Row) -> Vec<Report<'_>> {
        self.analysis
            .reports(self.metrics, row, &self.analysis.evaluate(row))
    }

    /// Writes a row's top-down trees and its other metrics by group. With `advise`, it also
    /// describes the bottleneck and says how to look further, which is worth reading once, not at
    /// each interval.
    pub fn write(&self, out: &mut impl Write, row: &Row, advise: bool) -> io::Result<()> {
        let graph = self.analysis.graph();
        let values = self.analysis.evaluate(row);

        let is_chosen = |tree: &&Tree| {
            let mut metrics = tree.nodes.iter().map(|node| node.metric);
            metrics.any(|metric| self.metrics.contains(&metric))
        };
        let mut others = self.metrics.to_vec();
        for tree in graph.trees().iter().filter(is_chosen) {
            others.retain(|&id| tree.nodes.iter().all(|node| node.metric != id));
            let verdict = self.analysis.verdict(tree, &values);
            self.write_tree(out, tree, &verdict, row, &values)?;
            if advise {
                self.write_advice(out, tree, &verdict)?;
            }
        }

        let mut groups = BTreeMap::<&str, Vec<MetricId>>::new();
        for &id in &others {
            groups.entry(graph[id].main_group()).or_default().push(id);
        }
        let mut table = Self::table("METRIC");
        for (group, members) in &groups {
            table.row([group]);
            for &id in members {
                table.row(cells(
                    format!("  {}", graph[id].qualified_name()),
                    &self.analysis.report(id, row, &values),
                ));
            }
        }

        if !groups.is_empty() {
            writeln!(out)?;
            table.write(out)?;
        }
        Ok(())
    }

    fn table(title: &str) -> Table {
        Table::new(&[title, ">VALUE", "", ">RAN", ""]).wrap_terminal()
    }

    fn write_tree(
        &self,
        out: &mut impl Write,
        tree: &Tree,
        verdict: &Verdict,
        row: &Row,
        values: &Values,
    ) -> io::Result<()> {
        let title = if tree.stand_in.is_some() {
            "NEAREST TO TOP-DOWN"
        } else {
            "TOP-DOWN"
        };
        let title = match tree.core() {
            "" => title.to_owned(),
            core => format!("{title}, {core}"),
        };
        let mut table = Self::table(&title);

        // A chosen node's ancestors are shown too, or it would seem to be below another.
        let mut shown: Vec<bool> = tree
            .nodes
            .iter()
            .map(|node| self.metrics.contains(&node.metric))
            .collect();
        for (at, node) in tree.nodes.iter().enumerate().rev() {
            if shown[at]
                && let Some(parent) = node.parent
            {
                shown[parent] = true;
            }
        }

        for (at, node) in tree.nodes.iter().enumerate().filter(|(at, _)| shown[*at]) {
            let mut report = Report {
                flags: verdict.flags[at].clone(),
                ..self.analysis.report(node.metric, row, values)
            };
            if !self.metrics.contains(&node.metric) && report.value.is_none() {
                report.missing.clear();
            }

            let indent = "  ".repeat(usize::from(node.level) - 1);
            let mut cells = cells(format!("{indent}{}", report.name), &report);
            if node.of_parent {
                cells[2] = "% of parent".into();
            }
            if verdict.path.contains(&at) {
                cells[4] = format!("<== {}", cells[4]);
            }
            table.row(cells);
        }

        writeln!(out)?;
        table.write(out)
    }

    fn write_advice(&self, out: &mut impl Write, tree: &Tree, verdict: &Verdict) -> io::Result<()> {
        let graph = self.analysis.graph();
        if let Some(why) = tree.stand_in {
            return terminal::paragraph(out, "\n", why);
        }

        let last = verdict.path.last().copied();
        if let Some(metric) = last.map(|at| tree.nodes[at].metric) {
            let path: Vec<&str> = verdict
                .path
                .iter()
                .map(|&at| graph[tree.nodes[at].metric].name.as_str())
                .collect();
            let among = if verdict.partial {
                ", among the nodes that were measured"
            } else {
                ""
            };
            terminal::paragraph(
                out,
                "\n",
                &format!("Main bottleneck{among}: {}", path.join(" > ")),
            )?;
            terminal::paragraph(out, "  ", &graph[metric].description)?;
            if let Some(command) = sampling_command(graph, metric) {
                writeln!(
                    out,
                    "  To find it in the code:\n    {}",
                    text::printable(&command)
                )?;
            }
        } else if tree.children(None).all(|at| verdict.shares[at].is_some()) {
            writeln!(out, "\nNo node is over its threshold.")?;
        }

        if let Some((what, metrics)) = self.analysis.next_to_count(tree, verdict) {
            let commands = counting_commands(graph, &metrics, &self.facts, self.sheet);
            let [ours, perf] =
                [&commands.pmuscope, &commands.perf].map(|command| text::printable(command));
            writeln!(
                out,
                "{}  To measure {}:\n    {ours}\n    {perf}",
                if last.is_none() { "\n" } else { "" },
                text::printable(&what)
            )?;
        }
        Ok(())
    }
}

fn cells(label: String, report: &Report) -> [String; 5] {
    let over = (report.over_threshold == Some(true)).then(|| "over threshold".to_owned());
    let mut missing: Vec<String> = report
        .missing
        .iter()
        .take(3)
        .map(ToString::to_string)
        .collect();
    missing.extend(
        report
            .missing
            .len()
            .checked_sub(4)
            .map(|more| format!("and {} more", more + 1)),
    );
    let notes: Vec<String> = over
        .into_iter()
        .chain(report.flags.iter().map(|flag| format!("! {flag}")))
        .chain(missing)
        .collect();
    let running = report
        .running
        .filter(|&share| share < 1.0)
        .map(text::percent)
        .unwrap_or_default();
    [
        label,
        text::measured(report.value, report.estimate),
        report.unit.into(),
        running,
        notes.join("; "),
    ]
}
