//! Files whose headers claim too much.

use std::fs;
use std::os::unix::fs::FileExt;

use pmuscope_shared::perfdata::layout::{MAGIC, PIPE_HEADER_SIZE, kind};
use pmuscope_tests::json;
use tempfile::NamedTempFile;

use crate::recordings::{ENCODER, jump};
use crate::{assert_refused, recording, within};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

fn record(kind: u32, body: &[u8]) -> Vec<u8> {
    [
        &kind.to_le_bytes()[..],
        &[0, 0],
        &(8 + body.len() as u16).to_le_bytes(),
        body,
    ]
    .concat()
}

fn event() -> Vec<u8> {
    record(kind::ATTR, &ENCODER.attr(0, 1, 0))
}

/// As `perf record -o -` writes it.
fn pipe(records: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(
        &file,
        [
            [MAGIC, PIPE_HEADER_SIZE]
                .map(u64::to_le_bytes)
                .as_flattened(),
            &event(),
            records,
        ]
        .concat(),
    )
    .unwrap();
    file
}

fn one_sample() -> NamedTempFile {
    recording(|recording| recording.sample(1, &[jump(0, 8)]))
}

#[test]
fn a_list_of_events_that_claims_a_terabyte() {
    const SIZE_OF_THE_LIST: u64 = 32;
    let file = one_sample();
    file.as_file()
        .write_all_at(&(1_u64 << 40).to_le_bytes(), SIZE_OF_THE_LIST)
        .unwrap();
    assert_refused(
        &mut within(32, &file),
        "list of events takes more than the limit of 64 MiB",
    );
}

#[test]
fn too_many_events() {
    assert_refused(
        &mut within(64, &pipe(&event().repeat(65_536))),
        "more than 65,536 events",
    );
}

#[test]
fn too_long_a_description_in_a_pipe() {
    let build_id = record(kind::BUILD_ID, &[b'x'; 60_000]);
    assert_refused(
        &mut within(128, &pipe(&build_id.repeat(1200))),
        "description takes more than the limit of 64 MiB",
    );
}

#[test]
fn compressed_records_that_grow_without_bound() {
    // After a window of 128 KiB, each block repeats the byte 1 for as long, which reads as records
    // of 257 bytes.
    let frame = [
        &ZSTD_MAGIC[..],
        &[0, 0x38],
        &[0x02, 0x00, 0x10, 1].repeat(10_000),
    ]
    .concat();
    assert_refused(
        &mut within(32, &pipe(&record(kind::COMPRESSED, &frame))),
        "grow more than 5000 times",
    );
}

#[test]
fn a_compression_window_of_a_gigabyte() {
    let frame = [&ZSTD_MAGIC[..], &[0, 20 << 3], &[0; 32]].concat();
    assert_refused(
        &mut within(32, &pipe(&record(kind::COMPRESSED, &frame))),
        "compressed records are damaged",
    );
}

#[test]
fn too_long_a_list_of_packed_files_costs_only_the_symbols() {
    const SIZE: u64 = 1 << 30;
    let file = one_sample();
    file.as_file()
        .write_all_at(&[SIZE.to_le_bytes(), *b"PMUFILE1"].concat(), 2 * SIZE)
        .unwrap();
    let warnings = String::from_utf8(within(32, &file).output().unwrap().stderr).unwrap();
    assert!(
        warnings.contains("takes more than the limit of 16 MiB"),
        "{warnings}"
    );
    assert_eq!(
        json(within(32, &file).args(["--format", "json"]))["samples"],
        1
    );
}
