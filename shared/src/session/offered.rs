//! The files that come with a recording, and the order in which they are tried.

use std::collections::HashSet;
use std::rc::Rc;

use super::{Image, Leniency, Mismatch, Module, owners};
use crate::address::BuildId;
use crate::symbols::Binary;

/// Binaries that the user named, or that are packed into a recording.
#[derive(Clone, Default)]
pub struct Offered {
    /// Each with whether it is packed.
    files: Vec<(Rc<Binary>, bool)>,
    /// The name, the size and the build id of each packed one.
    packed: HashSet<(String, usize, Option<BuildId>)>,
}

impl Offered {
    /// Adds a file that the user gave.
    pub fn add_named(&mut self, binary: Rc<Binary>) {
        self.files.push((binary, false));
    }

    pub fn add_packed(&mut self, binary: Rc<Binary>) {
        // A fleet's recordings each bring the same program.
        if self.packed.insert((
            binary.name.clone(),
            binary.content().len(),
            binary.build_id.clone(),
        )) {
            self.files.push((binary, true));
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

    /// The files of one module. With `force`, a named file of another build is taken by its name.
    pub fn image_of(&self, module: &Module, force: bool) -> Image {
        let mut image = Image::of(module);
        for (binary, is_packed) in self.in_order() {
            let name = binary.name.rsplit('/').next();
            let force = force && !is_packed && name == Some(module.name());
            // Most of the files are of other modules.
            let _ = image.offer(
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

impl Image {
    /// Uses `binary` if it is a file of `module`, whose image this is.
    pub fn offer(
        &mut self,
        module: &Module,
        binary: &Rc<Binary>,
        leniency: Leniency,
    ) -> Result<(), Mismatch> {
        let modules = std::slice::from_ref(module);
        for (_, evidence) in owners(binary, modules, std::slice::from_ref(self), leniency)? {
            self.add(binary, evidence);
        }
        Ok(())
    }
}
