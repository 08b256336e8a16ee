use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::catalog::tests::catalog;
use crate::counters::{Count, CountedEvent, Counts, Row};

fn metric(name: &str, formula: &str) -> Definition {
    Definition {
        name: name.into(),
        pmu: "cpu".into(),
        formula: formula.into(),
        ..Definition::default()
    }
}

fn counts(cells: &[(&str, f64)]) -> Counts {
    let events = cells.iter().map(|(name, _)| CountedEvent {
        name: (*name).into(),
        ..CountedEvent::default()
    });
    let row = Row {
        counts: cells
            .iter()
            .map(|&(_, value)| Count::Counted {
                value,
                running: 1.0,
            })
            .collect(),
        ..Row::default()
    };
    Counts {
        events: events.collect(),
        rows: vec![row],
        ..Counts::default()
    }
}

#[test]
fn between_equally_near_copies_the_running_share_decides() {
    let text = "10  b  (20.00%)\n 6  a  (40.00%)\n 12  b  (40.00%)";
    let case = Case::new(
        vec![metric("m", "a / b")],
        &crate::perfstat::parse(text).unwrap()[0].counts,
    );
    assert_eq!(
        (case.report("m").value, case.report("m").running),
        (Some(0.5), Some(0.4))
    );
}

/// The first row of some counts, evaluated.
struct Case {
    analysis: Analysis,
    row: Row,
    values: Values,
}

impl Case {
    fn new(definitions: Vec<Definition>, counts: &Counts) -> Self {
        Self::of(Graph::new(definitions, None), counts)
    }

    fn of(graph: Graph, counts: &Counts) -> Self {
        let analysis = Analysis::new(Arc::new(graph), counts);
        let row = counts.rows[0].clone();
        Case {
            values: analysis.evaluate(&row),
            analysis,
            row,
        }
    }

    fn id(&self, name: &str) -> MetricId {
        self.analysis.graph().named(name).unwrap()
    }

    fn report(&self, name: &str) -> Report<'_> {
        self.analysis.report(self.id(name), &self.row, &self.values)
    }
}

fn value(formula: &str, counts: &Counts) -> Option<f64> {
    let case = Case::new(vec![metric("m", formula)], counts);
    assert_eq!(case.analysis.graph().problems(), [], "{formula}");
    case.report("m").value
}

#[test]
fn operators_bind_as_perfs_do() {
    for (formula, wanted) in [
        ("1 + 2 * 3 - 4 / 2", 5.0),
        ("10 - 3 - 2", 5.0),
        ("-2 * -3", 6.0),
        ("7.9 % 4", 3.0),
        ("1 | 0 & 0", 1.0),
        ("1 | 1 ^ 1", 1.0),
        ("2 & 4", 1.0),
        ("1 + 1 > 1 & 3 < 4", 1.0),
        ("1 + 1 if 0 else 2 + 3 if 1 else 9", 5.0),
        ("min(3, max(1, 2)) + d_ratio(1, 0) + 1e3 + .5", 1002.5),
    ] {
        assert_eq!(value(formula, &counts(&[])), Some(wanted), "{formula}");
    }
}

#[test]
fn an_unknown_spreads_but_not_from_the_side_not_taken() {
    let counts = counts(&[("A", 4.0), ("ZERO", 0.0)]);
    for formula in [
        "B + 1",
        "min(B, 0)",
        "max(B, 0)",
        "d_ratio(B, 0)",
        "0 & B",
        "1 if B else 1",
        "A / ZERO",
        "A % ZERO",
        "#smt_on",
    ] {
        assert_eq!(value(formula, &counts), None, "{formula}");
    }
    assert_eq!(value("A if A > 1 else B", &counts), Some(4.0));
    assert_eq!(value("B if has_event(B) else A", &counts), Some(4.0));
}

