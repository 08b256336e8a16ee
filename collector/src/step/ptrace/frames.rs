//! A stopped thread's call chain, by its frame pointers.

use super::super::interpreter::{Memory, Registers};

/// As many entries as the kernel gives a chain by default.
const MAX_DEPTH: usize = 127;
/// In code without frame pointers the register holds anything, so only a frame that lies just above
/// the last one is believed.
const MAX_FRAME_SIZE: u64 = 256 << 10;

/// The address that the thread is at, and then each return address.
pub fn call_chain(memory: &mut Memory, registers: &Registers) -> Vec<u64> {
    let mut chain = vec![registers.ip];
    let mut floor = registers.stack_pointer();
    let mut frame = registers.frame_pointer();

    // A frame begins with the caller's frame pointer and the return address.
    while chain.len() < MAX_DEPTH
        && frame.wrapping_sub(floor) < MAX_FRAME_SIZE
        && let Ok(Some(callers_frame)) = memory.load(frame, 8)
        && let Ok(Some(return_address)) = memory.load(frame + 8, 8)
    {
        chain.push(return_address);
        floor = frame + 16;
        frame = callers_frame;
    }
    chain
}
