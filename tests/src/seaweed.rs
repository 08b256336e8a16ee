//! SeaweedFS on loopback, as an S3 store that can be killed and started again.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{Background, have};

const BUCKET: &str = "fleet";
const PREFIX: &str = "team/a";
const KEY: [(&str, &str); 2] = [
    ("AWS_ACCESS_KEY_ID", "test"),
    ("AWS_SECRET_ACCESS_KEY", "test-secret"),
];
/// Each of its four servers has a port for HTTP and one for gRPC.
const SERVERS: [&str; 4] = ["master", "volume", "filer", "s3"];

/// A port of loopback that stays free while its server is away. The kernel gives out only higher
/// ones.
pub fn lasting_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + (std::process::id() % 40) as u16 * 250;
    let mut ports = std::iter::repeat_with(|| first + TAKEN.fetch_add(1, Ordering::Relaxed));
    let is_free = |&port: &u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    ports.find(is_free).expect("the list is endless")
}

pub struct Seaweed {
    process: Option<Background>,
    folder: TempDir,
    ports: [[u16; 2]; 4],
    connections: ureq::Agent,
}

impl Seaweed {
    /// Starts it with an empty bucket. `None` if it is not installed.
    pub fn start() -> Option<Self> {
        let mut seaweed = Seaweed {
            process: None,
            connections: ureq::Agent::config_builder()
                .max_idle_connections_per_host(8)
                .build()
                .new_agent(),
            folder: have("weed")
                .then(TempDir::new)?
                .expect("a temporary folder"),
            ports: SERVERS.map(|_| [lasting_port(), lasting_port()]),
        };
        seaweed.revive();
        Some(seaweed)
    }

    /// What `serve --store` takes.
    pub fn url(&self) -> String {
        format!("s3://{BUCKET}/{PREFIX}")
    }

    /// Gives a server the variables by which it finds this store, and no others of that kind.
    pub fn configure<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        let endpoint = format!("http://127.0.0.1:{}", self.ports[3][0]);
        command
            .envs(KEY)
            .env("AWS_ENDPOINT_URL", endpoint)
            .env("AWS_ALLOW_HTTP", "true")
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// The id of its process.
    pub fn id(&self) -> u32 {
        self.process.as_ref().expect("it runs").id()
    }

    /// Starts it on its old ports and data, and waits until it can store.
    pub fn revive(&mut self) {
        let mut weed = Command::new("sh");
        weed.args([
            "-c",
            "echo; exec weed server \"$@\"",
            "weed",
            "-dir=.",
            "-s3",
        ])
        .args(["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0"])
        .args(["-master.telemetry=false", "-master.peers=none"])
        .args(["-master.volumeSizeLimitMB=1000", "-volume.max=100"])
        .args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
        for (server, [http, grpc]) in SERVERS.iter().zip(self.ports) {
            weed.arg(format!("-{server}.port={http}"));
            weed.arg(format!("-{server}.port.grpc={grpc}"));
        }
        let log = File::create(self.log()).expect("the folder is writable");
        weed.envs(KEY)
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stderr(log);
        self.process = Some(Background::start(&mut weed, |_| Some(())).0);

        let deadline = Instant::now() + Duration::from_secs(120);
        let s3_answers = || std::net::TcpStream::connect(("127.0.0.1", self.ports[3][0])).is_ok();
        // Writes can fail for a moment after the first one has succeeded.
        let stores = |_| {
            std::thread::sleep(Duration::from_millis(200));
            self.try_put("../ready", &[0; 1000]).is_ok()
        };
        while !(s3_answers() && (0..4).all(stores)) {
            let log = || fs::read_to_string(self.log()).unwrap_or_default();
            assert!(
                Instant::now() < deadline,
                "SeaweedFS did not start:\n{}",
                log()
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("log")
    }

    /// The filer has the bucket's objects as files, and wants no signature.
    fn filer_url(&self, key: &str) -> String {
        let path = key
            .strip_prefix("../")
            .map_or(format!("{PREFIX}/{key}"), String::from);
        format!(
            "http://127.0.0.1:{}/buckets/{BUCKET}/{path}",
            self.ports[2][0]
        )
    }

    fn try_put(&self, key: &str, bytes: &[u8]) -> Result<(), ureq::Error> {
        let mut response = self.connections.put(self.filer_url(key)).send(bytes)?;
        // A connection is used again only once its answer has been read.
        response.body_mut().read_to_vec().map(drop)
    }

    /// Writes an object behind the servers' backs. The `key` is within the store's prefix.
    pub fn put(&self, key: &str, bytes: &[u8]) {
        let deadline = Instant::now() + Duration::from_secs(20);
        while let Err(error) = self.try_put(key, bytes) {
            let log = || fs::read_to_string(self.log()).unwrap_or_default();
            assert!(
                Instant::now() < deadline,
                "can't write {key}: {error}\n{}",
                log()
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// The bytes of an object, or for a key that ends in `/` a listing in JSON.
    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let request = self
            .connections
            .get(self.filer_url(key))
            .header("accept", "application/json");
        request
            .call()
            .ok()?
            .body_mut()
            .with_config()
            .read_to_vec()
            .ok()
    }
}
