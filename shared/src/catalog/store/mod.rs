//! The catalog file: tables of records, packed into blocks that are compressed one by one against a
//! shared dictionary.

mod codec;
mod dictionary;
mod entry;
mod reader;
mod record;
mod writer;

use serde::{Deserialize, Serialize};

pub use codec::Codec;
pub use entry::{Entry, Variant};
pub use reader::{Store, Table, Tables, recode};
pub use record::JsonRecord;
pub use writer::Writer;

const MAGIC: &[u8; 8] = b"PMUSCCAT";
/// The version of the catalog format that this release writes.
pub const FORMAT_VERSION: u32 = 1;
/// The most that a catalog may hold, stored or inflated. That of Linux 7.3 inflates to about 4 MiB.
pub const MAX_BYTES: usize = 64 << 20;
/// A record of three bytes can unpack to a hundred times that, so these bound what the bytes may
/// become. Linux 7.3 has 63,000 records, and no block larger than its dictionary.
const MAX_RECORDS: u64 = 1_000_000;
const MAX_BLOCK_BYTES: u32 = 1 << 20;

/// Follows the magic, the version and the checksum. The dictionary, the tables' blocks and the
/// notice follow it.
#[derive(Deserialize, Serialize)]
struct Directory {
    codec: Codec,
    dictionary: BlockSize,
    tables: Vec<Vec<BlockSize>>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
struct BlockSize {
    records: u32,
    stored: u32,
    inflated: u32,
}
