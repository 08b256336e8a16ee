use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

type Files = BTreeMap<String, Vec<u8>>;

fn file(path: &str, content: Value) -> (String, Vec<u8>) {
    (path.into(), serde_json::to_vec_pretty(&content).unwrap())
}

/// Made-up event data: two x86 models, a hybrid one, an Arm one and a system on a chip.
fn files() -> Files {
    let taken = |umask: &str, counters: &str| {
        json!({"EventName": "JUMPS.TAKEN", "EventCode": "0xC4", "UMask": umask, "Counter": counters, "SampleAfterValue": "400009",
               "BriefDescription": "Taken jumps.", "PublicDescription": "Taken jumps. Calls count too.", "Errata": "QX7", "PEBS": "1"})
    };
    let map = "Family-model,Version,Filename,EventType\nGenuineIntel-6-55-[0-4],v1,oldlake,core\n\
               GenuineIntel-6-55-[5-9A-F],v1,newlake,core\nGenuineIntel-6-(97|9A),v1,twinlake,core\n";
    let hybrid =
        |unit: &str, code: &str| json!({"EventName": "WORK.DONE", "EventCode": code, "Unit": unit});
    Files::from([
        ("x86/mapfile.csv".into(), map.into()),
        file(
            "x86/oldlake/pipeline.json",
            json!([taken("0x20", "0,1"), {"EventName": "JUMPS.FAR", "EventCode": "0xc4", "UMask": "0x40"}]),
        ),
        file(
            "x86/newlake/pipeline.json",
            json!([
                taken("0x21", "0,1,2,3"),
                {"EventName": "INST_RETIRED.ANY", "UMask": "0x1", "Counter": "Fixed counter 0"},
                {"EventName": "STALLS.DEEP", "EventCode": "0xa3", "UMask": "0x4", "CounterMask": "4", "Invert": "1", "EdgeDetect": "0", "Deprecated": "1"},
                {"EventName": "REPLY.ANY", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001"},
                {"EventName": "LOADS.SLOW", "EventCode": "0xcd", "MSRIndex": "0x3F6", "RetirementLatencyMean": 41.5},
            ]),
        ),
        file(
            "x86/newlake/uncore-memory.json",
            json!([{"EventName": "UNC_M_READS", "EventCode": "0x4", "Unit": "iMC", "PerPkg": "1", "ScaleUnit": "64Bytes"}]),
        ),
        file(
            "x86/newlake/counter.json",
            json!([{"Unit": "core", "CountersNumFixed": "3", "CountersNumGeneric": 4}]),
        ),
        file(
            "x86/newlake/metrics.json",
            json!([
                {"MetricName": "jump_rate", "MetricExpr": "JUMPS.TAKEN / INST_RETIRED.ANY", "MetricGroup": "Jumps;Summary", "ScaleUnit": "100%",
                 "MetricThreshold": "jump_rate > 0.2", "BriefDescription": "Jumps in an instruction. Sample with: JUMPS.TAKEN_PS"},
                {"MetricName": "slow_cycles", "MetricExpr": "LOADS.SLOW * LOADS.SLOW:R"},
                {"MetricName": "bytes_read", "MetricExpr": "64 * UNC_M_READS"},
            ]),
        ),
        file(
            "x86/newlake/metricgroups.json",
            json!({"Jumps": "About jumps"}),
        ),
        file(
            "x86/twinlake/pipeline.json",
            json!([hybrid("cpu_core", "0x1"), hybrid("cpu_atom", "0x2")]),
        ),
        (
            "arm64/mapfile.csv".into(),
            "# A comment\n0x00000000410fd0c0,v1,acme/one,core\n".into(),
        ),
        file(
            "arm64/standard.json",
            json!([{"EventName": "TICKS", "EventCode": "0x11", "BriefDescription": "Ticks", "PublicDescription": "In general."}]),
        ),
        file(
            "arm64/acme/one/core.json",
            json!([{"ArchStdEvent": "ticks", "PublicDescription": "On this core."}]),
        ),
        ("arm64/acme/two/core.json".into(), "../one/core.json".into()),
        file(
            "arm64/acme/chip/sys/ddr.json",
            json!([{"EventName": "ddr_reads", "ConfigCode": "0x2a", "Unit": "imx8_ddr", "Compat": "chip.*"}]),
        ),
        file("test/soc/cpu/x.json", json!([{"EventName": "NEVER"}])),
    ])
}

fn build(files: &Files, architectures: &[String], codec: Codec) -> Result<Vec<u8>, ImportError> {
    import(&Import {
        files,
        architectures,
        kernel_version: Some("9.9"),
        codec,
    })
}

pub fn catalog() -> Catalog {
    Catalog::open(build(&files(), &[], Codec::Zlib).unwrap()).unwrap()
}

fn event<'a>(catalog: &'a Catalog, cpu: &str, name: &str) -> Event<'a> {
    catalog
        .find_events(Some(catalog.model(cpu).unwrap()), name)
        .unwrap()[0]
}

