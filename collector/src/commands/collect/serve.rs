//! `serve`.

use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use super::flags::{GroupingArgs, SelectionArgs, optional_catalog};
use super::upload::TokenArgs;
use crate::commands::{CatalogArgs, Format};
use crate::machine::Machine;
use crate::server::{Access, Exporter, Server};
use crate::store::{self, Store};
use crate::terminal;

const PORT: u16 = 7687;

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen: ADDRESS:PORT, or a port of the loopback address. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value_t = format!("127.0.0.1:{PORT}"))]
    listen: String,
    /// Where to keep the runs and the tokens [default: ~/.local/share/pmuscope/server]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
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
    #[command(flatten, next_help_heading = "Continuous counting, for /metrics")]
    selection: SelectionArgs,
    /// Milliseconds between readings
    #[arg(short = 'I', long, value_name = "MS", default_value_t = 5000, value_parser = clap::value_parser!(u64).range(100..=3_600_000))]
    interval: u64,
    #[command(flatten)]
    grouping: GroupingArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let data = store::root(self.data.as_deref())?;
        let listener = match self.listen.parse::<u16>() {
            Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
            Err(_) => TcpListener::bind(&self.listen),
        };
        let listener = listener.with_context(|| {
            format!(
                "can't listen on {} (--listen takes another ADDRESS:PORT)",
                self.listen
            )
        })?;
        let (store, machine, address) =
            (Store::open(&data)?, Machine::this(), listener.local_addr()?);
        let hostname = machine
            .sysctl("hostname")
            .unwrap_or_else(|| "localhost".into());
        let named = self
            .listen
            .rsplit_once(':')
            .map(|(host, _)| host.to_string());
        let hosts = self
            .allow_host
            .iter()
            .cloned()
            .chain([hostname.clone()])
            .chain(named)
            .collect();
        let access = Access::new(&data, self.token.token()?, hosts)?;
        let host = if address.ip().is_unspecified() {
            format!("{hostname}:{}", address.port())
        } else {
            address.to_string()
        };
        let query = if self.hide_token {
            String::new()
        } else {
            format!(
                "?{}",
                serde_urlencoded::to_string([("token", &access.token)])?
            )
        };
        let url = format!("http://{host}/{query}");
        let server = Server::new(
            store,
            access,
            machine,
            optional_catalog(&self.catalog)?,
            u64::from(self.max_upload) << 20,
        );
        let selection = self.selection.selection(true);
        if !selection.is_empty() {
            Exporter::start(
                server.clone(),
                selection,
                self.grouping.grouping(),
                self.interval,
            )?;
        }
        if !address.ip().is_loopback() {
            terminal::warn(
                "tokens cross the network in the clear: outside a trusted one, put an HTTPS proxy in front",
            );
        }
        terminal::note(format_args!(
            "runs and tokens are in {}. Open this URL; Ctrl-C stops the server",
            data.display()
        ));
        match self.format {
            Format::Json => terminal::print_json(
                &serde_json::json!({"url": url, "data": data.to_string_lossy()}),
            )?,
            Format::Table => writeln!(std::io::stdout(), "{url}")?,
        }
        match server.serve(listener, Duration::from_secs(self.timeout))? {}
    }
}
