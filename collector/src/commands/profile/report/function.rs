//! `report --function`.

use std::io::Write;

use anyhow::{Context, Result};
use pmuscope_shared::report::stacks::{self, Calls};
use pmuscope_shared::report::{Annotated, annotate};
use pmuscope_shared::text::printable;

use super::{Args, Format, note_left_out};
use crate::commands::profile::open::Opened;
use crate::commands::profile::print;
use crate::terminal;

impl Args {
    pub(super) fn print_function(&self, opened: &Opened) -> Result<()> {
        let symbolized = opened.explorer.symbolized();
        let name = self.profile.function.as_deref().unwrap_or_default();
        let function = stacks::find_function(symbolized, name, opened.module)?;
        let calls =
            stacks::calls(symbolized, function.key).context("no stack has that function")?;
        note_left_out(opened);

        // An inlined function has no instructions of its own: they are parts of its callers.
        let spot = function.spot.filter(|_| !function.is_inlined);
        let annotated = spot.and_then(|spot| annotate(symbolized, spot));
        if annotated
            .as_ref()
            .is_some_and(|annotated| annotated.detail.is_cut)
        {
            terminal::warn("the function is too long to be listed whole");
        }

        let has_stacks = symbolized.has_call_stacks();
        if self.format == Format::Json {
            return print_json(&calls, annotated.as_ref(), has_stacks);
        }

        let limit = self.profile.row_limit(false);
        let mut out = terminal::stdout();
        writeln!(
            out,
            "{} {}",
            printable(&function.label()),
            printable(&calls.standing(has_stacks))
        )?;
        for (title, mut table) in [("Callers", calls.callers), ("Callees", calls.callees)] {
            table.rows.truncate(limit);
            if has_stacks {
                print::table(&mut out, title, table)?;
            } else {
                writeln!(out, "\n{title}: unknown without call stacks")?;
            }
        }
        if let Some(annotated) = annotated {
            if !annotated.source.is_empty() {
                print::table(&mut out, "Lines", annotated.line_table(limit))?;
            }
            print::table(&mut out, "Instructions", annotated.instruction_table())?;
        }
        Ok(out.flush()?)
    }
}

fn print_json(calls: &Calls, annotated: Option<&Annotated>, has_stacks: bool) -> Result<()> {
    Ok(terminal::print_json(&serde_json::json!({
        "function": calls.function.name,
        "module": calls.function.module_name,
        "inlined": calls.function.is_inlined,
        "self": calls.own.share_of(calls.whole),
        "total": has_stacks.then(|| calls.total.share_of(calls.whole)),
        "samples": calls.own.samples,
        "total_samples": has_stacks.then_some(calls.total.samples),
        "callers": has_stacks.then(|| calls.callers.to_json()),
        "callees": has_stacks.then(|| calls.callees.to_json()),
        "lines": annotated.map(|annotated| annotated.line_table(usize::MAX).to_json()),
        "instructions": annotated.map(|annotated| annotated.instruction_table().to_json()),
    }))?)
}
