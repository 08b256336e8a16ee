//! What a reader should know of two sides before trusting their comparison.

use std::collections::BTreeSet;

use super::Measurement;
use crate::compare::{NOT_INTERLEAVED, SIDES, Side, difference};

type Sides<'a> = [&'a Side<Measurement>; 2];

/// Whether each repeat of one side was made beside the repeat with the same number of the other.
pub fn are_interleaved([before, after]: Sides) -> bool {
    let is_partner = |(old, new): (&Measurement, &Measurement)| {
        old.interleaving.is_some() && old.interleaving == new.interleaving
    };
    before.inputs.len() == after.inputs.len()
        && before.inputs.iter().zip(&after.inputs).all(is_partner)
}

pub fn warnings(sides: Sides) -> Vec<String> {
    let cpu_count = |it: &Measurement| Some(it.counts.rows.first()?.cpus?.to_string());
    let differences = [
        difference("CPUs", sides, |it| it.cpu.clone()),
        difference("scopes", sides, |it| it.target.clone()),
        difference("numbers of CPUs", sides, cpu_count),
    ];
    let mut warnings = Vec::from_iter(differences.into_iter().flatten());

    for (word, side) in SIDES.into_iter().zip(sides) {
        let inputs = || side.inputs.iter();
        if let Some(status) = inputs().filter_map(|it| it.exit_status).find(|&it| it != 0) {
            warnings.push(format!(
                "The command of the side {word} failed, with status {status}, so it may not have \
                 done its work."
            ));
        }
        if inputs().any(|it| it.is_cut_short) {
            warnings.push(format!("A run of the side {word} was cut short."));
        }
        let commands = BTreeSet::from_iter(inputs().filter_map(|it| it.command.as_ref()));
        if commands.len() > 1 {
            warnings.push(format!(
                "The side {word} takes runs of {} different commands for repeats of one.",
                commands.len()
            ));
        }
    }
    warnings
}

pub fn notes(sides: Sides, is_interleaved: bool) -> Vec<String> {
    let is_single =
        |side: &Side<Measurement>| matches!(&side.inputs[..], [only] if only.repeats() == Some(1));
    let mut notes: Vec<String> = match sides.map(is_single) {
        [true, true] => vec![
            "One run a side can't tell a change from noise. Repeat both, with `stat -r 10` or \
             `compare --command`."
                .into(),
        ],
        [false, false] if is_interleaved => vec![],
        [false, false] => vec![NOT_INTERLEAVED.into()],
        [is_before, _] => vec![
            format!(
                "The side {} has one run, and is taken to be as noisy as the other.",
                SIDES[usize::from(!is_before)]
            ),
            NOT_INTERLEAVED.into(),
        ],
    };

    let inputs = || sides.into_iter().flat_map(|side| &side.inputs);
    if inputs().any(|it| it.spread.is_some()) {
        notes.push(
            "Pasted means have lost their repeats, so a metric's interval is the widest that its \
             counts allow."
                .into(),
        );
    }
    if inputs().any(|it| it.repeats().is_none()) {
        notes.push(
            "perf's -x and -j do not tell the number of repeats. Two are assumed, which gives the \
             widest interval."
                .into(),
        );
    }
    notes
}
