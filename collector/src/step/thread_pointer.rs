//! Finds a thread's thread pointer, which a perf sample lacks.
//!
//! glibc gives the kernel the address of a field of each thread's descriptor, the head of its list
//! of robust mutexes. The thread pointer is near that, and is known by what it points to. With
//! another C library it stays unknown.

use super::interpreter::Memory;

/// No version of glibc has the two further apart.
const MAX_DISTANCE: u64 = 2048;

pub fn find(tid: i32, memory: &mut Memory) -> Option<u64> {
    let mut head = 0usize;
    let mut size = 0usize;
    // SAFETY: the kernel writes one word through each pointer.
    let result = unsafe { libc::syscall(libc::SYS_get_robust_list, tid, &mut head, &mut size) };
    if result != 0 || head == 0 {
        return None;
    }
    search(head as u64, |address| {
        memory.load(address, 8).ok().flatten()
    })
}

/// The descriptor starts at the thread pointer, on a cache line, and its first and third words
/// point to itself.
#[cfg(target_arch = "x86_64")]
fn search(head: u64, mut word: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
    let distances = (0..MAX_DISTANCE).step_by(64);
    let mut candidates = distances.map(|distance| (head & !63).wrapping_sub(distance));
    candidates.find(|&at| word(at) == Some(at) && word(at.wrapping_add(16)) == Some(at))
}

/// The descriptor ends at the thread pointer. That points to a table whose second entry is the
/// address of the first block of thread-local variables, which starts two words on, or at its own
/// alignment.
#[cfg(target_arch = "aarch64")]
fn search(head: u64, mut word: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
    let distances = (0..MAX_DISTANCE).step_by(16);
    let mut candidates = distances.map(|distance| (head & !15).wrapping_add(distance));
    candidates.find(|&at| {
        let first_block = word(at).and_then(|table| word(table.wrapping_add(16)));
        let distance = first_block.map(|block| block.wrapping_sub(at));
        matches!(distance, Some(16 | 32 | 64 | 128)) && word(at.wrapping_add(8)) == Some(0)
    })
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn search(_: u64, _: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
    None
}
