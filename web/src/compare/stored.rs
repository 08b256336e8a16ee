//! A side that is all the stored runs that a query finds, however many they are.

use pmuscope_shared::fleet::split_summaries;
use pmuscope_shared::run::api::{Kind, Listing};
use pmuscope_shared::text::counted;
use web_sys::File;

use crate::runs::{api, local_time};

/// Starts an id that holds the filters of the API.
pub const RUNS: &str = "runs:";
/// The worker reads the binaries anew for each batch, so they are fewer than on the command line.
const BATCHES: usize = 10;
/// Each run of counts is a request.
const MAX_COUNTS: usize = 200;

/// A name for the runs that `query` finds, and their files. Recordings come summed in batches.
pub async fn find(query: &str) -> Result<(String, Vec<File>), api::Error> {
    // It comes from the address bar, and must not become more of a URL than a query.
    let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
    let query = serde_urlencoded::to_string(&pairs).expect("these are pairs of text");
    let Listing { runs } = api::get(&format!("runs?{query}")).await?;
    let times = || runs.iter().map(|run| run.time_ms());
    let Some((first, last)) = times().min().zip(times().max()) else {
        return Err(api::Error::Other("no stored run matches".into()));
    };

    let mut files = Vec::new();
    let mut parts = Vec::new();
    let counts = Vec::from_iter(runs.iter().filter(|run| run.kind == Kind::Counts));
    // An id is a hash, so its start chooses at random. Every nth run could be of one host.
    let last_start = 256 * MAX_COUNTS / counts.len().max(MAX_COUNTS);
    for run in &counts {
        let start = run
            .id
            .get(..2)
            .and_then(|it| usize::from_str_radix(it, 16).ok());
        if start.unwrap_or(0) <= last_start {
            files.push(api::download(run).await?);
        }
    }
    match counted(counts.len(), "counted run") {
        _ if counts.is_empty() => {}
        all if files.len() < counts.len() => {
            parts.push(format!("a random {} of {all}", files.len()))
        }
        all => parts.push(all),
    }

    let recordings = Vec::from_iter(runs.iter().filter(|run| run.kind == Kind::Recording));
    match recordings[..] {
        [] => {}
        // With one recording the noise comes from its slices of time, which a summary lacks.
        [only] => files.push(api::download(only).await?),
        _ => files.extend(batches(&query).await?),
    }
    if !recordings.is_empty() {
        files.extend(api::binaries(&format!("binaries?{query}")).await?);
        parts.push(counted(recordings.len(), "recording"));
    }

    let label = pairs
        .iter()
        .find(|(key, value)| key == "label" && !value.is_empty());
    let label = label
        .map(|(_, label)| format!("{label}: "))
        .unwrap_or_default();
    let span = format!("{} to {}", local_time(first), local_time(last));
    Ok((format!("{label}{}, {span}", parts.join(" and ")), files))
}

async fn batches(query: &str) -> Result<Vec<File>, api::Error> {
    let bytes = api::get_bytes(&format!("summaries?batches={BATCHES}&{query}")).await?;
    let batches = split_summaries(&bytes).map_err(|error| api::Error::Other(error.to_string()))?;
    let file = |batch: &[u8]| {
        let parts = js_sys::Array::of1(&js_sys::Uint8Array::from(batch));
        Ok(File::new_with_u8_array_sequence(
            &parts,
            "a batch of stored recordings",
        )?)
    };
    batches.into_iter().map(file).collect()
}
