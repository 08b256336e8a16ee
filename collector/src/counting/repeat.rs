//! Counts one repeat of a command, with the resource usage that the kernel reports when the command
//! exits.

use anyhow::{Context, Result};
use pmuscope_shared::compare::PEAK_MEMORY;
use pmuscope_shared::counters::{Attr, Class, Modifiers};
use pmuscope_shared::run::{Axis, Column, Header, Interval, Reading};

use super::{Counting, Sink};
use crate::kernel::{Descriptor, Place, attribute};
use crate::target::{Usage, Watch};

/// One run of the command.
pub struct Repeat {
    pub interval: Interval,
    pub exit_status: Option<u8>,
}

/// A column that is filled from a command's [`Usage`].
pub(super) struct UsageColumn {
    index: usize,
    value: fn(&Usage) -> Option<u64>,
}

/// Keeps the one interval of a run that is read once.
struct Only(Option<Interval>);

impl Sink for Only {
    fn begin(&mut self, _: &Header) -> Result<()> {
        Ok(())
    }

    fn interval(&mut self, _: &Header, interval: &Interval) -> Result<()> {
        self.0 = Some(interval.clone());
        Ok(())
    }
}

impl Counting<'_> {
    /// Adds columns for the command's user time, system time and peak memory to each repeat.
    pub fn add_usage(&mut self) {
        let mut add = |name: &str, unit: &str, level_over, value| {
            let columns = &mut self.header.columns;
            if columns.iter().all(|column| column.name != name) {
                let index = columns.len();
                self.usage_columns.push(UsageColumn { index, value });
                columns.push(Column {
                    name: name.into(),
                    unit: unit.into(),
                    level_over,
                    ..Column::default()
                });
            }
        };
        add(
            "user_time",
            "ns",
            None,
            (|usage| Some(usage.user_nanoseconds)) as fn(&Usage) -> _,
        );
        add("system_time", "ns", None, |usage| {
            Some(usage.system_nanoseconds)
        });
        add(PEAK_MEMORY, "KiB", Some(Axis::Time), |usage| {
            usage.peak_kibibytes
        });
    }

    /// Opens a disabled, uninherited copy of each software event. The kernel patches its own code
    /// on every CPU when the first software event of a kind opens, and again when the last closes.
    /// Keeping one open saves each repeat that cost.
    fn hold_software_events(&self) -> Vec<Box<dyn Descriptor>> {
        let members = self.plan.groups.iter().flat_map(|group| &group.members);
        let software = members.filter(|member| member.event.class == Class::Software);
        let in_user_mode = Modifiers {
            user: true,
            ..Modifiers::default()
        };
        let hold = |event: &Attr| {
            let mut attr = attribute(event, in_user_mode);
            attr.set_disabled(1);
            self.machine
                .kernel
                .open(&attr, Place::OWN_THREAD, None)
                .ok()
        };
        software
            .filter_map(|member| hold(member.event.attrs.first()?))
            .collect()
    }

    /// Runs the command once, or once for each pass. Returns `None` if the user stopped it, since a
    /// partial repeat would skew the means. The header keeps the start time and the notes of the
    /// first repeat.
    pub fn run_once(&mut self, watch: &mut Watch, in_passes: bool) -> Result<Option<Repeat>> {
        let started_ms = self.header.started_ms;
        let notes = self.header.notes.len();

        if started_ms == 0 {
            self.held_events = self.hold_software_events();
        }

        let mut only = Only(None);
        let ending = if in_passes {
            self.run_in_passes(watch, &mut only)
        } else {
            self.run(watch, &mut only)
        };
        if watch.was_stopped() {
            return Ok(None);
        }

        let exit_status = ending?.exit_status;
        let mut interval = only.0.context("nothing was counted")?;
        if started_ms > 0 {
            self.header.started_ms = started_ms;
            self.header.notes.truncate(notes);
        }

        // A command that was ended when time was up ran for longer than it was counted.
        let usage = exit_status.and_then(|_| watch.usage());
        let length = interval.end;
        for column in &self.usage_columns {
            let value = usage.as_ref().and_then(column.value);
            let reading = value.map(|value| Reading::new(value, length, length));
            interval.cells[column.index] = reading.or(Some(Reading::unknown(length)));
        }
        Ok(Some(Repeat {
            interval,
            exit_status,
        }))
    }
}
