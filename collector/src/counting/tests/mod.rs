//! Counting on simulated PMUs.

mod arm;
mod hotplug;
mod intel;
mod uncore;

use pmuscope_shared::counters::{Count, CountedEvent, Counts, Row};
use pmuscope_shared::run::Interval;

use super::*;
use crate::kernel::Place;
use crate::machine::simulated::{Opened, Rules, Stage};
use crate::target::Watch;

#[derive(Default)]
struct Collected {
    counts: Counts,
    notes: Vec<String>,
}

impl Sink for Collected {
    fn begin(&mut self, header: &Header) -> anyhow::Result<()> {
        self.counts = header.counts();
        self.notes = header.notes.clone();
        Ok(())
    }

    fn interval(&mut self, header: &Header, interval: &Interval) -> anyhow::Result<()> {
        self.counts.rows.extend(header.rows(0, interval));
        Ok(())
    }
}

impl Collected {
    /// Each cell that is not absent, as `scope event millions share`.
    fn cells(&self) -> Vec<String> {
        let cells = self.counts.rows.iter().flat_map(|row| {
            self.counts
                .events
                .iter()
                .zip(&row.counts)
                .map(move |cell| (row, cell))
        });
        let text = |(row, (event, count)): (&Row, (&CountedEvent, &Count))| {
            let count = match *count {
                Count::Absent => return None,
                Count::Counted { value, running } => format!("{} {running}", value / 1e6),
                other => format!("{other:?}"),
            };
            Some(
                format!(
                    "{} {} {count}",
                    row.scope.as_deref().unwrap_or_default(),
                    event.name
                )
                .trim()
                .to_string(),
            )
        };
        cells.filter_map(text).collect()
    }

    fn groups(&self) -> Vec<Option<u32>> {
        self.counts.events.iter().map(|event| event.group).collect()
    }
}

/// What a test asks to have counted.
#[derive(Default)]
struct Request<'a> {
    events: &'a str,
    /// How whole CPUs are summed. Without it, a command is counted.
    grouping: Option<Grouping>,
    /// The CPUs, if not all.
    cpus: Option<Vec<u32>>,
    in_passes: bool,
    catalog: Option<&'a Catalog>,
}

impl Request<'_> {
    /// Settles the plan, and hands it to `then`.
    fn plan<T>(
        &self,
        stage: &Stage,
        then: impl FnOnce(&mut Counting) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let topology = Topology::read(&stage.machine.sys)?;
        let target = match self.grouping {
            Some(_) => Target::cpus(&topology, self.cpus.clone(), Vec::new())?,
            None => Target::Command,
        };
        let selection = Selection {
            events: vec![self.events.into()],
            ..Selection::default()
        };
        let job = Job {
            target: &target,
            grouping: self.grouping.unwrap_or_default(),
            selection: &selection,
            catalog: self.catalog,
            sheet: None,
        };
        then(&mut Counting::select(&stage.machine, &topology, job)?)
    }

    /// Counts for one simulated second.
    fn count(&self, stage: &Stage) -> anyhow::Result<Collected> {
        let (mut watch, _stopper) = Watch::new(Some(Duration::ZERO))?;
        let mut collected = Collected::default();
        self.plan(stage, |counting| {
            if self.in_passes {
                counting.fit_passes();
                counting.run_in_passes(&mut watch, &mut collected)
            } else {
                counting.run(&mut watch, &mut collected)
            }
        })?;
        Ok(collected)
    }
}

/// Counts on a command, or else on all CPUs.
fn count(
    stage: &Stage,
    events: &str,
    grouping: Option<Grouping>,
    in_passes: bool,
) -> anyhow::Result<Collected> {
    let request = Request {
        events,
        grouping,
        in_passes,
        ..Request::default()
    };
    request.count(stage)
}

fn with_core(rules: Rules) -> Stage {
    Stage::new(rules).with_pmu("cpu", "type=4")
}

fn refusing(refuse: impl Fn(&Opened) -> Option<i32> + Send + Sync + 'static) -> Stage {
    with_core(Rules {
        refuse: Box::new(refuse),
        ..Rules::default()
    })
}

#[test]
fn each_group_is_scaled_by_its_own_times() {
    let share = |it: &Opened| [1.0, 0.25, 0.0][it.attr.config as usize % 3];
    let counted = count(
        &with_core(Rules {
            share: Box::new(share),
            ..Rules::default()
        }),
        "r3,r4,r5",
        None,
        false,
    )
    .unwrap();
    assert_eq!(counted.cells(), ["r3 4 1", "r4 5 0.25", "r5 NotCounted"]);
}