#[test]
fn faults_name_the_metric_and_the_position() {
    let deep = format!(
        "{}1{}",
        "(".repeat(MAX_NESTING + 1),
        ")".repeat(MAX_NESTING + 1)
    );
    for (formula, message) in [
        (
            "1 + * 2",
            "m, character 5 of its formula: expected a number, a name or `(`, found `*`",
        ),
        (
            "(1 + 2",
            "m, character 7 of its formula: expected `)`, found the end",
        ),
        (
            "1 if 2",
            "m, character 7 of its formula: expected `else`, found the end",
        ),
        (
            "sqrt(2)",
            "m, character 1 of its formula: there is no function `sqrt`",
        ),
        (
            "2 * cpu@x",
            "m, character 5 of its formula: this event's `@` is never closed",
        ),
        (
            "1 + other",
            "other, character 5 of its formula: the metrics form a cycle: m → other → m",
        ),
        (
            &deep,
            "m, character 66 of its formula: nested deeper than the limit of 64",
        ),
    ] {
        let case = Case::new(
            vec![metric("m", formula), metric("other", "2 * m")],
            &counts(&[]),
        );
        assert_eq!(case.analysis.graph().problems()[0].to_string(), message);
        assert_eq!(case.report("other").missing, [Missing::Formula]);
    }
    let catalog = catalog();
    let graph = Graph::new(
        vec![metric("m", "JUMPS.TAKEN / JUMPS.LOST + cycles")],
        Some(&catalog.events(None).unwrap()),
    );
    assert_eq!(
        graph
            .problems()
            .iter()
            .map(|it| (it.kind, it.position))
            .collect::<Vec<_>>(),
        [(ProblemKind::UnknownName, 15)]
    );
}

#[test]
fn long_sums_and_long_chains_need_no_stack() {
    assert_eq!(
        value(&vec!["A"; 15_000].join(" + "), &counts(&[("A", 2.0)])),
        Some(30_000.0)
    );
    let chain = (0..20_000)
        .map(|n| metric(&format!("m{n}"), &format!("m{} + 1", n + 1)))
        .collect();
    let graph = Graph::new(chain, None);
    assert_eq!(
        graph.needs(&[graph.named("m0").unwrap()], &Facts::NONE)[0].events,
        ["m20000"]
    );
}

#[test]
fn a_reference_is_unscaled_and_stays_on_its_pmu() {
    let on = |pmu: &str, name, formula| Definition {
        pmu: pmu.into(),
        scale_unit: "100%".into(),
        threshold: format!("{name} > 0.3"),
        ..metric(name, formula)
    };
    let definitions = vec![
        on("cpu_core", "share", "A / 10"),
        on("cpu_atom", "share", "A / 10"),
        on("cpu_atom", "half", "SHARE / 2"),
    ];
    let case = Case::new(
        definitions,
        &counts(&[("cpu_core/A/", 1.0), ("cpu_atom/a/", 5.0)]),
    );
    let results = ["cpu_core:share", "cpu_atom:share", "cpu_atom:half"]
        .map(|name| (case.report(name).value, case.report(name).over_threshold));
    assert_eq!(
        results,
        [
            (Some(10.0), Some(false)),
            (Some(50.0), Some(true)),
            (Some(25.0), Some(false))
        ]
    );
}

#[test]
fn constants_decide_the_events_and_are_asked_for() {
    let definitions = vec![metric("m", r"cpu@A\,cmask\=1@ / 2 if #SMT_on else B")];
    let mut counts = counts(&[("cpu/A,cmask=0x1/", 8.0)]);
    let case = Case::new(definitions.clone(), &counts);
    let graph = case.analysis.graph();
    let id = case.id("m");
    let smt = Parameter::Number("smt_on".into());
    assert_eq!(
        graph.needs(&[id], &Facts::NONE),
        [Needs {
            events: vec!["cpu/A,cmask=1/".into(), "B".into()],
            parameters: vec![smt.clone()]
        }]
    );
    assert_eq!(
        (case.analysis.covered(), case.report("m").missing),
        (vec![id], vec![Missing::Parameter(smt)])
    );
    counts.constants = BTreeMap::from([("smt_on".into(), 1.0)]);
    assert_eq!(
        graph.needs(&[id], &Facts::of(&counts))[0].events,
        ["cpu/A,cmask=1/"]
    );
    assert_eq!(Case::new(definitions, &counts).report("m").value, Some(4.0));
}

#[test]
fn a_clock_alone_raises_no_question_about_other_events() {
    let definitions = vec![
        metric("rate", "READS / duration_time if #has_pmem else 0"),
        metric("time", "duration_time"),
    ];
    let case = Case::new(definitions, &counts(&[("duration_time", 5e9)]));
    assert_eq!(case.analysis.covered(), [case.id("time")]);
}

#[test]
fn an_arm_id_matches_from_its_revision_on() {
    let on = |id: Option<&str>| {
        value(
            "strcmp_cpuid_str(0x410fd493)",
            &Counts {
                cpu_id: id.map(String::from),
                ..counts(&[])
            },
        )
    };
    let ids = [
        Some("0x00000000410fd492"),
        Some("0x00000000411fd490"),
        Some("0x00000000410fd4f3"),
        None,
    ];
    assert_eq!(ids.map(on), [Some(0.0), Some(1.0), Some(0.0), None]);
}

