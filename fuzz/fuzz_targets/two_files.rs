//! Lets one input hold two files, so that a seed is two real files with a line between them.

const SEPARATOR: &[u8] = b"\n--next-file--\n";

/// The bytes before the separator and those after it.
pub fn split(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = memchr::memmem::find(input, SEPARATOR)?;
    Some((&input[..at], &input[at + SEPARATOR.len()..]))
}
