//! The stubs through which a program calls its libraries. They have no symbols, but each jumps
//! through a slot that a relocation names.

use foldhash::HashMap;
use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
};

/// A stub, with the name of the function that it leads to.
pub(super) struct Stub<'data> {
    pub address: u64,
    pub size: u64,
    pub callee: &'data [u8],
}

pub(super) fn holds_stubs(section: &object::Section) -> bool {
    let name = section.name_bytes().unwrap_or_default();
    name.starts_with(b".plt") || name == b".iplt"
}

pub(super) fn stubs<'data>(file: &object::File<'data>) -> Vec<Stub<'data>> {
    let find_jumps = match file.architecture() {
        Architecture::X86_64 => x86_64_jumps,
        Architecture::Aarch64 => aarch64_jumps,
        _ => return Vec::new(),
    };
    let sections: Vec<_> = file.sections().filter(holds_stubs).collect();
    let jumps: Vec<Vec<Jump>> = sections
        .iter()
        .map(|section| find_jumps(section.data().unwrap_or_default(), section.address()))
        .collect();
    let callees = callees(file, jumps.iter().flatten().map(|jump| jump.slot));

    let mut stubs = Vec::new();
    for (section, jumps) in sections.iter().zip(jumps) {
        let named = |jump: &Jump| Some((jump.stub, (*callees.get(&jump.slot)?)?));
        let mut end = section.address().saturating_add(section.size());
        for (address, callee) in jumps.iter().rev().filter_map(named) {
            stubs.push(Stub {
                address,
                size: end.saturating_sub(address),
                callee,
            });
            end = address;
        }
    }
    stubs
}

/// The name of the function that the dynamic linker puts into each of `slots`, if it is known.
fn callees<'data>(
    file: &object::File<'data>,
    slots: impl Iterator<Item = u64>,
) -> HashMap<u64, Option<&'data [u8]>> {
    let mut callees: HashMap<_, _> = slots.map(|slot| (slot, None)).collect();
    let symbols = file.dynamic_symbol_table();
    // The slot of an indirect function gets what its resolver returns, and has only that one's
    // address.
    let mut resolvers: HashMap<u64, Vec<u64>> = HashMap::default();

    for (slot, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let Some(callee) = callees.get_mut(&slot) else {
            continue;
        };
        match (relocation.target(), &symbols) {
            (RelocationTarget::Symbol(index), Some(symbols)) => {
                *callee = symbols
                    .symbol_by_index(index)
                    .and_then(|it| it.name_bytes())
                    .ok();
            }
            _ => resolvers
                .entry(relocation.addend() as u64)
                .or_default()
                .push(slot),
        }
    }
    for symbol in file
        .dynamic_symbols()
        .filter(|symbol| !symbol.is_undefined())
    {
        for slot in resolvers.remove(&symbol.address()).unwrap_or_default() {
            callees.insert(slot, symbol.name_bytes().ok());
        }
    }
    callees
}

/// An indirect jump through a slot, and the start of the stub that it is in.
struct Jump {
    stub: u64,
    slot: u64,
}

/// Finds each `jmp [rip + offset]` in the `code` at `address`.
fn x86_64_jumps(code: &[u8], address: u64) -> Vec<Jump> {
    const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
    const BND: &[u8] = b"\xf2";
    let jump = |at: usize| {
        let offset = i32::from_le_bytes(*code.get(at + 2..)?.first_chunk()?);
        let mut before = &code[..at];
        before = before.strip_suffix(BND).unwrap_or(before);
        // mold's stubs first put their number into r11d.
        if let [rest @ .., 0x41, 0xbb, _, _, _, _] = before {
            before = rest;
        }
        before = before.strip_suffix(ENDBR64).unwrap_or(before);
        Some(Jump {
            stub: address.wrapping_add(before.len() as u64),
            slot: address
                .wrapping_add(at as u64 + 6)
                .wrapping_add_signed(offset.into()),
        })
    };
    memchr::memmem::find_iter(code, b"\xff\x25")
        .filter_map(jump)
        .collect()
}

/// Finds each `adrp x16, page` that `ldr x17, [x16, offset]` follows in the `code` at `address`.
fn aarch64_jumps(code: &[u8], address: u64) -> Vec<Jump> {
    const BTI_C: u32 = 0xd503_245f;
    let (words, _) = code.as_chunks();
    let word = |at: usize| words.get(at).copied().map(u32::from_le_bytes);
    let jump = |at: usize| {
        let adrp = word(at).filter(|word| word & 0x9f00_001f == 0x9000_0010)?;
        let ldr = word(at + 1).filter(|word| word & 0xffc0_03ff == 0xf940_0211)?;
        // The distance in pages is a signed number of 21 bits, whose lowest two stand apart.
        let pages = ((adrp >> 5 << 2 | adrp >> 29 & 3) << 11) as i32 >> 11;
        let here = address.wrapping_add(4 * at as u64);
        let page = (here & !0xfff).wrapping_add_signed(i64::from(pages) << 12);
        let has_landing_pad = at.checked_sub(1).and_then(word) == Some(BTI_C);
        Some(Jump {
            stub: if has_landing_pad {
                here.wrapping_sub(4)
            } else {
                here
            },
            slot: page.wrapping_add(8 * u64::from(ldr >> 10 & 0xfff)),
        })
    };
    (0..words.len()).filter_map(jump).collect()
}
