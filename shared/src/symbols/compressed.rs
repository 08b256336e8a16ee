//! Whole ELF files that are compressed: kernel modules, and the symbols of MiniDebugInfo.

use std::io::Read;

use super::dwarf::unpacked_limit;

const GZIP: &[u8] = b"\x1f\x8b";
const XZ: &[u8] = b"\xfd7zXZ\0";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";

pub(super) fn is_compressed(start: &[u8]) -> bool {
    [GZIP, XZ, ZSTD]
        .iter()
        .any(|magic| start.starts_with(magic))
}

/// `None` if `packed` is damaged, or holds more than is believable.
pub(super) fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let reader: Box<dyn Read> = if packed.starts_with(GZIP) {
        Box::new(flate2::read::GzDecoder::new(packed))
    } else if packed.starts_with(XZ) {
        Box::new(lzma_rust2::XzReader::new(packed, false))
    } else {
        Box::new(ruzstd::decoding::StreamingDecoder::new(packed).ok()?)
    };

    let limit = unpacked_limit(packed.len() as u64);
    let mut content = Vec::new();
    let size = reader.take(limit + 1).read_to_end(&mut content).ok()?;
    (size as u64 <= limit).then_some(content)
}
