//! A sortable table that draws only its visible rows and saves as CSV.

mod column;
mod keys;
mod place;
mod window;

use std::rc::Rc;

pub use column::Column;
use place::{Place, use_place_left};
use pmuscope_shared::text;
use web_sys::Element;
use window::Window;
use yew::prelude::*;

use super::{Same, save_file};

/// The least width of a column that has none of its own, in pixels.
const LEAST_WIDTH: u32 = 190;

#[derive(Properties)]
pub struct TableProps<T> {
    /// What the rows are, in the plural. It labels the table and names the saved file.
    pub name: AttrValue,
    /// Memoize these: the table sorts again, and scrolls to the top, when the `Rc` is another.
    pub rows: Rc<Vec<T>>,
    pub columns: Rc<Vec<Column<T>>>,
    /// The column to sort by at first, numbers from the largest. Without one, rows keep their
    /// order.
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
    /// Comes back at the same scroll position and in the same order when its address does.
    #[prop_or_default]
    pub remembers_place: bool,
    /// The title of the column that the user sorts by, and whether it descends, if the parent keeps
    /// that.
    #[prop_or_default]
    pub order: Option<(AttrValue, bool)>,
    /// Gets each new `order`. Without it the table keeps its own.
    #[prop_or_default]
    pub on_order: Option<Callback<(AttrValue, bool)>>,
}

impl<T> PartialEq for TableProps<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.rows, &other.rows)
            && Rc::ptr_eq(&self.columns, &other.columns)
            && (&self.order, &self.on_order) == (&other.order, &other.on_order)
            && (&self.name, &self.height, &self.on_select, self.selected)
                == (&other.name, &other.height, &other.on_select, other.selected)
    }
}

