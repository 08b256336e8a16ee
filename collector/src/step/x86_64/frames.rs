//! A stopped thread's call chain, by its frame pointers.

use libc::user_regs_struct;

use super::tracee::Tracee;

/// As many entries as the kernel gives a chain by default.
const MAX_DEPTH: usize = 127;
/// In code without frame pointers the register holds anything, and reading there could fault in memory
/// that is not the stack's. So only a frame that lies just above the last one is believed.
const MAX_FRAME_SIZE: u64 = 256 << 10;

/// The address that the thread is at, and then each return address.
pub fn call_chain(tracee: &Tracee, registers: &user_regs_struct) -> Vec<u64> {
    let mut chain = vec![registers.rip];
    let mut floor = registers.rsp;
    let mut frame = registers.rbp;

    while chain.len() < MAX_DEPTH && frame.wrapping_sub(floor) < MAX_FRAME_SIZE {
        // A frame begins with the caller's frame pointer and the return address.
        let mut words = [[0; 8]; 2];
        if tracee.read(frame, words.as_flattened_mut()).is_none() {
            break;
        }
        let [callers_frame, return_address] = words.map(u64::from_le_bytes);
        chain.push(return_address);
        floor = frame + 16;
        frame = callers_frame;
    }
    chain
}
