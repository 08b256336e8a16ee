//! Comparisons of recordings that are made here.

use crate::Explorer;
use crate::compare::*;
use crate::export::write_change_svg;
use crate::profile::tests::{Recording as BranchRecording, jump};
use crate::report::stacks::tests::{Recording, Sample};
use crate::session::Filter;
use crate::statistics::Verdict;
use crate::statistics::tests::Dice;

/// The paths of a program, each with its samples.
type Work<'a> = &'a [(&'a str, f64)];

const USUAL: Work = &[
    ("main parse", 100.0),
    ("main parse lex", 100.0),
    ("main eval", 200.0),
    ("main eval hash", 100.0),
];
const SLOW_PARSE: Work = &[
    ("main parse", 400.0),
    ("main parse lex", 100.0),
    ("main eval", 200.0),
    ("main eval hash", 100.0),
];

/// A recording on a machine whose speed varies from run to run, and for each path.
fn recording(work: Work, dice: &mut Dice) -> Recording {
    let speed = (0.1 * dice.normal()).exp();
    let mut samples = Vec::new();
    for &(path, count) in work {
        let count = count * speed * (0.03 * dice.normal()).exp();
        let count = count + count.sqrt() * dice.normal();
        samples.extend(std::iter::repeat_n(Sample::of(path, 1000), count as usize));
    }
    dice.0.shuffle(&mut samples);
    Recording::new(samples)
}

fn digest(recording: &Recording) -> Digest {
    let explorer = recording.open_with(Digest::pass_options(Filter::default()));
    Digest::of(explorer.symbolized()).unwrap()
}

fn side(work: Work, recordings: usize, dice: &mut Dice) -> Side<Digest> {
    Side::new(
        "app",
        (0..recordings)
            .map(|_| digest(&recording(work, dice)))
            .collect(),
    )
}

fn of_two(before: &Recording, after: &Recording, basis: Basis) -> Comparison {
    let [before, after] = [before, after].map(|it| Side::new("app", vec![digest(it)]));
    compare_profiles(&before, &after, basis, false)
}

fn functions(comparison: &Comparison) -> &[ItemChange] {
    comparison.profile.as_ref().unwrap().sampled_functions()
}

#[test]
fn twice_the_work_is_twice_the_weight_and_the_same_for_each_unit() {
    let before = Recording::of(&[("main parse", 30), ("main eval", 10)]);
    let after = Recording::of(&[("main parse", 60), ("main eval", 20)]);
    let comparison = of_two(&before, &after, Basis::Total);
    assert_eq!(
        (comparison.changes[0].change, comparison.changes[0].low),
        (Some(1.0), None)
    );
    let parse = &functions(&comparison)[0];
    assert_eq!(
        (parse.name.as_str(), parse.change, parse.explains),
        ("parse", Some(1.0), Some(0.75))
    );
    assert_eq!(
        (parse.share_before, parse.share_after, parse.flagged),
        (0.75, 0.75, false)
    );

    let for_each_unit = of_two(&before, &after, Basis::PerUnit([1.0, 2.0]));
    assert_eq!(for_each_unit.changes[0].change, Some(0.0));
    assert_eq!(functions(&for_each_unit)[0].explains, None);
}

#[test]
fn several_recordings_a_side_name_the_function_with_an_interval() {
    let dice = &mut Dice::new(1);
    let comparison = compare_profiles(
        &side(USUAL, 10, dice),
        &side(SLOW_PARSE, 10, dice),
        Basis::Total,
        false,
    );
    let flagged = Vec::from_iter(functions(&comparison).iter().filter(|it| it.flagged));
    assert_eq!((flagged.len(), flagged[0].name.as_str()), (1, "parse"));
    let interval = flagged[0].interval().unwrap();
    assert!(interval.low < 3.0 && 3.0 < interval.high, "{interval:?}");
    assert!(
        comparison
            .headline()
            .ends_with("and most of it is in `parse`."),
        "{}",
        comparison.headline()
    );

    let limit: Limit = "parse>100%".parse().unwrap();
    assert!(limit.breach(&comparison).unwrap().is_some());
}

#[test]
fn a_change_that_is_spread_over_callees_is_put_down_to_their_caller() {
    let work = |below_parse: f64| {
        let callees = ["main parse lex", "main parse hash", "main parse odd;name"];
        Vec::from_iter(
            callees
                .map(|path| (path, below_parse))
                .into_iter()
                .chain([("main eval", 300.0)]),
        )
    };
    let dice = &mut Dice::new(2);
    let comparison = compare_profiles(
        &side(&work(50.0), 10, dice),
        &side(&work(200.0), 10, dice),
        Basis::Total,
        false,
    );
    assert!(
        comparison
            .headline()
            .ends_with("in `parse` and what it calls."),
        "{}",
        comparison.headline()
    );
}

#[test]
fn a_profile_against_itself_flags_a_function_about_one_time_in_twenty() {
    let dice = &mut Dice::new(3);
    for recordings in [1, 4] {
        let is_flagged = |_: &usize| {
            let [before, after] = [(); 2].map(|()| side(USUAL, recordings, dice));
            functions(&compare_profiles(&before, &after, Basis::Total, false))
                .iter()
                .any(|it| it.flagged)
        };
        let flagged = (0..100).filter(is_flagged).count();
        assert!(flagged <= 8, "{flagged} of 100, with {recordings} a side");
    }
}

#[test]
fn with_one_recording_a_side_a_share_is_judged_by_how_steady_it_is() {
    let steady = |parse: usize| {
        (0..1000).map(move |at| {
            if at % 10 < parse {
                "main parse"
            } else {
                "main eval"
            }
        })
    };
    let in_phases = |parse: usize| {
        (0..1000).map(move |at| {
            if at / 100 < parse {
                "main parse"
            } else {
                "main eval"
            }
        })
    };
    let recording = |paths: &mut dyn Iterator<Item = &str>| {
        Recording::new(paths.map(|path| Sample::of(path, 1)))
    };

    let verdict = |comparison: Comparison| {
        let parse = functions(&comparison)
            .iter()
            .find(|it| it.name == "parse")
            .unwrap();
        assert_eq!((parse.low, parse.verdict), (None, Verdict::Unclear));
        parse.share_verdict
    };
    assert_eq!(
        verdict(of_two(
            &recording(&mut steady(4)),
            &recording(&mut steady(5)),
            Basis::Total
        )),
        Verdict::Higher
    );
    assert_eq!(
        verdict(of_two(
            &recording(&mut in_phases(4)),
            &recording(&mut in_phases(5)),
            Basis::Total
        )),
        Verdict::Unclear
    );
}

#[test]
fn a_module_that_has_names_on_one_side_only_is_compared_as_a_whole() {
    let recording = Recording::of(&[("main parse", 30), ("main eval", 10)]);
    let nameless = Explorer::of(recording.profile(Digest::pass_options(Filter::default())));
    let before = Side::new("old", vec![Digest::of(nameless.symbolized()).unwrap()]);
    let comparison = compare_profiles(
        &before,
        &Side::new("new", vec![digest(&recording)]),
        Basis::Total,
        false,
    );

    let [whole] = functions(&comparison) else {
        panic!("{comparison:#?}")
    };
    assert_eq!(
        (whole.name.as_str(), whole.before, whole.after),
        ("[JIT]", 40.0, 40.0)
    );
    assert!(comparison.warnings[0].contains("its build before is missing"));
    assert_eq!(comparison.profile.unwrap().flame.frames.len(), 1);
}

#[test]
fn different_events_give_no_change_of_weight() {
    let before = Recording::of(&[("main parse", 30), ("main eval", 10)]);
    let mut after = Recording::of(&[("main parse", 500), ("main eval", 500)]);
    after.events = vec!["cache-misses"];
    let comparison = of_two(&before, &after, Basis::Total);
    assert!(comparison.changes.is_empty());
    assert!(comparison.warnings[0].contains("cycles before, and cache-misses after"));
    let parse = functions(&comparison)
        .iter()
        .find(|it| it.name == "parse")
        .unwrap();
    assert_eq!(
        (parse.before, parse.after, parse.explains),
        (75.0, 50.0, None)
    );
}

#[test]
fn the_flame_graph_shows_what_has_gone_and_what_is_new() {
    let many =
        |paths: [&str; 2]| Recording::of(&Vec::from_iter((0..200).map(|at| (paths[at % 2], 1))));
    let comparison = of_two(
        &many(["main eval", "main lex"]),
        &many(["main eval", "main odd;name"]),
        Basis::Total,
    );
    let profile = comparison.profile.as_ref().unwrap();
    let frames = profile.flame.frames.iter();
    let frames = frames.map(|it| {
        (
            profile.flame.names[it.name].0.as_str(),
            it.start,
            it.width(),
            it.shift(),
        )
    });
    let frames = Vec::from_iter(frames);
    assert_eq!(
        frames[frames.len() - 4..],
        [
            ("main", 0.0, 400.0, 0.0),
            ("eval", 0.0, 200.0, 0.0),
            ("lex", 200.0, 100.0, -1.0),
            ("odd;name", 300.0, 100.0, 1.0)
        ]
    );

    let mut svg = Vec::new();
    write_change_svg(&comparison, profile, &mut svg).unwrap();
    assert!(
        String::from_utf8(svg)
            .unwrap()
            .contains("<title>lex in [JIT]: 100 → 0 (-100%)</title>")
    );
}

#[test]
fn twenty_times_the_cycles_show_though_the_samples_are_the_same() {
    let side = |cycles: u16| {
        let mut recording = BranchRecording::of_app();
        for _ in 0..100 {
            let back = jump(0x30, 0x10).with_cycles(cycles);
            recording.sample(1, &[back; 4]);
        }
        Side::new(
            "app",
            vec![Digest::of(Explorer::new(recording.read()).symbolized()).unwrap()],
        )
    };
    let profile = compare_profiles(&side(5), &side(100), Basis::Total, false)
        .profile
        .unwrap();
    assert!(
        (profile.cycles[0].change.unwrap() - 19.0).abs() < 1e-9,
        "{:#?}",
        profile.cycles
    );
    assert_eq!(
        (profile.branches[0].change, profile.branches[0].flagged),
        (Some(0.0), false)
    );
}
