//! A parser for /proc/PID/maps that allocates nothing and reads through the caller's buffer,
//! whatever its size.

use std::io::{self, Read};

/// The longest path that the kernel gives a mapping record.
pub(super) const MAX_PATH: usize = 4096;
/// With room for the fields before the path.
const MAX_LINE: usize = MAX_PATH + 128;
/// What the kernel calls a mapping whose path is longer.
const TOO_LONG: &[u8] = b"//toolong";

/// One line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mapping<'a> {
    pub start: u64,
    pub end: u64,
    /// As the kernel writes them: `r-xp`.
    pub permissions: [u8; 4],
    pub offset: u64,
    /// Major and minor.
    pub device: (u32, u32),
    pub inode: u64,
    /// Empty for anonymous memory. It ends in ` (deleted)` if the file is gone.
    pub path: &'a [u8],
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("line {0} is not a mapping, or has a number that is too large")]
    Malformed(usize),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Calls `each` for every mapping of `input`. If the process exits midway, the mappings so far are
/// all there are.
pub fn parse(
    mut input: impl Read,
    buffer: &mut [u8],
    mut each: impl FnMut(Mapping),
) -> Result<(), Error> {
    // The start of a line that the buffer did not hold whole, and that line's length so far.
    let mut carried = [0; MAX_LINE];
    let mut length = 0;
    let mut number = 0;

    loop {
        let mut rest = match input.read(buffer) {
            Ok(0) => return Ok(()),
            Ok(size) => &buffer[..size],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => return Ok(()),
            Err(error) => return Err(error.into()),
        };

        while !rest.is_empty() {
            let end = memchr::memchr(b'\n', rest);
            let mut line = &rest[..end.unwrap_or(rest.len())];
            rest = &rest[end.map_or(rest.len(), |end| end + 1)..];
            if length > 0 || end.is_none() {
                let room = &mut carried[length.min(MAX_LINE)..];
                let fitting = room.len().min(line.len());
                room[..fitting].copy_from_slice(&line[..fitting]);
                length += line.len();
                if end.is_none() {
                    break;
                }
                line = &carried[..std::mem::take(&mut length).min(MAX_LINE)];
            }
            number += 1;
            each(parse_line(line).ok_or(Error::Malformed(number))?);
        }
    }
}

/// `55d0c0a00000-55d0c0a22000 r-xp 00002000 fe:01 1234     /usr/bin/some program`
fn parse_line(line: &[u8]) -> Option<Mapping<'_>> {
    let rest = &mut &line[..];
    let start = number::<16>(rest, b'-')?;
    let end = number::<16>(rest, b' ')?;
    let (&permissions, after) = rest.split_first_chunk()?;
    *rest = after.strip_prefix(b" ")?;
    let offset = number::<16>(rest, b' ')?;
    let device = (
        number::<16>(rest, b':')?.try_into().ok()?,
        number::<16>(rest, b' ')?.try_into().ok()?,
    );
    let inode = number::<10>(rest, b' ')?;
    let path = if line.len() >= MAX_LINE {
        TOO_LONG
    } else {
        rest.trim_ascii_start()
    };
    (start <= end).then_some(Mapping {
        start,
        end,
        permissions,
        offset,
        device,
        inode,
        path,
    })
}

/// Takes a number and the `mark` after it, unless the line ends there.
#[inline]
fn number<const RADIX: u32>(rest: &mut &[u8], mark: u8) -> Option<u64> {
    let mut value = 0u64;
    let mut digits = 0;
    for &byte in rest.iter().take_while(|&&byte| byte != mark) {
        value = value
            .checked_mul(RADIX.into())?
            .checked_add(char::from(byte).to_digit(RADIX)?.into())?;
        digits += 1;
    }
    *rest = rest.get(digits + 1..).unwrap_or_default();
    (digits > 0).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(input: impl Read, buffer_size: usize) -> Result<Vec<String>, Error> {
        let mut lines = Vec::new();
        parse(
            input,
            &mut vec![0; buffer_size],
            |Mapping {
                 start,
                 end,
                 permissions,
                 offset,
                 device,
                 inode,
                 path,
             }| {
                let permissions = permissions.escape_ascii();
                let path = path.escape_ascii();
                lines.push(format!(
                    "{start:x}-{end:x} {permissions} {offset:x} {device:?} {inode} <{path}>"
                ));
            },
        )?;
        Ok(lines)
    }

    #[test]
    fn every_buffer_size_gives_the_same_mappings() {
        let long = "/d".repeat(2000);
        let too_long = "/d".repeat(9000);
        let text = format!(
            "00400000-0040b000 r-xp 00001000 fe:1a 18446744073709551615   /opt/my tools/a b \n\
             7f00-7f10 rw-s 00000000 103:02 7 /tmp/gone (deleted)\n\
             7f10-7f20 rwxp 00000000 00:00 0 \n\
             7f20-7f30 ---p 00000000 00:00 0\n\
             1-2 r--p 0 0:0 1 {long}\n\
             2-3 r--p 0 0:0 1 {too_long}\n\
             ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0                  [vsyscall]\n"
        );
        let expected = [
            "400000-40b000 r-xp 1000 (254, 26) 18446744073709551615 </opt/my tools/a b >",
            "7f00-7f10 rw-s 0 (259, 2) 7 </tmp/gone (deleted)>",
            "7f10-7f20 rwxp 0 (0, 0) 0 <>",
            "7f20-7f30 ---p 0 (0, 0) 0 <>",
            &format!("1-2 r--p 0 (0, 0) 1 <{long}>"),
            "2-3 r--p 0 (0, 0) 1 <//toolong>",
            "ffffffffff600000-ffffffffff601000 --xp 0 (0, 0) 0 <[vsyscall]>",
        ];
        for size in (1..=1024).chain([1 << 16]) {
            assert_eq!(
                lines(text.as_bytes(), size).unwrap(),
                expected,
                "with a buffer of {size}"
            );
        }
    }

    #[test]
    fn numbers_that_overflow_and_other_text_are_errors() {
        let faults = [
            "10000000000000000-2 r-xp 0 0:0 0",
            "1-2 r-xp 0 100000000:0 0",
            "1-2 r-xp 0 0:0 18446744073709551616",
            "2-1 r-xp 0 0:0 0",
            "1-2 r-xp 0 0:0",
            "1-2 r-x 0 0:0 0",
            "",
        ];
        for fault in faults {
            let text = format!("1-2 r-xp 0 0:0 0\n{fault}\n");
            assert!(
                matches!(lines(text.as_bytes(), 7), Err(Error::Malformed(2))),
                "{fault}"
            );
        }
    }

    #[test]
    fn a_process_that_exits_midway_gives_its_whole_lines() {
        struct Gone;
        impl Read for Gone {
            fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
                Err(io::Error::from_raw_os_error(libc::ESRCH))
            }
        }
        let cut = &b"1-2 r-xp 0 0:0 0 /a\n3-4 r-xp 0 0:0 0 /half a pa"[..];
        assert_eq!(
            lines(cut.chain(Gone), 16).unwrap(),
            ["1-2 r-xp 0 (0, 0) 0 </a>"]
        );

        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .spawn()
            .unwrap();
        let maps = std::fs::File::open(format!("/proc/{}/maps", child.id())).unwrap();
        let mut after_exit = 0;
        let parsed = parse(maps, &mut [0; 64], |_| {
            child.kill().unwrap();
            child.wait().unwrap();
            after_exit += 1;
        });
        assert!(parsed.is_ok() && after_exit > 0, "{parsed:?}");
    }
}
