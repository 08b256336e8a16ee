//! Drawing graphs, without knowing what they show.

pub mod flame;
pub mod layout;
