//! The three kinds of address, which must never be taken for each other, and the id that names a
//! build.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

macro_rules! address {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                u64::from_str_radix(text.trim_start_matches("0x"), 16).map($name).map_err(de::Error::custom)
            }
        }
    };
}

address! {
    /// Where something was in a running process.
    RuntimeAddress
}
address! {
    /// Where something is in a file. Code that has no file (the kernel, a JIT's output) keeps its
    /// run-time address.
    FileOffset
}
address! {
    /// Where an ELF file's headers, symbols and debug information say that something is.
    VirtualAddress
}

/// A module's index in a profile's list of modules.
///
/// Unlike the other ids it is not a type of its own, because the first release's public fields and
/// methods have it as a `u32`.
pub type ModuleId = u32;

/// Somewhere in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Spot {
    pub module: ModuleId,
    pub offset: FileOffset,
}

/// The hash by which a linker names a build.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BuildId(Vec<u8>);

impl BuildId {
    /// The most bytes of an id that a recording holds.
    pub const RECORDED_SIZE: usize = 20;

    /// The id with these bytes. Nothing but zeros means that there is none.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        bytes
            .iter()
            .any(|&byte| byte != 0)
            .then(|| BuildId(bytes.to_vec()))
    }

    /// The bytes as they were given.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// What is left whether a recording cut the id to 20 bytes or padded it with zeros.
    pub fn significant(&self) -> &[u8] {
        let kept = &self.0[..self.0.len().min(Self::RECORDED_SIZE)];
        &kept[..kept
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1)]
    }

    /// Whether both name the same build.
    pub fn matches(&self, other: &BuildId) -> bool {
        self.significant() == other.significant()
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::str::FromStr for BuildId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = hex::decode(text).ok();
        bytes
            .and_then(|bytes| BuildId::new(&bytes))
            .ok_or("a build id is bytes in hexadecimal")
    }
}

impl<'de> Deserialize<'de> for BuildId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

impl Serialize for BuildId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
