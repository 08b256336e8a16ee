//! The reader on every form of the format, and on damaged files.

use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::encode::{put, record};
use super::layout::{MAGIC, branch, field, kind, read};
use super::*;

const FIELDS: u64 =
    field::IDENTIFIER | field::IP | field::TID | field::TIME | field::PERIOD | field::BRANCH_STACK;
const ENCODER: Encoder = Encoder {
    sample_type: FIELDS,
    id: 7,
};

#[derive(Debug, Default, PartialEq)]
struct Seen {
    /// Event, time and stack.
    samples: Vec<(usize, u64, Vec<Branch>)>,
    others: Vec<String>,
}

impl Sink for Seen {
    fn record(&mut self, _: &[Event], record: Record) {
        match record {
            Record::Sample(s) => {
                self.samples
                    .push((s.event, s.time.unwrap_or(0), s.branches.iter().collect()))
            }
            other => self.others.push(format!("{other:?}")),
        }
    }
}

fn read_in(file: &[u8], access: Access, chunk: usize) -> Result<(Seen, Outcome), Error> {
    read_in_pieces(file, access, &[chunk])
}

/// Feeds pieces of these sizes, over and over.
fn read_in_pieces(file: &[u8], access: Access, sizes: &[usize]) -> Result<(Seen, Outcome), Error> {
    let mut sizes = sizes.iter().cycle();
    let mut reader = Reader::new(access, Seen::default());
    let mut at = 0;
    while let Some(wanted) = reader.wanted() {
        let offset = if access == Access::Random { wanted } else { at };
        let rest = &file[offset.min(file.len() as u64) as usize..];
        let piece = &rest[..rest.len().min(*sizes.next().unwrap())];
        reader.feed(offset, piece)?;
        at += piece.len() as u64;
    }
    reader.finish()
}

fn read(file: &[u8]) -> (Seen, Outcome) {
    read_in(file, Access::Random, 1 << 20).unwrap()
}

fn stack(time: u64) -> [Branch; 2] {
    [
        Branch::new(time, 2).with_prediction(true).with_cycles(300),
        Branch::new(3, 4).with_kind(BranchKind::Call),
    ]
}

fn samples(times: impl IntoIterator<Item = u64>) -> Vec<u8> {
    let mut out = Vec::new();
    for time in times {
        ENCODER.sample(
            &mut out,
            Origin {
                time,
                ..Origin::default()
            },
            RuntimeAddress(1),
            1,
            &stack(time),
        );
    }
    out
}

fn raw(kind: u32, body: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    record(&mut out, kind, 0, |out| out.extend(body));
    out
}

fn info() -> Info {
    let file = FileId {
        path: "/bin/a b".into(),
        build_id: BuildId::new(&[1, 2, 3, 0]).unwrap(),
        kernel: false,
    };
    let command = vec!["record".into(), "exactly8".into()];
    Info {
        host: Some("box".into()),
        cpus: Some(4),
        command,
        build_ids: vec![file],
        ..Info::default()
    }
}

fn file(records: &[u8]) -> Vec<u8> {
    let event = |name: &str, id| EventDescription {
        name: name.into(),
        attr: ENCODER.attr(0, 1, branch::ANY),
        ids: vec![id],
    };
    let mut writer = Writer::new(
        Cursor::new(Vec::new()),
        vec![event("first", 6), event("second", 7)],
    )
    .unwrap();
    writer.write_records(records).unwrap();
    writer.finish(&info()).unwrap().into_inner()
}

fn pipe(attr: &[u8], records: &[u8]) -> Vec<u8> {
    let attr = raw(kind::ATTR, &[attr, &7u64.to_le_bytes()].concat());
    [
        [MAGIC, 16].map(u64::to_le_bytes).as_flattened(),
        &attr,
        records,
    ]
    .concat()
}

/// As perf writes it: one frame that is never closed, cut across records of both kinds.
fn compressed(records: &[u8]) -> Vec<u8> {
    let mut frame = compress_to_vec(records, CompressionLevel::Fastest);
    frame.truncate(frame.len() - if frame[4] & 4 != 0 { 4 } else { 0 });
    // The first block's header follows the frame's six bytes. Its lowest bit marks it as the last.
    frame[6] &= !1;
    let (first, second) = frame.split_at(frame.len() / 2);
    let padded = [&(second.len() as u64).to_le_bytes(), second, &[0; 5]].concat();
    [
        raw(kind::COMPRESSED, first),
        raw(kind::FINISHED_ROUND, &[]),
        raw(kind::COMPRESSED2, &padded),
    ]
    .concat()
}

