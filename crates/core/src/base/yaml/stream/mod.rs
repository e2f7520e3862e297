//! A stream of documents, with the values that kubectl finds in it.
//!
//! kubectl splits the text at `---` lines, and reads each part as JSON or with go-yaml's own kind of YAML 1.1.

mod events;
mod json;
mod scalar;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::allowance::{Allowance, Excess};
use super::document::{Error, decode};
use crate::base::node::{Invalid, Position};

pub struct StreamDocument {
    /// The line of the whole text on which it starts.
    pub line: usize,
    pub value: Value,
}

/// The documents that are not empty. `origin` is what errors call the text.
pub fn read_stream(
    origin: &str,
    bytes: &[u8],
    allowance: &mut Allowance,
) -> Result<Vec<StreamDocument>, Error> {
    split_and_read(bytes, allowance).map_err(|invalid| Error::new(origin, invalid))
}

fn split_and_read(bytes: &[u8], allowance: &mut Allowance) -> Result<Vec<StreamDocument>, Invalid> {
    allowance
        .take_text(bytes.len())
        .map_err(|excess| over_limit(excess, Position::default()))?;
    let text = decode(bytes)?;
    let mut rest = text.as_str();
    let mut first_line = 1;
    let mut documents = Vec::new();
    loop {
        let (part, separated) = rest.split_at(separator_in(rest));
        let in_part = read_part(part, allowance).map_err(|mut invalid| {
            invalid.position.line += first_line - 1;
            invalid
        })?;
        for mut document in in_part {
            document.line += first_line - 1;
            scalar::make_numbers_whole(&mut document.value);
            documents.push(document);
        }
        if separated.is_empty() {
            return Ok(documents);
        }
        let separator_line = first_line + count_lines(part);
        let (separator, after) = separated.split_once('\n').unwrap_or((separated, ""));
        check_separator(separator, separator_line)?;
        first_line = separator_line + 1;
        rest = after;
    }
}

/// Where the first line that starts with `---` does, or else the end.
fn separator_in(text: &str) -> usize {
    if text.starts_with("---") {
        return 0;
    }
    text.find("\n---").map_or(text.len(), |newline| newline + 1)
}

/// kubectl refuses anything but a comment after `---`.
fn check_separator(separator: &str, line: usize) -> Result<(), Invalid> {
    let after = separator["---".len()..].trim_end();
    let message = if after.contains('\r') {
        events::LONE_CARRIAGE_RETURNS
    } else if after.is_empty() || after.trim_start().starts_with('#') {
        return Ok(());
    } else {
        "only a comment may follow `---`; start the document on the next line"
    };
    Err(Invalid {
        position: Position { line, column: 4 },
        message: message.into(),
    })
}

fn read_part(text: &str, allowance: &mut Allowance) -> Result<Vec<StreamDocument>, Invalid> {
    if text.trim().is_empty() {
        // Even these count, or there could be many millions of them.
        allowance
            .take_value(0)
            .map_err(|excess| over_limit(excess, Position::default()))?;
        return Ok(Vec::new());
    }
    if let Some(documents) = json::read(text, allowance)? {
        return Ok(documents);
    }
    match events::read(text, allowance)? {
        Value::Null => Ok(Vec::new()),
        value => Ok(vec![StreamDocument { line: 1, value }]),
    }
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

fn over_limit(excess: Excess, position: Position) -> Invalid {
    Invalid {
        position,
        message: excess.to_string(),
    }
}
