//! Finding the function that a user names.

use std::cmp::Reverse;

use super::Symbolized;
use super::code::Function;
use crate::address::{ModuleId, Spot};

/// The most functions that an error lists.
pub(super) const MAX_SUGGESTIONS: usize = 8;

/// Why a name picks no function.
#[derive(Debug, thiserror::Error)]
pub enum FunctionError {
    #[error(
        "no function that ran has `{0}` in its name or at that offset. `--show functions` lists \
         them"
    )]
    Unknown(String),
    #[error("several functions match `{0}`; give more of the name, or an offset:\n{1}")]
    Ambiguous(String, String),
}

/// A spot in the function with this name, part of a name or offset. Without one, in the hottest
/// function.
pub(crate) fn find_function(
    symbolized: &Symbolized,
    wanted: Option<&str>,
    module: Option<ModuleId>,
) -> Result<Spot, FunctionError> {
    let mut all: Vec<&Function> = symbolized.functions_in(module).collect();
    all.sort_by_key(|function| Reverse(function.heat()));

    let wanted = wanted.unwrap_or_default();
    let offset = typed_offset(wanted);
    let tests: [&dyn Fn(&Function) -> bool; 3] = [
        &|it| offset.is_some_and(|offset| (it.begin..it.end).contains(&offset)),
        &|it| it.name.split('(').next() == Some(wanted) || it.symbol.as_deref() == Some(wanted),
        &|it| it.name.contains(wanted),
    ];
    for test in tests {
        let found: Vec<&Function> = all.iter().copied().filter(|it| test(it)).collect();
        match found[..] {
            [] => {}
            [function, ..] if found.len() == 1 || wanted.is_empty() => return Ok(function.spot()),
            _ => {
                let suggestions = found.iter().take(MAX_SUGGESTIONS).map(|function| {
                    let module = symbolized.module_name(function.module);
                    format!("  {} ({module} {:#x})", function.name, function.begin)
                });
                let suggestions = Vec::from_iter(suggestions).join("\n");
                return Err(FunctionError::Ambiguous(wanted.into(), suggestions));
            }
        }
    }
    Err(FunctionError::Unknown(wanted.into()))
}

/// The number in `0x1c40`.
pub(super) fn typed_offset(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}
