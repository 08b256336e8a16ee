//! The collector's cost beside perf's, and the store and the run format at scale.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use pmuscope_shared::run::{Column, Ending, Header, Interval, Reading, Run, Scope, Scopes, View, Writer};
use pmuscope_shared::text;
use pmuscope_tests::{Background, have, pmuscope, root, succeeds};

fn main() {
    if have("perf") {
        start_up();
        describing_processes();
    }
    steady_cost();
    large_run();
    large_store();
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn quietly(command: &mut Command) {
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().expect("it starts").success(), "{command:?}");
}

/// The two take turns, so that both meet the same noise.
fn start_up() {
    let mut commands = [pmuscope(), Command::new("perf")];
    commands.iter_mut().for_each(|command| _ = command.args(["stat", "--", "true"]));
    let rounds: Vec<[f64; 2]> =
        (0..101).map(|_| commands.each_mut().map(|command| seconds(|| quietly(command)))).collect();
    let [ours, theirs] = [0, 1].map(|tool| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[tool] * 1e3).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    println!("stat -- true, median of 101: {ours:.1} ms; perf {theirs:.1} ms: {:.1} times as fast", theirs / ours);
}

/// perf's benchmark describes its own process, so ours describes a perf too.
fn describing_processes() {
    let (perf, ()) =
        Background::start(Command::new("perf").args(["stat", "-e", "dummy:u", "sh", "-c", "echo; sleep 600"]), |_| {
            Some(())
        });
    let mut example = Command::new(env!("CARGO"));
    example
        .args("run -q --release --locked -p pmuscope --example describe_process".split(' '))
        .arg(perf.id().to_string());
    let mut best = [[f64::INFINITY; 2]; 2];
    for _ in 0..3 {
        let theirs = succeeds(Command::new("perf").args(["bench", "internals", "synthesize", "-i", "2000"]));
        let theirs =
            theirs.lines().filter_map(|line| line.trim().strip_prefix("Average time per event ")?.split(' ').next());
        for (at, (ours, theirs)) in succeeds(example.current_dir(root())).lines().zip(theirs).enumerate() {
            let [ours, theirs] = [ours, theirs].map(|time| time.parse::<f64>().expect("a number"));
            best[at] = [best[at][0].min(ours), best[at][1].min(theirs)];
        }
    }
    for (mappings, [ours, theirs]) in ["executable", "all"].into_iter().zip(best) {
        println!(
            "records from /proc, {mappings} mappings: {ours:.2} µs each; perf {theirs:.2} µs: {:.1} times as fast",
            theirs / ours
        );
    }
}

/// One `stat` measures the other, start-up included.
fn steady_cost() {
    let mut command = pmuscope();
    command.args("stat --format json -e task-clock --".split(' ')).arg(pmuscope_tests::binary());
    let result = pmuscope_tests::json(command.args("stat -a -I 1000 --duration 10".split(' ')));
    let [used, elapsed] =
        [&result["rows"][0]["counts"][0]["value"], &result["seconds"]].map(|it| it.as_f64().expect("a number"));
    println!("stat -a -I 1000 for 10 s: {:.3}% of one CPU", used / 10.0 / elapsed);
}

fn large_run() {
    const CPUS: u64 = 256;
    const EVENTS: u64 = 10;
    let header = Header {
        interval_ms: Some(1000),
        columns: (0..EVENTS).map(|at| Column { name: format!("r{at}"), ..Column::default() }).collect(),
        scopes: (0..CPUS).map(|cpu| Scope { name: Some(format!("CPU{cpu}")), cpus: Some(1) }).collect(),
        ..Header::default()
    };
    let mut writer = Writer::new(Vec::new(), &header).expect("memory");
    for second in 1..=3600 {
        let cell = |at: u64| Some(Reading::new(at * 700_001 + second, 1_000_000_000 + at, 500_000_000 + at));
        writer
            .interval(&Interval { end: second * 1_000_000_000, cells: (0..CPUS * EVENTS).map(cell).collect() })
            .expect("memory");
    }
    writer.finish(&Ending::default()).expect("memory");
    let (bytes, start) = (writer.output().clone(), Instant::now());
    let run = Run::parse(bytes).expect("it was just written");
    let opened = start.elapsed().as_secs_f64();
    let summed = seconds(|| assert_eq!(run.counts(View { over_time: true, scopes: Scopes::All }).rows.len(), 3600));
    let size = text::bytes(run.bytes().len() as u64);
    println!(
        "run of 256 CPUs by 3,600 intervals by 10 multiplexed events: {size}, opened in {opened:.2} s, summed over CPUs in {summed:.2} s"
    );
}

fn large_store() {
    let data = tempfile::TempDir::new().expect("a temporary folder");
    for number in 0..10_000 {
        let folder = data.path().join(format!("runs/{number:024x}"));
        let entry = serde_json::json!({"version": 1, "name": format!("run {number}"), "host": {"hostname": format!("host{}", number % 100)}});
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join("entry.json"), entry.to_string()))
            .expect("a temporary file");
    }
    let start = Instant::now();
    let mut serve = pmuscope();
    serve.args(["serve", "--listen", "0", "--hide-token", "--data"]).arg(data.path()).env("PMUSCOPE_TOKEN", "bench");
    let (_server, url) = Background::start(serve.stderr(Stdio::null()), |line| Some(line.to_string()));
    let started = start.elapsed().as_secs_f64();
    let listed = seconds(|| {
        let mut answer =
            ureq::get(format!("{url}api/runs")).header("authorization", "Bearer bench").call().expect("an answer");
        assert!(answer.body_mut().read_to_string().expect("JSON").contains("run 9999"));
    });
    println!("10,000 stored runs: the server starts in {started:.2} s and lists them in {listed:.3} s");
}
