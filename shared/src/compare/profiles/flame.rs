//! The differential flame graph: the stacks of both sides in one tree.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::judge::Scaled;
use super::lists::Numbers;
use super::pairing::Pairing;
use crate::statistics::{Moments, Noise};

/// Frames with less of the two sides' weight are left out.
const MIN_SHARE: f64 = 1e-4;
const MAX_FRAMES: usize = 100_000;
/// The risk that noise gives a frame a colour. A graph has about a hundred frames that are wide
/// enough to be noticed.
const COLOUR_RISK: f64 = 0.002;

/// A function at one place in the tree. Its width is the sum of both weights, so that what has gone
/// is as visible as what is new.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FlameFrame {
    /// An index into the graph's names.
    pub name: usize,
    /// 0 for the first level.
    pub depth: u32,
    /// The sum of the widths to the left of it.
    pub start: f64,
    /// Its mean weights, with all that it called.
    pub before: f64,
    pub after: f64,
    /// Whether they differ by more than the noise that is known.
    pub is_clear: bool,
}

impl FlameFrame {
    pub fn width(&self) -> f64 {
        self.before + self.after
    }

    /// From -1 for what has gone to 1 for what is new. It is 0 for what may be noise.
    pub fn shift(&self) -> f64 {
        if self.is_clear {
            (self.after - self.before) / self.before.max(self.after)
        } else {
            0.0
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChangeFlame {
    /// Each is followed by its descendants.
    pub frames: Vec<FlameFrame>,
    /// The functions' names and modules.
    pub names: Vec<(String, Option<String>)>,
    /// The sum of both sides' weights.
    pub width: f64,
    /// Whether frames were left out for being too narrow.
    pub omits_frames: bool,
    /// Whether there are recordings enough to tell the noise between them. If not, only the noise
    /// of sampling is known.
    pub knows_noise: bool,
}

impl ChangeFlame {
    /// How to read the graph.
    pub fn caption(&self) -> String {
        let grey = if self.knows_noise {
            "grey is within the noise"
        } else {
            "grey is within the error of sampling, and with one recording a side a colour may be \
             noise"
        };
        let omitted = if self.omits_frames {
            " The narrowest frames are left out."
        } else {
            ""
        };
        format!("Width is before plus after. Red grew, blue shrank, {grey}.{omitted}")
    }
}

#[derive(Default)]
struct Node {
    item: usize,
    children: Vec<usize>,
    /// For each side, its weights in the recordings that have it.
    weights: [Moments; 2],
}

pub(super) fn build(
    scaled: &[Vec<Scaled>; 2],
    numbers: &Numbers,
    pairing: &Pairing,
) -> ChangeFlame {
    let nodes = merged(scaled, numbers, pairing);
    let counts = [0, 1].map(|side| scaled[side].len());
    let moments = |node: usize| [0, 1].map(|side| nodes[node].weights[side].padded(counts[side]));
    let means = |node: usize| moments(node).map(|it| it.mean().unwrap_or(0.0));
    let one_sample = [0, 1].map(|side| {
        let each = scaled[side]
            .iter()
            .map(|it| it.whole() / it.digest.whole.samples as f64);
        Moments::of(each).mean().unwrap_or(0.0)
    });

    let is_clear = |node: usize| {
        let [before, after] = means(node);
        let noise = |side: usize| {
            let between = Noise::of_mean(moments(node)[side]).unwrap_or(Noise {
                variance: 0.0,
                freedom: f64::INFINITY,
            });
            let mean = [before, after][side].max(one_sample[side]);
            between.at_least(mean * one_sample[side] / counts[side] as f64)
        };
        (after - before).abs() > noise(0).plus(noise(1)).margin(COLOUR_RISK)
    };

    let width = |node: usize| means(node).iter().sum::<f64>();
    let mut flame = ChangeFlame {
        width: nodes[0].children.iter().map(|&child| width(child)).sum(),
        knows_noise: counts != [1, 1],
        ..ChangeFlame::default()
    };
    let mut names = HashMap::default();
    let mut pending = vec![(0, None, 0.0)];
    while let Some((node, depth, start)) = pending.pop() {
        if let Some(depth) = depth {
            let name = *names.entry(nodes[node].item).or_insert_with_key(|&item| {
                let item = &pairing.items[item];
                flame.names.push((item.name.clone(), item.module.clone()));
                flame.names.len() - 1
            });
            let [before, after] = means(node);
            flame.frames.push(FlameFrame {
                name,
                depth,
                start,
                before,
                after,
                is_clear: is_clear(node),
            });
        }

        // By name, so that two graphs look alike.
        let mut children = nodes[node].children.clone();
        children.sort_by_key(|&child| &pairing.items[nodes[child].item].name);
        let first = pending.len();
        let mut next_start = start;
        for child in children {
            let is_full = flame.frames.len() + pending.len() >= MAX_FRAMES;
            if width(child) < MIN_SHARE * flame.width || is_full {
                flame.omits_frames = true;
            } else {
                pending.push((child, Some(depth.map_or(0, |depth| depth + 1)), next_start));
            }
            next_start += width(child);
        }
        pending[first..].reverse();
    }
    flame
}

/// The tree of all recordings. The first node is its root.
fn merged(scaled: &[Vec<Scaled>; 2], numbers: &Numbers, pairing: &Pairing) -> Vec<Node> {
    let mut nodes = vec![Node::default()];
    let mut children = HashMap::<(usize, usize), usize>::default();
    for side in 0..2 {
        for (Scaled { digest, factor }, numbers) in scaled[side].iter().zip(&numbers[side]) {
            let forest = &digest.forest;
            let mut places = vec![0; forest.own.len()];
            let mut weights = HashMap::<usize, f64>::default();
            for node in (1..places.len()).filter(|&node| forest.totals[node].samples > 0) {
                let parent = places[forest.parent(node)];
                let item = numbers[digest.node_functions[node]];

                // The frames of a module that is compared as a whole are one frame.
                if pairing.is_whole[item] && parent != 0 && nodes[parent].item == item {
                    places[node] = parent;
                    continue;
                }
                places[node] = *children.entry((parent, item)).or_insert_with(|| {
                    let child = nodes.len();
                    nodes[parent].children.push(child);
                    nodes.push(Node {
                        item,
                        ..Node::default()
                    });
                    child
                });
                *weights.entry(places[node]).or_default() +=
                    forest.totals[node].period as f64 * factor;
            }
            for (place, weight) in weights {
                nodes[place].weights[side].add(weight);
            }
        }
    }
    nodes
}
