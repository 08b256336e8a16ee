//! A child process that runs one instruction at a time.

use std::arch::x86_64::__cpuid_count;
use std::fs::File;
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use libc::{c_uint, c_void, user_regs_struct};

use super::super::Registers;
use crate::step::process::Thread;

const NT_X86_XSTATE: usize = 0x202;
/// In an XSAVE area: the word with a bit for each component that is in use.
const IN_USE: usize = 512;
// The numbers of the components.
const SSE: u32 = 1;
const AVX: u32 = 2;
const MASKS: u32 = 5;
const UPPER_HALVES: u32 = 6;
const HIGH_VECTORS: u32 = 7;

/// Where a part of a vector register is in an XSAVE area.
struct Piece {
    component: u32,
    offset: usize,
    register: usize,
    bytes: Range<usize>,
}

pub struct Debugger {
    child: Child,
    pub memory: File,
    pieces: Vec<Piece>,
    masks_offset: Option<usize>,
}

impl Debugger {
    /// Starts a program, and stops it at its first instruction.
    pub fn start(command: &mut Command) -> Self {
        let trace_me = || {
            // SAFETY: this request takes no pointer.
            unsafe { libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0) };
            Ok(())
        };
        // SAFETY: the closure makes one call, which is safe between a fork and an exec.
        unsafe { command.pre_exec(trace_me) };
        let child = command.stdout(Stdio::null()).spawn();
        let child = child.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        assert_eq!(wait(&child), libc::SIGTRAP);

        let path = format!("/proc/{}/mem", child.id());
        let offset = |component| __cpuid_count(0xd, component).ebx as usize;
        Debugger {
            child,
            memory: File::options().read(true).write(true).open(path).unwrap(),
            pieces: pieces(offset),
            masks_offset: is_x86_feature_detected!("avx512f").then(|| offset(MASKS)),
        }
    }

    pub fn thread(&self) -> Thread {
        let pid = self.child.id() as i32;
        Thread { pid, tid: pid }
    }

    /// Runs one instruction, or some repeats of one. Gives the signal if it raises one.
    pub fn step(&self) -> Result<(), i32> {
        self.request(libc::PTRACE_SINGLESTEP, 0, std::ptr::null_mut());
        match wait(&self.child) {
            libc::SIGTRAP => Ok(()),
            signal => Err(signal),
        }
    }

    pub fn run_for(&self, time: Duration) {
        self.request(libc::PTRACE_CONT, 0, std::ptr::null_mut());
        std::thread::sleep(time);
        // SAFETY: `kill` takes no pointer, and the child is not yet reaped.
        unsafe { libc::kill(self.thread().pid, libc::SIGSTOP) };
        assert_eq!(wait(&self.child), libc::SIGSTOP);
    }

    pub fn user(&self) -> user_regs_struct {
        // SAFETY: the struct is plain integers.
        let mut user: user_regs_struct = unsafe { std::mem::zeroed() };
        self.request(libc::PTRACE_GETREGS, 0, (&raw mut user).cast());
        user
    }

    /// All registers. Those that this CPU lacks are unknown.
    pub fn registers(&self) -> Registers {
        let mut registers = Registers::from_ptrace(&self.user());
        let area = self.transfer_area(libc::PTRACE_GETREGSET, vec![0; 1 << 14]);
        for piece in &self.pieces {
            let vector = &mut registers.vectors[piece.register];
            let length = piece.bytes.len();
            vector.bytes[piece.bytes.clone()].copy_from_slice(&area[piece.offset..][..length]);
            vector.known |= u64::MAX >> (64 - length) << piece.bytes.start;
        }
        if let Some(offset) = self.masks_offset {
            for (mask, &word) in registers.masks.iter_mut().zip(area[offset..].as_chunks().0) {
                *mask = Some(u64::from_le_bytes(word));
            }
        }
        registers
    }

    pub fn set_registers(&self, registers: &Registers) {
        let mut user = self.user();
        [
            user.rax, user.rcx, user.rdx, user.rbx, user.rsp, user.rbp, user.rsi, user.rdi,
            user.r8, user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15,
        ] = registers.general;
        user.rip = registers.ip;
        user.eflags = registers.flags.bits.into();
        user.orig_rax = u64::MAX;
        self.request(libc::PTRACE_SETREGS, 0, (&raw mut user).cast());

        let mut area = self.transfer_area(libc::PTRACE_GETREGSET, vec![0; 1 << 14]);
        for piece in &self.pieces {
            let bytes = &registers.vectors[piece.register].bytes[piece.bytes.clone()];
            area[piece.offset..][..bytes.len()].copy_from_slice(bytes);
            area[IN_USE] |= 1 << piece.component;
        }
        if let Some(offset) = self.masks_offset {
            let words = registers.masks.map(|mask| mask.unwrap().to_le_bytes());
            area[offset..][..64].copy_from_slice(words.as_flattened());
            area[IN_USE] |= 1 << MASKS;
        }
        self.transfer_area(libc::PTRACE_SETREGSET, area);
    }

    fn transfer_area(&self, request: c_uint, mut area: Vec<u8>) -> Vec<u8> {
        let mut buffer = libc::iovec {
            iov_base: area.as_mut_ptr().cast(),
            iov_len: area.len(),
        };
        self.request(request, NT_X86_XSTATE, (&raw mut buffer).cast());
        area.truncate(buffer.iov_len);
        area
    }

    fn request(&self, request: c_uint, address: usize, data: *mut c_void) {
        // SAFETY: each caller in this file passes what its request expects.
        let result = unsafe { libc::ptrace(request as _, self.thread().pid, address, data) };
        assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The signal that the child stops with.
fn wait(child: &Child) -> i32 {
    let mut status = 0;
    // SAFETY: the pointer is to an integer.
    unsafe { libc::waitpid(child.id() as i32, &mut status, 0) };
    assert!(libc::WIFSTOPPED(status), "the program has ended");
    libc::WSTOPSIG(status)
}

fn pieces(offset: impl Fn(u32) -> usize) -> Vec<Piece> {
    let mut components = vec![(SSE, 160, 0, 0..16)];
    if is_x86_feature_detected!("avx") {
        components.push((AVX, offset(AVX), 0, 16..32));
    }
    if is_x86_feature_detected!("avx512f") {
        components.push((UPPER_HALVES, offset(UPPER_HALVES), 0, 32..64));
        components.push((HIGH_VECTORS, offset(HIGH_VECTORS), 16, 0..64));
    }

    let mut pieces = Vec::new();
    for (component, start, first_register, bytes) in components {
        pieces.extend((0..16).map(|index| Piece {
            component,
            offset: start + index * bytes.len(),
            register: first_register + index,
            bytes: bytes.clone(),
        }));
    }
    pieces
}
