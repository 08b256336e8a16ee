//! Search over names, descriptions and raw codes. docs/catalog.md says what a query may hold.

mod corpus;
mod hit;
mod query;
mod rank;
mod usual;
mod words;

use std::collections::BTreeSet;
use std::ops::Range;

use self::corpus::Corpus;
pub use self::hit::{Hit, Kind};
use self::query::Query;
use self::rank::Ranker;
use self::usual::Usual;
use super::{Catalog, CatalogError, Event, Model, is_core_pmu, raw_code};
use crate::text;

/// The shortest word whose slip is corrected from the names, and from the descriptions. A shorter
/// one is a slip away from too many others.
const MIN_CORRECTED: [usize; 2] = [4, 6];

/// What to look for. An empty field matches everything.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    /// Words that must all occur in the name or the descriptions; or an event as perf spells it
    /// (`cpu_core/cycles/u`); or a raw code (`r20c4`, `0x20c4`); or terms (`event=0xc4`).
    pub query: &'a str,
    /// A PMU's name.
    pub pmu: &'a str,
    /// An event's topic, or one of a metric's groups.
    pub topic: &'a str,
    pub kind: Option<Kind>,
}

/// The result of [`Index::find`].
#[derive(Default)]
#[non_exhaustive]
pub struct Found<'a> {
    /// The best match comes first. Definitions of one name are neighbours.
    pub hits: Vec<Hit<'a>>,
    /// If the query matched nothing as it was typed, the spelling that `hits` are for.
    pub corrected: Option<String>,
}

/// The events and metrics of one model, or of all, ready to be searched again and again.
#[derive(Default)]
pub struct Index<'a> {
    /// The catalog's events, then the kernel's own, then the metrics.
    rows: Vec<Row<'a>>,
    kernel_rows: Range<usize>,
    /// Each name once, in the order of the rows.
    names: Corpus,
    /// Each summary and description once. The first text is empty.
    texts: Corpus,
}

struct Row<'a> {
    hit: Hit<'a>,
    /// Its number in [`Index::names`].
    name: usize,
    /// Its number in [`Index::texts`].
    summary: usize,
    description: usize,
    raw_code: Option<u64>,
    /// Whether a search by code or by terms finds it. A kernel's name for a listed event does not.
    has_own_code: bool,
    usual: Option<Usual>,
    /// Orders the rows that match equally well: 0 for the events that most people want.
    obscurity: u8,
}

impl<'a> Index<'a> {
    /// This inflates all descriptions of `model`.
    pub fn new(catalog: &'a Catalog, model: Option<&Model>) -> Result<Self, CatalogError> {
        Index::build(catalog, model, Vec::new())
    }

    /// As [`Index::new`], with [the kernel's own events](Catalog::kernel_events) too.
    pub fn with_kernel_events(
        catalog: &'a Catalog,
        model: Option<&Model>,
    ) -> Result<Self, CatalogError> {
        Index::build(catalog, model, catalog.kernel_events(model)?)
    }

    fn build(
        catalog: &'a Catalog,
        model: Option<&Model>,
        kernel_events: Vec<Event<'a>>,
    ) -> Result<Self, CatalogError> {
        let mut index = Index::default();
        index.texts.add("");
        // For each of the catalog's texts, its number in `texts`, or 0 if it is not there yet.
        let mut known = vec![0; catalog.texts.len() as usize];

        for event in catalog.events(model)? {
            index.add(catalog, Hit::Event(event), &mut known)?;
        }
        let listed = index.rows.len();
        for event in kernel_events {
            index.add(catalog, Hit::Event(event), &mut known)?;
        }
        index.kernel_rows = listed..index.rows.len();
        index.mark_usual();

        for metric in catalog.metrics(model)? {
            index.add(catalog, Hit::Metric(metric), &mut known)?;
        }
        Ok(index)
    }

    fn add(
        &mut self,
        catalog: &Catalog,
        hit: Hit<'a>,
        known: &mut [usize],
    ) -> Result<(), CatalogError> {
        let name = match self.rows.last() {
            Some(last) if last.hit.name() == hit.name() => last.name,
            _ => self.names.add(hit.name()),
        };
        let mut row = Row {
            hit,
            name,
            summary: 0,
            description: 0,
            raw_code: None,
            has_own_code: false,
            usual: None,
            obscurity: obscurity(&hit),
        };

        let variant = match &hit {
            Hit::Event(event) => {
                let is_alias = hit
                    .kernel()
                    .is_some_and(|it| it.counts_as.is_some() || event.encoding().is_empty());
                row.has_own_code = !is_alias;
                if let Some(model) = event.models().next().filter(|_| !is_alias) {
                    row.raw_code = raw_code(event, model).map(|(code, _)| code);
                }
                event.variant
            }
            Hit::Metric(metric) => metric.variant,
        };

        let mut number = |reference: Option<u32>| -> Result<usize, CatalogError> {
            let text = catalog.text(reference)?;
            let Some(known) = reference.map(|at| &mut known[at as usize]) else {
                return Ok(0);
            };
            if *known == 0 {
                *known = self.texts.add(text);
            }
            Ok(*known)
        };
        row.summary = number(variant.summary)?;
        row.description = number(variant.description)?;
        if let Some(event) = hit.kernel() {
            // The name of the programmed event is left out, or a search for it would find two.
            row.summary = self
                .texts
                .add(event.summary.split(". ").next().unwrap_or_default());
        }
        self.rows.push(row);
        Ok(())
    }

