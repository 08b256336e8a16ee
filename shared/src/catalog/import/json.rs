//! The kernel's JSON files, with the line of everything in them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::catalog::ImportError;
use crate::catalog::number;

/// How many links may lead to a file.
const MAX_LINKS: usize = 8;

#[derive(Clone, Copy)]
pub struct Files<'a>(pub &'a BTreeMap<String, Vec<u8>>);

impl<'a> Files<'a> {
    /// A file's text. Some of the kernel's files are symbolic links, which a copy of the tree may
    /// hold as files whose text is the target's path.
    pub fn text(self, path: &str) -> Result<&'a str, ImportError> {
        let error = |line, problem: String| ImportError::InFile {
            file: path.into(),
            line,
            problem,
        };
        let mut current = path.to_owned();
        for _ in 0..MAX_LINKS {
            let bytes = self
                .0
                .get(&current)
                .ok_or_else(|| error(1, format!("it links to {current}, which is missing")))?;
            let text = str::from_utf8(bytes)
                .map_err(|at| error(line_at(bytes, at.valid_up_to()), "not UTF-8".into()))?;
            let text = text.trim_start_matches('\u{feff}');
            if !text.trim_end().ends_with(".json") {
                return Ok(text);
            }
            let mut parts: Vec<&str> = current.split('/').collect();
            parts.pop();
            for part in text.trim().split('/').filter(|part| *part != ".") {
                if part != ".." || parts.pop().is_none() {
                    parts.push(part);
                }
            }
            current = parts.join("/");
        }
        Err(error(1, "its links form a loop".into()))
    }

    pub fn parse<T: Deserialize<'a>>(self, path: &str) -> Result<T, ImportError> {
        serde_json::from_str(self.text(path)?).map_err(|error| json_error(path, 0, &error))
    }

    /// The objects of a file that is a list of them.
    pub fn objects(self, path: &str) -> Result<Vec<Object>, ImportError> {
        let text = self.text(path)?;
        let mut line = 1;
        let mut counted = 0;
        let object = |raw: &RawValue| {
            let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
            line += line_at(&text.as_bytes()[counted..], start - counted) - 1;
            counted = start;
            let fields: BTreeMap<String, Value> = serde_json::from_str(raw.get())
                .map_err(|error| json_error(path, line - 1, &error))?;
            let text_of = |value| match value {
                Value::String(text) => text
                    .replace(|c: char| c.is_control() && c != '\n', " ")
                    .trim()
                    .to_owned(),
                Value::Null => String::new(),
                other => other.to_string(),
            };
            let fields = fields
                .into_iter()
                .map(|(name, value)| (name, text_of(value)))
                .collect();
            Ok(Object {
                file: path.into(),
                line,
                fields,
            })
        };
        self.parse::<Vec<&RawValue>>(path)?
            .into_iter()
            .map(object)
            .collect()
    }
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &bytes[..offset]).count()
}

fn json_error(path: &str, lines_before: usize, error: &serde_json::Error) -> ImportError {
    let message = error.to_string();
    let problem = message
        .rsplit_once(" at line ")
        .map_or(message.as_str(), |(problem, _)| problem)
        .into();
    ImportError::InFile {
        file: path.into(),
        line: lines_before + error.line(),
        problem,
    }
}

/// One event, metric or count of counters.
#[derive(Clone)]
pub struct Object {
    file: String,
    line: usize,
    fields: BTreeMap<String, String>,
}

impl Object {
    /// A field, unless it is missing or empty.
    pub fn get(&self, field: &str) -> Option<&str> {
        self.fields
            .get(field)
            .map(String::as_str)
            .filter(|text| !text.is_empty())
    }

    /// A field, or the empty string.
    pub fn text(&self, field: &str) -> String {
        self.get(field).unwrap_or_default().into()
    }

    /// A whole number. Of a list such as `0xB7, 0xBB`, whose items are alternatives, this is the
    /// first.
    pub fn number(&self, field: &str) -> Result<Option<u64>, ImportError> {
        self.parsed(field, |text| number(text.split(',').next()?.trim()))
    }

    pub fn flag(&self, field: &str) -> Result<bool, ImportError> {
        Ok(self.number(field)?.is_some_and(|value| value != 0))
    }

    pub fn fraction(&self, field: &str) -> Result<Option<f64>, ImportError> {
        self.parsed(field, |text| {
            text.parse().ok().filter(|value: &f64| value.is_finite())
        })
    }

    fn parsed<T>(
        &self,
        field: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ImportError> {
        let parse = |text| {
            parse(text)
                .ok_or_else(|| self.error(format!("{field} is `{text}`, which is not a number")))
        };
        self.get(field).map(parse).transpose()
    }

    /// Takes from `base` each field that this lacks.
    pub fn inherit(&mut self, base: &Object) {
        for (field, value) in &base.fields {
            if self.get(field).is_none() {
                self.fields.insert(field.clone(), value.clone());
            }
        }
    }

    pub fn error(&self, problem: String) -> ImportError {
        ImportError::InFile {
            file: self.file.clone(),
            line: self.line,
            problem,
        }
    }
}
