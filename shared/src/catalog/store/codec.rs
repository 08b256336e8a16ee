//! Compression of one block against a dictionary.

use miniz_oxide::deflate::core::{
    CompressorOxide, TDEFLFlush, compress_to_output, create_comp_flags_from_zip_params,
};
use miniz_oxide::inflate::TINFLStatus;
use miniz_oxide::inflate::core::inflate_flags::TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF;
use miniz_oxide::inflate::core::{DecompressorOxide, decompress};
use serde::{Deserialize, Serialize};

/// How a catalog's blocks are stored.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Codec {
    /// Raw Deflate against the shared dictionary.
    Zlib,
    /// As they are.
    None,
}

impl Codec {
    /// The codec with that [`name`](Codec::name), ignoring case.
    pub fn named(name: &str) -> Option<Self> {
        [Codec::Zlib, Codec::None]
            .into_iter()
            .find(|codec| codec.name().eq_ignore_ascii_case(name.trim()))
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Codec::Zlib => "zlib",
            Codec::None => "none",
        }
    }

    pub(super) fn compress(self, dictionary: &[u8], block: &[u8]) -> Vec<u8> {
        if self == Codec::None {
            return block.to_vec();
        }
        // miniz_oxide has no dictionary call. A sync flush ends on a byte and keeps the window, so
        // what follows it is a Deflate stream of its own that may refer back into the dictionary.
        let mut compressor = Box::new(CompressorOxide::new(create_comp_flags_from_zip_params(
            9, -15, 0,
        )));
        compress_to_output(&mut compressor, dictionary, TDEFLFlush::Sync, |_| true);
        let mut stored = Vec::new();
        compress_to_output(&mut compressor, block, TDEFLFlush::Finish, |bytes| {
            stored.extend_from_slice(bytes);
            true
        });
        stored
    }

    /// `None` unless `stored` inflates to exactly `size` bytes.
    pub(super) fn inflate(self, dictionary: &[u8], stored: &[u8], size: usize) -> Option<Vec<u8>> {
        if self == Codec::None {
            return (stored.len() == size).then(|| stored.to_vec());
        }
        let mut window = Vec::with_capacity(dictionary.len() + size);
        window.extend_from_slice(dictionary);
        window.resize(dictionary.len() + size, 0);
        let flags = TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF;
        let (status, _, written) = decompress(
            &mut DecompressorOxide::new(),
            stored,
            &mut window,
            dictionary.len(),
            flags,
        );
        (status == TINFLStatus::Done && written == size).then(|| window.split_off(dictionary.len()))
    }
}
