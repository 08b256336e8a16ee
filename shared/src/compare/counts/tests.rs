//! Comparisons of pastes and of runs that are made here.

use crate::compare::*;
use crate::metric::Graph;
use crate::perfstat;
use crate::run::{Column, Ending, Header, Interval, Reading, RepeatSum, Run, Scope, Writer};
use crate::statistics::Verdict;

fn pasted(text: &str, scope: Option<&str>) -> Side<Measurement> {
    let measurements = Measurement::of_paste(&perfstat::read(text).unwrap(), scope);
    Side::new("a paste", measurements.unwrap())
}

fn compared(before: &Side<Measurement>, after: &Side<Measurement>, basis: Basis) -> Comparison {
    compare_counts(before, after, basis, |_| Graph::generic().into())
}

fn of_pastes(before: &str, after: &str) -> Comparison {
    compared(&pasted(before, None), &pasted(after, None), Basis::Total)
}

#[track_caller]
fn change<'a>(comparison: &'a Comparison, name: &str) -> &'a Change {
    let found = comparison.changes.iter().find(|change| change.name == name);
    found.unwrap_or_else(|| panic!("no {name} in {comparison:#?}"))
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64) {
    assert!(
        found.is_some_and(|found| (found - expected).abs() < 5e-4),
        "{found:?}, not {expected}"
    );
}

/// A run with a repeat for each of `milliseconds`, in which `instructions` follow the time.
fn run(milliseconds: &[u64], change: impl FnOnce(&mut Header)) -> Side<Measurement> {
    let column = |name: &str| Column {
        name: name.into(),
        ..Column::default()
    };
    let mut header = Header {
        columns: vec![column("instructions"), column("page-faults")],
        scopes: vec![Scope::default()],
        ..Header::default()
    };
    change(&mut header);

    let mut writer = Writer::new(Vec::new(), &header).unwrap();
    let mut sum = RepeatSum::default();
    for &time in milliseconds {
        let end = time * 1_000_000;
        let cells = [end * 2, 50].map(|count| Some(Reading::new(count, end, end)));
        let repeat = Interval {
            end,
            cells: cells.into(),
        };
        writer.repeat(&repeat).unwrap();
        sum.add(&header, &repeat);
    }
    writer.interval(&sum.mean()).unwrap();
    writer.finish(&Ending::default()).unwrap();
    let run = Run::parse(writer.output()).unwrap();
    Side::new("a run", vec![Measurement::of_run(&run, None).unwrap()])
}

fn in_turns(header: &mut Header) {
    header.labels.insert(INTERLEAVED_LABEL.into(), "1".into());
}

const SLOW: &str = "
 Performance counter stats for './app':

          4,000.00 msec task-clock
     8,000,000,000      cycles
    12,000,000,000      instructions

       4.000000000 seconds time elapsed
";

/// What `perf stat -r 10` prints, with the spread of `instructions` on its last metric's line.
fn repeated(seconds: f64) -> String {
    format!(
        "
 Performance counter stats for './app' (10 runs):

          {:.2} msec task-clock   #    1.000 CPUs utilized   ( +-  1.00% )
                50      page-faults  #   50.000 /sec
         3,000,000      instructions #    1.50  insn per cycle
                                     #    0.10  stalled cycles per insn  ( +-  2.00% )  (50.00%)

           {seconds:.4} +- 0.0100 seconds time elapsed  ( +-  1.00% )
",
        seconds * 1e3
    )
}

#[test]
fn four_times_as_fast_shows_in_the_time_and_the_counts_and_not_in_the_ratios() {
    let fast = SLOW
        .replace("4,000", "1,000")
        .replace(" 8,", " 2,")
        .replace("12,", " 3,")
        .replace("4.0", "1.0");
    let comparison = of_pastes(SLOW, &fast);
    let names = Vec::from_iter(comparison.changes.iter().map(|change| change.name.as_str()));
    assert_eq!(
        names[..4],
        ["duration_time", "task-clock", "cycles", "instructions"]
    );
    for name in &names[..4] {
        let change = change(&comparison, name);
        assert_eq!(
            (change.change, change.low, change.verdict),
            (Some(-0.75), None, Verdict::Unclear)
        );
    }
    assert_eq!(change(&comparison, "insn_per_cycle").change, Some(0.0));
    assert_eq!(
        comparison.headline(),
        "75% less time, with no measure of the noise."
    );

    let for_each_second = compared(&pasted(SLOW, None), &pasted(&fast, None), Basis::PerSecond);
    assert_eq!(change(&for_each_second, "cycles").change, Some(0.0));
    let for_each_unit = compared(
        &pasted(SLOW, None),
        &pasted(&fast, None),
        Basis::PerUnit([8.0, 1.0]),
    );
    assert_eq!(change(&for_each_unit, "duration_time").change, Some(1.0));
}

