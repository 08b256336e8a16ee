//! The `jit-PID.dump` file of a JIT compiler: each function that it made, with its time, its code
//! and its source lines.
//!
//! One address can hold several functions in turn. So a function is known by the place of its code
//! in this file, and a pass maps that place when the function is made.

use std::ops::Range;

use foldhash::HashMap;

use super::Arch;
use super::index::Symbols;

const MAGIC: &[u8] = b"DTiJ";
/// The header's flag for times that are the CPU's own counter.
const ARCH_TIMESTAMP: u64 = 1;
/// A record starts with its kind, its size and its time.
const RECORD_HEAD: usize = 16;
const CODE_LOAD: u32 = 0;
const CODE_MOVE: u32 = 1;
const DEBUG_INFO: u32 = 2;

/// A function that became executable at an address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CodeLoad {
    /// In nanoseconds of `CLOCK_MONOTONIC`, unless the dump [tells
    /// otherwise](JitDump::is_monotonic).
    pub time: u64,
    pub address: u64,
    pub size: u64,
    /// Where its code is in the dump.
    pub offset: u64,
}

/// The source line of the code from `offset` up to the next entry, within one function.
struct LineEntry {
    offset: u64,
    function_end: u64,
    line: u32,
    /// The place of the file's name in the dump.
    file: Range<usize>,
}

pub(crate) struct JitDump {
    /// In the order of the file.
    pub loads: Vec<CodeLoad>,
    pub is_monotonic: bool,
    pub(super) arch: Option<Arch>,
    /// In order of offset.
    lines: Vec<LineEntry>,
}

/// The pid in the name `jit-PID.dump`.
pub(crate) fn pid_in_name(path: &str) -> Option<u32> {
    let name = path.rsplit('/').next()?;
    name.strip_prefix("jit-")?
        .strip_suffix(".dump")?
        .parse()
        .ok()
}

pub(super) fn is_jitdump(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// The place of the text that starts at `at` and ends before a NUL.
fn text_at(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    Some(at..at + memchr::memchr(0, bytes.get(at..)?)?)
}

struct Parser<'a> {
    content: &'a [u8],
    dump: JitDump,
    symbols: Symbols,
    /// The last load of each function, by the compiler's number for it.
    by_index: HashMap<u64, CodeLoad>,
    /// The record of lines for the function that is about to be loaded at each address.
    announced: HashMap<u64, Range<usize>>,
}

impl JitDump {
    /// Reads the whole records. The last may be cut short, since the compiler may still be writing.
    pub(super) fn parse(content: &[u8]) -> Option<(JitDump, Symbols)> {
        let dump = JitDump {
            loads: Vec::new(),
            is_monotonic: u64_at(content, 32)? & ARCH_TIMESTAMP == 0,
            arch: match u32_at(content, 12)? as u16 {
                3 => Some(Arch::X86),
                62 => Some(Arch::X86_64),
                183 => Some(Arch::Aarch64),
                _ => None,
            },
            lines: Vec::new(),
        };
        let mut parser = Parser {
            content,
            dump,
            symbols: Symbols::default(),
            by_index: HashMap::default(),
            announced: HashMap::default(),
        };

        let mut start = u32_at(content, 8)? as usize;
        while let Some(size) = start.checked_add(4).and_then(|at| u32_at(content, at))
            && (RECORD_HEAD..=content.len() - start).contains(&(size as usize))
        {
            parser.record(start..start + size as usize);
            start += size as usize;
        }
        Some((parser.dump, parser.symbols.sorted(|address| address)))
    }

    pub(super) fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    /// The file and line of the code at `offset` of the dump, whose bytes are `content`.
    pub(super) fn line_at(&self, content: &[u8], offset: u64) -> Option<(String, u32)> {
        let before = &self.lines[..self.lines.partition_point(|entry| entry.offset <= offset)];
        let entry = before.last().filter(|entry| offset < entry.function_end)?;
        let file = String::from_utf8_lossy(&content[entry.file.clone()]);
        // Node.js names an ES module by its URL.
        Some((file.trim_start_matches("file://").into(), entry.line))
    }
}

