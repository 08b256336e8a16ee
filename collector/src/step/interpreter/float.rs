//! Floating-point numbers of 4 and 8 bytes, as far as CPUs and their modes agree on them.
//!
//! Rounding is to nearest, as every ABI has it. A subnormal number is unknown, since the thread may
//! have those flushed to zero, and so is a result that is not a number, whose bits vary.

/// The number with these bits. A wider type holds every single-precision number exactly.
pub fn decode(bits: Option<u64>, size: usize) -> Option<f64> {
    if size == 4 {
        let number = f32::from_bits(bits? as u32);
        return (!number.is_subnormal()).then_some(number.into());
    }
    Some(f64::from_bits(bits?)).filter(|number| !number.is_subnormal())
}

/// The bits of a result. Rounding twice does no harm after the four basic operations and the square
/// root, as double precision has more than twice the digits.
pub fn encode(number: Option<f64>, size: usize) -> Option<u64> {
    let number = number.filter(|number| !number.is_nan())?;
    let (bits, smallest) = match size {
        4 => ((number as f32).to_bits().into(), f32::MIN_POSITIVE.into()),
        _ => (number.to_bits(), f64::MIN_POSITIVE),
    };
    (number == 0.0 || number.abs() > smallest).then_some(bits)
}

/// The bits of the number nearest to an integer.
pub fn from_integer(integer: i128, size: usize) -> u64 {
    match size {
        4 => (integer as f32).to_bits().into(),
        _ => (integer as f64).to_bits(),
    }
}

/// The bits of `a * b + c`, rounded once.
pub fn fused(a: f64, b: f64, c: f64, size: usize) -> Option<u64> {
    let result = match size {
        4 => (a as f32).mul_add(b as f32, c as f32).into(),
        _ => a.mul_add(b, c),
    };
    encode(Some(result), size)
}
