//! Numbers the occurrences of each key for each rule, in bounded memory.

use std::collections::BTreeMap;

use siphasher::sip128::SipHasher13;

use super::key::CounterKey;

/// About 12 MiB of counters. Keys beyond it share one counter for each rule.
const MAX_KEYS: usize = 250_000;

/// By the rule's index and a hash of the key. A client chooses how long a key is, so the key itself
/// is not kept.
#[derive(Default)]
pub struct Counters(BTreeMap<(usize, [u8; 16]), u64>);

impl Counters {
    /// Counts one more occurrence. Returns the key that it was counted under, and its number from 1.
    pub fn count(&mut self, rule: usize, mut key: String) -> (String, u64) {
        let mut slot = (rule, hash(&key));
        if self.0.len() >= MAX_KEYS && !self.0.contains_key(&slot) {
            key = CounterKey::Overflow.text();
            slot = (rule, hash(&key));
        }
        let n = self.0.entry(slot).or_insert(0);
        *n += 1;
        (key, *n)
    }
}

fn hash(key: &str) -> [u8; 16] {
    SipHasher13::new().hash(key.as_bytes()).as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_are_bounded_and_old_keys_keep_counting() {
        let mut counters = Counters::default();
        for key in 0..MAX_KEYS + 9 {
            counters.count(0, key.to_string());
        }
        assert_eq!(counters.count(0, "new".into()), ("overflow".into(), 10));
        assert_eq!(counters.count(0, "0".into()), ("0".into(), 2));
        assert_eq!(counters.0.len(), MAX_KEYS + 1);
    }
}