#[test]
fn a_pasted_spread_gives_the_interval_of_its_repeats() {
    let comparison = of_pastes(&repeated(1.0), &repeated(1.12));
    // Two errors of 1% and 18 degrees of freedom give a factor of exp(2.101 × 0.01414).
    for name in ["duration_time", "task-clock"] {
        assert_near(change(&comparison, name).low, 1.12 / 1.03016 - 1.0);
        assert_near(change(&comparison, name).high, 1.12 * 1.03016 - 1.0);
    }
    assert_near(change(&comparison, "instructions").high, 0.0612);
    assert!(change(&comparison, "instructions").estimate);
    assert_eq!(change(&comparison, "page-faults").high, Some(0.0));
    // Nothing tells that the two times vary together, so their errors add up in a ratio of them.
    assert_near(change(&comparison, "CPUs_utilized").high, 0.0609);
    assert_eq!(comparison.headline(), "12% slower (8.7 to 15%).");
}

#[test]
fn every_form_of_a_spread_is_read() {
    for text in [
        "1000,,page-faults,2.50%,1000000,100.00,,",
        "1000;;page-faults;2,50%;1000000;100,00;;",
        "1000,,page-faults,2,50%,1000000,100,00,,",
        "1000,,page-faults,2.50%",
        "1.000      page-faults   ( +-  2,50% )",
        r#"{"counter-value" : "1000.000000", "unit" : "", "event" : "page-faults", "variance" : 2.50, "pcnt-running" : 100.00}"#,
    ] {
        let paste = perfstat::read(text).unwrap();
        let spread = paste.spreads[0].as_ref().and_then(|spread| spread.of(0, 0));
        assert_eq!(spread, Some(0.025), "{text}");
    }
    assert_eq!(perfstat::read(SLOW).unwrap().spreads, [None]);
}

#[test]
fn an_untold_number_of_repeats_gives_the_widest_interval() {
    let line = "1000,,page-faults,1.00%,1000000,100.00,,";
    let comparison = of_pastes(line, line);
    assert_near(
        change(&comparison, "page-faults").high,
        (4.303_f64 * 0.01414).exp_m1(),
    );
    assert_eq!(comparison.before.repeats, None);
}

#[test]
fn intervals_of_one_run_are_no_repeats_and_a_scope_holds_for_both_sides() {
    let text = |second_cpu: u64| {
        let lines = (1..4).map(|second| {
            format!("{second}.000000000,CPU0,100,,cs,1000,100.00,,\n{second}.000000000,CPU1,{},,cs,1000,100.00,,\n", second_cpu + second)
        });
        lines.collect::<String>()
    };
    let sides = [8, 18].map(|count| pasted(&text(count), Some("cpu1")));
    let comparison = compared(&sides[0], &sides[1], Basis::Total);
    let change = change(&comparison, "cs");
    assert_eq!(
        (change.before, change.after, change.low),
        (30.0, 60.0, None)
    );

    let absent = Measurement::of_paste(&perfstat::read(&text(8)).unwrap(), Some("CPU7"));
    assert!(absent.unwrap_err().to_string().contains("CPU0, CPU1"));
}

#[test]
fn events_pair_across_spellings_and_the_rest_are_listed() {
    let comparison = of_pastes(
        "2000.00,msec,task-clock:u,1,100.00,,\n100,,cpu-cycles,1,100.00,,\n50,,INST_RETIRED.ANY,1,100.00,,\n7,,faults,1,100.00,,\n9,,branches:u,1,100.00,,\n3,,cs,1,100.00,,",
        "3000000000,ns,task-clock,1,100.00,,\n200,,cpu/cycles/pp,1,100.00,,\n50,,instructions,1,100.00,,\n7,,page-faults,1,100.00,,\n9,,branches,1,100.00,,\n<not counted>,,cs,0,0.00,,",
    );
    let clock = change(&comparison, "task-clock:u");
    assert_eq!(
        (clock.before, clock.after, clock.unit.as_str()),
        (2000.0, 3000.0, "msec")
    );
    assert_eq!(change(&comparison, "cpu-cycles").change, Some(1.0));
    assert_eq!(change(&comparison, "INST_RETIRED.ANY").change, Some(0.0));
    assert_eq!(change(&comparison, "faults").change, Some(0.0));

    let unpaired = Vec::from_iter(comparison.unpaired.iter().map(|it| it.name.as_str()));
    assert_eq!(unpaired[..3], ["branches:u", "cs", "branches"]);
    assert!(comparison.warnings[0].contains("branches:u before and branches after"));
}

