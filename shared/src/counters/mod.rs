//! Events and their counts.
//!
//! An event's text is parsed by `syntax` and turned into attributes by `encode`, with the PMUs of
//! `pmu` and the names of `generic` and `event_table`. `wants` gathers the events of lists and
//! metrics, and `plan` packs them into groups by the rules of `constraint`.

mod assumed;
mod constraint;
mod counts;
mod encode;
mod error;
mod event;
mod event_name;
mod event_table;
pub(crate) mod generic;
pub(crate) mod kernel_events;
mod plan;
mod pmu;
mod selection;
mod spread;
pub mod syntax;
#[cfg(test)]
mod tests;
mod wants;

pub use constraint::{Capacity, Counter};
pub use counts::{Count, CountedEvent, Counts, Row};
pub use encode::Encoder;
pub use error::{Error, SelectError};
pub use event::{Attr, Class, Event, Modifiers, Rate, Tool};
pub use event_name::event_base_name;
pub(crate) use event_name::{EventName, is_arm_core};
pub use event_table::{CatalogTable, EventTable, Listed, Vendor};
pub use generic::names as generic_event_names;
pub use plan::{Group, Member, Plan, Tie, Want};
pub use pmu::{Pmu, Sysfs, cpu_list};
pub use selection::{Selection, Situation};
pub use spread::{Averager, Spread};
pub use wants::Wants;
