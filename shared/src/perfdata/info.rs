//! The feature sections: what a recording says of its machine, its command and its files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::BuildId;
use super::bytes::{ByteCursor, text};
use super::event::Events;
use super::layout::{RECORD_HEADER_SIZE, feature, misc};

/// What is known of how a recording was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Info {
    pub host: Option<String>,
    /// The kernel's release, as `uname -r` gives it.
    pub kernel: Option<String>,
    /// The version of the program that recorded.
    pub recorder: Option<String>,
    /// The architecture, as `uname -m` prints it.
    pub arch: Option<String>,
    /// How many CPUs were online.
    pub cpus: Option<u32>,
    /// The CPU's model name.
    pub cpu: Option<String>,
    pub cpu_id: Option<String>,
    /// The recorder's command line.
    pub command: Vec<String>,
    #[serde(skip)]
    pub build_ids: Vec<FileId>,
    /// The formats of the tracepoints, as perf lays them out. It is written and never read.
    #[serde(skip)]
    pub tracing: Vec<u8>,
}

/// The build of a file that was mapped.
#[derive(Clone, Debug, PartialEq)]
pub struct FileId {
    /// The path, as in the mapping records. The kernel's own is `[kernel.kallsyms]`.
    pub path: String,
    pub build_id: BuildId,
    /// Whether it is the kernel or one of its modules.
    pub kernel: bool,
}

impl Info {
    /// Whether [`Self::read_feature`] has a use for this feature.
    pub(super) fn reads(id: u32) -> bool {
        matches!(
            id,
            feature::BUILD_ID
                ..=feature::CPU_ID
                    | feature::COMMAND
                    | feature::EVENT_NAMES
                    | feature::SIMPLEPERF_META_INFO
        )
    }

    /// Takes in a feature's section. `None` if it is damaged.
    pub(super) fn read_feature(
        &mut self,
        id: u32,
        mut body: ByteCursor,
        events: &mut Events,
    ) -> Option<()> {
        let place = match id {
            // perf leaves a section empty if it could not get the value from the machine.
            _ if body.rest.is_empty() => return Some(()),
            feature::HOSTNAME => &mut self.host,
            feature::OS_RELEASE => &mut self.kernel,
            feature::VERSION => &mut self.recorder,
            feature::ARCH => &mut self.arch,
            feature::CPU_NAME => &mut self.cpu,
            feature::CPU_ID => &mut self.cpu_id,
            feature::BUILD_ID => return self.read_build_ids(body),
            feature::EVENT_NAMES => return read_event_names(body, events),
            feature::SIMPLEPERF_META_INFO => {
                name_simpleperf_tracepoints(body.rest, events);
                return Some(());
            }
            feature::CPU_COUNT => {
                let _available = body.u32()?;
                let online = body.u32()?;
                self.cpus = Some(online);
                return Some(());
            }
            feature::COMMAND => {
                self.command = (0..body.u32()?)
                    .map(|_| body.string())
                    .collect::<Option<_>>()?;
                return Some(());
            }
            _ => return Some(()),
        };
        *place = Some(body.string()?).filter(|value| !value.is_empty());
        Some(())
    }

    fn read_build_ids(&mut self, mut section: ByteCursor) -> Option<()> {
        while !section.rest.is_empty() {
            let _kind = section.u32()?;
            let flags = section.u16()?;
            let size = section.u16()?;
            let body = section.take(u64::from(size).checked_sub(RECORD_HEADER_SIZE as u64)?)?;
            self.read_build_id(flags, ByteCursor::new(body, section.order))?;
        }
        Some(())
    }

    /// Takes in one build id record.
    pub(super) fn read_build_id(&mut self, flags: u16, mut body: ByteCursor) -> Option<()> {
        let _pid = body.u32()?;
        let id = body.take(24)?;

        let max_size = BuildId::RECORDED_SIZE;
        let size = if flags & misc::BUILD_ID_SIZE != 0 {
            max_size.min(id[max_size].into())
        } else {
            max_size
        };
        let mode = flags & misc::MODE;

        if let Some(build_id) = BuildId::new(&id[..size]).filter(|_| mode < misc::GUEST_KERNEL) {
            self.build_ids.push(FileId {
                path: text(body.rest),
                build_id,
                kernel: mode == misc::KERNEL,
            });
        }
        Some(())
    }
}

fn read_event_names(mut body: ByteCursor, events: &mut Events) -> Option<()> {
    let count = body.u32()?;
    let attr_size = body.u32()?;
    for index in 0..count as usize {
        body.take(attr_size.into())?;
        let id_count = body.u32()?;
        let name = body.string()?;
        let mut ids = ByteCursor::new(body.take(8 * u64::from(id_count))?, body.order);
        match (ids.u64(), events.list.get_mut(index)) {
            (Some(id), _) => events.rename(id, name),
            (None, Some(event)) => event.name = name,
            (None, None) => {}
        }
    }
    Some(())
}

/// The section has keys and values in turn, each ended by a NUL. One value has a line
/// `NAME,TYPE,CONFIG` for each event. Only a tracepoint needs that, since its number differs
/// between machines.
fn name_simpleperf_tracepoints(section: &[u8], events: &mut Events) {
    const TRACEPOINT: u32 = 2;
    let mut strings = section.split(|&byte| byte == 0);
    let list = strings
        .find(|key| key == b"event_type_info")
        .and(strings.next());
    let list = text(list.unwrap_or_default());

    let named = |line| -> Option<(u64, &str)> {
        let (name, config) = str::rsplit_once(line, ",2,")?;
        Some((config.parse().ok()?, name))
    };
    let names = BTreeMap::from_iter(list.lines().filter_map(named));

    for event in events
        .list
        .iter_mut()
        .filter(|it| it.pmu_type == TRACEPOINT)
    {
        if let Some(&name) = names.get(&event.config) {
            event.name = name.into();
        }
    }
}
