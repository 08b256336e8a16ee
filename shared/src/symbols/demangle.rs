//! Symbols as their authors wrote them.

use std::fmt::{self, Write};

/// Both schemes refer back to earlier parts of a name, so a short symbol can stand for gigabytes of text.
const LONGEST_NAME: usize = 16 << 10;

/// The C++ or Rust name that `symbol` stands for. If there is none, or it is too long or too deep, `symbol`.
pub fn demangle(symbol: &str) -> String {
    let mut name = Bounded(String::new());
    let written = match rustc_demangle::try_demangle(symbol) {
        // A name that is not mangled can still parse as if it were: `f` would become `float`.
        Ok(rust) if symbol.starts_with('_') => write!(name, "{rust:#}").is_ok(),
        _ if symbol.starts_with("_Z") => cpp_demangle::Symbol::new(symbol).is_ok_and(|cpp| {
            cpp.structured_demangle(&mut name, &Default::default())
                .is_ok()
        }),
        _ => false,
    };
    if written { name.0 } else { symbol.into() }
}

/// Text that fails to grow past [`LONGEST_NAME`].
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_NAME {
            Err(fmt::Error)
        } else {
            self.0.write_str(text)
        }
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
        ];
        assert_eq!(
            names.map(super::demangle),
            ["ns::sort(int*, int)", "core::fmt::write", "f", "_Zebra"]
        );
    }
}
