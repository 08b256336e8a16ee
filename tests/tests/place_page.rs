//! The explorer keeps the user's place and files, in Chromium.

#![cfg(target_arch = "x86_64")]

mod programs;
mod recordings;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pmuscope_shared::perfdata::Branch;
use pmuscope_tests::{Background, Browser, pmuscope, root, static_host, succeeds};
use programs::{build, record, step};
use tempfile::TempDir;

async fn open() -> Option<(Browser, TempDir)> {
    let browser = Browser::start().await?;
    let url = format!("{}#/recording", static_host().await);
    browser.open(&url).await;
    Some((browser, TempDir::new().unwrap()))
}

async fn count(browser: &Browser, css: &str) -> u64 {
    let script = "return document.querySelectorAll(arguments[0]).length";
    let count = browser.run(script, vec![css.into()]).await;
    count.as_u64().unwrap()
}

fn source() -> PathBuf {
    root().join("tests/tests/programs/odds.c")
}

fn build_with_id(folder: &Path, id: &str) -> PathBuf {
    fs::create_dir_all(folder).unwrap();
    build(folder, "odds", &[&format!("-Wl,--build-id=0x{id}")])
}

#[tokio::test]
async fn back_and_the_tab_return_to_each_recording_with_its_files_filter_and_order() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let odds = build(folder.path(), "odds", &[]);
    let two = folder.path().join("two.data");
    recordings::two_programs(&two);
    browser.drop_files(".drop", &[&two]).await;
    browser.choose("select[name=Process]", "20").await;
    browser.find_text(".facts", "100 of 1,100").await;
    browser.find_text(".facts", "for the whole recording").await;

    // The filter might hide the binary's module, so it is not said to match nothing.
    browser.drop_files("main", &[&odds]).await;
    browser.find_text(".files li", "pass the filter").await;
    assert_eq!(count(&browser, ".notice.warning").await, 0);
    browser.click("[data-name=edges] th button", "From").await;

    let is_in_place = async || {
        browser.find_text("h1", "two.data").await;
        browser.find_text(".files li", "odds").await;
        browser.find_text(".facts", "100 of 1,100").await;
        let sorted = "[data-name=edges] th[aria-sort=ascending]";
        browser.find_text(sorted, "From").await;
    };
    is_in_place().await;
    for by_tab in [false, true] {
        browser.click("header a", "Metrics").await;
        browser.find_text("header [aria-current]", "Metrics").await;
        if by_tab {
            browser.click("header a", "Profiles").await;
        } else {
            browser.client.back().await.unwrap();
        }
        is_in_place().await;
    }

    browser.drop_files("main", &[&record(&odds)]).await;
    browser.find_text("h2", "Hot edges of odds").await;
    assert_eq!(count(&browser, ".files li").await, 0);
    browser.client.back().await.unwrap();
    is_in_place().await;
    browser.client.forward().await.unwrap();
    browser.find_text("h2", "Hot edges of odds").await;
}

#[tokio::test]
async fn a_stored_run_is_reloaded_at_the_chosen_line() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &[]);
    let mut serve = pmuscope();
    serve.args(["serve", "--listen", "0", "--data"]);
    serve.arg(folder.path().join("server"));
    let (_server, url) = Background::start(&mut serve, |line| {
        line.starts_with("http").then(|| line.to_owned())
    });
    let mut upload = step(&folder.path().join("a.data"));
    upload.args(["--pack", "--upload", &url]);
    succeeds(upload.arg(&odds).arg("40000"));

    browser.open(&url).await;
    browser.click("header a", "Runs").await;
    browser.click("tbody a", "odds").await;
    browser.click(".recording .tabs a", "Graph").await;
    browser.click(".source .line", "rare++;").await;
    browser.find_text(".listing .chosen", "odds.c:17").await;
    browser.client.refresh().await.unwrap();
    browser.find_text(".source .chosen", "rare++;").await;

    browser.drop_files("main", &[&odds]).await;
    browser.find_text(".files li", "the symbols of odds").await;
    browser.click("header a", "Metrics").await;
    browser.find_text("header [aria-current]", "Metrics").await;
    browser.client.back().await.unwrap();
    browser.find_text(".files li", "the symbols of odds").await;
    browser.find_text(".source .chosen", "rare++;").await;
}

#[tokio::test]
async fn each_added_file_is_listed_with_its_use_and_can_be_removed() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let odds = build_with_id(folder.path(), "aabbccdd");
    let wrong = build_with_id(&folder.path().join("other"), "11223344");
    let notes = folder.path().join("notes.txt");
    fs::write(&notes, "not a source").unwrap();

    browser.drop_files(".drop", &[&wrong]).await;
    browser.find_text(".notice", "They are kept").await;
    browser.drop_files("main", &[&record(&odds)]).await;
    browser.click(".notice button", "Use it anyway").await;
    browser.find_text(".files li", "by force").await;

    let files: [&Path; 3] = [&odds, &notes, &source()];
    browser.drop_files("main", &files).await;
    browser.find_text(".files li", "the source /").await;
    browser.find_text(".files .unused", "notes.txt").await;
    browser.drop_files("main", &files).await;
    browser.click(".recording .tabs a", "Graph").await;
    browser.find_text(".source .line", "common++;").await;
    assert_eq!(count(&browser, ".files li").await, 4);
    assert_eq!(count(&browser, ".files .unused").await, 2);
    assert_eq!(count(&browser, ".notice.warning").await, 0);

    browser.click("[aria-label='Remove odds.c']", "").await;
    browser.find_text(".source", "or its folder here").await;
    assert_eq!(count(&browser, ".files li").await, 3);
    assert_eq!(count(&browser, ".fetch").await, 0, "on a static host");
}

