//! The record of one event name or metric name, over all models.

use serde::Deserialize;

use super::record::Record;

/// A name, and each way in which some model defines it.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub name: Box<str>,
    pub variants: Vec<Variant>,
}

/// One definition, as record numbers in the other tables.
#[derive(Debug, PartialEq)]
pub struct Variant {
    pub models: u32,
    pub details: u32,
    /// The encoding or the formula.
    pub code: u32,
    pub summary: Option<u32>,
    pub description: Option<u32>,
}

/// The length of the start that the name shares with the one before, the rest of it, and the
/// variants.
type Packed<'a> = (u8, &'a str, Vec<PackedVariant>);
type PackedVariant = (u32, u32, i64, Option<i64>, Option<i64>);

/// Codes references by their distance from the first record not yet referred to. Strings are
/// numbered in order of first use, so that is nearly always zero or small.
#[derive(Default)]
struct Frontier(i64);

impl Frontier {
    fn distance(&mut self, reference: u32) -> i64 {
        let distance = i64::from(reference) - self.0;
        self.0 = self.0.max(i64::from(reference) + 1);
        distance
    }

    fn reference(&mut self, distance: i64) -> Option<u32> {
        let reference = u32::try_from(self.0.checked_add(distance)?).ok()?;
        self.distance(reference);
        Some(reference)
    }

    fn optional_reference(&mut self, distance: Option<i64>) -> Option<Option<u32>> {
        distance.map_or(Some(None), |distance| self.reference(distance).map(Some))
    }
}

impl Record for Entry {
    fn pack(records: &[Self]) -> Vec<u8> {
        let mut codes = Frontier::default();
        let mut texts = Frontier::default();
        let mut before = "";
        let mut packed: Vec<Packed> = Vec::new();
        for Entry { name, variants } in records {
            let shared = name
                .bytes()
                .zip(before.bytes())
                .take_while(|(a, b)| a == b && a.is_ascii())
                .take(255)
                .count();
            let variants = variants.iter().map(|variant| {
                let [summary, description] =
                    [variant.summary, variant.description].map(|it| Some(texts.distance(it?)));
                (
                    variant.models,
                    variant.details,
                    codes.distance(variant.code),
                    summary,
                    description,
                )
            });
            packed.push((shared as u8, &name[shared..], variants.collect()));
            before = name;
        }
        postcard::to_allocvec(&packed).expect("writing to memory cannot fail")
    }

    /// Listing one CPU unpacks every entry, so this takes each [`Packed`] field by field, with no
    /// copy between.
    fn unpack(mut block: &[u8]) -> Option<Vec<Self>> {
        let mut codes = Frontier::default();
        let mut texts = Frontier::default();
        let block = &mut block;

        let count: usize = take(block)?;
        let mut entries: Vec<Entry> = Vec::with_capacity(count.min(block.len()));
        for _ in 0..count {
            // A name is stored as the number of bytes that it shares with the one before, and the
            // rest.
            let (shared, rest, count): (u8, &str, usize) = take(block)?;
            let start = entries
                .last()
                .map_or("", |entry| &entry.name)
                .get(..usize::from(shared))?;

            let mut variants = Vec::with_capacity(count.min(block.len()));
            for _ in 0..count {
                let (models, details, code, summary, description): PackedVariant = take(block)?;
                let summary = texts.optional_reference(summary)?;
                let description = texts.optional_reference(description)?;
                variants.push(Variant {
                    models,
                    details,
                    code: codes.reference(code)?,
                    summary,
                    description,
                });
            }

            entries.push(Entry {
                name: [start, rest].concat().into(),
                variants,
            });
        }
        Some(entries)
    }
}

#[inline(always)]
fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let value;
    (value, *bytes) = postcard::take_from_bytes(bytes).ok()?;
    Some(value)
}
