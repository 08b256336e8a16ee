//! Call stacks in other tools' formats, read back by those tools.

mod programs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use pmuscope_tests::{Browser, have, succeeds};
use programs::split::{self, DWARF, our_record, record};
use programs::{report, table};
use serde_json::Value;
use tempfile::TempDir;

/// Debian has FlameGraph's script in the package of Perl's profiler.
const FLAMEGRAPH: &str = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";

/// A recording of `split` in one format, and our own table of its functions.
struct Exported {
    file: PathBuf,
    functions: Vec<Value>,
    _folder: TempDir,
}

impl Exported {
    fn new(format: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let recording = record(our_record(), &DWARF, &split::program(folder.path()));
        let file = recording.with_extension(format);
        let mut export = report(&recording);
        export.args(["--format", format]);
        succeeds(export.stdout(fs::File::create(&file).unwrap()));
        Exported {
            file,
            functions: table(&mut report(&recording), "functions"),
            _folder: folder,
        }
    }

    /// The self and the total weight of a function.
    fn weights(&self, name: &str) -> [u64; 2] {
        let row = self.functions.iter().find(|row| row["function"] == name);
        ["period", "total_period"].map(|key| row.unwrap()[key].as_u64().unwrap())
    }

    fn whole(&self) -> u64 {
        let periods = self.functions.iter().map(|row| row["period"].as_u64());
        periods.map(Option::unwrap).sum()
    }
}

#[test]
fn pprof_has_our_self_and_total_weights_and_source_lines() {
    if !have("go") {
        return;
    }
    let exported = Exported::new("pprof");
    let pprof = |flags: &[&str]| {
        let mut go = Command::new("go");
        go.args(["tool", "pprof", "-symbolize=none", "-nodefraction=0"]);
        succeeds(go.args(flags).arg(&exported.file))
    };

    let top = pprof(&["-top"]);
    assert!(
        top.contains(&format!("of {} total", exported.whole())),
        "{top}"
    );
    for name in ["touch", "three_parts", "by_way_of", "main"] {
        let mut rows = top
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace()));
        let row = rows.find(|row| row.get(5) == Some(&name)).unwrap();
        let weights = [row[0], row[3]].map(|weight| weight.parse::<u64>().unwrap());
        assert_eq!(weights, exported.weights(name), "{name}");
    }
    assert!(top.contains("by_way_of (inline)"), "{top}");
    assert!(pprof(&["-list", "three_parts"]).contains("touch(60);"));
}

#[test]
fn flamegraph_draws_our_folded_stacks_with_our_totals() {
    if !Path::new(FLAMEGRAPH).exists() {
        return pmuscope_tests::skipped("flamegraph.pl is not installed");
    }
    let exported = Exported::new("folded");
    let svg = succeeds(Command::new("perl").arg(FLAMEGRAPH).arg(&exported.file));
    let totals = [
        ("all", exported.whole()),
        ("main", exported.weights("main")[1]),
        ("three_parts", 60),
    ];
    for (name, total) in totals {
        assert!(
            svg.contains(&format!("<title>{name} ({total} samples")),
            "{name}"
        );
    }
}

#[test]
fn the_firefox_profiler_has_our_self_and_total_weights() {
    if !have("profiler-cli") {
        return;
    }
    let exported = Exported::new("firefox");
    let session = TempDir::new().unwrap();
    let profiler = |arguments: &[&str]| {
        let mut profiler = Command::new("profiler-cli");
        profiler.env("PROFILER_CLI_SESSION_DIR", session.path());
        profiler.args(arguments);
        profiler
    };

    // `load` would give its daemon only half a second to start, which a busy machine misses.
    let mut daemon = profiler(&["--daemon"]);
    daemon.arg(&exported.file).args(["--session", "ours"]);
    let mut daemon = daemon.stdout(Stdio::null()).spawn().unwrap();
    let ask = |_| {
        std::thread::sleep(Duration::from_millis(500));
        let answer = profiler(&["thread", "functions", "--json", "--session", "ours"]).output();
        let listing: Value = serde_json::from_slice(&answer.ok()?.stdout).ok()?;
        listing["functions"].is_array().then_some(listing)
    };
    let listing = (0..120).find_map(ask);
    daemon.kill().unwrap();
    daemon.wait().unwrap();

    let listing = listing.expect("the profiler reads the export");
    let functions = listing["functions"].as_array().unwrap();
    for name in ["touch", "three_parts", "by_way_of", "main"] {
        let is_it =
            |row: &&Value| row["name"].as_str().unwrap().trim_end_matches(" (inlined)") == name;
        let row = functions.iter().find(is_it).unwrap();
        let weights = ["selfSamples", "totalSamples"].map(|key| row[key].as_u64().unwrap());
        assert_eq!(weights, exported.weights(name), "{name}");
    }
}

#[tokio::test]
async fn a_browser_draws_our_flame_graph_to_scale() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let exported = Exported::new("svg");
    browser
        .open(&format!("file://{}", exported.file.display()))
        .await;
    let width = async |name: &str| {
        let script = "const titles = [...document.querySelectorAll('g > title')];
            const title = titles.find(title => title.textContent.startsWith(arguments[0]));
            return title.parentNode.querySelector('rect').getBoundingClientRect().width";
        browser
            .run(script, vec![name.into()])
            .await
            .as_f64()
            .unwrap()
    };
    let ratio = width("three_parts").await / width("one_part").await;
    assert!((ratio - 3.0).abs() < 0.05, "{ratio}");
}