fn times(seen: &Seen) -> Vec<u64> {
    seen.samples.iter().map(|(_, time, _)| *time).collect()
}

fn busy_file() -> Vec<u8> {
    let mut records = samples([5, 3]);
    let mmap = Mmap {
        pid: Some(1),
        size: 9,
        path: b"/x",
        build_id: BuildId::new(&[9]),
        ..Mmap::default()
    };
    ENCODER.mmap(
        &mut records,
        Origin {
            time: 4,
            ..Origin::default()
        },
        &mmap,
    );
    records.extend(
        [
            raw(kind::AUXTRACE, &11u64.to_le_bytes()),
            vec![0; 11],
            raw(999, &[1; 8]),
        ]
        .concat(),
    );
    file(&[records, compressed(&samples(6..30))].concat())
}

#[test]
fn what_is_written_is_read_back() {
    let (seen, outcome) = read(&busy_file());
    assert_eq!(seen.samples[0], (1, 3, stack(3).into()));
    assert_eq!(
        times(&seen),
        [3].into_iter().chain(5..30).collect::<Vec<_>>()
    );
    assert!(
        seen.others[0].contains("build_id: Some(09)"),
        "{:?}",
        seen.others
    );
    assert_eq!((outcome.info, outcome.warnings), (info(), vec![]));
    assert_eq!(
        outcome
            .events
            .iter()
            .map(|event| &event.name)
            .collect::<Vec<_>>(),
        ["first", "second"]
    );
    assert_eq!(
        outcome.tally,
        Tally {
            samples: 26,
            unknown_records: 1,
            trace_bytes: 11,
            ..Tally::default()
        }
    );
}

