//! Making a run's summary as it arrives, and reading it back.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::compare::Measurement;
use pmuscope_shared::fleet::{Figure, RunSummary, SummaryError};
use pmuscope_shared::metric::{Graph, GraphCache};
use pmuscope_shared::perfdata::{Access, BuildId};
use pmuscope_shared::profile::{FindImage, Pass, PassOptions, Profile};
use pmuscope_shared::run::Run;
use pmuscope_shared::run::api::{Entry, Kind};
use pmuscope_shared::session::{Filter, Leniency, Offered};
use pmuscope_shared::symbols::{Binary, Format};

use super::backend::{Backend, Part};
use super::binaries::{BinaryName, BuildKey, FileKind};
use super::files::if_found;
use super::{Error, Record, Store};
use crate::binaries;

/// Files up to this size are what a fleet sends, and never wait behind a larger one.
const SMALL_BYTES: u64 = 16 << 20;
const CHUNK: usize = 256 << 10;

pub struct Summarizer {
    catalog: Option<Arc<Catalog>>,
    graphs: GraphCache,
    /// A pass can take gigabytes, so only one small file and one large one are read at a time.
    turns: [Mutex<()>; 2],
}

/// Summing a large run of counts would double the time of its upload, so that waits for a question.
pub fn is_made_on_arrival(entry: &Entry) -> bool {
    entry.kind == Kind::Recording || entry.bytes <= SMALL_BYTES
}

impl Summarizer {
    pub fn new(catalog: Option<Arc<Catalog>>) -> Self {
        Summarizer {
            catalog,
            graphs: GraphCache::default(),
            turns: Default::default(),
        }
    }

    fn figures(&self, path: &Path) -> anyhow::Result<Vec<Figure>> {
        let run = Run::parse(binaries::map(path)?)?;
        let measurement = Measurement::of_run(&run, None)?;
        let graph = self.graph(measurement.counts.cpu_id.as_deref())?;
        Ok(Figure::all_of(&measurement, &graph))
    }

    fn graph(&self, cpu_id: Option<&str>) -> anyhow::Result<Arc<Graph>> {
        let Some(catalog) = &self.catalog else {
            return Ok(Graph::generic().into());
        };
        let model = cpu_id.and_then(|id| catalog.model_for_id(id).ok());
        Ok(self.graphs.of_model(catalog, model)?)
    }
}

impl Store {
    /// The summary of the run whose file is at `path`. The `record` gets its size and its builds.
    pub(super) fn summarize(&self, path: &Path, record: &mut Record) -> Result<Vec<u8>, Error> {
        let turn = &self.summarizer.turns[usize::from(record.entry.bytes > SMALL_BYTES)];
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);

        let summary = match record.entry.kind {
            Kind::Counts => self.summarizer.figures(path).map(RunSummary::Counts),
            Kind::Recording => {
                let mut packed = Offered::default();
                // A damaged list of packed files costs only their names, and the run's page tells
                // of it.
                let _ = binaries::add_packed(path, &mut packed);
                let profile = read_profile(path, image_finder(&self.backend, packed.clone()));
                if let Ok(profile) = &profile {
                    record.extras.builds = builds_of(profile);
                    let kernel = profile
                        .modules
                        .iter()
                        .find(|module| module.anchor.is_some());
                    record.extras.kernel =
                        kernel.and_then(|it| it.build_id.as_ref()).map(BuildKey::of);
                    self.keep_packed(profile, &packed)?;
                }
                profile.map(|mut profile| {
                    // The time from the first sample to the last leaves out idle time at both ends.
                    profile.summary.seconds = record.entry.seconds.or(profile.summary.seconds);
                    RunSummary::Profile(profile.into())
                })
            }
        };

