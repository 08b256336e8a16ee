//! The records for what was there before the recording began: processes, their mappings, and the
//! kernel.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::{AsRawFd, FromRawFd};

use pmuscope_shared::perfdata::layout::{kind, misc};
use pmuscope_shared::perfdata::{Encoder, FileOffset, Mmap, Origin, RuntimeAddress, Task};

use super::maps::{self, Mapping};
use super::query;
use crate::machine::Machine;

/// The name that perf knows the kernel's own text by.
pub const KERNEL: &str = "[kernel.kallsyms]";

/// Makes records from /proc, with one buffer for all processes.
pub struct Describer {
    encoder: Encoder,
    /// Describe all mappings, not only the executable ones.
    data: bool,
    buffer: Vec<u8>,
}

impl Describer {
    pub fn new(encoder: Encoder, data: bool) -> Self {
        Describer {
            encoder,
            data,
            buffer: vec![0; 1 << 16],
        }
    }

    /// Appends the threads and mappings of a process to `out`, and gives how many records that is.
    /// A process that has ended is no error.
    pub fn process(
        &mut self,
        machine: &Machine,
        pid: i32,
        out: &mut Vec<u8>,
    ) -> Result<usize, maps::Error> {
        let Ok(directory) = File::open(machine.proc.join(format!("{pid}/task"))) else {
            return Ok(0);
        };

        // The directory has a link for each thread, besides `.` and `..`. Most processes have one,
        // and need no listing.
        let alone = std::os::unix::fs::MetadataExt::nlink(&directory.metadata()?) == 3;
        let encoder = self.encoder;
        let mut records = 0;
        let threads = if alone {
            vec![pid]
        } else {
            machine.threads(pid)
        };

        for &tid in &threads {
            let pid = pid as u32;
            let tid = tid as u32;
            let Ok(size) =
                open_in(&directory, tid, "comm").and_then(|mut file| file.read(&mut self.buffer))
            else {
                continue;
            };

            if tid != pid {
                encoder.fork(
                    out,
                    0,
                    Task {
                        pid,
                        tid,
                        parent_pid: pid,
                        parent_tid: pid,
                    },
                    false,
                );
            }
            encoder.comm(
                out,
                Origin {
                    pid,
                    tid,
                    ..Origin::default()
                },
                self.buffer[..size].trim_ascii_end(),
                false,
            );
            records += 1 + usize::from(tid != pid);
        }

        // The first thread has no mappings left if it has ended before the others.
        for tid in [pid]
            .into_iter()
            .chain(threads.last().copied().filter(|&last| last != pid))
        {
            let maps = match open_in(&directory, tid as u32, "maps") {
                Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH)) => {
                    continue;
                }
                opened => opened?,
            };
            let mappings = self.mappings(maps, pid as u32, out)?;
            records += mappings;
            if mappings > 0 {
                break;
            }
        }
        Ok(records)
    }

    fn mappings(&mut self, maps: File, pid: u32, out: &mut Vec<u8>) -> Result<usize, maps::Error> {
        let encoder = self.encoder;
        let data = self.data;
        let start = out.len();
        let add = |mapping: Mapping, count: &mut usize, out: &mut Vec<u8>| {
            if data || mapping.permissions[2] == b'x' {
                mapping_record(encoder, pid, mapping, out);
                *count += 1;
            }
        };
        let mut asked = 0;
        let mut read = 0;
        if !data && query::executable(&maps, |mapping| add(mapping, &mut asked, out)).is_ok() {
            return Ok(asked);
        }
        out.truncate(start);
        maps::parse(maps, &mut self.buffer, |mapping| {
            add(mapping, &mut read, out)
        })?;
        Ok(read)
    }

    /// Appends the mappings of the kernel and its modules. Gives `false` if their addresses are
    /// hidden from this user.
    pub fn kernel(&self, machine: &Machine, out: &mut Vec<u8>) -> bool {
        let Some((symbol, start, end)) = kernel_text(machine) else {
            return false;
        };
        let mut map = |path: String, start, size, offset| {
            let start = RuntimeAddress(start);
            let offset = FileOffset(offset);
            self.encoder.mmap(
                out,
                Origin::default(),
                &Mmap {
                    pid: None,
                    start,
                    size,
                    offset,
                    path: path.as_bytes(),
                    build_id: None,
                },
            );
        };
        map(format!("{KERNEL}{symbol}"), start, end - start, start);
        for line in machine.read_proc("modules").unwrap_or_default().lines() {
            if let [name, size, _, _, _, address, ..] = line.split(' ').collect::<Vec<_>>()[..]
                && let (Ok(size), Ok(start @ 1..)) = (
                    size.parse(),
                    u64::from_str_radix(address.trim_start_matches("0x"), 16),
                )
            {
                map(format!("[{name}]"), start, size, 0);
            }
        }
        true
    }
}

