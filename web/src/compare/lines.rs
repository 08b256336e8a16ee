//! A function's hottest lines on one side, in that side's own source.

use pmuscope_shared::compare::{HotLine, Unit};
use yew::prelude::*;

use super::choices::SIDES;
use crate::recording::{Engine, Request, use_answer};

#[derive(PartialEq, Properties)]
pub struct LinesProps {
    pub engine: Engine,
    /// 0 for before.
    pub side: usize,
    pub lines: Vec<HotLine>,
    /// The function's weight on this side.
    pub weight: f64,
    /// That of the heaviest line of both sides.
    pub heaviest: f64,
    pub unit: Unit,
}

#[component]
pub fn Lines(props: &LinesProps) -> Html {
    let mut lines = props.lines.clone();
    lines.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    let places = lines
        .iter()
        .map(|line| (line.file.clone(), line.line))
        .collect();
    let texts =
        use_answer::<Vec<Option<String>>>(&props.engine, Request::Lines(props.side, places));
    let texts = texts.and_then(Result::ok);
    let lacks_source = texts.as_ref().is_some_and(|texts| texts.contains(&None));

    let row = |(at, line): (usize, &HotLine)| {
        let text = texts.as_ref().and_then(|texts| texts[at].clone());
        let name = line.file.rsplit('/').next().unwrap_or_default();
        html! {
            <tr>
                <td
                    class="number weight"
                    style={format!("--heat:{:.0}%", line.weight / props.heaviest * 100.0)}
                >
                    {props.unit.write(line.weight, false)}
                    {" "}
                    {&props.unit.name}
                </td>
                <td class="mono muted" title={line.file.clone()}>
                    {format!("{name}:{}", line.line)}
                </td>
                <td class="mono text">{text}</td>
            </tr>
        }
    };
    let note = match &lines[..] {
        _ if props.weight == 0.0 => "It was not sampled on this side.",
        [] => "Its lines need this side's binary, with debug information.",
        _ if lacks_source => {
            "Add the source that this side was built from, to see the lines' text."
        }
        _ => "",
    };
    let title = SIDES[props.side];
    html! {
        <div class="panel hot-lines" data-side={title}>
            <h3>{title}</h3>
            if !lines.is_empty() {
                <table>
                    <tbody>{for lines.iter().enumerate().map(row)}</tbody>
                </table>
            }
            if !note.is_empty() {
                <p class="muted">{note}</p>
            }
        </div>
    }
}
