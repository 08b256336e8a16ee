//! The kernel's counters.
