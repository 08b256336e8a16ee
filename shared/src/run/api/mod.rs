//! The JSON that the server sends and takes. `docs/http-api.md` lists the routes.

mod filter;
mod machine;
mod runs;
mod stored;

pub use filter::Filter;
pub use machine::{Collection, Live, LiveRequest, LiveState, Process, Processes, RecordRequest};
pub use runs::{
    BadText, Description, Entry, Kind, Listing, MAX_TEXT, Receipt, Rename, check_labels, is_run_id,
    label, name, shortened,
};
use serde::{Deserialize, Serialize};
pub use stored::{Listed, RunQuery};

/// The body of every answer with a status of 400 or more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub error: String,
}
