//! Chooses the phrases that the blocks share.
//!
//! This is the cover method of Liao, Petri, Moffat and Wirth: a phrase is worth the number of
//! blocks that hold each of its short substrings, and a substring is worth nothing once a chosen
//! phrase has it.

use std::collections::HashMap;

use foldhash::fast::FixedState;

/// As far back as Deflate can refer.
const SIZE: usize = 32 << 10;
const PHRASE: usize = 128;
const GRAM: usize = 8;

/// A dictionary for `blocks`, its most useful phrases last, where references to them are shortest.
pub fn train(blocks: &[&[u8]]) -> Vec<u8> {
    let text = blocks.concat();
    // Each position's substring, as an index into `worth`.
    let mut ids = HashMap::<&[u8], u32, _>::with_hasher(FixedState::default());
    let id = |gram| {
        let next = ids.len() as u32;
        *ids.entry(gram).or_insert(next)
    };
    let grams: Vec<u32> = text.windows(GRAM).map(id).collect();

    let mut worth = vec![0u32; ids.len()];
    let mut last_block = vec![None; ids.len()];
    let block_of_each_byte = blocks
        .iter()
        .enumerate()
        .flat_map(|(at, block)| std::iter::repeat_n(at, block.len()));
    for (&gram, block) in grams.iter().zip(block_of_each_byte) {
        // The first block that has a substring gains nothing from sharing it.
        if last_block[gram as usize]
            .replace(block)
            .is_some_and(|last| last != block)
        {
            worth[gram as usize] += 1;
        }
    }

    // Twice as many candidates as fit, one from each stretch of the text.
    let stretch = (grams.len() / (2 * SIZE / PHRASE)).max(2 * PHRASE);
    let mut in_window = vec![0u16; ids.len()];
    let mut phrases = Vec::new();
    for (number, part) in grams.chunks(stretch).enumerate() {
        let (score, start) = best_phrase(part, &worth, &mut in_window);
        if score > 0 {
            for &gram in part[start..].iter().take(PHRASE - GRAM + 1) {
                worth[gram as usize] = 0;
            }
            phrases.push((score, number * stretch + start));
        }
    }
    phrases.sort_unstable();
    let best = &phrases[phrases.len().saturating_sub(SIZE / PHRASE)..];
    best.iter()
        .flat_map(|&(_, start)| text[start..].iter().take(PHRASE))
        .copied()
        .collect()
}

/// The worth and the start of the best phrase in `grams`. `in_window` is all zero before and after.
fn best_phrase(grams: &[u32], worth: &[u32], in_window: &mut [u16]) -> (u32, usize) {
    let width = PHRASE - GRAM + 1;
    let mut score = 0;
    let mut best = (0, 0);
    for end in 0..grams.len() + width {
        if let Some(&gram) = end.checked_sub(width).map(|start| &grams[start]) {
            in_window[gram as usize] -= 1;
            score -= if in_window[gram as usize] == 0 {
                worth[gram as usize]
            } else {
                0
            };
        }
        if let Some(&gram) = grams.get(end) {
            score += if in_window[gram as usize] == 0 {
                worth[gram as usize]
            } else {
                0
            };
            in_window[gram as usize] += 1;
            if score > best.0 {
                best = (score, (end + 1).saturating_sub(width));
            }
        }
    }
    best
}
