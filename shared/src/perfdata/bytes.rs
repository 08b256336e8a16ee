//! Bounds-checked reading of numbers and strings from bytes.

/// The byte order of the machine that made a recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    Little,
    Big,
}

impl Order {
    /// The C bit field of `width` bits that is declared after `at` others. Big-endian compilers
    /// fill from the top.
    pub fn bit_field(self, word: u64, at: u32, width: u32) -> u64 {
        let shift = if self == Order::Big {
            64 - at - width
        } else {
            at
        };
        (word >> shift) & ((1 << width) - 1)
    }
}

/// A position in some bytes. Every read gives `None` past their end.
#[derive(Clone, Copy)]
pub(super) struct ByteCursor<'a> {
    pub rest: &'a [u8],
    pub order: Order,
}

macro_rules! read_number {
    ($($type:ident)*) => {$(
        #[inline]
        pub fn $type(&mut self) -> Option<$type> {
            let (bytes, rest) = self.rest.split_first_chunk()?;
            self.rest = rest;
            let value = $type::from_le_bytes(*bytes);
            Some(if self.order == Order::Big { value.swap_bytes() } else { value })
        }
    )*};
}

impl<'a> ByteCursor<'a> {
    pub fn new(bytes: &'a [u8], order: Order) -> Self {
        ByteCursor { rest: bytes, order }
    }

    read_number!(u16 u32 u64);

    /// The next `count` bytes.
    #[inline]
    pub fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(count.try_into().ok()?)?;
        self.rest = rest;
        Some(taken)
    }

    /// A cursor `offset` bytes further on.
    #[inline]
    pub fn at(self, offset: u8) -> Self {
        ByteCursor {
            rest: self.rest.get(offset.into()..).unwrap_or_default(),
            ..self
        }
    }

    /// Passes over `count` 64-bit words.
    #[inline]
    pub fn skip_words(&mut self, count: u64) -> Option<()> {
        self.take(count.checked_mul(8)?).map(drop)
    }

    /// All the 64-bit words that are left.
    pub fn words(mut self) -> impl Iterator<Item = u64> {
        std::iter::from_fn(move || self.u64())
    }

    /// A string that follows its 32-bit length.
    pub fn string(&mut self) -> Option<String> {
        let length = self.u32()?;
        Some(text(self.take(length.into())?))
    }
}

/// The bytes before the first NUL.
pub(super) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes
        .iter()
        .position(|&byte| byte == 0)
        .unwrap_or(bytes.len())]
}

/// The text before the first NUL.
pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(until_nul(bytes)).into_owned()
}