/// Everything that can be read from a catalog.
fn dump(catalog: &Catalog) -> Result<String, CatalogError> {
    let mut out = format!(
        "{:?} {:?} {:?}",
        catalog.kernel_version(),
        catalog.models(),
        catalog.group_description("Jumps")?
    );
    for hit in Index::new(catalog, None)?.search(&Filter::default()) {
        let details = match hit {
            Hit::Event(event) => format!("{:?}", event.details()),
            Hit::Metric(metric) => format!("{:?}", metric.details()),
        };
        out += &format!(
            "\n{} {:?} {details} {:?}",
            hit.name(),
            hit.fields()?,
            hit.models().iter().map(|it| it.index).collect::<Vec<_>>()
        );
    }
    Ok(out)
}

#[test]
fn fields_become_terms() {
    let catalog = catalog();
    for (name, encoding) in [
        ("jumps.taken", "event=0xc4,umask=0x21"),
        ("INST_RETIRED.ANY", "event=0xc0"),
        ("STALLS.DEEP", "event=0xa3,umask=0x4,cmask=0x4,inv=0x1"),
        ("REPLY.ANY", "event=0xb7,umask=0x1,offcore_rsp=0x10001"),
        ("LOADS.SLOW", "event=0xcd"),
    ] {
        assert_eq!(event(&catalog, "newlake", name).encoding(), encoding);
    }
    assert_eq!(
        event(&catalog, "chip", "ddr_reads").encoding(),
        "config=0x2a"
    );
}

#[test]
fn details_are_kept() {
    let catalog = catalog();
    let taken = event(&catalog, "oldlake", "JUMPS.TAKEN");
    assert_eq!(
        (&*taken.counters, &*taken.errata, taken.pebs, taken.period),
        ("0,1", "QX7", Some(1), Some(400_009))
    );
    assert_eq!(
        (taken.summary().unwrap(), &*taken.description().unwrap()),
        ("Taken jumps.", "Taken jumps. Calls count too.")
    );
    let reads = event(&catalog, "newlake", "UNC_M_READS");
    assert_eq!(
        (&*reads.pmu, &*reads.topic, reads.per_package),
        ("uncore_imc", "uncore memory", true)
    );
    assert_eq!(
        event(&catalog, "newlake", "LOADS.SLOW").latency_mean,
        Some(41.5)
    );
    assert_eq!(
        catalog.model("newlake").unwrap().counters,
        [Counters {
            pmu: "cpu".into(),
            fixed: 3,
            generic: 4
        }]
    );
    assert!(event(&catalog, "chip", "ddr_reads").is_system());
    assert!(catalog.find_events(None, "NEVER").unwrap().is_empty());
}

#[test]
fn standard_events_and_links_resolve() {
    let catalog = catalog();
    let ticks = event(&catalog, "acme/two", "ticks");
    assert_eq!(
        (ticks.name, ticks.encoding(), &*ticks.description().unwrap()),
        ("TICKS", "event=0x11", "On this core.")
    );
    assert_eq!(ticks.models().count(), 2);
}

#[test]
fn a_cpu_is_found_by_name_or_id() {
    let catalog = catalog();
    for (typed, id) in [
        ("x86/newlake", "x86/newlake"),
        ("Intel New Lake", "x86/newlake"),
        ("TWIN", "x86/twinlake"),
        ("GenuineIntel-6-55-4", "x86/oldlake"),
        ("genuineintel-6-55-b", "x86/newlake"),
        ("GenuineIntel-6-9A-3", "x86/twinlake"),
        ("GenuineIntel-6-97", "x86/twinlake"),
        ("0x00000000414fd0c1", "arm64/acme/one"),
    ] {
        assert_eq!(
            catalog.model(typed).map(|model| &*model.id),
            Ok(id),
            "{typed}"
        );
    }
    let error = |typed| catalog.model(typed).unwrap_err().to_string();
    assert_eq!(
        error("lake"),
        "`lake` could be x86/newlake, x86/oldlake, x86/twinlake"
    );
    assert!(error("GenuineIntel-6-55").contains("needs its stepping"));
    assert!(error("newlaek").ends_with("did you mean newlake?"));
    assert!(error("0x00000000410fd0d0").contains("has no CPU"));
}

