//! Splits a cell into tokens, in time that is linear in its length.

/// The tokens of `cell`, with nothing left out: each is a test of the CPU's name, a quoted event, a
/// number, a name, or any other character.
pub fn tokens(mut cell: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = cell.chars().next()?;
        let length = model_test(cell)
            .or_else(|| quoted(cell))
            .or_else(|| first.is_ascii_digit().then(|| word(cell, b'.')))
            .or_else(|| name(cell))
            .unwrap_or(first.len_utf8());

        let (token, rest) = cell.split_at(length);
        cell = rest;
        Some(token)
    })
}

/// The length of a leading `#Model in ['SKL' 'KBL']`.
fn model_test(text: &str) -> Option<usize> {
    let list = text
        .strip_prefix("#Model")
        .filter(|rest| rest.starts_with(char::is_whitespace))?
        .trim_start()
        .strip_prefix("in")?
        .trim_start()
        .strip_prefix('[')?;

    // Stopping at the next `#` keeps each of many unclosed lists from scanning the whole cell.
    let end = list.bytes().position(|byte| b"]#".contains(&byte))?;
    let rest = list[end..].strip_prefix(']')?;
    Some(text.len() - rest.len())
}

/// The length of a leading quoted string, including its quotes.
fn quoted(text: &str) -> Option<usize> {
    Some(text.strip_prefix('"')?.find('"')? + 2)
}

/// The length of a leading name, including a prefix such as `##?` and suffixes such as `:c1`.
fn name(text: &str) -> Option<usize> {
    let prefix = ["##?", "##", "#", "$", "%_"]
        .into_iter()
        .find(|prefix| text.starts_with(prefix))
        .unwrap_or_default();
    let first = *text.as_bytes().get(prefix.len())?;
    if !first.is_ascii_alphabetic() && first != b'_' {
        return None;
    }

    let mut end = prefix.len() + word(&text[prefix.len()..], b'.');
    while let Some(suffix) = text[end..].strip_prefix(':') {
        match word(suffix, b'=') {
            0 => break,
            length => end += 1 + length,
        }
    }
    Some(end)
}

/// The length of the leading run of letters, digits, underscores and `sign`.
fn word(text: &str, sign: u8) -> usize {
    text.bytes()
        .take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == sign)
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(cell: &str) -> String {
        tokens(cell).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn names_keep_their_prefixes_and_suffixes() {
        assert_eq!(
            split("##?A+#B*$PEBS/%_C-D.E:c1:opc=0x1:"),
            "##?A|+|#B|*|$PEBS|/|%_C|-|D.E:c1:opc=0x1|:"
        );
        assert_eq!(split("4K_X%1.5e3 é##"), "4K_X|%|1.5e3| |é|#|#");
    }

    #[test]
    fn only_closed_lists_and_quotes_are_one_token() {
        assert_eq!(
            split(r#"#Model in ['A' 'B']"C/D""E"#),
            r#"#Model in ['A' 'B']|"C/D"|"|E"#
        );
        assert_eq!(
            split("#Model in[#Model in[A]"),
            "#Model| |in|[|#Model in[A]"
        );
    }
}
