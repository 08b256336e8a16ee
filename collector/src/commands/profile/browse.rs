//! `--open`: serves recordings with their files on loopback, and opens the browser on them.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::Explorer;
use pmuscope_shared::profile::PassOptions;
use pmuscope_shared::session::Filter;

use super::input;
use super::symbols::{SymbolArgs, recorded};
use crate::binaries::bundle::Bundle;
use crate::commands::CatalogArgs;
use crate::server::{Offer, Viewer};
use crate::{assets, binaries, terminal};

/// Serves until the process is ended.
pub fn browse(recordings: &[PathBuf], symbols: &SymbolArgs) -> Result<ExitCode> {
    browse_then(recordings, symbols, || {})
}

/// As [`browse`]. `opened` is called once the recordings need their names no more.
pub fn browse_then(
    recordings: &[PathBuf],
    symbols: &SymbolArgs,
    opened: impl FnOnce(),
) -> Result<ExitCode> {
    ensure!(
        assets::site_file("index.html").is_some(),
        "this pmuscope was built without its web app, which `make build` adds"
    );
    for path in recordings {
        ensure!(
            path != "-" && !path.metadata().is_ok_and(|it| !it.is_file()),
            "--open reads a recording twice, so it needs a file: save {} first",
            path.display()
        );
    }
    let profile = input::read(recordings, &PassOptions::new(Filter::default()), symbols)?;
    let mut explorer = Explorer::of(profile);
    symbols.attach(&mut explorer, recordings, None)?;

    // The file has no name, so nothing is left behind however the server ends.
    let mut files = tempfile::tempfile().context("can't make a temporary file")?;
    let mut bundle = Bundle::new(&mut files);
    let sources = symbols.source_search();
    for path in recordings {
        bundle.keep_sources(&binaries::map(path)?)?;
    }
    for module in explorer.modules(None) {
        bundle.add_binaries(&explorer, module)?;
        bundle.add_sources(&explorer, module, &sources, recorded(recordings))?;
    }
    let (amount, list) = bundle.finish()?;
    drop(explorer);

    let mut offers = recordings
        .iter()
        .map(|path| Offer::of_path(path))
        .collect::<io::Result<Vec<_>>>()?;
    offers.push(Offer::new("programs and sources".into(), files));
    opened();
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("can't listen on loopback")?;
    let viewer = Viewer::new(offers, CatalogArgs::default().open().ok())?;
    let url = viewer.url(listener.local_addr()?);

    terminal::note(format_args!(
        "with the recording, the page gets {amount}{list}"
    ));
    terminal::note("open this URL if no browser does. Ctrl-C stops the server");
    writeln!(io::stdout(), "{url}")?;
    if let Err(error) = open::that_detached(&url) {
        terminal::warn(format_args!("can't start a browser: {error}"));
    }
    match viewer.serve(listener)? {}
}
