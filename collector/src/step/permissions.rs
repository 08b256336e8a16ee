//! What a process may do with each of its pages.

use std::collections::HashMap;
use std::fs::File;
use std::io::Seek;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::interpreter::Permissions;
use crate::recorder::{maps, query};

/// How long a listing of all mappings is trusted to allow an access.
const FRESH: Duration = Duration::from_millis(250);

type Regions = Vec<(Range<u64>, Permissions)>;

/// Each process's mappings, for a kernel before Linux 6.11, which can only list them all. That is
/// too slow to do for every sample.
#[derive(Default)]
pub struct Listings(HashMap<i32, (Instant, Regions)>);

/// The mappings of one process, for the length of one path.
pub struct Mappings<'a> {
    pid: i32,
    maps: File,
    asked: Regions,
    listings: &'a mut Listings,
    has_listed: bool,
}

impl<'a> Mappings<'a> {
    /// `maps` is the process's file of that name.
    pub fn new(pid: i32, maps: File, listings: &'a mut Listings) -> Self {
        listings.0.retain(|_, (made, _)| made.elapsed() < FRESH);
        Mappings {
            pid,
            maps,
            asked: Vec::new(),
            listings,
            has_listed: false,
        }
    }

    pub fn permissions(&mut self, address: u64) -> Permissions {
        if let Some((_, known)) = self
            .asked
            .iter()
            .find(|(range, _)| range.contains(&address))
        {
            return *known;
        }
        match query::covering(&self.maps, address) {
            Ok((range, protection)) => {
                let permissions = Permissions {
                    read: protection & libc::PROT_READ != 0,
                    write: protection & libc::PROT_WRITE != 0,
                    execute: protection & libc::PROT_EXEC != 0,
                };
                self.asked.push((range, permissions));
                permissions
            }
            Err(error) if error.raw_os_error() == Some(libc::ENOENT) => Permissions::default(),
            Err(_) => self.listed(address),
        }
    }

    /// An address that the listing makes unreadable may have been mapped since.
    fn listed(&mut self, address: u64) -> Permissions {
        let listing = self.listings.0.get(&self.pid);
        let found = listing
            .map(|(_, regions)| find(regions, address))
            .unwrap_or_default();
        if found.read || self.has_listed {
            return found;
        }

        let regions = self.list();
        let found = find(&regions, address);
        self.listings.0.insert(self.pid, (Instant::now(), regions));
        self.has_listed = true;
        found
    }

    /// What can't be listed counts as unmapped, which ends the path.
    fn list(&mut self) -> Regions {
        let mut regions = Vec::new();
        let _ = self.maps.rewind();
        let _ = maps::parse(&self.maps, &mut [0; 1 << 14], |mapping| {
            let [read, write, execute, _] = mapping.permissions.map(|letter| letter != b'-');
            regions.push((
                mapping.start..mapping.end,
                Permissions {
                    read,
                    write,
                    execute,
                },
            ));
        });
        regions
    }
}

fn find(regions: &Regions, address: u64) -> Permissions {
    let next = regions.partition_point(|(range, _)| range.end <= address);
    let region = regions
        .get(next)
        .filter(|(range, _)| range.contains(&address));
    region
        .map(|&(_, permissions)| permissions)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_query_and_the_listing_agree_on_code_stack_and_holes() {
        let mut listings = Listings::default();
        let mut mappings = Mappings::new(0, File::open("/proc/self/maps").unwrap(), &mut listings);
        let local = 0u8;
        let cases = [
            (find as *const () as u64, [true, false, true]),
            (&raw const local as u64, [true, true, false]),
            (0, [false; 3]),
        ];

        for (address, [read, write, execute]) in cases {
            let expected = Permissions {
                read,
                write,
                execute,
            };
            assert_eq!(mappings.permissions(address), expected);
            assert_eq!(mappings.listed(address), expected);
        }
    }
}
