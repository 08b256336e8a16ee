//! Loads, stores and atomic operations.

use super::super::vector::Vector;
use super::super::{End, Step, mask, signed};
use super::Cpu;
use super::integer::extend;
use super::word::Word;

/// What moves between one register and memory.
#[derive(Clone, Copy)]
struct Transfer {
    size: usize,
    is_load: bool,
    is_vector: bool,
    /// The size that a loaded number is sign-extended to.
    extended: Option<usize>,
}

impl Transfer {
    fn plain(size: usize, is_load: bool) -> Self {
        Transfer {
            size,
            is_load,
            is_vector: false,
            extended: None,
        }
    }

    fn vector(size: usize, is_load: bool) -> Self {
        Transfer {
            is_vector: true,
            ..Transfer::plain(size, is_load)
        }
    }

    fn signed(size: usize, extended: usize) -> Self {
        Transfer {
            extended: Some(extended),
            ..Transfer::plain(size, true)
        }
    }

    fn run(self, cpu: &mut Cpu, register: usize, address: Option<u64>) -> Step {
        // Linux has the CPU ignore the top byte of a data address.
        let address = address.map(|address| address & mask(7));
        if !self.is_load {
            let address = address.ok_or(End::UnknownStore)?;
            if self.is_vector {
                let vector = &cpu.registers.vectors[register];
                return cpu
                    .memory
                    .store_bytes(address, &vector.bytes[..self.size], vector.known);
            }
            return cpu
                .memory
                .store(address, self.size, cpu.registers.get(register, 8));
        }

        if self.is_vector {
            let mut vector = Vector::UNKNOWN;
            if let Some(address) = address {
                vector.known = cpu
                    .memory
                    .load_bytes(address, &mut vector.bytes[..self.size])?;
            }
            vector.truncate(self.size);
            cpu.registers.vectors[register] = vector;
            return Ok(());
        }
        let mut value = match address {
            Some(address) => cpu.memory.load(address, self.size)?,
            None => None,
        };
        if self.extended.is_some() {
            value = value.map(|value| signed(value, self.size) as u64);
        }
        cpu.registers
            .set(register, self.extended.unwrap_or(8), value);
        Ok(())
    }
}

pub fn run(cpu: &mut Cpu, word: Word) -> Step {
    let base = cpu.registers.get_or_stack(word.rn(), 8);
    if word.is(0x3f20_0c00, 0x3820_0000) {
        atomic(cpu, word, base)
    } else if word.is(0x3a00_0000, 0x3800_0000) {
        single(cpu, word, base)
    } else if word.is(0x3a00_0000, 0x2800_0000) {
        pair(cpu, word, base)
    } else if word.is(0x3b00_0000, 0x1800_0000) {
        let address = cpu.address.wrapping_add(word.signed_field(5, 19) << 2);
        let transfer = match (word.bit(26), word.field(30, 2)) {
            (_, 3) => return Ok(()),
            (true, scale) => Transfer::vector(4 << scale, true),
            (false, 2) => Transfer::signed(4, 8),
            (false, scale) => Transfer::plain(4 << scale, true),
        };
        transfer.run(cpu, word.rd(), Some(address))
    } else if word.is(0x3f00_0000, 0x0800_0000) {
        ordered(cpu, word, base)
    } else if word.is(0xbfbf_0000, 0x0c00_0000) || word.is(0xbfa0_0000, 0x0c80_0000) {
        whole_vectors(cpu, word, base)
    } else {
        Err(End::Unsupported)
    }
}

fn plus(base: Option<u64>, offset: u64) -> Option<u64> {
    base.map(|base| base.wrapping_add(offset))
}

fn single(cpu: &mut Cpu, word: Word, base: Option<u64>) -> Step {
    let size = 1 << word.field(30, 2);
    if !word.bit(24) && word.bit(21) && word.field(10, 2) != 2 {
        return Err(End::Unsupported);
    }
    let transfer = match (word.bit(26), word.field(22, 2)) {
        (true, 2..) => Transfer::vector(16, word.bit(22)),
        (true, _) => Transfer::vector(size, word.bit(22)),
        // A prefetch.
        (false, 2..) if size == 8 => return Ok(()),
        (false, 2) => Transfer::signed(size, 8),
        (false, 3) => Transfer::signed(size, 4),
        (false, _) => Transfer::plain(size, word.bit(22)),
    };

    if word.bit(24) {
        let offset = word.field(10, 12) * transfer.size;
        return transfer.run(cpu, word.rd(), plus(base, offset as u64));
    }
    if word.bit(21) {
        let scale = if word.bit(12) {
            transfer.size as u64
        } else {
            1
        };
        let index = cpu
            .registers
            .get(word.rm(), 8)
            .map(|index| extend(index, word.field(13, 3)));
        let address = index.and_then(|index| plus(base, index.wrapping_mul(scale)));
        return transfer.run(cpu, word.rd(), address);
    }
    let moved = plus(base, word.signed_field(12, 9));
    let is_post_indexed = word.field(10, 2) == 1;
    transfer.run(cpu, word.rd(), if is_post_indexed { base } else { moved })?;
    if word.bit(10) {
        cpu.registers.set_or_stack(word.rn(), 8, moved);
    }
    Ok(())
}

