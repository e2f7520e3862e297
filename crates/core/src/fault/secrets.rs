//! Remembers the values of the Secrets that pass, so that they can be taken out of logs.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::budget::Budget;
use crate::base::lock;

/// The most that the values hold together.
const VALUES_MIB: usize = 256;
/// The most that the copies of bodies hold together, while they wait to be read.
pub const COPIES_MIB: usize = 256;
/// What one value costs in memory beyond its bytes.
const VALUE_OVERHEAD: usize = 64;

/// A leader and its followers share one. The values stay in memory.
pub struct SecretValues {
    is_on: AtomicBool,
    has_missed_some: AtomicBool,
    kept: Mutex<Kept>,
    pub copies: Budget,
}

struct Kept {
    values: BTreeSet<Vec<u8>>,
    bytes_left: usize,
}

impl Default for SecretValues {
    fn default() -> Self {
        Self::with_room_for(VALUES_MIB << 20)
    }
}

impl SecretValues {
    pub fn turn_on(&self) {
        self.is_on.store(true, Ordering::Relaxed);
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    pub fn add(&self, values: Vec<Vec<u8>>) {
        let mut kept = lock(&self.kept);
        for value in values {
            if value.is_empty() || kept.values.contains(&value) {
                continue;
            }
            let Some(left) = kept.bytes_left.checked_sub(value.len() + VALUE_OVERHEAD) else {
                self.note_miss();
                continue;
            };
            kept.bytes_left = left;
            kept.values.insert(value);
        }
    }

    /// Notes that a value may have passed which is not among [`Self::all`].
    pub fn note_miss(&self) {
        self.has_missed_some.store(true, Ordering::Relaxed);
    }

    pub fn has_missed_some(&self) -> bool {
        self.has_missed_some.load(Ordering::Relaxed)
    }

    pub fn all(&self) -> Vec<Vec<u8>> {
        lock(&self.kept).values.iter().cloned().collect()
    }

    fn with_room_for(bytes: usize) -> Self {
        Self {
            is_on: AtomicBool::new(false),
            has_missed_some: AtomicBool::new(false),
            kept: Mutex::new(Kept {
                values: BTreeSet::new(),
                bytes_left: bytes,
            }),
            copies: Budget::of_mib(COPIES_MIB),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_past_the_bound_is_a_miss_and_a_repeated_one_is_not() {
        let secrets = SecretValues::with_room_for(VALUE_OVERHEAD + 3);
        secrets.add(vec!["one".into(), "one".into(), Vec::new()]);
        assert!(!secrets.has_missed_some());
        secrets.add(vec!["two".into()]);
        assert!(secrets.has_missed_some());
        assert_eq!(secrets.all(), [b"one"]);
    }
}