#[test]
fn only_a_modifier_on_every_event_of_a_metric_is_passed_over() {
    assert_eq!(
        value("A / B", &counts(&[("A:u", 6.0), ("cpu/B/u", 3.0)])),
        Some(2.0)
    );
    assert_eq!(value("A / B", &counts(&[("A:u", 6.0), ("B", 3.0)])), None);
    let modes = counts(&[
        ("A:k", 1.0),
        ("B:k", 4.0),
        ("A:u", 6.0),
        ("B:u", 3.0),
        ("C", 1.0),
    ]);
    assert_eq!(value("A / B", &modes), Some(2.0));
    assert_eq!(value("A:k / B", &modes), None);
    assert_eq!(value("A:k", &counts(&[("A:u", 6.0)])), None);
    assert_eq!(
        value("UNC_A.B", &counts(&[("uncore_imc_0/UNC_A.B/", 6.0)])),
        None
    );
}

#[test]
fn a_generic_event_is_found_by_any_of_its_names() {
    let counts = counts(&[("idle-cycles-backend", 6.0), ("cpu-cycles", 3.0)]);
    assert_eq!(
        value(r"stalled\-cycles\-backend / cycles", &counts),
        Some(2.0)
    );
}

#[test]
fn a_metric_takes_the_copies_of_its_own_group() {
    let mut counts = counts(&[
        ("CLK", 10.0),
        ("A", 1.0),
        ("X", 0.0),
        ("B", 2.0),
        ("CLK", 40.0),
    ]);
    let definitions = vec![
        metric("one", "A / CLK"),
        metric("two", "B / clocks"),
        metric("clocks", "CLK"),
    ];
    let results = |counts: &Counts| {
        ["one", "two"].map(|name| Case::new(definitions.clone(), counts).report(name).value)
    };
    assert_eq!(results(&counts), [Some(0.1), Some(0.05)]);
    // Where the groups are known, nearness does not count.
    for (event, group) in counts.events.iter_mut().zip([0, 1, 1, 0, 1]) {
        event.group = Some(group);
    }
    assert_eq!(results(&counts), [Some(0.025), Some(0.2)]);
}

#[test]
fn times_are_in_seconds_and_scaled_counts_are_raw() {
    let mut counts = counts(&[
        ("duration_time", 2e9),
        ("task-clock", 1000.0),
        ("UNC_M_READS", 640.0),
        ("LOADS.SLOW", 2.0),
    ]);
    counts.events[1].unit = "msec".into();
    counts.events[1].scale = Some(1e-6);
    counts.events[2].unit = "Bytes".into();
    let catalog = catalog();
    let case = Case::of(
        Graph::of_model(&catalog, catalog.model("newlake").ok()).unwrap(),
        &counts,
    );
    assert_eq!(
        [
            case.report("CPUs_utilized").value,
            case.report("bytes_read").value
        ],
        [Some(0.5), Some(640.0)]
    );
    let slow = case.report("slow_cycles");
    assert_eq!(
        (slow.value, slow.estimate, slow.flags),
        (
            Some(83.0),
            true,
            vec![Flag::MeanLatency("LOADS.SLOW:R".into())]
        )
    );
}

#[test]
fn power_is_joules_over_seconds_whichever_unit_its_formula_takes() {
    let power = |formula: &str, text: &str| {
        let formula = formula
            .replace("PKG", r"power@energy\-pkg@")
            .replace("RAM", r"power@energy\-ram@");
        let formula = format!("({formula}) / duration_time / 1e6");
        let text = format!("{text}\n 2.0 seconds time elapsed");
        let case = Case::new(
            vec![metric("tma_info_system_power", &formula)],
            &crate::perfstat::parse(&text).unwrap()[0].counts,
        );
        let report = case.report("tma_info_system_power");
        let labels: Vec<_> = report.flags.iter().map(Flag::label).collect();
        (report.value.map(f64::round), labels)
    };
    let joules = "900.00 Joules power/energy-pkg/\n 100.00 Joules power/energy-ram/";
    for (formula, watts) in [
        ("PKG * 61", 450.0),
        ("PKG * 15.6", 450.0),
        ("PKG * 61 + 15.6 * RAM", 500.0),
        ("(PKG + RAM) * 15.6", 500.0),
    ] {
        assert_eq!(power(formula, joules), (Some(watts), vec![]), "{formula}");
    }
    assert_eq!(
        power("PKG * 61", "2,000,000 power/energy-pkg/"),
        (Some(61.0), vec!["doubtful formula"])
    );
}

