//! What one field may hold, learned from what it held in each reference run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::secrets;
use super::text::{fits, has_digit, runs};

/// The names of fields that hold one of a few words, and are never random.
const STATE_FIELDS: [&str; 5] = [".phase", ".reason", ".state", ".status", ".type"];

/// A number from here on that varies is a port, a pid or the like, and not a count.
const SMALLEST_RANDOM_NUMBER: f64 = 1000.0;

/// The values that a field may have.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Expected {
    /// It has what one of the reference runs had.
    OneOf(Vec<Vec<String>>),
    /// It has the `fixed` values, and `count` more that fit `pattern`.
    Varying {
        fixed: Vec<String>,
        count: usize,
        pattern: String,
    },
    /// The reference runs do not agree on whether it is there.
    Anything,
}

/// What the reference runs say about a field.
pub struct Lesson {
    pub expected: Expected,
    /// Whether the runs differ in more than noise.
    pub is_flaky: bool,
}

impl Expected {
    /// Each run's values are sorted, and are empty where it lacks the field.
    pub fn learn(path: &str, runs: &[&[String]]) -> Lesson {
        let distinct: BTreeSet<&[String]> = runs.iter().copied().collect();
        let one_of = Self::OneOf(distinct.iter().map(|values| values.to_vec()).collect());
        if distinct.len() == 1 {
            return Lesson {
                expected: one_of,
                is_flaky: false,
            };
        }
        if runs.iter().any(|values| values.len() != runs[0].len()) {
            return Lesson {
                expected: Self::Anything,
                is_flaky: true,
            };
        }

        let mut fixed = runs[0].to_vec();
        for values in runs {
            fixed = without(&fixed, &without(&fixed, values));
        }
        let count = runs[0].len() - fixed.len();
        let rests: Vec<Vec<String>> = runs.iter().map(|values| without(values, &fixed)).collect();
        let varying: Vec<&str> = rests.iter().flatten().map(String::as_str).collect();
        let (pattern, words) = pattern_of(&varying);

        let own_values: Vec<BTreeSet<&String>> = rests.iter().map(BTreeSet::from_iter).collect();
        let all_values: BTreeSet<&str> = varying.iter().copied().collect();
        let never_repeats = own_values.iter().map(BTreeSet::len).sum::<usize>() == all_values.len();
        let is_state = STATE_FIELDS.iter().any(|name| path.ends_with(name));
        let is_numeric = words.iter().all(|word| has_digit(word));
        if !is_numeric && (is_state || !never_repeats) {
            return Lesson {
                expected: one_of,
                is_flaky: true,
            };
        }
        let is_noise = words.iter().all(|word| is_random_number(word))
            || (never_repeats && words.iter().any(|word| looks_random(word)));
        Lesson {
            expected: Self::Varying {
                fixed,
                count,
                pattern,
            },
            is_flaky: !is_noise,
        }
    }

    pub fn allows(&self, values: &[String]) -> bool {
        match self {
            Self::OneOf(seen) => seen.iter().any(|each| each == values),
            Self::Varying {
                fixed,
                count,
                pattern,
            } => {
                let rest = without(values, fixed);
                values.len() == fixed.len() + count
                    && rest.len() == *count
                    && rest.iter().all(|value| fits(pattern, value))
            }
            Self::Anything => true,
        }
    }

    /// Allows every outcome of a race, if it already allows one of them.
    pub fn widen_to(&mut self, outcomes: &[Vec<String>]) {
        let Self::OneOf(seen) = self else {
            return;
        };
        if !outcomes.iter().any(|outcome| seen.contains(outcome)) {
            return;
        }
        for outcome in outcomes {
            if !seen.contains(outcome) {
                seen.push(outcome.clone());
            }
        }
    }

    /// Values that it allows, to show beside those that it does not.
    pub fn example(&self) -> Vec<String> {
        match self {
            Self::OneOf(seen) => seen[0].clone(),
            Self::Varying {
                fixed,
                count,
                pattern,
            } => [fixed.clone(), vec![pattern.clone(); *count]].concat(),
            Self::Anything => Vec::new(),
        }
    }
}

/// Takes one of `values` away for each of `taken`.
pub fn without(values: &[String], taken: &[String]) -> Vec<String> {
    let mut rest = values.to_vec();
    for value in taken {
        if let Some(index) = rest.iter().position(|each| each == value) {
            rest.remove(index);
        }
    }
    rest
}

/// A pattern with `*` for each word in which the values differ, and those words.
///
/// So a configuration file with a random password in it is still compared in its other lines.
fn pattern_of<'a>(values: &[&'a str]) -> (String, Vec<&'a str>) {
    let in_word = |c: char| !c.is_whitespace() && !"\"',;=@".contains(c);
    let split: Vec<Vec<&str>> = values
        .iter()
        .map(|value| runs(value, in_word).collect())
        .collect();
    let is_ragged = split.iter().any(|words| words.len() != split[0].len());
    // Lines of two certificates can be equal by chance.
    if is_ragged || values[0].contains("-----BEGIN") {
        return ("*".to_owned(), values.to_vec());
    }
    let mut pattern = String::new();
    let mut differing = Vec::new();
    for (index, word) in split[0].iter().enumerate() {
        // The padding of base64 comes and goes with the length of what it encodes.
        let is_padding = word.starts_with('=') && index + 1 == split[0].len();
        if is_padding {
            pattern.push('*');
        } else if split.iter().all(|words| words[index] == *word) {
            pattern.push_str(word);
        } else {
            pattern.push('*');
            differing.extend(split.iter().map(|words| words[index]));
        }
    }
    (pattern, differing)
}

fn is_random_number(word: &str) -> bool {
    let number = word.parse::<f64>();
    number.is_ok_and(|number| number >= SMALLEST_RANDOM_NUMBER || number.fract() != 0.0)
}

/// Whether this could be an id, a hash, a password or a duration, rather than a count or prose.
fn looks_random(word: &str) -> bool {
    if word.parse::<f64>().is_ok() {
        return is_random_number(word);
    }
    if secrets::is_label(word) || has_digit(word) {
        return true;
    }
    let is_capitalized = word.starts_with(char::is_uppercase)
        && word.chars().filter(|c| c.is_uppercase()).count() <= word.len() / 4;
    !word.contains(' ') && !is_capitalized
}
