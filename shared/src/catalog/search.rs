//! Search over names, descriptions and raw codes.

use std::collections::BTreeSet;
use std::ops::Range;

use memchr::memmem::Finder;

use super::{Catalog, CatalogError, Event, Item, Metric, Model, encoding, raw_code};

/// What a hit is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Event,
    Metric,
}

/// What to look for. An empty field matches everything.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    /// Words that must all occur in the name or the descriptions; or a raw code (`r20c4`,
    /// `0x20c4`); or terms (`event=0xc4`).
    pub query: &'a str,
    /// A PMU's name.
    pub pmu: &'a str,
    /// An event's topic, or one of a metric's groups.
    pub topic: &'a str,
    pub kind: Option<Kind>,
}

/// An event or a metric.
#[derive(Clone, Copy)]
pub enum Hit<'a> {
    Event(Event<'a>),
    Metric(Metric<'a>),
}

impl<'a> Hit<'a> {
    pub fn kind(&self) -> Kind {
        if matches!(self, Hit::Event(_)) {
            Kind::Event
        } else {
            Kind::Metric
        }
    }

    pub fn name(&self) -> &'a str {
        match self {
            Hit::Event(event) => event.name,
            Hit::Metric(metric) => metric.name,
        }
    }

    pub fn pmu(&self) -> &'a str {
        match self {
            Hit::Event(event) => &event.details().pmu,
            Hit::Metric(metric) => &metric.details().pmu,
        }
    }

    /// An event's topic, or a metric's groups separated by `;`.
    pub fn topics(&self) -> &'a str {
        match self {
            Hit::Event(event) => &event.details().topic,
            Hit::Metric(metric) => &metric.details().groups,
        }
    }

    pub fn summary(&self) -> Result<&'a str, CatalogError> {
        match self {
            Hit::Event(event) => event.summary(),
            Hit::Metric(metric) => metric.summary(),
        }
    }

    /// The models that define it this way.
    pub fn models(&self) -> Vec<&'a Model> {
        match self {
            Hit::Event(event) => event.models().collect(),
            Hit::Metric(metric) => metric.models().collect(),
        }
    }

    fn has_topic(&self, topic: &str) -> bool {
        self.topics()
            .split(';')
            .any(|own| own.trim().eq_ignore_ascii_case(topic))
    }
}

/// The events and metrics of one model, or of all, ready to be searched again and again.
pub struct Index<'a> {
    rows: Vec<Row<'a>>,
    /// Names and descriptions in lower case, each once.
    text: String,
    /// The parts of `text`.
    parts: Vec<Range<usize>>,
}

struct Row<'a> {
    hit: Hit<'a>,
    /// The parts that are its name, its summary and its description.
    parts: [usize; 3],
    raw_code: Option<u64>,
}

impl<'a> Index<'a> {
    /// This inflates all descriptions of `model`.
    pub fn new(catalog: &'a Catalog, model: Option<&Model>) -> Result<Self, CatalogError> {
        let mut index = Index {
            rows: Vec::new(),
            text: String::new(),
            parts: std::iter::once(0..0).collect(),
        };
        let mut known = vec![0; catalog.texts.len() as usize];
        for event in catalog.events(model)? {
            let raw_code = event
                .models()
                .next()
                .and_then(|model| raw_code(&event, model))
                .map(|(code, _)| code);
            let parts = index.parts_of(catalog, &event, &mut known)?;
            index.rows.push(Row {
                hit: Hit::Event(event),
                parts,
                raw_code,
            });
        }
        for metric in catalog.metrics(model)? {
            let parts = index.parts_of(catalog, &metric, &mut known)?;
            index.rows.push(Row {
                hit: Hit::Metric(metric),
                parts,
                raw_code: None,
            });
        }
        index.text.make_ascii_lowercase();
        Ok(index)
    }

