//! debuginfod, and the server of `--open`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pmuscope_tests::{Background, Browser, fails};
use tempfile::TempDir;

use crate::programs::split::{assert_known_stacks, weight_of};
use crate::{command, outputs, packed, record_faults, shell};

const BUILD: &str = "cp $PROGRAMS/split.c .; cc -O2 -g -Wl,-z,now,--build-id split.c -o split";

/// The status and the body of a GET.
fn get(url: &str, token: &str) -> Option<(u16, Vec<u8>)> {
    let agent = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .new_agent();
    let request = agent
        .get(url)
        .header("authorization", format!("Bearer {token}"));
    let mut response = request.call().ok()?;
    Some((
        response.status().as_u16(),
        response.body_mut().read_to_vec().ok()?,
    ))
}

/// Serves the files below `folder` on loopback. Gives its URL.
fn file_server(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head
                .first()
                .and_then(|line| line.split(' ').nth(1))
                .unwrap_or("/");
            let file = fs::read(folder.join(&path[1..]));
            let status = if file.is_ok() { 200 } else { 404 };
            let body = file.unwrap_or_default();
            let head = format!(
                "HTTP/1.1 {status} \r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
                body.len()
            );
            let _ = client.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}

/// Moves `split`, its debug information and its source to a debuginfod server. Gives the build id
/// and the server's URL.
fn publish(folder: &Path) -> (String, String) {
    let script = r#"id=$(readelf -n split | sed -n 's/.*Build ID: //p'); to=public/buildid/$id
        mkdir -p "$to/source$(pwd -P)"; mv split.c "$to/source$(pwd -P)"
        objcopy --only-keep-debug split $to/debuginfo; objcopy --strip-all split $to/executable; rm split; echo $id"#;
    (
        shell(folder, script).trim().into(),
        file_server(folder.join("public")),
    )
}

#[test]
fn debuginfod_gives_programs_debug_files_and_sources_only_when_it_is_named() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    shell(folder, BUILD);
    record_faults(folder, "--call-graph dwarf,16384 ./split");
    let (id, url) = publish(folder);
    let with = |urls: &str, words: &str| {
        let mut command = command(folder, words);
        command
            .env("DEBUGINFOD_URLS", urls)
            .env("DEBUGINFOD_TIMEOUT", "1");
        outputs(
            command
                .env("XDG_CACHE_HOME", folder.join("cache"))
                .env_remove("DEBUGINFOD_CACHE_PATH"),
        )
    };

    assert_eq!(
        weight_of(&with("", "report --format folded").0, &["touch"]),
        0
    );
    assert!(!folder.join("cache").exists());

    // A server that never answers is waited for once.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let both = format!("http://{} {url}/", silent.local_addr().unwrap());
    let (stacks, notes) = with(&both, "report --format folded");
    assert_known_stacks(&stacks);
    assert_eq!(notes.matches("is not asked again").count(), 1, "{notes}");
    assert!(
        notes.contains(&format!("downloading {url}/buildid/{id}/debuginfo")),
        "{notes}"
    );

    shell(folder, "cp -p perf.data packed.data");
    with(&url, "pack packed.data --source --module split");
    assert!(
        packed(&folder.join("packed.data"))
            .iter()
            .any(|(path, _)| path.ends_with("/split.c"))
    );

    shell(folder, "rm -r public");
    assert!(
        folder
            .join(format!("cache/debuginfod_client/{id}/executable"))
            .is_file()
    );
    assert_known_stacks(&with(&url, "report --format folded").0);
}

