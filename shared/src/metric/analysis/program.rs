//! All metrics as one list of steps, each of which reads earlier results.

use foldhash::HashMap;

use crate::counters::{Count, Row};
use crate::metric::formula::Binary;

/// One step of a program. Numbers are stored as the bits of an `f64`, so that equal steps can be
/// hashed and shared.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Instruction {
    /// A constant, where NaN means that the value is unknown.
    Number(u64),
    /// A column's value, divided by a number.
    Count(usize, u64),
    /// The row's duration in seconds if it is known, and otherwise the result in this slot.
    Duration(usize),
    /// The number of CPUs of a row.
    Cpus,
    Negate(usize),
    Binary(Binary, usize, usize),
    If {
        condition: usize,
        then: usize,
        otherwise: usize,
    },
}

#[derive(Default)]
pub struct Program {
    instructions: Vec<Instruction>,
    slots: HashMap<Instruction, usize>,
}

/// The results of one row. Read them through the [`Analysis`](super::Analysis) that made them.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    /// Each step's value, and the least running share of the counts behind it.
    slots: Vec<(f64, f64)>,
    pub(super) duration: Option<f64>,
}

impl Values {
    pub(super) fn get(&self, slot: usize) -> Option<f64> {
        Some(self.slots[slot].0).filter(|value| value.is_finite())
    }

    pub(super) fn running(&self, slot: usize) -> f64 {
        self.slots[slot].1
    }
}

impl Program {
    /// The slot that will hold the result of `instruction`.
    pub fn slot(&mut self, instruction: Instruction) -> usize {
        *self.slots.entry(instruction).or_insert_with(|| {
            self.instructions.push(instruction);
            self.instructions.len() - 1
        })
    }

    pub fn number(&mut self, value: Option<f64>) -> usize {
        self.slot(Instruction::Number(value.unwrap_or(f64::NAN).to_bits()))
    }

    pub fn run(&self, row: &Row) -> Values {
        const UNKNOWN: (f64, f64) = (f64::NAN, 1.0);
        let mut slots: Vec<(f64, f64)> = Vec::with_capacity(self.instructions.len());
        for instruction in &self.instructions {
            slots.push(match *instruction {
                Instruction::Number(bits) => (f64::from_bits(bits), 1.0),
                Instruction::Count(column, divisor) => match row.counts.get(column) {
                    Some(&Count::Counted { value, running }) => {
                        (value / f64::from_bits(divisor), running)
                    }
                    _ => UNKNOWN,
                },
                Instruction::Duration(counted) => {
                    let counted = Some(slots[counted].0).filter(|&seconds| seconds > 0.0);
                    row.duration
                        .or(counted)
                        .map_or(UNKNOWN, |seconds| (seconds, 1.0))
                }
                Instruction::Cpus => row.cpus.map_or(UNKNOWN, |cpus| (cpus.into(), 1.0)),
                Instruction::Negate(a) => (-slots[a].0, slots[a].1),
                Instruction::Binary(operator, a, b) => (
                    operator.apply(slots[a].0, slots[b].0),
                    slots[a].1.min(slots[b].1),
                ),
                Instruction::If { condition, .. } if slots[condition].0.is_nan() => UNKNOWN,
                Instruction::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    let (value, running) = slots[if slots[condition].0 != 0.0 {
                        then
                    } else {
                        otherwise
                    }];
                    (value, running.min(slots[condition].1))
                }
            });
        }
        Values {
            slots,
            duration: row.duration,
        }
    }
}
