//! Encoding and planning for a made-up machine with two core types and two memory controllers.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::metric::{Definition, Graph};

fn sysfs() -> BTreeMap<String, String> {
    let core = "format/event=config:0-7 format/umask=config:8-15 format/inv=config:23 format/cmask=config:24-31 \
                format/offcore_rsp=config1:0-63 events/instructions=event=0xc0 events/cpu-cycles=event=0x3c";
    let topdown = "events/slots=umask=4 events/topdown-retiring=umask=0x80 events/topdown-fe-bound=umask=0x82";
    let memory = "cpumask=0,4 format/event=config:0-7 format/umask=config:8-11,32-35 events/reads=event=5,umask=0xcf \
                  events/reads.scale=6.25e-5 events/reads.unit=MiB";
    let pmus = [
        ("cpu_core", format!("type=4 cpus=0-3 {core} {topdown}")),
        ("cpu_atom", format!("type=10 cpus=4-7 {core}")),
        ("uncore_imc_1", format!("type=21 {memory}")),
        ("uncore_imc_10", format!("type=30 {memory}")),
        (
            "uncore_cha_0",
            "type=35 cpumask=0 format/event=config:0-7 format/filter_opc0=config1:41-50".into(),
        ),
        ("uncore_imc_free_running_0", "type=40 cpumask=0".into()),
    ];
    let files = pmus.iter().flat_map(|(pmu, files)| {
        let files = files
            .split_whitespace()
            .map(|file| file.split_once('=').unwrap());
        files.map(move |(file, text)| {
            (
                format!("bus/event_source/devices/{pmu}/{file}"),
                text.to_string(),
            )
        })
    });
    files
        .chain([("kernel/tracing/events/kmem/kfree/id".into(), "77".into())])
        .collect()
}

struct Table;

struct TableEvent {
    pmu: &'static str,
    name: &'static str,
    encoding: &'static str,
    counter: &'static str,
}

const EVENTS: [TableEvent; 12] = [
    TableEvent {
        pmu: "cpu_atom",
        name: "TOPDOWN_BAD_SPECULATION.ALL",
        encoding: "event=0,period=1003,umask=5",
        counter: "Fixed counter 4",
    },
    TableEvent {
        pmu: "cpu_atom",
        name: "TOPDOWN_FE_BOUND.ALL",
        encoding: "event=0,period=1003,umask=6",
        counter: "Fixed counter 5",
    },
    TableEvent {
        pmu: "cpu_atom",
        name: "TOPDOWN_RETIRING.ALL",
        encoding: "event=0,period=1003,umask=7",
        counter: "Fixed counter 6",
    },
    TableEvent {
        pmu: "cpu_core",
        name: "BOTH.TYPES",
        encoding: "event=0x10,period=2003",
        counter: "0,1,2,3",
    },
    TableEvent {
        pmu: "cpu_atom",
        name: "BOTH.TYPES",
        encoding: "event=0x20",
        counter: "0,1,2,3",
    },
    TableEvent {
        pmu: "cpu_core",
        name: "ONLY.ZERO",
        encoding: "event=0x11",
        counter: "0",
    },
    TableEvent {
        pmu: "cpu_core",
        name: "ALSO.ZERO",
        encoding: "event=0x12",
        counter: "0",
    },
    TableEvent {
        pmu: "cpu_core",
        name: "LOW.PAIR",
        encoding: "event=0x13",
        counter: "0,1",
    },
    TableEvent {
        pmu: "cpu_core",
        name: "TOPDOWN.SLOTS",
        encoding: "event=0,umask=4",
        counter: "Fixed counter 3",
    },
    TableEvent {
        pmu: "cpu_core",
        name: "INST_RETIRED.ANY",
        encoding: "event=0xc0",
        counter: "Fixed counter 0",
    },
    TableEvent {
        pmu: "uncore_imc",
        name: "UNC_M.CLOCKS",
        encoding: "event=1",
        counter: "0,1,2,3",
    },
    TableEvent {
        pmu: "uncore_upi",
        name: "UNC_UPI.CLOCKS",
        encoding: "event=1",
        counter: "0,1,2,3",
    },
];