#[test]
fn a_group_that_is_refused_or_never_scheduled_is_split() {
    let refused = refusing(|it| (it.before.len() == 3).then_some(libc::EINVAL));
    let starved = with_core(Rules {
        share: Box::new(|it| if it.before.len() < 2 { 1.0 } else { 0.0 }),
        ..Rules::default()
    });
    for (stage, groups, usable) in [
        (refused, [0, 0, 0, 1], "3 of its 4"),
        (starved, [0, 0, 1, 1], "2 of its 4"),
    ] {
        let counted = count(&stage, "{r1,r2,r3,r4}", None, false).unwrap();
        assert_eq!(counted.groups(), groups.map(Some));
        assert_eq!(counted.cells(), ["r1 2 1", "r2 3 1", "r3 4 1", "r4 5 1"]);
        assert!(
            counted.notes[0].contains(usable)
                && counted.notes[1].contains("{r1,r2,r3,r4} are split"),
            "{:?}",
            counted.notes
        );
    }
}

#[test]
fn time_on_the_other_core_type_is_not_multiplexing() {
    // The thread spends a quarter of its time on the big cores. On the small ones its event has to
    // share.
    let share = |it: &Opened| match (it.place.cpu(), it.attr.type_) {
        (Some(0), _) | (None, 4) => 0.25,
        (Some(4), _) => 0.75,
        (None, _) => 0.375,
        (Some(_), _) => 0.0,
    };
    let stage = Stage::new(Rules {
        share: Box::new(share),
        ..Rules::default()
    });
    let stage = stage
        .with_pmu("cpu_core", "type=4 cpus=0-3")
        .with_pmu("cpu_atom", "type=10 cpus=4-7");
    assert_eq!(
        count(&stage, "r3", None, false).unwrap().cells(),
        ["cpu_atom/r3/ 3 0.5", "cpu_core/r3/ 1 1"]
    );
}

#[test]
fn events_open_only_on_their_own_cpus_and_boxes() {
    let stage = Stage::new(Rules::default())
        .with_pmu("cpu_core", "type=4 cpus=0-1")
        .with_pmu("cpu_atom", "type=10 cpus=2-7");
    let memory = "cpumask=0,4 events/reads=event=9 events/reads.scale=2";
    let stage = stage
        .with_pmu("uncore_imc_0", &format!("type=20 {memory}"))
        .with_pmu("uncore_imc_1", &format!("type=21 {memory}"));
    let counted = count(&stage, "r0,reads", Some(Grouping::Socket), false).unwrap();
    assert_eq!(
        counted.cells(),
        [
            "S0 cpu_atom/r0/ 2 1",
            "S0 cpu_core/r0/ 2 1",
            "S0 reads 40 1",
            "S1 cpu_atom/r0/ 4 1",
            "S1 reads 40 1"
        ]
    );
    assert_eq!(
        (
            counted.counts.events[2].sources,
            counted.counts.rows[0].cpus
        ),
        (Some(2), Some(4))
    );
    let constants = ["num_packages", "num_cores", "smt_on", "core_wide"]
        .map(|name| counted.counts.constants[name]);
    assert_eq!(constants, [2.0, 4.0, 1.0, 1.0]);
    let cores = count(&stage, "cpu_core/r0/", Some(Grouping::Core), false).unwrap();
    assert_eq!(
        (cores.cells(), cores.counts.rows.len()),
        (vec!["S0-D0-C0 cpu_core/r0/ 2 1".into()], 4)
    );
}

#[test]
fn slots_leads_on_an_intel_cpu_that_the_catalog_lacks() {
    let stage = Stage::new(Rules::default()).with_pmu(
        "cpu",
        "type=4 events/slots=umask=4 events/topdown-retiring=umask=0x80",
    );
    let counted = count(&stage, "topdown-retiring", None, false).unwrap();
    assert_eq!(
        (counted.counts.events[0].name.as_str(), counted.groups()),
        ("slots", vec![Some(0); 2])
    );
}

#[test]
fn without_permission_for_the_kernel_user_space_is_counted() {
    let stage = refusing(|it| {
        (it.attr.exclude_kernel() == 0 || matches!(it.place, Place::Cpu(_))).then_some(libc::EACCES)
    });
    let counted = count(&stage, "r1,cs,r2:k", None, false).unwrap();
    assert_eq!(
        counted.cells(),
        ["r1:u 2 1", "cs NotSupported", "r2:k NotSupported"]
    );
    assert!(counted.notes[0].starts_with(
        "can't count cs, r2:k: perf_event_paranoid is 2, and counting in the kernel needs 1"
    ));
    let whole = count(&stage, "r1", Some(Grouping::All), false)
        .err()
        .unwrap()
        .to_string();
    assert!(whole.contains("measuring whole CPUs needs 0"), "{whole}");
}

