//! Gives names to the sampled addresses of many recordings, each distinct function once.

use std::rc::Rc;

use foldhash::HashMap;

use crate::address::BuildId;
use crate::profile::Profile;
use crate::session::{EventId, Image, Leniency, Module};
use crate::symbols::{Binary, demangle};

/// Gives the files of a build.
pub type FindFiles<'a> = Box<dyn FnMut(&BuildId) -> Vec<Rc<Binary>> + 'a>;

/// Stands for all programs, since a program's file is often renamed from one build to the next.
const PROGRAM: &str = "";

/// A function of some name, in any module and any build.
pub struct Function {
    pub name: String,
    /// The places that it has been seen in.
    pub homes: Vec<HomeId>,
    /// Whether it stands for all of a module's code that has no name.
    pub is_rest: bool,
}

/// Stands for a library's name without its version, or for all programs.
#[derive(Clone, Copy, PartialEq)]
pub struct HomeId(usize);

/// The self weights in one recording.
#[derive(Default)]
pub struct Weights {
    /// By the functions' indexes, in order.
    pub by_function: Vec<(usize, f64)>,
    /// The places in which most of the weight has no name. Their functions' weights are unknown.
    pub unnamed: Vec<HomeId>,
}

impl Weights {
    /// `None` if the function may have run without being named.
    pub fn of(&self, index: usize, function: &Function) -> Option<f64> {
        let found = self.by_function.binary_search_by_key(&index, |it| it.0);
        let is_hidden = || function.homes.iter().any(|it| self.unnamed.contains(it));
        match found {
            Ok(at) => Some(self.by_function[at].1),
            Err(_) if function.is_rest || is_hidden() => None,
            Err(_) => Some(0.0),
        }
    }
}

struct Build {
    files: Vec<Rc<Binary>>,
    /// The index of each function, by its symbol.
    functions: HashMap<Box<[u8]>, usize>,
}

pub struct Namer<'a> {
    find_files: FindFiles<'a>,
    builds: HashMap<BuildId, Build>,
    names: Names,
    homes: HashMap<String, HomeId>,
}

#[derive(Default)]
struct Names {
    list: Vec<Function>,
    index: HashMap<String, usize>,
}

impl Names {
    fn find(&mut self, name: String, home: HomeId, is_rest: bool) -> usize {
        let index = *self.index.entry(name).or_insert_with_key(|name| {
            self.list.push(Function {
                name: name.clone(),
                homes: Vec::new(),
                is_rest,
            });
            self.list.len() - 1
        });
        let homes = &mut self.list[index].homes;
        if !homes.contains(&home) {
            homes.push(home);
        }
        index
    }
}

impl<'a> Namer<'a> {
    pub fn new(find_files: FindFiles<'a>) -> Self {
        Namer {
            find_files,
            builds: HashMap::default(),
            names: Names::default(),
            homes: HashMap::default(),
        }
    }

    pub fn functions(&self) -> &[Function] {
        &self.names.list
    }

    /// The weights that `events` have in `profile`.
    pub fn weigh(&mut self, profile: &Profile, events: &[EventId]) -> Weights {
        let mut weights = Weights::default();
        // For each home, its named weight less its unnamed one.
        let mut balances = Vec::<(HomeId, f64)>::new();

        for addresses in profile
            .addresses
            .chunk_by(|a, b| a.spot.module == b.spot.module)
        {
            let module = &profile.modules[addresses[0].spot.module as usize];
            let home = self.home_of(module);
            let mut build = module.build_id.as_ref().map(|id| {
                self.builds.entry(id.clone()).or_insert_with(|| Build {
                    files: (self.find_files)(id),
                    functions: HashMap::default(),
                })
            });
            let mut image = Image::of(module);
            for file in build.iter().flat_map(|build| &build.files) {
                image.offer(module, file, Leniency::default());
            }

            let mut named = 0.0;
            let mut rest = 0.0;
            for address in addresses.iter().filter(|it| events.contains(&it.event)) {
                let weight = address.sum.period as f64;
                let extent = image.function_at(address.spot.offset.0);
                let symbol = extent.map(|it| it.symbol).filter(|it| !it.is_empty());
                let Some((symbol, build)) = symbol.zip(build.as_mut()) else {
                    rest += weight;
                    continue;
                };
                let function = build.functions.get(symbol).copied().unwrap_or_else(|| {
                    let name = demangle(&String::from_utf8_lossy(symbol));
                    let function = self.names.find(name, home, false);
                    build.functions.insert(symbol.into(), function);
                    function
                });
                weights.by_function.push((function, weight));
                named += weight;
            }

            if rest > 0.0 {
                let function = self.names.find(rest_name(module), home, true);
                weights.by_function.push((function, rest));
            }
            match balances.iter_mut().find(|(known, _)| *known == home) {
                Some((_, balance)) => *balance += named - rest,
                None => balances.push((home, named - rest)),
            }
        }

        let unnamed = balances.into_iter().filter(|&(_, balance)| balance < 0.0);
        weights.unnamed = unnamed.map(|(home, _)| home).collect();
        crate::profile::sum_by_key(&mut weights.by_function, |it| it.0, |sum, it| sum.1 += it.1);
        weights.by_function.shrink_to_fit();
        weights
    }

    fn home_of(&mut self, module: &Module) -> HomeId {
        let name = match module.anonymous_of() {
            Some(_) => "[JIT]",
            None if module.is_program() => PROGRAM,
            None => module.name().split(".so").next().unwrap_or_default(),
        };
        let next = HomeId(self.homes.len());
        *self.homes.entry(name.into()).or_insert(next)
    }
}

/// As call stacks name the code of a module that has no symbols.
fn rest_name(module: &Module) -> String {
    match module.anonymous_of() {
        Some(_) => "[JIT]".into(),
        None => format!("[{}]", module.name().trim_matches(['[', ']'])),
    }
}
