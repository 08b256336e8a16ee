//! Only the text that was compiled is packed and shown.

use std::fs;
use std::path::Path;

use pmuscope_tests::{Browser, have, static_host, succeeds};
use tempfile::TempDir;

use crate::{command, outputs, packed, record_faults, set_time, shell};

fn packed_source(folder: &Path, flags: &str) -> (Option<String>, String) {
    shell(folder, "cp -p perf.data copy.data");
    let (_, notes) = outputs(&mut command(
        folder,
        &format!("pack copy.data --module split --source{flags}"),
    ));
    let files = packed(&folder.join("copy.data")).into_iter();
    let source = files.rev().find(|(path, _)| path.ends_with("/split.c"));
    (
        source.map(|(_, text)| String::from_utf8(text).unwrap()),
        notes,
    )
}

#[test]
fn source_that_was_edited_after_the_build_is_not_packed() {
    // GCC writes no checksums, so there only the file's time tells.
    for (compiler, has_checksums) in [("cc", false), ("clang-19", true)] {
        if !have(compiler) {
            continue;
        }
        let folder = TempDir::new().unwrap();
        let folder = folder.path();
        shell(
            folder,
            &format!(
                "mkdir src; cp $PROGRAMS/split.c src; {compiler} -w -O1 -g src/split.c -o split"
            ),
        );
        record_faults(folder, "./split");
        let original = fs::read_to_string(folder.join("src/split.c")).ok();
        assert_eq!(packed_source(folder, "").0, original);

        shell(
            folder,
            "cp -a src kept; sed -i '1i /* One more line. */' src/split.c",
        );
        set_time(&folder.join("src/split.c"), !has_checksums);
        let (source, notes) = packed_source(folder, "");
        assert!(
            source.is_none() && notes.contains("edited after the build"),
            "{compiler}: {notes}"
        );
        assert!(
            packed_source(folder, " --force")
                .0
                .unwrap()
                .contains("One more line")
        );

        let map = format!(
            " --source-map {}/src=kept",
            folder.canonicalize().unwrap().display()
        );
        assert_eq!(packed_source(folder, &map).0, original);
    }
}

async fn code_of(files: &[&Path], function: &str) -> Option<Browser> {
    let browser = Browser::start().await?;
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    browser.drop_files(".drop", files).await;
    show(&browser, function).await;
    Some(browser)
}

async fn show(browser: &Browser, function: &str) {
    browser.click(".recording .tabs a", "Functions").await;
    browser
        .click("[data-name=functions] tbody tr", function)
        .await;
    browser.find_text(".function h2", function).await;
}

#[tokio::test]
async fn the_page_asks_which_of_two_files_with_one_name_it_was_given() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let script = r#"mkdir eval lexer
        for name in eval lexer; do
            echo "/* of $name */ char ${name}_pages[1 << 20];
                  void $name(void) { for (int at = 0; at < 1 << 20; at += 4096) ${name}_pages[at] = 1; }" > $name/mod.c
        done
        echo 'void eval(void), lexer(void); int main(void) { eval(); lexer(); }' > main.c
        cc -O1 -g eval/mod.c lexer/mod.c main.c -o app"#;
    shell(folder, script);
    record_faults(folder, "./app");

    let files = ["perf.data", "app", "lexer/mod.c"].map(|name| folder.join(name));
    let Some(browser) = code_of(&files.each_ref().map(|it| it.as_path()), "eval").await else {
        return;
    };
    browser.find_text(".source-doubt", "eval/mod.c").await;
    show(&browser, "lexer").await;
    browser.click(".source-doubt button", "Use mod.c").await;
    browser.find_text(".source .line", "of lexer").await;
}

#[tokio::test]
async fn two_packed_builds_each_show_their_own_source_and_an_edited_file_is_held_back() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    for name in ["earlier", "later"] {
        shell(
            folder,
            &format!("sed s/touch/{name}/ $PROGRAMS/split.c > split.c; cc -O2 -g split.c -o split"),
        );
        record_faults(folder, &format!("-o {name}.data ./split"));
        succeeds(&mut command(
            folder,
            &format!("pack {name}.data --source --module split"),
        ));
    }
    let files = ["earlier.data", "later.data", "split.c"].map(|name| folder.join(name));
    let Some(browser) = code_of(&files.each_ref().map(|it| it.as_path()), "earlier").await else {
        return;
    };
    browser.find_text(".source .line", "void earlier").await;
    show(&browser, "later").await;
    browser.find_text(".source .line", "void later").await;
    drop(browser);

    record_faults(folder, "./split");
    set_time(&folder.join("split.c"), true);
    let files = ["perf.data", "split", "split.c"].map(|name| folder.join(name));
    let browser = code_of(&files.each_ref().map(|it| it.as_path()), "later")
        .await
        .unwrap();
    browser
        .find_text(".name-notes", "the file is not at hand. Drop it here")
        .await;
    browser
        .find_text(".source-doubt", "is newer than the program")
        .await;
    browser
        .click(".source-doubt button", "Show it anyway")
        .await;
    browser.find_text(".source .line", "void later").await;
}
