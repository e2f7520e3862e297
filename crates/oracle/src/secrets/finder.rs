//! Finds any of many texts, in a time that grows only with the text that is searched.
//!
//! Secrets arrive one by one while a run goes on, and an automaton would have to be built again for
//! each. So the texts are kept in order, cut into pieces that bound the cost of one comparison.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use super::forms::{SHORTEST_SOUGHT, must_stand_alone};

const LONGEST_PIECE: usize = 128;

/// The filter has a flag for each of this many bits' worth of hashes.
const FILTER_BITS: u32 = 18;

#[derive(Clone, Default)]
pub struct Finder {
    pieces: BTreeSet<Vec<u8>>,
    /// Whether some piece begins with bytes of this hash. It spares most positions a search.
    filter: Vec<bool>,
}

impl Finder {
    pub fn add(&mut self, text: &str) {
        let bytes = text.as_bytes();
        for start in (0..bytes.len()).step_by(LONGEST_PIECE) {
            // The last piece overlaps the one before, so that it is not short enough to be common.
            let end = bytes.len().min(start + LONGEST_PIECE);
            let piece = &bytes[end.saturating_sub(LONGEST_PIECE)..end];
            if let Some(slot) = slot(piece) {
                self.filter.resize(1 << FILTER_BITS, false);
                self.filter[slot] = true;
                self.pieces.insert(piece.to_vec());
            }
        }
    }

    /// The parts of `text[within]` that were added, in order. Those that touch or overlap are one.
    pub fn find(&self, text: &str, within: Range<usize>) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        if self.pieces.is_empty() {
            return spans;
        }
        let bytes = &text.as_bytes()[..within.end];
        let is_in_word = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_alphanumeric);
        for start in within {
            let Some(piece) = self.longest_at_start(&bytes[start..]) else {
                continue;
            };
            let end = start + piece.len();
            let is_inside = start.checked_sub(1).is_some_and(is_in_word) || is_in_word(end);
            if is_inside && must_stand_alone(piece) {
                continue;
            }
            // A piece may have been cut in the middle of a character.
            let span = text.floor_char_boundary(start)..text.ceil_char_boundary(end);
            match spans.last_mut() {
                Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
                _ => spans.push(span),
            }
        }
        spans
    }

    fn longest_at_start(&self, bytes: &[u8]) -> Option<&[u8]> {
        if !self.filter[slot(bytes)?] {
            return None;
        }
        let mut bound = &bytes[..bytes.len().min(LONGEST_PIECE)];
        while bound.len() >= SHORTEST_SOUGHT {
            let up_to = (Bound::Unbounded, Bound::Included(bound));
            let nearest = self.pieces.range::<[u8], _>(up_to).next_back()?;
            if bound.starts_with(nearest) {
                return Some(nearest);
            }
            // A piece that the bytes do start with is no longer than what they share with the nearest.
            let shared = bound.iter().zip(nearest).take_while(|(a, b)| a == b);
            bound = &bound[..shared.count()];
        }
        None
    }
}

/// Hashes the first bytes by multiplying them with the golden ratio.
fn slot(bytes: &[u8]) -> Option<usize> {
    let first = u32::from_le_bytes(*bytes.first_chunk()?);
    Some((first.wrapping_mul(0x9e37_79b1) >> (u32::BITS - FILTER_BITS)) as usize)
}
