//! The other forms of a word: its singular, and what vendors write for it in names.

/// Words that say nothing of which event is meant.
const FILLERS: [&str; 4] = ["of", "the", "number", "in"];

/// Each line is the stem of a word, and then its other spellings in events' names. A newline
/// matches the end of a name.
const SYNONYMS: [&[&str]; 15] = [
    &["mispredict", "misp", "mis_pred"],
    &["branch", "br_", "brn"],
    &["taken", "tkn"],
    &["return", ".ret\n", "near_ret"],
    &["instruction", "inst_", "instr"],
    &["miss", "refill"],
    &["access", "reference", "request", "rqsts"],
    &["l3", "llc", "ll_cache"],
    &["load", "ld_", "_ld", "_rd"],
    &["cycle", "clk", "cyc"],
    &["uop", "_ops", "op_"],
    &["dtlb", "d_tlb"],
    &["itlb", "i_tlb"],
    &["icache", "l1i", "instruction_cache"],
    &["l1", "l1d", "dcache"],
];

/// One word of a query.
pub struct Word<'a> {
    pub typed: &'a str,
    /// The start that its singular and its plural share.
    pub stem: &'a str,
    /// Its line of [`SYNONYMS`]. Empty if it has none.
    pub synonyms: &'static [&'static str],
}

impl<'a> Word<'a> {
    fn new(typed: &'a str) -> Self {
        let mut stem = singular(typed);
        // `misprediction` and `mispredicted` are one word to a search.
        if stem.starts_with("mispredict") && stem.bytes().all(|it| it.is_ascii_alphabetic()) {
            stem = "mispredict";
        }
        // The abbreviations are not taken for the word, since whoever types one wants just that.
        let is_ours = |line: &&[&str]| {
            let is_common = ["reference", "request", "llc", "l1d", "dcache", "l1i"].contains(&stem);
            line[0] == stem || (is_common && line.contains(&stem))
        };
        let synonyms = SYNONYMS.into_iter().find(is_ours).unwrap_or_default();
        Word {
            typed,
            stem,
            synonyms,
        }
    }

    /// The one spelling that stands for all of its forms.
    pub fn meaning(&self) -> &'a str {
        self.synonyms.first().copied().unwrap_or(self.stem)
    }
}

/// The words of `text`, which is in lower case.
pub fn words(text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    for typed in text.split(|c: char| c.is_whitespace() || "*-,:".contains(c)) {
        // A filler on its own is the start of a longer word, as `in` is of `inst_retired`.
        if !typed.is_empty() && (typed == text || !FILLERS.contains(&typed)) {
            words.push(Word::new(typed));
        }
    }
    words
}

/// `word` without the ending of a plural. A name with a dot or an underscore stays whole.
fn singular(word: &str) -> &str {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    let is_plain = word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let cut = if !is_plain || ends_in(&["ss", "us"]) {
        0
    } else if word.len() > 5 && ends_in(&["ies"]) {
        3
    } else if word != "caches" && ends_in(&["sses", "ches", "shes", "xes"]) {
        2
    } else {
        usize::from(ends_in(&["s"]))
    };
    &word[..word.len() - cut]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plurals_and_synonyms_come_to_one_spelling() {
        let typed = "the misses of caches, retries bus llc-references mispredictions a.loads";
        let meanings: Vec<&str> = words(typed).iter().map(Word::meaning).collect();
        assert_eq!(
            meanings.join(" "),
            "miss cache retr bus l3 access mispredict a.loads"
        );
    }
}
