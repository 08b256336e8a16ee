//! `compare --command`: runs the two commands in rounds, each round in random order.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::compare::{
    Comparison, Digest, GateError, INTERLEAVED_LABEL, Measurement, Side, compare_counts,
    compare_profiles, percent_text,
};
use pmuscope_shared::run::{Ending, Header, RepeatSum, Run, Writer};
use pmuscope_shared::statistics::Schedule;
use pmuscope_shared::text::{self, counted};

use super::commands::Commands;
use super::recordings::Digester;
use super::{Args, Outcome};
use crate::commands::collect::seconds;
use crate::commands::profile::percentage;
use crate::commands::repeats::{Endings, HookArgs, progress, unknown_peak};
use crate::counting::{Counting, Grouping, Job, Repeat};
use crate::machine::{Machine, Topology};
use crate::recorder::{CallGraph, Options, Recorder};
use crate::target::{Target, Watch};

/// However long they take: two rounds give an interval, but a very wide one.
const MIN_ROUNDS: usize = 3;
/// Recording stops when each side has this many recordings, and this many samples.
const ENOUGH_RECORDINGS: usize = 10;
const ENOUGH_SAMPLES: u64 = 10_000;
const MAX_RECORDINGS: usize = 50;
const SIDES: [&str; 2] = ["before", "after"];

#[derive(clap::Args)]
#[command(next_help_heading = "Running two commands")]
#[group(requires = "commands", args = [
    "commands", "repeat", "max_time", "precision", "profile", "call_graph", "save", "show_output",
    "warmup", "prepare", "post", "cleanup",
])]
pub struct RaceArgs {
    /// A command to run: give it twice, first for before and then for after
    #[arg(short, long = "command", value_name = "COMMAND")]
    pub commands: Vec<String>,
    /// Run exactly this many rounds [default: until the interval is narrow, or time is up]
    #[arg(short, long, value_name = "N", conflicts_with_all = ["max_time", "precision"],
          value_parser = clap::value_parser!(u64).range(2..=Run::MAX_REPEATS as u64))]
    repeat: Option<u64>,
    /// Start no round after this many seconds, once there are three. --profile has as long again
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    max_time: Duration,
    /// The half width at which an interval is narrow: that of the time, or those of --fail-if
    #[arg(long, value_name = "PERCENT", default_value = "1", value_parser = percentage)]
    precision: f64,
    /// Then record both too, in rounds of their own, to tell which functions have changed
    #[arg(long)]
    pub profile: bool,
    /// How --profile records call stacks, as in `record` [default: fp]
    #[arg(long, value_name = "fp|dwarf[,SIZE]|lbr", requires = "profile")]
    call_graph: Option<CallGraph>,
    /// Keep the runs and the recordings, in the new folders DIR/before and DIR/after
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Let the commands print, to standard error
    #[arg(long)]
    show_output: bool,
    #[command(flatten)]
    hooks: HookArgs,
}

/// What one command has counted so far.
struct Lane {
    command: String,
    repeats: Vec<Repeat>,
    endings: Endings,
}

struct Race<'a> {
    args: &'a Args,
    machine: &'a Machine,
    catalog: Option<&'a Catalog>,
    commands: Commands,
    counting: Counting<'a>,
    watch: Watch,
    lanes: [Lane; 2],
}

pub fn compare(args: &Args) -> Result<Outcome> {
    let flags = &args.race;
    let [before, after] = &flags.commands[..] else {
        bail!("give --command twice: first for before, and then for after");
    };
    ensure!(
        flags.profile || !args.recordings.are_given(),
        "the flags for recordings need --profile"
    );
    let commands = Commands::new([before, after], flags.show_output)?;

    let machine = Machine::this();
    let catalog = args.formulas.catalog()?;
    let job = Job {
        target: &Target::Command,
        grouping: Grouping::All,
        selection: &args.selection.selection(false),
        catalog: catalog.as_ref(),
        sheet: None,
    };
    let mut counting = Counting::select(&machine, &Topology::read(&machine.sys)?, job)?;
    counting.add_usage();
    let id = format!("{:016x}", fastrand::u64(..));
    counting.header.labels.insert(INTERLEAVED_LABEL.into(), id);

    let mut race = Race {
        args,
        machine: &machine,
        catalog: catalog.as_ref(),
        watch: Watch::with_signals(Some(commands.command(0)), None)?,
        commands,
        counting,
        lanes: [before, after].map(|command| Lane {
            command: command.clone(),
            repeats: Vec::new(),
            endings: Endings::default(),
        }),
    };
    let outcome = race.run();
    let cleaned = flags.hooks.clean_up();
    outcome.and_then(|outcome| cleaned.map(|()| outcome))
}