impl EventTable for Table {
    fn find(&self, name: &str) -> Vec<Listed> {
        let named = EVENTS
            .iter()
            .filter(|event| event.name.eq_ignore_ascii_case(name));
        named
            .map(|it| Listed {
                pmu: it.pmu.into(),
                encoding: it.encoding.into(),
                counter: it.counter.into(),
                ..Listed::default()
            })
            .collect()
    }

    fn names(&self) -> Vec<String> {
        EVENTS.map(|event| event.name.into()).into()
    }

    fn core_pmus(&self) -> Vec<String> {
        vec!["cpu_atom".into(), "cpu_core".into()]
    }

    fn counters(&self, _pmu: &str) -> Option<u32> {
        None
    }

    fn vendor(&self) -> Vendor {
        Vendor::Intel
    }
}

/// Each attribute as `name pmu type config`.
fn encode(text: &str) -> Result<Vec<String>, String> {
    let events = Encoder::new(&sysfs(), &Table).encode(&syntax::parse(text).unwrap()[0].events[0]);
    let line = |event: &Event, attr: &Attr| {
        format!(
            "{} {} {} {:#x}",
            event.name, attr.pmu, attr.kind, attr.config[0]
        )
    };
    let events = events.map_err(|error| error.to_string())?;
    Ok(events
        .iter()
        .flat_map(|event| event.attrs.iter().map(|attr| line(event, attr)))
        .collect())
}

#[test]
fn every_form_of_name_is_encoded() {
    let cases: [(&str, &[&str]); 9] = [
        (
            "both.types:u",
            &[
                "cpu_atom/both.types/u cpu_atom 10 0x20",
                "cpu_core/both.types/u cpu_core 4 0x10",
            ],
        ),
        (
            "cycles",
            &[
                "cpu_atom/cycles/ cpu_atom 0 0xa00000000",
                "cpu_core/cycles/ cpu_core 0 0x400000000",
            ],
        ),
        (
            "cpu_core/BOTH.TYPES,cmask=2,inv/",
            &["cpu_core/BOTH.TYPES,cmask=2,inv/ cpu_core 4 0x2800010"],
        ),
        (
            "cpu_atom/r1a8,name='my/own'/",
            &["my/own cpu_atom 10 0x1a8"],
        ),
        (
            "cpu_core/LLC-load-misses/",
            &["cpu_core/LLC-load-misses/ cpu_core 3 0x400010002"],
        ),
        (
            "imc/reads/",
            &[
                "imc/reads/ uncore_imc_1 21 0xc00000f05",
                "imc/reads/ uncore_imc_10 30 0xc00000f05",
            ],
        ),
        (
            "imc_1/UNC_M.CLOCKS,umask=0x10/",
            &["imc_1/UNC_M.CLOCKS,umask=0x10/ uncore_imc_1 21 0x100000001"],
        ),
        ("Page-Faults", &["Page-Faults software 1 0x2"]),
        ("kmem:kfree", &["kmem:kfree tracepoint 2 0x4d"]),
    ];
    for (text, expected) in cases {
        assert_eq!(encode(text).unwrap(), expected);
    }
}

#[test]
fn a_generic_event_with_fields_is_encoded_by_its_alias() {
    let text = "cpu_core/instructions,cmask=1,inv/";
    assert_eq!(
        encode(text).unwrap(),
        [format!("{text} cpu_core 4 0x18000c0")]
    );
    assert_eq!(
        encode("cycles/cmask=2/").unwrap(),
        [
            "cpu_atom/cycles,cmask=2/ cpu_atom 10 0x200003c",
            "cpu_core/cycles,cmask=2/ cpu_core 4 0x200003c"
        ]
    );
    let named = encode("cpu_core/cycles,period=9,name=c/").unwrap();
    assert_eq!(named, ["c cpu_core 0 0x400000000"]);

    let message = encode("cpu_core/LLC-loads,inv/").unwrap_err();
    assert!(
        message.contains("at character 20: expected no such term"),
        "{message}"
    );
}