/// Opens a thread's file without walking /proc again.
fn open_in(tasks: &File, tid: u32, name: &str) -> io::Result<File> {
    let path = CString::new(format!("{tid}/{name}"))?;
    // SAFETY: the path ends in a NUL, and a descriptor that `openat` gives has no other owner.
    match unsafe {
        libc::openat(
            tasks.as_raw_fd(),
            path.as_ptr(),
            libc::O_RDONLY | libc::O_CLOEXEC,
        )
    } {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: as above.
        fd => Ok(unsafe { File::from_raw_fd(fd) }),
    }
}

/// Appends the MMAP2 record that the kernel would have written.
fn mapping_record(encoder: Encoder, pid: u32, mapping: Mapping, out: &mut Vec<u8>) {
    let Mapping {
        start,
        end,
        permissions,
        offset,
        device: (major, minor),
        inode,
        path,
    } = mapping;

    // The letters of "rwx" are in the order of the bits PROT_READ, PROT_WRITE and PROT_EXEC.
    let protection: u32 = (0..3)
        .filter(|&bit| permissions[bit] != b'-')
        .map(|bit| 1 << bit)
        .sum();
    let sharing = if permissions[3] == b's' {
        libc::MAP_SHARED
    } else {
        libc::MAP_PRIVATE
    } as u32;
    let mut flags = misc::USER;
    if permissions[2] != b'x' {
        flags |= misc::MMAP_DATA;
    }

    let path = if path.is_empty() { b"//anon" } else { path };
    encoder.side_band(
        out,
        kind::MMAP2,
        flags,
        Origin {
            pid,
            tid: pid,
            ..Origin::default()
        },
        |out| {
            let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
            let words = [
                pair(pid, pid),
                start,
                end - start,
                offset,
                pair(major, minor),
                inode,
                0,
                pair(protection, sharing),
            ];
            out.extend(words.map(u64::to_le_bytes).as_flattened());
            out.extend(path);
            out.resize(out.len() + 8 - path.len() % 8, 0);
        },
    );
}

/// The symbol at the start of the kernel's text, its address, and the text's end.
fn kernel_text(machine: &Machine) -> Option<(String, u64, u64)> {
    let mut start = None;
    for line in BufReader::new(File::open(machine.proc.join("kallsyms")).ok()?)
        .lines()
        .map_while(Result::ok)
    {
        let Some(name @ ("_text" | "_stext" | "_etext")) = line.rsplit(' ').next() else {
            continue;
        };
        let address = u64::from_str_radix(line.split(' ').next()?, 16)
            .ok()
            .filter(|&address| address != 0)?;
        match (name, start) {
            ("_etext", first) => {
                return first
                    .filter(|(_, start)| *start < address)
                    .map(|(name, start)| (name, start, address));
            }
            ("_stext", Some(first)) => start = Some(first),
            _ => start = Some((name.to_string(), address)),
        }
    }
    None
}
