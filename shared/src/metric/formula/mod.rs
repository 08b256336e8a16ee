//! The formula language: text to operations in postfix order.

mod lexer;
mod parser;

use std::ops::Range;

pub use parser::parse;

/// How deep parentheses, calls, signs and `else`s may nest. The kernel's formulas reach about 12.
pub const MAX_NESTING: usize = 64;
/// The longest formula, in bytes. The kernel's longest has 2,000.
pub const MAX_LENGTH: usize = 64 << 10;

/// A syntax error in a formula, with its position.
#[derive(Debug, PartialEq)]
pub struct SyntaxError {
    /// The error's offset in the formula, in bytes.
    pub at: usize,
    pub message: String,
}

/// A step that takes its operands from the top of a stack, and leaves its result there.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Number(f64),
    /// A metric, an event or a `#constant`.
    Name(Range<usize>),
    /// A function of a name or of a CPU id, with the bytes of the whole call and of the argument.
    Query {
        function: Query,
        call: Range<usize>,
        argument: Range<usize>,
    },
    Negate,
    Binary(Binary),
    /// Takes the value if true, the condition, and the value if false.
    If,
}

/// A function that asks about the machine or the counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Query {
    HasEvent,
    SourceCount,
    AggrNr,
    CpuId,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Binary {
    Or,
    Xor,
    And,
    Less,
    Greater,
    Equal,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    /// Division that gives 0 for a divisor of 0.
    Ratio,
}

impl Binary {
    /// NaN stands for an unknown, and any unknown operand makes the result unknown.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        let truth = |holds: bool| f64::from(u8::from(holds));
        match self {
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Binary::Or => truth(a != 0.0 || b != 0.0),
            Binary::Xor => truth((a != 0.0) != (b != 0.0)),
            Binary::And => truth(a != 0.0 && b != 0.0),
            Binary::Less => truth(a < b),
            Binary::Greater => truth(a > b),
            Binary::Equal => truth(a == b),
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide if b == 0.0 => f64::NAN,
            Binary::Ratio if b == 0.0 => 0.0,
            Binary::Divide | Binary::Ratio => a / b,
            Binary::Remainder => a.trunc() % b.trunc(),
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
        }
    }
}

/// A name as perf spells it outside formulas: `cpu@A\,cmask\=1@` is `cpu/A,cmask=1/`.
pub fn unescaped(name: &str) -> String {
    name.chars()
        .filter(|&c| c != '\\')
        .map(|c| if c == '@' { '/' } else { c })
        .collect()
}
