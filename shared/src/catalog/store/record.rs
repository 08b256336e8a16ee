//! How the records of a table become the bytes of a block.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::catalog::model::Header;

/// What a table holds.
pub trait Record: Sized {
    /// The bytes of a block of `records`.
    fn pack(records: &[Self]) -> Vec<u8>;

    /// The inverse of `pack`. `None` if the bytes are damaged.
    fn unpack(block: &[u8]) -> Option<Vec<Self>>;
}

/// Text without a NUL. A terminator compresses better than a length does.
impl Record for Box<str> {
    fn pack(records: &[Self]) -> Vec<u8> {
        records.join("\0").into_bytes()
    }

    fn unpack(block: &[u8]) -> Option<Vec<Self>> {
        Some(
            str::from_utf8(block)
                .ok()?
                .split('\0')
                .map(Box::from)
                .collect(),
        )
    }
}

/// A record that is stored as JSON, so that it can gain fields within one format version.
pub trait JsonRecord: Serialize + DeserializeOwned {}

impl JsonRecord for Header {}
impl JsonRecord for Vec<u16> {}
impl JsonRecord for BTreeMap<String, String> {}

impl<T: JsonRecord> Record for T {
    fn pack(records: &[Self]) -> Vec<u8> {
        serde_json::to_vec(records).expect("records have only strings for keys")
    }

    fn unpack(block: &[u8]) -> Option<Vec<Self>> {
        serde_json::from_slice(block).ok()
    }
}
