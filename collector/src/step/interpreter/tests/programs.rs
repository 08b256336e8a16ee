//! Real programs, single-stepped from random points along the path that was predicted for them.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::super::Interpreter;
use super::super::native::tests::{disagreement, is_steppable};
use super::{Debugger, Random};
use crate::step::process::Reader;
use crate::step::thread_pointer;

/// A few points can all fall where paths are short, so more are taken until the mean is long
/// enough.
const POINTS: std::ops::RangeInclusive<usize> = 15..=90;
const INSTRUCTIONS: usize = 1500;

/// Checks the registers after each instruction, and that paths reach a quarter of their full length
/// on average.
fn follows(debugger: Debugger) {
    let mut reader = Reader::new(Path::new("/proc"));
    let mut interpreter = Interpreter::default();
    let mut random = Random(1);
    let mut compared = 0;

    debugger.run_for(Duration::from_millis(50));
    for point in 1..=*POINTS.end() {
        // The thread pointer is 0 until the C library has started.
        let mut registers = loop {
            debugger.run_for(Duration::from_micros(random.below(5000)));
            if let Some(registers) = debugger.sample().filter(|it| it.thread_pointer != Some(0)) {
                break registers;
            }
        };

        let mut ip = registers.ip;
        let mut states = Vec::new();
        let thread = debugger.thread();
        let predicted = reader.with_memory(thread, |memory| {
            assert_eq!(
                thread_pointer::find(thread.tid, memory),
                registers.thread_pointer
            );
            while states.len() < INSTRUCTIONS
                && is_steppable(&registers)
                && let Ok(branch) = interpreter.step(&mut registers, memory)
            {
                states.push((registers.clone(), branch));
            }
        });
        predicted.unwrap();

        for (predicted, branch) in &states {
            let real = loop {
                debugger.step().unwrap();
                let real = debugger.registers();
                if real.ip != ip {
                    break real;
                }
            };
            assert_eq!(disagreement(predicted, &real), None, "after {ip:x}");
            match branch {
                Some(branch) => assert_eq!([branch.from.0, branch.to.0], [ip, real.ip]),
                None => assert!((ip..ip + 16).contains(&real.ip), "{ip:x} is a branch"),
            }
            ip = real.ip;
        }
        compared += states.len();
        if POINTS.contains(&point) && compared > point * INSTRUCTIONS / 4 {
            return;
        }
    }
    panic!("only {compared} instructions were predicted");
}

/// This test's own binary, so many times over that no compressor gets through it.
fn endless_input() -> Vec<std::path::PathBuf> {
    vec![std::env::current_exe().unwrap(); 200]
}

#[test]
fn gzip_goes_the_predicted_way() {
    follows(Debugger::start(
        Command::new("gzip").arg("-9c").args(endless_input()),
    ));
}

#[test]
fn xz_goes_the_predicted_way() {
    follows(Debugger::start(
        Command::new("xz")
            .args(["-T1", "-1c"])
            .args(endless_input()),
    ));
}

#[test]
fn perl_goes_the_predicted_way() {
    let script = r#"for (;;) {
        my %counts;
        $counts{sprintf "%x", $_ * 7919 % 503} += sqrt $_ for 1 .. 2000;
        my $text = join " ", sort { $counts{$a} <=> $counts{$b} } keys %counts;
        $text =~ s/([a-f]+)\d/\U$1/g;
    }"#;
    follows(Debugger::start(Command::new("perl").args(["-e", script])));
}

#[test]
fn awk_goes_the_predicted_way() {
    let script = r#"BEGIN { for (;;) { x = (x * 31 + 7) % 1009; seen["key" x] += x / 3 > 100 } }"#;
    follows(Debugger::start(Command::new("awk").arg(script)));
}

/// This one needs no other program, so it runs on the emulated Arm machine too.
#[test]
fn the_c_library_goes_the_predicted_way() {
    extern "C" fn compare(left: *const libc::c_void, right: *const libc::c_void) -> i32 {
        // SAFETY: both point to the terminated strings that `work` sorts.
        unsafe { libc::strcmp(left.cast(), right.cast()) }
    }

    fn work() {
        let mut texts = [[0; 48]; 64];
        // SAFETY: each buffer is as large as its call is told, and holds a terminated string.
        unsafe {
            for (number, text) in texts.iter_mut().enumerate() {
                let format = c"%x is %.3f".as_ptr();
                libc::snprintf(
                    text.as_mut_ptr(),
                    48,
                    format,
                    number * 7919 % 503,
                    number as f64 / 7.0,
                );
                let copy = libc::strdup(text.as_ptr());
                std::hint::black_box(libc::atof(libc::strrchr(copy, b' '.into())));
                libc::free(copy.cast());
            }
            libc::qsort(texts.as_mut_ptr().cast(), 64, 48, Some(compare));
        }
    }

    follows(Debugger::fork(work));
}