fn pair(cpu: &mut Cpu, word: Word, base: Option<u64>) -> Step {
    let is_load = word.bit(22);
    let transfer = match (word.bit(26), word.field(30, 2)) {
        (true, scale @ ..3) => Transfer::vector(4 << scale, is_load),
        (false, 0) => Transfer::plain(4, is_load),
        (false, 1) if is_load => Transfer::signed(4, 8),
        (false, 2) => Transfer::plain(8, is_load),
        _ => return Err(End::Unsupported),
    };
    let size = transfer.size as u64;
    let moved = plus(base, word.signed_field(15, 7).wrapping_mul(size));
    let is_post_indexed = word.field(23, 2) == 1;
    let address = if is_post_indexed { base } else { moved };

    transfer.run(cpu, word.rd(), address)?;
    transfer.run(cpu, word.ra(), plus(address, size))?;
    if word.bit(23) {
        cpu.registers.set_or_stack(word.rn(), 8, moved);
    }
    Ok(())
}

/// ld1 and st1 of one to four registers.
fn whole_vectors(cpu: &mut Cpu, word: Word, base: Option<u64>) -> Step {
    let count = match word.field(12, 4) {
        0b0111 => 1,
        0b1010 => 2,
        0b0110 => 3,
        0b0010 => 4,
        _ => return Err(End::Unsupported),
    };
    let size = 8 << word.field(30, 1);
    for index in 0..count {
        let address = plus(base, (index * size) as u64);
        Transfer::vector(size, word.bit(22)).run(cpu, (word.rd() + index) % 32, address)?;
    }

    if word.bit(23) {
        let step = match word.rm() {
            31 => Some((count * size) as u64),
            register => cpu.registers.get(register, 8),
        };
        cpu.registers
            .set_or_stack(word.rn(), 8, step.and_then(|step| plus(base, step)));
    }
    Ok(())
}

/// Exclusive, acquiring and releasing accesses, and cas.
fn ordered(cpu: &mut Cpu, word: Word, base: Option<u64>) -> Step {
    let transfer = Transfer::plain(1 << word.field(30, 2), word.bit(22));
    match (word.bit(23), word.bit(21)) {
        (true, false) => transfer.run(cpu, word.rd(), base),
        (true, true) => {
            let expected = cpu.registers.get(word.rm(), transfer.size);
            let new = cpu.registers.get(word.rd(), transfer.size);
            update(cpu, word, base, word.rm(), |old| {
                if old == expected? { new } else { Some(old) }
            })
        }
        (false, false) if transfer.is_load => {
            cpu.registers.has_exclusive = true;
            transfer.run(cpu, word.rd(), base)
        }
        // As everywhere, other threads are taken to stand still, so the store succeeds.
        (false, false) => {
            let succeeds = std::mem::take(&mut cpu.registers.has_exclusive);
            if succeeds {
                transfer.run(cpu, word.rd(), base)?;
            }
            cpu.registers.set(word.rm(), 4, Some((!succeeds).into()));
            Ok(())
        }
        (false, true) => Err(End::Unsupported),
    }
}

/// ldadd, ldclr, ldeor, ldset, swp and ldapr.
fn atomic(cpu: &mut Cpu, word: Word, base: Option<u64>) -> Step {
    let operation: fn(u64, u64) -> u64 = match word.field(12, 4) {
        0 => u64::wrapping_add,
        1 => |old, operand| old & !operand,
        2 => |old, operand| old ^ operand,
        3 => |old, operand| old | operand,
        8 => |_, operand| operand,
        12 => return Transfer::plain(1 << word.field(30, 2), true).run(cpu, word.rd(), base),
        _ => return Err(End::Unsupported),
    };
    let operand = cpu.registers.get(word.rm(), 8);
    update(cpu, word, base, word.rd(), |old| {
        Some(operation(old, operand?))
    })
}

/// Replaces a number in memory, and puts the old one in `register`.
fn update(
    cpu: &mut Cpu,
    word: Word,
    address: Option<u64>,
    register: usize,
    new: impl FnOnce(u64) -> Option<u64>,
) -> Step {
    let size = 1 << word.field(30, 2);
    let address = address.ok_or(End::UnknownStore)? & mask(7);
    let old = cpu.memory.load(address, size)?;
    cpu.memory.store(address, size, old.and_then(new))?;
    cpu.registers.set(register, 8, old);
    Ok(())
}
