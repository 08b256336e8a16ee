//! Asks /proc/PID/maps for its executable mappings alone, with the `PROCMAP_QUERY` ioctl of Linux
//! 6.11.
//!
//! Reading the file costs what the kernel takes to format every line, and only about one in five is
//! executable.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use super::maps::{MAX_PATH, Mapping};

/// `struct procmap_query` of `linux/fs.h`.
#[repr(C)]
#[derive(Default)]
struct Query {
    size: u64,
    query_flags: u64,
    query_address: u64,
    start: u64,
    end: u64,
    flags: u64,
    page_size: u64,
    offset: u64,
    inode: u64,
    major: u32,
    minor: u32,
    name_size: u32,
    build_id_size: u32,
    name_address: u64,
    build_id_address: u64,
}

const REQUEST: libc::Ioctl = libc::_IOWR::<Query>(b'f' as u32, 17);
const EXECUTABLE: u64 = 0x04;
const COVERING_OR_NEXT: u64 = 0x10;

/// Calls `each` for every executable mapping. On an error, as from an older kernel, the file has to
/// be read instead.
pub fn executable(maps: &File, mut each: impl FnMut(Mapping)) -> io::Result<()> {
    let mut name = [0u8; MAX_PATH];
    let mut address = 0;
    loop {
        let mut query = Query {
            size: size_of::<Query>() as u64,
            query_flags: EXECUTABLE | COVERING_OR_NEXT,
            query_address: address,
            name_size: name.len() as u32,
            name_address: name.as_mut_ptr() as u64,
            ..Query::default()
        };
        // SAFETY: the kernel writes one `Query`, and at most `name_size` bytes at `name_address`.
        if unsafe { libc::ioctl(maps.as_raw_fd(), REQUEST, &mut query) } < 0 {
            let error = io::Error::last_os_error();
            return if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH)) {
                Ok(())
            } else {
                Err(error)
            };
        }
        let Query {
            start,
            end,
            flags,
            offset,
            inode,
            major,
            minor,
            name_size,
            ..
        } = query;
        let permissions = std::array::from_fn(|bit| {
            if flags >> bit & 1 == 1 {
                b"rwxs"[bit]
            } else {
                b"---p"[bit]
            }
        });
        let path = &name[..(name_size as usize).saturating_sub(1)];
        each(Mapping {
            start,
            end,
            permissions,
            offset,
            device: (major, minor),
            inode,
            path,
        });
        address = end;
    }
}

/// The range of the mapping that holds `address`, and its permissions as `PROT_*` bits. An older
/// kernel fails with `ENOTTY`.
pub fn covering(maps: &File, address: u64) -> io::Result<(std::ops::Range<u64>, i32)> {
    let mut query = Query {
        size: size_of::<Query>() as u64,
        query_address: address,
        ..Query::default()
    };
    // SAFETY: the kernel writes one `Query`.
    if unsafe { libc::ioctl(maps.as_raw_fd(), REQUEST, &mut query) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((query.start..query.end, query.flags as i32 & 7))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_query_gives_what_the_text_does() {
        let maps = File::open("/proc/self/maps").unwrap();
        let mut asked = Vec::new();
        let mut read = Vec::new();
        match executable(&maps, |mapping| asked.push(format!("{mapping:?}"))) {
            Err(error) => {
                assert_eq!(
                    error.raw_os_error(),
                    Some(libc::ENOTTY),
                    "only an older kernel may refuse"
                );
                let why = "PROCMAP_QUERY needs Linux 6.11";
                assert!(
                    std::env::var_os("CI").is_none(),
                    "{why}, and CI skips nothing"
                );
                // Unlike `eprintln!`, this is not captured by the test harness.
                let name = "the_query_gives_what_the_text_does";
                return writeln!(io::stderr(), "SKIPPED {name}: {why}").unwrap();
            }
            Ok(()) => assert!(asked.len() >= 2),
        }
        // x86's legacy page is in every process's text, but is no mapping of its own.
        let wanted =
            |mapping: &Mapping| mapping.permissions[2] == b'x' && mapping.path != b"[vsyscall]";
        let parsed = crate::recorder::maps::parse(maps, &mut [0; 4096], |it| {
            read.extend(wanted(&it).then(|| format!("{it:?}")))
        });
        assert_eq!((parsed.ok(), asked), (Some(()), read));
    }
}
