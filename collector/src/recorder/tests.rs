//! Recording from simulated PMUs.

use pmuscope_shared::branch::{Filter, Pass};
use pmuscope_shared::counters::Rate;
use pmuscope_shared::perfdata::layout::{branch, field};
use pmuscope_shared::perfdata::{self, FileOffset, Mmap, Origin, RuntimeAddress};

use perf_event_open_sys::bindings::perf_event_attr;

use super::*;
use crate::machine::simulated::{Opened, Rules, Stage, sample};

fn with_branches() -> Options {
    Options {
        branches: Some(branch::ANY),
        ..Options::default()
    }
}

fn stage(rules: Rules) -> Stage {
    Stage::new(rules).with_pmu("cpu", "type=4 events/br_retired=event=0x21")
}

#[test]
fn branch_records_pass_through_a_wrapping_ring_to_the_right_edges() {
    let encoder = perfdata::Encoder {
        sample_type: field::IDENTIFIER | field::TID | field::TIME | field::CPU,
        id: 1,
    };
    let mut records = vec![Vec::new()];
    let program = Mmap {
        pid: Some(7),
        start: RuntimeAddress(0x40_0000),
        size: 0x9000,
        offset: FileOffset(0),
        path: b"/simulated",
        build_id: None,
    };
    encoder.mmap(
        &mut records[0],
        Origin {
            pid: 7,
            tid: 7,
            ..Origin::default()
        },
        &program,
    );
    // Samples of 104 and 80 bytes, which between them cross the ring's end in every field.
    for time in 1..=100 {
        records.push(sample(
            2 * time,
            &[
                (0x40_1080, 0x40_1000, time % 10 == 0),
                (0x40_2000, 0x40_1040, false),
            ],
        ));
        records.extend(
            (time % 4 == 0).then(|| sample(2 * time + 1, &[(0x40_3000, 0x40_3010, false)])),
        );
    }
    let stage = stage(Rules {
        records,
        ..Rules::default()
    });
    let mut recorder =
        Recorder::open(&stage.machine, &Target::Command, None, &with_branches()).unwrap();
    assert_eq!(recorder.event_names(), ["br_retired"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut output = Output::create(
        &stage.machine,
        file.path(),
        recorder.rings.descriptions(),
        recorder.rings.encoder(),
        false,
    )
    .unwrap();
    for _ in 0..100 {
        recorder.rings.drain(&mut output).unwrap();
    }
    assert_eq!(output.finish(Vec::new()).unwrap().samples, 125);

    let profile = Pass::read_all(&std::fs::read(file.path()).unwrap(), Filter::default()).unwrap();
    let edges: Vec<_> = profile
        .edges
        .iter()
        .map(|it| {
            (
                it.from.0,
                it.to.0,
                it.weight.count,
                it.weight.mispredicts,
                it.weight.cycles,
            )
        })
        .collect();
    let expected = [
        (0x1080, 0x1000, 100, Some(10), Some(500)),
        (0x2000, 0x1040, 100, Some(0), Some(500)),
        (0x3000, 0x3010, 25, Some(0), Some(125)),
    ];
    assert_eq!(
        (profile.modules[0].path.as_str(), &edges[..]),
        ("/simulated", &expected[..])
    );
    assert_eq!(
        profile
            .ranges
            .iter()
            .map(|it| (it.begin.0, it.end.0, it.count))
            .collect::<Vec<_>>(),
        [(0x1040, 0x1080, 100)]
    );
}

#[test]
fn records_of_every_size_leave_the_ring_whole_from_every_place() {
    let records: Vec<_> = (0..900)
        .map(|time| {
            sample(
                time + 1,
                &vec![(time, time + 1, false); ((time + time / 9) % 9) as usize],
            )
        })
        .collect();
    let stage = stage(Rules {
        records: records.clone(),
        ..Rules::default()
    });
    let mut rings = Recorder::open(&stage.machine, &Target::Command, None, &with_branches())
        .unwrap()
        .rings;
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut output = Output::create(
        &stage.machine,
        file.path(),
        rings.descriptions(),
        rings.encoder(),
        false,
    )
    .unwrap();
    for _ in records.iter() {
        rings.drain(&mut output).unwrap();
    }
    assert_eq!(output.finish(Vec::new()).unwrap().samples, 900);
    let written = std::fs::read(file.path()).unwrap();
    let mut rest = written.as_slice();
    for record in &records {
        rest = &rest[memchr::memmem::find(rest, record).expect("each record is there, in order")
            + record.len()..];
    }
}

fn refusing(errno: i32, refuses: impl Fn(&Opened) -> bool + Send + Sync + 'static) -> Stage {
    stage(Rules {
        refuse: Box::new(move |it| refuses(it).then_some(errno)),
        ..Rules::default()
    })
}

#[test]
fn the_precise_level_steps_down_on_an_old_kernel() {
    let stage = refusing(libc::EINVAL, |it| {
        it.attr.precise_ip() > 1 || it.attr.read_format != 0 || it.attr.build_id() == 1
    });
    let options = Options {
        events: vec!["cycles:ppp".into()],
        ..Options::default()
    };
    let recorder = Recorder::open(&stage.machine, &Target::Command, None, &options).unwrap();
    assert_eq!(
        recorder.notes,
        ["cycles:ppp is sampled at precise level 1, the highest that the kernel accepts"]
    );
    let real = stage
        .opened()
        .into_iter()
        .filter(|it| it.attr.inherit() == 1 && it.attr.type_ == 0);
    assert_eq!(
        real.map(|it| it.attr.precise_ip()).collect::<Vec<_>>(),
        [1; 8]
    );
}

#[test]
fn a_precise_event_keeps_its_level_whatever_the_driver_thinks_of_guests() {
    // As AMD's IBS does, and as Apple's PMU does.
    for refused in [1, 0] {
        let stage = refusing(libc::EINVAL, move |it| {
            it.attr.type_ == 0 && it.attr.exclude_guest() == refused
        });
        let options = Options {
            events: vec!["cycles:pp".into()],
            ..Options::default()
        };
        assert_eq!(
            Recorder::open(&stage.machine, &Target::Command, None, &options)
                .unwrap()
                .notes,
            [""; 0]
        );
    }
}

#[test]
fn a_build_id_that_one_process_could_not_give_is_taken_from_the_next() {
    let stage = stage(Rules::default());
    let rings = Recorder::open(&stage.machine, &Target::Command, None, &Options::default())
        .unwrap()
        .rings;
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut output = Output::create(
        &stage.machine,
        file.path(),
        rings.descriptions(),
        rings.encoder(),
        false,
    )
    .unwrap();
    for pid in [7, 8] {
        stage.write(
            &format!("proc/{pid}/task/{pid}/maps"),
            "1000-2000 r-xp 0 8:1 99 /program",
        );
    }
    // Process 7 has ended by the time that its file is looked for.
    let program = std::env::current_exe().unwrap();
    let root = stage.machine.proc.join("8/root");
    std::fs::create_dir(&root).unwrap();
    std::os::unix::fs::symlink(program, root.join("program")).unwrap();
    let expected = build_id::of_mapping(&stage.machine, 8, 0x1000, 0x1000, b"/program")
        .expect("this test has a build id");
    let found = |output: &Output| {
        output
            .build_ids
            .iter()
            .map(|file| file.build_id.clone())
            .collect::<Vec<_>>()
    };
    output.describe_process(7).unwrap();
    assert_eq!(found(&output), []);
    output.describe_process(8).unwrap();
    assert_eq!(found(&output), [expected]);
}

#[test]
fn missing_branch_hardware_is_an_error_that_names_the_way_out() {
    let message = |stage: Stage, branches| {
        let options = Options {
            branches: Some(branch_filter(branches).unwrap()),
            ..Options::default()
        };
        Recorder::open(&stage.machine, &Target::Command, None, &options)
            .err()
            .unwrap()
            .to_string()
    };
    assert!(
        message(
            refusing(libc::EOPNOTSUPP, |it| it.attr.branch_sample_type != 0),
            "u"
        )
        .contains("record --step")
    );
    assert!(
        message(
            refusing(libc::EOPNOTSUPP, |it| it.attr.branch_sample_type > 15),
            "any_call"
        )
        .contains("not with that filter")
    );
    assert_eq!(
        [branch_filter("u"), branch_filter("Cond, k")],
        [Ok(0b1001), Ok(1 << 10 | 2)]
    );
}

/// The attributes of the sampled events, as they were finally opened on the first CPU.
fn attributes(stage: &Stage, options: &Options) -> Vec<perf_event_attr> {
    Recorder::open(&stage.machine, &Target::Command, None, options).unwrap();
    let is_real = |it: &Opened| it.attr.inherit() == 1 && it.attr.mmap() == 0;
    let opened = stage.opened().into_iter().filter(is_real);
    opened
        .filter(|it| it.place.cpu() == Some(0))
        .map(|it| it.attr)
        .collect()
}

#[test]
fn perf_s_modifiers_and_flags_reach_the_attribute() {
    let stage = stage(Rules::default());
    stage.write("proc/sys/kernel/perf_event_max_sample_rate", "63750");
    let options = Options {
        events: vec!["{cycles,instructions}:D".into()],
        rate: Some(Rate::Frequency(frequency("max").unwrap())),
        data: true,
        ..Options::default()
    };
    let attrs = attributes(&stage, &options);
    assert_eq!([attrs[0].pinned(), attrs[1].pinned()], [1, 0]);
    assert_eq!(attrs[0].sample_period, 63_750);
    let data_fields = field::ADDR | field::DATA_SRC;
    assert_eq!(attrs[0].sample_type & data_fields, data_fields);

    let page = crate::kernel::page_size();
    assert_eq!(ring_pages("16M"), Ok((16 << 20) / page));
    assert_eq!([ring_pages("8"), ring_pages("1b")], [Ok(8), Ok(1)]);
    assert!(
        ["0", "M", "16X", "99999G"]
            .iter()
            .all(|text| ring_pages(text).is_err())
    );
}

#[test]
fn the_header_has_perf_s_cpu_id_and_the_smallest_attribute() {
    let stage = stage(Rules::default());
    stage.write(
        "proc/cpuinfo",
        "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\nstepping : 4",
    );
    for (options, attr_size) in [(Options::default(), 96), (with_branches(), 96)] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let recorder = Recorder::open(&stage.machine, &Target::Command, None, &options).unwrap();
        recorder.record_during(file.path(), || {}).unwrap();

        let bytes = std::fs::read(file.path()).unwrap();
        assert!(memchr::memmem::find(&bytes, b"GenuineIntel,6,85,4\0").is_some());
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
        let stride = word(16);
        assert_eq!(stride, attr_size + 16);
        let first_attr = word(24);
        assert_eq!(
            [word(first_attr + 4), word(first_attr + stride + 4)],
            [attr_size; 2]
        );
    }
}

#[test]
fn zen_3_is_told_the_one_way_in_which_it_samples_branches() {
    let stage = Stage::new(Rules {
        refuse: Box::new(|it| {
            let is_brs = it.attr.config == 0xc4 && it.attr.freq() == 0;
            (it.attr.branch_sample_type != 0 && !is_brs).then_some(libc::EINVAL)
        }),
        ..Rules::default()
    });
    let stage = stage.with_pmu("cpu", "type=4 events/branch-brs=event=0xc4");
    assert_eq!(attributes(&stage, &with_branches())[0].config, 0xc4);

    let by_frequency = Options {
        rate: Some(Rate::Frequency(1000)),
        ..with_branches()
    };
    let refused = Recorder::open(&stage.machine, &Target::Command, None, &by_frequency);
    let message = refused.err().unwrap().to_string();
    assert!(message.contains("`-e branch-brs -c 1000003`"), "{message}");
}
