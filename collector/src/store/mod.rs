//! The server's runs and binaries, in a local directory or in an object store.

mod backend;
mod binaries;
#[cfg(feature = "object-store")]
mod bucket;
mod directory;
pub mod files;
mod index;
mod inspect;
mod merging;
mod record;
mod retention;
mod summaries;
mod trends;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::perfdata::{self, BuildId};
use pmuscope_shared::run::api::{BadText, Description, Receipt, RunQuery};
use pmuscope_shared::{profile, run};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::backend::{Backend, Part};
pub use self::binaries::{BinaryName, BuildKey, FileKind};
use self::directory::Directory;
pub use self::record::Record;
use self::record::Unreadable;
pub use self::retention::Retention;
use self::summaries::Summarizer;
pub use self::summaries::read_profile;
pub use self::trends::TrendRequest;

/// The folder in which uploads arrive.
const INCOMING: &str = "incoming";

/// Why the store can't do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no run `{0}`: it may have been deleted")]
    NoSuchRun(String),
    #[error(transparent)]
    Run(#[from] run::Error),
    #[error("the file is neither a pmuscope run nor a recording that can be read: {0}")]
    Recording(#[from] perfdata::Error),
    #[error(transparent)]
    Text(#[from] BadText),
    #[error(transparent)]
    Sum(#[from] profile::Error),
    #[error("the file is not the {} of the build {id}", kind.name())]
    OtherBinary { id: BuildId, kind: FileKind },
    #[error("the server has this file already, but {0}")]
    Kept(Unreadable),
    #[error("the stored copy of the run {0} is damaged: uploading its file again mends it")]
    Damaged(String),
    #[error("the server can't use its object store: {0}")]
    Unavailable(String),
    #[error("the server can't use its data directory: {0}")]
    Io(#[from] io::Error),
}

/// What an uploader says of a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Upload {
    pub description: Description,
    /// A perf.data has no place for this.
    pub timing: Option<Timing>,
}

/// When a recording was made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// In milliseconds since 1970 UTC.
    pub started_ms: u64,
    pub seconds: f64,
}

impl From<Description> for Upload {
    fn from(description: Description) -> Self {
        Upload {
            description,
            timing: None,
        }
    }
}

/// Files on their way into the store. Dropping it removes them.
pub struct Staged(TempDir);

impl Staged {
    /// Where to write the uploaded file.
    pub fn path(&self) -> PathBuf {
        self.part(Part::Data)
    }

    fn folder(&self) -> &Path {
        self.0.path()
    }

    fn part(&self, part: Part) -> PathBuf {
        self.folder().join(part.name())
    }
}

/// An upload that has been read to its end and summarized.
pub struct Checked {
    staged: Staged,
    record: Record,
}

/// Its methods wait for the disk or the network.
pub struct Store {
    backend: Arc<dyn Backend>,
    incoming: PathBuf,
    summarizer: Summarizer,
}

impl Store {
    /// The store in the directory `root`. The `catalog` gives the metrics of runs.
    pub fn in_directory(root: &Path, catalog: Option<Arc<Catalog>>) -> anyhow::Result<Self> {
        Ok(Store::new(Arc::new(Directory::open(root)?), root, catalog))
    }

    /// The store at `url`, with a cache of at most `cache_bytes` in `root`. `shared` has the
    /// names of secrets, each with a value for if the bucket has none yet. They are copied into
    /// `root`.
    #[cfg(feature = "object-store")]
    pub fn in_bucket(
        url: &str,
        root: &Path,
        cache_bytes: u64,
        catalog: Option<Arc<Catalog>>,
        shared: &[(&str, String)],
    ) -> anyhow::Result<Self> {
        let bucket = bucket::Bucket::open(url, root, cache_bytes)?;
        for (name, fresh) in shared {
            let kept = bucket.shared_secret(name, fresh)?;
            files::replace(root, name, &kept)?;
        }
        Ok(Store::new(bucket, root, catalog))
    }

    #[cfg(not(feature = "object-store"))]
    pub fn in_bucket(
        _url: &str,
        _root: &Path,
        _cache_bytes: u64,
        _catalog: Option<Arc<Catalog>>,
        _shared: &[(&str, String)],
    ) -> anyhow::Result<Self> {
        anyhow::bail!("--store needs a pmuscope that was built with the feature `object-store`")
    }

    fn new(backend: Arc<dyn Backend>, root: &Path, catalog: Option<Arc<Catalog>>) -> Self {
        Store {
            backend,
            incoming: root.join(INCOMING),
            summarizer: Summarizer::new(catalog),
        }
    }

    /// Fails at once if the object store is known to be away.
    pub fn check_health(&self) -> Result<(), Error> {
        self.backend.check_health()
    }

    /// The runs that match, the last stored first.
    pub fn list(&self, query: &RunQuery) -> Result<Vec<Arc<Record>>, Error> {
        self.check_health()?;
        Ok(self.backend.index().matching(query))
    }

    /// A number that is another after every change, and after a restart.
    pub fn revision(&self) -> u64 {
        self.backend.index().revision()
    }

    pub fn get(&self, id: &str) -> Result<Arc<Record>, Error> {
        let record = match self.backend.index().get(id) {
            None => self.backend.find_unlisted(id)?,
            listed => listed,
        };
        record.ok_or_else(|| Error::NoSuchRun(id.into()))
    }

    /// The path of the file that was uploaded.
    pub fn data(&self, record: &Record) -> Result<PathBuf, Error> {
        self.backend.file(record, Part::Data)
    }

    pub fn stage(&self) -> io::Result<Staged> {
        TempDir::new_in(&self.incoming).map(Staged)
    }

    /// Reads a staged file, which takes time and memory.
    pub fn check(&self, staged: Staged, upload: Upload) -> Result<Checked, Error> {
        let mut record = Record {
            entry: inspect::describe(&staged.path(), upload)?,
            ..Record::default()
        };
        if summaries::is_made_on_arrival(&record.entry) {
            let summary = self.summarize(&staged.path(), &mut record)?;
            std::fs::write(staged.part(Part::Summary), summary)?;
        }
        Ok(Checked { staged, record })
    }

    /// Once this returns, the run survives a crash or a power cut.
    pub fn keep(&self, Checked { staged, record }: Checked) -> Result<Receipt, Error> {
        Ok(Receipt {
            id: record.id().into(),
            duplicate: self.backend.put(&staged, record)?,
        })
    }

    /// Checks and keeps a staged file.
    pub fn commit(&self, staged: Staged, description: Description) -> Result<Receipt, Error> {
        self.keep(self.check(staged, description.into())?)
    }

    pub fn rename(&self, id: &str, name: &str) -> Result<Arc<Record>, Error> {
        let rename = |record: &mut Record| record.entry.name = name.into();
        self.backend.update(id, &rename)
    }

    pub fn pin(&self, id: &str, pinned: bool) -> Result<Arc<Record>, Error> {
        let pin = |record: &mut Record| record.extras.pinned = pinned;
        self.backend.update(id, &pin)
    }

    pub fn delete(&self, id: &str) -> Result<(), Error> {
        self.backend.delete(id, false).map(drop)
    }

    pub fn has_binary(&self, name: BinaryName) -> Result<bool, Error> {
        self.backend.has_binary(name)
    }

    pub fn binary(&self, name: BinaryName) -> Result<Option<PathBuf>, Error> {
        self.backend.binary(name)
    }

    /// Keeps a staged file of the build `id`, in place of any that it has.
    pub fn put_binary(&self, staged: Staged, id: BuildId, kind: FileKind) -> Result<(), Error> {
        if !inspect::is_file_of(&staged.path(), &id, kind)? {
            return Err(Error::OtherBinary { id, kind });
        }
        let name = BinaryName::new(&id, kind);
        self.backend.put_binary(name, &staged.path())
    }
}

fn in_use(root: &Path) -> String {
    format!(
        "another server is using {}: stop it, or name another directory with --data",
        root.display()
    )
}

/// The place of `name` among this user's own files, if there is a home folder.
pub fn user_file(name: &str) -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("pmuscope").join(name))
}

/// The data directory that is `named`, or else the user's own.
pub fn root(named: Option<&Path>) -> anyhow::Result<PathBuf> {
    let root = named.map(PathBuf::from).or_else(|| user_file("server"));
    root.context("there is no home folder to keep runs in: name one with --data")
}

/// The files of the runs in a data directory that match, oldest first.
pub fn find(named: Option<&Path>, query: &RunQuery) -> anyhow::Result<Vec<PathBuf>> {
    directory::find(&root(named)?, query)
}
