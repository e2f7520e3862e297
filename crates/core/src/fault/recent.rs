//! A map that stays within a size by forgetting what was stored longest ago.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

pub struct Recent<K, V> {
    entries: HashMap<K, Remembered<V>>,
    /// The keys by their entries' serial numbers, and so oldest first.
    by_age: BTreeMap<u64, K>,
    next_serial: u64,
    weight: usize,
    max_weight: usize,
}

struct Remembered<V> {
    value: V,
    serial: u64,
    weight: usize,
}

impl<K: Copy + Eq + Hash, V> Recent<K, V> {
    pub fn new(max_weight: usize) -> Self {
        Self {
            entries: HashMap::new(),
            by_age: BTreeMap::new(),
            next_serial: 0,
            weight: 0,
            max_weight,
        }
    }

    /// Stores `value` as the newest entry, and returns the one that it replaces.
    pub fn insert(&mut self, key: K, value: V, weight: usize) -> Option<V> {
        let replaced = self.remove(key);
        let serial = self.next_serial;
        self.next_serial += 1;
        self.weight += weight;
        self.by_age.insert(serial, key);
        self.entries.insert(
            key,
            Remembered {
                value,
                serial,
                weight,
            },
        );
        while self.weight > self.max_weight
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            self.remove(oldest);
        }
        replaced
    }

    pub fn get(&self, key: K) -> Option<&V> {
        Some(&self.entries.get(&key)?.value)
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        let entry = self.entries.remove(&key)?;
        self.by_age.remove(&entry.serial);
        self.weight -= entry.weight;
        Some(entry.value)
    }
}
