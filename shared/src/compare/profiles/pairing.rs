//! Which functions of different recordings are the same one.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::Digest;
use super::digest::{BranchItem, DigestModule};
use crate::address::BuildId;
use crate::compare::{SIDES, Side};
use crate::report::stacks::StackFunction;

/// What compilers append to the names of a function's parts and specialised copies.
const CLONE_MARKS: [&str; 8] = [
    " [clone ",
    ".isra.",
    ".constprop.",
    ".part.",
    ".cold",
    ".llvm.",
    ".lto_priv.",
    ".__uniq.",
];

/// A function, a branch or a whole module, under the name that it has in all recordings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub name: String,
    pub module: Option<String>,
}

/// How one module appears in all recordings.
#[derive(Default)]
struct Appearances<'a> {
    build_ids: BTreeSet<Option<&'a BuildId>>,
    has_file: bool,
    /// For each side, whether a recording lacks the module's file.
    lacks_file: [bool; 2],
    /// The most of any recording's weight that it has.
    largest_share: f64,
}

impl Appearances<'_> {
    /// Whether names on one side would meet no names on the other.
    fn is_lopsided(&self) -> bool {
        self.has_file && self.lacks_file != [false; 2]
    }
}

pub struct Pairing<'a> {
    /// What the program before is called after, if it has another name there.
    renamed: Option<(&'a str, &'a str)>,
    modules: BTreeMap<&'a str, Appearances<'a>>,
    /// The items so far. An item's number is its index here.
    pub items: Vec<Item>,
    /// For each item, whether it stands for a whole module.
    pub is_whole: Vec<bool>,
    numbers: HashMap<Item, usize>,
}

impl<'a> Pairing<'a> {
    pub fn new(sides: [&'a Side<Digest>; 2]) -> Self {
        let mut pairing = Pairing {
            renamed: renamed_program(sides),
            modules: BTreeMap::new(),
            items: Vec::new(),
            is_whole: Vec::new(),
            numbers: HashMap::default(),
        };
        for (side, Side { inputs, .. }) in sides.into_iter().enumerate() {
            for digest in inputs {
                for (module, share) in digest.modules.iter().zip(module_shares(digest)) {
                    let name = pairing.module_name(module);
                    let seen = pairing.modules.entry(name).or_default();
                    seen.build_ids.insert(module.build_id.as_ref());
                    seen.has_file |= module.has_file;
                    seen.lacks_file[side] |= !module.has_file;
                    seen.largest_share = seen.largest_share.max(share);
                }
            }
        }
        pairing
    }

    fn module_name(&self, module: &'a DigestModule) -> &'a str {
        match self.renamed {
            Some((old, new)) if module.name == old => new,
            _ => &module.name,
        }
    }

    /// A warning for each module that matters, and that is compared only as a whole.
    pub fn warnings(&self) -> Vec<String> {
        let modules = self.modules.iter();
        let lopsided = modules.filter(|(_, seen)| seen.is_lopsided() && seen.largest_share >= 0.01);
        let warning = |(name, seen): (&&str, &Appearances)| {
            let side = SIDES[usize::from(!seen.lacks_file[0])];
            format!(
                "{name} is compared only as a whole, since the binary of its build {side} is \
                 missing."
            )
        };
        lopsided.map(warning).collect()
    }

    /// The number of the item that a function belongs to.
    pub fn function(&mut self, digest: &'a Digest, function: &StackFunction) -> usize {
        let Some(module) = function.module.map(|at| &digest.modules[at as usize]) else {
            let item = Item {
                name: function.name.clone(),
                module: None,
            };
            return self.number(item, false);
        };

        // A function of a stripped file is named by its offset, and all of a missing file by no
        // spot.
        let offset = function
            .name
            .strip_prefix(&module.name)
            .filter(|rest| rest.starts_with("+0x"));
        let name = match offset {
            Some(offset) => format!("{}{offset}", self.module_name(module)),
            None => plain_name(&function.name).into(),
        };
        let is_known = function.spot.is_some() && self.can_pair(module, offset.is_none());
        self.number_in(module, Some(name).filter(|_| is_known))
    }

    /// The number of the item that a branch or a timed function belongs to.
    pub fn branch_item(&mut self, digest: &'a Digest, item: &BranchItem) -> usize {
        let module = &digest.modules[item.module as usize];
        let is_branch = item.name.contains(" → ");
        let name = if is_branch {
            &item.name
        } else {
            plain_name(&item.name)
        };
        let name = self.can_pair(module, item.has_symbols).then(|| name.into());
        self.number_in(module, name)
    }

    /// Whether code of `module` can be told apart in every recording. An offset means the same only
    /// within one build.
    fn can_pair(&self, module: &'a DigestModule, has_symbol: bool) -> bool {
        let seen = &self.modules[self.module_name(module)];
        !seen.is_lopsided() && (has_symbol || seen.build_ids.len() == 1)
    }

    /// Without a `name`, the item is all the rest of the module.
    fn number_in(&mut self, module: &'a DigestModule, name: Option<String>) -> usize {
        let module = self.module_name(module);
        let is_whole = name.is_none();
        let whole = || {
            format!(
                "[{}]",
                module.trim_start_matches(['[', '/']).trim_end_matches(']')
            )
        };
        let item = Item {
            name: name.unwrap_or_else(whole),
            module: Some(module.into()),
        };
        self.number(item, is_whole)
    }

    fn number(&mut self, item: Item, is_whole: bool) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.is_whole.push(is_whole);
            self.items.len() - 1
        })
    }
}

/// A function's name without what marks it as a part or a copy, which differs from build to build.
fn plain_name(name: &str) -> &str {
    let marks = CLONE_MARKS.iter().filter_map(|mark| name.find(mark));
    marks
        .min()
        .filter(|&at| at > 0)
        .map_or(name, |at| &name[..at])
}

/// The share of the weight that was sampled in each module.
fn module_shares(digest: &Digest) -> Vec<f64> {
    let mut shares = vec![0.0; digest.modules.len()];
    for (node, sum) in digest.forest.sampled() {
        if let Some(module) = digest.functions[digest.node_functions[node]].module {
            shares[module as usize] += sum.share_of(digest.whole);
        }
    }
    shares
}

/// The hottest programs of the two sides are one, as `app` and `app.old` are, unless a side has
/// both names.
fn renamed_program(sides: [&Side<Digest>; 2]) -> Option<(&str, &str)> {
    let modules = |side: usize| sides[side].inputs.iter().flat_map(|digest| &digest.modules);
    let program = |side| {
        Some(
            modules(side)
                .find(|module| module.is_program)?
                .name
                .as_str(),
        )
    };
    let has = |side, name| modules(side).any(|module| module.name == name);

    let old = program(0)?;
    let new = program(1)?;
    (!has(1, old) && !has(0, new)).then_some((old, new))
}
