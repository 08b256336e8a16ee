//! The repeats of `stat -r`.

use anyhow::{Result, ensure};
use pmuscope_shared::run::{Ending, RepeatSum, Run};
use pmuscope_shared::text::counted;

use super::report::Report;
use crate::commands::repeats::{Endings, HookArgs, progress, unknown_peak};
use crate::counting::{Counting, Sink};
use crate::target::Watch;
use crate::terminal;

pub struct Repeated<'a> {
    /// 0 stands for as many as there are until the user stops them.
    pub count: usize,
    pub hooks: &'a HookArgs,
    pub in_passes: bool,
}

/// The repeats so far.
#[derive(Default)]
struct Done {
    sum: RepeatSum,
    endings: Endings,
    unknown_peak: Option<&'static str>,
}

impl Repeated<'_> {
    /// Counts the repeats, and reports their mean. After a failure, it reports those that were
    /// made.
    pub fn run(
        &self,
        counting: &mut Counting,
        watch: &mut Watch,
        report: &mut Report,
    ) -> Result<Ending> {
        let mut done = Done::default();
        let outcome = self.count(counting, watch, report, &mut done);
        let cleaned = self.hooks.clean_up();

        let runs = done.endings.runs;
        if runs > 0 {
            report.mean(&counting.header, &done.sum)?;
        }
        outcome.and(cleaned)?;
        ensure!(runs > 0, "stopped before any run had ended");

        if runs < self.count {
            terminal::warn(format_args!(
                "stopped after {} of {}",
                counted(runs, "run"),
                self.count
            ));
        }
        if let Some(failure) = done.endings.failure() {
            terminal::warn(format_args!("the command {failure}"));
        }
        if let Some(note) = done.unknown_peak {
            terminal::note(note);
        }
        Ok(Ending {
            exit_status: done.endings.status,
        })
    }

    fn count(
        &self,
        counting: &mut Counting,
        watch: &mut Watch,
        report: &mut Report,
        done: &mut Done,
    ) -> Result<()> {
        let mut run_once = |counting: &mut Counting| {
            self.hooks
                .around(watch, |watch| counting.run_once(watch, self.in_passes))
        };

        if let Some(warmup) = self.hooks.warmup {
            for _ in progress("warming up", Some(warmup)).wrap_iter(0..warmup) {
                if run_once(counting)?.is_none() {
                    return Ok(());
                }
            }
        }

        let wanted = Some(self.count).filter(|&count| count > 0);
        let bar = progress("run", wanted);
        while done.endings.runs < wanted.unwrap_or(Run::MAX_REPEATS) {
            let Some(repeat) = run_once(counting)? else {
                break;
            };
            let header = &counting.header;
            if done.endings.runs == 0 {
                bar.suspend(|| report.begin(header))?;
            }
            report.repeat(&repeat.interval)?;
            done.sum.add(header, &repeat.interval);
            done.endings.add(repeat.exit_status);
            done.unknown_peak = done.unknown_peak.or(unknown_peak(header, &repeat.interval));
            bar.inc(1);
        }
        Ok(())
    }
}
