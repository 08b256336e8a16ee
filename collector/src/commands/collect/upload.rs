//! `upload`, and the `--upload` of the commands that measure.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use pmuscope_shared::run::api::{self, Description};

use crate::commands::Format;
use crate::terminal;
use crate::upload::Destination;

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
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.send.destination(&self.url)?;
        let receipt = destination.send(&self.file, &self.send.description())?;
        if receipt.duplicate {
            terminal::note("the server had this file already, and keeps its name and labels");
        }
        let url = destination.page(&receipt);
        match self.format {
            Format::Json => terminal::print_json(
                &serde_json::json!({"id": receipt.id, "duplicate": receipt.duplicate, "url": url}),
            )?,
            Format::Table => std::io::Write::write_all(&mut std::io::stdout(), format!("{url}\n").as_bytes())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct TokenArgs {
    /// A file that holds the token, which keeps it out of `ps` [default: the variable PMUSCOPE_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl TokenArgs {
    pub fn token(&self) -> Result<Option<String>> {
        let read = |path: &PathBuf| fs::read_to_string(path).with_context(|| format!("can't read {}", path.display()));
        let token = self.token_file.as_ref().map(read).transpose()?.or_else(|| std::env::var("PMUSCOPE_TOKEN").ok());
        let token = token.map(|token| token.trim_start_matches('\u{feff}').trim().to_string());
        match token {
            Some(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(anyhow!("a token is one word of ASCII characters"))
            }
            Some(token) if token.is_empty() && self.token_file.is_some() => Err(anyhow!("the token's file is empty")),
            token => Ok(token.filter(|token| !token.is_empty())),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Keeping the result")]
pub struct SendArgs {
    /// A name for the run [default: what was measured]
    #[arg(long)]
    name: Option<String>,
    /// A label to find the run by. Give it again for more
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = api::label)]
    labels: Vec<(String, String)>,
    #[command(flatten)]
    token: TokenArgs,
}

impl SendArgs {
    pub fn description(&self) -> Description {
        Description { name: self.name.clone(), catalog: None, labels: self.labels.iter().cloned().collect() }
    }

    pub fn destination(&self, url: &str) -> Result<Destination> {
        Destination::new(url, self.token.token()?)
    }
}

/// Uploads what was just measured. If that fails, the error says how to send it again.
pub fn deliver(destination: &Destination, path: &Path, description: &Description) -> Result<()> {
    let again = || destination.resend_command(path, description);
    let receipt = (destination.send(path, description))
        .map_err(|error| anyhow!("{error:#}\nNothing is lost. Send it again with:\n  {}", again()))?;
    terminal::note(format_args!("uploaded: {}", destination.page(&receipt)));
    Ok(())
}
