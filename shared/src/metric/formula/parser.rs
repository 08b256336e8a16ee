//! A precedence-climbing parser. Only nesting recurses, so a long sum costs no stack.

use std::ops::Range;

use super::lexer::{Token, token};
use super::{Binary, MAX_LENGTH, MAX_NESTING, Operation, Query, SyntaxError};

/// The operations of a formula, in postfix order.
pub fn parse(text: &str) -> Result<Vec<Operation>, SyntaxError> {
    if text.len() > MAX_LENGTH {
        return Err(SyntaxError {
            at: 0,
            message: format!("the formula is longer than the limit of {MAX_LENGTH} bytes"),
        });
    }

    let (next, place) = token(text, 0)?;
    let mut parser = Parser {
        text,
        next,
        place,
        depth: 0,
        operations: Vec::new(),
    };
    parser.conditional()?;
    parser.expect(Token::End, "an operator")?;
    Ok(parser.operations)
}

struct Parser<'a> {
    text: &'a str,
    next: Token<'a>,
    /// The bytes of `next`.
    place: Range<usize>,
    depth: usize,
    operations: Vec<Operation>,
}

type Parsed = Result<(), SyntaxError>;

/// An infix operator, and how tightly it binds.
fn infix(token: Token) -> Option<(Binary, u8)> {
    let Token::Sign(sign) = token else {
        return None;
    };
    Some(match sign {
        b'|' => (Binary::Or, 1),
        b'^' => (Binary::Xor, 2),
        b'&' => (Binary::And, 3),
        b'<' => (Binary::Less, 4),
        b'>' => (Binary::Greater, 4),
        b'=' => (Binary::Equal, 4),
        b'+' => (Binary::Add, 5),
        b'-' => (Binary::Subtract, 5),
        b'*' => (Binary::Multiply, 6),
        b'/' => (Binary::Divide, 6),
        b'%' => (Binary::Remainder, 6),
        _ => return None,
    })
}

impl Parser<'_> {
    fn advance(&mut self) -> Parsed {
        (self.next, self.place) = token(self.text, self.place.end)?;
        Ok(())
    }

    fn unexpected(&self, wanted: &str) -> SyntaxError {
        let found = if self.next == Token::End {
            "the end".into()
        } else {
            format!("`{}`", &self.text[self.place.clone()])
        };
        SyntaxError {
            at: self.place.start,
            message: format!("expected {wanted}, found {found}"),
        }
    }

    fn expect(&mut self, token: Token, wanted: &str) -> Parsed {
        if self.next == token {
            self.advance()
        } else {
            Err(self.unexpected(wanted))
        }
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_NESTING {
            return Err(SyntaxError {
                at: self.place.start,
                message: format!("nested deeper than the limit of {MAX_NESTING}"),
            });
        }
        self.depth += 1;
        inner(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn conditional(&mut self) -> Parsed {
        self.binary(0)?;
        if self.next == Token::Name("if") {
            self.advance()?;
            self.binary(0)?;
            self.expect(Token::Name("else"), "`else`")?;
            self.nested(Self::conditional)?;
            self.operations.push(Operation::If);
        }
        Ok(())
    }

    /// Takes operators that bind more tightly than `loosest`.
    fn binary(&mut self, loosest: u8) -> Parsed {
        self.operand()?;
        while let Some((operator, tightness)) =
            infix(self.next).filter(|(_, tightness)| *tightness > loosest)
        {
            self.advance()?;
            self.binary(tightness)?;
            self.operations.push(Operation::Binary(operator));
        }
        Ok(())
    }

    fn operand(&mut self) -> Parsed {
        let token = self.next;
        let place = self.place.clone();
        if matches!(token, Token::End | Token::Name("if" | "else"))
            || matches!(token, Token::Sign(s) if !b"-(".contains(&s))
        {
            return Err(self.unexpected("a number, a name or `(`"));
        }

        self.advance()?;
        let operation = match token {
            Token::Number(value) => Operation::Number(value),
            Token::Name(_) if self.next == Token::Sign(b'(') => self.call(place)?,
            Token::Name(_) => Operation::Name(place),
            Token::Sign(b'-') => self.nested(Self::operand).map(|()| Operation::Negate)?,
            _ => {
                return self
                    .nested(Self::conditional)
                    .and_then(|()| self.expect(Token::Sign(b')'), "`)`"));
            }
        };
        self.operations.push(operation);
        Ok(())
    }

    /// Parses a function call. `next` must be the `(` after the function's name.
    fn call(&mut self, name: Range<usize>) -> Result<Operation, SyntaxError> {
        match &self.text[name.clone()] {
            "min" => self.two_arguments(Binary::Min),
            "max" => self.two_arguments(Binary::Max),
            "d_ratio" => self.two_arguments(Binary::Ratio),
            "has_event" => self.query(Query::HasEvent, name.start),
            "source_count" => self.query(Query::SourceCount, name.start),
            "aggr_nr" => self.query(Query::AggrNr, name.start),
            "strcmp_cpuid_str" => self.query(Query::CpuId, name.start),
            other => Err(SyntaxError {
                at: name.start,
                message: format!("there is no function `{other}`"),
            }),
        }
    }

    fn two_arguments(&mut self, function: Binary) -> Result<Operation, SyntaxError> {
        self.advance()?;
        self.nested(Self::conditional)?;
        self.expect(Token::Sign(b','), "`,`")?;
        self.nested(Self::conditional)?;
        self.expect(Token::Sign(b')'), "`)`")?;
        Ok(Operation::Binary(function))
    }

    fn query(&mut self, function: Query, start: usize) -> Result<Operation, SyntaxError> {
        self.advance()?;
        let argument = self.place.clone();
        match self.next {
            Token::Name(_) => {}
            Token::Number(_) if function == Query::CpuId => {}
            _ => return Err(self.unexpected("a name")),
        }

        self.advance()?;
        let call = start..self.place.end;
        self.expect(Token::Sign(b')'), "`)`")?;
        Ok(Operation::Query {
            function,
            call,
            argument,
        })
    }
}
