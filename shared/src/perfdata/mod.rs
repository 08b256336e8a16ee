//! The perf.data format: a streaming [`Reader`] and a [`Writer`].
//!
//! Bytes pass through these stages. `reader` finds the sections of the file, `framing` cuts the
//! data section into records, `zstd` unpacks the compressed ones, `order` sorts them by time, and
//! `record` and `sample` parse them.

pub mod attachments;
mod bytes;
mod encode;
mod error;
mod event;
mod framing;
mod header;
mod info;
pub mod layout;
mod order;
mod reader;
mod record;
mod sample;
mod stack;
mod stream;
mod switch;
#[cfg(test)]
mod tests;
mod user_state;
mod writer;
mod zstd;

pub use encode::{Encoder, Origin};
pub use error::{Error, Warning};
pub use event::Event;
pub use header::is_recording;
pub use info::{FileId, Info};
pub use reader::{Access, Reader};
pub use record::{Mmap, Record, Task};
pub use sample::{Sample, SampleRecord};
pub use stack::{Branch, BranchFlags, BranchKind, BranchStack};
pub use stream::{Outcome, Sink, Tally};
pub(crate) use user_state::UserState;
pub use writer::{EventDescription, Writer};

pub use crate::address::{BuildId, FileOffset, RuntimeAddress, VirtualAddress};
// The first release had these two here. Nothing in this folder uses them.
#[doc(no_inline)]
pub use crate::session::{AddressSpaces, Mapping};
pub use switch::{Direction, Switch, WaitCause};
pub(crate) use switch::{PERF_OFF_CPU, WaitRole};
