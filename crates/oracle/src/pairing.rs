//! Which values belong together, among list items that have no name and objects that share one.
//!
//! Their values are compared in one pool, since which item is which cannot be told. That alone would
//! miss two RBAC rules that have swapped their verbs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::fields::{Aspect, Fields, positions, without_positions};
use crate::text::digest;

/// The paths and values of one item or object.
type Record = Vec<(String, String)>;

/// The records of one group, by the path of their list. The objects themselves have an empty path.
#[derive(Clone, Debug, Default)]
pub struct Records(BTreeMap<String, Vec<Record>>);

/// How the reference runs pair the values of one list.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Pairing {
    list: String,
    /// The paths whose values are the same in every run, and differ between the items.
    paths: BTreeSet<String>,
    pool: String,
    pairs: String,
}

impl Records {
    /// Adds one object, whose paths still have their positions.
    pub fn add(&mut self, fields: &Fields) {
        let mut records: BTreeMap<&str, Record> = BTreeMap::new();
        for (field, values) in fields.iter() {
            if field.aspect == Aspect::Origin {
                continue;
            }
            let path = &field.path;
            let mut items: Vec<&str> = positions(path).map(|at| &path[..=at.end]).collect();
            // Which of several like objects comes to be the leader, say, is a race.
            if !path.starts_with("status.") {
                items.push("");
            }
            let plain = without_positions(path);
            for item in items {
                let pairs = values.iter().map(|value| (plain.clone(), value.clone()));
                records.entry(item).or_default().extend(pairs);
            }
        }
        for (item, record) in records {
            let list = self.0.entry(without_positions(item)).or_default();
            list.push(record);
        }
    }

    fn of(&self, list: &str) -> &[Record] {
        self.0.get(list).map_or(&[], Vec::as_slice)
    }
}

impl Pairing {
    /// The pairings that all the runs agree on.
    pub fn learn(runs: &[&Records]) -> Vec<Self> {
        let mut pairings = Vec::new();
        let Some(first) = runs.first() else {
            return pairings;
        };
        for (list, records) in first.0.iter().filter(|(_, records)| records.len() > 1) {
            let pools: Vec<Pool> = runs.iter().map(|run| pool(run.of(list))).collect();
            let mut paths = BTreeSet::new();
            for (path, values) in &pools[0] {
                let is_stable = pools.iter().all(|pool| pool.get(path) == Some(values));
                let is_uniform = values.len() == records.len() && values.first() == values.last();
                if is_stable && !is_uniform {
                    paths.insert((*path).to_owned());
                }
            }
            let (pool, pairs) = digests(records, &paths);
            let agrees = |run: &&Records| digests(run.of(list), &paths).1 == pairs;
            if !paths.is_empty() && runs.iter().all(agrees) {
                pairings.push(Self {
                    list: list.clone(),
                    paths,
                    pool,
                    pairs,
                });
            }
        }
        pairings
    }

    /// Whether `records` has the same values, and pairs them differently.
    pub fn is_broken_by(&self, records: &Records) -> bool {
        let (pool, pairs) = digests(records.of(&self.list), &self.paths);
        pool == self.pool && pairs != self.pairs
    }

    /// The path of the list, or for whole objects, of the first field in which they differ.
    pub fn path(&self) -> &str {
        match self.paths.first() {
            Some(first) if self.list.is_empty() => first,
            _ => &self.list,
        }
    }
}

/// The sorted values at each path.
type Pool<'a> = BTreeMap<&'a str, Vec<&'a str>>;

fn pool(records: &[Record]) -> Pool<'_> {
    let mut pool = Pool::new();
    for (path, value) in records.iter().flatten() {
        pool.entry(path).or_default().push(value);
    }
    for values in pool.values_mut() {
        values.sort_unstable();
    }
    pool
}

/// Digests of the values at `paths`: all together, and record by record.
fn digests(records: &[Record], paths: &BTreeSet<String>) -> (String, String) {
    let mut each = Vec::new();
    for record in records {
        let mut kept: Vec<_> = record.iter().filter(|it| paths.contains(&it.0)).collect();
        kept.sort();
        each.push(kept);
    }
    each.sort();
    let mut all = each.concat();
    all.sort();
    (digest_of(&all), digest_of(&each))
}

fn digest_of(value: &impl Serialize) -> String {
    digest(&serde_json::to_vec(value).expect("lists of text can be written as JSON"))
}
