//! The ways to record call stacks, and what each asks of the kernel.

use std::str::FromStr;

use perf_event_open_sys::bindings::perf_event_attr;
use pmuscope_shared::perfdata::layout::{branch, field};

const DEFAULT_STACK_BYTES: u32 = 8192;
/// A record's size has 16 bits, and the copy is a multiple of 8 bytes.
const MAX_STACK_BYTES: u32 = 65_528;

/// The registers that perf's unwinders expect, by the bits of the kernel's `asm/perf_regs.h`. On
/// x86-64 they are all but the data segments, which the kernel refuses.
const USER_REGISTERS: Option<u64> = if cfg!(target_arch = "x86_64") {
    Some(0xff_0fff)
} else if cfg!(target_arch = "aarch64") {
    Some(0x1_ffff_ffff)
} else {
    None
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallGraph {
    /// The kernel follows frame pointers.
    FramePointers,
    /// Each sample saves the registers and so many bytes of the stack, to be unwound later.
    Dwarf { stack_bytes: u32 },
    /// Intel's branch records keep the calls that have not returned.
    Lbr,
}

impl FromStr for CallGraph {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let words: Vec<&str> = text.split(',').map(str::trim).collect();
        match words[..] {
            ["fp"] => Ok(CallGraph::FramePointers),
            ["lbr"] => Ok(CallGraph::Lbr),
            ["dwarf", ..] if USER_REGISTERS.is_none() => {
                Err("dwarf works only on x86-64 and AArch64".into())
            }
            ["dwarf"] => Ok(CallGraph::Dwarf {
                stack_bytes: DEFAULT_STACK_BYTES,
            }),
            ["dwarf", size] => match size.parse::<u32>() {
                Ok(size @ 1..=MAX_STACK_BYTES) => Ok(CallGraph::Dwarf {
                    stack_bytes: size.next_multiple_of(8),
                }),
                _ => Err(format!("the size is in bytes, from 1 to {MAX_STACK_BYTES}")),
            },
            _ => Err("give fp, dwarf, dwarf,SIZE or lbr".into()),
        }
    }
}

impl CallGraph {
    /// The way that needs least of the program on this architecture.
    pub fn best() -> Self {
        "dwarf".parse().unwrap_or(CallGraph::FramePointers)
    }

    /// The `branch_sample_type` that it needs, if any.
    pub fn branches(self) -> Option<u64> {
        (self == CallGraph::Lbr)
            .then_some(branch::USER | branch::CALL_STACK | branch::NO_CYCLES | branch::NO_FLAGS)
    }

    /// Asks for it in `attr`, but for the branch stack. The kernel's own frames always come as a
    /// chain.
    pub fn request(self, attr: &mut perf_event_attr) {
        attr.sample_type |= field::CALLCHAIN;
        // Linux 7.3 takes a call chain for a look into the kernel, even that of an event which
        // leaves the kernel out.
        attr.set_exclude_callchain_kernel(attr.exclude_kernel());

        if let CallGraph::Dwarf { stack_bytes } = self {
            attr.sample_type |= field::REGS_USER | field::STACK_USER;
            attr.sample_regs_user = USER_REGISTERS.unwrap_or(0);
            attr.sample_stack_user = stack_bytes;
            attr.set_exclude_callchain_user(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_size_is_rounded_up_and_bounded() {
        assert_eq!(
            "DWARF, 1001".parse(),
            Ok(CallGraph::Dwarf { stack_bytes: 1008 })
        );
        assert_eq!("dwarf".parse(), Ok(CallGraph::Dwarf { stack_bytes: 8192 }));
        for text in ["dwarf,0", "dwarf,65529", "dwarf,8k", "lbr,1", ""] {
            assert!(text.parse::<CallGraph>().is_err(), "{text}");
        }
    }
}
