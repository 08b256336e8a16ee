//! Sample records.

use super::bytes::{ByteCursor, Order};
use super::event::{Events, Places};
use super::layout::{branch, field, misc, read};
use super::stack::ENTRY_SIZE;
use super::user_state::UserState;
use super::{Branch, BranchStack, Event, Info, RuntimeAddress};

/// `perf record --off-cpu` gives its sums times from here on, so that they come after all real
/// samples.
const MADE_UP_TIMES: u64 = u64::MAX << 32;

/// The fields of a sample that every analysis needs. A field that the event does not record is
/// `None`. [`SampleRecord`] has the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<'a> {
    /// An index into the recording's events.
    pub event: usize,
    pub ip: Option<RuntimeAddress>,
    pub pid: Option<u32>,
    /// The time in nanoseconds.
    pub time: Option<u64>,
    /// Whether it was taken in a virtual machine, where the host's mappings don't apply.
    pub guest: bool,
    pub branches: BranchStack<'a>,
}

/// A whole sample. It knows where each field is, and decodes one when it is asked for.
pub struct SampleRecord<'a> {
    pub sample: Sample<'a>,
    event: &'a Event,
    events: &'a Events,
    info: &'a Info,
    flags: u16,
    /// The fields of a fixed size.
    fixed: ByteCursor<'a>,
    /// The values of the group's members, without their count and the group's times.
    members: &'a [u8],
    call_chain: &'a [u8],
    raw: &'a [u8],
    /// All that follows the branch stack.
    rest: &'a [u8],
}

/// What a group's leader read of one member when it took a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MemberValue {
    /// The id of the member's descriptor.
    pub id: u64,
    /// The member's count since it was opened.
    pub value: u64,
}

impl<'a> SampleRecord<'a> {
    /// Returns `None` if the record is shorter than its fields. `scratch` receives a big-endian
    /// branch stack after its conversion to little-endian.
    #[inline(always)]
    pub(super) fn parse(
        index: usize,
        events: &'a Events,
        info: &'a Info,
        flags: u16,
        mut body: ByteCursor<'a>,
        scratch: &'a mut Vec<[u8; ENTRY_SIZE]>,
    ) -> Option<Self> {
        let event = &events.list[index];
        let Places {
            ip,
            pid,
            time,
            varying,
            ..
        } = event.places;
        let fixed = ByteCursor::new(body.take(varying.into())?, body.order);

        let mut members: &[u8] = &[];
        if event.has(field::READ) {
            members = take_counter_values(event, &mut body)?;
        }
        let mut call_chain: &[u8] = &[];
        if event.has(field::CALLCHAIN) {
            let depth = body.u64()?;
            call_chain = body.take(depth.checked_mul(8)?)?;
        }
        let mut raw: &[u8] = &[];
        if event.has(field::RAW) {
            let size = body.u32()?;
            raw = body.take(size.into())?;
        }
        let mut branches = BranchStack(&[]);
        let mut fixed = fixed;
        if event.has(field::BRANCH_STACK) {
            branches = take_branches(event, &mut body, scratch)?;
        } else if event.embeds_waits() {
            (fixed, call_chain) = take_embedded_wait(event, fixed, raw, scratch)?;
        }

        let sample = Sample {
            event: index,
            ip: fixed.at(ip).u64().map(RuntimeAddress),
            pid: fixed.at(pid).u32(),
            time: fixed.at(time).u64().filter(|&time| time < MADE_UP_TIMES),
            guest: matches!(flags & misc::MODE, misc::GUEST_KERNEL | misc::GUEST_USER),
            branches,
        };
        Some(SampleRecord {
            sample,
            event,
            events,
            info,
            flags,
            fixed,
            members,
            call_chain,
            raw,
            rest: body.rest,
        })
    }

