//! Counting events.