        let summary = match summary.map_err(anyhow::Error::downcast::<std::io::Error>) {
            Ok(summary) => summary,
            Err(Ok(failure)) => return Err(failure.into()),
            Err(Err(refusal)) => RunSummary::Refused(format!("{refusal:#}")),
        };
        let bytes = summary.to_bytes();
        record.extras.summary_bytes = bytes.len() as u64;
        Ok(bytes)
    }

    /// Reads a run's summary with `parse`. One that is missing or damaged is made anew from the
    /// run.
    pub(super) fn summary(
        &self,
        record: &Record,
        parse: fn(&[u8]) -> Result<RunSummary, SummaryError>,
    ) -> Result<RunSummary, Error> {
        let refused = |why: &str| Ok(RunSummary::Refused(why.into()));
        let stored = if_found(fs::read(self.backend.file(record, Part::Summary)?))?;
        match stored.as_deref().map(parse) {
            Some(Ok(summary)) => return Ok(summary),
            Some(Err(newer @ SummaryError::Version(_))) => return refused(&newer.to_string()),
            _ => {}
        }

        let bytes = match self.remake_summary(record) {
            Err(Error::Damaged(_)) => return refused("the stored file is damaged"),
            Err(Error::NoSuchRun(_)) => return refused("the run has just been deleted"),
            Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::NotFound => {
                return refused("the stored file is gone");
            }
            remade => remade?,
        };
        parse(&bytes).or_else(|error| refused(&error.to_string()))
    }

    fn remake_summary(&self, record: &Record) -> Result<Vec<u8>, Error> {
        let mut remade = record.clone();
        let bytes = self.summarize(&self.data(record)?, &mut remade)?;
        self.backend.update(record.id(), &|record| {
            record.extras.builds.clone_from(&remade.extras.builds);
            record.extras.kernel = remade.extras.kernel;
            record.extras.summary_bytes = remade.extras.summary_bytes;
        })?;
        self.backend.put_summary(record, &bytes)?;
        Ok(bytes)
    }

    /// Keeps by their build ids the binaries that are packed into a recording, so that a question
    /// has their names without opening it.
    fn keep_packed(&self, profile: &Profile, packed: &Offered) -> Result<(), Error> {
        for module in &profile.modules {
            let Some(id) = &module.build_id else { continue };
            for file in packed.image_of(module, false).files() {
                let kind = match file.format {
                    Format::Kallsyms if module.anchor.is_some() => FileKind::Kallsyms,
                    Format::Elf if file.has_code() => FileKind::Executable,
                    Format::Elf => FileKind::Debuginfo,
                    _ => continue,
                };
                let name = BinaryName::new(id, kind);
                if !self.backend.has_binary(name)? {
                    let staged = self.stage()?;
                    fs::write(staged.path(), file.content())?;
                    self.backend.put_binary(name, &staged.path())?;
                }
            }
        }
        Ok(())
    }
}

/// The files of a build that the store has, and that can be read.
pub fn files_of(backend: &dyn Backend, id: &BuildId) -> Result<Vec<Rc<Binary>>, Error> {
    let mut files = Vec::new();
    for kind in FileKind::ALL {
        let path = backend.binary(BinaryName::new(id, kind))?;
        files.extend(path.and_then(|path| binaries::open(&path).ok()));
    }
    Ok(files)
}

/// Stacks are unwound by packed and stored files only. A recording may name any path, and the
/// server opens none of them.
fn image_finder(backend: &Arc<dyn Backend>, packed: Offered) -> FindImage {
    let backend = backend.clone();
    Box::new(move |module, _| {
        let mut image = packed.image_of(module, false);
        if let Some(id) = module.build_id.as_ref().filter(|_| image.program.is_none()) {
            // Without them the stacks end here, and are marked as incomplete.
            for file in files_of(&*backend, id).unwrap_or_default() {
                image.offer(module, &file, Leniency::default());
            }
        }
        image
    })
}

/// The sums of all samples of the recording at `path`. It is read in small pieces, and not mapped,
/// so that its size does not count as this process's memory.
pub fn read_profile(path: &Path, find_image: FindImage) -> anyhow::Result<Profile> {
    let options = PassOptions::new(Filter::default());
    let mut pass = Pass::new(Access::Random, options, find_image);
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut chunk = vec![0; CHUNK];
    while let Some(wanted) = pass.wanted() {
        let size = file.read_at(&mut chunk, wanted.min(length))?;
        pass.feed(wanted, &chunk[..size])?;
    }
    Ok(pass.finish()?)
}

fn builds_of(profile: &Profile) -> Vec<BuildKey> {
    /// Every run's builds are in memory. The hottest modules come first.
    const MAX_BUILDS: usize = 1024;
    let ids = profile.modules.iter().filter_map(|it| it.build_id.as_ref());
    ids.map(BuildKey::of).take(MAX_BUILDS).collect()
}
