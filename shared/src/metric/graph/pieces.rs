//! A formula's text, split at its names.

use super::{Compiled, Graph, MetricId, Node};
use crate::metric::formula::unescaped;
use crate::text;

/// A stretch of a formula's text.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// The text, with its escapes removed.
    pub text: String,
    /// What the piece refers to. It is `None` for operators and numbers.
    pub target: Option<Target>,
    /// In an explanation, what a name stood for.
    pub value: Option<f64>,
}

impl Piece {
    /// The formula as text.
    pub fn written(pieces: &[Piece]) -> String {
        pieces.iter().map(|piece| piece.text.as_str()).collect()
    }

    /// The formula with each name's number in its place. A name without one stays.
    pub fn filled_in(pieces: &[Piece]) -> String {
        pieces
            .iter()
            .map(|piece| {
                piece
                    .value
                    .map_or_else(|| piece.text.clone(), text::precise)
            })
            .collect()
    }
}

/// What a name in a formula refers to.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Metric(MetricId),
    /// An event, with its PMU and name in the catalog if it is there.
    Event(Option<(String, String)>),
    /// A constant, or a question about the machine.
    Parameter,
}

impl Graph {
    /// A metric's formula, split at its names.
    pub fn formula(&self, id: MetricId) -> Vec<Piece> {
        self.pieces(&self[id].formula, &self.metrics[id.0].value, |_| None)
    }

    /// A metric's threshold, split at its names. Empty if it has none.
    pub fn threshold(&self, id: MetricId) -> Vec<Piece> {
        let threshold = self.metrics[id.0].threshold.as_ref();
        threshold
            .map(|threshold| self.pieces(&self[id].threshold, threshold, |_| None))
            .unwrap_or_default()
    }

    pub(in crate::metric) fn pieces(
        &self,
        text: &str,
        formula: &Compiled,
        value: impl Fn(usize) -> Option<f64>,
    ) -> Vec<Piece> {
        let plain = |text: &str| {
            (!text.is_empty()).then(|| Piece {
                text: text.into(),
                target: None,
                value: None,
            })
        };
        let mut pieces = Vec::new();
        let mut end = 0;
        for (place, node) in &formula.names {
            let target = match self.nodes[*node] {
                Node::Metric(id, _) | Node::Result(id) => Target::Metric(id),
                Node::Event(event) => Target::Event(
                    self.events[event]
                        .listed
                        .as_ref()
                        .map(|it| (it.pmu.clone(), it.name.clone())),
                ),
                _ => Target::Parameter,
            };
            pieces.extend(plain(&text[end..place.start]));
            pieces.push(Piece {
                text: unescaped(&text[place.clone()]),
                target: Some(target),
                value: value(*node),
            });
            end = place.end;
        }
        pieces.extend(plain(&text[end..]));
        pieces
    }
}
