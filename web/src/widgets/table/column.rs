//! What a table shows of each row in one column, and how that sorts and saves.

use std::rc::Rc;

use pmuscope_shared::text;
use yew::prelude::*;

type Read<T, V> = Rc<dyn Fn(&T) -> V>;

enum Value<T> {
    Text(Read<T, String>),
    Number(Read<T, Option<f64>>, fn(f64) -> String),
}

/// A column of a [`Table`](super::Table) whose rows are `T`.
pub struct Column<T> {
    pub(super) title: AttrValue,
    /// In pixels. Columns without one share the rest.
    pub(super) width: Option<u32>,
    value: Value<T>,
    is_estimate: Option<Read<T, bool>>,
    view: Option<Read<T, Html>>,
    mono: bool,
}

impl<T> Column<T> {
    /// A column of text.
    pub fn text(title: impl Into<AttrValue>, read: impl Fn(&T) -> String + 'static) -> Self {
        Column {
            title: title.into(),
            width: None,
            value: Value::Text(Rc::new(read)),
            is_estimate: None,
            view: None,
            mono: false,
        }
    }

    /// A column of numbers, written by `format`. An unknown shows as a dash, sorts last, and saves
    /// as an empty cell.
    pub fn number(
        title: impl Into<AttrValue>,
        format: fn(f64) -> String,
        read: impl Fn(&T) -> Option<f64> + 'static,
    ) -> Self {
        let value = Value::Number(Rc::new(read), format);
        Column {
            title: title.into(),
            width: Some(110),
            value,
            is_estimate: None,
            view: None,
            mono: false,
        }
    }

    /// Fixes the width, in pixels.
    pub fn width(self, pixels: u32) -> Self {
        Column {
            width: Some(pixels),
            ..self
        }
    }

    /// Sets the column in the fixed-width face.
    pub fn mono(self) -> Self {
        Column { mono: true, ..self }
    }

    /// Tells which numbers are estimates. They get a `~`, and the saved file a column that says so.
    pub fn estimated(self, is_estimate: impl Fn(&T) -> bool + 'static) -> Self {
        Column {
            is_estimate: Some(Rc::new(is_estimate)),
            ..self
        }
    }

    /// Shows one line of markup in place of the value, which still sorts and saves.
    pub fn view(self, view: impl Fn(&T) -> Html + 'static) -> Self {
        Column {
            view: Some(Rc::new(view)),
            ..self
        }
    }

    pub(super) fn is_numeric(&self) -> bool {
        matches!(self.value, Value::Number(..))
    }

    pub(super) fn cell(&self, row: &T) -> Html {
        let text = match &self.value {
            Value::Text(read) => read(row),
            Value::Number(read, format) => text::measured_as(
                read(row),
                self.is_estimate.as_ref().is_some_and(|it| it(row)),
                *format,
            ),
        };
        // The tooltip gives what a narrow column cuts off.
        let title = (!self.is_numeric() && text.len() > 12).then(|| text.clone());
        let class = classes!(
            self.is_numeric().then_some("number"),
            self.mono.then_some("mono")
        );
        html! {
            <td {class} {title}>
                {self.view.as_ref().map_or_else(|| text.into(), |view| view(row))}
            </td>
        }
    }

    pub(super) fn saved_titles(&self) -> Vec<String> {
        let of_estimates = self
            .is_estimate
            .as_ref()
            .map(|_| format!("{} is an estimate", self.title));
        [self.title.to_string()]
            .into_iter()
            .chain(of_estimates)
            .collect()
    }

    /// A cell for each of [`Column::saved_titles`].
    pub(super) fn saved(&self, row: &T) -> Vec<String> {
        let value = match &self.value {
            Value::Text(read) => read(row),
            Value::Number(read, _) => read(row).map(|value| value.to_string()).unwrap_or_default(),
        };
        let says = |is: &Read<T, bool>| {
            if value.is_empty() {
                String::new()
            } else {
                is(row).to_string()
            }
        };
        let is_estimate = self.is_estimate.as_ref().map(says);
        [value].into_iter().chain(is_estimate).collect()
    }

    /// The indexes of `rows` in this column's order.
    pub(super) fn order(&self, rows: &[T], descending: bool) -> Vec<usize> {
        match &self.value {
            Value::Text(read) => text_order(rows.iter().map(|row| read(row)).collect(), descending),
            Value::Number(read, _) => {
                number_order(rows.iter().map(|row| read(row)).collect(), descending)
            }
        }
    }
}

fn text_order(mut keys: Vec<String>, descending: bool) -> Vec<usize> {
    for key in &mut keys {
        key.make_ascii_lowercase();
        // Addresses sort by value.
        if let Some(address) = key
            .strip_prefix("0x")
            .and_then(|digits| u64::from_str_radix(digits, 16).ok())
        {
            *key = format!("0x{address:016x}");
        }
    }
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| {
        if descending {
            keys[b].cmp(&keys[a])
        } else {
            keys[a].cmp(&keys[b])
        }
    });
    order
}

fn number_order(keys: Vec<Option<f64>>, descending: bool) -> Vec<usize> {
    let key = |row: usize| {
        keys[row].map_or(
            f64::INFINITY,
            |value| if descending { -value } else { value },
        )
    };
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknowns_sort_last_in_both_directions() {
        let keys = vec![None, Some(2.0), Some(-1.0)];
        assert_eq!(number_order(keys.clone(), false), [2, 1, 0]);
        assert_eq!(number_order(keys, true), [1, 2, 0]);
    }

    #[test]
    fn a_saved_estimate_says_that_it_is_one() {
        let column = Column::number("IPC", text::number, |row: &Option<f64>| *row)
            .estimated(|row| *row == Some(1.5));
        assert_eq!(column.saved_titles(), ["IPC", "IPC is an estimate"]);
        assert_eq!(
            [Some(1.5), Some(2.0), None].map(|row| column.saved(&row)),
            [["1.5", "true"], ["2", "false"], ["", ""]]
        );
    }

    #[test]
    fn addresses_sort_by_value() {
        assert_eq!(
            text_order(["0x100", "0xff", "0x9"].map(String::from).into(), false),
            [2, 1, 0]
        );
    }
}