    /// The event that took the sample.
    pub fn event(&self) -> &'a Event {
        self.event
    }

    /// All events of the recording.
    pub fn events(&self) -> &'a [Event] {
        &self.events.list
    }

    /// What is known of the recording so far. If the file is only read forward, its description
    /// arrives after the samples.
    pub fn info(&self) -> &'a Info {
        self.info
    }

    #[inline]
    pub fn tid(&self) -> Option<u32> {
        self.fixed.at(self.event.places.pid).at(4).u32()
    }

    #[inline]
    pub fn cpu(&self) -> Option<u32> {
        self.fixed.at(self.event.places.cpu).u32()
    }

    /// The data address.
    pub(crate) fn address(&self) -> Option<u64> {
        self.fixed.at(self.event.places.address).u64()
    }

    /// The id of the thread that a sample of `sched_waking` wakes. It follows the common fields and
    /// a name.
    pub(crate) fn woken_thread(&self) -> Option<u32> {
        ByteCursor::new(self.raw, self.fixed.order).at(24).u32()
    }

    /// How many events the sample stands for: the record's own period, or else the event's fixed
    /// one.
    #[inline]
    pub fn period(&self) -> Option<u64> {
        self.fixed
            .at(self.event.places.period)
            .u64()
            .or(self.event.fixed_period)
    }

    /// Whether the CPU was running the kernel.
    pub fn is_in_kernel(&self) -> bool {
        self.flags & misc::MODE == misc::KERNEL
    }

    /// The call chain as the kernel wrote it: the innermost entry first, with context markers.
    #[inline]
    pub fn call_chain(&self) -> impl Iterator<Item = u64> + use<'a> {
        ByteCursor::new(self.call_chain, self.fixed.order).words()
    }

    /// The value of each member of the group, if the event [reads one](Event::reads_group).
    pub(crate) fn member_values(&self) -> impl Iterator<Item = MemberValue> + use<'a> {
        let order = self.fixed.order;
        let members = self
            .members
            .chunks_exact(8 * words_per_member(self.event) as usize);
        members.filter_map(move |member| {
            let mut member = ByteCursor::new(member, order);
            let value = member.u64()?;
            Some(MemberValue {
                id: member.u64()?,
                value,
            })
        })
    }

    /// The index of the event that has a descriptor with this id.
    pub(crate) fn event_of(&self, id: u64) -> Option<usize> {
        self.events.index_of(id)
    }

    /// The thread's registers and the top of its stack, as `--call-graph dwarf` saves them.
    pub(crate) fn user_state(&self) -> Option<UserState<'a>> {
        let mut rest = ByteCursor::new(self.rest, self.fixed.order);
        if self.event.has(field::BRANCH_STACK)
            && self.event.branch_sample_type & branch::COUNTERS != 0
        {
            rest.skip_words(self.sample.branches.iter().len() as u64)?;
        }
        UserState::parse(self.event, rest)
    }
}

fn words_per_member(event: &Event) -> u64 {
    1 + u64::from((event.read_format & (read::ID | read::LOST)).count_ones())
}

/// Passes over the counter values of a sample, and gives those of the members.
fn take_counter_values<'a>(event: &Event, body: &mut ByteCursor<'a>) -> Option<&'a [u8]> {
    let times = (event.read_format & (read::TIME_ENABLED | read::TIME_RUNNING)).count_ones();
    if event.read_format & read::GROUP == 0 {
        body.skip_words(u64::from(times) + words_per_member(event))?;
        return Some(&[]);
    }

    let members = body.u64()?;
    body.skip_words(times.into())?;
    body.take(members.checked_mul(8 * words_per_member(event))?)
}

#[inline(always)]
fn take_branches<'a>(
    event: &Event,
    body: &mut ByteCursor<'a>,
    scratch: &'a mut Vec<[u8; ENTRY_SIZE]>,
) -> Option<BranchStack<'a>> {
    let count = body.u64()?;
    body.skip_words((event.branch_sample_type & branch::HW_INDEX != 0).into())?;
    let (entries, _) = body
        .take(count.checked_mul(ENTRY_SIZE as u64)?)?
        .as_chunks();
    if body.order == Order::Little {
        return Some(BranchStack(entries));
    }

    scratch.clear();
    scratch.extend(
        entries
            .iter()
            .map(|entry| Branch::from_big_endian(entry).to_bytes()),
    );
    Some(BranchStack(scratch))
}

/// Decodes the fields and the call chain of a wait from `perf record --off-cpu`. The sample itself
/// belongs to whichever thread was running. Its raw data has the waiting thread's ids, the
/// nanoseconds and the call chain.
#[cold]
fn take_embedded_wait<'a>(
    event: &Event,
    fixed: ByteCursor,
    raw: &'a [u8],
    scratch: &'a mut Vec<[u8; ENTRY_SIZE]>,
) -> Option<(ByteCursor<'a>, &'a [u8])> {
    let mut raw = ByteCursor::new(raw, fixed.order);
    let task = raw.take(8)?;
    let period = raw.take(8)?;
    let depth = raw.u64()?;
    let chain = raw.take(depth.checked_mul(8)?)?;

    scratch.resize(fixed.rest.len().div_ceil(ENTRY_SIZE), [0; ENTRY_SIZE]);
    let fields = &mut scratch.as_flattened_mut()[..fixed.rest.len()];
    fields.copy_from_slice(fixed.rest);

    let ip = chain.get(8..16).unwrap_or(&[0; 8]);
    let places = event.places;
    for (place, word) in [(places.pid, task), (places.period, period), (places.ip, ip)] {
        fields
            .get_mut(usize::from(place)..)?
            .get_mut(..8)?
            .copy_from_slice(word);
    }
    Some((ByteCursor::new(fields, fixed.order), chain))
}