#[test]
fn search_ranks_names_first_and_knows_raw_codes() {
    let catalog = catalog();
    let index = Index::new(&catalog, Some(catalog.model("newlake").unwrap())).unwrap();
    let names = |filter: Filter| {
        index
            .search(&filter)
            .iter()
            .map(Hit::name)
            .collect::<Vec<_>>()
    };
    let query = |query| {
        names(Filter {
            query,
            ..Filter::default()
        })
    };
    assert_eq!(query("jumps"), ["JUMPS.TAKEN", "jump_rate"]);
    assert_eq!(query("CALLS taken"), ["JUMPS.TAKEN"]);
    for code in ["r21c4", "0x21C4", "cpu/event=0xc4,umask=33/"] {
        assert_eq!(query(code), ["JUMPS.TAKEN"], "{code}");
    }
    assert_eq!(query("r48004a3"), ["STALLS.DEEP"]);
    assert_eq!(
        names(Filter {
            pmu: "uncore_imc",
            ..Filter::default()
        }),
        ["UNC_M_READS"]
    );
    assert_eq!(
        names(Filter {
            topic: "summary",
            kind: Some(Kind::Metric),
            ..Filter::default()
        }),
        ["jump_rate"]
    );
    assert!(query("nothing like it").is_empty());
}

#[test]
fn a_query_is_corrected_only_if_it_finds_nothing_as_it_is() {
    let catalog = catalog();
    let index = Index::with_kernel_events(&catalog, catalog.model("newlake").ok()).unwrap();
    let pieces = [
        "jumps", "jmups", "takne", "cpu", "event", "r21c4", "0x", "cs", "the", "é", " ", "/", ":",
        "=", ",", "-", ".", "*", "@", "\n",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let length = random.usize(..6);
        let query: String = (0..length).filter_map(|_| random.choice(pieces)).collect();
        let filter = Filter {
            query: &query,
            ..Filter::default()
        };

        let found = index.find(&filter);
        let as_typed = if found.corrected.is_some() {
            0
        } else {
            found.hits.len()
        };
        assert_eq!(index.search(&filter).len(), as_typed, "{query}");
    }
}

#[test]
fn two_cpus_compare() {
    let catalog = catalog();
    let changes = compare(
        &catalog,
        catalog.model("oldlake").unwrap(),
        catalog.model("newlake").unwrap(),
    )
    .unwrap();
    let of = |name| {
        changes
            .iter()
            .find(|change| change.hit().name() == name)
            .unwrap()
    };
    assert!(of("JUMPS.FAR").after.is_none() && of("jump_rate").before.is_none());
    assert_eq!(
        of("JUMPS.TAKEN")
            .differences
            .iter()
            .map(|it| it.field)
            .collect::<Vec<_>>(),
        ["encoding", "counters"]
    );
}

#[test]
fn the_build_is_reproducible_and_both_codecs_hold_the_same() {
    assert_eq!(
        build(&files(), &[], Codec::Zlib),
        build(&files(), &[], Codec::Zlib)
    );
    assert_eq!(
        dump(&Catalog::open(build(&files(), &[], Codec::None).unwrap()).unwrap()),
        dump(&catalog())
    );
    assert_eq!(
        catalog().recoded(Codec::None).unwrap().bytes(),
        build(&files(), &[], Codec::None).unwrap()
    );
}

#[test]
fn a_bom_and_windows_line_ends_change_nothing() {
    let saved = |(path, bytes): (String, Vec<u8>)| {
        (
            path,
            format!(
                "\u{feff}{}",
                String::from_utf8(bytes).unwrap().replace('\n', "\r\n")
            )
            .into(),
        )
    };
    assert_eq!(
        build(&files().into_iter().map(saved).collect(), &[], Codec::Zlib),
        build(&files(), &[], Codec::Zlib)
    );
}

