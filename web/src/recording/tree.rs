//! The call tree as a table whose rows open and close.

use std::collections::BTreeSet;
use std::rc::Rc;

use pmuscope_shared::address::ModuleId;
use pmuscope_shared::report::stacks::{CallTree, TreeOptions};
use pmuscope_shared::text::{percent, thousands};
use yew::prelude::*;

use super::choices::Choices;
use super::engine::{Engine, use_answer, when_answered};
use super::protocol::Request;
use crate::route::{Query, use_query};
use crate::widgets::{Column, Same, Table};

const MAX_ROWS: usize = 20_000;
/// A row that has this share of the tree's weight is open at first.
const MIN_OPEN_SHARE: f64 = 0.1;
/// The room that the deepest row is indented by at most, in pixels.
const MAX_INDENT: f64 = 420.0;

#[derive(PartialEq, Properties)]
pub struct TreePageProps {
    pub engine: Engine,
    pub module: Option<ModuleId>,
    pub is_inverted: bool,
}

#[component]
pub fn TreePage(
    TreePageProps {
        engine,
        module,
        is_inverted,
    }: &TreePageProps,
) -> Html {
    let mut options = TreeOptions::default();
    options.inverted = *is_inverted;
    options.module = *module;
    options.max_rows = MAX_ROWS;
    options.by_weight = true;
    when_answered(
        use_answer::<CallTree>(engine, Request::Tree(options)),
        |tree| {
            html! {
                <>
                    <Tree tree={Same(tree.clone())} {is_inverted} />
                    <p class="muted">{tree.omission()}</p>
                </>
            }
        },
    )
}

#[derive(PartialEq, Properties)]
struct TreeProps {
    tree: Same<CallTree>,
    is_inverted: bool,
}

/// A row that is in sight.
#[derive(Clone, Copy)]
struct Shown {
    index: usize,
    /// `None` if it has no children.
    is_open: Option<bool>,
}

#[component]
fn Tree(TreeProps { tree, is_inverted }: &TreeProps) -> Html {
    let query = use_query::<Choices>();
    // The rows that the user has opened or closed, against how they were at first.
    let toggled = use_state(BTreeSet::<usize>::new);
    let rows = use_memo((tree.clone(), (*toggled).clone()), |(tree, toggled)| {
        shown_rows(tree, toggled, *is_inverted)
    });
    let columns = use_memo((tree.clone(), query), |(tree, query)| {
        columns(&tree.0, query, *is_inverted)
    });

    let on_select = {
        let rows = rows.clone();
        move |row: usize| {
            let mut changed = (*toggled).clone();
            if !changed.remove(&rows[row].index) {
                changed.insert(rows[row].index);
            }
            toggled.set(changed);
        }
    };
    html! {
        <Table<Shown> name="calls" {rows} {columns} height="62vh" {on_select} keep_scroll=true />
    }
}

fn shown_rows(tree: &CallTree, toggled: &BTreeSet<usize>, is_inverted: bool) -> Vec<Shown> {
    let mut shown = Vec::new();
    // The depth of the closed row that the rows at hand are below.
    let mut closed_at = None;
    for (index, row) in tree.rows.iter().enumerate() {
        if closed_at.is_some_and(|depth| row.depth > depth) {
            continue;
        }
        // An inverted tree is read from its first level, which open rows would scatter.
        let is_open_at_first = !is_inverted && row.total.share_of(tree.total) >= MIN_OPEN_SHARE;
        let is_open = is_open_at_first != toggled.contains(&index);
        let has_children = tree
            .rows
            .get(index + 1)
            .is_some_and(|next| next.depth > row.depth);
        closed_at = (!is_open).then_some(row.depth);
        shown.push(Shown {
            index,
            is_open: has_children.then_some(is_open),
        });
    }
    shown
}

fn columns(tree: &Rc<CallTree>, query: &Query<Choices>, is_inverted: bool) -> Vec<Column<Shown>> {
    let number = |title: &'static str, format, read: fn(&CallTree, usize) -> f64| {
        let tree = tree.clone();
        Column::number(title, format, move |row: &Shown| {
            Some(read(&tree, row.index))
        })
        .width(84)
    };
    let text = |title: &'static str, read: fn(&CallTree, usize) -> String| {
        let tree = tree.clone();
        Column::text(title, move |row: &Shown| read(&tree, row.index))
    };

    let deepest = tree.rows.iter().map(|row| row.depth).max().unwrap_or(0);
    let step = (MAX_INDENT / f64::from(deepest + 1)).clamp(1.0, 14.0);
    let function = text("Function", |tree, at| {
        tree.functions[tree.rows[at].function as usize].label()
    })
    .view({
        let tree = tree.clone();
        let query = query.clone();
        move |shown: &Shown| {
            let row = &tree.rows[shown.index];
            let function = &tree.functions[row.function as usize];
            let (mark, state) = match shown.is_open {
                Some(true) => ("▾", "open"),
                Some(false) => ("▸", "closed"),
                None => ("", "leaf"),
            };
            html! {
                <span
                    class="tree-row"
                    style={format!("padding-left:{:.0}px", f64::from(row.depth) * step)}
                >
                    <span class="mark" role="img" aria-label={state}>{mark}</span>
                    {function.label()}
                    if let Some(spot) = function.spot {
                        <a class="code" href={query.href(|choices| choices.show(spot))}>
                            {"code"}
                        </a>
                    }
                </span>
            }
        }
    });

    let mut columns = vec![
        number("Total", percent, |tree, at| {
            tree.rows[at].total.share_of(tree.whole)
        }),
        function,
    ];
    if !is_inverted {
        columns.push(number("Self", percent, |tree, at| {
            tree.rows[at].own.share_of(tree.whole)
        }));
    }
    columns.extend([
        number(
            "Samples",
            |count| thousands(count as u64),
            |tree, at| tree.rows[at].total.samples as f64,
        ),
        number(
            "Depth",
            |depth| depth.to_string(),
            |tree, at| tree.rows[at].depth.into(),
        ),
        text("Module", |tree, at| {
            tree.functions[tree.rows[at].function as usize]
                .module_name
                .clone()
                .unwrap_or_default()
        })
        .width(190),
    ]);
    columns
}
