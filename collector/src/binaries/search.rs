//! Looking for the files of each module that the user did not name.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use pmuscope_shared::Explorer;
use pmuscope_shared::perfdata::{BuildId, Info};
use pmuscope_shared::report::Absence;
use pmuscope_shared::session::{Image, Leniency, Mismatch, Module, Offered};
use pmuscope_shared::symbols::{self, Binary, FindCompanion};

use super::debuginfod::{Debuginfod, Wanted};
use super::places::Origin;
use super::{Places, companions, modified, open, vdso};
use crate::client::Client;
use crate::store::FileKind;
use crate::terminal;

pub struct Search {
    places: Places,
    debuginfod: Option<Debuginfod>,
    /// The server that the recordings come from, until it fails.
    server: Option<Client>,
    /// When the recording was last written. What has changed since then did not run in it.
    recorded: Option<SystemTime>,
    /// What was found at each path that was tried, since many modules may want one file.
    opened: HashMap<PathBuf, Result<Rc<Binary>, Option<Absence>>>,
}

/// What takes the files that are found for one module.
trait Receiver {
    fn image(&self) -> &Image;
    fn offer(&mut self, binary: &Rc<Binary>) -> Result<(), Mismatch>;
}

struct InExplorer<'a>(&'a mut Explorer, u32);

impl Receiver for InExplorer<'_> {
    fn image(&self) -> &Image {
        self.0.image(self.1)
    }

    fn offer(&mut self, binary: &Rc<Binary>) -> Result<(), Mismatch> {
        self.0.add_found(self.1, binary)
    }
}

struct Alone<'a>(&'a mut Image, &'a Module);

impl Receiver for Alone<'_> {
    fn image(&self) -> &Image {
        self.0
    }

    fn offer(&mut self, binary: &Rc<Binary>) -> Result<(), Mismatch> {
        let leniency = Leniency {
            module: Some(0),
            force: false,
        };
        self.0.offer(self.1, binary, leniency);
        Ok(())
    }
}

/// A file that is where a module's should be, and is not used.
struct Unused {
    absence: Absence,
    /// For people, if it is worth a warning of its own.
    warning: Option<String>,
}

impl Search {
    pub fn new(places: Places, recorded: Option<SystemTime>) -> Self {
        Search {
            server: places.server.clone(),
            places,
            debuginfod: Debuginfod::from_env(),
            recorded,
            opened: HashMap::new(),
        }
    }

    /// Gives each module that lacks them its program and its debug information, as far as they can
    /// be found. Returns warnings of the files that are where a module's should be, but are not the
    /// ones that ran.
    pub fn complete(&mut self, explorer: &mut Explorer, offered: &Offered) -> Vec<String> {
        let given = offered.companion_finder();
        let profile = explorer.symbolized().profile();
        let origin = self.places.origin(&profile.summary.info);
        let inodes = profile.inodes.clone();

        let mut warnings = Vec::new();
        for (module, index) in profile.modules.clone().iter().zip(0..) {
            let mut receiver = InExplorer(explorer, index);
            let unused =
                self.find_program(module, &origin, inodes.get(&module.path), &mut receiver);
            self.find_debug_file(module, &mut receiver);
            if let Some(id) = explorer
                .build_id(index)
                .cloned()
                .filter(|_| self.wants_debug_file(explorer.image(index)))
            {
                self.fetch(&id, Wanted::DebugInfo, &mut InExplorer(explorer, index));
            }
            self.look_for_companions(explorer.image(index), &given);

            if let Some(unused) = unused {
                explorer.note_absence(index, unused.absence);
                warnings.extend(unused.warning);
            }
        }
        warnings
    }

    /// Finds what it takes to unwind through one module, of the recording that `info` describes.
    pub fn complete_image(&mut self, module: &Module, info: &Info, image: &mut Image) {
        let mut receiver = Alone(image, module);
        self.find_program(module, &self.places.origin(info), None, &mut receiver);
        self.find_debug_file(module, &mut receiver);
    }

    /// Offers files until one is taken. If none is, gives the first that was refused.
    fn find_program(
        &mut self,
        module: &Module,
        origin: &Origin,
        inodes: Option<&BTreeSet<u64>>,
        receiver: &mut dyn Receiver,
    ) -> Option<Unused> {
        let mut unused = None;
        for path in self.places.programs(module, origin) {
            if receiver.image().program.is_some() {
                return None;
            }

            let refusal = match self.open(&path, module) {
                Ok(_) if self.has_changed(module, &path, inodes) => Some(Unused {
                    absence: Absence::Changed,
                    warning: Some(format!(
                        "{} is not used: it has been replaced or changed since it ran. --binary \
                         uses it anyway",
                        path.display()
                    )),
                }),
                Ok(binary) => match receiver.offer(&binary) {
                    Err(mismatch) => mismatched(&path, mismatch),
                    // The file may be of another module, which ran from the same path.
                    Ok(()) => binary.has_code().then_some(Unused {
                        absence: Absence::OtherBuild,
                        warning: None,
                    }),
                },
                Err(absence) => absence.map(|absence| Unused {
                    absence,
                    warning: None,
                }),
            };
            unused = unused.or(refusal);
        }

        if let Some(id) = module
            .build_id
            .as_ref()
            .filter(|_| receiver.image().program.is_none())
        {
            // Distributions keep the kernel's code only in its debug package.
            let wanted = if module.is_kernel() {
                Wanted::DebugInfo
            } else {
                Wanted::Executable
            };
            if module.anchor.is_some() {
                self.fetch_stored(id, FileKind::Kallsyms, receiver);
            }
            if receiver.image().program.is_none() {
                self.fetch(id, wanted, receiver);
            }
        }
        unused.filter(|_| receiver.image().program.is_none())
    }

