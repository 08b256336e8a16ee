//! The collector from the outside: counting, recording, the server and the dashboard.

mod api;
mod arm;
mod connections;
mod dashboard;
mod fleet;
mod formats;
mod habits;
mod interruptions;
mod limits;
mod live;
mod plans;
#[path = "../programs/mod.rs"]
mod programs;
mod record;
mod server;
mod stat;
mod support;
mod text;
mod why;
