//! A kernel module's `.ko` file. It is not linked, so its code has addresses only once the kernel
//! has laid its sections out.

use foldhash::HashMap;
use object::{Object, ObjectSection, SectionIndex};

use super::index::holds_code;

pub(super) fn is_kernel_module(file: &object::File) -> bool {
    file.section_by_name(".modinfo").is_some()
}

/// How far each section of code is from the start of the loaded module. The kernel puts them one
/// after another, and keeps those that it frees after the module's start elsewhere.
pub(super) fn layout(file: &object::File) -> HashMap<SectionIndex, u64> {
    let mut starts = HashMap::default();
    let mut end = 0_u64;
    for section in file.sections().filter(holds_code) {
        let name = section.name_bytes().unwrap_or_default();
        // The kernel gives these a size of its own choice, so the place of what follows is unknown.
        if name == b".plt" || name == b".text.ftrace_trampoline" {
            break;
        }
        if !name.starts_with(b".init") {
            let Some(start) = end.checked_next_multiple_of(section.align().max(1)) else {
                break;
            };
            starts.insert(section.index(), start);
            end = start.saturating_add(section.size());
        }
    }
    starts
}
