//! The first release's profile, in which every sample counts one, and its conversions.

use serde::Serialize;

use crate::address::{FileOffset, ModuleId, Spot};
use crate::profile::{
    self, Activity, Edge, ExecutedRange, FirstSeen, ModuleError, SampleSum, SampledAddress,
    SampledEvent, Summary, sum_by_key,
};
use crate::session::{EventId, Module, Thread, ThreadId};

/// The counts of one or more recordings. A module is an index into `modules`, which has the hottest
/// first. The other lists are sorted by module and offset, and hold each key once.
///
/// It has no periods and does not tell events apart, so a share of its samples is a share of
/// records. [`profile::Profile`] has both.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Profile {
    #[serde(flatten)]
    pub summary: Summary,
    pub modules: Vec<Module>,
    pub edges: Vec<Edge>,
    pub ranges: Vec<ExecutedRange>,
    pub addresses: Vec<Address>,
}

/// An instruction at which samples were taken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Address {
    pub module: ModuleId,
    pub address: FileOffset,
    pub count: u64,
    pub first_time: FirstSeen,
}

impl Profile {
    /// The module that has this path, or else this file name, start of a build id, or part of a
    /// path.
    pub fn find_module(&self, wanted: &str) -> Result<ModuleId, ModuleError> {
        profile::find_module(&self.modules, wanted)
    }

    /// Keeps only what touches a module. The modules keep their numbers.
    pub fn restrict(&mut self, module: ModuleId) {
        self.edges
            .retain(|edge| edge.from_module == module || edge.to_module == module);
        self.ranges.retain(|range| range.module == module);
        self.addresses.retain(|address| address.module == module);
    }
}

impl From<profile::Profile> for Profile {
    fn from(profile: profile::Profile) -> Self {
        let counts_records = profile.counts_records();
        let counted = profile
            .addresses
            .iter()
            .filter(|address| counts_records[address.event.0 as usize]);
        let mut addresses = Vec::from_iter(counted.map(|address| Address {
            module: address.spot.module,
            address: address.spot.offset,
            count: address.sum.samples,
            first_time: address.first_time,
        }));
        sum_by_key(
            &mut addresses,
            |address| (address.module, address.address),
            |sum, address| {
                sum.count += address.count;
                sum.first_time = sum.first_time.min(address.first_time);
            },
        );

        Profile {
            summary: profile.summary,
            modules: profile.modules,
            edges: profile.edges,
            ranges: profile.ranges,
            addresses,
        }
    }
}

impl From<Profile> for profile::Profile {
    /// All samples become those of one event, and weigh the same.
    fn from(counts: Profile) -> Self {
        let event = EventId(0);
        let mut profile = profile::Profile::default();
        profile.events.push(SampledEvent {
            name: "samples".into(),
            recorded: SampleSum::unweighted(counts.summary.samples),
            kept: SampleSum::unweighted(counts.summary.samples_used()),
            is_admitted: true,
            has_records: true,
            ..SampledEvent::default()
        });

        for (thread, process) in (0..).map(ThreadId).zip(&counts.summary.processes) {
            let process_name = process.name.as_deref().map(Into::into);
            profile.threads.push(Thread {
                pid: Some(process.pid),
                process_name,
                ..Thread::default()
            });
            let recorded = SampleSum::unweighted(process.samples);
            profile.activities.push(Activity {
                thread,
                event,
                recorded,
                ..Activity::default()
            });
        }

        let addresses = counts.addresses.iter().map(|address| SampledAddress {
            spot: Spot {
                module: address.module,
                offset: address.address,
            },
            event,
            sum: SampleSum::unweighted(address.count),
            first_time: address.first_time,
        });
        profile.addresses = addresses.collect();
        profile.summary = counts.summary;
        profile.modules = counts.modules;
        profile.edges = counts.edges;
        profile.ranges = counts.ranges;
        profile
    }
}
