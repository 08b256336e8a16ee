//! The native side of pmuscope: the command line, the kernel's counters, the server and its store.

pub mod agent;
pub mod assets;
pub mod binaries;
pub mod client;
pub mod commands;
pub mod counting;
pub mod doctor;
pub mod event_data;
pub mod input;
pub mod kernel;
pub mod machine;
mod moments;
pub mod recorder;
pub mod server;
pub mod step;
pub mod store;
pub mod target;
pub mod terminal;
mod threads;
mod why;
