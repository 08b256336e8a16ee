//! Sends the spool's runs, the oldest first, and each binary that a server lacks before its run.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use ureq::http::StatusCode;

use super::builds::BuildFile;
use super::spool::{Item, Spool};
use crate::client::{Client, Refusal};
use crate::machine::Machine;
use crate::store::BinaryName;
use crate::store::files::if_found;
use crate::terminal;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(300);
/// A server is asked about a binary again after this long, since retention may have removed it.
const MEMORY: Duration = Duration::from_secs(1800);
/// The answers which say that the file itself is at fault, so that sending it again is of no use.
const FINAL_REFUSALS: [StatusCode; 3] = [
    StatusCode::BAD_REQUEST,
    StatusCode::PAYLOAD_TOO_LARGE,
    StatusCode::UNPROCESSABLE_ENTITY,
];

pub struct Sender {
    machine: Machine,
    /// They share one store. The first is the one in use.
    servers: Vec<Client>,
    spool: Arc<Spool>,
    max_pause: Duration,
    /// When each binary was last known to need no sending.
    settled: HashMap<BinaryName, Instant>,
    /// The newest run whose binaries have been copied into the spool.
    secured: Option<Item>,
}

fn is_final(error: &anyhow::Error) -> bool {
    Refusal::status_of(error).is_some_and(|status| FINAL_REFUSALS.contains(&status))
}

impl Sender {
    /// It never pauses for longer than the agent's `period`.
    pub fn new(mut servers: Vec<Client>, spool: Arc<Spool>, period: Duration) -> Self {
        // A fleet's agents then spread over the servers.
        fastrand::shuffle(&mut servers);
        Sender {
            machine: Machine::this(),
            servers,
            spool,
            max_pause: MAX_PAUSE.min(period),
            settled: HashMap::new(),
            secured: None,
        }
    }

    pub fn run(mut self) -> ! {
        let mut pause = FIRST_PAUSE;
        let mut trouble = None;
        loop {
            let item = self.spool.oldest();
            let Err(error) = self.send_to_any(&item) else {
                if trouble.take().is_some() {
                    terminal::note(format_args!(
                        "{} takes runs again",
                        self.servers[0].address()
                    ));
                }
                pause = FIRST_PAUSE;
                continue;
            };

            let status = Refusal::status_of(&error);
            if trouble.replace(status) != Some(status) {
                let spool = self.spool.root().display();
                terminal::warn(format_args!(
                    "{error:#}. Runs wait in {spool}, and are tried again"
                ));
            }
            if let Err(error) = self.secure_binaries() {
                terminal::warn(format_args!(
                    "can't copy a binary into the spool: {error:#}"
                ));
            }
            // At random, so that a fleet does not come back all at once.
            std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0));
            pause = self.max_pause.min(2 * pause);
        }
    }

    /// Once this succeeds, the run has left the spool.
    fn send_to_any(&mut self, item: &Item) -> Result<()> {
        let mut outcome = self.send(item);
        for _ in 1..self.servers.len() {
            if outcome.as_ref().is_err_and(|error| !is_final(error)) {
                self.servers.rotate_left(1);
                outcome = self.send(item);
            }
        }
        match outcome {
            Err(error) if is_final(&error) => {
                terminal::warn(format_args!("{error:#}. That run is dropped"))
            }
            // A full spool has dropped it meanwhile, and has said so.
            Err(_) if !item.data().exists() => {}
            other => other?,
        }
        Ok(self.spool.remove(item)?)
    }

    fn send(&mut self, item: &Item) -> Result<()> {
        let manifest = item.manifest()?;
        self.settled.retain(|_, time| time.elapsed() < MEMORY);
        for build in &manifest.builds {
            let name = BinaryName::new(&build.id, build.kind);
            if !self.settled.contains_key(&name) {
                self.send_binary(build)?;
                self.settled.insert(name, Instant::now());
            }
        }
        self.servers[0]
            .upload(&item.data(), &manifest.upload())
            .map(drop)
    }

    fn send_binary(&self, build: &BuildFile) -> Result<()> {
        let server = &self.servers[0];
        if server.has_binary(&build.id, build.kind)? {
            return Ok(());
        }
        let copy = self
            .spool
            .binary_path(BinaryName::new(&build.id, build.kind));
        let file = match if_found(File::open(copy))? {
            None => build.open(&self.machine, self.spool.root()),
            copy => Ok(copy),
        };

        // A file that can't be read must not hold up the runs behind it.
        let why = match file {
            Err(error) => error.to_string(),
            Ok(None) => "it is no longer the file that ran, or may not be read".into(),
            Ok(Some(file)) => match server.upload_binary(&build.id, build.kind, file) {
                Err(error) if is_final(&error) => format!("{error:#}"),
                other => return other,
            },
        };
        let path = build.path.display();
        terminal::warn(format_args!(
            "{path} is not sent, so its code will have no names: {why}"
        ));
        Ok(())
    }

    /// Copies the unsent binaries of the waiting runs, which an upgrade may replace before the
    /// server is back.
    fn secure_binaries(&mut self) -> Result<()> {
        for item in self.spool.after(self.secured.as_ref()) {
            let manifest = self.secured.insert(item).manifest();
            for build in manifest.iter().flat_map(|manifest| &manifest.builds) {
                let name = BinaryName::new(&build.id, build.kind);
                if !self.settled.contains_key(&name)
                    && !self.spool.binary_path(name).exists()
                    && let Some(file) = build.open(&self.machine, self.spool.root())?
                {
                    self.spool.keep_binary(name, file)?;
                }
            }
        }
        Ok(())
    }
}
