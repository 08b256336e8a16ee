//! Symbols that come as text: the kernel's kallsyms, and the map in which a JIT compiler names its output.

use super::symbols::Symbols;

/// The list has no sizes, and nothing in it bounds its last function.
const LONGEST_KERNEL_FUNCTION: u64 = 1 << 16;

/// Whether the first line of a text that is not empty is one of kallsyms.
pub(super) fn is_kallsyms(start: &[u8]) -> bool {
    let has_whole_address = |line: &&[u8]| matches!(word(line).0.len(), 8 | 16);
    lines(start)
        .next()
        .filter(has_whole_address)
        .and_then(kallsyms_line)
        .is_some()
}

/// The pid in the name of a JIT compiler's map, `perf-PID.map`.
pub(super) fn jit_pid(path: &str) -> Option<u32> {
    path.rsplit('/')
        .next()?
        .strip_prefix("perf-")?
        .strip_suffix(".map")?
        .parse()
        .ok()
}

/// `None` if the kernel hid the addresses.
pub(super) fn kallsyms(content: &[u8]) -> Option<Symbols> {
    let mut symbols = Symbols::default();
    for (address, kind, name, module) in lines(content).filter_map(kallsyms_line) {
        symbols.note_anchor(name, address);
        if address != 0 && matches!(kind, b't' | b'T' | b'w' | b'W') {
            symbols.add(content, name, address, 0, u8::from(kind != b'T'));
            if let [b'[', module @ .., b']'] = module {
                symbols.note_kernel_module(module, address);
            }
        }
    }
    symbols
        .sorted(|address| address.saturating_add(LONGEST_KERNEL_FUNCTION))
        .unless_empty()
}

/// Lines of `START SIZE NAME`, where the name may have spaces. `None` if there is no such line.
pub(super) fn jit_map(content: &[u8]) -> Option<Symbols> {
    let mut symbols = Symbols::default();
    for line in lines(content) {
        let (address, rest) = word(line);
        let (size, name) = word(rest);
        if let (Some(address), Some(size @ 1..), [_, ..]) = (hex(address), hex(size), name) {
            symbols.add_latest(content, name, address, size);
        }
    }
    symbols.sorted(|address| address).unless_empty()
}

/// The address, the kind, the name, and what follows it.
fn kallsyms_line(line: &[u8]) -> Option<(u64, u8, &[u8], &[u8])> {
    let (address, rest) = word(line);
    let (&[kind], rest @ [_, ..]) = word(rest) else {
        return None;
    };
    let (name, rest) = word(rest);
    Some((
        hex(address).filter(|_| kind.is_ascii_alphabetic())?,
        kind,
        name,
        rest,
    ))
}

/// Those that are not empty. They stay parts of `content`, where the symbols' names are found again.
fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    let content = content
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(content);
    content
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}

/// The first word, and the text after the space that ends it.
fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = text.split_at(
        text.iter()
            .position(u8::is_ascii_whitespace)
            .unwrap_or(text.len()),
    );
    (word, rest.trim_ascii_start())
}

fn hex(word: &[u8]) -> Option<u64> {
    u64::from_str_radix(
        str::from_utf8(word.strip_prefix(b"0x").unwrap_or(word)).ok()?,
        16,
    )
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::VirtualAddress;

    fn names(symbols: Option<Symbols>, text: &str, addresses: [u64; 3]) -> [Option<String>; 3] {
        let symbols = symbols.unwrap();
        addresses.map(|at| {
            Some(
                String::from_utf8_lossy(symbols.find(text.as_bytes(), VirtualAddress(at))?.name)
                    .into(),
            )
        })
    }

    #[test]
    fn kallsyms_reads_the_same_with_any_line_ends() {
        for end in ["\n", "\r\n", "\r", " \n\n"] {
            let text = [
                "\u{feff}",
                "c0001000 T _text",
                "c0001100 t one\t[mod]",
                "c0001200 D data",
            ]
            .join(end);
            assert!(is_kallsyms(text.as_bytes()));
            let found = names(
                kallsyms(text.as_bytes()),
                &text,
                [0xc000_0fff, 0xc000_10ff, 0xc000_1100],
            );
            assert_eq!(found, [None, Some("_text".into()), Some("one".into())]);
        }
    }

    #[test]
    fn in_a_jit_map_the_last_code_at_an_address_is_kept() {
        let text = "1000 20 old\n0x1000 0x10 JS:*run a.js:1\nnot a line\n2000 8 _next\n";
        let found = names(jit_map(text.as_bytes()), text, [0x100f, 0x1010, 0x2000]);
        assert_eq!(
            found,
            [Some("JS:*run a.js:1".into()), None, Some("_next".into())]
        );
        assert!(jit_map(b"not a line").is_none());
    }
}
