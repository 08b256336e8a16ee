//! `pmuscope branches` beside `perf report -b`, and the page beside the command.
//!
//! `BIG_RECORDING` may name a program that is run as `PROGRAM OUT --mib N [--repeat FILE]` to make the input, and
//! `REPEAT_RECORDING` that file. Without them the input is made here. With `REPEAT_BINARY`, the program that
//! `REPEAT_RECORDING` is of, the export for `create_gcov` is timed too.

#[path = "../tests/recordings/mod.rs"]
mod recordings;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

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

        if let Some(program) = named("REPEAT_BINARY").filter(|_| !large && source != "generated" && have("create_gcov"))
        {
            export_for_gcov(&path, &program);
        }

        make(&path, large, 1024);
        let (native, memory) = best_of(3, pmuscope().arg("branches").arg(&path));
        print!("branches, {name}, 1 GiB: {native:.2} s in {memory} MiB");
        if let Some((page, pause)) = in_the_page(&path).await {
            print!("; Chromium {page:.2} s, {:.1} times as long, longest pause {pause:.0} ms", page / native);
        }
        println!();
    }
    fleet(&path);
    large_graph(&path).await;
}

/// The file that an environment variable names, if it exists.
fn named(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|path| Path::new(path).exists())
}

/// `create_gcov` on our export, beside `create_gcov` on the recording.
fn export_for_gcov(recording: &Path, program: &OsStr) {
    let [text, ours, theirs] = ["txt", "ours", "theirs"].map(|extension| recording.with_extension(extension));
    let create_gcov = |profiler: &str, profile: &Path, output: &Path| {
        let mut command = Command::new("create_gcov");
        command
            .args(["--profiler", profiler, "--binary"])
            .arg(program)
            .arg("--profile")
            .arg(profile)
            .arg("--gcov")
            .arg(output);
        best_of(1, &mut command)
    };
    let start = Instant::now();
    fs::write(&text, succeeds(pmuscope().arg("branches").arg(recording).args(["--format", "autofdo"])))
        .expect("the disk has room");
    let exported = start.elapsed().as_secs_f64() + create_gcov("text", &text, &ours).0;
    let (direct, memory) = create_gcov("perf", recording, &theirs);
    let files = if fs::read(ours).ok() == fs::read(theirs).ok() { "the same file" } else { "ANOTHER FILE" };
    println!(
        "export and create_gcov, 256 MiB: {exported:.2} s; create_gcov alone {direct:.1} s in {memory} MiB, and {files}"
    );
}

/// 200 recordings of one large service.
fn fleet(path: &Path) {
    recordings::random_walks(path, 200_000, 5 << 20);
    let (seconds, memory) = best_of(2, pmuscope().arg("branches").args([path; 200]));
    println!("branches, 200 recordings of 5 MiB: {seconds:.2} s in {memory} MiB");
}

/// From the click on the tab to the frame that shows a function of at least 500 blocks.
async fn large_graph(path: &Path) -> Option<()> {
    const CLICK: &str = "const start = performance.now();
        [...document.querySelectorAll('.recording .tabs a')].find(tab => tab.innerText == 'Graph').click();
        return new Promise(done => (function look() {
            const blocks = document.querySelectorAll('.canvas .block:not(.cold)').length;
            requestAnimationFrame(blocks ? () => setTimeout(() => done([blocks, performance.now() - start])) : look);
        })())";
    let mut recording = recordings::Recording::create(path);
    recording.run(1, "/opt/interpreter");
    // Each block can skip the next, or go a little or a long way back.
    for block in 0..550_u64 {
        let from = block * 24 + 22;
        for target in [block + 2, block.saturating_sub(if block % 25 == 0 { 200 } else { block % 7 })] {
            recording
                .sample(1, &[recordings::jump(from, target * 24), recordings::jump(0, block.saturating_sub(1) * 24)]);
        }
    }
    recording.finish();
    let browser = Browser::start().await?;
    browser.open(&format!("{}#/recording", static_host().await)).await;
    browser.drop_files(".drop", &[path]).await;
    browser.find(".arcs").await;
    let (blocks, milliseconds): (u64, f64) = serde_json::from_value(browser.run(CLICK, vec![]).await).ok()?;
    println!("a graph of {blocks} hot blocks in Chromium: {milliseconds:.0} ms");
    Some(())
}

/// Writes a recording, and says where it came from.
fn make(path: &Path, large: bool, mib: u64) -> &'static str {
    match (named("BIG_RECORDING"), named("REPEAT_RECORDING").filter(|_| !large)) {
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
