//! The ranked lists of a comparison of profiles: functions, their cycles, and branches.

use foldhash::HashMap;

use super::digest::BranchItem;
use super::item::Total;
use super::judge::{Scaled, ShareNoise, Weights, judge};
use super::pairing::Pairing;
use super::{Digest, HotLine, ItemChange};
use crate::compare::Side;
use crate::profile::MAX_SLICES;

/// The most lines that are kept of a function, on each side.
const MAX_LINES: usize = 8;

/// For each side and each of its recordings, the item that each of the recording's functions is.
pub type Numbers = [Vec<Vec<usize>>; 2];

pub struct Lists<'a, 'b> {
    scaled: &'b [Vec<Scaled<'a>>; 2],
    is_interleaved: bool,
    /// Whether the whole has changed enough for its parts to mean something.
    is_explained: bool,
}

impl<'a, 'b> Lists<'a, 'b> {
    pub fn new(scaled: &'b [Vec<Scaled<'a>>; 2], is_interleaved: bool, is_explained: bool) -> Self {
        Lists {
            scaled,
            is_interleaved,
            is_explained,
        }
    }

    pub fn functions(&self, pairing: &mut Pairing<'a>) -> (Vec<ItemChange>, Numbers) {
        let numbers: Numbers = [0, 1].map(|side| {
            let numbers_of = |Scaled { digest, .. }: &Scaled<'a>| {
                digest
                    .functions
                    .iter()
                    .map(|it| pairing.function(digest, it))
                    .collect()
            };
            self.scaled[side].iter().map(numbers_of).collect()
        });
        let count = pairing.items.len();
        let judged = |weights_of: fn(&Scaled, &[usize], usize) -> Weights| {
            let sides = [0, 1].map(|side| {
                let recordings = self.scaled[side].iter().zip(&numbers[side]);
                recordings
                    .map(|(scaled, numbers)| weights_of(scaled, numbers, count))
                    .collect()
            });
            judge(&sides, count, self.is_interleaved)
        };
        let own = judged(self_weights);
        let totals = judged(total_weights);
        let [mut old_lines, mut new_lines] =
            [0, 1].map(|side| hot_lines(&self.scaled[side], &numbers[side]));

        let mut functions = Vec::new();
        for (number, item) in pairing.items.iter().enumerate() {
            let [before, after] = totals[number].weights;
            if before + after > 0.0 {
                functions.push(ItemChange {
                    total: Some(Total {
                        before,
                        after,
                        verdict: totals[number].verdict(),
                    }),
                    lines_before: old_lines.remove(&number).unwrap_or_default(),
                    lines_after: new_lines.remove(&number).unwrap_or_default(),
                    ..ItemChange::new(item, &own[number])
                });
            }
        }
        (ranked(functions, self.is_explained), numbers)
    }

    pub fn cycles(&self, sides: [&'a Side<Digest>; 2]) -> Vec<ItemChange> {
        self.of_branch_stacks(sides, |digest| &digest.cycles, || ShareNoise::Unknown)
    }

    /// The branches of one stack are not independent, so their noise is that of the number of
    /// stacks.
    pub fn branches(&self, sides: [&'a Side<Digest>; 2]) -> Vec<ItemChange> {
        self.of_branch_stacks(sides, |digest| &digest.branches, || ShareNoise::Samples)
    }

    /// The list is empty unless every recording has such items.
    fn of_branch_stacks(
        &self,
        sides: [&'a Side<Digest>; 2],
        items_of: fn(&Digest) -> &Vec<BranchItem>,
        share_noise: fn() -> ShareNoise,
    ) -> Vec<ItemChange> {
        if self
            .scaled
            .iter()
            .flatten()
            .any(|it| items_of(it.digest).is_empty())
        {
            return Vec::new();
        }

        let mut pairing = Pairing::new(sides);
        let mut rates = HashMap::<(usize, usize), (f64, f64)>::default();
        let weights = [0, 1].map(|side| {
            let weights_of = |scaled: &Scaled<'a>| {
                // Each entry of a stack stands for an equal part of its sample's period.
                let digest = scaled.digest;
                let factor = scaled.whole() / digest.entries as f64;
                let mut weights = Weights {
                    samples: digest.stacks as f64,
                    share_noise: share_noise(),
                    ..Weights::default()
                };
                for item in items_of(digest) {
                    let number = pairing.branch_item(digest, item);
                    weights.add(number, item.amount * factor);
                    weights.whole += item.amount * factor;
                    if let Some((part, whole)) = item.rate {
                        let sums = rates.entry((side, number)).or_default();
                        sums.0 += part;
                        sums.1 += whole;
                    }
                }
                weights
            };
            self.scaled[side].iter().map(weights_of).collect()
        });

        let judged = judge(&weights, pairing.items.len(), self.is_interleaved);
        let rate = |side, number| rates.get(&(side, number)).map(|(part, whole)| part / whole);
        let change = |(number, item)| ItemChange {
            rate_before: rate(0, number),
            rate_after: rate(1, number),
            ..ItemChange::new(item, &judged[number])
        };
        ranked(
            pairing.items.iter().enumerate().map(change).collect(),
            false,
        )
    }
}

/// The items in order of the size of their change. If the whole `is_explained`, each gets its part.
fn ranked(mut items: Vec<ItemChange>, is_explained: bool) -> Vec<ItemChange> {
    let whole: f64 = items.iter().map(|item| item.after - item.before).sum();
    for item in items.iter_mut().filter(|_| is_explained) {
        item.explains = Some((item.after - item.before) / whole + 0.0);
    }

    let size = |item: &ItemChange| (item.after - item.before).abs();
    items.sort_by(|a, b| {
        let by_weight = (b.before + b.after).total_cmp(&(a.before + a.after));
        size(b)
            .total_cmp(&size(a))
            .then(by_weight)
            .then_with(|| a.name.cmp(&b.name))
    });
    items
}

fn of_samples(scaled: &Scaled, items: Vec<f64>, share_noise: ShareNoise) -> Weights {
    Weights {
        items,
        whole: scaled.whole(),
        samples: scaled.digest.whole.samples as f64,
        share_noise,
    }
}

/// `numbers` gives the item of each function, and there are `count` items.
fn self_weights(scaled: &Scaled, numbers: &[usize], count: usize) -> Weights {
    let digest = scaled.digest;
    let mut weights = vec![0.0; count];
    for (node, sum) in digest.forest.sampled() {
        weights[numbers[digest.node_functions[node]]] += sum.period as f64 * scaled.factor;
    }

    let mut wholes = vec![0.0; MAX_SLICES];
    let mut items = vec![Vec::new(); count];
    for (&(function, slice), &period) in &digest.slices {
        let own = &mut items[numbers[function]];
        own.resize(MAX_SLICES, 0.0);
        own[usize::from(slice)] += period as f64;
        wholes[usize::from(slice)] += period as f64;
    }
    of_samples(scaled, weights, ShareNoise::Slices { wholes, items })
}

fn total_weights(scaled: &Scaled, numbers: &[usize], count: usize) -> Weights {
    let digest = scaled.digest;
    let totals = digest
        .forest
        .totals_by(count, |node| [numbers[digest.node_functions[node]]]);
    let weights = totals.iter().map(|sum| sum.period as f64 * scaled.factor);
    of_samples(scaled, weights.collect(), ShareNoise::Unknown)
}

/// The hottest lines of each item on one side.
fn hot_lines(recordings: &[Scaled], numbers: &[Vec<usize>]) -> HashMap<usize, Vec<HotLine>> {
    let mut weights = HashMap::<(usize, &str, u32), f64>::default();
    for (scaled, numbers) in recordings.iter().zip(numbers) {
        for (function, line) in &scaled.digest.lines {
            let place = (numbers[*function], line.file.as_str(), line.line);
            *weights.entry(place).or_default() +=
                line.weight * scaled.factor / recordings.len() as f64;
        }
    }

    let mut all = Vec::from_iter(weights);
    all.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let mut lines = HashMap::<usize, Vec<HotLine>>::default();
    for ((item, file, line), weight) in all {
        let own = lines.entry(item).or_default();
        if own.len() < MAX_LINES {
            let file = file.into();
            own.push(HotLine { file, line, weight });
        }
    }
    lines
}
