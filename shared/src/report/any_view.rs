//! A table of either kind, for a front end that offers both.

use serde::{Deserialize, Serialize};

use super::View;
use super::stacks::StackView;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum AnyView {
    Branches(View),
    Stacks(StackView),
}

impl AnyView {
    /// As it is typed. A table of each kind may have the same.
    pub fn name(self) -> &'static str {
        match self {
            AnyView::Branches(view) => view.name(),
            AnyView::Stacks(view) => view.name(),
        }
    }

    /// As a heading.
    pub fn title(self) -> &'static str {
        match self {
            AnyView::Branches(view) => view.title(),
            AnyView::Stacks(view) => view.title(),
        }
    }

    /// What it shows, in a sentence.
    pub fn about(self) -> &'static str {
        match self {
            AnyView::Branches(view) => view.about(),
            AnyView::Stacks(view) => view.about(),
        }
    }

    /// What the table needs in order to have rows.
    pub fn why_empty(self) -> &'static str {
        match self {
            AnyView::Branches(view) => view.why_empty(),
            AnyView::Stacks(view) => view.why_empty(),
        }
    }
}
