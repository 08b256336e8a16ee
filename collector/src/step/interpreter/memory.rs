//! A private copy of a thread's memory, made a page at a time. Stores change only the copy.

use super::{End, Step, low_bits, mask};

/// The unit of copying. The machine's own pages may be larger.
pub const PAGE_SIZE: usize = 4096;
/// Bounds the time for which a thread is held, and the memory of the copies.
const MAX_PAGES: usize = 512;
/// The most bytes that the repeated string instructions of one path may write.
const MAX_BULK_BYTES: u64 = 256 << 10;
const RECENT_PAGES: usize = 512;
/// Lets a word or an instruction be read in one piece at any offset.
const PADDING: usize = 16;
const NO_PAGE: u64 = u64::MAX;

/// What a thread may do with a page. An unmapped page allows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Permissions {
    pub read: bool,
    pub write: bool,
    pub execute: bool,
}

/// The memory of a thread that is not running.
pub trait Pages {
    fn permissions(&mut self, address: u64) -> Permissions;
    /// Copies the readable page at `address`. Gives `false` if its contents can't be had.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool;
}

struct Page {
    permissions: Permissions,
    /// Until this is set, `unknown` is not in use.
    has_unknown: bool,
    bytes: [u8; PAGE_SIZE + PADDING],
    /// 0xff for each byte whose value is unknown, and 0 for the others.
    unknown: [u8; PAGE_SIZE + PADDING],
}

impl Page {
    #[inline]
    fn mark(&mut self, offset: usize, size: usize, is_known: bool) {
        if !is_known && !self.has_unknown {
            self.has_unknown = true;
            self.unknown.fill(0);
        }
        if self.has_unknown {
            let marks = if is_known { 0 } else { u64::MAX };
            put_word(&mut self.unknown, offset, size, marks);
        }
    }
}

/// Room for the copies, which one path after another uses.
#[derive(Default)]
pub struct Copies(Vec<Page>);

/// The memory as one path sees it.
pub struct Memory<'a> {
    source: &'a mut dyn Pages,
    pages: &'a mut Vec<Page>,
    /// The page number of each copy that is in use.
    numbers: Vec<u64>,
    /// A direct-mapped cache from a page's number to its place in `pages`.
    recent: [(u64, usize); RECENT_PAGES],
    bulk_bytes: u64,
}

impl<'a> Memory<'a> {
    pub fn new(source: &'a mut dyn Pages, copies: &'a mut Copies) -> Self {
        Memory {
            source,
            pages: &mut copies.0,
            numbers: Vec::new(),
            recent: [(NO_PAGE, 0); RECENT_PAGES],
            bulk_bytes: 0,
        }
    }

    /// Loads a number of 1 to 8 bytes.
    #[inline]
    pub fn load(&mut self, address: u64, size: usize) -> Step<Option<u64>> {
        let offset = address as usize % PAGE_SIZE;
        if offset + size > PAGE_SIZE {
            return self.load_across_pages(address, size);
        }

        let page = self.page(address)?;
        if !page.permissions.read {
            return Err(End::Fault);
        }
        let is_unknown = page.has_unknown && word(&page.unknown, offset) & mask(size) != 0;
        Ok((!is_unknown).then(|| word(&page.bytes, offset) & mask(size)))
    }

    /// Stores a number of 1 to 8 bytes.
    #[inline]
    pub fn store(&mut self, address: u64, size: usize, value: Option<u64>) -> Step {
        let offset = address as usize % PAGE_SIZE;
        if offset + size > PAGE_SIZE {
            return self.store_across_pages(address, size, value);
        }

        let page = self.page(address)?;
        if !page.permissions.write {
            return Err(End::Fault);
        }
        put_word(&mut page.bytes, offset, size, value.unwrap_or(0));
        page.mark(offset, size, value.is_some());
        Ok(())
    }

    /// Fills up to 64 bytes, and gives a bit for each that is known.
    pub fn load_bytes(&mut self, address: u64, bytes: &mut [u8]) -> Step<u64> {
        let mut known = 0;
        for (start, chunk) in (0..).step_by(8).zip(bytes.chunks_mut(8)) {
            let address = address.wrapping_add(start);
            if let Some(value) = self.load(address, chunk.len())? {
                chunk.copy_from_slice(&value.to_le_bytes()[..chunk.len()]);
                known |= low_bits(chunk.len()) << start;
                continue;
            }
            for (at, byte) in (0..).zip(chunk) {
                let value = self.load(address.wrapping_add(at), 1)?;
                *byte = value.unwrap_or(0) as u8;
                known |= u64::from(value.is_some()) << (start + at);
            }
        }
        Ok(known)
    }

