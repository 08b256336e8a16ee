use std::rc::Rc;

use super::*;
use crate::address::{BuildId, FileOffset, Spot};
use crate::fleet::{Figure, RunSummary};
use crate::profile::{FirstSeen, Profile, SampleSum, SampledAddress, SampledEvent};
use crate::session::{Anchor, EventId, Module};
use crate::symbols::Binary;

const TEXT: u64 = 0xffff_ffff_8100_0000;
const FUNCTIONS: [&str; 4] = ["parse", "render", "hash", "copy"];
const NAMED_BUILD: u8 = 1;

/// A list of the kernel's symbols is the simplest file to make up.
fn files_of(id: &BuildId) -> Vec<Rc<Binary>> {
    let mut list = format!("{TEXT:x} T _text\n");
    for (at, name) in (1..).zip(FUNCTIONS.iter().chain(&["_etext"])) {
        list += &format!("{:x} T {name}\n", TEXT + at * 0x100);
    }
    let binary = Binary::parse("kallsyms".into(), Rc::new(list.into_bytes())).unwrap();
    Vec::from_iter((id.bytes() == [NAMED_BUILD]).then(|| Rc::new(binary)))
}

/// A recording of two seconds, with so many milliseconds in each of the functions.
fn recording(event: &str, build: u8, milliseconds: [f64; 4]) -> RunSummary {
    let mut profile = Profile::default();
    profile.summary.seconds = Some(2.0);
    profile.modules.push(Module {
        path: "[kernel.kallsyms]".into(),
        build_id: BuildId::new(&[build]),
        anchor: Some(Anchor {
            symbol: "_text".into(),
            address: FileOffset(TEXT),
        }),
        ..Module::default()
    });
    for (at, milliseconds) in (1..).zip(milliseconds).filter(|it| it.1 > 0.0) {
        profile.addresses.push(SampledAddress {
            spot: Spot {
                module: 0,
                offset: FileOffset(TEXT + at * 0x100 + 8),
            },
            event: EventId(0),
            sum: SampleSum {
                samples: milliseconds as u64,
                period: (milliseconds * 1e6) as u64,
            },
            first_time: FirstSeen::default(),
        });
    }
    profile.events.push(SampledEvent {
        name: event.into(),
        recorded: profile.addresses.iter().map(|it| it.sum).sum(),
        has_periods: true,
        ..SampledEvent::default()
    });
    RunSummary::Profile(profile.into())
}

fn counts(faults: f64) -> RunSummary {
    RunSummary::Counts(vec![Figure {
        name: "page-faults".into(),
        unit: String::new(),
        is_metric: false,
        total: faults,
        per_second: Some(faults / 2.0),
        is_estimate: false,
    }])
}

fn trend_of(per: Per, wanted: Option<&str>, runs: Vec<(Option<&str>, RunSummary)>) -> Trend {
    let mut builder = TrendBuilder::new(per, files_of);
    // The order in which they are added must not matter.
    for (time, (label, summary)) in runs.into_iter().enumerate().rev() {
        let label = label.map(String::from);
        builder.add(
            Observation::new(time.to_string(), time as u64, label),
            summary,
        );
    }
    builder.finish(wanted)
}

fn values(trend: &Trend) -> Vec<f64> {
    let points = &trend.series.as_ref().unwrap().points;
    points.iter().map(|point| point.value).collect()
}

/// 80 recordings with 3% of noise. From the 50th on, `parse` takes `extra` milliseconds more.
fn noisy_recordings(seed: u64, extra: f64) -> Trend {
    let mut random = fastrand::Rng::with_seed(seed);
    let runs = (0..80).map(|at| {
        let parse = if at < 50 { 300.0 } else { 300.0 + extra };
        let noisy = [parse, 400.0, 200.0, 100.0].map(|it| it * (0.95 + 0.1 * random.f64()));
        (None, recording("cpu-clock", NAMED_BUILD, noisy))
    });
    trend_of(Per::Run, None, runs.collect())
}

#[test]
fn a_tenth_more_is_found_with_its_function_and_noise_is_quiet() {
    let trend = noisy_recordings(1, 100.0);
    let changed = trend.quantities.iter().filter(|it| !it.shifts.is_empty());
    let keys = Vec::from_iter(changed.map(Quantity::key));
    assert_eq!(keys, ["samples:cpu-clock", "function:parse"]);

    let whole = &trend.quantities[trend.series.as_ref().unwrap().quantity];
    let [shift] = &whole.shifts[..] else {
        panic!("{whole:?}");
    };
    assert_eq!((shift.point, shift.times_ms), (50, [0, 50, 80]));
    assert_eq!(trend.functions_behind(shift)[0].0.name, "parse");
    assert!(shift.low.unwrap() < 0.1 && 0.1 < shift.high.unwrap());
    assert!((990.0..1010.0).contains(&shift.before) && whole.unit == "msec");

    let is_quiet = |trend: Trend| trend.quantities.iter().all(|it| it.shifts.is_empty());
    let quiet = (0..40).filter(|&seed| is_quiet(noisy_recordings(seed, 0.0)));
    assert!(quiet.count() >= 38);
}

#[test]
fn a_function_is_0_where_it_did_not_run_and_unknown_where_nothing_has_a_name() {
    let runs = || {
        vec![
            (None, recording("cpu-clock", NAMED_BUILD, [10.0; 4])),
            (None, recording("cpu-clock", 2, [10.0; 4])),
            (None, recording("cycles", NAMED_BUILD, [10.0; 4])),
            (
                None,
                recording("cpu-clock", NAMED_BUILD, [0.0, 5.0, 5.0, 5.0]),
            ),
        ]
    };
    let trend = trend_of(Per::Second, Some("parse"), runs());
    assert_eq!(values(&trend), [5.0, 0.0]);
    assert_eq!(
        trend.notes,
        ["Left out 1 run: the event is cycles, and most recordings are of cpu-clock."]
    );
    assert_eq!(
        values(&trend_of(Per::Share, Some("parse"), runs())),
        [25.0, 0.0]
    );
    assert_eq!(trend_of(Per::Run, Some("absent"), runs()).series, None);
}

#[test]
fn builds_are_in_the_order_in_which_they_came_even_if_they_overlap() {
    let builds = ["z", "z", "a", "z", "a", "a", "z", "a"];
    let runs = builds.map(|build| {
        (
            Some(build),
            counts(if build == "z" { 100.0 } else { 120.0 }),
        )
    });
    let trend = trend_of(Per::Second, None, runs.into());
    assert_eq!(values(&trend), [50.0, 60.0]);

    let quantity = &trend.quantities[0];
    assert_eq!(quantity.unit, "/s");
    assert_eq!(quantity.shifts[0].labels, Some(["z".into(), "a".into()]));
}

#[test]
fn many_runs_share_a_point() {
    let runs = (0..1200).map(|at| (None, counts(f64::from(at % 3))));
    let points = trend_of(Per::Run, None, runs.collect())
        .series
        .unwrap()
        .points;
    assert_eq!(points.len(), 400);
    let expected = (3, 1.0, 0.0, 2.0);
    assert!(
        points
            .iter()
            .all(|it| (it.runs, it.value, it.min, it.max) == expected)
    );
}
