//! From a run-time address to a few bits that name a module and an offset.

use foldhash::HashMap;

use crate::address::{FileOffset, ModuleId, RuntimeAddress};
use crate::session::AddressSpaces;

/// The bits of a window's number. A window is 4 GiB of one module, and is numbered when it is first
/// touched.
pub(super) const WINDOW_BITS: u32 = 18;

/// A window, and the low half of an offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct WindowOffset {
    pub window: u32,
    pub low: u32,
}

impl WindowOffset {
    pub const UNMAPPED: WindowOffset = WindowOffset {
        window: (1 << WINDOW_BITS) - 1,
        low: 0,
    };
}

/// The part of a mapping that lies in one window.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    start: u64,
    size: u64,
    window: u32,
    /// What makes an address's low half that of its offset.
    shift: u32,
    /// The start of the whole mapping.
    pub mapping_start: u64,
}

impl Span {
    #[inline(always)]
    pub fn holds(&self, address: RuntimeAddress) -> bool {
        address.0.wrapping_sub(self.start) < self.size
    }

    /// The place of an address that it holds.
    #[inline(always)]
    pub fn place(&self, address: RuntimeAddress) -> WindowOffset {
        WindowOffset {
            window: self.window,
            low: (address.0 as u32).wrapping_add(self.shift),
        }
    }
}

/// Finds spans, and keeps the last few, since a stack seldom visits more.
#[derive(Default)]
pub(crate) struct Locator {
    pid: Option<u32>,
    /// The last that was used is the first.
    recent: [Span; 4],
    /// The module and the high half of the offsets of each.
    windows: Vec<(u32, u32)>,
    window_numbers: HashMap<(u32, u32), u32>,
}

impl Locator {
    /// Makes `pid` the process whose addresses are looked up.
    #[inline]
    pub fn enter(&mut self, pid: Option<u32>) {
        if pid != self.pid {
            self.pid = pid;
            self.forget();
        }
    }

    /// To be called when any mapping changes.
    pub fn forget(&mut self) {
        self.recent = Default::default();
    }

    /// The span of the last address that was found.
    #[inline]
    pub fn latest(&self) -> Span {
        self.recent[0]
    }

    pub fn windows(&self) -> usize {
        self.windows.len()
    }

    #[inline]
    pub fn locate(&mut self, spaces: &AddressSpaces, address: RuntimeAddress) -> WindowOffset {
        if self.recent[0].holds(address) || self.find(spaces, address).is_some() {
            self.recent[0].place(address)
        } else {
            WindowOffset::UNMAPPED
        }
    }

    /// Makes the span of `address` the latest, if it is mapped.
    fn find(&mut self, spaces: &AddressSpaces, address: RuntimeAddress) -> Option<()> {
        if let Some(index) = self.recent.iter().position(|span| span.holds(address)) {
            self.recent.swap(0, index);
            return Some(());
        }
        let mapping = spaces.find(self.pid, address)?;
        let offset = mapping.offset_of(address).0;
        let high = (offset >> 32) as u32;
        let low = offset as u32;
        let before = u64::from(low).min(address.0 - mapping.start.0);
        let after = ((1 << 32) - u64::from(low)).min(mapping.end.0 - address.0);
        let window = *self
            .window_numbers
            .entry((mapping.module, high))
            .or_insert_with_key(|&window| {
                self.windows.push(window);
                self.windows.len() as u32 - 1
            });
        let start = address.0 - before;
        let shift = low.wrapping_sub(address.0 as u32);
        let [first, second, third, _] = self.recent;
        let span = Span {
            start,
            size: before + after,
            window,
            shift,
            mapping_start: mapping.start.0,
        };
        self.recent = [span, first, second, third];
        Some(())
    }

    /// The module and the offset of a place that is mapped.
    pub fn resolve(&self, place: WindowOffset) -> Option<(ModuleId, FileOffset)> {
        let &(module, high) = self.windows.get(place.window as usize)?;
        Some((
            module,
            FileOffset(u64::from(high) << 32 | u64::from(place.low)),
        ))
    }
}