#[test]
fn architectures_can_be_chosen() {
    let arm = Catalog::open(build(&files(), &["ARM64".into()], Codec::Zlib).unwrap()).unwrap();
    assert_eq!(
        arm.models()
            .iter()
            .map(Model::architecture)
            .collect::<Vec<_>>(),
        ["arm64"; 3]
    );
    let error = build(&files(), &["mips".into()], Codec::Zlib).unwrap_err();
    assert_eq!(
        error.to_string(),
        "no architecture `mips` in the event data, which has arm64, x86"
    );
    assert_eq!(
        build(&Files::new(), &[], Codec::Zlib),
        Err(ImportError::Empty)
    );
}

#[test]
fn faults_are_reported_by_file_and_line() {
    for (text, message) in [
        (
            "[\n{\"EventName\": \"A\"},\n{\"EventName\" \"B\"}\n]",
            "3: expected `:`",
        ),
        (
            "[\n{},\n{\"EventName\": \"A\",\n\"UMask\": \"many\"}]",
            "3: UMask is `many`, which is not a number",
        ),
        (
            "[\n{\"ArchStdEvent\": \"NOPE\"}]",
            "2: the architecture has no standard event or metric `NOPE`",
        ),
        ("[{},\n\n7]", "3: invalid type: integer `7`, expected a map"),
        ("bad.json", "1: its links form a loop"),
    ] {
        let mut files = files();
        files.insert("x86/oldlake/bad.json".into(), text.into());
        assert_eq!(
            build(&files, &[], Codec::Zlib).unwrap_err().to_string(),
            format!("x86/oldlake/bad.json:{message}")
        );
    }
}

#[test]
fn a_look_up_inflates_few_of_many_blocks() {
    let event = |n: u32| json!({"EventName": format!("E{}.X", n.wrapping_mul(2_654_435_761)), "EventCode": n.to_string(), "BriefDescription": format!("{n:0>200}")});
    let files = Files::from([file("x86/big/all.json", (0..20_000).map(event).collect())]);
    let catalog = Catalog::open(build(&files, &[], Codec::None).unwrap()).unwrap();
    assert_eq!(catalog.blocks_read(), 2);
    assert_eq!(
        catalog.find_events(None, "e2654435761.x").unwrap()[0].summary(),
        Ok(&*format!("{:0>200}", 1))
    );
    assert!(catalog.blocks_read() <= 32, "{}", catalog.blocks_read());
    dump(&catalog).unwrap();
    assert!(catalog.blocks_read() > 500);
}

/// The sample is what the first release wrote for [`files`]. It is never made again.
#[test]
fn a_catalog_of_version_1_opens_whole() {
    assert_eq!(
        dump(&Catalog::open(&include_bytes!("version-1.catalog")[..]).unwrap()),
        dump(&catalog())
    );
}

#[test]
fn the_notice_is_in_the_file_for_anyone_to_read() {
    assert!(
        catalog()
            .bytes()
            .ends_with(b"GNU General Public License, version 2.\n")
    );
}

#[test]
fn a_block_that_could_unpack_to_gigabytes_is_refused_unread() {
    let mut files = files();
    files.extend([file(
        "x86/newlake/long.json",
        json!([{"EventName": "LONG", "BriefDescription": "x".repeat(1 << 21)}]),
    )]);
    assert_eq!(
        Catalog::open(build(&files, &[], Codec::None).unwrap()).err(),
        Some(CatalogError::TooLarge)
    );
}

