//! What one field may hold, learned from what it held in each reference run.

use std::collections::{BTreeMap, BTreeSet};

use kubefault_text::conventions::{self, Counter};
use serde::{Deserialize, Serialize};

use crate::fields::{Aspect, Field};
use crate::secrets;
use crate::template::Template;
use crate::text::{has_digit, is_number};

/// The names of fields that hold one of a few words, and are never random.
const STATE_FIELDS: [&str; 5] = [".phase", ".reason", ".state", ".status", ".type"];

/// A number from here on that varies is a port, a pid or the like, and not a count.
const SMALLEST_RANDOM_NUMBER: f64 = 1000.0;

/// The values that a field may have.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Expected {
    /// It has what one of the reference runs had.
    OneOf(Vec<Vec<String>>),
    /// It has the `fixed` values, and `count` more that fit `template`.
    Varying {
        fixed: Vec<String>,
        count: usize,
        template: Template,
    },
    /// It counts tries, or the reference runs do not agree on whether it is there.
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
    pub fn learn(field: &Field, runs: &[&[String]]) -> Lesson {
        let distinct: BTreeSet<&[String]> = runs.iter().copied().collect();
        // With no fault a program tries once. A larger number that never varies is a setting.
        let is_setting = distinct.len() == 1 && runs[0].iter().any(|it| it != "0" && it != "1");
        if !is_setting && runs.iter().all(|values| is_count_of_tries(field, values)) {
            return Lesson {
                expected: Self::Anything,
                is_flaky: false,
            };
        }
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
        let (template, words) = Template::learn(&varying);

        let own_values: Vec<BTreeSet<&String>> = rests.iter().map(BTreeSet::from_iter).collect();
        let all_values: BTreeSet<&str> = varying.iter().copied().collect();
        let never_repeats = own_values.iter().map(BTreeSet::len).sum::<usize>() == all_values.len();
        let is_state = STATE_FIELDS.iter().any(|name| field.path.ends_with(name));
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
                template,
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
                template,
            } => {
                let rest = without(values, fixed);
                values.len() == fixed.len() + count
                    && rest.len() == *count
                    && rest.iter().all(|value| template.fits(value))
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
                template,
            } => [fixed.clone(), vec![template.to_string(); *count]].concat(),
            Self::Anything => Vec::new(),
        }
    }
}

/// Whether this is a label or an annotation that is named like a count of a program's tries.
pub fn is_count_of_tries(field: &Field, values: &[String]) -> bool {
    let (above, key) = field.path.rsplit_once('.').unwrap_or_default();
    let is_metadata = above.starts_with("metadata.")
        || (above.contains(".metadata.") && !above.starts_with("data."));
    let is_count = field.aspect == Aspect::Removal || values.iter().all(|it| is_number(it));
    is_metadata && is_count && conventions::counter(key) == Some(Counter::Tries)
}

/// Takes one of `values` away for each of `taken`.
pub fn without(values: &[String], taken: &[String]) -> Vec<String> {
    let mut owed: BTreeMap<&String, usize> = BTreeMap::new();
    for value in taken {
        *owed.entry(value).or_default() += 1;
    }
    let mut rest = Vec::new();
    for value in values {
        match owed.get_mut(value) {
            Some(count @ 1..) => *count -= 1,
            _ => rest.push(value.clone()),
        }
    }
    rest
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
