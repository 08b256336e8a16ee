//! The records of `perf record -z`, whose bodies together are one zstd frame that is never closed.

use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::{Error, Warning};

/// The window of zstd's highest level.
const MAX_WINDOW: u64 = 128 << 20;
/// The limit on the compression ratio. Stacks of one tight loop compress a few hundred times, so
/// input beyond this is a decompression bomb.
const MAX_RATIO: u64 = 5000;
const MAX_FRAME_HEADER: usize = 18;
/// An empty last block, and a checksum in case the frame announced one. The decoder does not verify
/// it.
const CLOSING_BLOCK: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

pub(super) struct Unpacker {
    decoder: FrameDecoder,
    /// Input that is not yet a whole block.
    pending: Vec<u8>,
    has_checksum: bool,
    packed: u64,
    unpacked: u64,
    fault: Option<Warning>,
}

impl Unpacker {
    pub fn new() -> Self {
        let mut decoder = FrameDecoder::new();
        decoder.set_max_window_size(MAX_WINDOW);
        Unpacker {
            decoder,
            pending: Vec::new(),
            has_checksum: false,
            packed: 0,
            unpacked: 0,
            fault: None,
        }
    }

    /// Unpacks block by block, so that memory stays flat. The decoder holds back its window until
    /// the end.
    pub fn feed(
        &mut self,
        bytes: &[u8],
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.fault.is_some() {
            return Ok(());
        }
        self.packed += bytes.len() as u64;
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        let mut input = &pending[..];

        loop {
            match self.advance(&mut input) {
                Ok(true) => take(&self.collect()?)?,
                Ok(false) => break,
                Err(error) => {
                    self.fault = Some(Warning::BadCompression(error.to_string()));
                    return Ok(());
                }
            }
        }

        pending.drain(..pending.len() - input.len());
        self.pending = pending;
        Ok(())
    }

    /// Delivers what the decoder held back, and returns what was wrong with the frame, if anything.
    pub fn finish(
        mut self,
        take: impl FnOnce(&[u8]) -> Result<(), Error>,
    ) -> Result<Option<Warning>, Error> {
        let blocks = BlockDecodingStrategy::All;
        // After a damaged block the decoder's last output is not to be trusted.
        if self.fault.is_none()
            && !self.decoder.is_finished()
            && self
                .decoder
                .decode_blocks(&CLOSING_BLOCK[..], blocks)
                .is_ok()
        {
            take(&self.collect()?)?;
        }
        Ok(self
            .fault
            .or((!self.pending.is_empty())
                .then_some(Warning::PartialRecord(self.pending.len() as u64))))
    }

    /// Reads a frame header or a block, if `input` has a whole one.
    fn advance(&mut self, input: &mut &[u8]) -> Result<bool, FrameDecoderError> {
        if self.decoder.is_finished() {
            if input.len() < MAX_FRAME_HEADER {
                return Ok(false);
            }
            self.has_checksum = input[4] & 4 != 0;
            return self.decoder.reset(input).map(|()| true);
        }

        let Some(&[low, middle, high]) = input.first_chunk() else {
            return Ok(false);
        };
        let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
        let is_last = header & 1 == 1;
        let repeats_one_byte = header >> 1 & 3 == 1;
        let size = 3
            + if repeats_one_byte { 1 } else { header >> 3 }
            + 4 * usize::from(is_last && self.has_checksum);

        if input.len() < size {
            return Ok(false);
        }
        self.decoder
            .decode_blocks(input, BlockDecodingStrategy::UptoBlocks(1))
            .map(|_| true)
    }

    fn collect(&mut self) -> Result<Vec<u8>, Error> {
        let output = self.decoder.collect().unwrap_or_default();
        self.unpacked += output.len() as u64;
        if self.unpacked / MAX_RATIO > self.packed {
            return Err(Error::Expands(MAX_RATIO));
        }
        Ok(output)
    }
}
