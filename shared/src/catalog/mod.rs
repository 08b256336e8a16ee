//! The kernel's PMU events and metrics, in block-compressed tables.
