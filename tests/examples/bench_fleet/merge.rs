//! One flame graph, one comparison and one trend of many recordings.

use std::fs;
use std::path::Path;

use pmuscope_shared::text::{bytes, counted};
use pmuscope_tests::{Seaweed, best_of, pmuscope, seconds, succeeds};

use crate::server::Server;

/// So many are really made. The others are copies that differ in some bytes behind their end.
const DISTINCT: u64 = 20;

/// Each has as many samples as an agent's recording of this machine when it is busy.
fn record(folder: &Path) -> Vec<Vec<u8>> {
    let _load = crate::load();
    let one = |_| {
        let words = "record -a -g -e cpu-clock -F 990 --duration 1 -o perf.data";
        succeeds(pmuscope().args(words.split(' ')).current_dir(folder));
        fs::read(folder.join("perf.data")).expect("it was written")
    };
    (0..DISTINCT).map(one).collect()
}

pub fn measure(count: u64) {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let recordings = record(folder.path());
    let size = recordings.iter().map(Vec::len).sum::<usize>() as u64 / DISTINCT;
    println!(
        "{} of {} each:",
        counted(count as usize, "recording"),
        bytes(size)
    );

    let fill = |server: &Server| {
        // An agent sends the binaries that trends and reports take their names from.
        let _load = crate::load();
        let words = "agent --spool spool --period 4s --duration 4 --server";
        succeeds(
            pmuscope()
                .args(words.split(' '))
                .arg(server.url(""))
                .current_dir(&folder),
        );
        drop(_load);
        let taken = seconds(|| {
            crate::each_at_once(count, |number| {
                let file = [
                    &recordings[(number % DISTINCT) as usize][..],
                    &number.to_le_bytes(),
                ]
                .concat();
                server.post(
                    &format!("label=service=api&label=half={}", 2 * number / count),
                    &file,
                );
            });
        });
        println!("    uploads: {:.0} a second", count as f64 / taken);
    };
    let ask = |words: &str, source: [&str; 2]| {
        let mut command = pmuscope();
        command
            .args(words.split(' '))
            .args(source)
            .env("XDG_CACHE_HOME", folder.path());
        best_of(1, &mut command).seconds
    };
    let report = "report --format svg --label service=api";
    let questions = |server: &Server| {
        let url = server.url("");
        let [first, second] = [(); 2].map(|()| ask(report, ["--server", &url]));
        println!("    a flame graph: {first:.1} s at first, and then {second:.1} s");
        let compared = ask(
            "compare --before-label half=0 --after-label half=1",
            ["--server", &url],
        );
        let trend = seconds(|| assert!(server.get("trend?label=service=api").contains("function")));
        println!("    a comparison of the halves: {compared:.1} s; a trend: {trend:.1} s");
        println!("    the server's peak: {}", server.peak());
        second
    };

    println!("  in a directory");
    let data = folder.path().join("data");
    let server = Server::start(&data);
    fill(&server);
    let from_summaries = questions(&server);
    let from_files = ask(report, ["--data", &data.to_string_lossy()]);
    println!(
        "    the flame graph from the files: {from_files:.1} s; the ratio is {:.1}",
        from_files / from_summaries
    );
    let runs = fs::read_dir(data.join("runs"))
        .expect("it is a store")
        .flatten();
    let summaries = runs.filter_map(|run| Some(run.path().join("summary").metadata().ok()?.len()));
    println!("    a summary: {}", bytes(summaries.sum::<u64>() / count));
    drop(server);
    fs::remove_dir_all(data).expect("it is ours");

    if let Some(bucket) = Seaweed::start() {
        println!("  in SeaweedFS");
        let server = Server::of(&folder.path().join("cache"), Some(&bucket));
        fill(&server);
        questions(&server);
    }
}
