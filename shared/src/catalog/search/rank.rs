//! How well a row answers a query.

use super::query::Query;
use super::usual::entries_for;
use super::words::{Word, words};
use super::{Hit, Index, Row};

/// The ways to match, best first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Tier {
    /// The whole name, a raw code, or all of an event's terms.
    Exact,
    /// The event that the kernel programs for the name that was typed.
    Programmed,
    /// The usual event for the phrase that was typed.
    Usual,
    /// The start of the name, or some of an event's terms.
    Start,
    /// The name, maybe with a vendor's spelling for some of the words.
    Name,
    Summary,
    Description,
    /// A raw code that is more likely a word, as `ref` and `read` are.
    WordAsCode,
}

/// Where one word of a query occurs. Each list has an element for each text of a corpus.
struct Occurrences {
    in_name: Vec<bool>,
    in_text: Vec<bool>,
}

/// A query, with what is worked out once for all rows.
pub struct Ranker<'a> {
    index: &'a Index<'a>,
    query: &'a Query<'a>,
    /// The text as the kernel would spell it: `cache misses` is `cache-misses`.
    dashed: String,
    code: Option<u64>,
    pub words: Vec<Word<'a>>,
    occurrences: Vec<Occurrences>,
    /// For each name, whether it has the words side by side, as `L2_HIT` has those of `L2 hits`.
    has_phrase: Vec<bool>,
    usual_entries: Vec<bool>,
    /// The PMU and name of each event that the kernel programs for the name that was typed.
    programmed: Vec<(&'a str, &'a str)>,
}

impl<'a> Ranker<'a> {
    pub fn new(index: &'a Index<'a>, query: &'a Query<'a>) -> Self {
        let words = words(query.text);
        let occurrences = words.iter().map(|word| Occurrences {
            in_name: index.names.holding(&[&[word.stem], word.synonyms].concat()),
            in_text: index.texts.holding(&[word.stem]),
        });
        let stems: Vec<&str> = words.iter().map(|word| word.stem).collect();
        let mut ranker = Ranker {
            index,
            query,
            dashed: query.text.replace(' ', "-"),
            code: query.code(),
            occurrences: occurrences.collect(),
            has_phrase: index.names.holding(&[&stems.join("_")]),
            usual_entries: entries_for(&words),
            words,
            programmed: Vec::new(),
        };

        for row in &index.rows[index.kernel_rows.clone()] {
            let counts_as = row.hit.kernel().and_then(|it| it.counts_as.as_deref());
            if let Some(name) = counts_as.filter(|_| ranker.is_named(row)) {
                ranker.programmed.push((row.hit.pmu(), name));
            }
        }
        ranker
    }

    /// Whether the word with this index occurs anywhere.
    pub fn knows(&self, word: usize) -> bool {
        let Occurrences { in_name, in_text } = &self.occurrences[word];
        in_name.contains(&true) || in_text.contains(&true)
    }

    /// Lower is better. `None` if the row does not match.
    pub fn rank(&self, row: &Row) -> Option<u32> {
        if self.query.text.is_empty() && self.query.terms.is_empty() {
            return Some(0);
        }
        let tier = self.tier(row)?;
        let within = match (tier, row.usual) {
            (Tier::Usual, Some(usual)) => u32::from(usual.entry) << 8 | u32::from(usual.place),
            // The members of a family such as `MEM_LOAD_RETIRED` read best in order of name.
            (Tier::Start, _) => u32::from(row.obscurity) << 9,
            _ => {
                // The shortest name has the fewest qualifiers, and so is the plainest.
                let length = row.hit.name().len().min(255) as u32;
                let is_scattered = !self.has_phrase[row.name];
                u32::from(row.obscurity) << 9 | u32::from(is_scattered) << 8 | length
            }
        };
        Some((tier as u32) << 16 | within)
    }

    fn tier(&self, row: &Row) -> Option<Tier> {
        let has_code = self.code.is_some() && self.code == row.raw_code;
        if has_code && (self.query.text.is_empty() || self.query.text.contains(char::is_numeric)) {
            return Some(Tier::Exact);
        }
        if self.query.terms.is_empty() {
            return self.by_text(row).or(has_code.then_some(Tier::WordAsCode));
        }

        let Hit::Event(event) = &row.hit else {
            return None;
        };
        let is_exact = self.query.match_terms(event).filter(|_| row.has_own_code)?;
        Some(if is_exact { Tier::Exact } else { Tier::Start })
    }

    fn by_text(&self, row: &Row) -> Option<Tier> {
        if self.is_named(row) {
            return Some(Tier::Exact);
        }
        if !self.programmed.is_empty() && self.programmed.contains(&(row.hit.pmu(), row.hit.name()))
        {
            return Some(Tier::Programmed);
        }
        if row
            .usual
            .is_some_and(|usual| self.usual_entries[usize::from(usual.entry)])
        {
            return Some(Tier::Usual);
        }

        // The word that matches worst decides.
        let mut worst = Tier::Name;
        for word in &self.occurrences {
            let tier = if word.in_name[row.name] {
                Tier::Name
            } else if word.in_text[row.summary] {
                Tier::Summary
            } else if word.in_text[row.description] {
                Tier::Description
            } else {
                return None;
            };
            if tier > worst {
                worst = tier;
            }
        }
        match &self.words[..] {
            [word] if self.index.names.get(row.name).starts_with(word.stem) => Some(Tier::Start),
            _ => Some(worst),
        }
    }

    fn is_named(&self, row: &Row) -> bool {
        match row.hit.kernel() {
            Some(event) => event
                .names()
                .any(|name| name.eq_ignore_ascii_case(&self.dashed)),
            None => row.hit.name().eq_ignore_ascii_case(self.query.text),
        }
    }
}
