//! A sortable table that draws only its visible rows and saves as CSV.

use std::ops::Range;
use std::rc::Rc;

use pmuscope_shared::text;
use web_sys::Element;
use yew::prelude::*;

use super::{Column, Same, save_file};

/// In pixels, as in base.css.
const ROW_HEIGHT: f64 = 26.0;
/// Browsers cut off elements not much taller than this, so a longer table scrolls by more than a row per row height.
const MOST_HEIGHT: f64 = 8_000_000.0;
/// Rows drawn beyond each edge, which let the Tab key and a quick wheel go on.
const MARGIN_ROWS: usize = 8;
/// The least width of a column that has none of its own, in pixels.
const LEAST_WIDTH: u32 = 190;

#[derive(Properties)]
pub struct TableProps<T> {
    /// What the rows are, in the plural. It labels the table and names the saved file.
    pub name: AttrValue,
    /// Memoize these: the table sorts again, and scrolls to the top, when the `Rc` is another.
    pub rows: Rc<Vec<T>>,
    pub columns: Rc<Vec<Column<T>>>,
    /// The column to sort by at first, numbers from the largest. Without one, rows keep their order.
    #[prop_or_default]
    pub sort: Option<usize>,
    /// The greatest height, as a CSS length.
    #[prop_or(AttrValue::Static("70vh"))]
    pub height: AttrValue,
    /// Makes rows selectable, and gets an index into `rows`.
    #[prop_or_default]
    pub on_select: Option<Callback<usize>>,
    #[prop_or_default]
    pub selected: Option<usize>,
    /// Keeps the scroll position when `rows` changes, for a table that updates itself.
    #[prop_or_default]
    pub keep_scroll: bool,
}

impl<T> PartialEq for TableProps<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.rows, &other.rows)
            && Rc::ptr_eq(&self.columns, &other.columns)
            && (&self.name, &self.height, &self.on_select, self.selected)
                == (&other.name, &other.height, &other.on_select, other.selected)
    }
}

#[component]
pub fn Table<T: 'static>(props: &TableProps<T>) -> Html {
    let TableProps { name, rows, columns, .. } = props;
    let sort = use_state(|| props.sort.and_then(|at| Some((at, columns.get(at)?.is_numeric()))));
    let scrolled = use_state_eq(|| 0);
    let scroller = use_node_ref();
    let order = use_memo((Same(rows.clone()), *sort), |_| match sort.filter(|(at, _)| *at < columns.len()) {
        Some((at, descending)) => columns[at].order(rows, descending),
        None => (0..rows.len()).collect(),
    });
    use_effect_with(((!props.keep_scroll).then(|| Same(rows.clone())), *sort), {
        let scroller = scroller.clone();
        move |_| {
            if let Some(element) = scroller.cast::<Element>() {
                element.set_scroll_top(0);
            }
        }
    });

    let screen = gloo_utils::window().inner_height().ok().and_then(|height| height.as_f64()).unwrap_or(1200.0);
    let window = Window::at(f64::from(*scrolled), screen, rows.len());
    let heading = |(at, column): (usize, &Column<T>)| {
        let current = sort.filter(|(by, _)| *by == at).map(|(_, descending)| descending);
        let (sort, next) = (sort.clone(), current.map_or(column.is_numeric(), |descending| !descending));
        let direction = current.map(|descending| if descending { "descending" } else { "ascending" });
        let style = column.width.map(|width| format!("width:{width}px"));
        html! {
            <th scope="col" class={column.is_numeric().then_some("number")} aria-sort={direction} {style}>
                <button title={&column.title} onclick={move |_| sort.set(Some((at, next)))}>{&column.title}</button>
            </th>
        }
    };
    let row = |position: usize| {
        let at = order[position];
        let cells = columns.iter().map(|column| column.cell(&rows[at])).collect();
        row_view(
            position,
            cells,
            props.on_select.as_ref().map(|select| select.reform(move |()| at)),
            props.selected == Some(at),
        )
    };
    let save = {
        let (name, rows, columns, order) = (name.clone(), rows.clone(), columns.clone(), order.clone());
        move |_| {
            let titles = columns.iter().map(|column| column.title.to_string()).collect::<Vec<_>>();
            let lines = order.iter().map(|&at| columns.iter().map(|column| column.saved(&rows[at])).collect());
            save_file(
                &format!("{}.csv", name.replace(' ', "-")),
                "text/csv",
                &text::csv([titles].into_iter().chain(lines)),
            );
        }
    };
    let onscroll = move |event: Event| scrolled.set(event.target_unchecked_into::<Element>().scroll_top());
    let least: u32 = columns.iter().map(|column| column.width.unwrap_or(LEAST_WIDTH)).sum();
    html! {
        <div class="table" data-name={name}>
            <div class="scroll" ref={scroller} tabindex="0" role="group" aria-label={name} {onscroll}
                 style={format!("max-height:{}", props.height)}>
                <table aria-rowcount={(rows.len() + 1).to_string()} style={format!("min-width:{least}px")}>
                    <thead><tr aria-rowindex="1">{for columns.iter().enumerate().map(heading)}</tr></thead>
                    <tbody>
                        {spacer(window.above)}
                        <>{for window.rows.map(row)}</>
                        {spacer(window.below)}
                    </tbody>
                </table>
            </div>
            <div class="foot">
                <span>{text::counted(rows.len(), "row")}</span>
                <button class="small" onclick={save}>{"Save CSV"}</button>
            </div>
        </div>
    }
}