    /// Whether the file at a module's recorded path is known not to be the one that ran. With a
    /// build id there is no need to ask, and a copy below `--symfs` has another inode and time
    /// anyway.
    fn has_changed(&self, module: &Module, path: &Path, inodes: Option<&BTreeSet<u64>>) -> bool {
        let is_unverified =
            module.build_id.is_none() && module.is_file() && self.places.symfs.is_none();
        let Some(file) = path.metadata().ok().filter(|_| is_unverified) else {
            return false;
        };
        // An overlay file system puts the number of its layer into an inode's upper bits.
        let is_other = |inode: &u64| *inode as u32 != file.ino() as u32;
        let is_newer = modified(path)
            .zip(self.recorded)
            .is_some_and(|(file, recording)| file > recording);
        is_newer || inodes.is_some_and(|inodes| inodes.iter().any(is_other))
    }

    fn find_debug_file(&mut self, module: &Module, receiver: &mut dyn Receiver) {
        let Some(program) = receiver.image().program.clone() else {
            return;
        };
        for path in self.places.debug_files(module, &program) {
            if !receiver.image().has_lines()
                && let Ok(binary) = self.open(&path, module)
            {
                // One of another build is passed over for the next.
                let _ = receiver.offer(&binary);
            }
        }
    }

    /// A kernel's debug information takes a gigabyte, and is not fetched if kallsyms has its names.
    fn wants_debug_file(&self, image: &Image) -> bool {
        let is_linked = |program: &Rc<Binary>| program.has_code() && !program.is_kernel_module();
        !image.has_lines() && image.program.as_ref().is_some_and(is_linked)
    }

    /// Gives whether the server had the file.
    fn fetch_stored(&mut self, id: &BuildId, kind: FileKind, receiver: &mut dyn Receiver) -> bool {
        let Some(server) = &self.server else {
            return false;
        };
        let path = server.binary(id, kind).unwrap_or_else(|error| {
            terminal::warn(format_args!(
                "{error:#}. It is not asked for binaries again"
            ));
            self.server = None;
            None
        });
        let binary = path.and_then(|path| open(&path).ok());
        binary.is_some_and(|binary| receiver.offer(&binary).is_ok())
    }

    fn fetch(&mut self, id: &BuildId, wanted: Wanted, receiver: &mut dyn Receiver) {
        let kind = match wanted {
            Wanted::Executable => FileKind::Executable,
            _ => FileKind::Debuginfo,
        };
        if self.fetch_stored(id, kind, receiver) {
            return;
        }
        let path = self
            .debuginfod
            .as_ref()
            .and_then(|servers| servers.get(id, wanted));
        if let Some(binary) = path.and_then(|path| open(&path).ok()) {
            // A file that has another id than it was asked for by is not used.
            let _ = receiver.offer(&binary);
        }
    }

    /// A program that was found may have its split debug information among the `given` files.
    fn look_for_companions(&self, image: &Image, given: &FindCompanion) {
        if let Some(program) = image.program.as_ref().filter(|_| image.has_lines()) {
            let finder = companions::finder(&self.places, self.debuginfod.clone(), program);
            for file in image.files() {
                file.companions.look_in(given);
                file.companions.look_in(&finder);
            }
        }
    }

    /// The error tells why the file is of no use, if that is worth knowing.
    fn open(&mut self, path: &Path, module: &Module) -> Result<Rc<Binary>, Option<Absence>> {
        let read = || {
            let opened = match module.anonymous_of() {
                // In a container the file is named for the pid that the process has there.
                Some(pid) if path.starts_with("/proc") => {
                    super::open_as(path, format!("/tmp/perf-{pid}.map"))
                }
                _ => open(path),
            };
            opened.map_err(|error| match error.downcast_ref() {
                Some(symbols::Error::HiddenAddresses) => Some(Absence::HiddenAddresses),
                _ => None,
            })
        };
        self.opened.entry(path.into()).or_insert_with(read).clone()
    }
}

fn mismatched(path: &Path, mismatch: Mismatch) -> Option<Unused> {
    // Nobody expects another machine's vDSO to be this one's, or kallsyms to have an unloaded
    // module.
    let is_expected =
        path == Path::new(vdso::NAME) || matches!(mismatch, Mismatch::NotListed { .. });
    (!is_expected).then(|| Unused {
        absence: Absence::OtherBuild,
        warning: Some(format!("{} is not used: {mismatch}", path.display())),
    })
}
