//! Demangles C++ and Rust symbols.

use std::fmt::{self, Write};

/// Both mangling schemes have back references, so a short symbol can expand to gigabytes of text.
const MAX_DEMANGLED_BYTES: usize = 16 << 10;

/// The C++ or Rust name that `symbol` stands for. Returns `symbol` itself if it is not mangled, or
/// if the name is too long or too deeply nested.
pub fn demangle(symbol: &str) -> String {
    // What follows an at sign is a version, or `plt`.
    let (mangled, suffix) = symbol.split_at(symbol.find('@').unwrap_or(symbol.len()));
    demangle_rust_or_cpp(mangled).map_or_else(|| symbol.into(), |name| name + suffix)
}

fn demangle_rust_or_cpp(symbol: &str) -> Option<String> {
    // Without the prefix checks, a plain name could parse as mangled: `f` would become `float`.
    let mut name = BoundedString(String::new());
    if symbol.starts_with('_')
        && let Ok(rust) = rustc_demangle::try_demangle(symbol)
    {
        write!(name, "{rust:#}").ok()?;
    } else if symbol.starts_with("_Z") {
        let cpp = cpp_demangle::Symbol::new(symbol).ok()?;
        cpp.structured_demangle(&mut name, &Default::default())
            .ok()?;
    } else {
        return None;
    }
    Some(name.0)
}

/// A string that refuses to grow past [`MAX_DEMANGLED_BYTES`].
struct BoundedString(String);

impl Write for BoundedString {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_DEMANGLED_BYTES {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn cpp_and_rust_are_demangled_and_c_is_left() {
        let names = [
            "_ZN2ns4sortEPii",
            "_ZN4core3fmt5write17h0123456789abcdefE",
            "f",
            "_Zebra",
            "_Znwm@plt",
        ];
        assert_eq!(
            names.map(super::demangle),
            [
                "ns::sort(int*, int)",
                "core::fmt::write",
                "f",
                "_Zebra",
                "operator new(unsigned long)@plt"
            ]
        );
    }
}
