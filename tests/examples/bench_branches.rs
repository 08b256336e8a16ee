//! `pmuscope branches` beside `perf report -b`, and the page beside the command.
//!
//! `BIG_RECORDING` may name a program that is run as `PROGRAM OUT --mib N [--repeat FILE]` to make the input, and
//! `REPEAT_RECORDING` that file. Without them the input is made here.

#[path = "../tests/recordings/mod.rs"]
mod recordings;

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use pmuscope_tests::{Browser, have, pmuscope, static_host, succeeds};

/// Gives the seconds from the drop to the first edge, and the longest time for which the page could not have reacted.
const WATCH: &str = "window.timing = new Promise(done => addEventListener('drop', () => {
        let start = performance.now(), last = start, pause = 0;
        const timer = setInterval(() => {
            const now = performance.now();
            [pause, last] = [Math.max(pause, now - last), now];
            if (document.querySelector('[data-name=edges]')) { clearInterval(timer); done([(now - start) / 1000, pause]); }
        }, 10);
    }, true))";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let path = folder.path().join("perf.data");
    for (name, large) in [("small program", false), ("large service", true)] {
        let source = make(&path, large, 256);
        let (ours, memory) = best_of(7, pmuscope().arg("branches").arg(&path));
        print!("branches, {name} ({source}), 256 MiB: {ours:.3} s in {memory} MiB");
        if have("perf") {
            let (theirs, memory) = best_of(
                if large { 1 } else { 2 },
                Command::new("perf").args(["report", "-b", "--stdio", "-i"]).arg(&path),
            );
            print!("; perf report -b {theirs:.2} s in {memory} MiB: {:.0} times as fast", theirs / ours);
        }
        println!();

        make(&path, large, 1024);
        let (native, memory) = best_of(3, pmuscope().arg("branches").arg(&path));
        print!("branches, {name}, 1 GiB: {native:.2} s in {memory} MiB");
        if let Some((page, pause)) = in_the_page(&path).await {
            print!("; Chromium {page:.2} s, {:.1} times as long, longest pause {pause:.0} ms", page / native);
        }
        println!();
    }
}

/// Writes a recording, and says where it came from.
fn make(path: &Path, large: bool, mib: u64) -> &'static str {
    match (env::var_os("BIG_RECORDING"), env::var_os("REPEAT_RECORDING").filter(|_| !large)) {
        (Some(program), repeat) if large || repeat.is_some() => {
            let repeat = repeat.into_iter().flat_map(|file| ["--repeat".into(), file]);
            succeeds(Command::new(program).arg(path).args(["--mib", &mib.to_string()]).args(repeat));
            "BIG_RECORDING"
        }
        _ => {
            recordings::random_walks(path, if large { 200_000 } else { 300 }, mib << 20);
            "generated"
        }
    }
}

/// The seconds and the peak MiB of the fastest run.
fn best_of(runs: usize, command: &mut Command) -> (f64, i64) {
    let mut run = || {
        let start = Instant::now();
        let pid = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("it starts").id();
        // SAFETY: `rusage` is plain numbers, for which zero is valid.
        let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
        // SAFETY: both pointers are to live values of the right types.
        unsafe { libc::wait4(pid as i32, &mut status, 0, &mut usage) };
        assert_eq!(status, 0, "{command:?} failed");
        (start.elapsed().as_secs_f64(), usage.ru_maxrss >> 10)
    };
    (0..runs).map(|_| run()).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a run")
}

/// The seconds and the longest pause, in milliseconds, of the fastest of three loads.
async fn in_the_page(path: &Path) -> Option<(f64, f64)> {
    let (browser, mut best) = (Browser::start().await?, (f64::INFINITY, 0.0));
    for _ in 0..3 {
        browser.open(&format!("{}#/recording", static_host().await)).await;
        browser.run(WATCH, vec![]).await;
        browser.drop_files(".drop", &[path]).await;
        let timing: (f64, f64) = serde_json::from_value(browser.run("return timing", vec![]).await).ok()?;
        best = if timing.0 < best.0 { timing } else { best };
    }
    Some(best)
}