#[test]
fn each_errno_gets_its_cure_and_the_rest_is_counted() {
    let cures = [
        (libc::ENOENT, "does not have the event"),
        (libc::EOPNOTSUPP, "does not have the event"),
        (libc::EINVAL, "check its terms"),
        (libc::EBUSY, "another program has the PMU"),
        (libc::EMFILE, "ulimit -Hn"),
        (libc::E2BIG, "too old"),
        (libc::EPERM, "SELinux"),
        (libc::ENOMEM, "perf_event_open failed"),
    ];
    for (errno, cure) in cures {
        let counted = count(
            &refusing(move |it| (it.attr.config == 1).then_some(errno)),
            "r1,r2",
            None,
            false,
        )
        .unwrap();
        assert_eq!(counted.cells(), ["r2 3 1", "r1 NotSupported"]);
        assert!(
            counted.notes[0].contains(cure),
            "{errno}: {:?}",
            counted.notes
        );
    }
    let sandbox = with_core(Rules {
        refuse: Box::new(|_| Some(libc::EPERM)),
        filtered: true,
        ..Rules::default()
    });
    assert!(
        count(&sandbox, "r1", None, false)
            .err()
            .unwrap()
            .to_string()
            .contains("a seccomp filter")
    );
}

#[test]
fn passes_count_every_event_all_of_the_time() {
    let stage = with_core(Rules::default());
    let counted = count(&stage, "{r1,r2,r3},{r4,r5},r6", None, true).unwrap();
    assert_eq!(
        counted.cells(),
        ["r1 2 1", "r2 3 1", "r3 4 1", "r4 5 1", "r5 6 1", "r6 7 1"]
    );
    assert!(counted.notes[0].contains("from 2 of 2 runs"));
    let real: Vec<_> = stage
        .opened()
        .iter()
        .filter(|it| it.attr.inherit() == 1)
        .map(|it| it.attr.config)
        .collect();
    assert_eq!(real, [1, 2, 3, 6, 4, 5]);
}

#[test]
fn the_passes_after_a_failure_are_not_counted() {
    let stage = with_core(Rules::default());
    let selection = Selection {
        events: vec!["{r1,r2,r3},{r4,r5}".into()],
        ..Selection::default()
    };
    let job = Job {
        target: &Target::Command,
        grouping: Grouping::All,
        selection: &selection,
        catalog: None,
        sheet: None,
    };
    let mut counting = Counting::select(
        &stage.machine,
        &Topology::read(&stage.machine.sys).unwrap(),
        job,
    )
    .unwrap();
    let mut watch = Watch::with_signals(Some(std::process::Command::new("false")), None).unwrap();
    let mut collected = Collected::default();
    assert_eq!(
        counting
            .run_in_passes(&mut watch, &mut collected)
            .unwrap()
            .exit_status,
        Some(1)
    );
    assert_eq!(
        collected.cells(),
        [
            "r1 2 1",
            "r2 3 1",
            "r3 4 1",
            "r4 NotCounted",
            "r5 NotCounted"
        ]
    );
}

#[test]
fn a_laptop_is_not_a_virtual_machine_for_its_maker() {
    let stage = Stage::new(Rules::default());
    stage.write("sys/class/dmi/id/sys_vendor", "Microsoft Corporation");
    for (cpuinfo, is_virtual) in [
        ("flags : fpu", false),
        ("flags : fpu hypervisor", true),
        ("Features : fp", true),
    ] {
        stage.write("proc/cpuinfo", cpuinfo);
        assert_eq!(
            stage.machine.hypervisor().is_some(),
            is_virtual,
            "{cpuinfo}"
        );
    }
}

#[test]
fn a_pass_that_the_kernel_would_multiplex_is_split() {
    // The plan takes these events to have four counters, and the kernel gives them two.
    let stage = with_core(Rules {
        counters: 2,
        ..Rules::default()
    });
    let counted = count(&stage, "r1,r2,r3,r4", None, true).unwrap();
    assert_eq!(counted.cells(), ["r1 2 1", "r2 3 1", "r3 4 1", "r4 5 1"]);
    assert!(
        counted.notes[0].contains("from 2 of 2 runs"),
        "{:?}",
        counted.notes
    );
}

#[test]
fn debian_s_paranoid_level_is_not_lifted_by_cap_perfmon() {
    let stage = refusing(|_| Some(libc::EACCES));
    stage.write("proc/sys/kernel/perf_event_paranoid", "3");
    stage.write("proc/self/status", "CapEff: 0000004000000000");
    let message = count(&stage, "r1", None, false).err().unwrap().to_string();
    assert!(message.contains("perf_event_paranoid is 3"), "{message}");
    assert!(
        message.contains("CAP_SYS_ADMIN (CAP_PERFMON does not"),
        "{message}"
    );
}

#[test]
fn cpus_are_summed_by_node() {
    let stage = with_core(Rules::default());
    stage.write("sys/devices/system/node/node0/cpulist", "0-1,4-7");
    stage.write("sys/devices/system/node/node2/cpulist", "2-3");
    let counted = count(&stage, "r0", Some(Grouping::Node), false).unwrap();
    assert_eq!(counted.cells(), ["N0 r0 6 1", "N2 r0 2 1"]);
}
