//! `serve`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use pmuscope_shared::catalog::Catalog;
use sha2::{Digest, Sha256};

use super::flags::{GroupingArgs, SelectionArgs, byte_size, optional_catalog, time_span};
use super::upload::TokenArgs;
use crate::commands::{CatalogArgs, Format};
use crate::machine::Machine;
use crate::server::{Access, Exporter, Limits, Server};
use crate::store::{self, Retention, Store};
use crate::terminal;

const PORT: u16 = 7687;

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen: ADDRESS:PORT, or a port of the loopback address. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value_t = format!("127.0.0.1:{PORT}"))]
    listen: String,
    /// A name that the server is reached by, besides localhost, addresses and its host name
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,
    /// The size of the largest upload
    #[arg(long, value_name = "MIB", default_value_t = 8192, value_parser = clap::value_parser!(u32).range(1..))]
    max_upload: u32,
    /// Drop a client that sends or reads nothing for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    #[command(flatten)]
    token: TokenArgs,
    /// Print the URL without its token, for a service whose output others can read
    #[arg(long)]
    hide_token: bool,
    /// How to print the URL
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten, next_help_heading = "Keeping runs")]
    storage: StorageArgs,
    #[command(flatten, next_help_heading = "Continuous counting, for /metrics")]
    selection: SelectionArgs,
    /// Milliseconds between readings
    #[arg(short = 'I', long, value_name = "MS", default_value_t = 5000, value_parser = clap::value_parser!(u64).range(100..=3_600_000))]
    interval: u64,
    #[command(flatten)]
    grouping: GroupingArgs,
}

#[derive(clap::Args)]
struct StorageArgs {
    /// Where to keep the runs and the tokens, or with --store the cache [default:
    /// ~/.local/share/pmuscope/server]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Keep them in an object store, which several servers can share: s3://BUCKET/PREFIX, gs://… or
    /// az://…
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// The most that the local cache of --store may hold
    #[arg(long, value_name = "SIZE", default_value = "10G", value_parser = byte_size, requires = "store")]
    cache_size: u64,
    /// Remove runs that were stored longer ago than this, such as 30d. Pinned runs stay
    #[arg(long, value_name = "AGE", value_parser = time_span)]
    keep: Option<Duration>,
    /// Remove the oldest runs while all that is stored takes more than this, such as 50G
    #[arg(long, value_name = "SIZE", value_parser = byte_size)]
    quota: Option<u64>,
}

impl StorageArgs {
    /// The store, and the local directory that has the tokens.
    fn open(&self, catalog: Option<Arc<Catalog>>) -> Result<(Store, PathBuf)> {
        let Some(url) = &self.store else {
            let root = store::root(self.data.as_deref())?;
            return Ok((Store::in_directory(&root, catalog)?, root));
        };
        let own_cache = || {
            let name = format!("store-{}", hex::encode(&Sha256::digest(url)[..8]));
            Some(dirs::cache_dir()?.join("pmuscope").join(name))
        };
        let root = self.data.clone().or_else(own_cache);
        let root = root.context("there is no home folder for the cache: name one with --data")?;
        let tokens = Access::fresh_tokens()?;
        let store = Store::in_bucket(url, &root, self.cache_size, catalog, &tokens)?;
        Ok((store, root))
    }

    fn retention(&self) -> Retention {
        Retention {
            keep: self.keep,
            quota: self.quota,
        }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let listener = self.bind()?;
        let address = listener.local_addr()?;
        let catalog = optional_catalog(&self.catalog)?.map(Arc::new);
        let (store, data) = self.storage.open(catalog.clone())?;

        let machine = Machine::this();
        let hostname = machine.sysctl("hostname").unwrap_or("localhost".into());
        let mut hosts = self.allow_host.clone();
        hosts.push(hostname.clone());
        hosts.extend(self.listen.rsplit_once(':').map(|(host, _)| host.into()));
        let access = Access::new(&data, self.token.token()?, hosts)?;
        let url = self.url(address, &hostname, &access.token)?;

        // A file that is larger than the quota would be acknowledged, and then removed.
        let max_upload = u64::from(self.max_upload) << 20;
        let limits = Limits {
            upload_bytes: max_upload.min(self.storage.quota.unwrap_or(u64::MAX)),
            patience: Duration::from_secs(self.timeout),
        };
        let server = Server::new(store, access, machine, catalog, limits);
        let selection = self.selection.selection(true);
        if !selection.is_empty() {
            let grouping = self.grouping.grouping();
            Exporter::start(server.clone(), selection, grouping, self.interval)?;
        }
        server.start_retention(self.storage.retention());

        if !address.ip().is_loopback() {
            terminal::warn(
                "tokens cross the network in the clear: outside a trusted one, put an HTTPS proxy \
                 in front",
            );
        }
        let places = match &self.storage.store {
            Some(url) => format!("runs are in {url}, and the cache and copies of the tokens in"),
            None => "runs and tokens are in".into(),
        };
        terminal::note(format_args!(
            "{places} {}. Open this URL; Ctrl-C stops the server",
            data.display()
        ));
        match self.format {
            Format::Json => terminal::print_json(
                &serde_json::json!({"url": url, "data": data.to_string_lossy()}),
            )?,
            Format::Table => writeln!(std::io::stdout(), "{url}")?,
        }
        match server.serve(listener)? {}
    }

    fn bind(&self) -> Result<TcpListener> {
        let listener = match self.listen.parse::<u16>() {
            Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
            Err(_) => TcpListener::bind(&self.listen),
        };
        listener.with_context(|| {
            format!(
                "can't listen on {} (--listen takes another ADDRESS:PORT)",
                self.listen
            )
        })
    }

    fn url(&self, address: SocketAddr, hostname: &str, token: &str) -> Result<String> {
        let mut url = if address.ip().is_unspecified() {
            format!("http://{hostname}:{}/", address.port())
        } else {
            format!("http://{address}/")
        };
        if !self.hide_token {
            url += &format!("?{}", serde_urlencoded::to_string([("token", token)])?);
        }
        Ok(url)
    }
}