#[test]
fn the_server_fetches_from_debuginfod_only_for_the_full_token() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    shell(folder, BUILD);
    let (id, url) = publish(folder);
    let mut serve = command(folder, "serve --listen 0 --data server");
    serve
        .env("DEBUGINFOD_URLS", url)
        .env("DEBUGINFOD_CACHE_PATH", folder.join("cache"));
    let (_server, base) =
        Background::start(&mut serve, |line| Some(line.split_once('?')?.0.to_string()));

    let ask = |route: &str, token: &str| {
        let token = fs::read_to_string(folder.join("server").join(token)).unwrap();
        get(&format!("{base}api/debuginfod/{route}"), token.trim()).unwrap()
    };
    let program = fs::read(folder.join(format!("public/buildid/{id}/executable"))).unwrap();
    assert_eq!(ask(&format!("{id}/executable"), "token"), (200, program));
    assert_eq!(ask(&format!("{id}/executable"), "upload-token").0, 403);
    assert_eq!(ask("0123/debuginfo", "token").0, 404);
    assert_eq!(ask("no-id/debuginfo", "token").0, 400);
}

#[tokio::test]
async fn open_starts_the_browser_on_a_recording_with_its_programs_and_sources() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    shell(
        folder,
        &format!("{BUILD}; mkdir bin; echo '#!/bin/sh\necho \"$1\" > opened' > bin/xdg-open"),
    );
    fs::set_permissions(
        folder.join("bin/xdg-open"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let start = |words: &str| {
        let mut command = command(folder, words);
        command.env("PATH", format!("{}/bin:/usr/bin:/bin", folder.display()));
        command.stderr(fs::File::create(folder.join("notes")).unwrap());
        Background::start(&mut command, |line| {
            line.starts_with("http").then(|| line.to_string())
        })
    };
    drop(start(
        "record --open -e page-faults:u -c 1 -m 1024 --call-graph dwarf,16384 ./split",
    ));
    let (_server, url) = start("report --open");

    let notes = fs::read_to_string(folder.join("notes")).unwrap();
    assert!(
        notes.contains("/split\n") && notes.contains("/split.c\n"),
        "{notes}"
    );
    let (base, token) = url
        .split_once('#')
        .unwrap()
        .0
        .split_once("?token=")
        .unwrap();
    let status = |route: &str, token| get(&format!("{base}api/{route}"), token).unwrap().0;
    let routes = [
        status("served/0", token),
        status("served/0", ""),
        status("served/2", token),
        status("runs", token),
    ];
    assert_eq!(routes, [200, 401, 404, 404]);
    assert!(fails(&mut command(folder, "report --open --pid 1")).contains("cannot be used with"));

    let Some(browser) = Browser::start().await else {
        return;
    };
    browser.open(&url).await;
    browser.paste("input[name=find]", "three_parts").await;
    browser.find_text(".matched", "(60 samples)").await;
    browser.click(".recording .tabs a", "Code").await;
    browser.client.refresh().await.unwrap();
    browser
        .find_text(".source .line.chosen", "fresh_page = 1")
        .await;
    assert_eq!(
        fs::read_to_string(folder.join("opened")).unwrap().trim(),
        url
    );
}

#[tokio::test]
async fn the_page_gets_programs_and_sources_from_debuginfod_through_its_server() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    shell(folder, BUILD);
    record_faults(folder, "--call-graph dwarf,16384 ./split");
    let (_, url) = publish(folder);
    let mut serve = command(folder, "serve --listen 0 --data server");
    serve
        .env("DEBUGINFOD_URLS", url)
        .env("DEBUGINFOD_CACHE_PATH", folder.join("cache"));
    let (_server, url) = Background::start(&mut serve, |line| {
        line.starts_with("http").then(|| line.to_string())
    });

    browser.open(&format!("{url}#/recording")).await;
    let recording = folder.join("perf.data");
    browser.drop_files(".drop", &[&recording]).await;
    browser.click(".recording .tabs a", "Functions").await;
    browser.click(".fetch button", "missing programs").await;
    browser
        .find_text(".files li", "the debug information of split")
        .await;
    browser.find_text(".fetch .warning", "libc.so.6").await;
    browser.click("tbody tr", "touch").await;
    browser.click(".source button", "debuginfod").await;
    browser.find(".source .line.chosen").await;
}