impl Parser<'_> {
    /// Takes in the record at this place. One that is shorter than its fields is passed over.
    fn record(&mut self, place: Range<usize>) -> Option<()> {
        let bytes = &self.content[..place.end];
        let time = u64_at(bytes, place.start + 8)?;
        let word = |number: usize| u64_at(bytes, place.start + RECORD_HEAD + 8 * number);

        match u32_at(bytes, place.start)? {
            CODE_LOAD => {
                let name = text_at(bytes, place.start + RECORD_HEAD + 40)?;
                let offset = name.end as u64 + 1;
                let load = CodeLoad {
                    time,
                    address: word(2)?,
                    size: word(3).filter(|&size| size > 0 && size <= place.end as u64 - offset)?,
                    offset,
                };
                self.symbols.add(
                    self.content,
                    &self.content[name.clone()],
                    offset,
                    load.size,
                    0,
                );
                self.by_index.insert(word(4)?, load);
                self.dump.loads.push(load);
                if let Some(lines) = self.announced.remove(&load.address) {
                    self.add_lines(lines, load, name);
                }
            }
            CODE_MOVE => {
                let moved = CodeLoad {
                    time,
                    address: word(3)?,
                    ..*self.by_index.get(&word(5)?)?
                };
                self.dump.loads.push(moved);
            }
            DEBUG_INFO => {
                self.announced.insert(word(0)?, place);
            }
            _ => {}
        }
        Some(())
    }

    /// Adds the entries of the record at `place`, which tell the lines of `load`. `function` is the
    /// place of its name.
    fn add_lines(
        &mut self,
        place: Range<usize>,
        load: CodeLoad,
        function: Range<usize>,
    ) -> Option<()> {
        const SAME_FILE: &[u8] = b"\xff";
        let is_v8 = self.is_v8();
        let bytes = &self.content[..place.end];
        let mut at = place.start + RECORD_HEAD + 16;
        let mut file = 0..0;
        let mut entries = Vec::new();
        for _ in 0..u64_at(bytes, at - 8)? {
            let mut name = text_at(bytes, at + 16)?;
            if is_v8 && v8::is_freed(&bytes[name.start..]) {
                file = v8::script_of(self.content, function.clone())?;
                name.end = name.start + file.len();
                let remains = bytes.get(name.start..=name.end)?;
                if !v8::are_remains_of(remains, &self.content[file.clone()]) {
                    return None;
                }
            } else if &bytes[name.clone()] != SAME_FILE {
                file = name.clone();
            }
            entries.push((u64_at(bytes, at)?, u32_at(bytes, at + 8)?, file.clone()));
            at = name.end + 1;
        }

        entries.sort_by_key(|(address, ..)| *address);
        for (address, line, file) in entries {
            // V8 adds the size of the ELF header that `perf inject` puts before the code.
            let distance =
                address
                    .wrapping_sub(load.address)
                    .wrapping_sub(if is_v8 { 64 } else { 0 });
            if distance < load.size && line > 0 {
                self.dump.lines.push(LineEntry {
                    offset: load.offset + distance,
                    function_end: load.offset + load.size,
                    line,
                    file,
                });
            }
        }
        Some(())
    }

    /// V8 fills the unused field of the header with this.
    fn is_v8(&self) -> bool {
        u32_at(self.content, 16) == Some(0xdead_beef)
    }
}

/// The V8 of Node.js 24 and before frees a script's name before it writes it into a line entry. The
/// entry then has the name's length, but starts with two of the allocator's words.
mod v8 {
    use std::ops::Range;

    const OVERWRITTEN_BYTES: usize = 16;

    /// Whether a name starts with a pointer, whose two highest bytes are zero.
    pub fn is_freed(name: &[u8]) -> bool {
        name.get(6..8) == Some(&[0, 0])
    }

    /// The place of the script's path in a function's name, as in `JS:*hot /app/work.js:1:13`.
    pub fn script_of(content: &[u8], function: Range<usize>) -> Option<Range<usize>> {
        let name = &content[function.clone()];
        let starts = [&b" /"[..], b" file://"].into_iter();
        let space = starts
            .filter_map(|start| memchr::memmem::find(name, start))
            .min()?;
        let end = memchr::memrchr_iter(b':', name).nth(1)?;
        (space < end).then(|| function.start + space + 1..function.start + end)
    }

    /// Whether a freed name, with its NUL, was `script`. That of an inlined function may be
    /// another.
    pub fn are_remains_of(remains: &[u8], script: &[u8]) -> bool {
        let kept = OVERWRITTEN_BYTES.min(script.len());
        remains[kept..].strip_suffix(&[0]) == Some(&script[kept..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A dump of V8's with one function of `/app/sources/work.js`, whose lines 3 and 4 are said to
    /// be in `file`.
    fn lines_of(file: &[u8]) -> Vec<Option<(String, u32)>> {
        let words = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
        let record = |kind: u32, body: Vec<u8>| {
            let size = (RECORD_HEAD + body.len()) as u64;
            [words(&[u64::from(kind) | size << 32, 0]), body].concat()
        };
        let entry =
            |distance: u64, line| [&words(&[0x1000 + 64 + distance, line]), file, b"\0"].concat();
        let mut content = [MAGIC, &[1, 0, 0, 0]].concat();
        content.extend(words(&[40 | 62 << 32, 0xdead_beef, 0, 0]));
        let entries = [words(&[0x1000, 2]), entry(0, 3), entry(4, 4)];
        content.extend(record(DEBUG_INFO, entries.concat()));
        let mut load = words(&[0, 0x1000, 0x1000, 8, 1]);
        load.extend(b"JS:*get hot /app/sources/work.js:1:13\0");
        load.extend([0x90; 8]);
        content.extend(record(CODE_LOAD, load));

        let (dump, _) = JitDump::parse(&content).unwrap();
        let start = dump.loads[0].offset;
        [0, 4].map(|at| dump.line_at(&content, start + at)).into()
    }

    #[test]
    fn a_file_name_that_v8_had_freed_is_taken_from_the_function_or_is_unknown() {
        let own = [3, 4].map(|line| Some(("/app/sources/work.js".to_owned(), line)));
        assert_eq!(lines_of(b"/app/sources/work.js"), own);
        assert_eq!(
            lines_of(b".'Y`\x05\0\0\0\x1cr\xc3\x8e\x1c$\xaf\x17k.js"),
            own
        );
        assert_eq!(
            lines_of(b"Fh\x01\0\0\0\0\0\x1cr\xc3\x8e\x1c$\xaf\x17k.js"),
            own
        );

        let of_other_scripts: [&[u8]; 2] = [
            b".'Y`\x05\0\0\0\x1cr\xc3\x8e\x1c$\xaf\x17x.js",
            b".'Y`\x05\0\0\0\x1cr\xc3\x8e\x1c$\xaf\x17longer.js",
        ];
        for freed in of_other_scripts {
            assert_eq!(lines_of(freed), [None, None]);
        }
    }
}
