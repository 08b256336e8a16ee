//! From a run-time address to one word that names a module and an offset. This runs twice for every entry.

use foldhash::HashMap;

use crate::perfdata::{AddressSpaces, FileOffset, RuntimeAddress};

/// A window's number above the low 32 bits of an offset. A window is 4 GiB of one module.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place(pub u64);

impl Place {
    pub const UNMAPPED: Place = Place(u64::MAX);
}

/// A window's number is its module's, or for any but a module's first window this and an index.
const FAR: u32 = 1 << 31;

/// The part of a mapping that lies in one window.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    start: u64,
    size: u64,
    /// The place of `start`.
    place: u64,
    /// The start of the whole mapping.
    pub mapping_start: u64,
}

impl Span {
    #[inline]
    pub fn locate(&self, address: RuntimeAddress) -> Option<Place> {
        let distance = address.0.wrapping_sub(self.start);
        (distance < self.size).then(|| Place(self.place + distance))
    }
}

/// Finds spans, and keeps the last few, since a stack seldom visits more.
#[derive(Default)]
pub(super) struct Locator {
    pid: Option<u32>,
    recent: [Span; 4],
    /// The index of the span that was used last.
    latest: usize,
    /// The index of the span to replace next.
    oldest: usize,
    far_windows: Vec<(u32, u32)>,
    far_index: HashMap<(u32, u32), u32>,
}

impl Locator {
    /// Makes `pid` the process whose addresses are looked up, and gives the span that the next one is likely in.
    #[inline]
    pub fn enter(&mut self, pid: Option<u32>) -> Span {
        if pid != self.pid {
            self.pid = pid;
            self.forget();
        }
        self.recent[self.latest]
    }

    /// To be called when any mapping changes.
    pub fn forget(&mut self) {
        self.recent = Default::default();
    }

    /// The place of `address`. If it is mapped, `span` is then the one that holds it.
    #[inline(always)]
    pub fn locate(&mut self, spaces: &AddressSpaces, span: &mut Span, address: RuntimeAddress) -> Place {
        if let Some(place) = span.locate(address) {
            return place;
        }
        let Some(found) = self.find(spaces, address) else { return Place::UNMAPPED };
        *span = found;
        Place(found.place + (address.0 - found.start))
    }

    #[cold]
    fn find(&mut self, spaces: &AddressSpaces, address: RuntimeAddress) -> Option<Span> {
        if let Some(index) = self.recent.iter().position(|span| span.locate(address).is_some()) {
            self.latest = index;
            return Some(self.recent[index]);
        }
        let mapping = spaces.find(self.pid, address)?;
        let offset = mapping.offset_of(address).0;
        let (high, low) = ((offset >> 32) as u32, u64::from(offset as u32));
        let (before, after) = (low.min(address.0 - mapping.start.0), ((1 << 32) - low).min(mapping.end.0 - address.0));
        let window = match high {
            0 => mapping.module,
            _ => *self.far_index.entry((mapping.module, high)).or_insert_with_key(|&window| {
                self.far_windows.push(window);
                FAR + (self.far_windows.len() as u32 - 1)
            }),
        };
        let place = u64::from(window) << 32 | (low - before);
        let span = Span { start: address.0 - before, size: before + after, place, mapping_start: mapping.start.0 };
        (self.latest, self.oldest) = (self.oldest, (self.oldest + 1) % self.recent.len());
        self.recent[self.latest] = span;
        Some(span)
    }

    /// The module and the offset of a place that is mapped.
    pub fn resolve(&self, place: Place) -> Option<(u32, FileOffset)> {
        let window = (place.0 >> 32) as u32;
        let (module, high) = if window < FAR { (window, 0) } else { *self.far_windows.get((window - FAR) as usize)? };
        Some((module, FileOffset(u64::from(high) << 32 | u64::from(place.0 as u32))))
    }
}
