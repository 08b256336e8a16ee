//! The comparison of two sides' counts, with the formulas that the address chooses.

use std::rc::Rc;

use pmuscope_shared::compare::{Basis, Comparison, Measurement, Side, compare_counts};
use pmuscope_shared::counters::Counts;
use pmuscope_shared::metric::Graph;
use yew::prelude::*;

use super::parameters::Answers;
use super::sheet_file::SheetFile;
use super::source::Source;
use super::view::Choices;
use crate::route::use_query;
use crate::widgets::Same;

/// The two sides of a comparison: before and after.
pub type Measured = Same<[Side<Measurement>; 2]>;

/// Compares the counts of two sides. This hook must be called inside `WithCatalog`.
#[hook]
pub fn use_compared_counts(
    sides: Option<Measured>,
    basis: Basis,
    sheet: Option<Same<SheetFile>>,
) -> Option<Same<Comparison>> {
    let choices = use_query::<Choices>();
    let formulas = (
        choices.cpu.clone(),
        choices.sheet_cpu.clone(),
        choices.set.clone(),
    );
    let comparison = use_memo(
        (sides, basis, sheet, formulas),
        |(sides, basis, sheet, _)| {
            let mut sides = <[_; 2]>::clone(sides.as_ref()?);

            // A duration is a fact of one run, unlike the other answers, which are facts of a
            // machine.
            let answers = Answers::read(&Answers::read(&choices.set).without("duration_time"));
            for measurement in sides.iter_mut().flat_map(|side| &mut side.inputs) {
                let counts = &mut measurement.counts;
                counts.constants.extend(answers.numbers());
                counts.cpu_id = counts.cpu_id.take().or(answers.cpu_id());
            }

            // A run that names its CPU has that CPU's formulas, whatever was chosen for a paste.
            let graph_of = |counts: &Counts| {
                let own = Choices {
                    cpu: counts.cpu_id.clone().unwrap_or(choices.cpu.clone()),
                    ..(*choices).clone()
                };
                let graph = Source::new(counts, &own, sheet.as_deref()).graph;
                graph.unwrap_or_else(|_| Graph::generic().into())
            };
            Some(Same(Rc::new(compare_counts(
                &sides[0], &sides[1], *basis, graph_of,
            ))))
        },
    );
    (*comparison).clone()
}

#[derive(PartialEq, Properties)]
pub struct FormulaChoicesProps {
    pub counts: Same<Counts>,
}

/// The choice of the CPU whose formulas pasted counts are for.
#[component]
pub fn FormulaChoices(FormulaChoicesProps { counts }: &FormulaChoicesProps) -> Html {
    let choices = use_query::<Choices>();
    let source = Source::new(counts, &choices, None);
    html! {
        <>
            {source.offer(&choices)}
            <div class="toolbar">{source.selects(&choices)}</div>
        </>
    }
}
