//! What the page and its worker say to each other. A message is an array: one of these as JSON, then any files.

use pmuscope_shared::branch::report::{Scope, View};
use pmuscope_shared::branch::{Filter, Summary};
use serde::{Deserialize, Serialize};

/// The page's questions. Each is answered with the type that it names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Reads the message's files: [`Opened`].
    Open(Filter),
    /// A `Table`.
    Table(View, Scope),
    /// The whole of a table as a CSV file: a `String`.
    Csv(View, Option<u32>),
    /// A module's `Vec<Arc>`.
    Arcs(u32),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// Messages that are sent before this are lost.
    Ready,
    /// The share of the files that has been read.
    Progress(f64),
    /// To the request with this number. The answer's JSON follows in the message.
    Answer(u32, Result<(), String>),
    Panicked(String),
}

/// What the page needs to know of a profile before it asks for more.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub summary: Summary,
    /// The name of each module.
    pub modules: Vec<String>,
}