#[test]
fn an_e_core_s_topdown_events_get_their_architectural_codes_and_fixed_counters() {
    let plan = plan(
        &["{TOPDOWN_BAD_SPECULATION.ALL,TOPDOWN_FE_BOUND.ALL,TOPDOWN_RETIRING.ALL}"],
        Tie::Typed,
        true,
    );
    let seat = |member: &Member| (member.event.attrs[0].config[0], member.counter);
    assert_eq!(
        plan.groups[0].members.iter().map(seat).collect::<Vec<_>>(),
        [
            (0x73, Counter::Fixed(4)),
            (0x19c, Counter::Fixed(5)),
            (0x2c2, Counter::Fixed(6))
        ]
    );
}

#[test]
fn hisilicon_s_unit_names_its_boxes() {
    let files = ["hisi_sccl1_ddrc0", "hisi_sccl3_ddrc2_1", "hisi_sccl1_hha0"].map(|pmu| {
        (
            format!("bus/event_source/devices/{pmu}/type"),
            "20".to_string(),
        )
    });
    let sysfs = BTreeMap::from(files);
    let mut pmus = Pmu::all(&sysfs);
    pmus.retain(|pmu| pmu.is_named("hisi_sccl,ddrc"));
    let names: Vec<_> = pmus.iter().map(|pmu| &pmu.name).collect();
    assert_eq!(names, ["hisi_sccl1_ddrc0", "hisi_sccl3_ddrc2_1"]);
}

#[test]
fn the_metrics_of_a_core_type_that_is_offline_get_no_other_type_s_events() {
    let mut sysfs = sysfs();
    sysfs.insert(
        "bus/event_source/devices/cpu_atom/cpus".into(),
        String::new(),
    );
    let encoder = Encoder::new(&sysfs, &Table);
    let missing = Err(Error::MissingPmu("cpu_atom".into()));
    assert_eq!(encoder.encode_for_metric("cpu_atom", "BOTH.TYPES"), missing);
}

#[test]
fn a_caching_agent_has_one_filter_register() {
    let sizes = |metric| {
        let plan = plan(&[metric], Tie::Together, false);
        plan.groups
            .iter()
            .map(|it| it.members.len())
            .collect::<Vec<_>>()
    };
    let reads = "cha/event=0x35,filter_opc0=0x202/";
    let agreeing = format!("{reads} cha/event=0x36,config1=0x4040000000000/ cha/event=1/");
    assert_eq!(sizes(&agreeing), [3]);
    let differing = format!("{reads} cha/event=0x36,filter_opc0=0x200/");
    assert_eq!(sizes(&differing), [1, 1]);
}

#[test]
fn a_list_of_cpus_may_overlap_and_be_in_any_order() {
    assert_eq!(cpu_list("7, 2-4,0,3-5,4"), Ok(vec![0, 2, 3, 4, 5, 7]));
    assert!(
        ["3-2", "0-16384", "1,,2", "x"]
            .iter()
            .all(|text| cpu_list(text).is_err())
    );
}

#[test]
fn where_there_is_no_core_pmu_its_events_are_missing_and_the_rest_are_wanted() {
    let mut wants = Wants::default();
    wants
        .add_list(
            &Encoder::new(&BTreeMap::new(), &Table),
            "cpu/event=1/,faults",
        )
        .unwrap();
    assert_eq!(
        (groups(&wants.plan()), wants.missing[0].0.as_str()),
        (vec!["faults".into()], "cpu/event=1/")
    );
}

#[test]
fn an_alias_brings_its_unit_and_cpus() {
    let events = Encoder::new(&sysfs(), &Table)
        .encode_for_metric("cpu", "reads")
        .unwrap();
    assert_eq!(
        (events[0].unit.as_str(), events[0].scale, events[0].class),
        ("MiB", Some(6.25e-5), Class::Uncore)
    );
    assert_eq!(events[0].attrs[1].cpus, Some(vec![0, 4]));
}

