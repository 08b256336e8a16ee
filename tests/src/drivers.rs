//! Starting a headless browser's driver: Chromium's, or with `PMUSCOPE_BROWSER=firefox` Firefox's.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::{Background, have};

/// A driver that listens, and what to ask it for.
pub struct Driver {
    pub process: Background,
    pub port: u16,
    /// The name of the browser's own capability, and its value.
    pub options: (&'static str, Value),
}

/// Whether the tests run in Firefox.
pub fn is_firefox() -> bool {
    match std::env::var("PMUSCOPE_BROWSER").as_deref() {
        Ok("firefox") => true,
        Ok("chromium") | Err(_) => false,
        Ok(other) => panic!("PMUSCOPE_BROWSER is chromium or firefox, and not {other}"),
    }
}

/// `None` if the browser is not installed. Its profile and its downloads go into `folder`.
pub fn start(folder: &Path) -> Option<Driver> {
    if is_firefox() {
        (have("geckodriver") && have("firefox-esr")).then(|| firefox(folder))
    } else {
        have("chromedriver").then(|| chromium(folder))
    }
}

/// The driver prints its port after `announcement`.
fn listen(command: &mut Command, announcement: &str) -> (Background, u16) {
    let port = |line: &str| {
        line.split_once(announcement)?
            .1
            .trim_end_matches('.')
            .parse()
            .ok()
    };
    // Now and then the port that it chose is taken, and it gives up.
    let started = (0..3).find_map(|_| Background::try_start(command, port));
    started.unwrap_or_else(|| panic!("{command:?} does not start"))
}

fn chromium(folder: &Path) -> Driver {
    let mut command = Command::new("chromedriver");
    command.arg("--port=0").env("TMPDIR", folder);
    let (process, port) = listen(&mut command, "successfully on port ");

    let mut args = vec![
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--disable-background-networking",
        "--disable-component-update",
        "--window-size=1400,1000",
    ];
    // SAFETY: `geteuid` has no arguments and cannot fail.
    if unsafe { libc::geteuid() } == 0 {
        args.push("--no-sandbox");
    }
    let options = json!({"args": args, "prefs": {"download.default_directory": folder}});
    Driver {
        process,
        port,
        options: ("goog:chromeOptions", options),
    }
}

fn firefox(folder: &Path) -> Driver {
    let mut command = Command::new("geckodriver");
    command
        .args(["--port=0", "--websocket-port=0"])
        .stderr(Stdio::null());
    command.env("TMPDIR", folder).env("HOME", folder);
    // With this variable Firefox heeds the address of its settings server, which is then no host.
    command.env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1");
    let (process, port) = listen(&mut command, "Listening on 127.0.0.1:");

    let options = json!({
        "binary": which::which("firefox-esr").expect("it was just found"),
        "args": ["-headless", "--width=1400", "--height=1000"],
        "prefs": {
            "browser.download.folderList": 2,
            "browser.download.dir": folder,
            "browser.download.alwaysOpenPanel": false,
            "services.settings.server": "data:,#remote-settings-dummy/v1",
        },
    });
    Driver {
        process,
        port,
        options: ("moz:firefoxOptions", options),
    }
}