#[test]
fn doubtful_values_are_flagged_and_not_clamped() {
    let mut counts = counts(&[("A", 3.0), ("B", 2.0), ("C", 0.0)]);
    counts.rows[0].counts[1..].copy_from_slice(&[
        Count::Counted {
            value: 2.0,
            running: 0.02,
        },
        Count::NotCounted,
    ]);
    let definitions = vec![
        Definition {
            scale_unit: "100%".into(),
            ..metric("m", "A / B")
        },
        metric("lost", "A / C"),
        metric("none", "D if has_event(D) else 0"),
    ];
    let case = Case::new(definitions, &counts);
    let report = case.report("m");
    assert_eq!(
        (report.value, report.estimate, report.flags),
        (
            Some(150.0),
            true,
            vec![Flag::OutOfRange, Flag::LittleRunning(0.02)]
        )
    );
    assert_eq!(
        case.report("lost").missing,
        [Missing::NotCounted("C".into())]
    );
    assert!(!case.analysis.covers(case.id("none")));
    assert_eq!(case.report("none").flags, [Flag::NoCounts]);
}

#[test]
fn an_explanation_reaches_the_counts() {
    let case = Case::new(
        vec![metric("m", "A / slots"), metric("slots", "4 * CLK")],
        &counts(&[("CLK", 9.0), ("X", 0.0), ("CLK", 5000.0), ("a", 1000.0)]),
    );
    let explanation = case.analysis.explain(case.id("m"), &case.row, &case.values);
    let steps: Vec<_> = explanation
        .steps
        .iter()
        .map(|step| (Piece::filled_in(&step.pieces), step.value))
        .collect();
    assert_eq!(
        steps,
        [
            ("1,000 / 20,000".into(), Some(0.05)),
            ("4 * 5,000".into(), Some(20_000.0))
        ]
    );
    assert_eq!(
        explanation
            .sources
            .iter()
            .map(Source::origin)
            .collect::<Vec<_>>(),
        ["", "copy 2 of CLK"]
    );
}

fn tree_definitions() -> Vec<Definition> {
    let node = |name: &str, groups: &str| Definition {
        groups: groups.split(';').map(String::from).collect(),
        scale_unit: "100%".into(),
        threshold: format!("{name} > 0.2"),
        ..metric(name, &format!("{}.N / 100", name.to_uppercase()))
    };
    let backend = "TopdownL2;backend_group";
    let memory = "TopdownL3;memory_group";
    let roots = ["retiring", "backend", "frontend"].map(|name| node(name, "TopdownL1"));
    [
        &roots[..],
        &[
            node("memory", backend),
            node("core", backend),
            node("dram", memory),
            node("l1", memory),
        ],
    ]
    .concat()
}

#[test]
fn the_bottleneck_is_followed_while_the_counts_can_tell() {
    let path = |cells: &[(&str, f64)]| {
        let cells = [
            &[
                ("RETIRING.N", 45.0),
                ("BACKEND.N", 40.0),
                ("FRONTEND.N", 15.0),
                ("MEMORY.N", 35.0),
                ("CORE.N", 5.0),
            ],
            cells,
        ]
        .concat();
        let case = Case::new(tree_definitions(), &counts(&cells));
        let graph = case.analysis.graph();
        let tree = &case.analysis.graph().trees()[0];
        let verdict = case.analysis.verdict(tree, &case.values);
        assert!(verdict.flags.iter().all(Vec::is_empty));
        let next = case
            .analysis
            .next_to_count(tree, &verdict)
            .map(|(_, metrics)| counting_commands(graph, &metrics, &Facts::NONE, None).perf);
        (
            verdict
                .path
                .iter()
                .map(|&at| graph[tree.nodes[at].metric].name.clone())
                .collect::<Vec<_>>()
                .join(" "),
            next,
        )
    };
    let deeper = Some("perf stat -M dram,l1 -- COMMAND".to_owned());
    assert_eq!(
        path(&[("DRAM.N", 30.0), ("L1.N", 1.0)]),
        ("backend memory dram".into(), None)
    );
    assert_eq!(path(&[]), ("backend memory".into(), deeper.clone()));
    assert_eq!(
        path(&[("DRAM.N", 30.0)]),
        ("backend memory dram".into(), deeper)
    );
}

#[test]
fn a_node_is_no_bottleneck_if_an_unknown_one_could_be_larger() {
    let case = Case::new(
        tree_definitions(),
        &counts(&[("RETIRING.N", 10.0), ("FRONTEND.N", 25.0)]),
    );
    assert!(
        case.analysis
            .verdict(&case.analysis.graph().trees()[0], &case.values)
            .path
            .is_empty()
    );
}

