//! Finding a source file among those that came with a recording.

/// The source files at hand, each with whatever the caller reads it by.
pub struct Sources<T> {
    /// By the paths that they had when the recording was packed.
    packed: Vec<(String, T)>,
    /// By their names, since a browser tells no more.
    named: Vec<(String, T)>,
}

impl<T> Default for Sources<T> {
    fn default() -> Self {
        Sources {
            packed: Vec::new(),
            named: Vec::new(),
        }
    }
}

impl<T> Sources<T> {
    pub fn add_packed(&mut self, path: String, file: T) {
        self.packed.push((path, file));
    }

    pub fn add_named(&mut self, name: String, file: T) {
        self.named.push((name, file));
    }

    /// The file for a `path` of the debug information: the last that the user gave of that name, or else
    /// the first that was packed from that path.
    pub fn find(&self, path: &str) -> Option<&T> {
        let name = path.rsplit('/').next()?;
        let named = self.named.iter().rfind(|(known, _)| known == name);
        let packed = || {
            self.packed
                .iter()
                .find(|(known, _)| known == path || known == name)
        };
        named.or_else(packed).map(|(_, file)| file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_file_is_found_by_its_path_and_a_named_one_by_its_name() {
        let mut sources = Sources::default();
        sources.add_packed("/src/a.c".into(), 1);
        sources.add_named("b.c".into(), 2);
        let found = ["/src/a.c", "/other/a.c", "/src/b.c"].map(|path| sources.find(path).copied());
        assert_eq!(found, [Some(1), None, Some(2)]);
    }
}
