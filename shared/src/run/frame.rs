//! The outline of a run's bytes: a magic number, a version, then frames of a letter, a length and a
//! body.

pub(super) const MAGIC: &[u8; 8] = b"PMUSCRUN";
pub(super) const VERSION: u32 = 1;
/// The size of the magic number and the version.
pub(super) const PREAMBLE_BYTES: usize = 12;
/// The size of a frame's header, which holds its letter and its length.
pub(super) const HEAD_BYTES: usize = 5;

pub(super) const HEADER: u8 = b'H';
pub(super) const INTERVAL: u8 = b'I';
pub(super) const REPEAT: u8 = b'R';
pub(super) const ENDING: u8 = b'E';

pub(super) const MAX_JSON_BYTES: usize = 4 << 20;
/// Room for the most cells that an interval may have, each as large as real counts make it.
const MAX_INTERVAL_BYTES: usize = 128 << 20;

/// Whether a file that starts with `bytes` is a run.
pub fn is_run(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub(super) struct Frame<'a> {
    pub kind: u8,
    /// The frame's bytes, including its header.
    pub bytes: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Takes the frame at the start of `bytes`, or returns `None` if it is incomplete. The error
    /// says what is wrong with its header.
    pub fn take(bytes: &mut &'a [u8]) -> Result<Option<Self>, String> {
        let Some(&[kind, length @ ..]) = bytes.first_chunk::<HEAD_BYTES>() else {
            return Ok(None);
        };
        let length = u32::from_le_bytes(length) as usize;
        let limit = if kind == INTERVAL {
            MAX_INTERVAL_BYTES
        } else {
            MAX_JSON_BYTES
        };

        if !kind.is_ascii_alphabetic() {
            return Err(format!("no frame starts with the byte {kind:#04x}"));
        }
        if length > limit {
            return Err(format!(
                "a frame claims {length} bytes, and the limit is {limit}"
            ));
        }

        Ok(bytes
            .split_off(..HEAD_BYTES + length)
            .map(|bytes| Frame { kind, bytes }))
    }

    pub fn body(&self) -> &'a [u8] {
        &self.bytes[HEAD_BYTES..]
    }
}

/// Appends a frame, whose body is what `fill` appends.
pub(super) fn append(out: &mut Vec<u8>, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) {
    out.extend([kind, 0, 0, 0, 0]);
    let body = out.len();
    fill(out);
    let length = u32::try_from(out.len() - body).unwrap_or(u32::MAX);
    out[body - 4..body].copy_from_slice(&length.to_le_bytes());
}
