//! The files that come with a recording, and the order in which they are tried.

use std::collections::HashSet;
use std::rc::Rc;

use super::{Candidates, Image, Leniency, Module};
use crate::address::BuildId;
use crate::symbols::{Binary, Companion, FindCompanion, Format, shared_parts};

/// Binaries that the user named, or that are packed into a recording.
#[derive(Clone, Default)]
pub struct Offered {
    /// Each with whether it is packed.
    files: Vec<(Rc<Binary>, bool)>,
    /// The files that hold parts of the others' debug information.
    companions: Vec<Rc<Binary>>,
    /// The name, the size and the build id of each packed one.
    packed: HashSet<(String, usize, Option<BuildId>)>,
}

impl Offered {
    /// Adds a file that the user gave.
    pub fn add_named(&mut self, binary: Rc<Binary>) {
        self.add(binary, false);
    }

    pub fn add_packed(&mut self, binary: Rc<Binary>) {
        // A fleet's recordings each bring the same program. A split file has no id to tell that by.
        let key = (
            binary.name.clone(),
            binary.content().len(),
            binary.build_id.clone(),
        );
        if binary.is_companion() || self.packed.insert(key) {
            self.add(binary, true);
        }
    }

    fn add(&mut self, binary: Rc<Binary>, is_packed: bool) {
        if binary.is_companion() {
            self.companions.push(binary);
        } else {
            self.files.push((binary, is_packed));
        }
    }

    /// Each file, with whether it is packed. Programs come before debug information, which may be
    /// matched through them, and the user's files before packed ones.
    pub(crate) fn in_order(&self) -> Vec<(&Rc<Binary>, bool)> {
        let mut files: Vec<_> = self
            .files
            .iter()
            .map(|(binary, is_packed)| (binary, *is_packed))
            .collect();
        files.sort_by_key(|&(binary, is_packed)| (!binary.has_code(), is_packed));
        files
    }

    /// Looks for a binary's companions among these files.
    pub fn companion_finder(&self) -> FindCompanion {
        let companions = self.companions.clone();
        Rc::new(move |_, wanted| {
            let may_be = |file: &&Rc<Binary>| match wanted {
                Companion::SplitUnit { path, .. } => shared_parts(path, &file.name) > 0,
                Companion::Package => file.name.ends_with(".dwp"),
                Companion::Supplementary { .. } => file.build_id.is_some(),
            };
            companions.iter().filter(may_be).cloned().collect()
        })
    }

    /// The files of one module. With `force`, a named file of another build is taken by its name.
    pub fn image_of(&self, module: &Module, force: bool) -> Image {
        let mut files = self.in_order();
        files.retain(|&(binary, is_packed)| !is_packed || may_be_packed_for(binary, module));
        files.sort_by_key(|(binary, _)| {
            let fit = shared_parts(&binary.name, module.file_path());
            (!binary.has_code(), std::cmp::Reverse(fit))
        });

        let mut image = Image::of(module);
        for (binary, is_packed) in files {
            let name = binary.name.rsplit('/').next();
            let force = force && !is_packed && name == Some(module.name());
            // Most of the files are of other modules.
            image.offer(
                module,
                binary,
                Leniency {
                    module: None,
                    force,
                },
            );
        }
        image
    }
}

/// A program is packed under its module's path, so without a build id only that path can match.
pub(crate) fn may_be_packed_for(binary: &Binary, module: &Module) -> bool {
    let is_program = binary.format == Format::Elf && binary.has_code() && module.is_file();
    !is_program || module.build_id.is_some() || binary.name == module.path
}

impl Image {
    /// Uses `binary` if it is a file of `module`, whose image this is.
    pub fn offer(&mut self, module: &Module, binary: &Rc<Binary>, leniency: Leniency) {
        let candidates = Candidates {
            modules: std::slice::from_ref(module),
            images: std::slice::from_ref(self),
        };
        for (_, evidence) in candidates.owners(binary, leniency).unwrap_or_default() {
            self.add(binary, evidence);
        }
    }
}
