//! What the values of a field that is different in every run have in common.
//!
//! So a configuration file with a random password in it is still compared in its other lines, and an
//! empty password is not taken for a random one.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::secrets::{is_label, starts_with_short_label};
use crate::text::{is_number, runs};

/// A random word must be half as long as the shortest that was seen, but need not be longer than this.
const LONGEST_DEMANDED: usize = 8;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Template {
    /// What the values begin with.
    start: String,
    /// Each word in which they differ, and the text that follows it.
    gaps: Vec<(Gap, String)>,
}

/// What may stand where the values differ.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Gap {
    shortest: usize,
    /// Whether it is a port, a pid or the like, for which zero means none.
    is_large_number: bool,
    /// Whether it is a secret value of more than a few characters.
    is_long_secret: bool,
}

impl Template {
    /// Also gives the words in which the values differ.
    pub fn learn<'a>(values: &[&'a str]) -> (Self, Vec<&'a str>) {
        let in_word = |c: char| !c.is_whitespace() && !"\"',;=@".contains(c);
        let split: Vec<Vec<&str>> = values
            .iter()
            .map(|value| runs(value, in_word).collect())
            .collect();
        let mut template = Self {
            start: String::new(),
            gaps: Vec::new(),
        };
        let is_ragged = split.iter().any(|words| words.len() != split[0].len());
        // Lines of two certificates can be equal by chance.
        if is_ragged || values[0].contains("-----BEGIN") {
            template.add_gap(Gap::of(values));
            return (template, values.to_vec());
        }
        let mut differing = Vec::new();
        for (index, word) in split[0].iter().enumerate() {
            let column: Vec<&str> = split.iter().map(|words| words[index]).collect();
            // The padding of base64 comes and goes with the length of what it encodes.
            let is_padding = word.starts_with('=') && index + 1 == split[0].len();
            if is_padding {
                template.add_gap(Gap::default());
            } else if column.iter().all(|each| each == word) {
                template.add_text(word);
            } else {
                template.add_gap(Gap::of(&column));
                differing.extend(column);
            }
        }
        (template, differing)
    }

    pub fn fits(&self, value: &str) -> bool {
        let Some(mut rest) = value.strip_prefix(&self.start) else {
            return false;
        };
        for (index, (gap, text)) in self.gaps.iter().enumerate() {
            let split = if index + 1 == self.gaps.len() {
                rest.strip_suffix(text).map(|word| (word, ""))
            } else {
                let skipped = rest.ceil_char_boundary(gap.shortest);
                let end = rest[skipped..].find(text).map(|found| skipped + found);
                end.map(|end| (&rest[..end], &rest[end + text.len()..]))
            };
            match split {
                Some((word, after)) if gap.allows(word) => rest = after,
                _ => return false,
            }
        }
        rest.is_empty()
    }

    fn add_text(&mut self, text: &str) {
        match self.gaps.last_mut() {
            Some((_, after)) => after.push_str(text),
            None => self.start.push_str(text),
        }
    }

    /// Two gaps with nothing between them are one.
    fn add_gap(&mut self, gap: Gap) {
        if !self.gaps.last().is_some_and(|(_, after)| after.is_empty()) {
            self.gaps.push((gap, String::new()));
        }
    }
}

impl Gap {
    fn of(words: &[&str]) -> Self {
        let least = words.iter().map(|word| word.len()).min().unwrap_or(0);
        // Prose, numbers and durations have no usual length.
        let is_free = |word: &&str| {
            let is_measure = word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
            word.contains(' ') || is_number(word) || is_measure
        };
        let shortest = if least < LONGEST_DEMANDED || words.iter().any(is_free) {
            least.min(1)
        } else {
            LONGEST_DEMANDED.min(least / 2)
        };
        Self {
            shortest,
            is_large_number: least >= 4 && words.iter().all(|word| is_number(word)),
            is_long_secret: words
                .iter()
                .all(|word| is_label(word) && !starts_with_short_label(word)),
        }
    }

    fn allows(&self, word: &str) -> bool {
        let is_none = self.is_large_number && word == "0";
        let is_stub = self.is_long_secret && starts_with_short_label(word);
        word.len() >= self.shortest && !is_none && !is_stub
    }
}

impl fmt::Display for Template {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.start)?;
        for (_, text) in &self.gaps {
            write!(formatter, "*{text}")?;
        }
        Ok(())
    }
}
