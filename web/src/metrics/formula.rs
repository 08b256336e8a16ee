//! A formula with its names linked.

use pmuscope_shared::catalog::Kind;
use pmuscope_shared::metric::{MetricId, Piece, Target};
use pmuscope_shared::text;
use yew::prelude::*;

use crate::catalog::item_href;

/// Where a name leads: an event to its page on `cpu`, a metric to where `metric_href` says.
pub fn href(piece: &Piece, cpu: &str, metric_href: &dyn Fn(MetricId) -> String) -> Option<String> {
    match piece.target.as_ref()? {
        Target::Metric(id) => Some(metric_href(*id)),
        Target::Event(listed) => listed
            .as_ref()
            .map(|(pmu, name)| item_href(Kind::Event, cpu, pmu, name)),
        Target::Parameter => None,
    }
}

/// A formula, with each `if` and `else` on a line of its own.
pub fn formula(pieces: &[Piece], cpu: &str, metric_href: &dyn Fn(MetricId) -> String) -> Html {
    written(pieces, |piece| {
        let class = if matches!(piece.target, Some(Target::Metric(_))) {
            "metric"
        } else {
            "event"
        };
        match href(piece, cpu, metric_href) {
            Some(href) => html! { <a {class} {href}>{&piece.text}</a> },
            None if piece.target == Some(Target::Parameter) => html! { <i>{&piece.text}</i> },
            None => piece.text.as_str().into(),
        }
    })
}

/// A formula with each name replaced by its value. A name without a value is greyed.
pub fn filled_in(pieces: &[Piece]) -> Html {
    written(pieces, |piece| match piece.value {
        Some(value) => html! { <b title={piece.text.clone()}>{text::precise(value)}</b> },
        None => html! { <span class="muted">{&piece.text}</span> },
    })
}

fn written(pieces: &[Piece], name: impl Fn(&Piece) -> Html) -> Html {
    let mut depth = 0usize;
    let mut plain = |text: &str| {
        let mut out = String::new();
        for word in text.split_inclusive([' ', '(', ')']) {
            if ["if", "else"].contains(&word.trim_end_matches([' ', '('])) {
                out.extend(["\n", &"  ".repeat(depth + 1)]);
            }
            depth = (depth + usize::from(word.ends_with('(')))
                .saturating_sub(word.ends_with(')').into());
            out += &word.replace('*', "×");
        }
        Html::from(out)
    };
    html! {
        <code class="formula">
            {for pieces.iter().map(|piece| if piece.target.is_some() { name(piece) } else { plain(&piece.text) })}
        </code>
    }
}
