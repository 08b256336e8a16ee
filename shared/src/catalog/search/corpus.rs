//! Many short texts in one buffer, so that one scan finds a word in all of them.

use memchr::memmem::Finder;

/// Texts in lower case, numbered from 0 in the order in which they were added.
#[derive(Default)]
pub struct Corpus {
    /// Each text is followed by a newline.
    buffer: String,
    /// Where each text's newline is.
    ends: Vec<usize>,
}

impl Corpus {
    /// Adds a text and returns its number.
    pub fn add(&mut self, text: &str) -> usize {
        let start = self.buffer.len();
        self.buffer.push_str(text);
        self.buffer[start..].make_ascii_lowercase();
        self.ends.push(self.buffer.len());
        self.buffer.push('\n');
        self.ends.len() - 1
    }

    pub fn get(&self, number: usize) -> &str {
        let start = number
            .checked_sub(1)
            .map_or(0, |before| self.ends[before] + 1);
        &self.buffer[start..self.ends[number]]
    }

    /// For each text, whether it holds any of `words`. An empty word is in none.
    pub fn holding(&self, words: &[&str]) -> Vec<bool> {
        let mut holds = vec![false; self.ends.len()];
        for word in words.iter().filter(|word| !word.is_empty()) {
            let finder = Finder::new(word);
            let mut from = 0;
            let mut number = 0;
            while let Some(offset) = finder.find(&self.buffer.as_bytes()[from..]) {
                while self.ends[number] < from + offset {
                    number += 1;
                }
                holds[number] = true;
                from = self.ends[number] + 1;
            }
        }
        holds
    }

    /// The most frequent of the words that `typed` is one slip away from.
    pub fn correct(&self, typed: &str) -> Option<&str> {
        let text = self.buffer.as_bytes();
        let typed = typed.as_bytes();
        let is_inside = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let mut candidates: Vec<(&str, usize)> = Vec::new();

        // A slip leaves intact either all before the middle letter or all after it.
        let middle = typed.len() / 2;
        for (half, is_first) in [(&typed[..middle], true), (&typed[middle + 1..], false)] {
            for at in Finder::new(half).find_iter(text) {
                for length in typed.len() - 1..=typed.len() + 1 {
                    let start = if is_first {
                        at
                    } else {
                        (at + half.len()).saturating_sub(length)
                    };
                    if is_inside(start.wrapping_sub(1)) || is_inside(start + length) {
                        continue;
                    }
                    let word = self.buffer.get(start..start + length).unwrap_or_default();
                    if !is_one_slip(typed, word.as_bytes()) {
                        continue;
                    }
                    match candidates.iter_mut().find(|(known, _)| *known == word) {
                        Some((_, count)) => *count += 1,
                        None => candidates.push((word, 1)),
                    }
                }
            }
        }

        // A word beats a fragment of itself that is just as frequent.
        let best = candidates
            .iter()
            .max_by_key(|(word, count)| (*count, word.len()));
        best.map(|(word, _)| *word)
    }
}

/// Whether one letter was added, dropped, replaced, or swapped with the next. Another digit is no
/// slip: `L3_MISS` and `L2_MISS` are different events.
fn is_one_slip(typed: &[u8], word: &[u8]) -> bool {
    let same = typed.iter().zip(word).take_while(|(a, b)| a == b).count();
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || b"_.-".contains(byte);
    match (&typed[same..], &word[same..]) {
        ([extra, rest @ ..], other) | (other, [extra, rest @ ..]) if rest == other => {
            is_letter(extra)
        }
        ([a, rest @ ..], [b, other @ ..]) if rest == other => is_letter(a) && is_letter(b),
        ([a, b, rest @ ..], [c, d, other @ ..]) => {
            (a, b) == (d, c) && rest == other && (is_letter(a) || is_letter(b))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corpus() -> Corpus {
        let mut corpus = Corpus::default();
        for text in ["", "Taken branches", "L2_MISS", "é branch"] {
            corpus.add(text);
        }
        corpus
    }

    #[test]
    fn a_word_is_found_in_each_text_that_holds_it() {
        assert_eq!(corpus().holding(&["branch"]), [false, true, false, true]);
        assert_eq!(
            corpus().holding(&["take", "ss"]),
            [false, true, true, false]
        );
        assert_eq!(corpus().holding(&[""]), [false; 4]);
        assert_eq!(corpus().get(2), "l2_miss");
    }

    #[test]
    fn one_slip_of_a_letter_is_corrected_wherever_it_is() {
        for typed in [
            "ranch", "brnch", "bramch", "rbanch", "barnch", "bracnh", "branhc", "branchh",
        ] {
            assert_eq!(corpus().correct(typed), Some("branch"), "{typed}");
        }
        for typed in ["brnahc", "l3_miss", "ééé"] {
            assert_eq!(corpus().correct(typed), None, "{typed}");
        }
    }
}
