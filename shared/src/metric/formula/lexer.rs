//! Splits a formula into numbers, names and signs.

use std::ops::Range;

use super::SyntaxError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Number(f64),
    Name(&'a str),
    /// An operator, a parenthesis or a comma. `==` is `=`.
    Sign(u8),
    End,
}

/// The token that starts at or after byte `from`, and its bytes.
pub fn token(text: &str, from: usize) -> Result<(Token<'_>, Range<usize>), SyntaxError> {
    let start = text.len() - text[from..].trim_start().len();
    let rest = &text[start..];
    let error = |message| SyntaxError { at: start, message };
    let (token, length) = match rest.as_bytes() {
        [] => (Token::End, 0),
        [b'=', b'=', ..] => (Token::Sign(b'='), 2),
        [sign, ..] if !rest.starts_with("%_") && b"|^&<>+-*/%(),".contains(sign) => {
            (Token::Sign(*sign), 1)
        }
        // A name may start with a digit, as `4K_Aliasing` does.
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]
            if !rest[number_length(rest.as_bytes())..].starts_with('_') =>
        {
            let word = &rest[..number_length(rest.as_bytes())];
            let hex = word
                .strip_prefix("0x")
                .and_then(|digits| u64::from_str_radix(digits, 16).ok());
            let value = hex
                .map(|value| value as f64)
                .or(word.parse().ok())
                .filter(|value| value.is_finite());
            (
                Token::Number(value.ok_or_else(|| error(format!("`{word}` is not a number")))?),
                word.len(),
            )
        }
        [first, ..] if first.is_ascii_alphanumeric() || b"_#%".contains(first) => {
            let length = name_length(rest.as_bytes())
                .ok_or_else(|| error("this event's `@` is never closed".into()))?;
            (Token::Name(&rest[..length]), length)
        }
        _ => {
            return Err(error(format!(
                "`{}` has no meaning in a formula",
                rest.chars().next().unwrap_or_default()
            )));
        }
    };
    Ok((token, start..start + length))
}

fn number_length(bytes: &[u8]) -> usize {
    let belongs = |(at, byte): &(usize, &u8)| {
        let in_exponent =
            b"+-".contains(byte) && b"eE".contains(&bytes[at - 1]) && !bytes.starts_with(b"0x");
        byte.is_ascii_alphanumeric() || **byte == b'.' || in_exponent
    };
    1 + bytes.iter().enumerate().skip(1).take_while(belongs).count()
}

/// The length of the name at the start of `bytes`. Any byte is allowed between two `@`s, since not
/// every file escapes `-`, `,` and `=` there.
fn name_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += match bytes[at..] {
            [b'\\', next, ..] if next.is_ascii() => 2,
            [b'@', ..] => 2 + memchr::memchr(b'@', &bytes[at + 1..])?,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"_.:?".contains(&byte) => 1,
            _ => return Some(at),
        };
    }
}