#[test]
fn faults_name_their_cure() {
    let cases = [
        (
            "imc/umask=0x100/",
            "`umask=0x100` does not fit: the PMU `uncore_imc_1` has 8 bits for it, so at most 0xff",
        ),
        (
            "imc/event=1,edge=1/",
            "the PMU `uncore_imc_1` has no term `edge`; it has: event, umask",
        ),
        (
            "imc/event=99999999999999999999/",
            "`event=99999999999999999999` needs a number that fits in 64 bits",
        ),
        ("cylces", "there is no event `cylces`: did you mean cycles?"),
        (
            "only.zeor",
            "there is no event `only.zeor`: did you mean ONLY.ZERO?",
        ),
        (
            "cpu_cor/event=1/",
            "there is no PMU `cpu_cor`: did you mean cpu_core?",
        ),
        (
            "UNC_UPI.CLOCKS",
            "this machine does not have the PMU `uncore_upi`",
        ),
        ("cycles:x", "`x` is not a set of modifiers"),
    ];
    for (text, expected) in cases {
        let message = encode(text).unwrap_err();
        assert!(message.starts_with(expected), "{message}");
    }
}

/// Plans metrics of the big core, each a list of events.
fn plan(metrics: &[&str], tie: Tie, watchdog: bool) -> Plan {
    let sysfs = sysfs();
    let mut wants = Wants {
        watchdog,
        ..Wants::default()
    };
    let encoder = Encoder::new(&sysfs, &Table);
    for metric in metrics {
        match tie {
            Tie::Typed => wants.add_list(&encoder, metric).unwrap(),
            _ => wants.add_metric(&encoder, ("cpu_core", metric), metric.split(' '), tie),
        }
    }
    assert_eq!(wants.missing, []);
    wants.plan()
}

fn groups(plan: &Plan) -> Vec<String> {
    let names = |group: &Group| {
        group
            .members
            .iter()
            .map(|it| it.names.join("="))
            .collect::<Vec<_>>()
            .join(" ")
    };
    plan.groups
        .iter()
        .map(|group| names(group).replace("cpu_core/", "").replace('/', ""))
        .collect()
}

#[test]
fn metrics_share_groups_and_stay_whole() {
    let plan = plan(
        &["r1 r2", "r3 r4 r5 instructions", "r3 r6", "r1 task-clock"],
        Tie::Together,
        false,
    );
    assert_eq!(
        groups(&plan),
        ["r3 r4 r5 instructions r6", "r1 r2", "task-clock"]
    );
    assert_eq!(
        plan.groups
            .iter()
            .map(|group| group.share)
            .collect::<Vec<_>>(),
        [0.5, 0.5, 1.0]
    );
    assert_eq!((plan.split.len(), plan.passes()), (0, 2));
}

#[test]
fn the_counter_field_is_honoured() {
    let seated = plan(
        &["LOW.PAIR ONLY.ZERO INST_RETIRED.ANY"],
        Tie::Together,
        false,
    );
    let counters: Vec<_> = seated.groups[0]
        .members
        .iter()
        .map(|member| member.counter)
        .collect();
    assert_eq!(
        counters,
        [Counter::General(1), Counter::General(0), Counter::Fixed(0)]
    );
    let split = plan(&["ONLY.ZERO ALSO.ZERO"], Tie::Together, false);
    assert_eq!(
        (groups(&split), split.split),
        (
            vec!["ONLY.ZERO".into(), "ALSO.ZERO".into()],
            vec!["ONLY.ZERO ALSO.ZERO".into()]
        )
    );
}