fn row_view(position: usize, cells: Html, select: Option<Callback<()>>, selected: bool) -> Html {
    let onkeydown = select.clone().map(|select| {
        Callback::from(move |event: KeyboardEvent| {
            if event.key() == "Enter" {
                select.emit(());
            }
        })
    });
    html! {
        <tr key={position} aria-rowindex={(position + 2).to_string()} class={selected.then_some("selected")}
            tabindex={select.is_some().then_some("0")} onclick={select.map(|select| select.reform(|_| ()))} {onkeydown}>
            {cells}
        </tr>
    }
}

fn spacer(height: f64) -> Html {
    html! { if height > 0.0 { <tr class="spacer" aria-hidden="true" style={format!("height:{height}px")}><td /></tr> } }
}

/// The rows to draw, and the pixels that stand for the others.
#[derive(Debug, PartialEq)]
struct Window {
    above: f64,
    rows: Range<usize>,
    below: f64,
}

impl Window {
    fn at(scrolled: f64, screen: f64, count: usize) -> Self {
        let drawn = count.min((screen / ROW_HEIGHT) as usize + 2 * MARGIN_ROWS);
        let hidden_rows = (count - drawn) as f64;
        let hidden_height = (hidden_rows * ROW_HEIGHT).min(MOST_HEIGHT);
        let steps = (scrolled / ROW_HEIGHT).floor() - MARGIN_ROWS as f64;
        let above = (steps * ROW_HEIGHT).clamp(0.0, hidden_height);
        let first = if above > 0.0 { (above / hidden_height * hidden_rows).round() as usize } else { 0 };
        Window { above, rows: first..first + drawn, below: hidden_height - above }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_table_is_drawn_whole() {
        assert_eq!(Window::at(500.0, 800.0, 10), Window { above: 0.0, rows: 0..10, below: 0.0 });
    }

    #[test]
    fn the_window_follows_the_scroll_position() {
        let window = Window::at(100.0 * ROW_HEIGHT, 10.0 * ROW_HEIGHT, 1000);
        assert_eq!(window, Window { above: 92.0 * ROW_HEIGHT, rows: 92..118, below: 882.0 * ROW_HEIGHT });
    }

    #[test]
    fn the_last_of_millions_of_rows_can_be_reached() {
        assert_eq!(Window::at(MOST_HEIGHT + 300.0, 800.0, 5_000_000).rows.end, 5_000_000);
    }
}
