//! The code that a profile's edges and ranges outline: blocks, functions, control flow and loops.
//! Offsets in here are plain numbers, all of one module.

mod blocks;
mod functions;
mod groups;
mod kinds;
mod links;
mod loops;

pub(crate) use blocks::{Block, Flow};
pub(crate) use functions::{Function, blocks_of, functions, is_call};
pub(crate) use groups::Groups;
pub(crate) use links::{Link, Way, edges_of_branch, links_of};
pub(crate) use loops::loops_of;