#[test]
fn a_level_that_does_not_sum_is_flagged() {
    let case = Case::new(
        tree_definitions(),
        &counts(&[
            ("RETIRING.N", 50.0),
            ("BACKEND.N", 50.0),
            ("FRONTEND.N", 25.0),
        ]),
    );
    let verdict = case
        .analysis
        .verdict(&case.analysis.graph().trees()[0], &case.values);
    assert_eq!(
        verdict.flags[0],
        [Flag::LevelSum {
            sum: 1.25,
            whole: 1.0
        }]
    );
    let reports = case.analysis.reports(
        &[case.id("backend"), case.id("memory")],
        &case.row,
        &case.values,
    );
    assert_eq!(
        (&reports[0].flags, reports[1].flags.len()),
        (&verdict.flags[0], 0)
    );
}

#[test]
fn metrics_are_selected_by_name_group_and_pmu() {
    let graph = Graph::new(tree_definitions(), None);
    let names = |list| {
        graph.select(list).map(|ids| {
            ids.iter()
                .map(|&id| graph[id].name.as_str())
                .collect::<Vec<_>>()
                .join(" ")
        })
    };
    assert_eq!(names("L1,topdownl3,c*:core").unwrap(), "l1 dram core");
    assert_eq!(graph.select("all").unwrap().len(), 7);
    assert_eq!(names("memry").unwrap_err().nearest, ["memory"]);
    assert!(names("cpu_atom:core").is_err());
}

#[test]
fn counts_tell_which_models_fit() {
    let catalog = catalog();
    let fitting = |names: &[&str]| {
        let counts = counts(&names.iter().map(|name| (*name, 1.0)).collect::<Vec<_>>());
        fitting_models(&catalog, &counts)
            .unwrap()
            .iter()
            .map(|model| model.short_id())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        fitting(&["jumps.taken:u", "cycles"]),
        ["newlake", "oldlake"]
    );
    assert_eq!(
        fitting(&["jumps.taken", "cpu/JUMPS.FAR,cmask=1/"]),
        ["oldlake"]
    );
    assert_eq!(fitting(&["cpu_atom/WORK.DONE/"]), ["twinlake"]);
    assert!(fitting(&["cycles"]).is_empty());
}

#[test]
fn counts_that_name_core_types_rule_out_other_models() {
    let catalog = catalog();
    let possible = |names: &[&str]| {
        let counts = counts(&names.iter().map(|name| (*name, 1.0)).collect::<Vec<_>>());
        ["newlake", "twinlake", "acme/one"]
            .map(|model| could_come_from(&catalog, catalog.model(model).unwrap(), &counts))
    };
    assert_eq!(possible(&["cycles", "msr/tsc/"]), [true; 3]);
    assert_eq!(possible(&["cpu_atom/cycles/"]), [false, true, false]);
    assert_eq!(possible(&["cpu_lowpower/cycles/"]), [false; 3]);
    assert_eq!(possible(&["armv8_pmuv3_0/cycles/"]), [false, false, true]);
    assert_eq!(
        possible(&["armv8_pmuv3_0/cycles/", "armv8_pmuv3_1/cycles/"]),
        [false; 3]
    );
}

/// A fully parenthesized formula and its value.
fn formulas() -> impl Strategy<Value = (String, f64)> {
    let leaf = prop_oneof![
        (0..100u32).prop_map(|n| (n.to_string(), f64::from(n))),
        Just(("A".to_owned(), 7.0))
    ];
    leaf.prop_recursive(5, 40, 3, |inner| {
        (0..5, inner.clone(), inner.clone(), inner).prop_map(
            |(operator, (a, x), (b, y), (c, z))| match operator {
                0 => (format!("({a} + {b})"), x + y),
                1 => (format!("({a}-{b})"), x - y),
                2 => (format!("({a} * -{b})"), x * -y),
                3 => (format!("max({a},{b})"), x.max(y)),
                _ => (
                    format!("({a} if {b} > {c} else {c})"),
                    if y > z { x } else { z },
                ),
            },
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_written_formula_has_its_value((formula, wanted) in formulas()) {
        prop_assert_eq!(value(&formula, &counts(&[("A", 7.0)])), Some(wanted));
    }

    #[test]
    fn any_text_is_a_formula_or_a_problem(formula in r"([-+*/%(),<>&|^@\\#:.é 0-9eAm]|if|else|min|has_event){0,24}") {
        let graph = Graph::new(vec![metric("m", &formula)], None);
        let shown = Piece::written(&graph.formula(graph.named("m").unwrap()));
        prop_assert!(graph.problems().iter().all(|problem| problem.position <= formula.chars().count() + 1));
        prop_assert_eq!(shown.is_empty(), formula.is_empty());
    }
}
