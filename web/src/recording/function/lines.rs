//! A list of lines of code, of which only the visible ones are drawn.

use web_sys::Element;
use yew::prelude::*;

/// In pixels, as in recording.css.
const LINE_HEIGHT: usize = 19;
/// More than fit on any screen.
const DRAWN: usize = 100;

#[derive(PartialEq, Properties)]
pub struct LinesProps {
    pub label: AttrValue,
    pub count: usize,
    /// Stays at the top.
    pub heading: Html,
    /// The cells of a line.
    pub cells: Callback<usize, Html>,
    /// The first is brought into view.
    pub chosen: Vec<usize>,
    pub on_choose: Callback<usize>,
}

#[component]
pub fn Lines(
    LinesProps {
        label,
        count,
        heading,
        cells,
        chosen,
        on_choose,
    }: &LinesProps,
) -> Html {
    let frame = use_node_ref();
    let top = use_state_eq(|| 0_usize);

    // A chosen line that is out of sight is brought to the upper third of the frame.
    use_effect_with(
        (chosen.first().copied(), frame.clone(), *count),
        |(line, frame, _)| {
            if let Some((line, frame)) = line.zip(frame.cast::<Element>()) {
                let y = (line * LINE_HEIGHT) as i32;
                let height = frame.client_height();
                if !(frame.scroll_top()..frame.scroll_top() + height - 3 * LINE_HEIGHT as i32)
                    .contains(&y)
                {
                    frame.set_scroll_top(y - height / 3);
                }
            }
        },
    );

    // Only the lines near the visible ones are drawn. Padding stands in for the others.
    let first = top.saturating_sub(10).min(count.saturating_sub(DRAWN));
    let drawn = first..(first + DRAWN).min(*count);
    let style = format!(
        "padding:{}px 0 {}px",
        first * LINE_HEIGHT,
        (count - drawn.end) * LINE_HEIGHT
    );

    let onscroll = move |event: Event| {
        top.set(event.target_unchecked_into::<Element>().scroll_top().max(0) as usize / LINE_HEIGHT)
    };
    let onkeydown = {
        let at = chosen.first().copied();
        let count = *count;
        let on_choose = on_choose.clone();
        move |event: KeyboardEvent| {
            let page =
                event.target_unchecked_into::<Element>().client_height() as usize / LINE_HEIGHT;
            let last = count.saturating_sub(1);
            let next = match event.key().as_str() {
                "ArrowDown" => at.map_or(first, |at| at + 1),
                "ArrowUp" => at.unwrap_or(first).saturating_sub(1),
                "PageDown" => at.unwrap_or(first) + page,
                "PageUp" => at.unwrap_or(first).saturating_sub(page),
                "Home" => 0,
                "End" => last,
                _ => return,
            };
            event.prevent_default();
            if count > 0 {
                on_choose.emit(next.min(last));
            }
        }
    };

    let id = |line: usize| format!("{label}-{line}");
    let line = |line: usize| {
        let is_chosen = chosen.contains(&line);
        html! {
            <div
                key={line}
                id={id(line)}
                role="option"
                aria-selected={is_chosen.to_string()}
                class={classes!("line", is_chosen.then_some("chosen"))}
                onclick={on_choose.reform(move |_| line)}
            >
                {cells.emit(line)}
            </div>
        }
    };
    let active = chosen
        .first()
        .filter(|line| drawn.contains(line))
        .map(|&line| id(line));

    html! {
        <div
            class="lines-of-code mono"
            ref={frame}
            tabindex="0"
            role="listbox"
            aria-label={label}
            aria-multiselectable="true"
            aria-activedescendant={active}
            {onscroll}
            {onkeydown}
        >
            <div class="line heading" aria-hidden="true">{heading.clone()}</div>
            <div {style}>{for drawn.map(line)}</div>
        </div>
    }
}