#[component]
pub fn Table<T: 'static>(props: &TableProps<T>) -> Html {
    let TableProps {
        name,
        rows,
        columns,
        ..
    } = props;

    let left = use_place_left(props.remembers_place);
    let own_sort = use_state(|| {
        let first = |at: usize| Some((at, columns.get(at)?.is_numeric()));
        left.get().sort.or(props.sort.and_then(first))
    });
    let kept_sort = props.order.as_ref().and_then(|(title, descending)| {
        let at = columns.iter().position(|column| column.title == *title)?;
        Some((at, *descending))
    });
    let sort = kept_sort.or(*own_sort);

    let scrolled = use_state_eq(|| left.get().scrolled);
    let place = props.remembers_place.then_some(Place {
        scrolled: *scrolled,
        sort,
    });
    place::remember(place);

    let scroller = use_node_ref();
    let order = use_memo((Same(rows.clone()), sort), |_| {
        match sort.filter(|(at, _)| *at < columns.len()) {
            Some((at, descending)) => columns[at].order(rows, descending),
            None => (0..rows.len()).collect(),
        }
    });

    use_effect_with(((!props.keep_scroll).then(|| Same(rows.clone())), sort), {
        let scroller = scroller.clone();
        move |_| {
            if let Some(element) = scroller.cast::<Element>() {
                // The place that was left holds once. Other rows or another order start at the top.
                element.set_scroll_top(left.take().scrolled);
            }
        }
    });

    // A link or Back may select a row that is out of sight.
    use_effect_with(props.selected, {
        let scroller = scroller.clone();
        let order = order.clone();
        move |selected| {
            let position =
                selected.and_then(|selected| order.iter().position(|&at| at == selected));
            if let Some((element, position)) = scroller.cast::<Element>().zip(position) {
                let scrolled = element.scroll_top().into();
                let height = element.client_height().into();
                element.set_scroll_top(window::scrolled_to_show(position, scrolled, height) as i32);
            }
        }
    });

    let screen = gloo_utils::window()
        .inner_height()
        .ok()
        .and_then(|height| height.as_f64())
        .unwrap_or(1200.0);
    let window = Window::at(f64::from(*scrolled), screen, rows.len());

    let heading = |(at, column): (usize, &Column<T>)| {
        let current = sort
            .filter(|(by, _)| *by == at)
            .map(|(_, descending)| descending);
        let next = current.map_or(column.is_numeric(), |descending| !descending);
        let onclick = match &props.on_order {
            Some(on_order) => {
                let title = column.title.clone();
                on_order.reform(move |_: MouseEvent| (title.clone(), next))
            }
            None => {
                let own_sort = own_sort.setter();
                Callback::from(move |_| own_sort.set(Some((at, next))))
            }
        };
        let direction = current.map(|descending| {
            if descending {
                "descending"
            } else {
                "ascending"
            }
        });
        let style = column.width.map(|_| format!("width:{}", on_screen(column)));
        html! {
            <th
                scope="col"
                class={column.is_numeric().then_some("number")}
                aria-sort={direction}
                {style}
            >
                <button title={&column.title} {onclick}>{&column.title}</button>
            </th>
        }
    };

    let row = |position: usize| {
        let at = order[position];
        let cells = columns
            .iter()
            .map(|column| column.cell(&rows[at]))
            .collect();
        row_view(
            position,
            cells,
            props
                .on_select
                .as_ref()
                .map(|select| select.reform(move |()| at)),
            props.selected == Some(at),
            place,
        )
    };

    let save = {
        let name = name.clone();
        let rows = rows.clone();
        let columns = columns.clone();
        let order = order.clone();
        move |_| {
            let titles = columns
                .iter()
                .flat_map(Column::saved_titles)
                .collect::<Vec<_>>();
            let lines = order.iter().map(|&at| {
                columns
                    .iter()
                    .flat_map(|column| column.saved(&rows[at]))
                    .collect()
            });
            save_file(
                &format!("{}.csv", name.replace(' ', "-")),
                "text/csv",
                &text::csv([titles].into_iter().chain(lines)),
            );
        }
    };

    let onscroll =
        move |event: Event| scrolled.set(event.target_unchecked_into::<Element>().scroll_top());
    let least: Vec<String> = columns.iter().map(on_screen).collect();
    html! {
        <div class="table" data-name={name} onkeydown={keys::steer}>
            <div
                class="scroll"
                ref={scroller}
                tabindex="0"
                role="group"
                aria-label={name}
                {onscroll}
                style={format!("max-height:{}", props.height)}
            >
                <table
                    aria-rowcount={(rows.len() + 1).to_string()}
                    style={format!("min-width:calc({})", least.join(" + "))}
                >
                    <thead>
                        <tr aria-rowindex="1">{for columns.iter().enumerate().map(heading)}</tr>
                    </thead>
                    <tbody>
                        {spacer(window.above)}
                        <>{for window.rows.map(row)}</>
                        {spacer(window.below)}
                    </tbody>
                </table>
            </div>
            <div class="foot">
                <span>
                    {text::counted(rows.len(), "row")}
                    <span class="keys">{" · ↑ ↓ move between rows, Tab goes on"}</span>
                </span>
                <button class="small" onclick={save}>{"Save CSV"}</button>
            </div>
        </div>
    }
}

/// A column's width in CSS. On a phone, a name and a number fit side by side.
fn on_screen<T>(column: &Column<T>) -> String {
    format!(
        "min({}px, {}vw)",
        column.width.unwrap_or(LEAST_WIDTH),
        if column.is_numeric() { 35 } else { 56 }
    )
}

fn row_view(
    position: usize,
    cells: Html,
    select: Option<Callback<()>>,
    selected: bool,
    place: Option<Place>,
) -> Html {
    let onclick = select.clone().map(|select| {
        Callback::from(move |_| {
            select.emit(());
            // Selecting may change the address, and a link in the row leaves it before the next
            // render.
            place::remember(place);
        })
    });
    let onkeydown = select.map(|select| {
        Callback::from(move |event: KeyboardEvent| {
            // On a link in the row, the key is the link's.
            if event.key() == "Enter" && event.target_unchecked_into::<Element>().tag_name() == "TR"
            {
                select.emit(());
            }
        })
    });
    let tabindex = onclick.is_some().then_some("0");
    html! {
        <tr
            key={position}
            aria-rowindex={(position + 2).to_string()}
            class={selected.then_some("selected")}
            {tabindex}
            {onclick}
            {onkeydown}
        >
            {cells}
        </tr>
    }
}

fn spacer(height: f64) -> Html {
    html! {
        if height > 0.0 {
            <tr class="spacer" aria-hidden="true" style={format!("height:{height}px")}>
                <td />
            </tr>
        }
    }
}
