//! Running the binary and other tools.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// The workspace's folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("the crate is inside the workspace")
}

/// The binary under test: `PMUSCOPE_BIN`, or the release build.
pub fn binary() -> PathBuf {
    let path =
        env::var_os("PMUSCOPE_BIN").map_or(root().join("target/release/pmuscope"), PathBuf::from);
    assert!(
        path.is_file(),
        "{} is missing: run `make build`",
        path.display()
    );
    path
}

/// Cargo, in the workspace. It does not inherit the variables that describe this package, because
/// build scripts that watch them would run again, now and in the next `make build`.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo.current_dir(root());
    cargo
}

/// A command for the binary that sees none of the user's settings or data.
pub fn pmuscope() -> Command {
    let mut command = Command::new(binary());
    command
        .env_remove("DEBUGINFOD_URLS")
        .env_remove("PMUSCOPE_CATALOG")
        .env_remove("PMUSCOPE_TOKEN");
    command.env("XDG_DATA_HOME", root().join("target/test-data"));
    heed_signals(&mut command);
    command
}

/// Has `command` start with no signal ignored. A shell starts its background jobs with some
/// ignored, and the tests may be one.
fn heed_signals(command: &mut Command) {
    let reset = || {
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
            // SAFETY: `signal` takes no pointer.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: `signal` is safe to call between a fork and an exec.
    unsafe { command.pre_exec(reset) };
}

/// Whether `tool` is on the PATH. If not, this says that the test is skipped, or fails it in CI.
pub fn have(tool: &str) -> bool {
    let found = which::which(tool).is_ok();
    if !found {
        skipped(&format!("{tool} is not installed"));
    }
    found
}

/// Says why a test, or a part of one, cannot run. In CI that fails it.
pub fn skipped(why: &str) {
    assert!(env::var_os("CI").is_none(), "{why}, and CI skips nothing");
    let thread = std::thread::current();
    // Unlike `eprintln!`, this is not captured by the test harness.
    let _ = writeln!(
        io::stderr(),
        "SKIPPED {}: {why}",
        thread.name().unwrap_or("a test")
    );
}

/// The standard output of a command that must succeed.
pub fn succeeds(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The JSON output of a command that must succeed.
pub fn json(command: &mut Command) -> serde_json::Value {
    serde_json::from_str(&succeeds(command)).expect("the output is JSON")
}

/// The standard error of a command that must fail with a message, not with a panic or a signal.
pub fn fails(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(
        matches!(output.status.code(), Some(1 | 2)),
        "{command:?}: {}\n{message}",
        output.status
    );
    message
}

/// A server that is killed, with all that it started, when this is dropped.
pub struct Background(Child);

impl Background {
    /// Starts `command`, and waits for the first line of its standard output in which `ready` finds
    /// something.
    pub fn start<T>(command: &mut Command, ready: impl Fn(&str) -> Option<T>) -> (Self, T) {
        Self::try_start(command, ready).unwrap_or_else(|| panic!("{command:?} never became ready"))
    }

    /// The same, with `None` if it ends or falls silent first.
    pub fn try_start<T>(
        command: &mut Command,
        ready: impl Fn(&str) -> Option<T>,
    ) -> Option<(Self, T)> {
        Self::start_within(command, Duration::from_secs(60), ready)
    }

    /// Starts a benchmark's server, and gives its first line, which may take minutes to come.
    pub fn start_slowly(command: &mut Command) -> (Self, String) {
        let started =
            Self::start_within(command, Duration::from_secs(1800), |line| Some(line.into()));
        started.unwrap_or_else(|| panic!("{command:?} never became ready"))
    }

    fn start_within<T>(
        command: &mut Command,
        patience: Duration,
        ready: impl Fn(&str) -> Option<T>,
    ) -> Option<(Self, T)> {
        let child = command.process_group(0).stdout(Stdio::piped()).spawn();
        let mut this = Background(child.unwrap_or_else(|error| panic!("{command:?}: {error}")));
        let output = BufReader::new(this.0.stdout.take().expect("it is piped"));
        let (sender, lines) = mpsc::channel();
        // Reads to the end, so that the server never blocks on a full pipe.
        std::thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                let _ = sender.send(line);
            }
        });
        loop {
            if let Some(found) = ready(&lines.recv_timeout(patience).ok()?) {
                return Some((this, found));
            }
        }
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // SAFETY: `kill` takes no pointers. The group is the child's own, and the child is not yet
        // reaped.
        unsafe { libc::kill(-(self.0.id() as i32), libc::SIGKILL) };
        let _ = self.0.wait();
    }
}