#[test]
fn rounds_in_turns_cancel_the_drift_that_hides_a_change_from_separate_runs() {
    let before = [100, 150, 200, 250, 300];
    let after = [111, 164, 221, 274, 330];
    let paired = compared(
        &run(&before, in_turns),
        &run(&after, in_turns),
        Basis::Total,
    );
    assert!(paired.interleaved && paired.notes.is_empty());
    assert_eq!(change(&paired, "duration_time").verdict, Verdict::Higher);
    assert!(
        paired
            .headline()
            .ends_with("Clear changes: `instructions` +10%.")
    );

    let separate = compared(&run(&before, |_| {}), &run(&after, in_turns), Basis::Total);
    assert_eq!(change(&separate, "duration_time").verdict, Verdict::Unclear);
    assert!(separate.notes[0].contains("were not interleaved"));
}

#[test]
fn other_cpus_other_scopes_and_outliers_are_warned_of() {
    let before = run(&[100, 101, 99, 100, 400], |header| {
        header.host.cpu = "One".into()
    });
    let after = run(&[100, 101, 99, 100, 100], |header| {
        header.host.cpu = "Two".into();
        header.target = "all CPUs".into();
    });
    let warnings = compared(&before, &after, Basis::Total).warnings;
    assert_eq!(warnings[0], "The CPUs differ: One before, and Two after.");
    assert_eq!(
        warnings[1],
        "The scopes differ: a command before, and all CPUs after."
    );
    assert!(
        warnings[2].starts_with("The side before has 1 outlier in duration_time among 5 runs.")
    );
    assert_eq!(warnings.len(), 3);
}

#[test]
fn a_limit_is_broken_only_by_the_whole_interval() {
    let slower = of_pastes(&repeated(1.0), &repeated(1.12));
    let faster = of_pastes(&repeated(1.12), &repeated(1.0));
    let is_broken = |limit: &str, comparison| {
        limit
            .parse::<Limit>()
            .unwrap()
            .breach(comparison)
            .map(|it| it.is_some())
    };

    assert_eq!(is_broken("task-clock>5%", &slower), Ok(true));
    assert_eq!(is_broken(" TASK-CLOCK > 8,5 % ", &slower), Ok(true));
    assert_eq!(is_broken("task-clock>10%", &slower), Ok(false));
    assert_eq!(is_broken("task-clock<5%", &slower), Ok(false));
    assert_eq!(is_broken("task-clock<5%", &faster), Ok(true));
    assert_eq!(is_broken("task-clock<-5%", &faster), Ok(true));
    assert_eq!(is_broken("faults>0%", &slower), Ok(false));

    let single = of_pastes(SLOW, SLOW);
    assert_eq!(
        is_broken("cycles>5%", &single),
        Err(GateError::NoInterval("cycles".into()))
    );
    assert!(
        is_broken("taskclock>5%", &slower)
            .unwrap_err()
            .to_string()
            .contains("Did you mean task-clock?")
    );
    for bad in [
        "task-clock",
        "task-clock>5",
        ">5%",
        "task-clock>-5%",
        "task-clock>x%",
    ] {
        assert!(bad.parse::<Limit>().is_err(), "{bad}");
    }
}

#[test]
fn names_stay_text_in_markdown() {
    let hostile = "a|b` <img> @team\n# x";
    let mut before = run(&[1, 2], |header| {
        header.columns[0].name = hostile.into();
        header.host.cpu = "[link](x) <b>".into();
    });
    before.name = hostile.into();
    let after = run(&[1, 2], |header| {
        header.columns[0].name = hostile.into();
        header.host.cpu = "other".into();
    });

    let text = compared(&before, &after, Basis::Total).to_markdown(5);
    assert!(text.contains(r"| `` a\|b` <img> @team\n# x `` |"), "{text}");
    assert!(text.contains(r"\[link\](x) \<b\>"), "{text}");
    assert!(!text.contains("\n# x"));
}
