//! Reads records from a catalog file, inflating each block once, on first use.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::record::Record;
use super::{
    BlockSize, Codec, Directory, FORMAT_VERSION, MAGIC, MAX_BLOCK_BYTES, MAX_BYTES, MAX_RECORDS,
    Writer,
};
use crate::catalog::CatalogError::{self, Damaged};

/// The file and its dictionary.
pub struct Store {
    bytes: Cow<'static, [u8]>,
    codec: Codec,
    dictionary: Vec<u8>,
    blocks_read: AtomicUsize,
}

/// Where a block is in the file and in its table.
struct BlockPlace {
    bytes: Range<usize>,
    inflated: usize,
    records: Range<u32>,
}

impl Store {
    pub fn open(bytes: Cow<'static, [u8]>) -> Result<(Self, Tables), CatalogError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(CatalogError::NotACatalog)?;
        let word = |bytes| {
            <[u8]>::split_first_chunk(bytes).map(|(word, rest)| (u32::from_le_bytes(*word), rest))
        };
        let (version, rest) = word(rest).ok_or(Damaged("it is cut short"))?;
        let (checksum, rest) = word(rest).ok_or(Damaged("it is cut short"))?;
        match version {
            0 => return Err(Damaged("it has no version")),
            1..=FORMAT_VERSION => {}
            _ => return Err(CatalogError::TooNew(version)),
        }

        if bytes.len() > MAX_BYTES {
            return Err(CatalogError::TooLarge);
        }
        if crc32fast::hash(rest) != checksum {
            return Err(Damaged("its checksum is wrong"));
        }
        let (directory, body) =
            postcard::take_from_bytes::<Directory>(rest).map_err(|_| Damaged("its directory"))?;

        // The sizes are checked before any block is inflated, so that a small file can't claim much
        // memory.
        let sizes = || {
            directory
                .tables
                .iter()
                .flatten()
                .chain([&directory.dictionary])
        };
        let total =
            |of: fn(&BlockSize) -> u32| sizes().map(|size| u64::from(of(size))).sum::<u64>();
        if total(|size| size.inflated) > MAX_BYTES as u64
            || total(|size| size.records) > MAX_RECORDS
            || sizes().any(|size| size.inflated > MAX_BLOCK_BYTES)
        {
            return Err(CatalogError::TooLarge);
        }
        if total(|size| size.stored) > body.len() as u64 {
            return Err(Damaged("its blocks do not fit in it"));
        }

        let mut offset = bytes.len() - body.len();
        let mut place = |size: &BlockSize, first: u32| {
            let start = offset;
            offset += size.stored as usize;
            BlockPlace {
                bytes: start..offset,
                inflated: size.inflated as usize,
                records: first..first + size.records,
            }
        };
        let dictionary = place(&directory.dictionary, 0);
        let mut tables = Vec::new();
        for sizes in &directory.tables {
            let mut places: Vec<BlockPlace> = Vec::new();
            for size in sizes {
                places.push(place(
                    size,
                    places.last().map_or(0, |last| last.records.end),
                ));
            }
            tables.push(places);
        }

        let mut store = Store {
            bytes,
            codec: directory.codec,
            dictionary: Vec::new(),
            blocks_read: AtomicUsize::new(0),
        };
        store.dictionary = store
            .inflate(&dictionary)
            .filter(|it| it.len() <= 32 << 10)
            .ok_or(Damaged("its dictionary"))?;
        Ok((store, Tables(tables.into_iter())))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn codec(&self) -> Codec {
        self.codec
    }

    pub fn blocks_read(&self) -> usize {
        self.blocks_read.load(Ordering::Relaxed)
    }

    fn inflate(&self, place: &BlockPlace) -> Option<Vec<u8>> {
        self.blocks_read.fetch_add(1, Ordering::Relaxed);
        self.codec.inflate(
            &self.dictionary,
            self.bytes.get(place.bytes.clone())?,
            place.inflated,
        )
    }
}

/// The catalog file `bytes`, with its blocks stored in another way.
pub fn recode(bytes: &[u8], codec: Codec) -> Result<Vec<u8>, CatalogError> {
    let (store, Tables(tables)) = Store::open(bytes.to_vec().into())?;
    let mut writer = Writer::default();
    for places in tables {
        let block = |place: &BlockPlace| Some((place.records.len(), store.inflate(place)?));
        let blocks = places.iter().map(block).collect::<Option<_>>();
        writer
            .tables
            .push(blocks.ok_or(Damaged("a block does not inflate"))?);
    }
    Ok(writer.finish(codec))
}

/// The tables that are yet to be given a record type.
pub struct Tables(std::vec::IntoIter<Vec<BlockPlace>>);

impl Tables {
    pub fn next<T>(&mut self) -> Result<Table<T>, CatalogError> {
        let places = self.0.next().ok_or(Damaged("a table is missing"))?;
        Ok(Table {
            blocks: places
                .into_iter()
                .map(|place| Block {
                    place,
                    records: OnceLock::new(),
                })
                .collect(),
        })
    }
}

/// Records by number.
pub struct Table<T> {
    blocks: Vec<Block<T>>,
}

struct Block<T> {
    place: BlockPlace,
    records: OnceLock<Option<Vec<T>>>,
}

impl<T: Record> Block<T> {
    fn read(&self, store: &Store) -> Result<&[T], CatalogError> {
        let unpack = || {
            T::unpack(&store.inflate(&self.place)?)
                .filter(|it| it.len() == self.place.records.len())
        };
        self.records
            .get_or_init(unpack)
            .as_deref()
            .ok_or(Damaged("a block does not inflate to its records"))
    }
}

impl<T: Record> Table<T> {
    pub fn len(&self) -> u32 {
        self.blocks
            .last()
            .map_or(0, |block| block.place.records.end)
    }

    pub fn get(&self, store: &Store, number: u32) -> Result<&T, CatalogError> {
        let block = self.blocks.get(
            self.blocks
                .partition_point(|block| block.place.records.end <= number),
        );
        let block = block.ok_or(Damaged("a reference points past its table"))?;
        Ok(&block.read(store)?[(number - block.place.records.start) as usize])
    }

    pub fn blocks<'a>(
        &'a self,
        store: &'a Store,
    ) -> impl Iterator<Item = Result<&'a [T], CatalogError>> {
        self.blocks.iter().map(|block| block.read(store))
    }

    /// The number of the first record for which `before` is false, by binary search.
    pub fn partition_point(
        &self,
        store: &Store,
        before: impl Fn(&T) -> bool,
    ) -> Result<u32, CatalogError> {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low.midpoint(high);
            if before(self.get(store, middle)?) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }
}
