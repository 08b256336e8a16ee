//! Parses the symbol lists that come as text: the kernel's kallsyms and JIT compilers' perf maps.

use super::index::Symbols;

/// kallsyms gives no sizes, so without a limit its last function would cover every higher address.
const MAX_KERNEL_FUNCTION_SIZE: u64 = 1 << 16;

/// A line of kallsyms: `ADDRESS KIND NAME [MODULE]`.
struct KallsymsLine<'a> {
    address: u64,
    /// The symbol's type, as the letter that `nm` prints.
    kind: u8,
    name: &'a [u8],
    module: Option<&'a [u8]>,
}

impl<'a> KallsymsLine<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (address, rest) = split_word(line);
        let (kind, rest) = split_word(rest);
        let (name, rest) = split_word(rest);

        let &[kind] = kind else {
            return None;
        };
        if !kind.is_ascii_alphabetic() || name.is_empty() {
            return None;
        }

        let module = match rest {
            [b'[', module @ .., b']'] => Some(module),
            _ => None,
        };
        Some(KallsymsLine {
            address: hex(address)?,
            kind,
            name,
            module,
        })
    }
}

/// Whether the first non-empty line of `start` is in the format of kallsyms.
pub(super) fn is_kallsyms(start: &[u8]) -> bool {
    let Some(line) = lines(start).next() else {
        return false;
    };

    // The kernel pads addresses to the width of a pointer.
    let (address, _) = split_word(line);
    matches!(address.len(), 8 | 16) && KallsymsLine::parse(line).is_some()
}

/// The pid in the name of a JIT compiler's map, `perf-PID.map`.
pub(super) fn jit_pid(path: &str) -> Option<u32> {
    let file_name = path.rsplit('/').next()?;
    let pid = file_name.strip_prefix("perf-")?.strip_suffix(".map")?;
    pid.parse().ok()
}

/// The functions in kallsyms. Returns `None` if the kernel hid their addresses by printing zeros.
pub(super) fn kallsyms(content: &[u8]) -> Option<Symbols> {
    let mut symbols = Symbols::default();
    for line in lines(content).filter_map(KallsymsLine::parse) {
        symbols.note_anchor(line.name, line.address);
        let is_code = matches!(line.kind, b't' | b'T' | b'w' | b'W');
        if line.address == 0 || !is_code {
            continue;
        }

        // Among aliases perf shows the last, which is the one that reaches to the next address.
        symbols.add_latest(content, line.name, line.address, 0);
        if let Some(module) = line.module {
            symbols.note_kernel_module(module, line.address);
        }
    }

    symbols
        .sorted(|address| address.saturating_add(MAX_KERNEL_FUNCTION_SIZE))
        .unless_empty()
}

/// The functions in a perf map, whose lines are `START SIZE NAME`. A name may contain spaces.
/// Returns `None` if no line has that form.
pub(super) fn jit_map(content: &[u8]) -> Option<Symbols> {
    let mut symbols = Symbols::default();
    for line in lines(content) {
        let (address, rest) = split_word(line);
        let (size, name) = split_word(rest);
        if let Some(address) = hex(address)
            && let Some(size) = hex(size)
            && size > 0
            && !name.is_empty()
        {
            symbols.add_latest(content, name, address, size);
        }
    }

    symbols.sorted(|address| address).unless_empty()
}

/// The non-empty lines. They are slices of `content`, because a name is stored as its position.
fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    let byte_order_mark = "\u{feff}".as_bytes();
    let content = content.strip_prefix(byte_order_mark).unwrap_or(content);
    content
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}

/// The first word, and the text after the white space that ends it.
fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let end = text.iter().position(u8::is_ascii_whitespace);
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

fn hex(word: &[u8]) -> Option<u64> {
    let digits = word.strip_prefix(b"0x").unwrap_or(word);
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::VirtualAddress;

    fn names(symbols: Option<Symbols>, text: &str, addresses: [u64; 3]) -> [Option<String>; 3] {
        let symbols = symbols.unwrap();
        addresses.map(|at| {
            let symbol = symbols.find(text.as_bytes(), VirtualAddress(at))?;
            Some(String::from_utf8_lossy(symbol.name).into())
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
    fn among_the_kernels_aliases_the_last_is_kept() {
        let text = "c0001000 T fill\nc0001000 t __early_fill\nc0001100 T copy\n";
        let addresses = [0xc000_1000, 0xc000_10ff, 0xc000_1100];
        let found = names(kallsyms(text.as_bytes()), text, addresses).map(Option::unwrap);
        assert_eq!(found, ["__early_fill", "__early_fill", "copy"]);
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
