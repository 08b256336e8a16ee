//! Follows the README and the tutorial as a new user would, with an installed binary and an empty
//! home folder.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

use pmuscope_tests::{binary, have, root, succeeds};
use serde_json::Value;
use tempfile::TempDir;

/// A fenced code block of a Markdown page.
struct Block {
    language: String,
    text: String,
}

impl Block {
    fn all_of(page: &str) -> Vec<Block> {
        let markdown = fs::read_to_string(root().join(page)).unwrap();
        let fenced = markdown.split("```").skip(1).step_by(2);
        fenced
            .map(|block| {
                let (language, text) = block.split_once('\n').unwrap();
                Block {
                    language: language.into(),
                    text: text.into(),
                }
            })
            .collect()
    }

    /// Every line of an `sh` block is a command. In a `console` block a command follows a prompt,
    /// and the other lines are sample output.
    fn commands(&self) -> Vec<&str> {
        let lines = self.text.lines();
        match self.language.as_str() {
            "sh" => lines.collect(),
            "console" => lines.filter_map(|line| line.strip_prefix("$ ")).collect(),
            other => panic!("this test can't follow a block of `{other}`"),
        }
    }

    /// Applies a `diff` block of one hunk to `source`.
    fn patch(&self, source: &str) -> String {
        let version_without = |mark: char| -> String {
            let kept = self.text.lines().filter(|line| !line.starts_with(mark));
            kept.map(|line| format!("{}\n", line.get(1..).unwrap_or_default()))
                .collect()
        };
        let old = version_without('+');
        let new = version_without('-');

        assert!(source.contains(&old), "the program lacks:\n{old}");
        source.replace(&old, &new)
    }
}

/// An account that has the binary on its PATH, and no settings or data.
struct NewUser {
    folder: TempDir,
}

impl NewUser {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for name in ["bin", "home", "work"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }

        // Another process makes the copy. If this one did, a concurrent test's fork could inherit
        // the open file, and running it would then fail with ETXTBSY.
        let mut install = Command::new("install");
        install
            .arg(binary())
            .arg(folder.path().join("bin/pmuscope"));
        succeeds(&mut install);
        NewUser { folder }
    }

    /// The path of a file in the working folder.
    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join("work").join(name)
    }

    fn try_run(&self, line: &str) -> Output {
        let bin = self.folder.path().join("bin");
        let path = format!("{}:{}", bin.display(), env::var("PATH").unwrap());
        Command::new("sh")
            .args(["-c", line])
            .current_dir(self.file(""))
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.folder.path().join("home"))
            .output()
            .unwrap()
    }

    /// The standard output of a command line that must succeed.
    fn run(&self, line: &str) -> String {
        let output = self.try_run(line);
        let printed = String::from_utf8_lossy(&output.stdout);
        let warnings = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "{line}: {}\n{printed}\n{warnings}",
            output.status
        );
        printed.into_owned()
    }
}

/// The commands that were run, each with its standard output.
#[derive(Default)]
struct Transcript(Vec<(String, String)>);

impl Transcript {
    fn follow(&mut self, user: &NewUser, line: &str) {
        self.0.push((line.into(), user.run(line)));
    }

    /// The output of the first command that starts with `start`.
    fn of(&self, start: &str) -> &str {
        let found = self.0.iter().find(|(line, _)| line.starts_with(start));
        &found.unwrap_or_else(|| panic!("the page lacks {start}")).1
    }
}

#[track_caller]
fn assert_has(output: &str, wanted: &str) {
    assert!(output.contains(wanted), "no `{wanted}` in:\n{output}");
}

#[test]
fn the_readme_s_commands_work() {
    if !have("cc") || !have("gzip") {
        return;
    }
    let user = NewUser::new();
    fs::create_dir_all(user.file("static/sample")).unwrap();
    for name in [
        "README.md",
        "static/sample-counts.txt",
        "static/sample/words.c",
        "static/sample/words.data",
    ] {
        fs::copy(root().join(name), user.file(name)).unwrap();
    }

    let makefile = fs::read_to_string(root().join("Makefile")).unwrap();
    let mut transcript = Transcript::default();
    for block in Block::all_of("README.md") {
        for line in block.commands() {
            // `make` has built the binary and is running this test, so only its targets are
            // checked.
            if let Some(arguments) = line.strip_prefix("make ") {
                let target = arguments.split(' ').next().unwrap();
                assert_has(&makefile, &format!("\n{target}:"));
            } else {
                transcript.follow(&user, line);
            }
        }
    }

    assert_has(transcript.of("pmuscope why"), "(words.c:");
    assert_has(transcript.of("pmuscope eval"), "tma_backend_bound");
    assert_has(transcript.of("pmuscope branches"), "count_words");
    let flame_graph = fs::read_to_string(user.file("flame.svg")).unwrap();
    assert_has(&flame_graph, "count_words");
}

#[test]
fn the_tutorial_finds_the_slow_loop_and_proves_the_fix() {
    if !have("cc") {
        return;
    }
    let user = NewUser::new();
    let source = user.file("visitors.c");
    let mut slow_program = String::new();
    let mut transcript = Transcript::default();
    for block in Block::all_of("docs/tutorial.md") {
        match block.language.as_str() {
            "c" => {
                slow_program = block.text;
                fs::write(&source, &slow_program).unwrap();
            }
            "diff" => fs::write(&source, block.patch(&slow_program)).unwrap(),
            _ => {
                for line in block.commands() {
                    transcript.follow(&user, line);
                }
            }
        }
    }

    assert_has(transcript.of("./before"), " visitors");
    assert_eq!(transcript.of("./after"), transcript.of("./before"));

    // On a busy machine the loop's time can show as a wait for a CPU, so the kind of finding is not
    // checked. Which of the loop's two lines gets more samples depends on the CPU.
    let findings = transcript.of("pmuscope why");
    let is_loop = |line: &str| line.contains("at < visitors");
    let loop_line = 1 + slow_program.lines().position(is_loop).unwrap();
    let blames = |line: usize| findings.contains(&format!("in is_new (visitors.c:{line})"));
    assert!(blames(loop_line) || blames(loop_line + 1), "{findings}");

    let tree = transcript.of("pmuscope report --show tree");
    let (_, below_main) = tree.split_once(" main").unwrap_or_else(|| panic!("{tree}"));
    assert_has(below_main, "is_new");

    let lines = transcript.of("pmuscope report --show lines");
    let is_in_loop = |row: &str| row.contains("visitors.c") && row.ends_with("is_new");
    assert!(lines.lines().any(is_in_loop), "{lines}");
    assert_has(
        &fs::read_to_string(user.file("flame.svg")).unwrap(),
        "is_new",
    );

    // The fix removes about 98% of the work. Unlike the elapsed time, the CPU time shows that
    // however busy the machine is.
    assert_has(transcript.of("pmuscope compare -c"), "is_new");
    let saved = user.run("pmuscope compare proof/before proof/after --format json");
    let saved: Value = serde_json::from_str(&saved).unwrap();
    let changes = saved["changes"].as_array().unwrap();
    let is_cpu_time = |change: &&Value| change["name"].as_str().unwrap().starts_with("task-clock");
    assert_eq!(
        changes.iter().find(is_cpu_time).unwrap()["verdict"],
        "lower",
        "{saved}"
    );
    assert_eq!(
        saved["profile"]["functions"][0]["name"], "is_new",
        "{saved}"
    );

    let undone =
        user.try_run("pmuscope compare proof/after proof/before --fail-if 'task-clock>5%'");
    assert_eq!(undone.status.code(), Some(3), "{undone:?}");
}
