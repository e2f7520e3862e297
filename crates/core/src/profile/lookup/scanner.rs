//! Finds many phrases in a text in one pass.

use std::collections::BTreeMap;
use std::ops::Range;

use super::words::Words;

/// In a phrase, this stands for any words on the same line. At the end it takes the rest of the line.
const GAP: char = '…';
/// A gap takes no more words than this, so that a log with no line breaks is not one long gap.
const MAX_GAP_WORDS: usize = 120;

/// Phrases are numbered in the order in which they were added.
#[derive(Default)]
pub struct PhraseScanner {
    /// A number for each word that some phrase has.
    vocabulary: BTreeMap<String, WordId>,
    /// For each phrase, the runs of words between its gaps. A gap at the end leaves an empty run.
    phrases: Vec<Vec<Vec<CodedWord>>>,
    by_first_word: BTreeMap<WordId, Vec<usize>>,
}

/// A phrase at one place in a text.
#[derive(Clone, Debug)]
pub struct Occurrence {
    pub phrase: usize,
    /// Counted in words from the start of the text.
    pub place: Range<usize>,
    /// The phrase ends in a gap, so the rest of the line is its own.
    pub is_open_ended: bool,
}

impl Occurrence {
    /// Whether `other`, which begins no earlier, is only a part of this one.
    pub fn hides(&self, other: &Self) -> bool {
        if self.place == other.place {
            return self.is_open_ended && !other.is_open_ended;
        }
        other.place.end <= self.place.end
    }
}

type WordId = u32;

/// A word in a few bytes, since a log may have millions.
#[derive(Clone, Copy)]
struct CodedWord {
    id: WordId,
    follows_colon: bool,
    begins_line: bool,
}

/// The id of every word that no phrase has.
const UNKNOWN: WordId = 0;

impl PhraseScanner {
    /// A phrase that does not begin with a word is never found.
    pub fn add(&mut self, phrase: &str) {
        for word in Words::of(phrase) {
            let next_id = self.vocabulary.len() as WordId + 1;
            self.vocabulary.entry(word.text).or_insert(next_id);
        }
        let runs: Vec<_> = phrase.split(GAP).map(|run| self.encode(run)).collect();
        if let Some(first) = runs[0].first() {
            let beginning_so = self.by_first_word.entry(first.id).or_default();
            beginning_so.push(self.phrases.len());
        }
        self.phrases.push(runs);
    }

    /// Every occurrence of every phrase, in the order of their beginnings.
    pub fn scan(&self, text: &str) -> Vec<Occurrence> {
        let text = self.encode(text);
        let mut occurrences = Vec::new();
        for (start, word) in text.iter().enumerate() {
            let Some(candidates) = self.by_first_word.get(&word.id) else {
                continue;
            };
            for &phrase in candidates {
                let runs = &self.phrases[phrase];
                if let Some(end) = end_of_phrase(runs, &text, start) {
                    occurrences.push(Occurrence {
                        phrase,
                        place: start..end,
                        is_open_ended: runs.last().is_some_and(Vec::is_empty),
                    });
                }
            }
        }
        occurrences
    }

    fn encode(&self, text: &str) -> Vec<CodedWord> {
        let mut coded = Vec::new();
        for word in Words::of(text) {
            coded.push(CodedWord {
                id: self.vocabulary.get(&word.text).copied().unwrap_or(UNKNOWN),
                follows_colon: word.follows_colon,
                begins_line: word.begins_line,
            });
        }
        coded
    }
}

/// Where the phrase ends, if it begins at `start`.
fn end_of_phrase(runs: &[Vec<CodedWord>], text: &[CodedWord], start: usize) -> Option<usize> {
    let (first, others) = runs.split_first()?;
    if !begins_with(&text[start..], first) {
        return None;
    }
    let mut end = start + first.len();
    for run in others {
        let farthest = end_of_gap(text, end);
        if run.is_empty() {
            return Some(farthest);
        }
        let found = (end..=farthest).find(|&at| begins_with(&text[at..], run))?;
        end = found + run.len();
    }
    Some(end)
}

/// How far a gap that begins at `start` can reach.
fn end_of_gap(text: &[CodedWord], start: usize) -> usize {
    let within_limit = text[start..].iter().take(MAX_GAP_WORDS);
    start + within_limit.take_while(|word| !word.begins_line).count()
}

/// A colon in the phrase must be in the text, but the text may have more of them.
fn begins_with(text: &[CodedWord], run: &[CodedWord]) -> bool {
    let fits = |(found, wanted): (&CodedWord, &CodedWord)| {
        found.id == wanted.id && (found.follows_colon || !wanted.follows_colon)
    };
    text.len() >= run.len() && text.iter().zip(run).all(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first and last word of each occurrence, counted from 1.
    fn places(phrase: &str, text: &str) -> Vec<(usize, usize)> {
        let mut scanner = PhraseScanner::default();
        scanner.add(phrase);
        let occurrences = scanner.scan(text).into_iter();
        occurrences
            .map(|found| (found.place.start + 1, found.place.end))
            .collect()
    }

    #[test]
    fn a_phrase_is_found_however_it_is_dressed() {
        for text in [
            "read: connection reset",
            "READ: Connection\r\n    Reset.",
            "\u{1b}[1;31mread\u{1b}[0m: \"connection\u{a0}reset\"",
            r#""read:\n\tconnection \"reset\"""#,
        ] {
            assert_eq!(places("connection reset", text), [(2, 3)], "{text}");
        }
    }

    #[test]
    fn only_whole_words_count() {
        assert_eq!(places("code 429", "code 4290, decode 429"), []);
        assert_eq!(places("connection reset", "connection"), []);
    }

    #[test]
    fn a_colon_in_a_phrase_must_be_there() {
        assert_eq!(places(": EOF", "cat EOF, then: EOF"), [(4, 4)]);
    }

    #[test]
    fn a_gap_stays_on_its_line() {
        assert_eq!(places("dial … timeout", "dial a:1 timeout"), [(1, 4)]);
        assert_eq!(places("dial … timeout", "dial a:1\ntimeout"), [(1, 4)]);
        assert_eq!(places("dial … timeout", "dial a:1\nread timeout"), []);
        assert_eq!(places("dial …", "dial a:1\nread"), [(1, 3)]);
        let endless = format!("dial {}", "a ".repeat(2 * MAX_GAP_WORDS));
        assert_eq!(places("dial …", &endless), [(1, 1 + MAX_GAP_WORDS)]);
    }
}
