//! perf's syntax for events: `cycles:u`, `cpu/event=0x3c,inv/k`, `r1a8`, `sched:sched_switch`,
//! `{a,b}:u`.

use super::Error;
// The first release had this function here.
pub use crate::catalog::number;

/// The limit on events in all the lists of one run. Planning takes time quadratic in their number.
pub(super) const MAX_EVENTS: usize = 2048;
/// The limit on a group's modifier letters, which are copied to each of its events. It exceeds the
/// number of distinct modifiers.
const MAX_LETTERS: usize = 16;

/// An event as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// An event's name. If terms follow, it may be a PMU's name instead.
    pub head: String,
    /// The text between the slashes.
    pub terms: Option<String>,
    /// The event's own modifier letters, followed by its group's.
    pub modifiers: String,
}

impl Spec {
    /// The event as perf would name its count.
    pub fn name(&self) -> String {
        let Spec {
            head,
            terms,
            modifiers,
        } = self;
        match terms {
            Some(terms) => format!("{head}/{terms}/{modifiers}"),
            None if modifiers.is_empty() => head.clone(),
            None => format!("{head}:{modifiers}"),
        }
    }
}

/// One item of a list of events.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub events: Vec<Spec>,
    /// Whether the events were in braces, which means that they are counted together.
    pub braced: bool,
}

/// Parses a list of events and groups with commas between.
pub fn parse(text: &str) -> Result<Vec<Item>, Error> {
    let mut parser = Parser {
        text,
        rest: text,
        events: 0,
    };
    let mut items = vec![parser.item()?];
    while parser.eat(',') {
        items.push(parser.item()?);
    }
    if parser.rest.is_empty() {
        Ok(items)
    } else {
        Err(parser.expected("a comma or the end"))
    }
}

/// The names and values of `event=0x3c,inv,name='a,b'`.
pub(super) fn terms(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut quoted = false;
    let ends_term = move |c| {
        quoted ^= c == '\'';
        c == ',' && !quoted
    };
    text.split(ends_term)
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .map(|term| match term.split_once('=') {
            Some((name, value)) => (name.trim(), Some(value.trim().trim_matches('\''))),
            None => (term, None),
        })
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    /// How many events have been parsed so far.
    events: usize,
}

impl<'a> Parser<'a> {
    fn item(&mut self) -> Result<Item, Error> {
        let braced = self.eat('{');
        let mut events = vec![self.event()?];

        if braced {
            while self.eat(',') {
                events.push(self.event()?);
            }
            if !self.eat('}') {
                return Err(self.expected("a comma or `}`"));
            }

            let letters = if self.eat(':') { self.word() } else { "" };
            if letters.len() > MAX_LETTERS {
                return Err(Error::Modifiers(letters.into()));
            }
            for event in &mut events {
                let new: String = letters
                    .chars()
                    .filter(|&letter| !event.modifiers.contains(letter))
                    .collect();
                event.modifiers += &new;
            }
        }

        Ok(Item { events, braced })
    }

    fn event(&mut self) -> Result<Spec, Error> {
        self.events += 1;
        if self.events > MAX_EVENTS {
            return Err(Error::TooMany);
        }

        let mut spec = Spec {
            head: self.word().into(),
            terms: None,
            modifiers: String::new(),
        };
        if spec.head.is_empty() {
            return Err(self.expected("an event's name"));
        }

        if self.eat('/') {
            let mut quoted = false;
            let terms = self.take(|c| {
                quoted ^= c == '\'';
                c != '/' || quoted
            });
            spec.terms = Some(terms.trim().into());
            if !self.eat('/') {
                return Err(self.expected("the `/` that ends the terms"));
            }
            self.eat(':');
            spec.modifiers = self.word().into();
        } else if self.eat(':') {
            spec.modifiers = self.word().into();
            // What can't be modifiers, even mistyped, is the second half of a tracepoint's name.
            if spec.modifiers.len() > 2
                && spec.modifiers.contains(|c| !"ukhGHIpPDeWRSb".contains(c))
            {
                spec.head = format!("{}:{}", spec.head, spec.modifiers);
                spec.modifiers = if self.eat(':') {
                    self.word().into()
                } else {
                    String::new()
                };
            }
        }

        Ok(spec)
    }

    fn word(&mut self) -> &'a str {
        self.take(|c| c.is_ascii_alphanumeric() || "_-.*".contains(c))
    }

    /// Takes the characters that are `wanted`, and the white space around them.
    fn take(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()));
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, mark: char) -> bool {
        let rest = self.rest.trim_start().strip_prefix(mark);
        self.rest = rest.unwrap_or(self.rest).trim_start();
        rest.is_some()
    }

    fn expected(&self, expected: &'static str) -> Error {
        let at = self.text[..self.text.len() - self.rest.len()]
            .chars()
            .count()
            + 1;
        Error::Syntax {
            text: self.text.into(),
            at,
            expected,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn names(text: &str) -> Vec<Vec<String>> {
        parse(text)
            .unwrap()
            .iter()
            .map(|item| item.events.iter().map(Spec::name).collect())
            .collect()
    }

    #[test]
    fn commas_split_only_outside_terms_and_groups() {
        assert_eq!(
            names(" a , cpu/event=1,name='x/y,z'/u,{b:k, c/d/}:uk ,sched:sched_switch:k"),
            [
                &["a"][..],
                &["cpu/event=1,name='x/y,z'/u"],
                &["b:ku", "c/d/uk"],
                &["sched:sched_switch:k"]
            ]
        );
        let split: Vec<_> = terms("event = 1, inv,name='x,z'").collect();
        assert_eq!(
            split,
            [("event", Some("1")), ("inv", None), ("name", Some("x,z"))]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_written_is_read_back(items in prop::collection::vec((prop::collection::vec(spec(), 1..4), any::<bool>()), 1..5)) {
            let items: Vec<_> =
                items.into_iter().map(|(events, braced)| Item { braced: braced || events.len() > 1, events }).collect();
            for comma in [",", " , "] {
                let written = |item: &Item| {
                    let names = item.events.iter().map(Spec::name).collect::<Vec<_>>().join(comma);
                    if item.braced { format!("{{{names}}}") } else { names }
                };
                prop_assert_eq!(&parse(&items.iter().map(written).collect::<Vec<_>>().join(comma)).unwrap(), &items);
            }
        }
    }

    fn spec() -> impl Strategy<Value = Spec> {
        let terms =
            prop::option::of("([a-z]{1,5}(=(0x[0-9a-f]{1,4}|'[a-z/,{}:= é]{0,6}'))?,){0,3}");
        let plain = ("[A-Za-z0-9_.*-]{1,12}", terms);
        let tracepoint = ("[a-z]{1,6}:[a-z]{1,6}_[a-z]{1,6}", Just(None));
        (prop_oneof![plain, tracepoint], "[ukhGHIpPDeW]{0,4}").prop_map(
            |((head, terms), modifiers)| Spec {
                head,
                terms,
                modifiers,
            },
        )
    }

    #[test]
    fn faults_are_placed() {
        let message = |text| parse(text).unwrap_err().to_string();
        assert_eq!(
            message("a,,b"),
            "in `a,,b`, at character 3: expected an event's name"
        );
        assert_eq!(
            message("cpu/event=1"),
            "in `cpu/event=1`, at character 12: expected the `/` that ends the terms"
        );
        assert_eq!(
            message("{a,{b}}"),
            "in `{a,{b}}`, at character 4: expected an event's name"
        );
        assert_eq!(
            message("a b"),
            "in `a b`, at character 3: expected a comma or the end"
        );
    }
}