    /// Stores up to 64 bytes, of which those with a bit in `known` are known.
    pub fn store_bytes(&mut self, address: u64, bytes: &[u8], known: u64) -> Step {
        for (start, chunk) in (0..).step_by(8).zip(bytes.chunks(8)) {
            let address = address.wrapping_add(start);
            let known = known >> start;
            if let Ok(whole) = chunk.try_into()
                && known as u8 == u8::MAX
            {
                self.store(address, 8, Some(u64::from_le_bytes(whole)))?;
                continue;
            }
            for (at, &byte) in (0..).zip(chunk) {
                let value = (known >> at & 1 == 1).then_some(byte.into());
                self.store(address.wrapping_add(at), 1, value)?;
            }
        }
        Ok(())
    }

    /// The code at `address`, and how many of its 16 bytes are known and in the same page.
    #[inline]
    pub fn code(&mut self, address: u64) -> Step<(u128, usize)> {
        let offset = address as usize % PAGE_SIZE;
        let page = self.page(address)?;
        if !page.permissions.execute {
            return Err(End::Fault);
        }

        let sixteen = |bytes: &[u8]| {
            u128::from(word(bytes, offset)) | u128::from(word(bytes, offset + 8)) << 64
        };
        let mut length = PADDING.min(PAGE_SIZE - offset);
        if page.has_unknown {
            length = length.min(sixteen(&page.unknown).trailing_zeros() as usize / 8);
        }
        Ok((sixteen(&page.bytes), length))
    }

    /// Accounts for an instruction that writes `bytes` in one go.
    #[allow(dead_code, reason = "AArch64 has no such instruction")]
    pub fn allow_bulk(&mut self, bytes: u64) -> Step {
        self.bulk_bytes = self.bulk_bytes.saturating_add(bytes);
        if self.bulk_bytes > MAX_BULK_BYTES {
            return Err(End::TooMuchMemory);
        }
        Ok(())
    }

    #[cold]
    fn load_across_pages(&mut self, address: u64, size: usize) -> Step<Option<u64>> {
        let first = PAGE_SIZE - address as usize % PAGE_SIZE;
        let low = self.load(address, first)?;
        let high = self.load(address.wrapping_add(first as u64), size - first)?;
        Ok(low.zip(high).map(|(low, high)| low | high << (8 * first)))
    }

    #[cold]
    fn store_across_pages(&mut self, address: u64, size: usize, value: Option<u64>) -> Step {
        let first = PAGE_SIZE - address as usize % PAGE_SIZE;
        let high = value.map(|value| value >> (8 * first));
        self.store(address, first, value)?;
        self.store(address.wrapping_add(first as u64), size - first, high)
    }

    #[inline]
    fn page(&mut self, address: u64) -> Step<&mut Page> {
        let number = address / PAGE_SIZE as u64;
        let slot = number as usize % RECENT_PAGES;
        if self.recent[slot].0 != number {
            self.recent[slot] = (number, self.find_or_copy(number)?);
        }
        Ok(&mut self.pages[self.recent[slot].1])
    }

    #[cold]
    fn find_or_copy(&mut self, number: u64) -> Step<usize> {
        if let Some(index) = self.numbers.iter().position(|&known| known == number) {
            return Ok(index);
        }
        let index = self.numbers.len();
        if index == MAX_PAGES {
            return Err(End::TooMuchMemory);
        }
        if index == self.pages.len() {
            self.pages.push(Page {
                permissions: Permissions::default(),
                has_unknown: false,
                bytes: [0; _],
                unknown: [0; _],
            });
        }

        let address = number * PAGE_SIZE as u64;
        let page = &mut self.pages[index];
        page.permissions = self.source.permissions(address);
        let bytes = &mut page.bytes[..PAGE_SIZE];
        page.has_unknown = !(page.permissions.read && self.source.read(address, bytes));
        if page.has_unknown {
            page.unknown.fill(0xff);
        }
        self.numbers.push(number);
        Ok(index)
    }
}

#[inline]
fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(*bytes[offset..].first_chunk().expect("pages are padded"))
}

#[inline]
fn put_word(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    let merged = word(bytes, offset) & !mask(size) | value & mask(size);
    bytes[offset..offset + 8].copy_from_slice(&merged.to_le_bytes());
}