    /// Marks the events that are the usual answer to some phrase.
    fn mark_usual(&mut self) {
        let (listed, kernel) = self.rows.split_at_mut(self.kernel_rows.start);
        for (name, usual) in usual::names() {
            let first = listed.partition_point(|row| text::order(row.hit.name(), name).is_lt());
            let is_it = |row: &&mut Row| row.hit.name().eq_ignore_ascii_case(name);
            let same = listed[first..].iter_mut().take_while(is_it);
            for row in same.chain(kernel.iter_mut().filter(is_it)) {
                if row.obscurity < UNAVAILABLE {
                    row.usual = Some(usual);
                    row.obscurity = 0;
                }
            }
        }
    }

    /// The PMUs that there are.
    pub fn pmus(&self) -> BTreeSet<&'a str> {
        self.rows.iter().map(|row| row.hit.pmu()).collect()
    }

    /// The events' topics, or the metrics' groups.
    pub fn topics(&self, kind: Kind) -> BTreeSet<&'a str> {
        let lists: BTreeSet<_> = self
            .rows
            .iter()
            .filter(|row| row.hit.kind() == kind)
            .map(|row| row.hit.topics())
            .collect();
        lists
            .into_iter()
            .flat_map(|list| list.split(';'))
            .map(str::trim)
            .filter(|topic| !topic.is_empty())
            .collect()
    }

    /// What matches, best first: by code or by the whole name, then the usual events for those
    /// words, then by the name's start, by the name, and by the descriptions. Definitions of one
    /// name are neighbours.
    pub fn search(&self, filter: &Filter) -> Vec<Hit<'a>> {
        self.look_up(filter, false).hits
    }

    /// As [`Index::search`], but if nothing matches, a slip of one letter in each word is forgiven.
    pub fn find(&self, filter: &Filter) -> Found<'a> {
        self.look_up(filter, true)
    }

    fn look_up(&self, filter: &Filter, forgives: bool) -> Found<'a> {
        // A formula writes `cpu/A,cmask=1/` as `cpu@A\,cmask\=1@`.
        let mut typed = filter.query.trim().replace('@', "/");
        typed.retain(|c| !"\\{}'\"".contains(c));
        typed.make_ascii_lowercase();
        let query = Query::parse(&typed);
        let ranker = Ranker::new(self, &query);

        let mut found = Found {
            hits: self.ranked(filter, &query, &ranker),
            corrected: None,
        };
        if forgives
            && found.hits.is_empty()
            && let Some(text) = self.corrected(&query, &ranker)
        {
            let query = Query {
                text: &text,
                ..query
            };
            found.hits = self.ranked(filter, &query, &Ranker::new(self, &query));
            found.corrected = (!found.hits.is_empty()).then_some(text);
        }
        found
    }

    fn ranked(&self, filter: &Filter, query: &Query, ranker: &Ranker) -> Vec<Hit<'a>> {
        let is_wanted = |hit: &Hit| {
            filter.kind.is_none_or(|kind| kind == hit.kind())
                && (filter.pmu.is_empty() || filter.pmu.eq_ignore_ascii_case(hit.pmu()))
                && (filter.topic.is_empty() || hit.has_topic(filter.topic))
                && (query.pmu.is_empty() || query.is_on(hit.pmu()))
        };

        // A key has a rank in its upper half and a row's index in its lower.
        let mut keys: Vec<u64> = Vec::new();
        let mut at = 0;
        for definitions in self.rows.chunk_by(|a, b| a.name == b.name) {
            let first = keys.len();
            let mut best = u32::MAX;
            for row in definitions {
                if let Some(rank) = ranker.rank(row).filter(|_| is_wanted(&row.hit)) {
                    best = best.min(rank);
                    keys.push(at);
                }
                at += 1;
            }
            // The definitions of a name share its best rank, which keeps them together.
            for key in &mut keys[first..] {
                *key |= u64::from(best) << 32;
            }
        }
        keys.sort_unstable();
        keys.iter()
            .map(|&key| self.rows[key as u32 as usize].hit)
            .collect()
    }

    /// The query's text, with each word that occurs nowhere replaced by the one that it is a slip
    /// for. `None` if there is no such word, or if one of them is no slip.
    fn corrected(&self, query: &Query, ranker: &Ranker) -> Option<String> {
        let mut text = String::new();
        let mut rest = query.text;
        for (at, word) in ranker.words.iter().enumerate() {
            let (before, after) = rest.split_once(word.typed)?;
            let mut corpora = [&self.names, &self.texts].into_iter().zip(MIN_CORRECTED);
            let spelling = if ranker.knows(at) {
                word.typed
            } else {
                corpora.find_map(|(corpus, shortest)| {
                    (word.typed.len() >= shortest).then(|| corpus.correct(word.typed))?
                })?
            };
            text.push_str(before);
            text.push_str(spelling);
            rest = after;
        }
        text.push_str(rest);
        (text != query.text).then_some(text)
    }
}

/// The [`Row::obscurity`] of an event that is deprecated, or that the kernel refuses.
const UNAVAILABLE: u8 = 4;

fn obscurity(hit: &Hit) -> u8 {
    let is_refused = hit.kernel().is_some_and(|it| it.supported == Some(false));
    match hit {
        Hit::Event(event) if event.deprecated || is_refused => UNAVAILABLE,
        Hit::Event(event) if is_core_pmu(&event.pmu) || hit.kernel().is_some() => 1,
        Hit::Metric(_) => 2,
        Hit::Event(_) => 3,
    }
}
