//! The processes that the live page offers to measure.

use axum::Json;
use axum::extract::State;
use pmuscope_shared::run::api::{Process, Processes};

use super::{Failure, Shared, blocking};

pub async fn list(State(server): Shared) -> Result<Json<Processes>, Failure> {
    blocking(move || {
        let machine = &server.machine;
        // Kernel threads have no command line.
        let is_program = |pid: &i32| {
            machine
                .read_proc(&format!("{pid}/cmdline"))
                .is_some_and(|line| !line.is_empty())
        };
        let mut pids: Vec<_> = machine.processes().into_iter().filter(is_program).collect();
        pids.sort_by_cached_key(|&pid| {
            std::cmp::Reverse(
                machine
                    .process_times(pid)
                    .map(|[user, system]| user + system),
            )
        });
        let named = |pid| {
            Some(Process {
                pid,
                name: machine.read_proc(&format!("{pid}/comm"))?,
            })
        };
        anyhow::Ok(Json(Processes {
            processes: pids.into_iter().filter_map(named).collect(),
        }))
    })
    .await
}
