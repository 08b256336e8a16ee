//! The code that a profile's edges and ranges outline: blocks, functions, control flow and loops.
//! Offsets in here are plain numbers, all of one module.

mod blocks;
mod functions;
mod groups;
mod kinds;
mod links;
mod loops;

pub(super) use blocks::{Block, Flow};
pub(super) use functions::{Function, functions};
pub(super) use groups::Groups;
pub(super) use links::{Link, Way};
