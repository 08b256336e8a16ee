//! The programs that are measured. Each does the same work on every run, for a second or two.

use std::fs;
use std::path::Path;

use pmuscope_tests::{binary, have, root};

pub struct Workload {
    pub name: &'static str,
    pub words: Vec<String>,
    /// A part of the name of the file that holds its hot code.
    pub module: &'static str,
}

pub fn fixture(name: &str) -> String {
    text(&root().join("tests/examples/bench_step").join(name))
}

pub fn text(path: &Path) -> String {
    path.to_str().expect("the path is text").into()
}

/// Those that are installed. Their inputs are written to `folder`.
pub fn all(folder: &Path) -> Vec<Workload> {
    let bytes = text(&folder.join("bytes"));
    let program = fs::read(binary()).expect("the binary can be read");
    fs::write(&bytes, &program[..4 << 20]).expect("the disk has room");
    let sql = text(&folder.join("work.sql"));
    fs::write(&sql, include_str!("work.sql").repeat(40)).expect("the disk has room");

    let workload = |name, module, words: &[&str]| Workload {
        name,
        words: words.iter().map(|&word| word.into()).collect(),
        module,
    };
    let workloads = [
        workload(
            "CPython",
            "python3",
            &["/usr/bin/python3", &fixture("work.py"), "200"],
        ),
        workload(
            "SQLite",
            "libsqlite3",
            &["sqlite3", "-init", &sql, ":memory:", ".quit"],
        ),
        workload("xz", "liblzma", &["xz", "-T1", "-c", &bytes]),
        workload("gzip", "gzip", &["gzip", "-9c", &bytes, &bytes]),
        workload("node", "node", &["node", &fixture("work.js"), "300"]),
        workload(
            "g++",
            "cc1plus",
            &["g++", "-O1", "-S", "-o", "/dev/null", &fixture("work.cc")],
        ),
    ];
    workloads
        .into_iter()
        .filter(|it| have(&it.words[0]))
        .collect()
}
