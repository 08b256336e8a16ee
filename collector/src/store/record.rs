//! All that a store knows of a run without opening its file, and the JSON that this is kept as.

use pmuscope_shared::run::api::{Entry, Listed};
use serde::{Deserialize, Serialize};

use super::binaries::BuildKey;

const ENTRY_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub entry: Entry,
    pub extras: Extras,
}

/// What an entry's file has beside the fields of the first release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    pub pinned: bool,
    /// The builds that ran in a recording. Retention keeps their binaries.
    pub builds: Vec<BuildKey>,
    /// The one of them that is the kernel.
    pub kernel: Option<BuildKey>,
    pub summary_bytes: u64,
    /// In a bucket, what tells this copy of the run's objects from one that is being deleted.
    pub copy: Option<String>,
    /// In a bucket, when a server began to delete the run, in milliseconds since 1970 UTC.
    pub deleted_ms: Option<u64>,
}

/// Why a run's entry can't be used.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(
        "its entry has version {0}, and this pmuscope reads version {ENTRY_VERSION}: use a newer \
         pmuscope"
    )]
    Version(u32),
    #[error("its entry is damaged ({0}): uploading its file `data` again mends it")]
    Damaged(#[from] serde_json::Error),
    #[error("its entry can't be read: {0}")]
    Io(#[from] std::io::Error),
}

impl Record {
    pub fn id(&self) -> &str {
        &self.entry.id
    }

    pub fn listed(&self) -> Listed<&Entry> {
        Listed::new(&self.entry, self.extras.pinned)
    }

    /// The room that the run takes in the store.
    pub fn bytes(&self) -> u64 {
        self.entry.bytes.saturating_add(self.extras.summary_bytes)
    }

    /// The `id` comes from the entry's place, which is what finds the run's file.
    pub fn from_json(id: &str, json: &[u8]) -> Result<Self, Unreadable> {
        /// It is read alone first, since another version's fields may be anything.
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_slice(json)?;
        if version != ENTRY_VERSION {
            return Err(Unreadable::Version(version));
        }
        Ok(Record {
            entry: Entry {
                id: id.into(),
                ..serde_json::from_slice(json)?
            },
            extras: serde_json::from_slice(json)?,
        })
    }

    pub fn to_json(&self) -> Vec<u8> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            version: u32,
            #[serde(flatten)]
            entry: &'a Entry,
            #[serde(flatten)]
            extras: &'a Extras,
        }
        let versioned = Versioned {
            version: ENTRY_VERSION,
            entry: &self.entry,
            extras: &self.extras,
        };
        serde_json::to_vec_pretty(&versioned).expect("an entry is plain data")
    }
}
