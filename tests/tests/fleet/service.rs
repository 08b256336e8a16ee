//! Made-up recordings of a real program, as an agent would have sent them over some days.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pmuscope_tests::succeeds;

use crate::programs;
use crate::recordings::Recording;
use crate::support::Server;

/// When the first recording was made: 2026-03-14, 00:00 UTC.
pub const START_MS: u64 = 1_773_446_400_000;
pub const HOUR_MS: u64 = 3_600_000;

/// One build of `phases`. Its file is gone, so names can only come from the server.
pub struct Build {
    pub id: String,
    pub bytes: Vec<u8>,
    /// The offsets of `main`, `parse` and `eval`.
    offsets: [u64; 3],
    folder: PathBuf,
}

impl Build {
    /// Each `number` gives another build, with its functions at other offsets.
    pub fn new(folder: &Path, number: u8) -> Self {
        let id = format!("{number:02x}").repeat(20);
        let flags = [
            &format!("-Wl,--build-id=0x{id}"),
            &format!("-falign-functions={}", 32 << number),
            "-pie",
            "-fPIE",
        ];
        let program = programs::build(folder, "phases", &flags);
        let symbols = succeeds(Command::new("nm").arg(&program));
        let offset = |name: &str| {
            let line = symbols
                .lines()
                .find(|it| it.ends_with(&format!(" T {name}")));
            u64::from_str_radix(&line.unwrap()[..16], 16).unwrap()
        };
        let build = Build {
            id,
            bytes: fs::read(&program).unwrap(),
            offsets: ["main", "parse", "eval"].map(offset),
            folder: folder.into(),
        };
        fs::remove_file(program).unwrap();
        build
    }

    pub fn route(&self) -> String {
        format!("api/binaries/{}/executable", self.id)
    }

    pub fn send(&self, server: &Server) {
        let response = server.send(&format!("PUT {}", self.route()), &[], &self.bytes);
        assert_eq!(response.status(), 204);
    }

    /// The recording of some `hour`, with so many samples in `parse` and in `eval`.
    pub fn record(&self, hour: u64, samples: [u64; 2]) -> PathBuf {
        let path = self.folder.join(format!("{}-{hour}.data", &self.id[..2]));
        let mut recording = Recording::with_call_chains(&path);
        let pid = 100 + hour as u32;
        recording.run(pid, "/opt/service/phases");
        recording.identify("/opt/service/phases", &self.id);
        let [main, parse, eval] = self.offsets;
        for (function, samples) in [parse, eval].into_iter().zip(samples) {
            for _ in 0..samples {
                recording.call_chain(pid, pid, [function + 4, main + 8]);
            }
        }
        recording.finish();
        path
    }

    /// Stores such a recording with `labels`, which have commas between, and gives its file.
    pub fn store(&self, server: &Server, hour: u64, samples: [u64; 2], labels: &str) -> PathBuf {
        let path = self.record(hour, samples);
        let started = START_MS + hour * HOUR_MS;
        let labels = labels.replace(',', "&label=");
        let route = format!("POST api/runs?started={started}&seconds=10&label={labels}");
        assert_eq!(
            server.send(&route, &[], &fs::read(&path).unwrap()).status(),
            201
        );
        path
    }
}

/// 60 hours of two services. From the 40th on, a new build of `api` spends a quarter more in
/// `parse`, which is a tenth more in all. `quiet` has the same noise, and no change. Gives the
/// files of `api`.
pub fn store_two_services(server: &Server, folder: &Path) -> Vec<PathBuf> {
    let builds = [1, 2].map(|number| Build::new(folder, number));
    for build in builds.iter() {
        build.send(server);
    }
    let noise = |seed: u64| {
        (seed + 1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(23)
            .wrapping_mul(0xd6e8_feb8_6659_fd93)
            >> 59
    };

    let mut files = Vec::new();
    for hour in 0..60 {
        let is_new = hour >= 40;
        let parse = if is_new { 485 } else { 385 };
        let labels = format!("service=api,build={}", if is_new { "b2" } else { "b1" });
        let samples = [parse + noise(hour), 585 + noise(hour + 100)];
        files.push(builds[usize::from(is_new)].store(server, hour, samples, &labels));

        let samples = [385 + noise(hour + 200), 585 + noise(hour + 300)];
        builds[0].store(server, 100 + hour, samples, "service=quiet");
    }
    files
}
