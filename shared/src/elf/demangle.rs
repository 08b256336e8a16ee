//! Symbols as their authors wrote them.

/// The C++ or Rust name that `symbol` stands for, or else `symbol`.
pub fn demangle(symbol: &str) -> String {
    // A name that is not mangled can still parse as a C++ type: `f` would become `float`.
    let cpp = || symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok()).flatten();
    let rust = rustc_demangle::try_demangle(symbol).ok().filter(|_| symbol.starts_with('_'));
    rust.map(|name| format!("{name:#}")).or_else(cpp).unwrap_or_else(|| symbol.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn cpp_and_rust_are_demangled_and_c_is_left() {
        let names = ["_ZN2ns4sortEPii", "_ZN4core3fmt5write17h0123456789abcdefE", "f", "_Zebra"];
        assert_eq!(names.map(super::demangle), ["ns::sort(int*, int)", "core::fmt::write", "f", "_Zebra"]);
    }
}
