//! Branch stacks without the hardware.
