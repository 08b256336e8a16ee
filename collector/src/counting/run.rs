//! Runs a plan: reads its counters at each interval, or once in each of several passes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use pmuscope_shared::counters::Plan;
use pmuscope_shared::run::{Ending, Header, Interval, Reading};

use super::scopes::Scopes;
use super::session::{Layout, Session};
use super::{Counting, now_ms};
use crate::target::Watch;
use crate::terminal;

/// How often a sink gets the counts of an interval that is still going on.
const CHECKPOINT_PERIOD: Duration = Duration::from_millis(900);

/// Takes a run as it is counted.
pub trait Sink {
    /// Called once the header is final, before the first interval.
    fn begin(&mut self, header: &Header) -> Result<()>;
    fn interval(&mut self, header: &Header, interval: &Interval) -> Result<()>;

    /// Whether to call [`Self::checkpoint`].
    fn wants_checkpoints(&self) -> bool {
        false
    }

    /// Takes the counts of the current interval so far, so that they survive if the collector is
    /// killed. In a run of several passes, this comes before [`Self::begin`].
    fn checkpoint(&mut self, _header: &Header, _interval: &Interval) -> Result<()> {
        Ok(())
    }
}

/// What to do with the interval so far, if anything.
type Checkpoints<'a> = Option<&'a mut dyn FnMut(Interval) -> Result<()>>;

impl<'a> Counting<'a> {
    /// Counts until `watch` ends, and reads at each of the header's intervals and at the end.
    pub fn run(&mut self, watch: &mut Watch, sink: &mut dyn Sink) -> Result<Ending> {
        let plan = self.plan.clone();
        let mut session = self.open(&plan, None)?;
        sink.begin(&self.header)?;
        if !self.start(&mut session, watch)? {
            sink.interval(&self.header, &nothing_counted(session.read()?))?;
            return ending(watch);
        }

        let period = self.header.interval_ms.map(Duration::from_millis);
        let mut tick = period.map(|period| session.origin() + period);
        loop {
            // A reading just before time is up would leave a last interval too short to count in.
            let is_useful = |&due: &Instant| !watch.ends_by(due + period.unwrap_or_default() / 10);
            let due = tick.filter(is_useful);
            let wants_checkpoints = sink.wants_checkpoints();
            let mut save = |interval| sink.checkpoint(&self.header, &interval);
            let checkpoints: Checkpoints = wants_checkpoints.then_some(&mut save);
            let is_over = self.wait(&mut session, watch, due, checkpoints)?;

            sink.interval(&self.header, &session.read()?)?;
            if is_over {
                return ending(watch);
            }
            // Ticks stay on their original schedule, and missed ones are skipped.
            while let Some((due, period)) = tick.zip(period)
                && due <= Instant::now()
            {
                tick = Some(due + period);
            }
        }
    }

    /// Runs the command once for each pass of the plan, so that no group waits for a counter. If
    /// the user stops it or the command fails, the later passes' events are not counted.
    pub fn run_in_passes(&mut self, watch: &mut Watch, sink: &mut dyn Sink) -> Result<Ending> {
        let plan = self.plan.clone();
        let mut passes: Vec<Interval> = Vec::new();
        let mut outcome = Ending::default();

        while passes.len() < plan.passes()
            && outcome.exit_status.unwrap_or(0) == 0
            && !watch.was_stopped()
        {
            let mut session = self.open(&plan, Some(passes.len()))?;
            if self.start(&mut session, watch)? {
                let wants_checkpoints = sink.wants_checkpoints();
                // A part of a later pass would not match the times, which are the first pass's.
                let mut save = |so_far| match &passes[..] {
                    [] => sink.checkpoint(&self.header, &self.merge(&[so_far])?),
                    whole => sink.checkpoint(&self.header, &self.merge(whole)?),
                };
                self.wait(
                    &mut session,
                    watch,
                    None,
                    wants_checkpoints.then_some(&mut save),
                )?;
                passes.push(session.read()?);
            } else {
                passes.push(nothing_counted(session.read()?));
            }
            outcome = ending(watch)?;
        }

        let merged = self.merge(&passes)?;
        self.header
            .notes
            .extend(passes_note(&passes, plan.passes()));
        let waited = |reading: &Reading| (1..reading.enabled).contains(&reading.running);
        if merged.cells.iter().flatten().any(waited) {
            let note = "some events were multiplexed all the same, as when another program uses \
                        the counters";
            self.header.notes.push(note.into());
        }

        sink.begin(&self.header)?;
        sink.interval(&self.header, &merged)?;
        Ok(outcome)
    }