#[tokio::test]
async fn a_picked_folder_gives_only_what_the_recording_names() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let project = folder.path().join("project");
    let odds = build_with_id(&project.join("release"), "aabbccdd");
    build_with_id(&project.join("debug"), "11223344");
    let recording = record(&odds);
    for part in [".git", "programs", "docs"] {
        fs::create_dir(project.join(part)).unwrap();
    }
    fs::write(project.join(".git/index"), [0; 64]).unwrap();
    for number in 0..300 {
        fs::write(project.join(format!("docs/{number}.png")), [0; 64]).unwrap();
    }
    let copy = project.join("programs/odds.c");
    fs::copy(source(), &copy).unwrap();
    let written = fs::metadata(source()).unwrap().modified().unwrap();
    let copy = fs::File::options().write(true).open(copy).unwrap();
    copy.set_modified(written).unwrap();

    browser.drop_files(".drop", &[&recording]).await;
    browser.click(".recording .tabs a", "Graph").await;
    let picker = "input[webkitdirectory]";
    browser.type_into(picker, project.to_str().unwrap()).await;
    browser.find_text(".source .line", "common++;").await;
    let listed = browser.read(".files li", "project/").await;
    for part in [
        "project/release/odds",
        "project/programs/odds.c",
        "Left out: 301 files",
        "Of another build: project/debug/odds.",
        "Not looked at: project/.git/.",
    ] {
        assert!(listed.contains(part), "{listed}");
    }
    assert_eq!(count(&browser, ".files li").await, 1);
    assert_eq!(count(&browser, ".notice.warning").await, 0);
}

#[tokio::test]
async fn a_dropped_folder_is_walked_to_its_end() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let odds = build(folder.path(), "odds", &[]);
    browser.drop_files(".drop", &[&record(&odds), &odds]).await;
    browser.find_text(".files li", "the symbols of odds").await;

    // WebDriver can't drag a folder, so the drop gets one from the browser's own file system.
    let script = "return (async () => {
        const ask = (object, method, ...first) => new Promise((...last) => object[method](...first, ...last));
        const make = (folder, kind, name) => ask(folder, kind, name, {create: true});
        const {root} = await ask(window, 'webkitRequestFileSystem', 0, 1 << 20);
        const project = await make(root, 'getDirectory', 'project');
        await make(project, 'getDirectory', '.git');
        const programs = await make(project, 'getDirectory', 'programs');
        for (let n = 0; n < 120; n++) await make(programs, 'getFile', n + '.c');
        await make(programs, 'getFile', 'odds.c');
        DataTransferItem.prototype.webkitGetAsEntry = () => project;
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([], 'project'));
        document.body.dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true, cancelable: true}));
    })()";
    browser.run(script, vec![]).await;
    let listed = browser.read(".files li", "project/").await;
    for part in ["project/programs/odds.c", "120 files", "project/.git/"] {
        assert!(listed.contains(part), "{listed}");
    }
}

#[tokio::test]
async fn an_inlined_line_opens_in_its_own_file_with_its_block_in_view() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let header =
        "static volatile int sum;\nstatic inline void work(int n) {\n  while (n--) sum += n;\n}\n";
    let main = "#include \"work.h\"\nint main(void) {\n  for (int i = 0; i < 400000; i++) work(1000);\n}\n";
    fs::write(folder.path().join("work.h"), header).unwrap();
    fs::write(folder.path().join("main.c"), main).unwrap();
    let mut compile = Command::new("cc");
    compile.args(["-O2", "-g", "main.c", "-o", "main"]);
    succeeds(compile.current_dir(&folder));
    let recording = folder.path().join("perf.data");
    succeeds(
        step(&recording)
            .args(["--pack", "./main"])
            .current_dir(&folder),
    );

    browser.client.set_window_size(1400, 560).await.unwrap();
    browser.drop_files(".drop", &[&recording]).await;
    browser.click(".recording .tabs a", "Functions").await;
    browser.click(".pills a", "Lines").await;
    browser.click("[data-name=lines] tbody tr", "work.h").await;
    browser.find_text(".source .chosen", "sum += n").await;
    browser.find(".canvas [data-chosen]").await;
    let script =
        "const block = document.querySelector('.canvas [data-chosen]').getBoundingClientRect();
        return block.top >= 0 && block.bottom <= innerHeight";
    assert_eq!(browser.run(script, vec![]).await, true);
}

#[tokio::test]
async fn the_idle_task_has_its_name() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let path = folder.path().join("perf.data");
    let mut recording = recordings::Recording::create(&path);
    recording.run(10, "/opt/app");
    let stack = [Branch::new(recordings::BASE + 9, recordings::BASE)];
    recording.sample(10, &stack);
    recording.sample(0, &stack);
    recording.finish();
    browser.drop_files(".drop", &[&path]).await;
    browser
        .find_text("select[name=Process]", "swapper (0)")
        .await;
}
