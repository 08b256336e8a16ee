//! The first release's pass and sum, which give a [`Profile`] of plain counts.

use super::{Error, Profile};
use crate::perfdata::Access;
use crate::profile::{self, Driver, Merger, PassOptions};
use crate::session::Filter;

/// Sums a recording into a [`Profile`]. It is driven as a [`Reader`](crate::perfdata::Reader) is.
pub struct Pass(Driver<()>);

impl Pass {
    /// A pass over the samples that `filter` admits, which also counts the `sampled_addresses` if
    /// asked.
    pub fn new(access: Access, filter: Filter, sampled_addresses: bool) -> Self {
        let options = PassOptions {
            filter,
            addresses: sampled_addresses,
            ..PassOptions::default()
        };
        Pass(Driver::new(access, options, ()))
    }

    /// The profile of a recording that is all in memory.
    pub fn read_all(recording: &[u8], filter: Filter) -> Result<Profile, Error> {
        let Pass(driver) = Pass::new(Access::Random, filter, true);
        driver.read(recording).map(Profile::from).map_err(released)
    }

    /// The offset of the next byte that is needed, or `None` when all has been read.
    pub fn wanted(&self) -> Option<u64> {
        self.0.wanted()
    }

    /// Takes what it needs of `bytes`, which are those at `offset`. No bytes mean that the input
    /// ends there or before.
    pub fn feed(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        self.0.feed(offset, bytes).map_err(released)
    }

    pub fn finish(self) -> Result<Profile, Error> {
        self.0.finish().map(Profile::from).map_err(released)
    }
}

/// Profiles that are being added up. Modules with one build id become one, whatever their paths,
/// and those with none go by path.
#[derive(Default)]
pub struct Sum(Merger);

impl Sum {
    pub fn add(&mut self, other: Profile) -> Result<(), Error> {
        self.0.add(other.into()).map_err(released)
    }

    pub fn finish(self) -> Profile {
        self.0.finish().into()
    }
}

/// Without stacks, the only newer limit that can be passed is the one on threads.
fn released(error: profile::Error) -> Error {
    match error {
        profile::Error::Sums(error) => error,
        _ => Error::TooManyMappings,
    }
}
