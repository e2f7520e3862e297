//! Delta debugging (Zeller and Hildebrandt's ddmin).

#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

use std::collections::BTreeSet;

/// Shrinks `0..size`, which fails, to a set that fails and from which no one item can go. Each of
/// `suspects` is tried alone first.
pub fn minimise<E>(
    size: usize,
    suspects: &[usize],
    mut fails: impl FnMut(&[usize]) -> Result<bool, E>,
) -> Result<Vec<usize>, E> {
    let mut passed = BTreeSet::new();
    let mut first_failing = |candidates: &mut dyn Iterator<Item = Vec<usize>>| {
        for candidate in candidates {
            if passed.insert(candidate.clone()) && fails(&candidate)? {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    };
    let alone = first_failing(
        &mut suspects
            .iter()
            .filter(|_| size > 1)
            .map(|suspect| vec![*suspect]),
    )?;
    let (mut kept, mut parts) = (alone.unwrap_or_else(|| (0..size).collect()), 2);
    while kept.len() > 1 {
        parts = parts.min(kept.len());
        // From the end, since a command tends to stop at what broke it.
        let ranges = (0..parts)
            .rev()
            .map(|part| part * kept.len() / parts..(part + 1) * kept.len() / parts);
        if let Some(part) = first_failing(&mut ranges.clone().map(|range| kept[range].to_vec()))? {
            (kept, parts) = (part, 2);
        } else if let Some(rest) = first_failing(
            &mut ranges.map(|range| [&kept[..range.start], &kept[range.end..]].concat()),
        )? {
            (kept, parts) = (rest, (parts - 1).max(2));
        } else if parts == kept.len() {
            break;
        } else {
            parts *= 2;
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(size: usize, culprits: &[usize]) -> (Vec<usize>, usize) {
        let mut runs = 0;
        let found = minimise(size, &[size - 1], |kept| {
            runs += 1;
            Ok::<_, ()>(culprits.iter().all(|culprit| kept.contains(culprit)))
        });
        (found.unwrap(), runs)
    }

    #[test]
    fn one_culprit_in_64_takes_at_most_13_runs() {
        for culprit in 0..64 {
            assert!(matches!(search(64, &[culprit]), (found, ..=13) if found == [culprit]));
        }
    }

    #[test]
    fn culprits_that_only_fail_together_are_all_kept() {
        assert_eq!(search(30, &[2, 17, 29]).0, [2, 17, 29]);
        assert_eq!(search(2, &[0, 1]).0, [0, 1]);
    }
}
