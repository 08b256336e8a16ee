//! Packs tables into a catalog file.

use super::record::Record;
use super::{BlockSize, Codec, Directory, FORMAT_VERSION, MAGIC, dictionary};
use crate::catalog::NOTICE;

/// Small enough that one look-up inflates little, large enough to compress well.
const BLOCK_BYTES: usize = 8 << 10;

/// Takes the tables in the order in which `Catalog::open` reads them.
#[derive(Default)]
pub struct Writer {
    /// For each table, each block's number of records and its bytes.
    pub(super) tables: Vec<Vec<(usize, Vec<u8>)>>,
}

impl Writer {
    pub fn table<T: Record>(&mut self, mut records: &[T]) {
        let mut blocks = Vec::new();
        while !records.is_empty() {
            let mut size = 0;
            let fits = |record: &&T| {
                size += T::pack(std::slice::from_ref(record)).len() + 1;
                size <= BLOCK_BYTES
            };
            let (block, rest) = records.split_at(records.iter().take_while(fits).count().max(1));
            blocks.push((block.len(), T::pack(block)));
            records = rest;
        }
        self.tables.push(blocks);
    }

    pub fn finish(self, codec: Codec) -> Vec<u8> {
        let blocks: Vec<&[u8]> = self
            .tables
            .iter()
            .flatten()
            .map(|(_, bytes)| bytes.as_slice())
            .collect();
        let phrases = if codec == Codec::Zlib {
            dictionary::train(&blocks)
        } else {
            Vec::new()
        };

        let mut body = Vec::new();
        let mut store = |records: usize, bytes: &[u8], dictionary: &[u8]| {
            let stored = codec.compress(dictionary, bytes);
            body.extend_from_slice(&stored);
            BlockSize {
                records: records as u32,
                stored: stored.len() as u32,
                inflated: bytes.len() as u32,
            }
        };
        let dictionary = store(0, &phrases, &[]);
        let mut table = |blocks: &Vec<(usize, Vec<u8>)>| {
            blocks
                .iter()
                .map(|(n, bytes)| store(*n, bytes, &phrases))
                .collect()
        };
        let directory = Directory {
            codec,
            dictionary,
            tables: self.tables.iter().map(&mut table).collect(),
        };

        // In plain text, so that it reaches whoever gets the file, with or without pmuscope.
        let notice = format!("\n{NOTICE}\n").into_bytes();
        let checked = [
            postcard::to_allocvec(&directory).expect("writing to memory cannot fail"),
            body,
            notice,
        ]
        .concat();
        [
            MAGIC,
            &FORMAT_VERSION.to_le_bytes()[..],
            &crc32fast::hash(&checked).to_le_bytes(),
            &checked,
        ]
        .concat()
    }
}
