//! A run's metadata. Every field has a default and unknown fields are ignored, so later releases
//! can add fields.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::text::thousands;

/// The limit on the items in each of a header's lists. An item of three bytes takes over a hundred
/// in memory, so the size of the JSON does not limit memory.
const MAX_ITEMS: usize = 1 << 16;

/// All that is known of a run before its first count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// The version of pmuscope that made the run.
    pub collector: String,
    /// When counting began, in milliseconds since 1970 UTC, or 0 if that is not known.
    pub started_ms: u64,
    /// The name that the user gave the run.
    pub name: Option<String>,
    /// What was measured: `the command and its children`, `gzip (process 12)`, `all CPUs`.
    pub target: String,
    /// The command that ran meanwhile, quoted for a shell.
    pub command: Option<String>,
    pub host: Host,
    pub labels: BTreeMap<String, String>,
    /// The values of formulas' `#constants`, by lower-case name without the `#`.
    pub constants: BTreeMap<String, f64>,
    /// The metrics that the user asked for.
    #[serde(deserialize_with = "bounded")]
    pub metrics: Vec<String>,
    /// The level of the top-down tree that the user asked for.
    pub topdown: Option<u8>,
    /// The time between readings. `None` for a run that was read once, at its end.
    pub interval_ms: Option<u64>,
    #[serde(deserialize_with = "bounded")]
    pub columns: Vec<Column>,
    #[serde(deserialize_with = "bounded")]
    pub scopes: Vec<Scope>,
    /// The warnings that the user was shown.
    #[serde(deserialize_with = "bounded")]
    pub notes: Vec<String>,
}

impl Header {
    /// What to call the run.
    pub fn title(&self) -> &str {
        let mut given = [&self.name, &self.command]
            .into_iter()
            .flatten()
            .chain([&self.target]);
        given
            .find(|title| !title.trim().is_empty())
            .map_or("unnamed run", String::as_str)
    }
}

/// Reads a list, and stops at once past [`MAX_ITEMS`].
fn bounded<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    struct List<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Vec<T>, A::Error> {
            let mut items = Vec::new();
            while let Some(item) = input.next_element()? {
                if items.len() == MAX_ITEMS {
                    let limit = thousands(MAX_ITEMS as u64);
                    return Err(de::Error::custom(format_args!(
                        "a list is past the limit of {limit} items"
                    )));
                }
                items.push(item);
            }
            Ok(items)
        }
    }

    input.deserialize_seq(List(PhantomData))
}

/// The machine that was measured. What is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub hostname: String,
    /// The CPU's human-readable name.
    pub cpu: String,
    /// The CPU id in the form of the kernel's map files.
    pub cpu_id: String,
    pub arch: String,
    /// The kernel's release.
    pub kernel: String,
    /// The kernel version of the catalog that named the events.
    pub catalog: String,
}

/// An event, as counted in one group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Column {
    pub name: String,
    /// The unit of the raw count times `scale`.
    pub unit: String,
    pub scale: Option<f64>,
    /// Columns of one group were on the counters at the same times.
    pub group: Option<u32>,
    /// How many PMU instances were summed.
    pub sources: u32,
    /// The axis along which the value must not be summed, if any. A level at the time of reading is
    /// not summed over time, and elapsed time is not summed over scopes.
    pub level_over: Option<Axis>,
    /// Why the event could not be counted.
    pub refused: Option<String>,
}

/// A direction in which counts are summed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    Time,
    Scopes,
}

/// A part of the target that has counts of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    /// `CPU3`, `S0-D0-C1`, `S0` or a cgroup. `None` for the whole target.
    pub name: Option<String>,
    /// How many CPUs were summed. `None` where threads were followed from CPU to CPU.
    pub cpus: Option<u32>,
}

/// What is known only once a run is over.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    /// The command's exit status, or 128 plus the signal that ended it.
    pub exit_status: Option<u8>,
}
