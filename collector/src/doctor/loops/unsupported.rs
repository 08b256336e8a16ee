//! Stands in on architectures that have no loops. Nothing calls these.

pub const HAS_LOOPS: bool = false;

pub fn arithmetic(_rounds: u64) {}

pub fn coin_toss(_rounds: u64, state: u64) -> u64 {
    state
}

pub unsafe fn chase(_rounds: u64, address: u64) -> u64 {
    address
}

pub fn jumps(_rounds: u64) -> u64 {
    0
}
