//! What the address of the Compare view holds.

use pmuscope_shared::compare::Basis;
use pmuscope_shared::text::typed_number;
use serde::{Deserialize, Serialize};

/// The sides' titles, by their indexes.
pub const SIDES: [&str; 2] = ["Before", "After"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The ids of a side's inputs, with commas between. `inputs.rs` gives their forms.
    pub before: String,
    pub after: String,
    /// A CPU, core or cgroup of both sides' counts.
    pub scope: Option<String>,
    /// The name of a process in both sides' recordings.
    pub process: Option<String>,
    pub event: Option<String>,
    pub per: Option<Per>,
    /// The units of work, as they were typed.
    pub work_before: Option<String>,
    pub work_after: Option<String>,
    pub show: Option<Tab>,
    /// The function whose lines are shown, and its module.
    pub function: Option<String>,
    pub module: Option<String>,
    /// The index of the frame that the flame graph is zoomed into.
    pub zoom: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    Second,
    Unit,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tab {
    Functions,
    Flame,
    Cycles,
    Branches,
}

impl Choices {
    /// For two sides, each given by the ids of its inputs.
    pub fn between(before: &[String], after: &[String]) -> Self {
        Choices {
            before: before.join(","),
            after: after.join(","),
            ..Choices::default()
        }
    }

    pub fn ids(&self, side: usize) -> Vec<String> {
        let ids = [&self.before, &self.after][side].split(',');
        ids.filter(|id| !id.is_empty()).map(String::from).collect()
    }

    /// Gives a side other inputs.
    pub fn set_ids(&mut self, side: usize, ids: &[String]) {
        *[&mut self.before, &mut self.after][side] = ids.join(",");
        self.zoom = None;
    }

    /// An input that the side has already stays once, since it would pass for a repeat of itself.
    pub fn add(&mut self, side: usize, id: String) {
        let mut ids = self.ids(side);
        if !ids.contains(&id) {
            ids.push(id);
        }
        self.set_ids(side, &ids);
    }

    pub fn swap(&mut self) {
        std::mem::swap(&mut self.before, &mut self.after);
        std::mem::swap(&mut self.work_before, &mut self.work_after);
    }

    /// `None` while the units of work are still to be given.
    pub fn basis(&self) -> Option<Basis> {
        let units = |typed: &Option<String>| typed_number(typed.as_ref()?).filter(|&it| it > 0.0);
        Some(match self.per {
            None => Basis::Total,
            Some(Per::Second) => Basis::PerSecond,
            Some(Per::Unit) => {
                Basis::PerUnit([units(&self.work_before)?, units(&self.work_after)?])
            }
        })
    }
}