#[test]
fn other_files_and_later_versions_are_refused() {
    let mut later = catalog().bytes().to_vec();
    later[8] = 2;
    assert_eq!(Catalog::open(later).err(), Some(CatalogError::TooNew(2)));
    assert_eq!(
        Catalog::open(&b"[]"[..]).err(),
        Some(CatalogError::NotACatalog)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn events_come_back_as_they_went_in(
        events in prop::collection::btree_map("[A-C][A-C._é]{0,5}", (0..3usize, 1..0xfffu64, "(a|é|ab ){0,3}[abé]", "(a|é| b){0,3}"), 1..12),
    ) {
        let of_model = |model| {
            let own = events.iter().filter(move |(_, (lacking, ..))| *lacking != model);
            own.map(|(name, (_, code, summary, more))| (name.clone(), format!("event={code:#x}"), summary.clone(), format!("{summary}{more}!")))
        };
        let object = |(name, code, summary, description): (String, String, String, String)| {
            json!({"EventName": name, "EventCode": code["event=".len()..], "BriefDescription": summary, "PublicDescription": description})
        };
        let files = [0, 1].map(|model| file(&format!("x86/m{model}/a.json"), of_model(model).map(object).collect()));
        let catalog = Catalog::open(build(&files.into(), &[], Codec::Zlib).unwrap()).unwrap();
        for (at, model) in catalog.models().iter().enumerate() {
            let read = |it: Event| (it.name.into(), it.encoding().into(), it.summary().unwrap().into(), it.description().unwrap().into());
            let read: std::collections::BTreeSet<_> = catalog.events(Some(model)).unwrap().into_iter().map(read).collect();
            prop_assert_eq!(read, of_model(at).collect());
        }
    }

    #[test]
    fn damage_is_an_error_and_never_a_panic(at: prop::sample::Index, flip in 1..=255u8, plain: bool) {
        static GOOD: std::sync::LazyLock<[Vec<u8>; 2]> = std::sync::LazyLock::new(|| [Codec::Zlib, Codec::None].map(|it| build(&files(), &[], it).unwrap()));
        let mut bytes = GOOD[usize::from(plain)].clone();
        let at = at.index(bytes.len());
        prop_assert!(Catalog::open(bytes[..at].to_vec()).is_err());
        bytes[at] ^= flip;
        prop_assert!(Catalog::open(bytes.clone()).is_err());
        // With its checksum put right, the damage reaches the readers, which may take it or refuse
        // it.
        let checksum = crc32fast::hash(&bytes[16..]).to_le_bytes();
        bytes[12..16].copy_from_slice(&checksum);
        drop(Catalog::open(bytes).and_then(|catalog| dump(&catalog)));
    }
}

#[test]
fn a_model_is_chosen_by_name_then_cpu_id_then_events() {
    let catalog = catalog();
    let [old, new, twin] = ["oldlake", "newlake", "twinlake"].map(|id| catalog.model(id).unwrap());

    // A name or an id decides without the search through the events, which is slow.
    let stated = |named, id| {
        let choice = catalog.choose_model(named, Some(id), || unreachable!(), || unreachable!());
        choice.unwrap()
    };
    assert_eq!(
        stated(Some(old), "GenuineIntel-6-55-7"),
        ModelChoice::Named(old)
    );
    assert_eq!(
        stated(None, "GenuineIntel-6-55-7"),
        ModelChoice::Recorded(new)
    );
    assert!(matches!(
        stated(None, "Nobody-1-2-3"),
        ModelChoice::UnknownId(_)
    ));

    for (fitting, fallback, expected, model) in [
        (vec![], None, ModelChoice::Fallback(None), None),
        (
            vec![],
            Some(twin),
            ModelChoice::Fallback(Some(twin)),
            Some(twin),
        ),
        (
            vec![old],
            Some(twin),
            ModelChoice::OnlyFitting(old),
            Some(old),
        ),
        (
            vec![old, new],
            Some(new),
            ModelChoice::FittingFallback(new),
            Some(new),
        ),
        (
            vec![old, new],
            Some(twin),
            ModelChoice::Ambiguous(vec![old, new]),
            None,
        ),
    ] {
        let choice = catalog
            .choose_model(None, None, || Ok(fitting), || fallback)
            .unwrap();
        assert_eq!(choice, expected);
        assert_eq!(choice.model(), model);
    }
}

#[test]
fn cpus_are_identified_from_a_name_an_id_or_cpuinfo() {
    let catalog = catalog();
    let core = |part| format!("CPU implementer : 0x41\nCPU part : {part}\n");
    let unknown_then_known = core("0xd05") + &core("0xd0c");
    let one = catalog.model_for_id("0x00000000410fd0c0").unwrap();
    let new = catalog.model("newlake").unwrap();
    assert_eq!(catalog.model_for_cpuinfo(&unknown_then_known), Some(one));
    assert_eq!(catalog.model_for_cpuinfo(&core("0xd05")), None);

    let models = |text: &str| -> Option<Vec<_>> {
        let cpus = catalog.identify_cpus(text)?;
        Some(cpus.into_iter().map(|cpu| cpu.model.ok()).collect())
    };
    assert_eq!(models(&unknown_then_known), Some(vec![None, Some(one)]));
    assert_eq!(models(" newlake\n"), Some(vec![Some(new)]));
    assert_eq!(models("GenuineIntel-6-55-7"), Some(vec![Some(new)]));
    assert_eq!(models(" "), Some(vec![]));
    assert_eq!(models("flags : fpu"), None);
}
