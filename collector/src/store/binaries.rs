//! The names under which a store keeps programs, debug files and lists of the kernel's symbols.

use std::fmt;
use std::str::FromStr;

use pmuscope_shared::perfdata::BuildId;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The first 8 bytes of a build id. They tell builds apart, and each run holds dozens in memory. A
/// file is checked against the whole id before it gives a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BuildKey(u64);

impl BuildKey {
    pub fn of(id: &BuildId) -> Self {
        let mut start = [0; 8];
        let size = id.bytes().len().min(start.len());
        start[..size].copy_from_slice(&id.bytes()[..size]);
        BuildKey(u64::from_be_bytes(start))
    }

    fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text, 16).ok().map(BuildKey)
    }
}

impl fmt::Display for BuildKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl Serialize for BuildKey {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.collect_str(self)
        } else {
            self.0.to_be_bytes().serialize(out)
        }
    }
}

impl<'de> Deserialize<'de> for BuildKey {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            let key = BuildKey::parse(&String::deserialize(input)?);
            key.ok_or_else(|| de::Error::custom("a build is named in hexadecimal"))
        } else {
            Ok(BuildKey(u64::from_be_bytes(<[u8; 8]>::deserialize(input)?)))
        }
    }
}

/// The files that a build can have, in the order in which they are offered to a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Executable,
    Debuginfo,
    Kallsyms,
}

impl FileKind {
    pub const ALL: [FileKind; 3] = [
        FileKind::Executable,
        FileKind::Debuginfo,
        FileKind::Kallsyms,
    ];

    pub fn name(self) -> &'static str {
        ["executable", "debuginfo", "kallsyms"][self as usize]
    }
}

/// One file of one build. As text it is that file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BinaryName {
    pub build: BuildKey,
    pub kind: FileKind,
}

impl BinaryName {
    pub fn new(id: &BuildId, kind: FileKind) -> Self {
        BinaryName {
            build: BuildKey::of(id),
            kind,
        }
    }
}

impl fmt::Display for BinaryName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.build, self.kind.name())
    }
}

impl FromStr for BinaryName {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        let (build, kind) = name.split_once('.').ok_or(())?;
        Ok(BinaryName {
            build: BuildKey::parse(build).ok_or(())?,
            kind: *FileKind::ALL
                .iter()
                .find(|it| it.name() == kind)
                .ok_or(())?,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StoredBinary {
    pub name: BinaryName,
    pub bytes: u64,
    /// In milliseconds since 1970 UTC.
    pub stored_ms: u64,
}
