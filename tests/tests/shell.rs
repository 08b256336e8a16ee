//! The binary among other programs: in pipes, in a terminal and in a shell.

use std::fs;
use std::process::Command;

use pmuscope_shared::text::shell_word;
use pmuscope_tests::{have, pmuscope, root, succeeds};
use tempfile::TempDir;

const SHEET: &str = "shared/src/metric/sheet/made-up.csv";
/// Would run a command, clear the screen, or end a string, if anything took it for more than text.
const HOSTILE: &str = "<b>'$(touch x)\"];\x1b[2J&lt;";

#[test]
fn a_closed_pipe_is_no_failure() {
    let counts = "static/sample-counts.txt --cpu sapphirerapids";
    let commands = [
        "list --cpu cascadelakex".to_owned(),
        "catalog info --cpus".into(),
        "catalog check".into(),
        format!("eval {counts}"),
        format!("eval {counts} --explain tma_retiring"),
        format!("eval {counts} --against static/sample-counts.txt"),
        format!("sheet {SHEET}"),
    ];
    let with_json = commands
        .iter()
        .flat_map(|command| [command.clone(), format!("{command} --format json")]);
    for command in with_json.chain([
        format!("sheet {SHEET} --format dot"),
        "completions bash".into(),
        "--help".into(),
    ]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = pmuscope()
            .args(command.split(' '))
            .current_dir(root())
            .stdout(writer)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && !said.contains("error"),
            "{command}: {}\n{said}",
            output.status
        );
    }
}

#[test]
fn a_quoted_word_comes_through_the_shell_as_it_was() {
    let folder = TempDir::new().unwrap();
    for word in [
        HOSTILE,
        "",
        "a b",
        "~",
        "*",
        "{a,b}",
        "`x`",
        "a\nb",
        "!!",
        "\\",
        "#",
        "cpu/event=0x3c/u",
    ] {
        let script = format!("printf %s {}", shell_word(word));
        assert_eq!(
            succeeds(
                Command::new("sh")
                    .args(["-c", &script])
                    .current_dir(&folder)
            ),
            word
        );
    }
}

#[test]
fn a_sheets_names_stay_text_in_the_terminal_and_in_graphviz() {
    let folder = TempDir::new().unwrap();
    let sheet = folder.path().join("sheet.csv");
    fs::write(
        &sheet,
        format!(
            "Key,Level1,SKL\nFE,\"{}\",2\n",
            HOSTILE.replace('"', "\"\"")
        ),
    )
    .unwrap();
    let shown = HOSTILE.replace('\x1b', r"\u{1b}");
    assert!(succeeds(pmuscope().arg("sheet").arg(&sheet)).contains(&shown));
    if have("dot") {
        let graph = folder.path().join("sheet.dot");
        fs::write(
            &graph,
            succeeds(
                pmuscope()
                    .arg("sheet")
                    .arg(&sheet)
                    .args(["--format", "dot"]),
            ),
        )
        .unwrap();
        let drawn: serde_json::Value =
            pmuscope_tests::json(Command::new("dot").arg("-Tjson").arg(&graph));
        let texts = drawn["objects"][1]["_ldraw_"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|step| step["text"].as_str());
        assert_eq!(texts.collect::<Vec<_>>(), [shown]);
    }
}