    /// `known` holds the part of each of the catalog's texts, or 0, the empty part.
    fn parts_of<D>(
        &mut self,
        catalog: &Catalog,
        item: &Item<D>,
        known: &mut [usize],
    ) -> Result<[usize; 3], CatalogError> {
        let same_name = self
            .rows
            .last()
            .filter(|row| row.hit.name() == item.name)
            .map(|row| row.parts[0]);
        let mut parts = [same_name.unwrap_or_else(|| self.add(item.name)), 0, 0];
        for (part, reference) in parts[1..]
            .iter_mut()
            .zip([item.variant.summary, item.variant.description])
        {
            let text = catalog.text(reference)?;
            if let Some(known) = reference.map(|at| &mut known[at as usize]) {
                *known = if *known == 0 { self.add(text) } else { *known };
                *part = *known;
            }
        }
        Ok(parts)
    }

    fn add(&mut self, text: &str) -> usize {
        self.parts
            .push(self.text.len()..self.text.len() + text.len());
        self.text.extend([text, "\n"]);
        self.parts.len() - 1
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

    /// What matches: first by code or by the whole name, then by the name's start, by the name, and
    /// by the descriptions. Definitions of one name that match equally well are neighbours.
    pub fn search(&self, filter: &Filter) -> Vec<Hit<'a>> {
        let query = filter.query.trim().to_ascii_lowercase();
        let words: Vec<&str> = query
            .split([' ', '\t', '*'])
            .filter(|word| !word.is_empty())
            .collect();
        let holders: Vec<Vec<bool>> = words.iter().map(|word| self.parts_with(word)).collect();
        let code = query.strip_prefix("0x").or(query.strip_prefix('r'));
        let code =
            code.and_then(|digits| u64::from_str_radix(digits.trim_start_matches("0x"), 16).ok());
        // `ref` and `read` are hexadecimal too.
        let code_rank = if query.contains(|c: char| c.is_ascii_digit()) {
            0
        } else {
            4
        };
        let rank = |row: &Row| {
            let name = &self.text[self.parts[row.parts[0]].clone()];
            let by_text = match () {
                () if name == query => Some(0),
                () if words.len() == 1 && name.starts_with(words[0]) => Some(1),
                () if holders.iter().all(|holds| holds[row.parts[0]]) => Some(2),
                () => holders
                    .iter()
                    .all(|holds| row.parts.iter().any(|&part| holds[part]))
                    .then_some(3),
            };
            let by_code = (code.is_some() && code == row.raw_code)
                || (query.contains('=') && has_terms(&row.hit, &query));
            by_text
                .into_iter()
                .chain(by_code.then_some(code_rank))
                .min()
        };
        let wanted = |hit: &Hit| {
            filter.kind.is_none_or(|kind| kind == hit.kind())
                && (filter.pmu.is_empty() || filter.pmu.eq_ignore_ascii_case(hit.pmu()))
                && (filter.topic.is_empty() || hit.has_topic(filter.topic))
        };
        let mut ranks: [Vec<Hit>; 5] = Default::default();
        for row in self.rows.iter().filter(|row| wanted(&row.hit)) {
            if let Some(rank) = rank(row) {
                ranks[rank].push(row.hit);
            }
        }
        ranks.concat()
    }

    /// For each part, whether it holds `word`.
    fn parts_with(&self, word: &str) -> Vec<bool> {
        let (finder, mut holds) = (Finder::new(word), vec![false; self.parts.len()]);
        let (mut from, mut part) = (0, 0);
        while let Some(offset) = finder.find(&self.text.as_bytes()[from..]) {
            part += self.parts[part..]
                .iter()
                .take_while(|range| range.end <= from + offset)
                .count();
            let Some(range) = self.parts.get(part) else {
                break;
            };
            holds[part] = true;
            from = range.end;
        }
        holds
    }
}

/// Whether an event's encoding has each term of `query`, which may stand inside `pmu/…/`. A term
/// that is left out is 0.
fn has_terms(hit: &Hit, query: &str) -> bool {
    let Hit::Event(event) = hit else { return false };
    encoding::terms(
        query
            .split('/')
            .find(|part| part.contains('='))
            .unwrap_or(query),
    )
    .all(|(name, value)| {
        value
            == encoding::terms(event.encoding())
                .find(|(own, _)| *own == name)
                .map_or(Some(0), |(_, value)| value)
    })
}
