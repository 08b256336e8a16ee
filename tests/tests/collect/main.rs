//! The collector from the outside: counting, recording, the server and the dashboard.

mod arm;
mod dashboard;
mod fleet;
mod live;
mod plans;
mod record;
mod server;
mod stat;
mod support;
