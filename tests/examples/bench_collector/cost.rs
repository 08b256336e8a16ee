//! The collector's cost beside perf's.

use std::process::{Command, Stdio};

use pmuscope_tests::{Background, cargo, have, median, pmuscope, seconds, succeeds};

pub fn measure() {
    if have("perf") {
        start_up();
        describing_processes();
    }
    steady_cost();
}

fn quietly(command: &mut Command) {
    assert!(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .expect("it starts")
            .success(),
        "{command:?}"
    );
}

/// The two take turns, so that both meet the same noise.
fn start_up() {
    let mut commands = [pmuscope(), Command::new("perf")];
    for command in &mut commands {
        command.args(["stat", "--", "true"]);
    }
    let rounds: Vec<[f64; 2]> = (0..101)
        .map(|_| {
            commands
                .each_mut()
                .map(|command| seconds(|| quietly(command)))
        })
        .collect();
    let [ours, theirs] = [0, 1].map(|tool| median(rounds.iter().map(|round| round[tool] * 1e3)));
    println!(
        "stat -- true, median of 101: {ours:.1} ms; perf {theirs:.1} ms: {:.1} times as fast",
        theirs / ours
    );
}

/// perf's benchmark describes its own process, so ours describes a perf too.
fn describing_processes() {
    let (perf, ()) = Background::start(
        Command::new("perf").args(["stat", "-e", "dummy:u", "sh", "-c", "echo; sleep 600"]),
        |_| Some(()),
    );
    let mut example = cargo();
    example
        .args("run -q --release --locked -p pmuscope --example describe_process".split(' '))
        .arg(perf.id().to_string());
    let mut best = [[f64::INFINITY; 2]; 2];
    for _ in 0..3 {
        let theirs =
            succeeds(Command::new("perf").args(["bench", "internals", "synthesize", "-i", "2000"]));
        let theirs = theirs.lines().filter_map(|line| {
            line.trim()
                .strip_prefix("Average time per event ")?
                .split(' ')
                .next()
        });
        for (at, (ours, theirs)) in succeeds(&mut example).lines().zip(theirs).enumerate() {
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
    command
        .args("stat --format json -e task-clock --".split(' '))
        .arg(pmuscope_tests::binary());
    let result = pmuscope_tests::json(command.args("stat -a -I 1000 --duration 10".split(' ')));
    let [used, elapsed] = [&result["rows"][0]["counts"][0]["value"], &result["seconds"]]
        .map(|it| it.as_f64().expect("a number"));
    println!(
        "stat -a -I 1000 for 10 s: {:.3}% of one CPU",
        used / 10.0 / elapsed
    );
}
