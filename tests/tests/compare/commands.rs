//! `compare --command`.

use std::fs;
use std::process::Command;

use pmuscope_tests::{binary, fails, have, json, root, succeeds};

use super::{Folder, entry, number, outcome};

#[test]
fn the_commands_take_turns_in_random_order() {
    let folder = Folder::new();
    let mut compare = folder.run("compare -r 40 --warmup 0 --format json");
    let printed = json(compare.args(["-c", "printf a >> log", "-c", "printf b >> log"]));
    let log = folder.read("log");
    let rounds = Vec::from_iter(log.as_bytes().chunks(2));
    let count = |order: &[u8]| rounds.iter().filter(|round| **round == order).count();
    assert!(
        count(b"ab") > 0 && count(b"ba") > 0 && count(b"ab") + count(b"ba") == 40,
        "{log}"
    );
    assert_eq!(
        (&printed["interleaved"], &printed["after"]["repeats"]),
        (&true.into(), &40.into())
    );
}

#[test]
fn a_counter_that_moved_has_its_interval_and_saved_runs_give_the_same() {
    let folder = Folder::new();
    let printed =
        json(&mut folder.race("0 0 20000", "0 0 30000", "-r 5 --save saved --format json"));
    assert_eq!(printed["changes"][0]["name"], "duration_time");
    for name in ["page-faults", "peak_memory"] {
        let change = entry(&printed["changes"], "name", name);
        assert!(
            number(&change["low"]) > 0.47 && number(&change["high"]) < 0.51,
            "{change}"
        );
        assert_eq!(change["verdict"], "higher");
    }

    let again = json(&mut folder.run("compare saved/before saved/after --format json"));
    let faults = |result| entry(result, "name", "page-faults");
    assert_eq!(faults(&again["changes"]), faults(&printed["changes"]));
    assert!(
        fails(&mut folder.race("0 0 1", "0 0 1", "--save saved")).contains("has files already")
    );
}

#[test]
fn the_gate_tells_a_broken_limit_from_one_that_it_can_t_judge() {
    let folder = Folder::new();
    let status = |after: &str, flags: &str| {
        outcome(&mut folder.race("0 0 2000", after, &format!("-r 4 {flags}"))).0
    };
    assert_eq!(status("0 0 3000", "--fail-if page-faults>5%"), Some(3));
    assert_eq!(status("0 0 3000", "--fail-if page-faults>60%"), Some(0));
    assert_eq!(status("0 0 1000", "--fail-if faults>5%"), Some(0));
    assert_eq!(status("0 0 1000", "--fail-if faults<5%"), Some(3));
    assert_eq!(status("0 0 3000", "--fail-if page-fults>5%"), Some(1));

    // A program that refuses its arguments is very fast.
    assert_eq!(status("wrong", "--fail-if page-faults>5%"), Some(1));
    assert_eq!(
        status("wrong", "--fail-if page-faults>5% --ignore-failure"),
        Some(0)
    );
    let (status, _, said) = outcome(&mut folder.race("0 0 1", "wrong", "-r 2"));
    assert!(
        status == Some(0) && said.contains("after failed in 2 of 2 runs, first with status 2"),
        "{said}"
    );
}

#[test]
fn rounds_go_on_until_the_interval_is_narrow_or_time_is_up() {
    let folder = Folder::new();
    let result = |flags: &str| {
        json(&mut folder.race("0 0 2000", "0 0 2000", &format!("--format json {flags}")))
    };
    assert_eq!(
        result("--fail-if page-faults>5% --max-time 600")["before"]["repeats"],
        15
    );

    let late = result("--precision 0 --max-time 0.0001");
    assert_eq!(late["before"]["repeats"], 3);
    assert!(late["notes"].to_string().contains("Time was up"));
}

#[test]
fn with_a_profile_the_last_line_names_the_function() {
    let printed = succeeds(&mut Folder::new().race("4 8 0", "40 8 0", "-r 8 --profile"));
    let last = printed.lines().last().unwrap();
    assert!(
        last.contains("% slower (") && last.contains("most of it is in `parse`"),
        "{printed}"
    );
    assert!(printed.contains("phases.c:16"), "{printed}");
}

#[test]
fn wrong_commands_are_refused_before_anything_runs() {
    let folder = Folder::new();
    for (flags, why) in [
        ("-c true", "twice"),
        ("-c true -c no-such-program", "no such program"),
        ("-c true -c 'true", "quote"),
        ("-c true -c true --format svg", "--profile"),
        ("-c true -c true a.txt", "cannot be used with"),
        ("a.txt b.txt --prepare true", "cannot be used with"),
    ] {
        let said = fails(&mut folder.run(&format!("compare {flags}")));
        assert!(said.contains(why), "{flags}: {said}");
    }
}

#[test]
fn the_manual_s_recipe_fails_a_slower_commit_and_passes_a_faster_one() {
    if !have("git") || !have("make") {
        return;
    }
    let manual = fs::read_to_string(root().join("docs/comparing.md")).unwrap();
    let section = manual.split_once("## In CI").unwrap().1;
    let recipe = section
        .split("```")
        .nth(1)
        .unwrap()
        .trim_start_matches("sh");

    let folder = Folder::new();
    let repository = folder.path("project");
    fs::create_dir(&repository).unwrap();
    fs::copy(
        root().join("tests/tests/programs/phases.c"),
        repository.join("app.c"),
    )
    .unwrap();
    fs::write(repository.join("main.c"), "int run(int, char **);\nint main(void) { return run(4, (char *[]){\"\", \"3\", \"1\", \"0\"}); }\n").unwrap();
    let shell = |script: &str| {
        let path = format!(
            "{}:{}",
            binary().parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(&repository)
            .env("PATH", path);
        shell
            .env("BASE", "HEAD~")
            .env("SUMMARY", folder.path("summary.md"));
        shell
    };
    let commit = |factor: u32| {
        let rule = format!(
            "bench: Makefile\n\tcc -O1 -g -DFACTOR={factor} -Dmain=run -c app.c\n\tcc main.c app.o -o bench\n"
        );
        fs::write(repository.join("Makefile"), rule).unwrap();
        succeeds(&mut shell(
            "git init -q; rm -f bench; git add Makefile *.c; git -c user.name=t -c user.email=t@example.com commit -qm change",
        ));
    };

    commit(1);
    commit(10);
    let (status, _, said) = outcome(&mut shell(recipe));
    assert_eq!(status, Some(3), "{said}");
    assert!(
        folder
            .read("summary.md")
            .contains("most of it is in `parse`"),
        "{}",
        folder.read("summary.md")
    );
    commit(2);
    let (status, _, said) = outcome(&mut shell(recipe));
    assert_eq!(status, Some(0), "{said}");
}