#[test]
fn records_are_ordered_across_rounds() {
    let round = raw(kind::FINISHED_ROUND, &[]);
    let records = [samples([1, 4, 2]), samples([3, 7, 5]), samples([6, 8])].join(&round[..]);
    assert_eq!(times(&read(&file(&records)).0), [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn fields_before_the_stack_are_passed_over() {
    let mut attr = Encoder {
        sample_type: FIELDS | field::READ | field::CALLCHAIN | field::RAW,
        id: 7,
    }
    .attr(0, 1, branch::HW_INDEX);
    attr[32] = (read::GROUP | read::ID | read::TIME_ENABLED) as u8;
    let mut body = Vec::new();
    put(&mut body, &[7, 0x10, 0, 5, 1]); // id, ip, pid and tid, time, period
    put(&mut body, &[2, 99, 1, 7, 2, 8]); // two counters: time enabled, then a value and an id for each
    put(&mut body, &[1, 0x10, 4]); // a call chain of one; four raw bytes after their size
    put(&mut body, &[1, 17, 0x20, 0x30, 0]); // one entry, after the hardware's index
    assert_eq!(
        read(&pipe(&attr, &raw(kind::SAMPLE, &body))).0.samples,
        [(0, 5, vec![Branch::new(0x20, 0x30)])]
    );
}

#[test]
fn a_big_endian_recording_has_its_bit_fields_mirrored() {
    let attr = [80, 0, 1, field::BRANCH_STACK, 0, 0, 0, 0, 0, branch::ANY]; // type 0 and size 80 share the first word
    let sample = [1, 0x20, 0x30, 1 << 63 | 300 << 44];
    let words = [
        &[MAGIC, 16, 64 << 32 | 88][..],
        &attr,
        &[9 << 32 | 40],
        &sample,
    ]
    .concat();
    let file: Vec<u8> = words.into_iter().flat_map(u64::to_be_bytes).collect();
    assert_eq!(
        read(&file).0.samples[0].2,
        [Branch::new(0x20, 0x30)
            .with_prediction(true)
            .with_cycles(300)]
    );
}

#[test]
fn attributes_after_the_data_need_a_file() {
    let mut file = file(&samples([1]));
    let attrs = file[120..120 + 2 * 144].to_vec();
    let end = file.len() as u64;
    file[24..32].copy_from_slice(&end.to_le_bytes());
    file.extend(attrs);
    assert_eq!(read(&file).0.samples[0].0, 1);
    assert_eq!(
        read_in(&file, Access::Sequential, 64),
        Err(Error::NeedsSeeking)
    );
}

#[test]
fn a_recording_that_ends_early_gives_what_it_has() {
    let whole = file(&samples(1..=10));
    let data_start = u64::from_le_bytes(whole[40..48].try_into().unwrap()) as usize;
    let mut cut = whole[..data_start + 3 * samples([1]).len() + 5].to_vec();
    let (seen, outcome) = read(&cut);
    assert_eq!(times(&seen), [1, 2, 3]);
    assert!(
        matches!(outcome.warnings[..], [Warning::Truncated { at, .. }] if at == cut.len() as u64),
        "{outcome:?}"
    );

    cut[48..56].fill(0);
    let (seen, outcome) = read(&cut);
    assert_eq!(
        (times(&seen), outcome.warnings),
        (
            vec![1, 2, 3],
            vec![Warning::Unfinished, Warning::PartialRecord(5)]
        )
    );
    assert_eq!(
        read_in(&whole[..50], Access::Random, 9),
        Err(Error::EndsEarly("header"))
    );
}

#[test]
fn a_record_of_no_size_ends_the_data() {
    let (seen, outcome) = read(&pipe(
        &ENCODER.attr(0, 1, 0),
        &[samples([1]), vec![0; 8], samples([2])].concat(),
    ));
    assert_eq!(
        (times(&seen), outcome.warnings),
        (vec![1], vec![Warning::BadRecord { at: 264, size: 0 }])
    );
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let cases: [(&[u8], _); 4] = [
        (b"", "empty"),
        (b"\x7fELF\x02", "ELF"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"# perf stat\n", "text"),
    ];
    for (file, word) in cases {
        let message = read_in(file, Access::Random, 100).unwrap_err().to_string();
        assert!(
            message.starts_with("this is not a perf.data file") && message.contains(word),
            "{message}"
        );
    }
}

#[test]
fn a_compression_bomb_is_refused() {
    // Each block repeats the byte 1 for 128 KiB, which reads as records of 257 bytes.
    let frame = [
        &[0x28, 0xb5, 0x2f, 0xfd, 0, 0x38][..],
        &[0x02, 0x00, 0x10, 1].repeat(10_000),
    ]
    .concat();
    let file = pipe(
        &ENCODER.attr(0, 1, 0),
        &raw(kind::COMPRESSED, &frame).repeat(100),
    );
    assert!(matches!(
        read_in(&file, Access::Random, 1 << 20),
        Err(Error::Expands(_))
    ));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_chunk_size_gives_the_same_result(chunk in 1..300usize, seeks: bool) {
        let file = busy_file();
        let access = if seeks { Access::Random } else { Access::Sequential };
        prop_assert_eq!(read_in(&file, access, chunk), Ok(read(&file)));
    }

    #[test]
    fn any_records_come_back_from_a_file_or_a_pipe_packed_or_not_in_any_pieces(
        stacks in prop::collection::vec(prop::collection::vec(any::<(u64, u64, u16, bool)>(), 0..5), 1..20),
        path in "[^\\x00]{0,20}",
        (is_piped, is_packed, seeks) in any::<(bool, bool, bool)>(),
        pieces in prop::collection::vec(1..200usize, 1..8),
    ) {
        let mmap = Mmap { pid: Some(1), size: 9, path: path.as_bytes(), ..Mmap::default() };
        let mut records = Vec::new();
        let mut written = Seen { samples: Vec::new(), others: vec![format!("{:?}", Record::Mmap(mmap.clone()))] };
        ENCODER.mmap(&mut records, Origin::default(), &mmap);
        for (stack, time) in stacks.into_iter().zip(1..) {
            let entry = |(from, to, cycles, missed)| Branch::new(from, to).with_cycles(cycles).with_prediction(missed);
            let stack: Vec<_> = stack.into_iter().map(entry).collect();
            ENCODER.sample(&mut records, Origin { time, ..Origin::default() }, RuntimeAddress(1), 1, &stack);
            written.samples.push((usize::from(!is_piped), time, stack));
        }
        let records = if is_packed { compressed(&records) } else { records };
        let file = if is_piped { pipe(&ENCODER.attr(0, 1, branch::ANY), &records) } else { file(&records) };
        let (seen, outcome) = read_in_pieces(&file, if seeks { Access::Random } else { Access::Sequential }, &pieces).unwrap();
        prop_assert_eq!((seen, outcome.warnings), (written, vec![]));
    }

    #[test]
    fn damage_never_yields_more_samples_than_were_counted(
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..12),
    ) {
        let mut file = busy_file();
        for (place, byte) in damage {
            *place.get_mut(&mut file) = byte;
        }
        if let Ok((seen, outcome)) = read_in(&file, Access::Random, 1000) {
            prop_assert_eq!(seen.samples.len() as u64 + outcome.tally.bad_samples, outcome.tally.samples);
        }
    }
}