#[test]
fn the_watchdog_and_extra_registers_limit_a_group() {
    let sizes = |metric, watchdog| {
        plan(&[metric], Tie::Together, watchdog)
            .groups
            .iter()
            .map(|it| it.members.len())
            .collect::<Vec<_>>()
    };
    assert_eq!(sizes("cycles r1 r2 r3 r4", false), [5]);
    assert_eq!(sizes("cycles r1 r2 r3 r4", true), [4, 1]);
    assert_eq!(
        sizes(
            "cpu_core/offcore_rsp=1/ cpu_core/offcore_rsp=2/ cpu_core/offcore_rsp=3/",
            false
        ),
        [2, 1]
    );
}

#[test]
fn slots_leads_the_topdown_events() {
    let metrics = ["r1 topdown-retiring", "topdown-fe-bound TOPDOWN.SLOTS"];
    assert_eq!(
        groups(&plan(&metrics, Tie::Together, false)),
        ["slots=TOPDOWN.SLOTS r1 topdown-retiring topdown-fe-bound"]
    );
    assert_eq!(
        groups(&plan(&["r1 topdown-retiring r2"], Tie::Apart, false)),
        ["slots topdown-retiring", "r1", "r2"]
    );
    assert_eq!(
        groups(&plan(&["topdown-retiring"], Tie::Typed, false)),
        ["slots topdown-retiring"]
    );
}

#[test]
fn typed_events_keep_their_order_and_copies() {
    let plan = plan(
        &["cpu_core/r1/,{cs,faults},{cpu_core/r1/,ONLY.ZERO,cpu_core/r1/,ALSO.ZERO}"],
        Tie::Typed,
        false,
    );
    assert_eq!(
        groups(&plan),
        ["r1", "cs faults", "r1 ONLY.ZERO r1", "ALSO.ZERO"]
    );
    assert_eq!(
        plan.split,
        ["{cpu_core/r1/,ONLY.ZERO,cpu_core/r1/,ALSO.ZERO}"]
    );
}

#[test]
fn constraints_thresholds_and_constants_decide_what_is_counted() {
    let metric = |name: &str, formula: &str, threshold: &str, constraint: &str| {
        let [name, formula, threshold, constraint] =
            [name, formula, threshold, constraint].map(String::from);
        Definition {
            name,
            pmu: "cpu_core".into(),
            formula,
            threshold,
            constraint,
            ..Definition::default()
        }
    };
    let definitions = vec![
        metric(
            "a",
            "r1 / (r2 if #SMT_on else r3)",
            "b > 1",
            "NO_GROUP_EVENTS_SMT",
        ),
        metric("b", "r4 * (r5 if has_event(NO.SUCH) else 1)", "", ""),
        metric("c", "r6 / r7", "b > 1", "NO_THRESHOLD_AND_NMI"),
    ];
    let sysfs = sysfs();
    let graph = Graph::new(definitions, None);
    let planned = |metric: &str, smt: f64, no_thresholds, watchdog| {
        let situation = Situation {
            constants: &[("smt_on".into(), smt)].into(),
            cpu_id: None,
            watchdog,
        };
        let selection = Selection {
            metrics: vec![metric.into()],
            no_thresholds,
            ..Selection::default()
        };
        groups(
            &selection
                .wants(&Encoder::new(&sysfs, &Table), &graph, &situation)
                .unwrap()
                .plan(),
        )
    };
    assert_eq!(planned("A", 0.0, false, false), ["r1 r3 r4"]);
    assert_eq!(planned("A", 1.0, true, false), ["r1", "r2"]);
    assert_eq!(planned("c", 0.0, false, false), ["r6 r7 r4"]);
    assert_eq!(planned("c", 0.0, false, true), ["r6 r7"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_is_planned_or_refused(text in "(cpu_core|imc|cycles|event|umask|slots|0x|[0-9ukr,/{}:=' é*]){0,12}") {
        let mut wants = Wants::default();
        match wants.add_list(&Encoder::new(&sysfs(), &Table), &text) {
            Ok(()) => prop_assert!(!wants.plan().groups.is_empty()),
            Err(error) => prop_assert!(error.to_string().contains('`')),
        }
    }
}
