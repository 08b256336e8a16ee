//! Reads a run from a file one part at a time, so that the page stays responsive.

use pmuscope_shared::run::api::{Entry, Kind};
use pmuscope_shared::run::{self, Reader, Run};
use web_sys::Blob;

use super::api::{self, Error};
use crate::widgets::read_bytes;

/// Reads a run, and calls `progress` with the share that is done.
pub async fn read_run(file: &Blob, progress: impl Fn(f64)) -> Result<Run, Error> {
    let part = async |from: u64| {
        let part =
            file.slice_with_f64_and_f64(from as f64, (from + Reader::START_BYTES as u64) as f64)?;
        read_bytes(&part, Reader::START_BYTES)
            .await
            .map_err(Error::Other)
    };

    let start = part(0).await?;
    let size = file.size() as u64;
    // Check the size only of a run, so that a large file of another kind is reported as that and
    // not as too large.
    if run::is_run(&start) {
        check_size(size)?;
    }

    let mut run = Run::parse(start)?;
    while run.size() < size {
        progress(run.size() as f64 / size as f64);
        run.extend(&part(run.size()).await?)?;
    }
    Ok(run)
}

/// Downloads a stored run, unless it is too large to open.
pub async fn fetch_run(
    entry: &Entry,
    progress: impl Fn(f64),
) -> Result<(web_sys::File, Run), Error> {
    if entry.kind != Kind::Counts {
        return Err(run::Error::NotARun.into());
    }
    check_size(entry.bytes)?;
    let file = api::download(entry).await?;
    let run = read_run(&file, progress).await?;
    Ok((file, run))
}

fn check_size(bytes: u64) -> Result<(), run::Error> {
    if bytes > Run::MAX_BYTES {
        Err(run::Error::TooLarge)
    } else {
        Ok(())
    }
}