    /// Counts while `work` runs.
    pub fn measure(&mut self, work: impl FnOnce()) -> Result<Interval> {
        let plan = self.plan.clone();
        let mut session = self.open(&plan, None)?;
        let (mut watch, _stopper) = Watch::new(None)?;
        session.start(&mut watch)?;
        work();
        session.read()
    }

    fn open<'p>(&mut self, plan: &'p Plan, pass: Option<usize>) -> Result<Session<'p>>
    where
        'a: 'p,
    {
        let Counting {
            machine, target, ..
        } = *self;

        let ((session, scopes), missed) = target.open_all(machine, |places| {
            let scopes = Scopes::new(machine, &self.topology, target, places, self.grouping);
            let session = Session::open(&Layout {
                machine,
                topology: &self.topology,
                target,
                places,
                plan,
                scopes: &scopes,
                columns: self.header.columns.len(),
                pass,
            })?;
            Ok((session, scopes))
        })?;
        anyhow::ensure!(!scopes.list.is_empty(), "the process has ended");

        self.header.scopes = scopes.list;
        self.header.notes.extend(missed);
        self.header.notes.dedup();
        if pass.unwrap_or(0) == 0 {
            self.header.started_ms = now_ms() + self.delay.as_millis() as u64;
        }
        Ok(session)
    }

    /// Starts the counters and the command, and waits out the delay. Returns whether the
    /// measurement is still going on after it.
    fn start(&self, session: &mut Session, watch: &mut Watch) -> Result<bool> {
        session.start(watch)?;
        if self.delay.is_zero() {
            return Ok(true);
        }
        // Enabling the counters only after the delay would also count the collector, whose events
        // the command has inherited. They therefore count from the start, and the counts of the
        // delay are dropped.
        watch.extend(self.delay);
        let end = session.origin() + self.delay;
        let is_over = self.wait(session, watch, Some(end), None)?;
        session.restart()?;
        if is_over {
            terminal::warn("the measurement ended during the delay of -D, so nothing was counted");
        }
        Ok(!is_over)
    }

    /// Waits until `due`, or until the measurement is over. Returns `true` if it is over.
    fn wait(
        &self,
        session: &mut Session,
        watch: &mut Watch,
        due: Option<Instant>,
        mut checkpoints: Checkpoints,
    ) -> Result<bool> {
        let mut next_checkpoint = Instant::now() + CHECKPOINT_PERIOD;
        loop {
            let checkpoint = checkpoints.as_ref().map(|_| next_checkpoint);
            let wake = [due, checkpoint, session.next_look()]
                .into_iter()
                .flatten()
                .min();
            if watch.wait(self.machine, self.target, wake, &[])? {
                return Ok(true);
            }

            let now = Instant::now();
            match &mut checkpoints {
                _ if due.is_some_and(|due| due <= now) => return Ok(false),
                Some(save) if next_checkpoint <= now => {
                    save(session.peek()?)?;
                    next_checkpoint = now + CHECKPOINT_PERIOD;
                }
                _ => session.follow_cpus()?,
            }
        }
    }

    /// The cells of all `passes` in one interval. The events of later passes are not counted.
    fn merge(&self, passes: &[Interval]) -> Result<Interval> {
        let mut merged = passes
            .first()
            .context("stopped before anything was counted")?
            .clone();
        let columns = self.header.columns.iter().cycle();
        for (at, (cell, column)) in merged.cells.iter_mut().zip(columns).enumerate() {
            let pass = column
                .group
                .map_or(0, |group| self.plan.groups[group as usize].pass);
            *cell = match passes.get(pass) {
                Some(pass) => pass.cells[at],
                None => Some(Reading::unknown(merged.end)),
            };
        }
        Ok(merged)
    }
}

fn ending(watch: &mut Watch) -> Result<Ending> {
    Ok(Ending {
        exit_status: watch.finish()?,
    })
}

/// `interval` with every count unknown.
fn nothing_counted(mut interval: Interval) -> Interval {
    for reading in interval.cells.iter_mut().flatten() {
        *reading = Reading::unknown(interval.end);
    }
    interval
}

fn passes_note(passes: &[Interval], planned: usize) -> Option<String> {
    let seconds = || passes.iter().map(|pass| pass.end as f64 / 1e9);
    (planned > 1).then(|| {
        format!(
            "the counts are from {} of {planned} runs of the command, which took {:.3} to {:.3} \
             s; times are the first run's",
            passes.len(),
            seconds().fold(f64::INFINITY, f64::min),
            seconds().fold(0.0, f64::max),
        )
    })
}
