//! The decision function. Seeds mean the same in every release, so nothing here may change.

use std::hash::Hasher;
use std::time::Duration;

use siphasher::sip::SipHasher24;

use crate::profile::{Fault, Rule, Span};

/// The purpose of the draw that decides whether a rule fires. The draws for the times of its faults
/// have the purposes 1, 2 and so on, by the fault's place in the rule.
const WHETHER_TO_FIRE: u64 = 0;

/// Whether occurrence `n` of `key` is one that `rule` picks.
pub fn fires(seed: u64, rule: &Rule, key: &str, n: u64) -> bool {
    let schedule = &rule.schedule;
    let is_listed = schedule.nth.is_empty() || schedule.nth.iter().any(|range| range.contains(&n));
    let is_multiple = schedule.every.is_none_or(|every| n.is_multiple_of(every));
    is_listed
        && is_multiple
        && draw(seed, WHETHER_TO_FIRE, &rule.name, key, n) < schedule.probability
}

/// The rule's faults, with one time drawn from each range of times.
pub fn draw_times(seed: u64, rule: &Rule, key: &str, n: u64) -> Vec<Fault> {
    let mut faults = rule.faults.clone();
    for (fault, purpose) in faults.iter_mut().zip(1..) {
        if let Fault::Delay(span) | Fault::Latency(span) = fault {
            let Span(least, most) = *span;
            let choices = (most - least).as_millis() + 1;
            let extra = choices as f64 * draw(seed, purpose, &rule.name, key, n);
            let time = least + Duration::from_millis(extra as u64);
            *span = Span(time, time);
        }
    }
    faults
}

/// A number in [0, 1): the top 53 bits of SipHash-2-4, keyed by (seed, purpose), over the
/// length-prefixed name and key and then n, all little-endian.
fn draw(seed: u64, purpose: u64, name: &str, key: &str, n: u64) -> f64 {
    let mut hasher = SipHasher24::new_with_keys(seed, purpose);
    for text in [name, key] {
        hasher.write(&(text.len() as u64).to_le_bytes());
        hasher.write(text.as_bytes());
    }
    hasher.write(&n.to_le_bytes());
    (hasher.finish() >> 11) as f64 / (1u64 << 53) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    fn rule(fields: &str) -> Rule {
        Profile::parse(
            "f",
            format!("rules: [{{name: r, {fields}}}]").as_bytes(),
            None,
        )
        .unwrap()
        .rules
        .remove(0)
    }

    fn picked(seed: u64, fields: &str, last: u64) -> Vec<u64> {
        let rule = rule(&format!("{fields}, fault: eof"));
        (1..=last)
            .filter(|n| fires(seed, &rule, "list pods", *n))
            .collect()
    }

    /// The values come from a separate implementation of the comment on `draw`.
    #[test]
    fn test_vectors_hold() {
        assert_eq!(
            picked(7, "probability: 0.3", 30),
            [4, 11, 12, 16, 17, 20, 21, 30]
        );
        assert_eq!(
            picked(u64::MAX, "probability: 0.3", 30),
            [3, 8, 14, 19, 24, 26, 29, 30]
        );
        let time = Duration::from_millis(1127);
        assert_eq!(
            draw_times(7, &rule("fault: {delay: 100ms..2s}"), "list pods", 1),
            [Fault::Delay(Span(time, time))]
        );
    }

    #[test]
    fn the_rate_matches_the_probability() {
        assert!((14_600..15_400).contains(&picked(1, "probability: 15%", 100_000).len()));
        assert_eq!(picked(1, "probability: 0", 100_000), [0; 0]);
        assert_eq!(picked(1, "probability: 1", 1000).len(), 1000);
    }

    #[test]
    fn all_that_is_given_must_hold() {
        assert_eq!(
            picked(1, "nth: [1, 4..8, 11..], every: 2", 14),
            [4, 6, 8, 12, 14]
        );
    }
}
