//! The fields of an instruction.

#[derive(Clone, Copy)]
pub struct Word(pub u32);

impl Word {
    /// Whether the bits in `mask` are as in `pattern`.
    #[inline]
    pub fn is(self, mask: u32, pattern: u32) -> bool {
        self.0 & mask == pattern
    }

    #[inline]
    pub fn bit(self, at: u32) -> bool {
        self.0 >> at & 1 == 1
    }

    /// The `width` bits from bit `at` up.
    #[inline]
    pub fn field(self, at: u32, width: u32) -> usize {
        (self.0 >> at & ((1 << width) - 1)) as usize
    }

    /// The same, sign-extended, for wrapping arithmetic.
    #[inline]
    pub fn signed_field(self, at: u32, width: u32) -> u64 {
        ((self.0 << (32 - at - width)) as i32 >> (32 - width)) as u64
    }

    /// The destination, or the register that is loaded or stored.
    #[inline]
    pub fn rd(self) -> usize {
        self.field(0, 5)
    }

    /// The first source, or the base of an address.
    #[inline]
    pub fn rn(self) -> usize {
        self.field(5, 5)
    }

    /// The second source.
    #[inline]
    pub fn rm(self) -> usize {
        self.field(16, 5)
    }

    /// The third source, or the second register of a pair.
    #[inline]
    pub fn ra(self) -> usize {
        self.field(10, 5)
    }

    /// The size of an integer operation in bytes.
    #[inline]
    pub fn size(self) -> usize {
        if self.bit(31) { 8 } else { 4 }
    }
}
