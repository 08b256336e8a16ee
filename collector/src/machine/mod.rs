//! What /sys and /proc tell of a machine.
