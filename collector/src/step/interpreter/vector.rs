//! The value of a vector register, of which each byte is known or not.

use super::low_bits;

#[derive(Clone, Copy, Debug)]
pub struct Vector {
    pub bytes: [u8; 64],
    /// A bit for each byte that is known.
    pub known: u64,
}

impl Vector {
    pub const UNKNOWN: Vector = Vector {
        bytes: [0; 64],
        known: 0,
    };
    pub const ZERO: Vector = Vector {
        bytes: [0; 64],
        known: u64::MAX,
    };

    /// A vector of `length` bytes in lanes of `size`, with zeros above them.
    #[inline]
    pub fn from_lanes(
        length: usize,
        size: usize,
        mut lane: impl FnMut(usize) -> Option<u64>,
    ) -> Self {
        let mut vector = Vector::ZERO;
        for index in 0..length / size {
            vector.set_lane(index, size, lane(index));
        }
        vector
    }

    #[inline]
    pub fn lane(&self, index: usize, size: usize) -> Option<u64> {
        let start = index * size;
        let bytes = self.bytes[start..start + size].iter().rev();
        let is_known = !self.known >> start & low_bits(size) == 0;
        is_known.then(|| bytes.fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    #[inline]
    pub fn set_lane(&mut self, index: usize, size: usize, value: Option<u64>) {
        let start = index * size;
        let Some(value) = value else {
            self.known &= !(low_bits(size) << start);
            return;
        };
        for (at, byte) in self.bytes[start..start + size].iter_mut().enumerate() {
            *byte = (value >> (8 * at)) as u8;
        }
        self.known |= low_bits(size) << start;
    }

    /// Makes all but the low `length` bytes zero.
    pub fn truncate(&mut self, length: usize) {
        self.bytes[length..].fill(0);
        self.known |= !low_bits(length);
    }
}
