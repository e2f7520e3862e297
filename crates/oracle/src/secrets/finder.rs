//! Finds any of many texts, in a time that grows only with the text that is searched.
//!
//! Secrets arrive one by one while a run goes on, and an automaton would have to be built again for
//! each. So short texts are kept in order. Long ones are cut into pieces, which bounds the cost of one
//! comparison, and only a hash of each piece is kept.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use siphasher::sip::SipHasher13;

use super::forms::{SHORTEST_SOUGHT, must_stand_alone};

const PIECE: usize = 128;

/// The filter has a flag for each of this many bits' worth of hashes.
const FILTER_BITS: u32 = 20;

#[derive(Clone, Default)]
pub struct Finder {
    /// The texts that are shorter than a piece.
    short: BTreeSet<Vec<u8>>,
    pieces: BTreeSet<u64>,
    /// Whether a text or a piece begins with bytes of this hash. It spares most positions a search.
    filter: Vec<bool>,
}

impl Finder {
    pub fn add(&mut self, text: &str) {
        let bytes = text.as_bytes();
        for start in (0..bytes.len()).step_by(PIECE) {
            // The last piece overlaps the one before, so that all are of one length.
            let end = bytes.len().min(start + PIECE);
            let piece = &bytes[end.saturating_sub(PIECE)..end];
            let Some(slot) = slot(piece) else {
                return;
            };
            if self.filter.is_empty() {
                self.filter = vec![false; 1 << FILTER_BITS];
            }
            self.filter[slot] = true;
            if piece.len() == PIECE {
                self.pieces.insert(SipHasher13::new().hash(piece));
            } else {
                self.short.insert(piece.to_vec());
            }
        }
    }

    /// The parts of `text[within]` that were added, in order. Those that touch or overlap are one.
    pub fn find(&self, text: &str, within: Range<usize>) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        if self.filter.is_empty() {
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

    fn longest_at_start<'a>(&'a self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        if !self.filter[slot(bytes)?] {
            return None;
        }
        let mut bound = &bytes[..bytes.len().min(PIECE)];
        if self.pieces.contains(&SipHasher13::new().hash(bound)) {
            return Some(bound);
        }
        while bound.len() >= SHORTEST_SOUGHT {
            let up_to = (Bound::Unbounded, Bound::Included(bound));
            let nearest = self.short.range::<[u8], _>(up_to).next_back()?;
            if bound.starts_with(nearest) {
                return Some(nearest);
            }
            // A text that the bytes do start with is no longer than what they share with the nearest.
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
