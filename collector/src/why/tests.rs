//! `why` on simulated PMUs. The trees are made up, with each vendor's way of naming their nodes.

use std::time::Duration;

use pmuscope_shared::Explorer;
use pmuscope_shared::perfdata::layout::field;
use pmuscope_shared::perfdata::{
    self, Direction, EventDescription, Info, Mmap, Origin, RuntimeAddress,
};
use pmuscope_shared::profile::{Pass, PassOptions};
use pmuscope_shared::why::diagnose;

use super::*;
use crate::machine::simulated::{Rules, Stage, catalog};

/// The codes of the made-up events that count the slots lost to memory and to mispredicts.
const MEMORY: u64 = 0x51;
const MISPREDICTS: u64 = 0x52;

struct Vendor {
    architecture: &'static str,
    id: &'static str,
    /// The names and groups of the back end, its memory node, bad speculation and its mispredict
    /// node.
    nodes: [(&'static str, &'static str); 4],
    /// The events that locate cache misses and mispredicts.
    locators: [&'static str; 2],
}

const VENDORS: [Vendor; 3] = [
    Vendor {
        architecture: "x86",
        id: "GenuineIntel-6-FF",
        nodes: [
            ("tma_backend_bound", "TopdownL1"),
            ("tma_memory_bound", "TopdownL2;tma_backend_bound_group"),
            ("tma_bad_speculation", "TopdownL1"),
            (
                "tma_branch_mispredicts",
                "TopdownL2;tma_bad_speculation_group",
            ),
        ],
        locators: ["MEM_LOAD_RETIRED.L3_MISS", "BR_MISP_RETIRED.ALL_BRANCHES"],
    },
    Vendor {
        architecture: "x86",
        id: "AuthenticAMD-25-FF",
        nodes: [
            ("backend_bound", "PipelineL1"),
            ("backend_bound_memory", "PipelineL2;backend_bound_group"),
            ("bad_speculation", "PipelineL1"),
            (
                "bad_speculation_mispredicts",
                "PipelineL2;bad_speculation_group",
            ),
        ],
        locators: ["ls_dmnd_fills_from_sys.dram_io_near", "ex_ret_brn_misp"],
    },
    Vendor {
        architecture: "arm64",
        id: "0x00000000410fd490",
        nodes: [
            ("backend_bound", "TopdownL1"),
            ("backend_stalled_cycles", "Cycle_Accounting"),
            ("bad_speculation", "TopdownL1"),
            ("branch_misprediction_ratio", "Miss_Ratio"),
        ],
        locators: ["ll_cache_miss_rd", "br_mis_pred_retired"],
    },
];

impl Vendor {
    fn catalog(&self) -> Catalog {
        let events = [
            ("slots_all", 0x50),
            ("slots_memory", MEMORY),
            ("slots_wrong", MISPREDICTS),
        ];
        let events = events
            .into_iter()
            .chain(self.locators.into_iter().zip([0x60, 0x61]));
        let events = events
            .map(|(name, code)| format!(r#"{{"EventName": "{name}", "EventCode": "{code:#x}"}}"#));
        let lost = ["slots_memory", "slots_memory", "slots_wrong", "slots_wrong"];
        let metrics = self.nodes.iter().zip(lost).map(|((name, groups), lost)| {
            format!(r#"{{"MetricName": "{name}", "MetricExpr": "{lost} / slots_all", "MetricGroup": "{groups}", "ScaleUnit": "100%"}}"#)
        });
        let Vendor {
            architecture, id, ..
        } = self;
        catalog(&[
            (
                &format!("{architecture}/mapfile.csv"),
                format!("Family-model,Version,Filename,EventType\n{id},v1,made,core\n"),
            ),
            (
                &format!("{architecture}/made/all.json"),
                format!("[{}]", Vec::from_iter(events.chain(metrics)).join(",")),
            ),
        ])
    }

    /// A machine on which the event with the code `worst` has 70% of the slots.
    fn stage(&self, worst: u64) -> Stage {
        let rules = Rules {
            rate: Box::new(move |it| match it.attr.config {
                0x50 => 1e9,
                code if code == worst => 7e8,
                _ => 5e7,
            }),
            ..Rules::default()
        };
        let Some((vendor, numbers)) = self.id.split_once('-') else {
            let stage = Stage::new(rules).with_pmu("armv8_pmuv3_0", "type=8 cpus=0-7");
            stage.write("proc/cpuinfo", "processor : 0\nCPU implementer : 0x41\nCPU architecture: 8\nCPU variant : 0x0\nCPU part : 0xd49\nCPU revision : 0");
            stage.write(
                "sys/devices/system/cpu/cpu0/regs/identification/midr_el1",
                self.id,
            );
            return stage;
        };
        let stage = Stage::new(rules).with_pmu("cpu", "type=4");
        let family = numbers.split('-').next().unwrap();
        stage.write(
            "proc/cpuinfo",
            &format!("vendor_id : {vendor}\ncpu family : {family}\nmodel : 255"),
        );
        stage
    }
}

/// A second of running, of which `chase` has 80% and `setup` the rest. Only `chase` has the
/// `event`.
fn recording(event: &str) -> Explorer {
    const CODE: u64 = 0x10_0000;
    let encoder = |id| perfdata::Encoder {
        sample_type: field::IDENTIFIER
            | field::IP
            | field::TID
            | field::TIME
            | field::PERIOD
            | field::CALLCHAIN,
        id,
    };
    let describe = |(name, id): (&str, u64)| {
        let mut attr = encoder(id).attr(id as u32 - 1, 1, 0);
        // This is the bit `context_switch`, and the place of `exclude_kernel`.
        attr[43] |= 1 << 2;
        attr[40] = 0;
        EventDescription {
            name: name.into(),
            attr,
            ids: vec![id],
        }
    };
    let at = |time| Origin {
        pid: 7,
        tid: 7,
        time,
        cpu: 0,
    };

    let mut records = Vec::new();
    encoder(1).comm(&mut records, at(1), b"app", true);
    let code = Mmap {
        pid: Some(7),
        start: RuntimeAddress(CODE),
        size: 0x1000,
        path: b"//anon",
        offset: perfdata::FileOffset(CODE),
        build_id: None,
    };
    encoder(1).mmap(&mut records, at(2), &code);
    for millisecond in 1..1000 {
        let is_chase = millisecond % 5 > 0;
        let chain = [CODE + if is_chase { 0x10 } else { 0x110 }];
        for id in [2, 1].into_iter().take(1 + usize::from(is_chase)) {
            encoder(id).sample_with_call_chain(
                &mut records,
                at(millisecond * 1_000_000),
                &chain,
                1_000_000,
                &[],
            );
        }
    }
    encoder(1).switch(&mut records, at(1_000_000_000), Direction::Blocked);

    let events = [(&*format!("{event}:P"), 1), ("cpu-clock", 2)].map(describe);
    let mut writer =
        perfdata::Writer::new(std::io::Cursor::new(Vec::new()), events.into()).unwrap();
    writer.write_records(&records).unwrap();
    let mut options = PassOptions::new(Default::default());
    options.waits = true;
    let mut explorer = Explorer::of(
        Pass::read_all(writer.finish(&Info::default()).unwrap().get_ref(), options).unwrap(),
    );
    let map = format!("{CODE:x} 100 chase\n{:x} 100 setup\n", CODE + 0x100);
    let map = pmuscope_shared::symbols::Binary::parse("perf-7.map".into(), std::rc::Rc::new(map))
        .unwrap();
    explorer
        .add_binary(&map.into(), Default::default())
        .unwrap();
    explorer
}

#[test]
fn each_vendor_s_bottleneck_is_sampled_with_its_own_event_and_becomes_the_first_finding() {
    for (vendor, may_run_twice) in VENDORS
        .iter()
        .flat_map(|vendor| [(vendor, false), (vendor, true)])
    {
        for (at, (worst, kind)) in [
            (MEMORY, Kind::CacheMisses),
            (MISPREDICTS, Kind::Mispredicts),
        ]
        .into_iter()
        .enumerate()
        {
            let stage = vendor.stage(worst);
            let inquiry = Inquiry {
                machine: &stage.machine,
                target: &Target::Command,
                catalog: Some(&vendor.catalog()),
                command: Vec::new(),
                may_run_twice,
            };
            let (mut watch, _stopper) = Watch::new(Some(Duration::ZERO)).unwrap();
            let file = tempfile::NamedTempFile::new().unwrap();
            let measured = inquiry.measure(&mut watch, file.path()).unwrap();
            let case = format!("{} {kind:?}: {:?}", vendor.id, measured.notes);
            assert_eq!(
                measured.facts.locating_event.as_deref(),
                Some(vendor.locators[at]),
                "{case}"
            );

            // A second run samples only the event that the first has asked for.
            let is_sampled = |code| {
                stage
                    .opened()
                    .iter()
                    .any(|it| it.attr.config == code && it.attr.sample_period > 0)
            };
            assert!(is_sampled(0x60 + at as u64), "{case}");
            assert_eq!(is_sampled(0x61 - at as u64), !may_run_twice, "{case}");

            let explorer = recording(vendor.locators[at]);
            let findings = diagnose(explorer.symbolized(), &measured.facts)
                .unwrap()
                .findings;
            assert_eq!(
                (findings[0].kind, findings[0].function.as_deref()),
                (kind, Some("chase")),
                "{case}"
            );
            let shares = Vec::from_iter(findings.iter().map(|it| (it.share * 100.0).round()));
            assert_eq!(shares, [70.0, 20.0, 10.0], "{case}");
        }
    }
}

#[test]
fn a_quota_is_read_from_either_version_of_cgroups() {
    for (membership, file, line, factor) in [
        ("0::/a/b", "a/cpu.stat", "throttled_usec", 1e3),
        ("3:cpu,cpuacct:/a", "cpu/a/cpu.stat", "throttled_time", 1.0),
    ] {
        let stage = Stage::new(Rules::default());
        stage.write("proc/self/cgroup", membership);
        let tell = |time: u32| {
            stage.write(
                &format!("sys/fs/cgroup/{file}"),
                &format!("nr_periods 3\n{line} {time}"),
            )
        };
        tell(100);
        let throttling = costs::Throttling::start(&stage.machine, None);
        tell(350);
        assert_eq!(throttling.nanoseconds(), 250.0 * factor);
    }
}
