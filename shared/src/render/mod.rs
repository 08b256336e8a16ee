//! Drawing graphs, without knowing what they show.

pub mod layout;
