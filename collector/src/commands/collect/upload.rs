//! `upload`, and the `--upload` of the commands that measure.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use pmuscope_shared::run::api::{self, Description};
use pmuscope_shared::text::printable;

use crate::client::Client;
use crate::commands::Format;
use crate::commands::stored::PatienceArgs;
use crate::server::parse_token;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A run from `stat -o`, or a perf.data
    file: PathBuf,
    /// The URL that `serve` prints
    url: String,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    send: SendArgs,
    #[command(flatten)]
    patience: PatienceArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut destination = self.send.destination(&self.url)?;
        destination.patience = self.patience.patience();
        let receipt = destination.upload(&self.file, &self.send.description()?.into())?;
        if receipt.duplicate {
            terminal::note("the server had this file already, and keeps its name and labels");
        }
        let url = destination.page(&receipt);
        match self.format {
            Format::Json => terminal::print_json(
                &serde_json::json!({"id": receipt.id, "duplicate": receipt.duplicate, "url": url}),
            )?,
            Format::Table => writeln!(io::stdout(), "{}", printable(&url))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct TokenArgs {
    /// A file that holds the token, which keeps it out of `ps` [default: the variable
    /// PMUSCOPE_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl TokenArgs {
    pub fn token(&self) -> Result<Option<String>> {
        let Some(path) = &self.token_file else {
            let variable = std::env::var("PMUSCOPE_TOKEN")
                .ok()
                .filter(|token| !token.trim().is_empty());
            return variable
                .map(|token| parse_token(&token).context("PMUSCOPE_TOKEN"))
                .transpose();
        };
        let read = || parse_token(&fs::read_to_string(path)?);
        read().map(Some).with_context(|| path.display().to_string())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Keeping the result")]
pub struct SendArgs {
    /// A name for the run [default: what was measured]
    #[arg(long, value_parser = api::name)]
    name: Option<String>,
    /// A label to find the run by. Give it again for more
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = api::label)]
    labels: Vec<(String, String)>,
    #[command(flatten)]
    token: TokenArgs,
}

impl SendArgs {
    pub fn description(&self) -> Result<Description> {
        let labels = self.labels.iter().cloned().collect();
        api::check_labels(&labels)?;
        Ok(Description {
            name: self.name.clone(),
            catalog: None,
            labels,
        })
    }

    pub fn destination(&self, url: &str) -> Result<Client> {
        Client::new(url, self.token.token()?)
    }
}

/// Uploads what was just measured. If that fails, the error says how to send it again.
pub fn deliver(destination: &Client, path: &Path, description: &Description) -> Result<()> {
    let again = || destination.resend_command(path, description);
    let receipt = destination
        .upload(path, &description.clone().into())
        .map_err(|error| {
            anyhow!(
                "{error:#}\nNothing is lost. Send it again with:\n  {}",
                again()
            )
        })?;
    terminal::note(format_args!("uploaded: {}", destination.page(&receipt)));
    Ok(())
}
