//! Delta debugging (Zeller and Hildebrandt's ddmin).

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::BTreeSet;
use std::ops::Range;

use siphasher::sip128::SipHasher13;

/// Shrinks `0..size`, which fails, to a set that fails and from which no one item can go. Each of
/// `suspects` is tried alone first. Every set that `fails` is given is in order.
pub fn minimise<E>(
    size: usize,
    suspects: &[usize],
    fails: impl FnMut(&[usize]) -> Result<bool, E>,
) -> Result<Vec<usize>, E> {
    let mut tester = Tester {
        fails,
        tried: BTreeSet::new(),
    };
    let mut kept: Vec<usize> = (0..size).collect();
    if size > 1
        && let Some(alone) = tester.first_failing(suspects.iter().map(|suspect| vec![*suspect]))?
    {
        return Ok(alone);
    }

    let mut part_count = 2;
    while kept.len() > 1 {
        part_count = part_count.min(kept.len());
        let parts = split(kept.len(), part_count);
        let only = |part: &Range<usize>| kept[part.clone()].to_vec();
        let without = |part: &Range<usize>| [&kept[..part.start], &kept[part.end..]].concat();
        if let Some(part) = tester.first_failing(parts.iter().map(only))? {
            kept = part;
            part_count = 2;
        } else if let Some(rest) = tester.first_failing(parts.iter().map(without))? {
            kept = rest;
            part_count = (part_count - 1).max(2);
        } else if part_count == kept.len() {
            break;
        } else {
            part_count *= 2;
        }
    }
    Ok(kept)
}

/// Tries no set twice.
struct Tester<F> {
    fails: F,
    /// Hashes, since a set may hold very many items.
    tried: BTreeSet<u128>,
}

impl<E, F: FnMut(&[usize]) -> Result<bool, E>> Tester<F> {
    fn first_failing(
        &mut self,
        candidates: impl Iterator<Item = Vec<usize>>,
    ) -> Result<Option<Vec<usize>>, E> {
        for candidate in candidates {
            let is_new = self.tried.insert(hash(&candidate));
            if is_new && (self.fails)(&candidate)? {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }
}

/// Parts of nearly equal size. The last comes first, since a command tends to stop at what broke it.
fn split(length: usize, count: usize) -> Vec<Range<usize>> {
    (0..count)
        .rev()
        .map(|part| part * length / count..(part + 1) * length / count)
        .collect()
}

fn hash(items: &[usize]) -> u128 {
    let bytes: Vec<u8> = items.iter().flat_map(|item| item.to_le_bytes()).collect();
    SipHasher13::new().hash(&bytes).as_u128()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What was found, and the sizes of the sets that were tried.
    fn search(size: usize, culprits: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let mut sizes = Vec::new();
        let found = minimise(size, &[size - 1], |kept| {
            sizes.push(kept.len());
            Ok::<_, ()>(culprits.iter().all(|culprit| kept.contains(culprit)))
        });
        (found.unwrap(), sizes)
    }

    #[test]
    fn one_culprit_in_64_takes_at_most_13_runs() {
        for culprit in 0..64 {
            let (found, sizes) = search(64, &[culprit]);
            assert_eq!(found, [culprit]);
            assert!(sizes.len() <= 13, "{sizes:?}");
        }
    }

    #[test]
    fn the_sets_tried_for_one_culprit_add_up_to_twice_the_whole() {
        let (_, sizes) = search(4096, &[0]);
        assert!(sizes.iter().sum::<usize>() <= 2 * 4096, "{sizes:?}");
    }

    #[test]
    fn culprits_that_only_fail_together_are_all_kept() {
        assert_eq!(search(30, &[2, 17, 29]).0, [2, 17, 29]);
        assert_eq!(search(2, &[0, 1]).0, [0, 1]);
    }
}