impl Race<'_> {
    fn run(&mut self) -> Result<Outcome> {
        let flags = &self.args.race;
        let scratch = tempfile::tempdir()?;
        let folders = SIDES.map(|side| flags.save.as_deref().unwrap_or(scratch.path()).join(side));
        for folder in &folders {
            // Files of an earlier comparison would later be taken for repeats of this one.
            ensure!(
                fs::read_dir(folder).map_or(true, |mut files| files.next().is_none()),
                "{} has files already: give --save another folder",
                folder.display()
            );
            fs::create_dir_all(folder)
                .with_context(|| format!("can't make {}", folder.display()))?;
        }

        let counted = self.count_rounds();
        if flags.save.is_some() && !self.lanes[0].repeats.is_empty() {
            for (side, folder) in folders.iter().enumerate() {
                let path = folder.join("counts.pmurun");
                fs::write(&path, self.run_file(side)?)
                    .with_context(|| format!("can't write {}", path.display()))?;
            }
        }
        let why_stopped = counted?;
        ensure!(
            !self.lanes[0].repeats.is_empty(),
            "stopped before any round had ended"
        );

        let mut comparison = self.comparison()?;
        comparison.notes.extend(why_stopped);
        comparison.notes.extend(self.notes());
        for (side, lane) in SIDES.into_iter().zip(&self.lanes) {
            if let Some(failure) = lane.endings.failure() {
                let warning =
                    format!("The command {side} {failure}. --show-output shows what it prints.");
                comparison.warnings.insert(0, warning);
            }
        }
        if flags.profile && !self.watch.was_stopped() {
            self.add_profiles(&mut comparison, &folders)?;
        }

        Ok(Outcome {
            comparison,
            has_failed_command: self.lanes.iter().any(|lane| lane.endings.failures > 0),
            was_stopped: self.watch.was_stopped(),
        })
    }

    /// Runs both commands once. `None` if the user has stopped that.
    fn round<T>(
        &mut self,
        mut run: impl FnMut(&mut Counting, &mut Watch, usize) -> Result<Option<T>>,
    ) -> Result<Option<[T; 2]>> {
        let first = usize::from(fastrand::bool());
        let mut outcomes = [None, None];
        for side in [first, 1 - first] {
            self.watch.set_command(self.commands.command(side));
            let hooks = &self.args.race.hooks;
            outcomes[side] = hooks.around(&mut self.watch, |watch| {
                run(&mut self.counting, watch, side)
            })?;
            if outcomes[side].is_none() {
                return Ok(None);
            }
        }
        let [before, after] = outcomes;
        Ok(before.zip(after).map(Into::into))
    }

    /// Counts rounds until there are enough. If it stops short of that, it says why.
    fn count_rounds(&mut self) -> Result<Option<String>> {
        let flags = &self.args.race;
        let count = |counting: &mut Counting, watch: &mut Watch, _| counting.run_once(watch, false);
        let warmup = flags.hooks.warmup.unwrap_or(1);
        for _ in progress("warming up", Some(warmup)).wrap_iter(0..warmup) {
            self.round(count)?;
        }

        let wanted = flags.repeat.map(|rounds| rounds as usize);
        let bar = progress("round", wanted);
        let started = Instant::now();
        let mut schedule = Schedule::new(flags.precision / 100.0);
        for rounds in 1..=wanted.unwrap_or(Run::MAX_REPEATS) {
            let Some(repeats) = self.round(count)? else {
                return Ok(Some(format!(
                    "Interrupted after {}.",
                    counted(rounds - 1, "round")
                )));
            };
            for (lane, repeat) in self.lanes.iter_mut().zip(repeats) {
                lane.endings.add(repeat.exit_status);
                lane.repeats.push(repeat);
            }
            bar.inc(1);
            if rounds == 1 {
                self.check_limits()?;
            }
            if wanted.is_some() {
                continue;
            }

            let half_width = || {
                let comparison = self.comparison().ok()?;
                bar.set_message(comparison.headline());
                self.widest(&comparison)
            };
            if schedule.is_done(rounds, half_width) {
                break;
            }
            if rounds >= MIN_ROUNDS && started.elapsed() >= flags.max_time {
                let is_narrow = self
                    .widest(&self.comparison()?)
                    .is_some_and(|width| width * 100.0 <= flags.precision);
                return Ok((!is_narrow).then(|| {
                    format!(
                        "Time was up before the interval was within ±{}. --max-time allows more \
                         than {} s.",
                        percent_text(flags.precision / 100.0).trim_start_matches('+'),
                        text::number(flags.max_time.as_secs_f64())
                    )
                }));
            }
        }
        Ok(None)
    }

    /// A misspelt limit must not cost the whole measurement. With `--profile` it may name a
    /// function.
    fn check_limits(&self) -> Result<()> {
        let comparison = self.comparison()?;
        for limit in self.args.fail_if.iter().filter(|_| !self.args.race.profile) {
            if let Err(error @ GateError::NoSuchName { .. }) = limit.interval(&comparison) {
                bail!("can't judge {limit}: {error}");
            }
        }
        Ok(())
    }

    /// The half width of the widest interval that the user cares for.
    fn widest(&self, comparison: &Comparison) -> Option<f64> {
        let limits = self.args.fail_if.iter();
        let limited = limits.filter_map(|limit| limit.interval(comparison).ok()?);
        let widest = limited
            .map(|interval| interval.half_width())
            .reduce(f64::max);
        widest.or_else(|| Some(comparison.main_change()?.interval()?.half_width()))
    }

    /// A side's repeats as a run. Its exit status is left to the caller to tell.
    fn write_run(&self, side: usize, ending: &Ending) -> Result<Vec<u8>> {
        let lane = &self.lanes[side];
        let header = Header {
            command: Some(lane.command.clone()),
            ..self.counting.header.clone()
        };
        let mut writer = Writer::new(Vec::new(), &header)?;
        let mut sum = RepeatSum::default();
        for repeat in &lane.repeats {
            writer.repeat(&repeat.interval)?;
            sum.add(&header, &repeat.interval);
        }
        writer.interval(&sum.mean())?;
        writer.finish(ending)?;
        Ok(writer.output().clone())
    }

    fn run_file(&self, side: usize) -> Result<Vec<u8>> {
        let exit_status = self.lanes[side].endings.status;
        self.write_run(side, &Ending { exit_status })
    }

    /// That of the rounds so far. It is made from runs, so saved ones give the same.
    fn comparison(&self) -> Result<Comparison> {
        let side = |side: usize| {
            let run = Run::parse(self.write_run(side, &Ending::default())?)?;
            anyhow::Ok(Side::new(
                &self.lanes[side].command,
                vec![Measurement::of_run(&run, None)?],
            ))
        };
        let graph = self.counting.formulas.analysis.graph();
        Ok(compare_counts(
            &side(0)?,
            &side(1)?,
            self.args.basis(),
            |_| graph.clone(),
        ))
    }

    fn notes(&self) -> Vec<String> {
        let header = &self.counting.header;
        let mut repeats = self.lanes.iter().flat_map(|lane| &lane.repeats);
        let peak = repeats.find_map(|repeat| unknown_peak(header, &repeat.interval));
        let shell = self.commands.use_shell.then_some(
            "a command needs a shell, so both ran under `sh -c`, whose start is measured too",
        );
        let notes = header
            .notes
            .iter()
            .map(String::as_str)
            .chain(peak)
            .chain(shell);
        notes.map(text::sentence).collect()
    }

    /// Records rounds of their own, since sampling would disturb the counts.
    fn add_profiles(&mut self, comparison: &mut Comparison, folders: &[PathBuf; 2]) -> Result<()> {
        let flags = &self.args.race;
        let options = Options {
            call_graph: flags.call_graph.or(Some(CallGraph::FramePointers)),
            ..Options::default()
        };
        let machine = self.machine;
        let catalog = self.catalog;
        let names = [0, 1].map(|side| self.lanes[side].command.clone());
        let mut digester = Digester::new(&self.args.recordings, Vec::new());
        let mut digests: [Vec<Digest>; 2] = Default::default();
        let mut samples = [0; 2];
        let mut notes = std::collections::BTreeSet::new();

        let wanted = flags
            .repeat
            .map(|rounds| MAX_RECORDINGS.min(rounds as usize));
        let bar = progress("recording round", wanted);
        let started = Instant::now();
        for rounds in 1..=wanted.unwrap_or(MAX_RECORDINGS) {
            let paths = [0, 1].map(|side| folders[side].join(format!("{rounds:02}.data")));
            let recorded = self.round(|_, watch, side| {
                let recorder = Recorder::open(machine, &Target::Command, catalog, &options)?;
                notes.extend(recorder.notes.iter().map(|note| text::sentence(note)));
                let (summary, _) =
                    recorder.record(watch, &paths[side], vec![names[side].clone()])?;
                Ok(Some(summary.samples).filter(|_| !watch.was_stopped()))
            })?;

            // A run that was too short for any sample tells nothing of its functions.
            let whole = recorded.filter(|samples| !samples.contains(&0));
            for (side, path) in paths.iter().enumerate() {
                if let Some(taken) = whole {
                    digests[side].push(digester.digest(side, path)?);
                    samples[side] += taken[side];
                }
                if path.exists() && (whole.is_none() || flags.save.is_none()) {
                    fs::remove_file(path)?;
                }
            }
            if recorded.is_some() && whole.is_none() {
                notes.insert(
                    "Rounds in which a command ended before its first sample are left out of the \
                     profiles."
                        .into(),
                );
            }
            bar.inc(1);

            let has_enough =
                rounds >= ENOUGH_RECORDINGS && samples.iter().all(|&it| it >= ENOUGH_SAMPLES);
            let is_late = rounds >= MIN_ROUNDS && started.elapsed() >= flags.max_time;
            if recorded.is_none() || (wanted.is_none() && (has_enough || is_late)) {
                break;
            }
        }

        comparison.notes.extend(notes);
        if !digests[0].is_empty() {
            let [before, after] = digests.map(|digests| Side::new("", digests));
            let mut profiles = compare_profiles(&before, &after, self.args.basis(), true);
            digester.add_remarks(&mut profiles);
            comparison.add_profiles(profiles);
        }
        Ok(())
    }
}
