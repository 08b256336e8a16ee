//! `catalog` and `list`, on the built-in catalog and on made-up kernel trees.

use std::fs;
use std::path::Path;
use std::process::Command;

use pmuscope_shared::catalog::Catalog;
use pmuscope_tests::{fails, have, json, pmuscope, root, succeeds};
use serde_json::json;
use tempfile::TempDir;

/// A kernel tree named `linux` with one made-up CPU.
fn kernel_tree() -> TempDir {
    let folder = TempDir::new().unwrap();
    let model = folder
        .path()
        .join("linux/tools/perf/pmu-events/arch/x86/mudlake");
    fs::create_dir_all(&model).unwrap();
    fs::write(
        model.join("cache.json"),
        json!([{"EventName": "MUD.HITS", "EventCode": "0x12", "UMask": "0x3"}]).to_string(),
    )
    .unwrap();
    fs::write(
        folder.path().join("linux/Makefile"),
        "VERSION = 9\nPATCHLEVEL = 1\nSUBLEVEL = 2\nEXTRAVERSION = -rc3\n",
    )
    .unwrap();
    folder
}

fn in_home(home: &Path) -> Command {
    let mut command = pmuscope();
    command.env("XDG_DATA_HOME", home).current_dir(home);
    command
}

#[test]
fn a_tree_a_tarball_and_a_git_tag_give_the_same_catalog() {
    if !have("git") {
        return;
    }
    let home = kernel_tree();
    let script = "tar czf linux.tar.gz linux && cd linux && git init -q && git add . \
                  && git -c user.name=test -c user.email=test@example.invalid commit -qm tree && git tag v9";
    succeeds(Command::new("sh").args(["-c", script]).current_dir(&home));
    let repository = format!("file://{}/linux", home.path().display());
    let sources: [&[&str]; 4] = [
        &["build", "linux/tools/perf/pmu-events/arch"],
        &["update", "linux"],
        &["update", "linux.tar.gz"],
        &["update", "--tag", "v9", "--repository", &repository],
    ];
    let built = sources.map(|source| {
        let info = json(
            in_home(home.path())
                .arg("catalog")
                .args(source)
                .args(["--output", "out", "--format", "json"]),
        );
        assert_eq!(
            (&info["kernel_version"], &info["events"]),
            (&json!("9.1.2-rc3"), &json!(1)),
            "{source:?}"
        );
        fs::read(home.path().join("out")).unwrap()
    });
    assert!(built.iter().all(|bytes| *bytes == built[0]));
}

#[test]
fn a_named_catalog_comes_before_an_update_and_that_before_the_built_in_one() {
    let home = kernel_tree();
    let compression =
        |command: &mut Command| json(command.args(["catalog", "info", "--format", "json"]));
    assert!(compression(&mut in_home(home.path()))["file"].is_null());
    succeeds(in_home(home.path()).args(["catalog", "update", "linux"]));
    let listed = json(in_home(home.path()).args(["list", "--cpu", "mud", "--format", "json"]));
    assert_eq!(
        (&listed["cpu"], &listed["events"][0]["encoding"]),
        (&json!("x86/mudlake"), &json!("event=0x12,umask=0x3"))
    );
    succeeds(in_home(home.path()).args([
        "catalog",
        "build",
        "linux",
        "-o",
        "plain",
        "--compress",
        "zstd,none,zlib",
    ]));
    assert_eq!(
        compression(in_home(home.path()).env("PMUSCOPE_CATALOG", "plain"))["compression"],
        "none"
    );
}

#[test]
fn a_failed_update_says_where_and_keeps_the_old_catalog() {
    let home = kernel_tree();
    succeeds(in_home(home.path()).args(["catalog", "update", "linux"]));
    fs::write(
        home.path()
            .join("linux/tools/perf/pmu-events/arch/x86/mudlake/bad.json"),
        "[\n{,}]",
    )
    .unwrap();
    assert!(
        fails(in_home(home.path()).args(["catalog", "update", "linux"]))
            .contains("x86/mudlake/bad.json:2: ")
    );
    assert!(succeeds(in_home(home.path()).args(["list", "--cpu", "mud"])).contains("MUD.HITS"));
    assert!(
        fails(in_home(home.path()).args(["list", "--catalog", "linux/Makefile"]))
            .contains("not a pmuscope catalog")
    );
    assert!(
        fails(in_home(home.path()).args(["catalog", "update", "linux", "--compress", "lz4"]))
            .contains("neither zlib nor none")
    );
}

#[test]
fn check_lists_what_does_not_resolve() {
    let home = kernel_tree();
    let check = |formula: &str| {
        let metrics = json!([{"MetricName": "mud_rate", "MetricExpr": formula}]).to_string();
        fs::write(
            home.path()
                .join("linux/tools/perf/pmu-events/arch/x86/mudlake/metrics.json"),
            metrics,
        )
        .unwrap();
        succeeds(in_home(home.path()).args(["catalog", "update", "linux"]));
        let output = in_home(home.path())
            .args(["catalog", "check"])
            .output()
            .unwrap();
        (
            output.status.success(),
            String::from_utf8(output.stdout)
                .unwrap()
                .lines()
                .next()
                .unwrap()
                .to_owned(),
        )
    };
    assert_eq!(
        check("MUD.HITS +"),
        (
            false,
            "x86/mudlake: mud_rate, character 11 of its formula: expected a number, a name or `(`, found the end"
                .into()
        )
    );
    assert_eq!(check("MUD.HITS / MUD.ALL"), (true, "x86/mudlake: mud_rate, character 12 of its formula: `MUD.ALL` is neither a metric nor an event of this CPU".into()));
    assert!(succeeds(pmuscope().args(["catalog", "check"])).contains(" 0 broken formulas"));
}

#[test]
fn list_finds_a_raw_code_and_explains_an_empty_result() {
    let found = json(pmuscope().args([
        "list",
        "--cpu",
        "GenuineIntel-6-5E-3",
        "r20c4",
        "--format",
        "json",
    ]));
    assert_eq!(
        (&found["cpu"], &found["events"][0]["name"]),
        (&json!("x86/skylake"), &json!("BR_INST_RETIRED.NEAR_TAKEN"))
    );
    let output = pmuscope()
        .args(["list", "--cpu", "skylake", "BR_INST_RETIRED.NEAR_TAKNE"])
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("did you mean BR_INST_RETIRED.NEAR_TAKEN")
    );
}

#[test]
fn a_look_up_in_the_real_catalog_inflates_at_most_32_blocks() {
    let bytes = fs::read(root().join("dist/pmuscope.catalog")).unwrap();
    let whole = Catalog::open(bytes.clone()).unwrap();
    for event in whole.events(None).unwrap().iter().step_by(400) {
        let catalog = Catalog::open(bytes.clone()).unwrap();
        assert_eq!(catalog.blocks_read(), 2);
        let found = catalog
            .find_events(event.models().next(), event.name)
            .unwrap();
        found[0].description().and(found[0].summary()).unwrap();
        assert!(
            catalog.blocks_read() <= 32,
            "{} took {} blocks",
            event.name,
            catalog.blocks_read()
        );
    }
}
