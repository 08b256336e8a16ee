//! The status flags. One that the manuals call undefined after an instruction is unknown.

use iced_x86::ConditionCode;

use super::super::{mask, signed};

pub const CARRY: u32 = 1;
pub const PARITY: u32 = 1 << 2;
pub const ZERO: u32 = 1 << 6;
pub const SIGN: u32 = 1 << 7;
pub const DIRECTION: u32 = 1 << 10;
pub const OVERFLOW: u32 = 1 << 11;
/// The flags that a branch can test. The auxiliary carry is not one, and is not kept.
pub const STATUS: u32 = CARRY | PARITY | ZERO | SIGN | OVERFLOW;

#[derive(Clone, Copy, Debug)]
pub struct Flags {
    /// As in `rflags`.
    pub bits: u32,
    pub unknown: u32,
}

impl Flags {
    pub fn known(bits: u32) -> Self {
        Flags { bits, unknown: 0 }
    }

    #[inline]
    pub fn get(self, flag: u32) -> Option<bool> {
        (self.unknown & flag == 0).then_some(self.bits & flag != 0)
    }

    /// Sets the flags `which` as they are in `bits`.
    #[inline]
    pub fn set(&mut self, which: u32, bits: Option<u32>) {
        match bits {
            Some(bits) => {
                self.bits = self.bits & !which | bits & which;
                self.unknown &= !which;
            }
            None => self.unknown |= which,
        }
    }

    /// Sets the flags `defined`, and makes the other status flags unknown.
    #[inline]
    pub fn set_only(&mut self, defined: u32, bits: Option<u32>) {
        self.unknown |= STATUS;
        self.set(defined, bits);
    }

    #[inline]
    pub fn holds(self, condition: ConditionCode) -> Option<bool> {
        use ConditionCode as C;
        let is_less = || Some(self.get(SIGN)? != self.get(OVERFLOW)?);
        Some(match condition {
            C::None => true,
            C::o => self.get(OVERFLOW)?,
            C::no => !self.get(OVERFLOW)?,
            C::b => self.get(CARRY)?,
            C::ae => !self.get(CARRY)?,
            C::e => self.get(ZERO)?,
            C::ne => !self.get(ZERO)?,
            C::be => self.get(CARRY | ZERO)?,
            C::a => !self.get(CARRY | ZERO)?,
            C::s => self.get(SIGN)?,
            C::ns => !self.get(SIGN)?,
            C::p => self.get(PARITY)?,
            C::np => !self.get(PARITY)?,
            C::l => is_less()?,
            C::ge => !is_less()?,
            C::le => is_less()? | self.get(ZERO)?,
            C::g => !(is_less()? | self.get(ZERO)?),
        })
    }
}

/// `flag` if `is_set`, and else no flag.
#[inline]
pub fn when(is_set: bool, flag: u32) -> u32 {
    u32::from(is_set) * flag
}

/// The zero, sign and parity flags of a result of `size` bytes.
#[inline]
pub fn of_result(result: u64, size: usize) -> u32 {
    when(result & mask(size) == 0, ZERO)
        | when(signed(result, size) < 0, SIGN)
        | when((result as u8).count_ones().is_multiple_of(2), PARITY)
}
